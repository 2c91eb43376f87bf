//! One session, as every client of this process sees it.

mod board;
mod control;
mod export;
mod layout;
mod mcp;
mod pending;
mod review;
mod view;

use std::sync::{Arc, Weak};

pub(crate) use board::RunPlan;
pub(crate) use layout::{Layout, idle_ephemeral_sessions};
pub use mcp::{Guest, Seen};
use parking_lot::Mutex;
pub use pending::TurnLimits;
pub(crate) use pending::{Draft, Job, Pending, Turn};
use pidesk_history::History;
use pidesk_protocol::{
    api::Event,
    entry::{Choice, Seq},
    sandbox::SandboxState,
    session::{Activity, Retry, SessionId, SessionInfo},
    settings::Settings,
};
use pidesk_sandbox::Deadline;
use pidesk_store::{Commit, OwnerLock, Store};
use pidesk_workspace::{HostMount, Workspace};
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::{Error, Result, runner::RunnerState, services::Services};

/// This process owns the session for as long as one of these exists.
pub(crate) type Claim = Arc<OwnerLock>;

pub struct Session {
    pub(crate) id: SessionId,
    pub(crate) layout: Layout,
    pub(crate) services: Arc<Services>,
    pub(crate) store: Store,
    /// `None` for an ephemeral session.
    pub(crate) history: Option<Arc<History>>,
    pub(crate) runner: Arc<tokio::sync::Mutex<RunnerState>>,
    pub(crate) live: watch::Sender<Live>,
    owner: Mutex<Weak<OwnerLock>>,
}

/// What is going on in this process, none of which outlives it.
#[derive(Default)]
pub(crate) struct Live {
    /// A task is working through the inbox.
    pub working: bool,
    pub closing: bool,
    /// Stops whatever the runner is doing now.
    pub cancel: CancellationToken,
    pub held: Option<(Seq, oneshot::Sender<Choice>)>,
    /// The running command's timeout, and when that is in Unix milliseconds.
    pub deadline: Option<(Deadline, u64)>,
    pub retry: Option<Retry>,
    pub activity: Option<Activity>,
    /// The last activity that logged anything, as it was when it ended.
    pub ended_activity: Option<Activity>,
    pub sandbox: SandboxState,
    /// Why work ended without a record of it, as on a full disk.
    pub problem: Option<String>,
}

impl Session {
    pub(crate) fn new(services: Arc<Services>, id: SessionId, store: Store) -> Result<Self> {
        let layout = Layout::new(&services.config, &id, store.get::<SessionInfo>()?.ephemeral);
        let settings = services.config.settings().unwrap_or_default().history;
        let history = (!layout.is_ephemeral()).then(|| {
            Arc::new(History::open(
                store.db(),
                &layout.objects(),
                &layout.folder.join("workspace"),
                settings,
            ))
        });
        let live = watch::Sender::default();
        Ok(Self {
            id,
            layout,
            services,
            store,
            history,
            runner: Arc::default(),
            live,
            owner: Mutex::default(),
        })
    }

    pub fn id(&self) -> &SessionId {
        &self.id
    }

    /// The record, for reading.
    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn info(&self) -> Result<SessionInfo> {
        Ok(self.store.get()?)
    }

    /// The file tools' view of `/workspace` and the mounts.
    pub fn workspace(&self) -> Result<Workspace> {
        Ok(Workspace::open(
            &self.layout.workspace()?,
            &self.host_mounts()?,
            &self.settings()?.workspace,
        )?)
    }

    pub(crate) fn host_mounts(&self) -> Result<Vec<HostMount>> {
        let mut mounts: Vec<_> = self
            .info()?
            .mounts
            .iter()
            .map(|mount| HostMount::new(mount, &self.layout.s3()))
            .collect();
        mounts.push(HostMount::own(self.layout.own_mount()?));
        Ok(mounts)
    }

    /// The settings, with this session's own choices applied.
    pub(crate) fn settings(&self) -> Result<Settings> {
        let mut settings = self.services.config.settings()?;
        let SessionInfo { builtin_only, options, model, .. } = self.info()?;
        if let Some(Ok(picked)) =
            model.map(|choice| self.services.config.model_for(&settings.model, &choice))
        {
            settings.model = picked;
        }
        settings.gate.builtin_only |= builtin_only;
        options.apply_to(&mut settings.workspace);
        Ok(settings)
    }

    pub(crate) fn history(&self) -> Result<Arc<History>> {
        self.history.clone().ok_or_else(|| {
            Error::refused("an ephemeral session has no project and keeps no checkpoints")
        })
    }

    /// Commits, and only then says that there is more to show.
    pub(crate) fn commit<T>(
        &self,
        change: impl FnOnce(&mut Commit) -> pidesk_store::Result<T>,
    ) -> Result<T> {
        let value = self.store.commit(change)?;
        self.announce();
        Ok(value)
    }

    pub(crate) fn change_live<T>(&self, change: impl FnOnce(&mut Live) -> T) -> T
    where
        T: Default,
    {
        let mut value = T::default();
        self.live.send_modify(|live| value = change(live));
        self.announce();
        value
    }

    pub(crate) fn announce(&self) {
        self.services.announce(Event::Session(self.id.clone()));
    }

    pub(crate) fn claim(&self) -> Result<Claim> {
        let mut owner = self.owner.lock();
        if let Some(claim) = owner.upgrade() {
            return Ok(claim);
        }
        let claim = Arc::new(self.store.own(&self.services.config.process_name())?);
        *owner = Arc::downgrade(&claim);
        Ok(claim)
    }

    pub(crate) fn is_claimed(&self) -> bool {
        self.owner.lock().strong_count() > 0
    }

    pub(crate) fn other_owner(&self) -> Result<Option<String>> {
        let owner = self.owner.lock();
        if owner.strong_count() > 0 {
            return Ok(None);
        }
        Ok(self.store.owner()?.filter(|name| *name != self.services.config.process_name()))
    }
}
