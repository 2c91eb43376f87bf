//! The sessions of one data folder.

use std::{
    fs,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use pidesk_gate::NoWorkspace;
use pidesk_protocol::{
    api::{Event, GateFilter, VerdictChange},
    gate::{GateCheck, Thresholds},
    session::{SessionId, SessionSummary, Status},
    settings::Settings,
};
use pidesk_store::Store;
use tokio::sync::broadcast;

use crate::{
    Client, Config, Error, Result, Session, open_sessions::OpenSessions, services::Services,
    session::Layout, upkeep::watch_other_processes,
};

/// How far back a session's gate log is searched for the preview of new thresholds.
const PREVIEW_CHECKS: u32 = 5_000;

#[derive(Clone)]
pub struct Desk(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub services: Arc<Services>,
    pub sessions: OpenSessions,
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
            sessions: OpenSessions::default(),
            watched: Mutex::default(),
        }));
        if client == Client::Window {
            tokio::spawn(desk.clone().tidy_after_last_run());
            tokio::spawn(watch_other_processes(Arc::downgrade(&desk.0)));
        } else {
            desk.clear_leftovers().await;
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

    pub fn session(&self, id: &SessionId) -> Result<Arc<Session>> {
        Ok(self.keep_open(self.peek(id)?))
    }

    pub(crate) fn keep_open(&self, session: Arc<Session>) -> Arc<Session> {
        let session = self.0.sessions.keep(session);
        self.close_unused_sessions();
        session
    }

    pub(crate) fn close_unused_sessions(&self) {
        let _on_show = self.0.watched.lock().upgrade();
        self.0.sessions.close_unused();
    }

    /// A session for reading only, which is not kept open on that account.
    pub(crate) fn peek(&self, id: &SessionId) -> Result<Arc<Session>> {
        if let Some(open) = self.0.sessions.get(id) {
            return Ok(open);
        }
        let folder = Layout::new(self.config(), id, false).folder;
        if !folder.is_dir() || self.config().is_unfinished(id) {
            return Err(Error::NoSession(id.clone()));
        }
        Ok(Arc::new(Session::new(self.0.services.clone(), id.clone(), Store::open(&folder)?)?))
    }

    fn session_ids(&self) -> Vec<SessionId> {
        let folders = fs::read_dir(self.config().sessions_folder()).into_iter().flatten().flatten();
        folders
            .filter(|folder| folder.path().is_dir())
            .filter_map(|folder| folder.file_name().to_str()?.parse().ok())
            .filter(|id| !self.config().is_unfinished(id))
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

    /// Fails as [`Session::ask`] would for this prompt, without making a session for it.
    pub async fn check_prompt(&self, prompt: &str) -> Result<()> {
        self.0.services.check_prompt(prompt.trim(), &self.config().settings()?).await
    }

    /// Judges a command outside any session, and runs nothing.
    pub async fn check_command(&self, settings: &Settings, command: &str) -> Result<GateCheck> {
        Ok(self.0.services.judge(settings, command, Arc::new(NoWorkspace)).await?.check)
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
        let sessions = self.0.sessions.take_all();
        futures_util::future::join_all(sessions.iter().map(Session::close))
            .await
            .into_iter()
            .collect()
    }
}
