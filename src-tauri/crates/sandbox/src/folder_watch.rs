//! Knowing whether the names in a folder have changed, without walking it again.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tokio_util::sync::CancellationToken;

use self::events::Events;
pub(crate) use self::events::is_on_local_disk;

/// Watches are a ration that the person's editor needs too. Further folders are asked their time.
const MAX_WATCHES: usize = 16_384;

pub(crate) struct FolderWatch {
    events: Option<Events>,
    unwatched: Vec<(PathBuf, Option<SystemTime>)>,
    changed: bool,
    /// A socket or named pipe that the walk met, relative to the folder.
    pub channel: Option<PathBuf>,
}

impl FolderWatch {
    /// Walks `root` once. What changed from `since` until now counts as a change too.
    pub fn start(root: &Path, since: SystemTime, cancel: &CancellationToken) -> Self {
        let events = Events::for_disk_of(root);
        let mut watch = Self { events, unwatched: Vec::new(), changed: false, channel: None };
        let (mut pending, mut watches) = (vec![root.to_owned()], 0);
        while let Some(folder) = pending.pop().filter(|_| !cancel.is_cancelled()) {
            // Before the listing, so that a change is either listed or reported.
            let is_watched = watches < MAX_WATCHES
                && watch.events.as_ref().is_some_and(|events| events.add(&folder));
            watches += usize::from(is_watched);
            let time = changed_at(&folder);
            watch.changed |= time.is_some_and(|time| (since..=SystemTime::now()).contains(&time));
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => pending.push(entry.path()),
                    Ok(kind) if is_channel(kind) => {
                        watch.channel = entry.path().strip_prefix(root).ok().map(Path::to_owned);
                    }
                    _ => {}
                }
            }
            // No event tells that the root's path has come to lead to another folder.
            if !is_watched || folder == root {
                watch.unwatched.push((folder, time));
            }
        }
        watch
    }

    pub fn has_changed(&mut self) -> bool {
        self.changed = self.changed
            || self.events.as_ref().is_some_and(Events::has_any)
            || self.unwatched.iter().any(|(folder, time)| changed_at(folder) != *time);
        self.changed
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
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    use rustix::io::Errno;

    /// An overlay remembers a file's mode along with its name.
    const NAMES: WatchFlags = WatchFlags::CREATE
        .union(WatchFlags::DELETE)
        .union(WatchFlags::MOVE)
        .union(WatchFlags::ATTRIB);

    /// Other disks hide what other computers write, and may refuse the engine's root user.
    pub fn is_on_local_disk(folder: &Path) -> bool {
        rustix::fs::statfs(folder).is_ok_and(|disk| pidesk_workspace::is_local_disk(&disk))
    }

    pub struct Events(OwnedFd);

    impl Events {
        pub fn for_disk_of(root: &Path) -> Option<Self> {
            let flags = CreateFlags::NONBLOCK | CreateFlags::CLOEXEC;
            is_on_local_disk(root).then(|| inotify::init(flags).ok().map(Self))?
        }

        pub fn add(&self, folder: &Path) -> bool {
            inotify::add_watch(&self.0, folder, NAMES | WatchFlags::DONT_FOLLOW).is_ok()
        }

        pub fn has_any(&self) -> bool {
            let mut buffer = [MaybeUninit::uninit(); 1024];
            !matches!(inotify::Reader::new(&self.0, &mut buffer).next(), Err(Errno::AGAIN))
        }
    }
}

/// Elsewhere the engine is in a virtual machine, and events arrive late.
#[cfg(not(target_os = "linux"))]
mod events {
    use std::path::Path;

    pub fn is_on_local_disk(_: &Path) -> bool {
        false
    }

    pub enum Events {}

    impl Events {
        pub fn for_disk_of(_: &Path) -> Option<Self> {
            None
        }

        pub fn add(&self, _: &Path) -> bool {
            match *self {}
        }

        pub fn has_any(&self) -> bool {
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
