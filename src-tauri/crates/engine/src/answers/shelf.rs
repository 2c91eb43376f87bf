//! Where the kept versions are: `HASH/NAME`, so that one that several answers have is stored once.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use digest_io::HashWriter;
use pidesk_record::{answer::AnswerFile, workspace::WORKSPACE_ROOT};
use pidesk_workspace::Workspace;
use sha2::Sha256;

use crate::{Error, Result, parts::Files};

pub(crate) struct Shelf {
    pub(super) folder: PathBuf,
}

impl Shelf {
    pub fn of(files: &Files) -> Result<Self> {
        Ok(Self { folder: files.layout.kept()? })
    }

    /// `write` gets the path of the copy, and may put a database's journals beside it. Returns its hash and size.
    pub(super) fn put(
        &self,
        name: &str,
        write: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<(String, u64)> {
        let failed = || Error::io("keep the answer's files");
        fs::create_dir_all(&self.folder).map_err(failed())?;
        let draft = tempfile::tempdir_in(&self.folder).map_err(failed())?;
        write(&draft.path().join(name))?;
        let shelve = || {
            let mut parts = fs::read_dir(&draft)?
                .map(|it| Ok(it?.file_name()))
                .collect::<io::Result<Vec<_>>>()?;
            parts.sort();
            let (mut hashing, mut bytes) = (HashWriter::<Sha256, _>::new(io::sink()), 0);
            for part in &parts {
                bytes += io::copy(&mut File::open(draft.path().join(part))?, &mut hashing)?;
            }
            let hash = hex::encode(hashing.finalize());
            let place = self.folder.join(&hash);
            fs::create_dir_all(&place)?;
            parts
                .iter()
                .try_for_each(|part| fs::rename(draft.path().join(part), place.join(part)))?;
            Ok((hash, bytes))
        };
        shelve().map_err(failed())
    }

    /// A view in which `file` can be read, and its path there.
    pub fn open(&self, file: &AnswerFile) -> Result<(Workspace, String)> {
        let AnswerFile { path, .. } = file;
        let folder = self.folder_of(file).ok_or_else(|| {
            Error::refused(format!("this answer kept no copy of {path}, which was missing or too large. Files has what is there now"))
        })?;
        if !folder.is_dir() {
            return Err(Error::refused(format!(
                "this answer's copy of {path} is gone: the session was wiped, or imported without its files"
            )));
        }
        Ok((
            Workspace::open(&folder, &[], &Default::default())?,
            format!("{WORKSPACE_ROOT}/{}", file.name()),
        ))
    }

    /// An imported record can name anything as a hash.
    pub(super) fn folder_of(&self, file: &AnswerFile) -> Option<PathBuf> {
        let is_hash =
            |hash: &&String| hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
        file.sha256.as_ref().filter(is_hash).map(|hash| self.folder.join(hash))
    }
}
