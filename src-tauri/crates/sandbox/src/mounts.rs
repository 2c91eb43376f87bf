//! Read-only folders, and keeping the sockets and named pipes in them out of reach.
//!
//! Both work through a read-only bind, and would be a way out of a container that has no network.
//! Through an overlay they are dead: the kernel finds their other end by inode, and an overlay has
//! inodes of its own. But an overlay also remembers what each name led to, and only a
//! privileged process can make it forget. So a container is asked how it sees the files that have
//! changed, and is replaced if it is wrong. Where there can be no overlay, a folder is bound, and no
//! container runs while it holds a socket or a pipe.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bollard::models::Mount;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::binds::bind;
use crate::error::{Result, SandboxError};
use crate::folder_watch::{FolderWatch, is_on_local_disk};
use crate::platform::bind_source;
use crate::sighting::Sighting;
use crate::spec::SandboxSpec;
use crate::synced::Courier;
use crate::volumes::{self, escaped};

const MIN_PAUSE: Duration = Duration::from_millis(50);
/// Checking a large folder takes at most a tenth of one core.
const PAUSE_PER_CHECK: u32 = 9;
/// A folder changed this recently can change again and keep its time.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// The folders of one container. Dropping it ends any search of them.
pub(crate) struct Mounts {
    pub config: Vec<Mount>,
    pub overlays: Watched,
    pub binds: Watched,
    _ended: DropGuard,
}

impl Mounts {
    pub fn new(spec: &SandboxSpec, courier: Option<&Courier>, may_overlay: bool) -> Result<Self> {
        let (mut config, mut overlays, mut binds) = (Vec::new(), Vec::new(), Vec::new());
        for folder in &spec.folders {
            let (source, target) = (bind_source(&folder.host)?, folder.target()?);
            if let Some(copy) = courier.and_then(|it| it.mount(&folder.host, &target, true)) {
                config.push(copy);
                continue;
            }
            let watched =
                Folder { root: source.clone().into(), target: target.clone(), watch: None };
            if !folder.is_private && may_overlay && is_on_local_disk(&watched.root) {
                config.push(overlay(&source, &target, &spec.runtime_dir)?);
                overlays.push(watched);
            } else {
                config.push(bind(source, &target, true));
                // Docker's virtual machine has no way to a socket or pipe of Windows.
                binds.extend((!folder.is_private && cfg!(unix)).then_some(watched));
            }
        }
        let (mounted, ended) = (SystemTime::now(), CancellationToken::new());
        let watched = |folders: Vec<Folder>| Watched {
            count: folders.len(),
            folders: Arc::new(Mutex::new(folders)),
            mounted,
            workspace: spec.workspace.clone(),
            ended: ended.clone(),
        };
        let (overlays, binds) = (watched(overlays), watched(binds));
        Ok(Self { config, overlays, binds, _ended: ended.drop_guard() })
    }
}

/// With no upper layer it is read-only, and then it needs two lower ones. Without `xino` it
/// shows each file's own inode number.
fn overlay(source: &str, target: &str, runtime_dir: &Path) -> Result<Mount> {
    let empty = runtime_dir.join("empty");
    std::fs::create_dir_all(&empty).map_err(SandboxError::file(&empty))?;
    let (source, empty) = (escaped(source), escaped(&bind_source(&empty)?));
    Ok(volumes::overlay(target, &format!("ro,nosuid,nodev,xino=off,lowerdir={source}:{empty}")))
}

struct Folder {
    root: PathBuf,
    target: String,
    watch: Option<FolderWatch>,
}

impl Folder {
    /// Only the first call walks.
    fn watch(&mut self, Watched { mounted, ended, .. }: &Watched) -> &mut FolderWatch {
        self.watch.get_or_insert_with(|| FolderWatch::start(&self.root, *mounted, ended))
    }

    fn take_sightings(&mut self, all: &Watched) -> Option<Vec<Sighting>> {
        let files = self.watch(all).take_files()?;
        let sighting = |file: &PathBuf| {
            let path = Path::new(&self.target).join(file.strip_prefix(&self.root).ok()?);
            Sighting::of(file, &path, &all.workspace)
        };
        files.iter().map(sighting).collect()
    }
}

#[derive(Clone)]
pub(crate) struct Watched {
    pub count: usize,
    folders: Arc<Mutex<Vec<Folder>>>,
    mounted: SystemTime,
    workspace: PathBuf,
    ended: CancellationToken,
}

impl Watched {
    /// Walks the folders in the background, unless that has been done.
    pub fn start_watching(&self) {
        let all = self.clone();
        tokio::spawn(async move { all.each(|folder, all| _ = folder.watch(all)).await });
    }

    /// The mounts in which a name has come, gone or been given to another file since the last look.
    pub async fn changed(&self) -> Vec<String> {
        let changed =
            self.each(|folder, all| folder.watch(all).has_changed().then(|| folder.target.clone()));
        changed.await.into_iter().flatten().flatten().collect()
    }

    /// How the files that have changed since the last call should look, if that is all there is.
    pub async fn take_sightings(&self) -> Option<Vec<Sighting>> {
        let folders = self.each(Folder::take_sightings).await.ok()?;
        Some(folders.into_iter().collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Does not wait for a walk.
    pub fn forget_files(&self) {
        if let Some(mut folders) = self.folders.try_lock() {
            for watch in folders.iter_mut().filter_map(|folder| folder.watch.as_mut()) {
                watch.take_files();
            }
        }
    }

    /// Fails while one of them holds a socket or a pipe.
    pub async fn refuse_channels(&self) -> Result<()> {
        let found = self.each(|folder, Self { ended, .. }| {
            if folder.watch.as_mut().is_none_or(FolderWatch::has_changed) {
                let since = SystemTime::now() - CLOCK_TICK;
                // Its share of the system's watches is needed again.
                folder.watch = None;
                folder.watch = Some(FolderWatch::start(&folder.root, since, ended));
            }
            let inside = folder.watch.as_ref()?.channel.as_ref()?;
            Some(format!("{}/{}", folder.target, inside.display()))
        });
        let found = found.await?.into_iter().flatten().next();
        found.map_or(Ok(()), |path| Err(SandboxError::ChannelInMount(path)))
    }

    pub async fn until_channel(&self) {
        loop {
            let started = Instant::now();
            if self.refuse_channels().await.is_err() {
                return;
            }
            sleep(MIN_PAUSE.max(started.elapsed() * PAUSE_PER_CHECK)).await;
        }
    }

    async fn each<T: Send + 'static>(&self, look: fn(&mut Folder, &Self) -> T) -> Result<Vec<T>> {
        if self.count == 0 {
            return Ok(Vec::new());
        }
        let all = self.clone();
        let each = move || all.folders.lock().iter_mut().map(|folder| look(folder, &all)).collect();
        tokio::task::spawn_blocking(each).await.map_err(|_| SandboxError::Cancelled)
    }
}
