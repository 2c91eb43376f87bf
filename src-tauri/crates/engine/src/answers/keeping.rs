//! Copying an answer's files as its turn ends.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use pidesk_protocol::workspace::FileKind;
use pidesk_record::{
    answer::{AnswerFile, AnswerFiles},
    entry::{Body, Seq},
    workspace::WORKSPACE_ROOT,
};

use super::{listing::list, shelf::Shelf};
use crate::{
    Error, Result,
    drafts::replace_file,
    parts::{Files, Journal},
};

/// For one turn.
const MAX_FILES: usize = 500;
const MAX_BYTES: u64 = 1 << 30;

/// For the turn that is about to end. A file that cannot be copied is listed without a copy.
pub(crate) fn keep(journal: &Journal, files: &Files) -> Result<AnswerFiles> {
    let mut listed = list(journal, files, journal.store().head()?.seq + 1)?;
    if listed.is_empty() {
        return Ok(AnswerFiles::default());
    }
    let (workspace, in_sandbox) =
        (files.workspace()?, |path: &str| format!("{WORKSPACE_ROOT}/{path}"));
    listed.retain(|file| {
        !matches!(workspace.locate(&in_sandbox(&file.path)), Ok((_, Some(FileKind::Folder))))
    });
    let mut room = MAX_BYTES;
    shelve(files, listed, |path, copy| {
        let path = in_sandbox(path);
        let bytes =
            workspace.open_file(&path)?.metadata().map_err(Error::io("measure a file"))?.len();
        room = room.checked_sub(bytes).ok_or_else(|| Error::refused("it is too large"))?;
        Ok(workspace.save_as(&path, copy, &copy.with_file_name(".pidesk-draft")).map(drop)?)
    })
}

/// Of the turn that holds `seq`, once it has ended. If it kept none, they come from its last checkpoint.
pub(crate) fn of_turn(journal: &Journal, files: &Files, seq: Seq) -> Result<Option<AnswerFiles>> {
    let Some(entry) = journal.store().entries().next_of_kind("turn_end", seq.saturating_sub(1))?
    else {
        return Ok(None);
    };
    let history = match (entry.body, &files.history) {
        (Body::TurnEnd(end), _) if end.files.is_some() => return Ok(end.files),
        (_, Some(history)) => history,
        (_, None) => return Ok(None),
    };
    let index = Shelf::of(files)?.folder.join(format!("turn-{}.json", entry.seq));
    if let Some(kept) = fs::read(&index).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
        return Ok(Some(kept));
    }
    let kept = shelve(files, list(journal, files, entry.seq)?, |path, copy| {
        let mut file = File::create(copy).map_err(Error::io("keep a file"))?;
        let is_there = history.copy_file_at(entry.seq, path, &mut file)?;
        file.sync_all().map_err(Error::io("keep a file"))?;
        if is_there { Ok(()) } else { Err(Error::refused("no checkpoint has it")) }
    })?;
    if kept.items.iter().any(|file| file.sha256.is_some()) {
        replace_file(&index, |out| {
            serde_json::to_writer(out, &kept)
                .map_err(|error| Error::io("keep a file")(error.into()))
        })?;
    }
    Ok(Some(kept))
}

fn shelve(
    files: &Files,
    mut items: Vec<AnswerFile>,
    mut copy: impl FnMut(&str, &Path) -> Result<()>,
) -> Result<AnswerFiles> {
    let (shelf, omitted) = (Shelf::of(files)?, items.len().saturating_sub(MAX_FILES) as u64);
    items.truncate(MAX_FILES);
    for file in items.iter_mut().filter(|file| is_plain_name(file.name())) {
        if let Ok((sha256, bytes)) = shelf.put(file.name(), |place| copy(&file.path, place)) {
            (file.sha256, file.bytes) = (Some(sha256), bytes);
        }
    }
    items.sort_by_cached_key(|file| (file.path.matches('/').count(), file.path.clone()));
    Ok(AnswerFiles { items, omitted })
}

/// A link's target is the model's text, and on Windows more than a slash can lead out of a folder.
pub(super) fn is_plain_name(name: &str) -> bool {
    Path::new(name).file_name().is_some_and(|own| own == name)
}

/// Gives a fork the files of the answers up to `until`.
pub(crate) fn share(journal: &Journal, files: &Files, until: Seq, fork: &Files) -> Result<()> {
    let (from, to, mut after) = (Shelf::of(files)?, Shelf::of(fork)?, 0);
    let link = |source: &Path, destination: &Path| -> io::Result<()> {
        fs::create_dir_all(destination)?;
        for part in fs::read_dir(source)? {
            let (part, copy) = part.map(|it| (it.path(), destination.join(it.file_name())))?;
            if !copy.exists() && fs::hard_link(&part, &copy).is_err() {
                fs::copy(&part, &copy)?;
            }
        }
        Ok(())
    };
    while let Some(end) =
        journal.store().entries().next_of_kind("turn_end", after)?.filter(|it| it.seq <= until)
    {
        after = end.seq;
        for file in of_turn(journal, files, after)?.unwrap_or_default().items {
            if let Some((source, destination)) =
                from.folder_of(&file).filter(|it| it.is_dir()).zip(to.folder_of(&file))
            {
                link(&source, &destination).map_err(Error::io("copy the answers' files"))?;
            }
        }
        let index = format!("turn-{after}.json");
        if from.folder.join(&index).exists() {
            fs::copy(from.folder.join(&index), to.folder.join(&index))
                .map_err(Error::io("copy the answers' files"))?;
        }
    }
    Ok(())
}
