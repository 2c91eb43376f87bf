//! A session's record: the store, the right to change it, and the branch that its entries make.

use std::{
    mem,
    pin::pin,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::Duration,
};

use parking_lot::{Mutex, MutexGuard};
use pidesk_agent::{Answer, Branch};
use pidesk_protocol::api::Event;
use pidesk_record::{
    board::{Board, BoardEvent},
    entry::{Body, Entry, Origin, Seq},
    pending::Pending,
    session::{SessionId, SessionInfo, Stream},
};
use pidesk_store::{Commit, OwnerLock, Store, StoreError};
use pidesk_workspace::Fingerprints;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use crate::{Error, Result, services::Services};

const BATCH_TIME: Duration = Duration::from_millis(100);
/// An entry can hold megabytes of images.
const ENTRIES_AT_ONCE: u32 = 32;

/// This process owns the session for as long as one of these exists.
pub(crate) type Claim = Arc<OwnerLock>;

#[derive(Clone)]
pub(crate) struct Journal(Arc<Shared>);

struct Shared {
    id: SessionId,
    store: Store,
    services: Arc<Services>,
    owner: Mutex<Weak<OwnerLock>>,
    followed: Mutex<Followed>,
    /// Cleared by every commit, and whenever another process may have made one.
    is_followed: AtomicBool,
    /// Streamed text that has arrived and is not yet committed.
    draft: Mutex<Stream>,
    /// The store's `data_version` at the last recovery. It moves if another process writes.
    recovered_at: Mutex<Option<i64>>,
}

/// What the committed entries of the current branch come to.
#[derive(Default)]
struct Followed {
    up_to: Seq,
    branch: Arc<Branch>,
    board: Option<Arc<Board>>,
    seen_by_model: Fingerprints,
    /// Kept apart: what an agent read over MCP, the model has not seen.
    seen_by_guests: Fingerprints,
}

impl Journal {
    pub fn new(services: Arc<Services>, id: SessionId, store: Store) -> Self {
        let (owner, followed, is_followed, draft, recovered_at) = Default::default();
        Self(Arc::new(Shared {
            id,
            store,
            services,
            owner,
            followed,
            is_followed,
            draft,
            recovered_at,
        }))
    }

    pub fn id(&self) -> &SessionId {
        &self.0.id
    }

    /// For reading.
    pub fn store(&self) -> &Store {
        &self.0.store
    }

    pub fn info(&self) -> Result<SessionInfo> {
        Ok(self.store().get()?)
    }

    pub fn pending(&self) -> Result<Pending> {
        Ok(self.store().get()?)
    }

    /// For the holder of the session's lock. Let go of it before asking again, or the whole conversation is copied.
    pub fn branch(&self) -> Result<Arc<Branch>> {
        Ok(self.followed()?.branch.clone())
    }

    /// The board and run that the present turn reads.
    pub fn pinned_board(&self) -> Result<Option<Arc<Board>>> {
        Ok(self.followed()?.board.clone())
    }

    pub fn seen_by(&self, origin: Origin) -> Result<Fingerprints> {
        Ok(self.followed()?.seen_by(origin).clone())
    }

    /// Commits, and only then says that there is more to show.
    pub fn commit<T>(
        &self,
        change: impl FnOnce(&mut Commit) -> pidesk_store::Result<T>,
    ) -> Result<T> {
        self.lend(|store| store.commit(change)).inspect_err(|_| self.distrust()).map_err(Into::into)
    }

    /// Commits a reply, together with what follows from it.
    pub fn commit_answer<T>(
        &self,
        Answer { reply, attempts }: Answer,
        then: impl FnOnce(&mut Commit) -> pidesk_store::Result<T>,
    ) -> Result<T> {
        let saved = self.commit(|commit| {
            commit.clear_stream()?;
            commit.record_usage(&attempts, reply.usage)?;
            commit.append(Body::Assistant(Box::new(reply)))?;
            then(commit)
        });
        let last_words = self.take_draft();
        if let Err(Error::Store(refusal @ StoreError::Unstorable(_))) = &saved {
            // It was paid for and shown all the same.
            self.commit(|commit| commit.record_calls(&attempts))?;
            self.draft(|draft| *draft = last_words);
            self.keep_cut_reply(&refusal.to_string())?;
        }
        saved
    }

    /// For a crate that makes several commits of its own.
    pub fn lend<T>(&self, change: impl FnOnce(&Store) -> T) -> T {
        let value = change(self.store());
        self.0.is_followed.store(false, SeqCst);
        self.0.services.announce(Event::Session(self.0.id.clone()));
        value
    }

    pub fn append(&self, body: Body) -> Result<Seq> {
        self.commit(|commit| Ok(commit.append(body)?.seq))
    }

    /// For the reader alone. Returns the text, for a client that is waiting to hear it too.
    pub fn note(&self, text: impl Into<String>) -> Result<String> {
        let text = text.into();
        self.append(Body::Note { text: text.clone(), for_model: false })?;
        Ok(text)
    }

    pub fn change_pending(&self, change: impl FnOnce(&mut Pending)) -> Result<()> {
        self.commit(|commit| commit.update(change))
    }

    pub fn change_info(&self, change: impl FnOnce(&mut SessionInfo)) -> Result<()> {
        let _claim = self.claim()?;
        self.commit(|commit| commit.update(change))
    }

    /// Adds to the text that [`Self::saving_drafts`] commits next.
    pub fn draft(&self, add: impl FnOnce(&mut Stream)) {
        add(&mut self.0.draft.lock());
    }

    /// Commits drafted text a batch at a time while `work` runs, so that it is saved before it is
    /// shown. Its last words are left for its own entry.
    pub async fn saving_drafts<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.take_draft();
        let mut ticks = interval_at(Instant::now() + BATCH_TIME, BATCH_TIME);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut work = pin!(work);
        loop {
            tokio::select! {
                biased;
                _ = ticks.tick() => {
                    let batch = self.take_draft();
                    if batch != Stream::default() {
                        self.commit(|commit| commit.push_stream(&batch))?;
                    }
                }
                done = &mut work => return Ok(done),
            }
        }
    }

    /// What was written of an unfinished reply stays in the record.
    pub fn keep_cut_reply(&self, cause: &str) -> Result<()> {
        let (saved, last) = (self.store().stream()?, self.take_draft());
        if saved == Stream::default() && last.text.is_empty() && last.thinking.is_empty() {
            return Ok(());
        }
        let (text, thinking) = (saved.text + &last.text, saved.thinking + &last.thinking);
        self.commit(|commit| {
            commit.clear_stream()?;
            commit.append(Body::CutReply { text, thinking, cause: cause.to_owned() }).map(drop)
        })
    }

    pub fn claim(&self) -> Result<Claim> {
        let mut owner = self.0.owner.lock();
        if let Some(claim) = owner.upgrade() {
            return Ok(claim);
        }
        let claim = Arc::new(self.store().owner().lock(&self.0.services.config.process_name())?);
        *owner = Arc::downgrade(&claim);
        Ok(claim)
    }

    pub fn is_claimed(&self) -> bool {
        self.0.owner.lock().strong_count() > 0
    }

    pub fn other_owner(&self) -> Result<Option<String>> {
        let owner = self.0.owner.lock();
        if owner.strong_count() > 0 {
            return Ok(None);
        }
        Ok(self
            .store()
            .owner()
            .name()?
            .filter(|name| *name != self.0.services.config.process_name()))
    }

    /// Runs `recover`, unless this process alone has written, without a failure, since it last ran.
    pub async fn recovering(&self, recover: impl Future<Output = Result<()>>) -> Result<()> {
        let version = Some(self.store().data_version()?);
        if *self.0.recovered_at.lock() != version {
            self.0.is_followed.store(false, SeqCst);
            recover.await?;
            *self.0.recovered_at.lock() = version;
        }
        Ok(())
    }

    /// After a failure part of the way through: whoever locks the session next recovers it first.
    pub fn distrust(&self) {
        *self.0.recovered_at.lock() = None;
    }

    fn take_draft(&self) -> Stream {
        mem::take(&mut self.0.draft.lock())
    }

    fn followed(&self) -> Result<MutexGuard<'_, Followed>> {
        let mut followed = self.0.followed.lock();
        if !self.0.is_followed.swap(true, SeqCst) {
            followed
                .catch_up(self.store())
                .inspect_err(|_| self.0.is_followed.store(false, SeqCst))?;
        }
        Ok(followed)
    }
}

impl Followed {
    fn catch_up(&mut self, store: &Store) -> Result<()> {
        while self.up_to > 0 {
            let newer = store.entries().after(self.up_to, ENTRIES_AT_ONCE)?;
            if (self.up_to..).zip(&newer).any(|(before, entry)| entry.parent != Some(before)) {
                break;
            }
            let is_all = newer.len() < ENTRIES_AT_ONCE as usize;
            newer.into_iter().for_each(|entry| self.follow(entry));
            if is_all {
                return Ok(());
            }
        }
        // The first look, or a rewind.
        let mut anew = Self::default();
        for seq in store.entries().branch(store.head()?.seq)? {
            store.entry(seq)?.into_iter().for_each(|entry| anew.follow(entry));
        }
        *self = anew;
        Ok(())
    }

    fn follow(&mut self, mut entry: Entry) {
        self.up_to = entry.seq;
        match &mut entry.body {
            Body::Board { event: BoardEvent::Asked, board } => {
                self.board = Some(board.clone().into())
            }
            Body::TurnEnd(_) | Body::Rewind { .. } | Body::Session { .. } => self.board = None,
            Body::ToolResult(result) => {
                let call = self.branch.unsettled.iter().find(|(seq, _)| *seq == result.call);
                if let Some(origin) = call.map(|(_, call)| call.origin) {
                    self.seen_by(origin).extend(mem::take(&mut result.fingerprints));
                }
            }
            _ => {}
        }
        Arc::make_mut(&mut self.branch).follow(entry);
    }

    fn seen_by(&mut self, origin: Origin) -> &mut Fingerprints {
        if origin == Origin::Mcp { &mut self.seen_by_guests } else { &mut self.seen_by_model }
    }
}
