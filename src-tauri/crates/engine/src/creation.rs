//! Making and deleting sessions. One is hidden until it is whole, and gone if its maker dies.

use std::{path::Path, sync::Arc};

use pidesk_export::Imported;
use pidesk_protocol::{api::Event, session::SessionImported};
use pidesk_record::{
    entry::{Body, Seq},
    session::{SessionId, SessionInfo},
    workspace::WORKSPACE_ROOT,
};
use pidesk_sandbox::{Ledger, Traces};
use pidesk_store::Store;

use crate::{
    Config, Error, Result, Session, answers, environment,
    folders::{create_private_folder, remove_folder},
    marks::{Leftover, Mark},
    parts::Layout,
    sessions::Sessions,
    step_end::step_end,
    tasks::blocking,
};

const ID_LENGTH: usize = 8;

/// The session stays hidden from other processes until [`finish`].
pub(crate) fn begin(sessions: &Sessions, ephemeral: bool) -> Result<Arc<Session>> {
    let (session, ()) = create(sessions, ephemeral, |id, store| {
        Ok(store.commit(|commit| {
            commit.set(&SessionInfo { ephemeral, ..SessionInfo::default() })?;
            commit.append(opening_entry(id, ephemeral, false)).map(drop)
        })?)
    })?;
    Ok(session)
}

/// Like [`begin`], with the conversation of an export or a Pi session, and no files.
pub(crate) fn begin_import(sessions: &Sessions, file: &Path) -> Result<SessionImported> {
    let (session, remarks) = create(sessions, false, |id, store| {
        store.try_commit(|commit| {
            let Imported { source, title, folder, mut remarks } =
                pidesk_export::import(file, commit)?;
            // This entry also closes any call that the file left open, so that none is run.
            let forked_at = commit.append(opening_entry(id, false, true))?.seq;
            remarks.insert(0, format!("Imported from {source}. No files came with it."));
            for text in &remarks {
                commit.append(Body::Note { text: text.clone(), for_model: false })?;
            }
            commit.append(Body::Note { text: moved(folder), for_model: true })?;
            commit.set(&SessionInfo { title, forked_at, ..SessionInfo::default() })?;
            Ok(remarks)
        })
    })?;
    Ok(SessionImported { session: session.id().clone(), remarks })
}

pub(crate) fn finish(sessions: &Sessions, id: &SessionId) -> Result<Arc<Session>> {
    let unfinished = sessions.unfinished.lock().remove(id);
    let (session, mark) = unfinished.ok_or_else(|| Error::NoSession(id.clone()))?;
    mark.lift()?;
    sessions.services.announce(Event::Sessions);
    Ok(session)
}

/// A new session with the files and conversation as they were after the step that holds `seq`.
pub(crate) async fn fork(
    sessions: &Sessions,
    original: &Arc<Session>,
    seq: Seq,
) -> Result<SessionId> {
    let (history, record) = (original.files.required_history()?, original.journal.store());
    let end = step_end(&original.journal, seq)?;
    original.catch_up_on_checkpoints().await?;
    let info = environment::as_of(&original.journal, end.seq)?;
    let title =
        Some(format!("Fork of {}", info.title.as_deref().unwrap_or(original.id().as_str())));
    let (fork, ()) = create(sessions, false, |id, store| {
        Ok(store.commit(|commit| {
            record.entries().for_each_line(0, end.seq, |line| commit.copy_line(line).map(drop))?;
            commit.append(opening_entry(id, false, false))?;
            pidesk_board::stored::copy(record, commit)?;
            let (allows_installs, allowed_tools) = Default::default();
            commit.set(&SessionInfo {
                title,
                forked_at: end.seq,
                allows_installs,
                allowed_tools,
                ..info
            })
        })?)
    })?;
    let id = fork.id().clone();
    let copied = async move {
        Ledger::of(&fork.files.config.home).share(original.id().as_str(), fork.id().as_str())?;
        let fork_history = fork.files.required_history()?;
        let (journal, files, fork_files) =
            (original.journal.clone(), original.files.clone(), fork.files.clone());
        blocking(move || {
            history.fork_into(end.checkpoint, &fork_history)?;
            answers::share(&journal, &files, end.seq, &fork_files)
        })
        .await?;
        fork.lock().await?.s3.revalidate_if_stale().await
    };
    match copied.await {
        Ok(()) => finish(sessions, &id).map(|_| id),
        Err(error) => delete(sessions, &id).await.and(Err(error)),
    }
}

/// Also works for a session that is unfinished, or cannot be opened.
pub(crate) async fn delete(sessions: &Sessions, id: &SessionId) -> Result<()> {
    let config = &sessions.services.config;
    let unfinished = sessions.unfinished.lock().remove(id);
    if let Some((session, mark)) = unfinished {
        close_for_good(sessions, session).await?;
        return erase(config, id).await.and_then(|()| mark.lift());
    }
    match sessions.get(id) {
        Ok(session) => close_for_good(sessions, session).await?,
        Err(missing @ Error::NoSession(_)) => return Err(missing),
        Err(_unreadable) => {}
    }
    // Deleting is how a full disk is freed, so it goes ahead without a mark.
    let mark = config.marks.set(&Leftover::Session(id.clone())).ok();
    let erased = erase(config, id).await;
    // What could not be removed is listed again, so that it is not forgotten.
    let lifted = mark.map_or(Ok(()), Mark::lift);
    sessions.services.announce(Event::Sessions);
    erased.and(lifted)
}

pub(crate) async fn erase(config: &Config, id: &SessionId) -> Result<()> {
    let layout = Layout::new(config, id, true);
    layout.wipe()?;
    // What cannot be removed from an engine now is later listed there as unused.
    for engine in Traces::in_runtime(&layout.runtime()).engines() {
        if let Ok(sandboxes) = config.sandboxes().map(|it| it.on(engine).impatient()) {
            let _ = sandboxes.remove_session(id.as_str()).await;
            let _ = sandboxes.release_layers(id.as_str()).await;
        }
    }
    if let Ok(sandboxes) = config.sandboxes() {
        let _ = sandboxes.remove_containers(id.as_str()).await;
        let _ = sandboxes.release_layers(id.as_str()).await;
    }
    let (pool, session) = (config.content_folder(), id.to_string());
    blocking(move || {
        // Its own files go first, which makes the room that the rest needs on a full disk.
        remove_folder(&layout.folder)?;
        Ok(pidesk_history::release(&pool, |holder| holder == session)?)
    })
    .await
}

/// `fill` writes the first entries. If it fails, no session is left behind.
fn create<T>(
    sessions: &Sessions,
    ephemeral: bool,
    fill: impl FnOnce(&SessionId, &Store) -> Result<T>,
) -> Result<(Arc<Session>, T)> {
    let config = &sessions.services.config;
    let (id, layout) = loop {
        let id: SessionId = uuid::Uuid::new_v4().simple().to_string()[..ID_LENGTH]
            .parse()
            .map_err(Error::Refused)?;
        let layout = Layout::new(config, &id, ephemeral);
        if !layout.folder.exists() {
            break (id, layout);
        }
    };
    let mark = config.marks.set(&Leftover::Session(id.clone()))?;
    let filled = create_private_folder(&layout.folder)
        .map_err(Error::io(format!("create {}", layout.folder.display())))
        .and_then(|()| {
            layout.create()?;
            let store = Store::create(&layout.folder)?;
            let value = fill(&id, &store)?;
            Ok((Session::new(sessions.services.clone(), id.clone(), store)?, value))
        });
    match filled {
        Ok((session, value)) => {
            let session = sessions.keep_open(session);
            sessions.unfinished.lock().insert(id, (session.clone(), mark));
            Ok((session, value))
        }
        Err(error) => remove_folder(&layout.folder).and_then(|()| mark.lift()).and(Err(error)),
    }
}

/// Takes the session by value, since Windows removes no file that is still open.
async fn close_for_good(sessions: &Sessions, session: Arc<Session>) -> Result<()> {
    let _claim = session.journal.claim()?;
    // It is going anyway, so a checkpoint that cannot be saved is no obstacle.
    let _ = session.close().await;
    sessions.open.forget(session.id());
    Ok(())
}

fn opening_entry(id: &SessionId, ephemeral: bool, imported: bool) -> Body {
    Body::Session {
        id: id.to_string(),
        user: whoami::username(),
        app_version: env!("CARGO_PKG_VERSION").to_owned(),
        ephemeral,
        imported,
    }
}

fn moved(folder: Option<String>) -> String {
    let paths = folder.map(|folder| format!(" What was in {folder} belongs in {WORKSPACE_ROOT}."));
    format!(
        "[The conversation so far was imported, and its files may be missing or different here.{} \
         Look at a file again before you rely on it.]",
        paths.unwrap_or_default()
    )
}
