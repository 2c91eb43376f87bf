//! Which process may change a session. The OS releases the lock when its holder dies.

use std::{
    fs::{self, File, TryLockError},
    path::Path,
    thread,
    time::Duration,
};

use crate::{Result, StoreError};

const LOCK_FILE: &str = "owner.lock";
/// Apart from the lock, because Windows lets nobody read a locked file.
const NAME_FILE: &str = "owner.txt";

/// A watcher holds the lock for an instant to see whether it is free; this outlasts that.
const ATTEMPTS: u32 = 10;
const PAUSE: Duration = Duration::from_millis(5);

pub struct OwnerLock(File);

impl Drop for OwnerLock {
    fn drop(&mut self) {
        // Closing alone would leave it held by a child process that is between fork and exec.
        let _ = self.0.unlock();
    }
}

pub struct Owner<'a> {
    pub(crate) folder: &'a Path,
}

impl Owner<'_> {
    /// Makes this process the owner. `name` is what others are told.
    pub fn lock(&self, name: &str) -> Result<OwnerLock> {
        let file = self.lock_file()?;
        for _ in 0..ATTEMPTS {
            match file.try_lock() {
                Ok(()) => {
                    // The name is a courtesy: a full disk must not keep the person from cleaning up.
                    let _ = fs::write(self.folder.join(NAME_FILE), name);
                    return Ok(OwnerLock(file));
                }
                Err(TryLockError::WouldBlock) => thread::sleep(PAUSE),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
        }
        Err(StoreError::Owned(self.written_name()))
    }

    /// The name of the owner, which may be this process.
    pub fn name(&self) -> Result<Option<String>> {
        let file = self.lock_file()?;
        match file.try_lock_shared() {
            Ok(()) => {
                drop(OwnerLock(file));
                Ok(None)
            }
            Err(TryLockError::WouldBlock) => Ok(Some(self.written_name())),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    fn lock_file(&self) -> Result<File> {
        Ok(File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.folder.join(LOCK_FILE))?)
    }

    fn written_name(&self) -> String {
        let name = fs::read_to_string(self.folder.join(NAME_FILE)).ok();
        name.filter(|name| !name.is_empty()).unwrap_or_else(|| "another process".to_owned())
    }
}
