//! The one way down: from an open folder to a name in it.

use std::{
    ffi::OsStr,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use cap_fs_ext::DirExt;
use cap_std::{ambient_authority, fs::Dir};

use crate::entry::Kind;

/// What a name leads to.
pub enum Step {
    Folder(Dir),
    /// Its target, unread by the host. Whether to go there, name by name, is the caller's choice.
    Link(PathBuf),
    /// A file or a special file.
    End(Kind),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfMissing {
    Fail,
    Create,
}

/// The path is trusted, so links in it are followed.
pub fn open_root(path: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(path, ambient_authority())
}

/// `None` if nothing has the name.
pub fn step(from: &Dir, name: &OsStr) -> io::Result<Option<Step>> {
    let found = match from.symlink_metadata(name) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        found => found?,
    };
    Ok(Some(match Kind::of(found.file_type()) {
        Kind::Folder => Step::Folder(open_folder(from, name)?),
        Kind::Link => Step::Link(from.read_link_contents(name)?),
        kind @ (Kind::File | Kind::Special) => Step::End(kind),
    }))
}

/// Fails with `NotADirectory` if a link or a file has the name.
pub fn open_folder(from: &Dir, name: &OsStr) -> io::Result<Dir> {
    from.open_dir_nofollow(name).map_err(|error| match from.symlink_metadata(name) {
        Ok(found) if !found.is_dir() => ErrorKind::NotADirectory.into(),
        _ => error,
    })
}

/// Opens each of `names` in the one before it, as [`open_folder`] does.
pub fn descend(
    from: &Dir,
    names: impl IntoIterator<Item = impl AsRef<OsStr>>,
    if_missing: IfMissing,
) -> io::Result<Dir> {
    names.into_iter().try_fold(from.try_clone()?, |folder, name| {
        let name = name.as_ref();
        match open_folder(&folder, name) {
            Err(error)
                if if_missing == IfMissing::Create && error.kind() == ErrorKind::NotFound =>
            {
                match folder.create_dir(name) {
                    Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
                    _ => open_folder(&folder, name),
                }
            }
            opened => opened,
        }
    })
}

/// Takes a path that leads nowhere for no error.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}
