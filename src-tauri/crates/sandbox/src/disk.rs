//! Watches the size of the workspace. Neither a bind mount nor a volume has a quota that Docker could enforce.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use pidesk_record::sandbox::CommandEnd;
use tokio::time::{Instant, sleep, timeout};
use walkdir::WalkDir;

use crate::settings::MB;

/// Left free for the person's other programs, and for the session's record.
const KEEP_FREE: u64 = 256 * MB;
const RESERVE: u64 = 8 * MB;
pub(crate) const MIN_PAUSE: Duration = Duration::from_millis(250);
pub(crate) const IDLE_PAUSE: Duration = Duration::from_secs(1);
/// How long an idle workspace is watched once its disk has lost `KEEP_FREE`, or is nearly full.
const IDLE_WATCH: Duration = Duration::from_secs(30);
/// Measuring a large tree takes at most a tenth of one core.
const PAUSE_PER_WALK: u32 = 9;
/// Lets a test run or a clean-up write a little in a workspace that is already full.
const GROWTH_ALLOWED: u64 = MB;

/// Disk space that is set aside while a container runs, and given back when this is dropped.
/// A command can fill the disk faster than it is measured, and the record must still say so.
pub(crate) struct Reserve(PathBuf);

impl Reserve {
    /// `None` on a disk that has no room for it, where a sandbox is still needed to delete files.
    pub fn take(folder: &Path) -> Option<Self> {
        let reserve = Self(folder.join("reserve"));
        let file = File::create(&reserve.0).ok()?;
        fs4::FileExt::allocate(&file, RESERVE).ok()?;
        (!is_nearly_full(folder)).then_some(reserve)
    }
}

impl Drop for Reserve {
    fn drop(&mut self) {
        // One that stays is taken over by the next container.
        fs::remove_file(&self.0).ok();
    }
}

/// The workspace's size, and the room on its disk.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub used: u64,
    pub free: u64,
    pub total: u64,
}

impl Usage {
    pub async fn on_host(workspace: &Path) -> Option<Self> {
        let folder = workspace.to_owned();
        let used = tokio::task::spawn_blocking(move || size_of(&folder)).await.ok()?;
        Some(Self { used, ..Self::of_disk(workspace) })
    }

    fn of_disk(folder: &Path) -> Self {
        let disk = fs4::statvfs(folder).map(|it| (it.available_space(), it.total_space()));
        let (free, total) = disk.unwrap_or_default();
        Self { used: 0, free, total }
    }

    /// The margin is at most a twentieth of the disk, since a RAM-backed one can be small.
    fn margin(self) -> u64 {
        KEEP_FREE.min(self.total / 20)
    }

    pub fn is_nearly_full(self) -> bool {
        self.free < self.margin()
    }
}

/// Returns when the workspace is too large and still growing, so a command that frees space runs.
pub(crate) async fn filled<Measured: Future<Output = Option<Usage>>>(
    measure: impl Fn() -> Measured,
    min_pause: Duration,
    limit_mb: u64,
) -> CommandEnd {
    let mut smallest = u64::MAX;
    let (mut pause, mut most_free) = (min_pause, 0);
    loop {
        sleep(pause).await;
        let started = Instant::now();
        let Some(usage @ Usage { used, free, .. }) = measure().await else { continue };
        pause = min_pause.max(started.elapsed() * PAUSE_PER_WALK);
        smallest = smallest.min(used);
        let has_grown = used - smallest > GROWTH_ALLOWED;
        // Dependency folders are not measured, but are often on the same disk.
        most_free = most_free.max(free);
        if has_grown && used > limit_mb.saturating_mul(MB) {
            return CommandEnd::WorkspaceFull { limit_mb };
        }
        if (has_grown || most_free - free > RESERVE) && usage.is_nearly_full() {
            return CommandEnd::DiskFull;
        }
    }
}

/// Like [`filled`], for the time between commands: no tree is walked unless the disk loses space.
pub(crate) async fn filled_while_idle(workspace: &Path, limit_mb: u64) {
    let free = || fs4::available_space(workspace).unwrap_or_default();
    let mut most_free = free();
    loop {
        sleep(IDLE_PAUSE).await;
        let lost = most_free.saturating_sub(free());
        let suspicious = if is_nearly_full(workspace) { GROWTH_ALLOWED } else { KEEP_FREE };
        if lost < suspicious.min(limit_mb.saturating_mul(MB)) {
            most_free = most_free.max(free());
        } else if timeout(IDLE_WATCH, filled(|| Usage::on_host(workspace), MIN_PAUSE, limit_mb))
            .await
            .is_ok()
        {
            return;
        } else {
            most_free = free();
        }
    }
}

pub(crate) fn is_nearly_full(folder: &Path) -> bool {
    Usage::of_disk(folder).is_nearly_full()
}

/// What may still be written there.
pub(crate) fn room_on_disk_of(folder: &Path) -> u64 {
    let disk = Usage::of_disk(folder);
    disk.free.saturating_sub(disk.margin()).max(GROWTH_ALLOWED)
}

fn size_of(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|metadata| space_taken(&metadata)).sum()
}

#[cfg(unix)]
fn space_taken(metadata: &std::fs::Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::blocks(metadata) * 512
}

#[cfg(not(unix))]
fn space_taken(metadata: &std::fs::Metadata) -> u64 {
    metadata.len()
}
