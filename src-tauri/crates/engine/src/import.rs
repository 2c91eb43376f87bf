//! Turning an export or a Pi session into a session of this data folder.

use std::{path::PathBuf, sync::Arc};

use pidesk_export::Imported;
use pidesk_protocol::{entry::Body, session::SessionInfo, workspace::WORKSPACE_ROOT};

use crate::{Desk, Result, Session, UnfinishedSession, blocking, creation::opening_entry};

impl Desk {
    /// The new session has the conversation and no files. What could not be carried over is in its notes.
    pub async fn import_session(&self, file: PathBuf) -> Result<Arc<Session>> {
        self.begin_import(file).await?.finish()
    }

    pub async fn begin_import(&self, file: PathBuf) -> Result<UnfinishedSession> {
        let desk = self.clone();
        blocking(move || {
            desk.create_session(false, |id, store| {
                store.try_commit(|commit| {
                    let Imported { source, title, folder, remarks } =
                        pidesk_export::import(&file, commit)?;
                    // This entry also closes any call that the file left open, so that none is run.
                    let opening = commit.append(opening_entry(id, false))?;
                    let origin = format!("Imported from {source}. No files came with it.");
                    for text in [origin].into_iter().chain(remarks) {
                        commit.append(Body::Note { text, for_model: false })?;
                    }
                    commit.append(Body::Note { text: moved(folder), for_model: true })?;
                    let forked_at = opening.seq;
                    Ok(commit.set(&SessionInfo { title, forked_at, ..SessionInfo::default() })?)
                })
            })
        })
        .await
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
