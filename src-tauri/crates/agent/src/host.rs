//! What the loop is handed.

use std::{sync::Arc, time::Duration};

use pidesk_conversation::{Model, Tool};
use pidesk_record::{
    answer::AnswerFiles,
    entry::{Body, CallResult, TurnEnd},
    ledger::CallRecord,
    model::{Reply, ToolCall, Usage},
    provider::Provider,
    session::Spend,
};
use pidesk_settings::Limits;

use crate::{Branch, Result};

/// The record of one session. What a method saves is durable when it returns.
pub trait Journal: Sync {
    fn session_id(&self) -> &str;

    /// As of the last commit.
    fn branch(&self) -> Result<Arc<Branch>>;

    fn spend(&self) -> Result<Spend>;

    fn save(&self, body: Body) -> Result<()>;

    fn save_answer(&self, answer: Answer) -> Result<()>;

    /// For requests that gave no reply to the conversation.
    fn save_attempts(&self, attempts: &[CallRecord], usage: Usage) -> Result<()>;

    /// More of a reply that is still being written.
    fn draft(&self, text: &str, thinking: &str);

    /// Saves what is drafted, a batch at a time, while `work` runs.
    fn saving_drafts<T: Send>(
        &self,
        work: impl Future<Output = T> + Send,
    ) -> impl Future<Output = Result<T>> + Send;

    /// Keeps what was drafted as a reply that was cut short, if anything was.
    fn keep_cut_reply(&self, cause: &str) -> Result<()>;

    /// A turn that `is_refunded` does not count among the session's asks.
    fn end_turn(&self, end: TurnEnd, is_refunded: bool) -> Result<()>;
}

/// The source of the model, which the person may change between two steps.
pub trait Models: Sync {
    /// Called before each step, and before [`Self::briefing`].
    fn limits(&self) -> Result<Limits>;

    fn briefing(&self) -> impl Future<Output = Result<Arc<Briefing>>> + Send;

    fn show_retry(&self, retry: Option<Retry>);

    /// Shown until the value is dropped.
    fn show_summarising(&self) -> impl Send;
}

/// Runs calls. Whatever a tool does, its call ends with one saved result.
pub trait Toolbox: Sync {
    /// Before the first step.
    fn prepare(&self) -> impl Future<Output = Result<()>> + Send;

    /// Runs the first of `calls`, and those after it that can run beside it. The reply that holds
    /// them, if it is `unsaved`, is saved first, and at best in one commit with their intents.
    fn run(
        &self,
        calls: &[ToolCall],
        unsaved: Option<Answer>,
    ) -> impl Future<Output = Result<Vec<CallResult>>> + Send;

    /// Gives a call `text` as its result, without running it.
    fn skip(&self, call: &ToolCall, text: String) -> Result<()>;

    /// Between steps, for the messages and commands that the person has sent meanwhile.
    fn let_person_in(&self) -> impl Future<Output = Result<()>> + Send;

    /// After the last step. Keeps the files that the answer offers, as they are now.
    fn finish(&self) -> impl Future<Output = Result<Option<AnswerFiles>>> + Send;
}

/// A model, and everything that stays the same from one request to the next.
pub struct Briefing {
    pub model: Box<dyn Model>,
    pub provider: Provider,
    pub system: String,
    pub tools: Vec<Tool>,
}

/// A reply, with the requests that it took.
pub struct Answer {
    pub reply: Reply,
    pub attempts: Vec<CallRecord>,
}

pub struct Retry {
    pub attempt: u32,
    pub wait: Duration,
    pub cause: String,
}
