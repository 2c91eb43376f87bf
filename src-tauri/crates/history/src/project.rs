//! The person's folder: the only code that writes to it.

use std::{
    ffi::OsStr,
    fs::{File, TryLockError},
    io::{self, ErrorKind},
};

use pidesk_protocol::changes::RefusalCause;

use crate::{
    History, HistoryError,
    error::Result,
    node::{Node, alike},
    path::RelPath,
    state::Origin,
    tree::{self, Place, Tree},
};

/// Windows: another program has the file open, or has locked part of it.
const SHARING_VIOLATIONS: [i32; 2] = [32, 33];

pub(crate) struct ProjectFolder {
    pub tree: Tree,
}

type Outcome<T> = std::result::Result<T, RefusalCause>;

impl ProjectFolder {
    pub fn open(origin: &Origin) -> Result<Self> {
        Tree::open(&origin.project)
            .map(|tree| Self { tree })
            .map_err(|cause| unreadable(origin, cause))
    }

    /// Whether the file at `path` is `node`. A folder counts as no file, nor does one that is
    /// spelled otherwise: a change of case must not pass for a file that is there twice.
    pub fn holds(&self, path: &RelPath, node: Option<&Node>) -> bool {
        if self.tree.is_alias(path) {
            return node.is_none();
        }
        self.tree
            .inspect(path)
            .is_ok_and(|found| alike(found.as_ref().filter(|found| !found.is_folder()), node))
    }

    /// Puts `new` at `path` in one step, provided that `expected` is there.
    pub fn swap(
        &self,
        history: &History,
        path: &RelPath,
        expected: Option<&Node>,
        new: Option<&Node>,
    ) -> Outcome<()> {
        let place =
            if expected.is_some() { self.tree.place(path) } else { self.tree.make_place(path) };
        let place = place.map_err(refusal)?;
        let existing = place.metadata().map_err(refusal)?;
        let existing_mode =
            existing.filter(|found| found.is_file()).map(|found| tree::mode_of(&found));
        let new = new.map(|node| with_project_mode(node, existing_mode));
        let draft = new.map(|node| place.draft(&history.draft_name, &node, &history.objects, true));
        let draft = draft.transpose().map_err(refusal)?;

        // Checked only now that the slow part is over, to leave the least time for a newer change.
        let _lock = existing_mode
            .filter(|_| expected.is_some())
            .map(|mode| lock(&place, mode))
            .transpose()?;
        if !alike(place.inspect().map_err(refusal)?.as_ref(), expected) {
            return Err(if expected.is_some() {
                RefusalCause::OriginalChanged
            } else {
                RefusalCause::AlreadyExists
            });
        }
        match draft {
            Some(draft) if expected.is_some() => draft.replace(&place),
            Some(draft) => draft.add(&place),
            None => place.remove_file(),
        }
        .map_err(refusal)?;
        // The change is made, and some file systems cannot sync a folder.
        let _ = place.sync_folder();
        Ok(())
    }

    /// Removes the draft that a crash may have left beside `path`.
    pub fn remove_draft(&self, history: &History, path: &RelPath) -> io::Result<()> {
        let Some(place) = tree::if_present(self.tree.place(path))? else { return Ok(()) };
        place.sibling(OsStr::new(&history.draft_name))?.remove_file()
    }
}

pub(crate) fn unreadable(origin: &Origin, cause: impl ToString) -> HistoryError {
    HistoryError::ProjectUnreadable { path: origin.project.clone(), cause: cause.to_string() }
}

/// On Windows a lock would keep out our own reading, and a file in use refuses to be replaced anyway.
fn lock(place: &Place, mode: u32) -> Outcome<Option<File>> {
    if mode & 0o200 == 0 {
        return Err(RefusalCause::Locked);
    }
    let file = place.open_file().map_err(refusal)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(RefusalCause::Locked),
        _ => Ok(cfg!(unix).then_some(file)),
    }
}

/// Only the executable bit travels: an original keeps its other permissions, and a new file is
/// never set-uid or writable by others.
fn with_project_mode(node: &Node, existing: Option<u32>) -> Node {
    let Node::File { mode, size, hash } = *node else { return node.clone() };
    let kept = existing.map_or(mode & 0o644 | 0o600, |existing| existing & 0o777);
    let mode = match (node.is_executable(), kept & 0o100 != 0) {
        (true, false) => kept | (kept & 0o444) >> 2,
        (false, true) => kept & !0o111,
        _ => kept,
    };
    Node::File { mode, size, hash }
}

fn refusal(error: io::Error) -> RefusalCause {
    match error.kind() {
        ErrorKind::NotFound => RefusalCause::OriginalChanged,
        ErrorKind::NotADirectory => RefusalCause::BehindLink,
        ErrorKind::AlreadyExists => RefusalCause::AlreadyExists,
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy => {
            RefusalCause::Locked
        }
        _ if cfg!(windows)
            && error.raw_os_error().is_some_and(|code| SHARING_VIOLATIONS.contains(&code)) =>
        {
            RefusalCause::Locked
        }
        _ => RefusalCause::Failed(error.to_string()),
    }
}
