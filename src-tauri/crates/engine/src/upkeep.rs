//! What the desk does unasked: finishing the last run's work, and noticing other processes.

use std::{
    fs, io,
    path::Path,
    sync::{Arc, Weak},
    time::Duration,
};

use pidesk_protocol::{api::Event, session::Status};
use pidesk_record::entry::Body;

use crate::{
    Error, Result, Session, creation, folders::remove_folder, marks::Leftover,
    parts::idle_ephemeral_sessions, sessions::Sessions,
};

/// How often the window looks for what other processes have committed.
const POLL: Duration = Duration::from_millis(250);
const POLLS_BETWEEN_SWEEPS: u32 = 20;

pub(crate) async fn tidy_after_last_run(sessions: Arc<Sessions>) {
    for summary in sessions.list(None).into_iter().filter(|it| it.status == Status::Interrupted) {
        // One that another process has taken up meanwhile is theirs to finish.
        let _ = sessions.get(&summary.id).and_then(|session| session.resume());
    }
    let Ok(sandboxes) = sessions.services.config.sandboxes() else { return };
    let owner =
        |id: &str| sessions.peek(&id.parse().ok()?).ok()?.journal.store().owner().name().ok()?;
    // What cannot be removed now is met again at the next start.
    let _ = sandboxes.reconcile(|id| owner(id).is_some()).await;
}

/// Finishes or removes what a process was making when it died.
pub(crate) async fn clear_leftovers(sessions: &Sessions) {
    for (mark, leftover) in sessions.services.config.marks.abandoned() {
        let cleared = match leftover {
            Some(leftover) => clear(sessions, leftover).await,
            None => Ok(()),
        };
        // What cannot be cleared now keeps its mark, and is met again.
        let _ = cleared.and_then(|()| mark.lift());
    }
}

async fn clear(sessions: &Sessions, leftover: Leftover) -> Result<()> {
    match leftover {
        Leftover::Session(id) => creation::erase(&sessions.services.config, &id).await,
        // Whoever locks a session recovers it first.
        Leftover::Work(id) => match sessions.get(&id) {
            Err(Error::NoSession(_)) => Ok(()),
            session => session?.lock_if_free().await.map(drop),
        },
        Leftover::Draft(path) if Path::new(&path).is_dir() => remove_folder(path.as_ref()),
        Leftover::Draft(path) => match fs::remove_file(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(Error::io("remove a draft")),
        },
    }
}

pub(crate) async fn wipe_idle_sessions(sessions: &Sessions) {
    let config = &sessions.services.config;
    let Ok(settings) = config.settings() else { return };
    for id in idle_ephemeral_sessions(config, Duration::from_secs(settings.sandbox.idle_seconds)) {
        if let Ok(session) = sessions.get(&id) {
            // A session that is in use is not idle, whatever its note says.
            let _ = wipe(&session).await;
        }
    }
}

/// The transcript stays.
async fn wipe(session: &Arc<Session>) -> Result<()> {
    let parts = session.lock_idle().await?;
    parts.lease.discard().await;
    if parts.files.layout.wipe()? {
        let text =
            "This session is temporary and was left idle, so everything in /workspace was wiped.";
        parts.journal.append(Body::Note { text: text.into(), for_model: true })?;
    }
    Ok(())
}

pub(crate) async fn watch_other_processes(sessions: Weak<Sessions>) {
    let (mut session_seen, mut folder_seen) = (None, None);
    let mut settings_seen =
        sessions.upgrade().and_then(|it| it.services.config.settings_file.read().ok());
    for polls in (0..POLLS_BETWEEN_SWEEPS).cycle() {
        tokio::time::sleep(POLL).await;
        let Some(sessions) = sessions.upgrade() else { return };
        let (services, config) = (&sessions.services, &sessions.services.config);
        // A file that is being edited may not parse yet; the next step says so if it stays that way.
        if let Ok(now) = config.settings_file.read()
            && settings_seen.replace(now) != settings_seen
        {
            services.announce(Event::Settings);
        }
        let watched = sessions.watched.lock().upgrade();
        if let Some(Session { journal, .. }) = watched.as_deref() {
            let now = (
                journal.id().clone(),
                journal.store().data_version().ok(),
                journal.other_owner().ok(),
            );
            if session_seen.replace(now) != session_seen {
                services.announce(Event::Session(journal.id().clone()));
                services.announce(Event::Sessions);
            }
        }
        drop(watched);
        if polls == 0 {
            clear_leftovers(&sessions).await;
            sessions.close_unused();
            let folders = [&config.sessions_folder(), &config.marks.folder];
            let now = folders.map(|folder| fs::metadata(folder).and_then(|it| it.modified()).ok());
            if folder_seen.replace(now) != folder_seen {
                services.announce(Event::Sessions);
            }
            wipe_idle_sessions(&sessions).await;
        }
    }
}
