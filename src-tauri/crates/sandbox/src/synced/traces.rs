//! What synced files leave in a session's runtime folder.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::recipe::short_hash;

const ENGINE: &str = "engine-";

#[derive(Clone)]
pub struct Traces(PathBuf);

impl Traces {
    pub fn in_runtime(folder: &Path) -> Self {
        Self(folder.join("synced"))
    }

    /// Whether a volume may hold changes that never came back, after a crash or a lost connection.
    pub fn has_unfetched(&self) -> bool {
        self.unfetched().exists()
    }

    /// They are then overwritten with the host's files.
    pub fn forget_unfetched(&self) {
        // Each fails if there are none.
        fs::remove_file(self.unfetched()).ok();
        fs::remove_file(self.outstanding()).ok();
    }

    /// They are known of, and are tried again when a command next needs the volume.
    pub(super) fn put_off_unfetched(&self) {
        // If this fails they are tried again sooner.
        fs::rename(self.unfetched(), self.outstanding()).ok();
    }

    /// Those that may hold something of the session's, each as `docker_host` would name it.
    pub fn engines(&self) -> Vec<String> {
        let files = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let notes = files.filter(|file| file.file_name().to_string_lossy().starts_with(ENGINE));
        notes.filter_map(|note| fs::read_to_string(note.path()).ok()).collect()
    }

    pub fn note_engine(&self, name: &str) -> io::Result<()> {
        let note = self.0.join(format!("{ENGINE}{}", short_hash(name.as_bytes())));
        if note.exists() { Ok(()) } else { fs::create_dir_all(&self.0).and(fs::write(note, name)) }
    }

    pub(super) fn manifest(&self, endpoint: &str, volume: &str) -> PathBuf {
        self.0.join(short_hash(format!("{endpoint} {volume}").as_bytes()))
    }

    /// Where the changes are: a volume, as it has been since its kernel last started.
    pub(super) fn unfetched_at(&self) -> Option<Vec<u8>> {
        fs::read(self.unfetched()).or_else(|_| fs::read(self.outstanding())).ok()
    }

    pub(super) fn expect_changes_at(&self, place: &[u8]) {
        // On a full disk, a command must still run to make room.
        fs::write(self.unfetched(), place).ok();
    }

    fn outstanding(&self) -> PathBuf {
        self.0.join("outstanding")
    }

    fn unfetched(&self) -> PathBuf {
        self.0.join("unfetched")
    }
}
