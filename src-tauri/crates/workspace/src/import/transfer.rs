//! Copying content with progress, and checking that there is room for it.

use std::{
    fs::{File, Metadata},
    io::{self, Read},
    path::Path,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::{Duration, Instant},
};

use cap_std::fs::Dir;
use parking_lot::Mutex;
use pidesk_confined::create_new;
use pidesk_protocol::workspace::Progress;
use pidesk_record::workspace::{ImportPlan, ImportReport};

use crate::{
    Cancel, OnProgress,
    error::{At, Error, Result, check_cancel},
};

/// Between two checks for cancellation.
const CHUNK_BYTES: u64 = 16 * 1024 * 1024;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);
/// Left free, so that the session's database can still be written.
const SPARE_BYTES: u64 = 128 * 1024 * 1024;

pub(crate) fn check_limit(what: &str, bytes: u64, limit: u64) -> Result<()> {
    if bytes > limit { Err(Error::TooLarge { what: what.into(), bytes, limit }) } else { Ok(()) }
}

/// Files that come into a workspace are stored twice: there, and in its baseline.
pub(crate) fn check_import(what: &str, bytes: u64, destination: &Path, limit: u64) -> Result<()> {
    check_limit(what, bytes, limit)?;
    check_room(bytes.saturating_mul(2), destination)
}

pub(crate) fn check_room(bytes: u64, destination: &Path) -> Result<()> {
    let existing = destination.ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
    let free = fs4::available_space(existing).at(existing.display())?;
    let needed = bytes.saturating_add(SPARE_BYTES);
    if bytes > 0 && needed > free { Err(Error::NoRoom { needed, free }) } else { Ok(()) }
}

pub(crate) struct Transfer<'a> {
    report: &'a OnProgress<'a>,
    pub cancel: &'a Cancel,
    progress: Mutex<(Progress, Instant)>,
    /// Cleared by the first failure, which tells that the file system cannot do it.
    try_reflink: AtomicBool,
}

impl<'a> Transfer<'a> {
    pub fn new(plan: &ImportPlan, report: &'a OnProgress<'a>, cancel: &'a Cancel) -> Self {
        let progress =
            Progress { files_total: plan.files, bytes_total: plan.bytes, ..Progress::default() };
        report(progress);
        let progress = Mutex::new((progress, Instant::now()));
        Self { report, cancel, progress, try_reflink: true.into() }
    }

    pub fn advance(&self, files: u64, bytes: u64) {
        let (progress, reported) = &mut *self.progress.lock();
        progress.files_done += files;
        progress.bytes_done += bytes;
        if reported.elapsed() >= PROGRESS_INTERVAL {
            *reported = Instant::now();
            (self.report)(*progress);
        }
    }

    pub fn check_cancel(&self) -> Result<()> {
        check_cancel(self.cancel)
    }

    /// Puts what was really copied into the report.
    pub fn finish(self, report: ImportReport) -> ImportReport {
        let (progress, _) = self.progress.into_inner();
        let (files, bytes) = (progress.files_done, progress.bytes_done);
        (self.report)(Progress { files_total: files, bytes_total: bytes, ..progress });
        ImportReport { files, bytes, ..report }
    }

    /// Makes a whole new file or none.
    pub fn create_copy(
        &self,
        source: &File,
        metadata: &Metadata,
        into: &Dir,
        path: &Path,
    ) -> io::Result<()> {
        #[cfg(target_vendor = "apple")]
        if self.try_reflink.load(Relaxed) && clone_file(source, into, path).is_ok() {
            self.advance(1, metadata.len());
            return Ok(());
        }
        let filled = self.fill(source, metadata, &create_new(into, path)?);
        if filled.is_err() {
            let _ = into.remove_file(path);
        }
        filled
    }

    /// Gives `target` the content, mode and time of `source`.
    pub fn fill(&self, source: &File, metadata: &Metadata, mut target: &File) -> io::Result<()> {
        let mut left = metadata.len();
        if left > 0 && self.try_reflink.load(Relaxed) {
            match reflink_copy::reflink_file(source, target) {
                Ok(()) => self.advance(0, std::mem::take(&mut left)),
                Err(_) => self.try_reflink.store(false, Relaxed),
            }
        }
        while left > 0 {
            check_cancel(self.cancel).map_err(io::Error::other)?;
            let copied = io::copy(&mut source.take(left.min(CHUNK_BYTES)), &mut target)?;
            self.advance(0, copied);
            left = if copied == 0 { 0 } else { left - copied };
        }
        target.set_modified(metadata.modified()?)?;
        target.set_permissions(plain_permissions(metadata))?;
        self.advance(1, 0);
        Ok(())
    }
}

/// On macOS a clone has to be a new file, named within its own folder.
#[cfg(target_vendor = "apple")]
fn clone_file(source: &File, into: &Dir, path: &Path) -> io::Result<()> {
    let folder = into.open_dir(Path::new(".").join(path.parent().unwrap_or(path)))?;
    let name = path.file_name().unwrap_or_default();
    Ok(rustix::fs::fclonefileat(source, &folder, name, rustix::fs::CloneFlags::NOFOLLOW)?)
}

/// Without the set-user and set-group bits.
#[cfg(unix)]
fn plain_permissions(metadata: &Metadata) -> std::fs::Permissions {
    use std::os::unix::fs::PermissionsExt;
    PermissionsExt::from_mode(metadata.permissions().mode() & 0o777)
}

#[cfg(windows)]
fn plain_permissions(metadata: &Metadata) -> std::fs::Permissions {
    metadata.permissions()
}
