//! A journal, a model and a toolbox in memory.

use std::{collections::VecDeque, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use pidesk_agent::{
    Answer, Branch, Briefing, Error, Journal, Models, Result, Retry, Toolbox, run_turn,
};
use pidesk_conversation::{Emit, ErrorKind, Event, Facts, Message, Model, ModelError, Request};
use pidesk_record::{
    entry::{Body, Call, CallResult, CallStatus, Entry, Origin, TurnEnd},
    ledger::CallRecord,
    model::{Reply, ToolCall, Usage},
    pending::Turn,
    provider::Provider,
    session::Spend,
};
use pidesk_settings::Limits;
use tokio_util::sync::CancellationToken;

/// What the model does when it is next asked. It writes "so far" first.
pub enum Says {
    Reply(Box<Reply>),
    Error(ErrorKind),
    /// The person presses Stop meanwhile.
    Nothing,
}

/// A tool's name says how its call ends: `blocked`, `full` for a full disk, or else well.
#[derive(Clone, Default)]
pub struct World(Arc<State>);

#[derive(Default)]
pub struct State {
    pub limits: Mutex<Limits>,
    pub steering: Mutex<Vec<String>>,
    /// The messages of each request.
    pub asked: Mutex<Vec<Vec<Message>>>,
    pub entries: Mutex<Vec<Body>>,
    pub is_refunded: Mutex<bool>,
    script: Mutex<VecDeque<Says>>,
    branch: Mutex<Arc<Branch>>,
    spend: Mutex<Spend>,
    draft: Mutex<String>,
    stop: CancellationToken,
}

impl std::ops::Deref for World {
    type Target = State;

    fn deref(&self) -> &State {
        &self.0
    }
}

impl World {
    pub fn new(script: impl IntoIterator<Item = Says>) -> Self {
        let world = Self::default();
        world.script.lock().extend(script);
        world.add(Body::prompt("Go"));
        world
    }

    pub fn run(&self, turn: &Turn) -> Result<TurnEnd> {
        run_turn(turn, self, self, self, &self.stop).now_or_never().expect("nothing here waits")
    }

    pub fn kinds(&self) -> String {
        Vec::from_iter(self.entries.lock().iter().map(Body::kind)).join(" ")
    }

    pub fn add(&self, body: Body) -> u64 {
        let mut entries = self.entries.lock();
        entries.push(body.clone());
        let (seq, (parent, prev, time, hash)) = (entries.len() as u64, Default::default());
        Arc::make_mut(&mut self.branch.lock()).follow(Entry {
            seq,
            parent,
            prev,
            time,
            body,
            hash,
        });
        seq
    }

    fn settle(
        &self,
        ToolCall { id, name, arguments }: &ToolCall,
        status: CallStatus,
        text: String,
    ) -> CallResult {
        let (call_id, name, arguments) = (id.clone(), name.clone(), arguments.as_str().into());
        let intent =
            Call { call_id, name, arguments, origin: Origin::Model, gate: None, effect: None };
        let call = self.add(Body::ToolCall(Box::new(intent.clone())));
        let (duration_ms, images, details, fingerprints) = Default::default();
        let Call { call_id, name, .. } = intent;
        let result = CallResult {
            call,
            call_id,
            name,
            status,
            text,
            duration_ms,
            images,
            details,
            fingerprints,
        };
        self.add(Body::ToolResult(Box::new(result.clone())));
        result
    }
}

impl Journal for World {
    fn session_id(&self) -> &str {
        "one"
    }

    fn branch(&self) -> Result<Arc<Branch>> {
        Ok(self.branch.lock().clone())
    }

    fn spend(&self) -> Result<Spend> {
        Ok(self.spend.lock().clone())
    }

    fn save(&self, body: Body) -> Result<()> {
        self.add(body);
        Ok(())
    }

    fn save_answer(&self, Answer { reply, .. }: Answer) -> Result<()> {
        self.spend.lock().cost_usd += reply.cost_usd.unwrap_or_default();
        self.draft.lock().clear();
        self.save(Body::Assistant(Box::new(reply)))
    }

    fn save_attempts(&self, _: &[CallRecord], _: Usage) -> Result<()> {
        Ok(())
    }

    fn draft(&self, text: &str, _thinking: &str) {
        *self.draft.lock() += text;
    }

    async fn saving_drafts<T: Send>(&self, work: impl Future<Output = T> + Send) -> Result<T> {
        Ok(work.await)
    }

    fn keep_cut_reply(&self, cause: &str) -> Result<()> {
        let text = std::mem::take(&mut *self.draft.lock());
        self.save(Body::CutReply { text, thinking: String::new(), cause: cause.into() })
    }

    fn end_turn(&self, end: TurnEnd, is_refunded: bool) -> Result<()> {
        *self.is_refunded.lock() = is_refunded;
        self.save(Body::TurnEnd(end))
    }
}

impl Models for World {
    fn limits(&self) -> Result<Limits> {
        Ok(self.limits.lock().clone())
    }

    async fn briefing(&self) -> Result<Arc<Briefing>> {
        let (model, provider) = (Box::new(self.clone()), Provider::OpenaiCompatible);
        Ok(Arc::new(Briefing { model, provider, system: String::new(), tools: Vec::new() }))
    }

    fn show_retry(&self, _: Option<Retry>) {}

    fn show_summarising(&self) -> impl Send {}
}

impl Model for World {
    fn name(&self) -> &str {
        "scripted"
    }

    fn facts(&self) -> Facts {
        Facts { context_window: 4_000, max_output_tokens: 1_000, images: false, prices: None }
    }

    fn reply<'a>(
        &'a self,
        request: Request<'a>,
        emit: Emit<'a>,
    ) -> BoxFuture<'a, std::result::Result<Reply, ModelError>> {
        self.asked.lock().push(request.conversation.messages().to_vec());
        emit(Event::Text("so far".into()));
        let next = self.script.lock().pop_front().expect("another line of the script");
        match next {
            Says::Reply(reply) => async { Ok(*reply) }.boxed(),
            Says::Error(kind) => async move {
                Err(ModelError { kind, message: "it failed".into(), retry_after: None })
            }
            .boxed(),
            Says::Nothing => {
                self.stop.cancel();
                std::future::pending().boxed()
            }
        }
    }
}

impl Toolbox for World {
    async fn prepare(&self) -> Result<()> {
        Ok(())
    }

    async fn run(&self, calls: &[ToolCall], unsaved: Option<Answer>) -> Result<Vec<CallResult>> {
        unsaved.map(|answer| self.save_answer(answer)).transpose()?;
        let status = match calls[0].name.as_str() {
            "blocked" => CallStatus::Blocked,
            "full" => return Err(Error::Halted("the disk is full".into())),
            _ => CallStatus::Ok,
        };
        Ok(vec![self.settle(&calls[0], status, calls[0].name.clone())])
    }

    fn skip(&self, call: &ToolCall, text: String) -> Result<()> {
        self.settle(call, CallStatus::NotRun, text);
        Ok(())
    }

    async fn let_person_in(&self) -> Result<()> {
        // It is typed while the model writes its first reply.
        if self.asked.lock().is_empty() {
            return Ok(());
        }
        self.steering.lock().drain(..).try_for_each(|text| self.save(Body::prompt(text)))
    }

    async fn finish(&self) -> Result<Option<pidesk_record::answer::AnswerFiles>> {
        Ok(Default::default())
    }
}
