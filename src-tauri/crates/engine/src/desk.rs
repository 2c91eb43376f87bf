//! The engine as a client sees it.

use std::{io::Write, sync::Arc};

use pidesk_gate::{NoWorkspace, StatedSession};
use pidesk_local::Progress;
use pidesk_protocol::{
    api::{ApiError, Event, ExportFormat, Request},
    settings::Diagnosis,
};
use pidesk_record::{changes::Refusal, gate::GateCheck, session::SessionId};
use pidesk_settings::Settings;
use serde_json::Value;
use tokio::sync::broadcast;

use crate::{
    Client, Config, Error, Result, Session, creation, diagnose,
    dispatch::{self, Answered, Backend},
    export, review,
    services::Services,
    sessions::Sessions,
    tasks::blocking,
    upkeep,
};

/// One process's view of a data folder. What a request cannot carry, a stream or a callback, has a
/// method of its own.
#[derive(Clone)]
pub struct Desk(Arc<Sessions>);

impl Desk {
    /// For the window, this also resumes interrupted turns and starts watching other processes.
    pub async fn open(config: Config) -> Self {
        let client = config.client;
        let sessions = Arc::new(Sessions::new(Arc::new(Services::new(config))));
        if client == Client::Window {
            tokio::spawn(upkeep::tidy_after_last_run(sessions.clone()));
            tokio::spawn(upkeep::watch_other_processes(Arc::downgrade(&sessions)));
        } else {
            upkeep::clear_leftovers(&sessions).await;
            upkeep::wipe_idle_sessions(&sessions).await;
        }
        Self(sessions)
    }

    pub fn config(&self) -> &Config {
        &self.0.services.config
    }

    /// A receiver that lags has missed nothing that it cannot read again.
    pub fn subscribe(&self) -> broadcast::Receiver<Event> {
        self.0.services.events.subscribe()
    }

    /// For a client in another process or a webview.
    pub async fn call(&self, request: Request) -> std::result::Result<Value, ApiError> {
        // A task of its own: a caller that goes away must not leave a change half made.
        let answer = dispatch::answer_as_json(Backend(self.0.clone()), request);
        Ok(tokio::spawn(answer).await.map_err(Error::from)??)
    }

    /// For a client in this process, which waits for the answer.
    pub async fn query<Q: Answered>(&self, query: Q) -> Result<Q::Reply> {
        query.answer(Backend(self.0.clone())).await
    }

    pub fn session(&self, id: &SessionId) -> Result<Arc<Session>> {
        self.0.get(id)
    }

    pub fn new_session(&self, ephemeral: bool) -> Result<Arc<Session>> {
        creation::finish(&self.0, creation::begin(&self.0, ephemeral)?.id())
    }

    pub async fn export(
        &self,
        id: &SessionId,
        format: ExportFormat,
        out: &mut dyn Write,
    ) -> Result<()> {
        export::to_stream(&self.session(id)?, format, out).await
    }

    /// Writes what is not yet applied, nor apart, as a git patch. Returns what it does not hold.
    pub async fn write_patch(
        &self,
        id: &SessionId,
        out: impl Write + Send + 'static,
    ) -> Result<Vec<Refusal>> {
        self.session(id)?.read_history(|history| review::write_patch(history, out)).await
    }

    /// Judges a command outside any session, or in one that is only described, and runs nothing.
    pub async fn check_command(
        &self,
        settings: &Settings,
        command: &str,
        session: Option<Arc<StatedSession>>,
    ) -> Result<GateCheck> {
        let (gate, command) = (self.0.services.gate(settings).await, command.to_owned());
        let examined = blocking(move || {
            Ok(match session {
                Some(session) => gate.examine(&command, &*session),
                None => gate.examine(&command, &NoWorkspace),
            })
        });
        Ok(examined.await?.judge().await.check)
    }

    /// A model that is set up has to make a tool round trip.
    pub async fn diagnose_with_trial(&self, progress: Progress<'_>) -> Result<Diagnosis> {
        diagnose::diagnose_with_trial(&self.0.services, progress).await
    }

    /// Stops all work, finishes checkpoints, and ends containers and connectors. A held command stays held, and
    /// a session that was never finished is deleted.
    pub async fn shutdown(&self) -> Result<()> {
        let unfinished: Vec<_> = self.0.unfinished.lock().keys().cloned().collect();
        let mut ended = Vec::new();
        for id in unfinished {
            ended.push(creation::delete(&self.0, &id).await);
        }
        let sessions = self.0.open.take_all();
        ended.extend(futures_util::future::join_all(sessions.iter().map(Session::close)).await);
        self.0.services.connectors.stop_all().await;
        ended.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::marks::Leftover;

    #[tokio::test]
    async fn a_draft_is_removed_once_nobody_holds_its_mark() {
        let folder = tempfile::tempdir().unwrap();
        let config = || Config::new(folder.path().join("data"), Client::Cli, []);
        let draft = folder.path().join("draft");
        let mark = config().marks.set(&Leftover::Draft(draft.clone().into())).unwrap();
        fs::write(&draft, "half").unwrap();

        Desk::open(config()).await;
        assert!(draft.exists());

        drop(mark);
        Desk::open(config()).await;
        assert!(!draft.exists() && config().marks.abandoned().is_empty());
    }
}
