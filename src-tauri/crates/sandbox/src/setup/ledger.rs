//! Who still needs each layer. A layer is a set of volumes, and goes when nobody holds it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use pidesk_record::stack::Dependencies;

use crate::error::{Result, SandboxError};

const HOLDERS: &str = "holders";

/// A holder is a session's id, or any other word that can be a file's name.
pub struct Ledger(PathBuf);

impl Ledger {
    pub fn of(data_folder: &Path) -> Self {
        Self(data_folder.join("layers"))
    }

    /// A tar archive of the files that set-up made outside the dependency folders.
    pub fn generated(&self, dependencies: &Dependencies) -> PathBuf {
        self.file(&dependencies.id, "generated.tar")
    }

    pub fn hold(&self, layer: &str, holder: &str) -> Result<()> {
        let folder = self.file(layer, HOLDERS);
        let held = fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(holder), ""));
        held.map_err(SandboxError::file(&folder))
    }

    /// Has `heir` hold all that `holder` does.
    pub fn share(&self, holder: &str, heir: &str) -> Result<()> {
        self.held_by(holder).iter().try_for_each(|layer| self.hold(layer, heir))
    }

    pub fn release(&self, holder: &str) -> Result<()> {
        self.held_by(holder).iter().try_for_each(|layer| {
            let mark = self.file(layer, HOLDERS).join(holder);
            fs::remove_file(&mark).map_err(SandboxError::file(&mark))
        })
    }

    pub fn holds_any(&self, holder: &str) -> bool {
        !self.held_by(holder).is_empty()
    }

    fn held_by(&self, holder: &str) -> Vec<String> {
        self.layers().filter(|layer| self.file(layer, HOLDERS).join(holder).exists()).collect()
    }

    pub(crate) fn is_held(&self, layer: &str) -> bool {
        fs::read_dir(self.file(layer, HOLDERS)).is_ok_and(|mut holders| holders.next().is_some())
    }

    pub(crate) fn unheld(&self) -> Vec<String> {
        let is_unheld = |layer: &String| {
            fs::read_dir(self.file(layer, HOLDERS))
                .is_ok_and(|mut holders| holders.next().is_none())
        };
        self.layers().filter(is_unheld).collect()
    }

    /// Leaves the layer's volumes, if it has any, to themselves.
    pub(crate) fn forget(&self, layer: &str) -> Result<()> {
        let folder = self.0.join(layer);
        match fs::remove_dir_all(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(SandboxError::file(&folder)),
        }
    }

    pub(crate) fn file(&self, layer: &str, name: &str) -> PathBuf {
        self.0.join(layer).join(name)
    }

    fn layers(&self) -> impl Iterator<Item = String> {
        let entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok())
    }
}
