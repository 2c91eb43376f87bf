//! What the desk does unasked: finishing the last run's work, and noticing other processes.

use std::{fs, io, path::Path, sync::Weak, time::Duration};

use pidesk_protocol::{api::Event, session::Status};
use pidesk_sandbox::Docker;
use pidesk_store::StoreError;

use crate::{
    Desk, Error, Result, desk::Shared, files::remove_folder, runner::Runner,
    session::idle_ephemeral_sessions, unfinished::Leftover,
};

/// How often the window looks for what other processes have committed.
const POLL: Duration = Duration::from_millis(250);
const POLLS_BETWEEN_SWEEPS: u32 = 20;

impl Desk {
    pub(crate) async fn tidy_after_last_run(self) {
        for summary in
            self.list(None).into_iter().filter(|summary| summary.status == Status::Interrupted)
        {
            // One that another process has taken up meanwhile is theirs to finish.
            let _ = self.session(&summary.id).and_then(|session| session.resume());
        }
        if let Ok(settings) = self.config().settings()
            && let Ok(docker) = Docker::connect(&settings.sandbox).await
        {
            let is_owned = |id: &str| {
                id.parse().ok().and_then(|id| self.peek(&id).ok()?.store.owner().ok()?).is_some()
            };
            // What cannot be removed now is met again at the next start.
            let _ = docker.reconcile(&self.config().home, is_owned).await;
        }
    }

    /// Finishes or removes what a process was making when it died.
    pub(crate) async fn clear_leftovers(&self) {
        for (mark, leftover) in self.config().abandoned_marks() {
            let cleared = match leftover {
                Some(leftover) => self.clear(leftover).await,
                None => Ok(()),
            };
            // What cannot be cleared now keeps its mark, and is met again.
            let _ = cleared.and_then(|()| mark.lift());
        }
    }

    async fn clear(&self, leftover: Leftover) -> Result<()> {
        match leftover {
            Leftover::Session(id) => self.erase(&id).await,
            // Whoever takes a session's runner recovers it first.
            Leftover::Work(id) => {
                match async { Runner::take_idle(&self.session(&id)?).await }.await {
                    Ok(_)
                    | Err(Error::NoSession(_) | Error::Busy | Error::Store(StoreError::Owned(_))) => {
                        Ok(())
                    }
                    Err(error) => Err(error),
                }
            }
            Leftover::Draft(path) if Path::new(&path).is_dir() => remove_folder(path.as_ref()),
            Leftover::Draft(path) => match fs::remove_file(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
                removed => removed.map_err(Error::io("remove a draft")),
            },
        }
    }

    pub(crate) async fn wipe_idle_sessions(&self) {
        let Ok(settings) = self.config().settings() else { return };
        for id in idle_ephemeral_sessions(
            self.config(),
            Duration::from_secs(settings.sandbox.idle_seconds),
        ) {
            if let Ok(session) = self.session(&id) {
                // A session that is in use is not idle, whatever its note says.
                let _ = session.wipe().await;
            }
        }
    }
}

pub(crate) async fn watch_other_processes(shared: Weak<Shared>) {
    let (mut session_seen, mut folder_seen) = (None, None);
    let mut settings_seen =
        shared.upgrade().and_then(|it| it.services.config.saved_settings().ok());
    for polls in (0..POLLS_BETWEEN_SWEEPS).cycle() {
        tokio::time::sleep(POLL).await;
        let Some(desk) = shared.upgrade().map(Desk) else { return };
        // A file that is being edited may not parse yet; the next step says so if it stays that way.
        if let Ok(now) = desk.config().saved_settings()
            && settings_seen.replace(now) != settings_seen
        {
            desk.0.services.announce(Event::Settings);
        }
        let watched = desk.0.watched.lock().upgrade();
        if let Some(session) = watched {
            let now = Some((
                session.id.clone(),
                session.store.data_version().ok(),
                session.other_owner().ok(),
            ));
            if std::mem::replace(&mut session_seen, now) != session_seen {
                session.announce();
                desk.0.services.announce(Event::Sessions);
            }
        }
        if polls == 0 {
            desk.clear_leftovers().await;
            desk.close_unused_sessions();
            let folders = [desk.config().sessions_folder(), desk.config().marks_folder()];
            let now =
                Some(folders.map(|folder| fs::metadata(folder).and_then(|it| it.modified()).ok()));
            if std::mem::replace(&mut folder_seen, now) != folder_seen {
                desk.0.services.announce(Event::Sessions);
            }
            desk.wipe_idle_sessions().await;
        }
    }
}
