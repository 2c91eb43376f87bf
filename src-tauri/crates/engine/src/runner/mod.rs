//! The one writer of a session: it runs turns and tools, and everything else that changes files.

mod activity;
mod apply;
mod arrival;
mod batches;
mod board;
mod branch;
mod checkpoints;
mod compaction;
mod environment;
mod inbox;
mod mounts;
mod recovery;
mod repeats;
mod reply;
mod sandbox;
mod sources;
mod timings;
mod turn;
mod undo;

use std::{sync::Arc, time::Instant};

pub(crate) use batches::Batch;
use branch::Branch;
pub(crate) use branch::OpenGate;
use pidesk_protocol::entry::{Body, Entry, Seq};
use pidesk_store::Commit;
pub(crate) use repeats::Step;
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

use crate::{
    Error, Result,
    session::{Claim, Session},
};

pub(crate) struct Runner {
    pub session: Arc<Session>,
    pub state: OwnedMutexGuard<RunnerState>,
    pub cancel: CancellationToken,
    claim: Claim,
}

/// What a runner leaves for the next one, to spare it reading the record again.
#[derive(Default)]
pub(crate) struct RunnerState {
    pub branch: Branch,
    /// The store's `data_version` when the branch was read. It moves if another process writes.
    loaded_at: Option<i64>,
    sandbox: Option<sandbox::HeldSandbox>,
    saving: Option<checkpoints::Saving>,
    has_baseline: bool,
    s3_synced: Option<Instant>,
    /// Of the model that was last asked, in tokens.
    pub context_window: Option<u64>,
}

impl RunnerState {
    /// After a failure part of the way through: the next runner starts again from the record.
    pub fn distrust(&mut self) {
        self.loaded_at = None;
    }

    pub fn is_at_rest(&self) -> bool {
        self.sandbox.is_none() && self.saving.is_none()
    }
}

impl Runner {
    /// Waits for this process's other work on the session, then repairs what a crash left behind.
    pub async fn take(session: &Arc<Session>) -> Result<Self> {
        let claim = session.claim()?;
        let state = session.runner.clone().lock_owned().await;
        let mut runner =
            Self { session: session.clone(), state, cancel: CancellationToken::new(), claim };
        runner.stop_with(CancellationToken::new());
        let version = session.store.data_version()?;
        if runner.state.loaded_at != Some(version) {
            runner.reload()?;
            runner.recover_arrival().await?;
            runner.recover().await?;
            runner.state.loaded_at = Some(version);
        }
        Ok(runner)
    }

    /// For what the person does by hand, which should fail at once rather than wait out a turn.
    pub async fn take_idle(session: &Arc<Session>) -> Result<Self> {
        let busy = {
            let live = session.live.borrow();
            live.working || live.activity.is_some()
        };
        if busy { Err(Error::Busy) } else { Self::take(session).await }
    }

    /// Makes `cancel` what Stop triggers from now on.
    pub fn stop_with(&mut self, cancel: CancellationToken) {
        self.cancel = cancel.clone();
        self.session.live.send_modify(|live| live.cancel = cancel);
    }

    /// Runs `work` unless Stop comes first.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.cancel.run_until_cancelled(work).await.ok_or(Error::Cancelled)
    }

    fn reload(&mut self) -> Result<()> {
        let store = &self.session.store;
        let mut branch = Branch::default();
        for seq in store.branch(store.head()?.seq)? {
            branch.extend(store.entry(seq)?);
        }
        self.state.branch = branch;
        Ok(())
    }

    /// Commits `change`, then lets the branch follow the entries that it returns.
    pub fn record<const N: usize>(
        &mut self,
        change: impl FnOnce(&mut Commit) -> pidesk_store::Result<[Entry; N]>,
    ) -> Result<[Seq; N]> {
        let entries = self.session.commit(change).inspect_err(|_| self.state.distrust())?;
        let seqs = entries.each_ref().map(|entry| entry.seq);
        self.state.branch.extend(entries);
        Ok(seqs)
    }

    pub fn append(&mut self, body: Body) -> Result<Seq> {
        let [seq] = self.record(|commit| Ok([commit.append(body)?]))?;
        Ok(seq)
    }

    pub fn note(&mut self, text: impl Into<String>) -> Result<()> {
        self.append(Body::Note { text: text.into(), for_model: false }).map(drop)
    }
}
