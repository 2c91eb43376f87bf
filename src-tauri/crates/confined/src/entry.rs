//! Listing one folder.

use std::{ffi::OsString, io};

use cap_std::fs::{Dir, DirEntry, FileType, Metadata};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
    /// A FIFO, socket or device.
    Special,
}

impl Kind {
    pub(crate) fn of(file_type: FileType) -> Self {
        if file_type.is_symlink() {
            Self::Link
        } else if file_type.is_dir() {
            Self::Folder
        } else if file_type.is_file() {
            Self::File
        } else {
            Self::Special
        }
    }
}

pub struct Entry<D = ()> {
    pub name: OsString,
    pub kind: Kind,
    pub detail: D,
}

/// What a listing tells of an entry besides its name and kind.
pub trait Detail: Sized + Send + Sync {
    /// `None` for an entry that has gone. An error fails the whole listing.
    fn of(entry: &DirEntry) -> io::Result<Option<(Kind, Self)>>;
}

/// Nothing, which on most disks costs no call for each entry.
impl Detail for () {
    fn of(entry: &DirEntry) -> io::Result<Option<(Kind, Self)>> {
        let kind = match entry.file_type().map(Kind::of) {
            // Some file systems do not give the type with the name.
            Ok(Kind::Special) | Err(_) => {
                entry.metadata().map_or(Kind::Special, |found| Kind::of(found.file_type()))
            }
            Ok(kind) => kind,
        };
        Ok(Some((kind, ())))
    }
}

impl Detail for Metadata {
    fn of(entry: &DirEntry) -> io::Result<Option<(Kind, Self)>> {
        match entry.metadata() {
            Ok(found) => Ok(Some((Kind::of(found.file_type()), found))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// In no set order.
pub fn list(dir: &Dir) -> io::Result<Vec<Entry>> {
    list_with(dir)
}

pub(crate) fn list_with<D: Detail>(dir: &Dir) -> io::Result<Vec<Entry<D>>> {
    let mut entries = Vec::new();
    for entry in dir.entries()? {
        let entry = entry?;
        if let Some((kind, detail)) = D::of(&entry)? {
            entries.push(Entry { name: entry.file_name(), kind, detail });
        }
    }
    Ok(entries)
}
