//! Knowing without a scan that nothing was written, which is what most commands come to.
//!
//! Only silence is trusted. For a checkpoint, any event and any doubt lead to an ordinary scan.

use std::{
    collections::HashSet,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
};

use crate::RelPath;
use cap_std::fs::Dir;

use self::system::Events;

/// Watches are a ration that the person's editor needs too.
const MAX_FOLDERS: usize = 16_384;

type Touched = Option<HashSet<RelPath>>;

#[derive(Default)]
pub struct Watch {
    events: Option<Events>,
    /// What may have changed since the last scan that was saved.
    news: News,
    /// The files and folders that were written, moved or removed since then, if all are known.
    /// What is in a new folder is left out.
    touched: Touched,
    /// Whether the running scan has to add each folder.
    is_adding: bool,
    added: AtomicUsize,
    has_missed_a_folder: AtomicBool,
    has_given_up: AtomicBool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum News {
    Nothing,
    Files,
    /// Some folder may be without a watch.
    #[default]
    Folders,
}

impl Watch {
    pub fn is_quiet(&mut self) -> bool {
        self.take_news();
        self.news == News::Nothing
    }

    pub fn touched(&mut self) -> Option<&HashSet<RelPath>> {
        self.take_news();
        self.touched.as_ref()
    }

    /// Those, if they are all that has changed: no folder has come, gone or moved.
    pub fn touched_files(&mut self) -> Option<&HashSet<RelPath>> {
        self.take_news();
        self.touched.as_ref().filter(|_| self.news < News::Folders)
    }

    pub fn is_listening(&self) -> bool {
        self.events.is_some()
    }

    pub fn distrust(&mut self) {
        self.touched = None;
        self.news = self.news.max(News::Files);
    }

    pub fn before_scan(&mut self, root: &Dir) {
        self.take_news();
        if self.events.is_none() && !*self.has_given_up.get_mut() {
            self.events = Events::for_disk_of(root);
        }
        self.is_adding = std::mem::take(&mut self.news) == News::Folders;
        (self.added, self.touched) = (0.into(), None);
    }

    /// Comes before the folder is listed, so that a change is either listed or reported.
    pub fn cover(&self, path: &RelPath, folder: &Dir) {
        if let Some(events) = self.events.as_ref().filter(|_| self.is_adding)
            && (self.added.fetch_add(1, Relaxed) >= MAX_FOLDERS || !events.add(path, folder))
        {
            self.has_given_up.store(true, Relaxed);
        }
    }

    pub fn miss_a_folder(&self) {
        self.has_missed_a_folder.store(true, Relaxed);
    }

    /// All that the last scan found has been dealt with.
    pub fn scan_is_saved(&mut self) {
        let has_missed = std::mem::take(self.has_missed_a_folder.get_mut());
        self.news = if has_missed { News::Folders } else { News::Nothing };
        self.touched = (!has_missed).then(HashSet::new);
        self.take_news();
    }

    fn take_news(&mut self) {
        self.events.take_if(|_| *self.has_given_up.get_mut());
        self.touched.take_if(|_| self.events.is_none());
        let drained = self.events.as_mut().map(|events| events.drain(&mut self.touched));
        self.news = self.news.max(drained.unwrap_or(News::Folders));
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::{
        collections::HashMap,
        ffi::OsStr,
        mem::MaybeUninit,
        os::{
            fd::{AsRawFd, OwnedFd},
            unix::ffi::OsStrExt,
        },
    };

    use crate::RelPath;
    use cap_std::fs::Dir;
    use parking_lot::Mutex;
    use rustix::{
        fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags},
        io::Errno,
    };

    use super::{News, Touched};

    const READING: WatchFlags =
        WatchFlags::ACCESS.union(WatchFlags::OPEN).union(WatchFlags::CLOSE_NOWRITE);
    const OF_FILES: ReadFlags = ReadFlags::MODIFY
        .union(ReadFlags::ATTRIB)
        .union(ReadFlags::CLOSE_WRITE)
        .union(ReadFlags::CREATE)
        .union(ReadFlags::DELETE)
        .union(ReadFlags::MOVED_FROM)
        .union(ReadFlags::MOVED_TO);
    /// A process that never stops writing must not keep the reader here.
    const MAX_DRAINED: usize = 65_536;

    pub struct Events {
        queue: OwnedFd,
        /// By the number of each watch.
        folders: Mutex<HashMap<i32, RelPath>>,
    }

    impl Events {
        pub fn for_disk_of(root: &Dir) -> Option<Self> {
            rustix::fs::fstatfs(root).ok().filter(crate::is_local_disk)?;
            let queue = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok()?;
            Some(Self { queue, folders: Mutex::default() })
        }

        /// By handle, so that no link is followed.
        pub fn add(&self, path: &RelPath, folder: &Dir) -> bool {
            let handle = format!("/proc/self/fd/{}", folder.as_raw_fd());
            let added = inotify::add_watch(&self.queue, handle, WatchFlags::ALL_EVENTS - READING);
            self.folders.lock().extend(added.map(|watch| (watch, path.clone())));
            // A folder that cannot be read is no reason to give up: the scan will miss it too.
            matches!(added, Ok(_) | Err(Errno::ACCESS))
        }

        pub(super) fn drain(&mut self, touched: &mut Touched) -> News {
            let mut buffer = [MaybeUninit::uninit(); 8192];
            let mut reader = inotify::Reader::new(&self.queue, &mut buffer);
            let (mut news, folders) = (News::Nothing, self.folders.get_mut());
            for _ in 0..MAX_DRAINED {
                let event = match reader.next() {
                    Ok(event) => event,
                    Err(Errno::AGAIN) => return news,
                    Err(_) => break,
                };
                let flags = event.events();
                news = news.max(if OF_FILES.contains(flags) { News::Files } else { News::Folders });
                touched.take_if(|paths| {
                    flags.contains(ReadFlags::QUEUE_OVERFLOW) || paths.len() > MAX_DRAINED
                });
                if flags.contains(ReadFlags::IGNORED) {
                    folders.remove(&event.wd());
                } else if let Some((paths, name)) = touched.as_mut().zip(event.file_name()) {
                    paths.extend(
                        folders
                            .get(&event.wd())
                            .map(|it| it.join(OsStr::from_bytes(name.to_bytes()))),
                    );
                }
            }
            *touched = None;
            News::Folders
        }
    }
}

/// Elsewhere events arrive late, or not at all from Docker's virtual machine.
#[cfg(not(target_os = "linux"))]
mod system {
    use crate::RelPath;
    use cap_std::fs::Dir;

    use super::{News, Touched};

    pub enum Events {}

    impl Events {
        pub fn for_disk_of(_: &Dir) -> Option<Self> {
            None
        }

        pub fn add(&self, _: &RelPath, _: &Dir) -> bool {
            match *self {}
        }

        pub(super) fn drain(&mut self, _: &mut Touched) -> News {
            match *self {}
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn it_is_quiet_only_from_a_saved_scan_to_the_next_write() {
        let folder = tempfile::tempdir().unwrap();
        let root = Dir::open_ambient_dir(folder.path(), cap_std::ambient_authority()).unwrap();
        root.write("a", "one").unwrap();
        let mut watch = Watch::default();
        let scan = |watch: &mut Watch| {
            watch.before_scan(&root);
            watch.cover(&RelPath::default(), &root);
            assert!(!watch.is_quiet());
        };

        scan(&mut watch);
        watch.scan_is_saved();
        root.read("a").unwrap();
        assert!(watch.is_quiet());
        root.write("a", "two").unwrap();
        assert!(!watch.is_quiet() && !watch.is_quiet());

        watch.before_scan(&root);
        root.write("a", "during the scan").unwrap();
        watch.scan_is_saved();
        assert!(!watch.is_quiet());

        root.create_dir("more").unwrap();
        scan(&mut watch);
        (0..MAX_FOLDERS).for_each(|_| watch.cover(&RelPath::default(), &root));
        watch.scan_is_saved();
        assert!(!watch.is_quiet() && watch.events.is_none());
    }
}
