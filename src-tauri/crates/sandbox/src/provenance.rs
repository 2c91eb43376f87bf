//! Telling what this data folder has put on an engine from what others have.

use std::fs;
use std::path::{Path, PathBuf};

use pidesk_record::stack::Stack;

use crate::recipe::short_hash;

/// Random, and made on first need. It is a file's name, so no process ever reads half of it.
pub(crate) fn own_id(data_folder: &Path) -> String {
    let folder = data_folder.join("engines/id");
    let first = || {
        Some(
            fs::read_dir(&folder)
                .ok()?
                .flatten()
                .map(|it| it.file_name())
                .min()?
                .to_string_lossy()
                .into_owned(),
        )
    };
    first().unwrap_or_else(|| {
        let draft = folder.with_extension(uuid::Uuid::new_v4().simple().to_string());
        let id = short_hash(draft.as_os_str().as_encoded_bytes());
        // A folder that is not empty is never replaced, so the first process wins.
        if fs::create_dir_all(draft.join(&id)).and_then(|()| fs::rename(&draft, &folder)).is_err() {
            fs::remove_dir_all(&draft).ok();
        }
        first().unwrap_or(id)
    })
}

/// The images, by digest, and the toolchains that this data folder has used. Only those are ever
/// offered for removal.
pub(crate) struct Used(PathBuf);

impl Used {
    pub fn of(data_folder: &Path) -> Self {
        Self(data_folder.join("engines/used"))
    }

    pub fn note(&self, name: &str) {
        // One that is not noted is only never offered.
        if self.0.is_absolute() {
            fs::create_dir_all(&self.0).and_then(|()| fs::write(self.file(name), "")).ok();
        }
    }

    pub fn note_stack(&self, stack: &Stack) {
        let images = [&stack.prepared.image, &stack.current.image].into_iter().flatten();
        let volumes = stack.toolchains.iter().map(|it| &it.volume);
        images.map(|it| &it.digest).chain(volumes).for_each(|name| self.note(name));
    }

    pub fn has(&self, name: &str) -> bool {
        self.file(name).exists()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.join(short_hash(name.trim_start_matches("sha256:").as_bytes()))
    }
}
