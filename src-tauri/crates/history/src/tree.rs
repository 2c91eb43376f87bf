//! File operations under one root that follow no link and never block on a pipe.

use std::{
    borrow::Cow,
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, ErrorKind, Read},
    path::Path,
    time::SystemTime,
};

use bstr::ByteSlice;
use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::{
    ambient_authority,
    fs::{Dir, Metadata, OpenOptions},
};
use pidesk_record::changes::NotCoveredReason;

use crate::{
    node::{Hash, Node},
    objects::Objects,
    path::RelPath,
};

pub(crate) const OWNER_ALL: u32 = 0o700;

pub(crate) struct Tree(Dir);

/// A name in an open folder.
pub(crate) struct Place<'a> {
    folder: Dir,
    name: Cow<'a, OsStr>,
}

impl Tree {
    pub fn open(root: &Path) -> io::Result<Self> {
        Dir::open_ambient_dir(root, ambient_authority()).map(Self)
    }

    pub fn root(&self) -> &Dir {
        &self.0
    }

    /// Fails with `NotADirectory` if a link or a file stands where a folder should.
    pub fn place<'a>(&self, path: &'a RelPath) -> io::Result<Place<'a>> {
        self.descend(path, false)
    }

    pub fn make_place<'a>(&self, path: &'a RelPath) -> io::Result<Place<'a>> {
        self.descend(path, true)
    }

    fn descend<'a>(&self, path: &'a RelPath, create: bool) -> io::Result<Place<'a>> {
        let mut names = path.names();
        names.next_back();
        let mut folder = self.0.try_clone()?;
        for name in names.map(ByteSlice::to_os_str_lossy) {
            folder = match folder.open_dir_nofollow(&name) {
                Ok(inner) => inner,
                Err(_) if folder.symlink_metadata(&name).is_ok_and(|found| !found.is_dir()) => {
                    return Err(ErrorKind::NotADirectory.into());
                }
                Err(error) if create && error.kind() == ErrorKind::NotFound => {
                    folder.create_dir(&name)?;
                    folder.open_dir_nofollow(&name)?
                }
                Err(error) => return Err(error),
            };
        }
        Ok(Place { folder, name: path.name() })
    }

    pub fn metadata(&self, path: &RelPath) -> Option<Metadata> {
        self.place(path).ok()?.metadata().ok()?
    }

    pub fn inspect(&self, path: &RelPath) -> io::Result<Option<Node>> {
        Ok(if_present(self.place(path).and_then(|place| place.inspect()))?.flatten())
    }

    /// Whether `path` leads anywhere only because the disk ignores case or Unicode form.
    pub fn is_alias(&self, path: &RelPath) -> bool {
        let is_alias = |part: RelPath| self.place(&part).and_then(|place| place.is_alias());
        path.ancestors().chain([path.clone()]).any(|part| is_alias(part).unwrap_or(false))
    }

    /// Removes the folders above `path`, innermost first, while they are empty and not wanted.
    pub fn prune(&self, path: &RelPath, wanted: impl Fn(&RelPath) -> bool) {
        for folder in path.ancestors().rev() {
            if wanted(&folder)
                || self.place(&folder).and_then(|place| place.remove_empty_folder()).is_err()
            {
                break;
            }
        }
    }
}

impl Place<'_> {
    pub fn sibling<'a>(&self, name: impl Into<Cow<'a, OsStr>>) -> io::Result<Place<'a>> {
        Ok(Place { folder: self.folder.try_clone()?, name: name.into() })
    }

    #[cfg(unix)]
    pub fn parts(&self) -> (&Dir, &OsStr) {
        (&self.folder, &self.name)
    }

    pub fn metadata(&self) -> io::Result<Option<Metadata>> {
        if_present(self.folder.symlink_metadata(&self.name))
    }

    fn is_alias(&self) -> io::Result<bool> {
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
        let mut options = OpenOptions::new();
        let file = self
            .folder
            .open_with(&self.name, options.read(true).follow(FollowSymlinks::No).nonblock(true))?;
        if file.metadata()?.is_file() {
            Ok(file.into_std())
        } else {
            Err(io::Error::other("it is not a regular file"))
        }
    }

    /// Reads and hashes what is there now.
    pub fn inspect(&self) -> io::Result<Option<Node>> {
        let Some(metadata) = self.metadata()? else { return Ok(None) };
        let mode = mode_of(&metadata);
        Ok(Some(if metadata.is_dir() {
            Node::Folder { mode }
        } else if metadata.is_symlink() {
            read_link(&self.folder, &self.name)?
        } else if metadata.is_file() {
            let (hash, size) = Hash::of_copy(self.open_file()?.take(metadata.len()), io::sink())?;
            Node::File { mode, size, hash }
        } else {
            Node::uncovered(NotCoveredReason::Special)
        }))
    }

    /// Makes a new file, link or folder. Fails if the name is taken.
    fn create(&self, node: &Node, objects: &Objects, finish: impl Finish) -> io::Result<()> {
        match node {
            Node::File { mode, hash, .. } => {
                let mut options = OpenOptions::new();
                #[cfg(unix)]
                cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
                let options = options.write(true).create_new(true);
                let mut file = self.folder.open_with(&self.name, options)?.into_std();
                objects.copy_to(*hash, &mut file)?;
                set_mode(&file, *mode)?;
                finish(&file)
            }
            #[cfg(unix)]
            Node::Link { target } => {
                self.folder.symlink_contents(target.to_path_lossy(), &self.name)
            }
            #[cfg(windows)]
            Node::Link { target } => {
                // Windows has two kinds of link, and follows neither through a forward slash.
                let target = target.to_str_lossy().replace('/', "\\");
                if self.folder.is_dir(&target) {
                    self.folder.symlink_dir(target, &self.name)
                } else {
                    self.folder.symlink_file(target, &self.name)
                }
            }
            Node::Folder { .. } => self.folder.create_dir(&self.name),
            Node::Uncovered { reason, .. } => Err(io::Error::other(reason.to_string())),
        }
    }

    /// Writes a node beside this place, to be moved in whole.
    pub fn draft<'a>(
        &self,
        name: &'a str,
        node: &Node,
        objects: &Objects,
        finish: impl Finish,
    ) -> io::Result<Draft<'a>> {
        let draft = Draft(self.sibling(OsStr::new(name))?);
        draft.0.remove_file()?;
        draft.0.create(node, objects, finish)?;
        Ok(draft)
    }

    /// One may be there in another letter case, kept for something in it that is not covered.
    pub fn create_folder(&self) -> io::Result<()> {
        let is_there = self.metadata()?.is_some_and(|found| found.is_dir());
        if is_there { Ok(()) } else { self.folder.create_dir(&self.name) }
    }

    pub fn rename_to(&self, other: &Place) -> io::Result<()> {
        self.folder.rename(&self.name, &other.folder, &other.name)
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
        if_present(self.folder.remove_file_or_symlink(&self.name)).map(drop)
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
        let top = self.folder.open_dir_nofollow(&self.name)?;
        let mut pending = remove_files_in(&top)?;
        let mut free_names = (0u64..)
            .map(|n| OsString::from(n.to_string()))
            .filter(|n| top.symlink_metadata(n).is_err());
        while let Some(name) = pending.pop() {
            let folder = top.open_dir_nofollow(&name)?;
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

/// The last thing done to a new file while it is open.
pub(crate) trait Finish: FnOnce(&File) -> io::Result<()> {}

impl<F: FnOnce(&File) -> io::Result<()>> Finish for F {}

/// A finished file under a temporary name. It is removed unless it is moved into place.
pub(crate) struct Draft<'a>(Place<'a>);

impl Draft<'_> {
    pub fn replace(self, place: &Place) -> io::Result<()> {
        self.0.rename_to(place)
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        // One that stays is removed by the next attempt.
        let _ = self.0.remove_file();
    }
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
            folder.remove_file_or_symlink(name)?;
        }
    }
    Ok(folders)
}

fn set_folder_mode(parent: &Dir, name: &OsStr, mode: u32) -> io::Result<()> {
    let metadata = parent.symlink_metadata(name)?;
    if !metadata.is_dir() || mode_of(&metadata) == mode {
        return Ok(());
    }
    parent.set_permissions(name, permissions(&metadata, mode))
}

pub(crate) fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(permissions(&Metadata::from_file(file)?, mode).into_std(file)?)
}

pub(crate) fn sync_folder(folder: &Dir) -> io::Result<()> {
    // Windows cannot sync a folder; NTFS journals its names.
    if cfg!(windows) { Ok(()) } else { folder.open(".")?.sync_all() }
}

pub(crate) fn read_link(folder: &Dir, name: &OsStr) -> io::Result<Node> {
    let target = folder.read_link_contents(name)?.into_os_string().into_encoded_bytes();
    Ok(Node::Link { target: if cfg!(windows) { target.replace("\\", "/") } else { target } })
}

pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

#[cfg(unix)]
pub(crate) fn mode_of(metadata: &Metadata) -> u32 {
    cap_std::fs::MetadataExt::mode(metadata) & 0o7777
}

#[cfg(windows)]
pub(crate) fn mode_of(metadata: &Metadata) -> u32 {
    match (metadata.is_dir(), metadata.permissions().readonly()) {
        (true, _) => 0o755,
        (false, true) => 0o444,
        (false, false) => 0o644,
    }
}

#[cfg(unix)]
fn permissions(_: &Metadata, mode: u32) -> cap_std::fs::Permissions {
    cap_std::fs::PermissionsExt::from_mode(mode)
}

#[cfg(windows)]
fn permissions(metadata: &Metadata, mode: u32) -> cap_std::fs::Permissions {
    let mut permissions = metadata.permissions();
    permissions.set_readonly(mode & 0o200 == 0);
    permissions
}

/// The sandbox can `chmod 0 /workspace`, and the root's own mode is in no checkpoint.
pub(crate) fn reopen_to_owner(root: &Path) -> io::Result<()> {
    let mode = mode_of(&Metadata::from_just_metadata(std::fs::metadata(root)?));
    #[cfg(unix)]
    if mode & OWNER_ALL != OWNER_ALL {
        std::fs::set_permissions(
            root,
            std::os::unix::fs::PermissionsExt::from_mode(mode | OWNER_ALL),
        )?;
    }
    #[cfg(windows)]
    let _ = mode;
    Ok(())
}
