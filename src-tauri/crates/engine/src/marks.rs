//! Marks on work that must not be left half done. A mark is a locked file that names what to clear
//! away, so one that nobody holds was left by a process that died.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Read, Write},
    path::PathBuf,
};

use pidesk_record::session::SessionId;
use pidesk_store::StoreError;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, folders::create_private_folder};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Leftover {
    /// It is being made or deleted, and is hidden meanwhile.
    Session(SessionId),
    /// Files are being copied into this session, or applied from it.
    Work(SessionId),
    /// The path of a file or folder that is to take another name when it is whole.
    Draft(OsString),
}

/// Unless it is lifted, the next process clears away what it names.
pub(crate) struct Mark {
    file: File,
    path: PathBuf,
}

impl Mark {
    /// An empty mark names nothing. It is synced, or a power cut could cost a finished session.
    pub fn lift(self) -> Result<()> {
        let emptied = self.file.set_len(0).and_then(|()| self.file.sync_all());
        emptied.map_err(Error::io(format!("write {}", self.path.display())))?;
        // One that stays is removed by the next process.
        let _ = fs::remove_file(&self.path);
        Ok(())
    }
}

pub(crate) struct Marks {
    pub folder: PathBuf,
}

impl Marks {
    pub fn set(&self, leftover: &Leftover) -> Result<Mark> {
        let path = self.folder.join(match leftover {
            Leftover::Session(id) => id.to_string(),
            Leftover::Work(_) | Leftover::Draft(_) => uuid::Uuid::new_v4().to_string(),
        });
        let write = || -> io::Result<File> {
            create_private_folder(&self.folder)?;
            loop {
                let mut file =
                    File::options().write(true).create(true).truncate(false).open(&path)?;
                file.lock()?;
                // Until it was locked, another process could take it for abandoned and remove it.
                if path.exists() {
                    return file.write_all(&serde_json::to_vec(leftover)?).map(|()| file);
                }
            }
        };
        let file = write().map_err(|error| match error.kind() {
            io::ErrorKind::StorageFull => StoreError::DiskFull.into(),
            _ => Error::io(format!("write {}", path.display()))(error),
        })?;
        Ok(Mark { file, path })
    }

    pub fn is_unfinished(&self, id: &SessionId) -> bool {
        fs::metadata(self.folder.join(id.as_str())).is_ok_and(|mark| mark.len() > 0)
    }

    /// Takes over the marks that nobody holds.
    pub fn abandoned(&self) -> Vec<(Mark, Option<Leftover>)> {
        let take = |found: fs::DirEntry| {
            let path = found.path();
            let mut file = File::options().read(true).write(true).open(&path).ok()?;
            file.try_lock().ok()?;
            let mut json = Vec::new();
            file.read_to_end(&mut json).ok()?;
            Some((Mark { file, path }, serde_json::from_slice(&json).ok()))
        };
        fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(take).collect()
    }
}
