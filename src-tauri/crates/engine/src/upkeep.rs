//! What the desk does unasked: finishing the last run's work, and noticing other processes.

use std::{fs, sync::Weak, time::Duration};

use pidesk_protocol::{api::Event, session::Status};
use pidesk_sandbox::Docker;

use crate::{Desk, desk::Shared, session::idle_ephemeral_sessions};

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
            let now = fs::metadata(desk.config().sessions_folder())
                .and_then(|folder| folder.modified())
                .ok();
            if std::mem::replace(&mut folder_seen, now) != folder_seen {
                desk.0.services.announce(Event::Sessions);
            }
            desk.wipe_idle_sessions().await;
        }
    }
}
