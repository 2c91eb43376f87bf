//! The journal, as the loop is handed it.

use std::sync::Arc;

use pidesk_agent::{self as agent, Answer, Branch};
use pidesk_record::{
    entry::{Body, TurnEnd},
    ledger::CallRecord,
    model::Usage,
    pending::Pending,
    session::Spend,
};

use crate::{Error, parts::Journal};

pub(super) struct Record<'a>(pub &'a Journal);

impl agent::Journal for Record<'_> {
    fn session_id(&self) -> &str {
        self.0.id().as_str()
    }

    fn branch(&self) -> agent::Result<Arc<Branch>> {
        Ok(self.0.branch()?)
    }

    fn spend(&self) -> agent::Result<Spend> {
        Ok(self.0.store().get().map_err(Error::from)?)
    }

    fn save(&self, body: Body) -> agent::Result<()> {
        Ok(self.0.append(body).map(drop)?)
    }

    fn save_answer(&self, answer: Answer) -> agent::Result<()> {
        Ok(self.0.commit_answer(answer, |_| Ok(()))?)
    }

    fn save_attempts(&self, attempts: &[CallRecord], usage: Usage) -> agent::Result<()> {
        for CallRecord { status, latency_ms, .. } in attempts.iter().filter(|it| it.error.is_some())
        {
            tracing::warn!(session = %self.0.id(), status, latency_ms, "a request to the model failed");
        }
        Ok(self.0.commit(|commit| commit.record_usage(attempts, usage))?)
    }

    fn draft(&self, text: &str, thinking: &str) {
        self.0.draft(|draft| {
            draft.text += text;
            draft.thinking += thinking;
        });
    }

    async fn saving_drafts<T: Send>(
        &self,
        work: impl Future<Output = T> + Send,
    ) -> agent::Result<T> {
        Ok(self.0.saving_drafts(work).await?)
    }

    fn keep_cut_reply(&self, cause: &str) -> agent::Result<()> {
        Ok(self.0.keep_cut_reply(cause)?)
    }

    fn end_turn(&self, end: TurnEnd, is_refunded: bool) -> agent::Result<()> {
        Ok(self.0.commit(|commit| {
            commit.update(|pending: &mut Pending| pending.turn = None)?;
            commit.update(|spend: &mut Spend| {
                spend.asks = spend.asks.saturating_sub(is_refunded.into())
            })?;
            commit.append(Body::TurnEnd(end)).map(drop)
        })?)
    }
}
