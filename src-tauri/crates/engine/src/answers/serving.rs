//! Showing and saving a file, in an answer's version if it has one.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pidesk_protocol::preview::{FileRef, Preview, PreviewCursor};
use pidesk_record::{entry::Seq, workspace::ImportReport};
use pidesk_workspace::Workspace;

use super::{
    keeping::{is_plain_name, of_turn},
    listing::meant,
    shelf::Shelf,
};
use crate::{
    Error, Result, drafts,
    parts::{Files, Journal, relative},
};

const FOLDER_NAME: &str = "PiDesk files";

struct Source {
    view: Workspace,
    /// In that view.
    path: String,
    /// In the session's own workspace.
    origin: String,
    is_kept: bool,
}

pub(crate) fn preview(
    journal: &Journal,
    files: &Files,
    file: &FileRef,
    cursor: PreviewCursor,
) -> Result<Preview> {
    let Source { view, path, origin, is_kept } = source(journal, files, file)?;
    let preview = view.preview(&path, cursor)?;
    Ok(if is_kept { Preview { path: origin, is_kept, ..preview } } else { preview })
}

pub(crate) fn save_as(
    journal: &Journal,
    files: &Files,
    file: &FileRef,
    destination: &Path,
) -> Result<ImportReport> {
    let Source { view, path, .. } = source(journal, files, file)?;
    drafts::save_as(&files.config.marks, &view, &path, destination)
}

/// The folder is new, so nothing of the person's is replaced.
pub(crate) fn save_all(
    journal: &Journal,
    files: &Files,
    seq: Seq,
    parent: &Path,
) -> Result<PathBuf> {
    let (kept, shelf) = (of_turn(journal, files, seq)?.unwrap_or_default(), Shelf::of(files)?);
    if kept.omitted > 0 {
        return Err(Error::refused(
            "this turn made too many files to keep them all; save their folder from Files",
        ));
    }
    let sources = kept.made().map(|file| match file.path.split('/').all(is_plain_name) {
        true => Ok((&file.path, shelf.open(file)?)),
        false => Err(Error::refused(format!("{} cannot be the path of a file here", file.path))),
    });
    let sources = sources.collect::<Result<Vec<_>>>()?;
    if sources.is_empty() {
        return Err(Error::refused("this turn made no files"));
    }
    let failed = || Error::io(format!("make a folder in {}", parent.display()));
    let names =
        (1..).map(
            |copy| if copy == 1 { FOLDER_NAME.to_owned() } else { format!("{FOLDER_NAME} {copy}") },
        );
    let folder = names
        .map(|name| parent.join(name))
        .find(|it| it.symlink_metadata().is_err())
        .unwrap_or_default();
    fs::create_dir_all(parent).and_then(|()| fs::create_dir(&folder)).map_err(failed())?;
    for (path, (view, source)) in sources {
        let destination = folder.join(path);
        destination.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed())?;
        drafts::save_as(&files.config.marks, &view, &source, &destination)?;
    }
    Ok(folder)
}

fn source(journal: &Journal, files: &Files, FileRef { path, answer }: &FileRef) -> Result<Source> {
    let view = files.workspace()?;
    let kept =
        answer.map(|seq| of_turn(journal, files, seq)).transpose()?.flatten().unwrap_or_default();
    let kept_at = |path: &str| relative(path).and_then(|path| kept.get(path));
    let is_known = kept_at(path)
        .is_some_and(|it| it.sha256.is_some() || it.is_made || it.is_embedded)
        || view.exists(path);
    let origin = answer
        .filter(|_| !is_known)
        .and_then(|_| meant(&view, path))
        .unwrap_or_else(|| path.clone());
    let Some(file) = kept_at(&origin) else {
        return Ok(Source { view, path: origin.clone(), origin, is_kept: false });
    };
    let (view, path) = Shelf::of(files)?.open(file)?;
    let encoding = journal.info()?.encodings.remove(&origin).map(|name| (path.clone(), name));
    Ok(Source { view: view.with_encodings(encoding), path, origin, is_kept: true })
}
