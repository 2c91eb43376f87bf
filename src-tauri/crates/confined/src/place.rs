//! What can be done to one name in an open folder, without following a link that has it.

use std::{
    borrow::Cow,
    ffi::{OsStr, OsString},
    fs::File,
    io,
    time::SystemTime,
};

use bstr::ByteSlice;
use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};

use crate::{
    file::{open_regular, sync_folder},
    modes::{OWNER_ALL, make_writable, set_folder_mode},
    step::{if_present, open_folder},
};

/// A name in an open folder. Nothing need have it.
pub struct Place<'a> {
    folder: Dir,
    name: Cow<'a, OsStr>,
}

impl<'a> Place<'a> {
    pub(crate) fn new(folder: Dir, name: Cow<'a, OsStr>) -> Self {
        Self { folder, name }
    }

    pub fn sibling<'b>(&self, name: &'b OsStr) -> io::Result<Place<'b>> {
        Ok(Place { folder: self.folder.try_clone()?, name: name.into() })
    }

    pub fn parts(&self) -> (&Dir, &OsStr) {
        (&self.folder, &self.name)
    }

    pub fn metadata(&self) -> io::Result<Option<Metadata>> {
        if_present(self.folder.symlink_metadata(&self.name))
    }

    pub(crate) fn is_alias(&self) -> io::Result<bool> {
        let exists = |name: &OsStr| self.folder.symlink_metadata(name).is_ok();
        let name = &*self.name;
        // Listing is slow, and most disks show at once that they tell cases apart.
        let tells_apart = name.is_ascii()
            && !(exists(&name.to_ascii_lowercase()) && exists(&name.to_ascii_uppercase()));
        Ok(!tells_apart
            && exists(name)
            && !self.folder.entries()?.flatten().any(|entry| entry.file_name() == name))
    }

    pub fn open_file(&self) -> io::Result<File> {
        open_regular(&self.folder, &self.name).map(|(file, _)| file)
    }

    /// For one that this process has just made.
    pub fn open_to_change(&self) -> io::Result<File> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).follow(FollowSymlinks::No).nonblock(true);
        Ok(self.folder.open_with(&self.name, &options)?.into_std())
    }

    pub fn link_target(&self) -> io::Result<Vec<u8>> {
        link_target(&self.folder, &self.name)
    }

    /// For its owner alone. Fails if the name is taken.
    pub fn create_file(&self) -> io::Result<File> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        Ok(self.folder.open_with(&self.name, options.write(true).create_new(true))?.into_std())
    }

    #[cfg(unix)]
    pub fn create_link(&self, target: &[u8]) -> io::Result<()> {
        self.folder.symlink_contents(target.to_path_lossy(), &self.name)
    }

    /// Windows has two kinds of link, and follows neither through a forward slash.
    #[cfg(windows)]
    pub fn create_link(&self, target: &[u8]) -> io::Result<()> {
        let target = target.to_str_lossy().replace('/', "\\");
        if self.folder.is_dir(&target) {
            self.folder.symlink_dir(target, &self.name)
        } else {
            self.folder.symlink_file(target, &self.name)
        }
    }

    /// One that is there already will do, also in another letter case.
    pub fn create_folder(&self) -> io::Result<()> {
        let is_there = self.metadata()?.is_some_and(|found| found.is_dir());
        if is_there { Ok(()) } else { self.folder.create_dir(&self.name) }
    }

    pub fn rename_to(&self, other: &Place) -> io::Result<()> {
        other.even_if_read_only(|| self.folder.rename(&self.name, &other.folder, &other.name))
    }

    pub fn link_to(&self, other: &Place) -> io::Result<()> {
        self.folder.hard_link(&self.name, &other.folder, &other.name)
    }

    pub fn set_modified(&self, time: SystemTime) -> io::Result<()> {
        let time = cap_std::time::SystemTime::from_std(time);
        self.folder.set_symlink_times(&self.name, None, Some(time.into()))
    }

    pub fn set_folder_mode(&self, mode: u32) -> io::Result<()> {
        set_folder_mode(&self.folder, &self.name, mode)
    }

    pub fn remove_file(&self) -> io::Result<()> {
        if_present(self.even_if_read_only(|| self.folder.remove_file_or_symlink(&self.name)))
            .map(drop)
    }

    /// Windows neither removes nor replaces a file that is marked read-only, as git's objects are.
    fn even_if_read_only(&self, act: impl Fn() -> io::Result<()>) -> io::Result<()> {
        match act() {
            Err(error) if cfg!(windows) && error.kind() == io::ErrorKind::PermissionDenied => {
                make_writable(&self.folder, &self.name).map_err(|_| error).and_then(|()| act())
            }
            done => done,
        }
    }

    pub fn remove_empty_folder(&self) -> io::Result<()> {
        self.folder.remove_dir(&self.name)
    }

    /// Removes whatever is there. Inner folders are moved up before they are emptied,
    /// so that no depth of nesting can exhaust the stack or the open files.
    pub fn remove_all(&self) -> io::Result<()> {
        if !self.metadata()?.is_some_and(|found| found.is_dir()) {
            return self.remove_file();
        }
        self.set_folder_mode(OWNER_ALL)?;
        let top = open_folder(&self.folder, &self.name)?;
        let mut pending = remove_files_in(&top)?;
        let mut free_names = (0u64..)
            .map(|n| OsString::from(n.to_string()))
            .filter(|n| top.symlink_metadata(n).is_err());
        while let Some(name) = pending.pop() {
            let folder = open_folder(&top, &name)?;
            for (inner, lifted) in remove_files_in(&folder)?.into_iter().zip(&mut free_names) {
                folder.rename(inner, &top, &lifted)?;
                pending.push(lifted);
            }
            drop(folder);
            top.remove_dir(name)?;
        }
        drop(top);
        self.remove_empty_folder()
    }

    /// Makes a change of names in this folder survive a power cut.
    pub fn sync_folder(&self) -> io::Result<()> {
        sync_folder(&self.folder)
    }
}

/// With `/` between names on every system.
pub fn link_target(folder: &Dir, name: &OsStr) -> io::Result<Vec<u8>> {
    let target = folder.read_link_contents(name)?.into_os_string().into_encoded_bytes();
    Ok(if cfg!(windows) { target.replace("\\", "/") } else { target })
}

/// Returns the folders that remain, each opened up to its owner.
fn remove_files_in(folder: &Dir) -> io::Result<Vec<OsString>> {
    let mut folders = Vec::new();
    for entry in folder.entries()?.collect::<io::Result<Vec<_>>>()? {
        let name = entry.file_name();
        if entry.metadata()?.is_dir() {
            set_folder_mode(folder, &name, OWNER_ALL)?;
            folders.push(name);
        } else {
            Place::new(folder.try_clone()?, name.into()).remove_file()?;
        }
    }
    Ok(folders)
}
