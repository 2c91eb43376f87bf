//! The sessions of one data folder.

use std::{
    collections::HashMap,
    fs,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use pidesk_protocol::{
    api::VerdictChange,
    session::{SessionSummary, SessionView, Status},
};
use pidesk_record::{
    gate::Thresholds,
    session::{GateFilter, SessionId},
};
use pidesk_store::Store;

use crate::{
    Error, Result, Session, marks::Mark, open_sessions::OpenSessions, parts::Layout,
    services::Services, view,
};

/// How far back a session's gate log is searched for the preview of new thresholds.
const PREVIEW_CHECKS: u32 = 5_000;

pub(crate) struct Sessions {
    pub services: Arc<Services>,
    pub open: OpenSessions,
    /// The session on show in the window.
    pub watched: Mutex<Weak<Session>>,
    /// Those that are being filled, and that no other process sees.
    pub unfinished: Mutex<HashMap<SessionId, (Arc<Session>, Mark)>>,
}

impl Sessions {
    pub fn new(services: Arc<Services>) -> Self {
        let (open, watched, unfinished) = Default::default();
        Self { services, open, watched, unfinished }
    }

    pub fn get(&self, id: &SessionId) -> Result<Arc<Session>> {
        Ok(self.keep_open(self.peek(id)?))
    }

    pub fn keep_open(&self, session: Arc<Session>) -> Arc<Session> {
        let session = self.open.keep(session);
        self.close_unused();
        session
    }

    pub fn close_unused(&self) {
        let _on_show = self.watched.lock().upgrade();
        self.open.close_unused();
    }

    /// A session for reading only, which is not kept open on that account.
    pub fn peek(&self, id: &SessionId) -> Result<Arc<Session>> {
        if let Some(open) = self.open.get(id) {
            return Ok(open);
        }
        let folder = Layout::new(&self.services.config, id, false).folder;
        if !folder.is_dir() || self.services.config.marks.is_unfinished(id) {
            return Err(Error::NoSession(id.clone()));
        }
        Session::new(self.services.clone(), id.clone(), Store::open(&folder)?)
    }

    fn ids(&self) -> Vec<SessionId> {
        let folders =
            fs::read_dir(self.services.config.sessions_folder()).into_iter().flatten().flatten();
        folders
            .filter(|folder| folder.path().is_dir())
            .filter_map(|folder| folder.file_name().to_str()?.parse().ok())
            .filter(|id| !self.services.config.marks.is_unfinished(id))
            .collect()
    }

    /// Newest first. A session that cannot be opened is listed with the reason.
    pub fn list(&self, search: Option<&str>) -> Vec<SessionSummary> {
        let search = search.map(str::trim).filter(|search| !search.is_empty());
        let summary = |id: SessionId| match self
            .peek(&id)
            .and_then(|session| view::summary_matching(&session.journal, &session.live, search))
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
        let mut summaries: Vec<_> = self.ids().into_iter().filter_map(summary).collect();
        summaries.sort_by(|a, b| b.updated.cmp(&a.updated));
        summaries
    }

    pub fn first(&self, last: Option<SessionId>) -> Result<Option<SessionView>> {
        let last = last.filter(|id| !matches!(self.get(id), Err(Error::NoSession(_))));
        let id = last.or_else(|| Some(self.list(None).into_iter().next()?.id));
        id.map(|id| self.get(&id)?.view()).transpose()
    }

    pub fn preview_thresholds(&self, thresholds: &Thresholds) -> Vec<VerdictChange> {
        let mut changes = Vec::new();
        for id in self.ids() {
            let rows = self.peek(&id).and_then(|session| {
                Ok(session.journal.store().gates().log(&GateFilter::default(), PREVIEW_CHECKS)?)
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
}
