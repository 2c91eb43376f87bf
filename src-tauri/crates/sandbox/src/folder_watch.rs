//! Knowing which names in a folder have changed, without walking it again.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tokio_util::sync::CancellationToken;

use self::events::Events;
pub(crate) use self::events::is_on_local_disk;

/// Watches are a ration that the person's editor needs too. Further folders are asked their time.
const MAX_WATCHES: usize = 16_384;
/// Past this many, asking after each would take longer than starting a container.
const MAX_CHANGED_FILES: usize = 1_000;

pub(crate) struct FolderWatch {
    events: Option<Events>,
    unwatched: Vec<(PathBuf, Option<SystemTime>)>,
    files: BTreeSet<PathBuf>,
    /// For good: something has changed that `files` does not tell.
    lost_track: bool,
    /// A socket or named pipe that the walk met, relative to the folder.
    pub channel: Option<PathBuf>,
}

impl FolderWatch {
    /// Walks `root` once. What changed from `since` until now counts as a change too.
    pub fn start(root: &Path, since: SystemTime, cancel: &CancellationToken) -> Self {
        let events = Events::for_disk_of(root);
        let (unwatched, files) = (Vec::new(), BTreeSet::new());
        let mut watch = Self { events, unwatched, files, lost_track: false, channel: None };
        let (mut pending, mut watches) = (vec![root.to_owned()], 0);
        while let Some(folder) = pending.pop().filter(|_| !cancel.is_cancelled()) {
            // Before the listing, so that a change is either listed or reported.
            let is_watched = watches < MAX_WATCHES
                && watch.events.as_mut().is_some_and(|events| events.add(&folder));
            watches += usize::from(is_watched);
            let time = changed_at(&folder);
            watch.lost_track |=
                time.is_some_and(|time| (since..=SystemTime::now()).contains(&time));
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => pending.push(entry.path()),
                    Ok(kind) if is_channel(kind) => {
                        watch.channel = entry.path().strip_prefix(root).ok().map(Path::to_owned);
                    }
                    _ => {}
                }
            }
            if !is_watched {
                watch.unwatched.push((folder, time));
            }
        }
        watch
    }

    /// Whether anything has changed since the last call.
    pub fn has_changed(&mut self) -> bool {
        let mut has_changed = false;
        while !self.lost_track
            && let Some(changes) = self.events.as_ref().and_then(Events::read)
        {
            has_changed = true;
            for change in changes {
                match change {
                    Some(file) if self.files.len() < MAX_CHANGED_FILES => {
                        self.files.insert(file);
                    }
                    _ => self.lost_track = true,
                }
            }
        }
        self.lost_track = self.lost_track
            || self.unwatched.iter().any(|(folder, time)| changed_at(folder) != *time);
        has_changed || self.lost_track
    }

    /// The files that have come, gone or changed other than in content since the last call.
    /// `None` if they are not the whole change.
    pub fn take_files(&mut self) -> Option<BTreeSet<PathBuf>> {
        self.has_changed();
        (!self.lost_track).then(|| std::mem::take(&mut self.files))
    }
}

/// Unlike the time of modification, this one cannot be set back, as `rsync` and `tar` do.
#[cfg(unix)]
fn changed_at(folder: &Path) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let found = fs::symlink_metadata(folder).ok()?;
    let (seconds, rest) = (found.ctime().try_into().ok()?, found.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(std::time::Duration::new(seconds, rest))
}

#[cfg(not(unix))]
fn changed_at(folder: &Path) -> Option<SystemTime> {
    fs::symlink_metadata(folder).ok()?.modified().ok()
}

#[cfg(unix)]
fn is_channel(kind: fs::FileType) -> bool {
    use std::os::unix::fs::FileTypeExt;
    kind.is_socket() || kind.is_fifo()
}

#[cfg(not(unix))]
fn is_channel(_: fs::FileType) -> bool {
    false
}

#[cfg(target_os = "linux")]
mod events {
    use std::collections::HashMap;
    use std::ffi::OsStr;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::MetadataExt;
    use std::path::{Path, PathBuf};

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    /// An overlay remembers a file's mode along with its name.
    const NAMES: WatchFlags = WatchFlags::CREATE
        .union(WatchFlags::DELETE)
        .union(WatchFlags::MOVE)
        .union(WatchFlags::ATTRIB);

    /// Other disks hide what other computers write, and may refuse the engine's root user.
    pub fn is_on_local_disk(folder: &Path) -> bool {
        rustix::fs::statfs(folder).is_ok_and(|disk| pidesk_confined::is_local_disk(&disk))
    }

    pub struct Events {
        queue: OwnedFd,
        folders: HashMap<i32, PathBuf>,
        root: (PathBuf, (u64, u64)),
    }

    impl Events {
        pub fn for_disk_of(root: &Path) -> Option<Self> {
            let flags = CreateFlags::NONBLOCK | CreateFlags::CLOEXEC;
            let queue = is_on_local_disk(root).then(|| inotify::init(flags).ok())??;
            Some(Self { queue, folders: HashMap::new(), root: (root.to_owned(), identity(root)?) })
        }

        pub fn add(&mut self, folder: &Path) -> bool {
            let watch = inotify::add_watch(&self.queue, folder, NAMES | WatchFlags::DONT_FOLLOW);
            watch.map(|watch| self.folders.insert(watch, folder.to_owned())).is_ok()
        }

        /// The next changes, if there are any. One that is not to a single file is `None`.
        pub fn read(&self) -> Option<Vec<Option<PathBuf>>> {
            // No event tells that the root's path has come to lead to another folder.
            if identity(&self.root.0) != Some(self.root.1) {
                return Some(vec![None]);
            }
            let mut buffer = [MaybeUninit::uninit(); 8192];
            let (mut reader, mut changes) =
                (inotify::Reader::new(&self.queue, &mut buffer), vec![]);
            while changes.is_empty() || !reader.is_buffer_empty() {
                match reader.next() {
                    Ok(event) => changes.push(self.file_of(&event)),
                    Err(Errno::AGAIN) => return None,
                    Err(_) => return Some(vec![None]),
                }
            }
            Some(changes)
        }

        /// What happened in a new folder before it could be watched is not known.
        fn file_of(&self, event: &inotify::Event) -> Option<PathBuf> {
            let name = event.file_name().filter(|_| !event.events().contains(ReadFlags::ISDIR))?;
            Some(self.folders.get(&event.wd())?.join(OsStr::from_bytes(name.to_bytes())))
        }
    }

    fn identity(folder: &Path) -> Option<(u64, u64)> {
        folder.symlink_metadata().ok().map(|found| (found.dev(), found.ino()))
    }
}

/// Elsewhere the engine is in a virtual machine, and events arrive late.
#[cfg(not(target_os = "linux"))]
mod events {
    use std::path::{Path, PathBuf};

    pub fn is_on_local_disk(_: &Path) -> bool {
        false
    }

    pub enum Events {}

    impl Events {
        pub fn for_disk_of(_: &Path) -> Option<Self> {
            None
        }

        pub fn add(&mut self, _: &Path) -> bool {
            match *self {}
        }

        pub fn read(&self) -> Option<Vec<Option<PathBuf>>> {
            match *self {}
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_new_name_is_noticed_with_or_without_a_watch() {
        let root = tempfile::tempdir().unwrap();
        let folder = |number: usize| root.path().join(number.to_string());
        (0..MAX_WATCHES + 1).for_each(|number| fs::create_dir(folder(number)).unwrap());
        let start = || {
            std::thread::sleep(std::time::Duration::from_millis(20));
            FolderWatch::start(root.path(), SystemTime::now(), &CancellationToken::new())
        };
        let unwatched: Vec<_> = start().unwatched.into_iter().map(|(path, _)| path).collect();
        let watched = (0..3).map(folder).find(|it| !unwatched.contains(it));

        for folder in watched.iter().chain(unwatched.last()) {
            let mut watch = start();
            assert!(!watch.has_changed());
            fs::write(folder.join("new"), "").unwrap();
            assert!(watch.has_changed(), "{}", folder.display());
        }
    }
}
