//! The sessions of one data folder.

use std::{
    collections::HashMap,
    fs,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use pidesk_gate::NoWorkspace;
use pidesk_protocol::{
    api::{Event, GateFilter, VerdictChange},
    entry::{Body, Seq},
    gate::{GateCheck, Thresholds},
    session::{SessionId, SessionInfo, SessionSummary, Status},
    settings::Settings,
};
use pidesk_store::Store;
use tokio::sync::broadcast;

use crate::{
    Client, Config, Error, Result, Session, blocking, config::create_private_folder,
    files::remove_folder, runner::Runner, services::Services, session::Layout,
    upkeep::watch_other_processes,
};

const ID_LENGTH: usize = 8;
/// How far back a session's gate log is searched for the preview of new thresholds.
const PREVIEW_CHECKS: u32 = 5_000;

#[derive(Clone)]
pub struct Desk(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub services: Arc<Services>,
    /// One value for each session, so that all of this process goes through one runner.
    sessions: Mutex<HashMap<SessionId, Arc<Session>>>,
    /// The session on show in the window.
    pub watched: Mutex<Weak<Session>>,
}

impl Desk {
    /// For the window, this also resumes interrupted turns and starts watching other processes.
    pub async fn open(config: Config) -> Self {
        let client = config.client;
        let services = Arc::new(Services::new(config));
        let desk = Self(Arc::new(Shared {
            services,
            sessions: Mutex::default(),
            watched: Mutex::default(),
        }));
        if client == Client::Window {
            tokio::spawn(desk.clone().tidy_after_last_run());
            tokio::spawn(watch_other_processes(Arc::downgrade(&desk.0)));
        } else {
            desk.wipe_idle_sessions().await;
        }
        desk
    }

    pub fn config(&self) -> &Config {
        &self.0.services.config
    }

    /// A receiver that lags has missed nothing that it cannot read again.
    pub fn subscribe(&self) -> broadcast::Receiver<Event> {
        self.0.services.events.subscribe()
    }

    pub fn new_session(&self, ephemeral: bool) -> Result<Arc<Session>> {
        self.create_session(ephemeral, |id, store| {
            store.commit(|commit| {
                commit.set(&SessionInfo { ephemeral, ..SessionInfo::default() })?;
                commit.append(opening_entry(id, ephemeral)).map(drop)
            })?;
            Ok(())
        })
    }

    /// `fill` writes the first entries. If it fails, no session is left behind.
    pub(crate) fn create_session(
        &self,
        ephemeral: bool,
        fill: impl FnOnce(&SessionId, &Store) -> Result<()>,
    ) -> Result<Arc<Session>> {
        let (id, layout) = loop {
            let id: SessionId = uuid::Uuid::new_v4().simple().to_string()[..ID_LENGTH]
                .parse()
                .map_err(Error::Refused)?;
            let layout = Layout::new(self.config(), &id, ephemeral);
            if !layout.folder.exists() {
                break (id, layout);
            }
        };
        create_private_folder(&layout.folder)
            .map_err(Error::io(format!("create {}", layout.folder.display())))?;
        let filled = layout.create().and_then(|()| {
            let store = Store::create(&layout.folder)?;
            fill(&id, &store).map(|()| store)
        });
        let store = filled.or_else(|error| remove_folder(&layout.folder).and(Err(error)))?;
        let session = Arc::new(Session::new(self.0.services.clone(), id.clone(), store)?);
        let session = self.0.sessions.lock().entry(id).or_insert(session).clone();
        self.0.services.announce(Event::Sessions);
        Ok(session)
    }

    pub fn session(&self, id: &SessionId) -> Result<Arc<Session>> {
        let session = self.peek(id)?;
        Ok(self.0.sessions.lock().entry(id.clone()).or_insert(session).clone())
    }

    /// A session for reading only, which is not kept open on that account.
    pub(crate) fn peek(&self, id: &SessionId) -> Result<Arc<Session>> {
        if let Some(open) = self.0.sessions.lock().get(id) {
            return Ok(open.clone());
        }
        let folder = Layout::new(self.config(), id, false).folder;
        if !folder.is_dir() {
            return Err(Error::NoSession(id.clone()));
        }
        Ok(Arc::new(Session::new(self.0.services.clone(), id.clone(), Store::open(&folder)?)?))
    }

    fn session_ids(&self) -> Vec<SessionId> {
        let folders = fs::read_dir(self.config().sessions_folder()).into_iter().flatten().flatten();
        folders
            .filter(|folder| folder.path().is_dir())
            .filter_map(|folder| folder.file_name().to_str()?.parse().ok())
            .collect()
    }

    /// Newest first. A session that cannot be opened is listed with the reason.
    pub fn list(&self, search: Option<&str>) -> Vec<SessionSummary> {
        let search = search.map(str::trim).filter(|search| !search.is_empty());
        let summary = |id: SessionId| match self
            .peek(&id)
            .and_then(|session| session.summary_matching(search))
        {
            Ok(summary) => summary,
            Err(error) => search.is_none().then(|| SessionSummary {
                id,
                title: None,
                project: None,
                status: Status::Unreadable,
                updated: String::new(),
                entries: 0,
                error: Some(error.to_string()),
                excerpt: None,
            }),
        };
        let mut summaries: Vec<_> = self.session_ids().into_iter().filter_map(summary).collect();
        summaries.sort_by(|a, b| b.updated.cmp(&a.updated));
        summaries
    }

    /// A new session with the files and conversation as they were after the step that holds `seq`.
    pub async fn fork(&self, original: &Arc<Session>, seq: Seq) -> Result<Arc<Session>> {
        let history = original.history()?;
        let end = original.step_end(seq)?;
        original.catch_up_on_checkpoints().await?;
        let info = original.info()?;
        let title =
            Some(format!("Fork of {}", info.title.as_deref().unwrap_or(original.id.as_str())));
        let fork = self.create_session(false, |id, store| {
            Ok(store.commit(|commit| {
                original
                    .store
                    .for_each_line(0, end.seq, |line| commit.append_line(line).map(drop))?;
                commit.append(opening_entry(id, false))?;
                pidesk_board::stored::copy(&original.store, commit)?;
                commit.set(&SessionInfo { title, forked_at: end.seq, ..info })
            })?)
        })?;
        let fork_history = fork.history()?;
        let copied = async {
            blocking(move || Ok(history.fork_into(end.checkpoint, &fork_history)?)).await?;
            Runner::take(&fork).await?.revalidate_s3_if_stale().await
        };
        match copied.await {
            Ok(()) => Ok(fork),
            Err(error) => self.discard(fork).await.and(Err(error)),
        }
    }

    /// Deletes a session that could not be filled. Windows removes no file that is still open.
    pub async fn discard(&self, session: Arc<Session>) -> Result<()> {
        let id = session.id.clone();
        drop(session);
        self.delete(&id).await
    }

    /// Also works for a session that cannot be opened.
    pub async fn delete(&self, id: &SessionId) -> Result<()> {
        match self.session(id) {
            Ok(session) => {
                let _claim = session.claim()?;
                // It is going anyway, so a checkpoint that cannot be saved is no obstacle.
                let _ = session.close().await;
                session.layout.wipe()?;
                self.0.sessions.lock().remove(id);
            }
            Err(missing @ Error::NoSession(_)) => return Err(missing),
            Err(_unreadable) => _ = Layout::new(self.config(), id, true).wipe()?,
        }
        // What cannot be removed now is met again when the window starts.
        let _ = self.config().remove_containers(id).await;
        let folder = Layout::new(self.config(), id, false).folder;
        blocking(move || remove_folder(&folder)).await?;
        self.0.services.announce(Event::Sessions);
        Ok(())
    }

    /// Fails as [`Session::ask`] would for this prompt, without making a session for it.
    pub async fn check_prompt(&self, prompt: &str) -> Result<()> {
        self.0.services.check_prompt(prompt.trim(), &self.config().settings()?).await
    }

    /// Judges a command outside any session, and runs nothing.
    pub async fn check_command(&self, settings: &Settings, command: &str) -> GateCheck {
        self.0.services.judge(settings, command, &NoWorkspace).await.check
    }

    pub(crate) fn preview_thresholds(&self, thresholds: &Thresholds) -> Vec<VerdictChange> {
        let mut changes = Vec::new();
        for id in self.session_ids() {
            let rows = self.peek(&id).and_then(|session| {
                Ok(session.store.gate_log(&GateFilter::default(), PREVIEW_CHECKS)?)
            });
            for check in rows.into_iter().flatten().map(|row| row.check) {
                let (was, would_be) = (check.verdict, check.verdict_under(thresholds));
                if was != would_be {
                    changes.push(VerdictChange {
                        session: id.clone(),
                        command: check.command,
                        was,
                        would_be,
                    });
                }
            }
        }
        changes
    }

    /// Stops all work, finishes checkpoints and removes containers. A held command stays held.
    pub async fn shutdown(&self) -> Result<()> {
        let sessions: Vec<_> = self.0.sessions.lock().drain().map(|(_, session)| session).collect();
        futures_util::future::join_all(sessions.iter().map(Session::close))
            .await
            .into_iter()
            .collect()
    }
}

pub(crate) fn opening_entry(id: &SessionId, ephemeral: bool) -> Body {
    Body::Session {
        id: id.to_string(),
        user: whoami::username(),
        app_version: env!("CARGO_PKG_VERSION").to_owned(),
        ephemeral,
    }
}
