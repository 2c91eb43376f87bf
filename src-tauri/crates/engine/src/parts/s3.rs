//! Keeping the copies of a session's S3 mounts up to date.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pidesk_record::workspace::{ImportReport, Mount, MountSource};
use pidesk_workspace::s3;

use super::{files::Files, journal::Journal, live::Live};
use crate::{Error, Result};

/// Direct calls can come many times a second; a turn always revalidates.
const FRESH_FOR: Duration = Duration::from_secs(60);

pub(crate) struct S3Copies {
    journal: Journal,
    files: Files,
    live: Live,
    synced: Mutex<Option<Instant>>,
}

impl S3Copies {
    pub fn new(journal: Journal, files: Files, live: Live) -> Self {
        Self { journal, files, live, synced: Mutex::default() }
    }

    /// A failure leaves the last copy in use, and says so.
    pub async fn revalidate(&self) -> Result<()> {
        match self.sync_all().await {
            Err(Error::Workspace(error)) if !self.live.cancel().is_cancelled() => {
                let text = format!(
                    "The data from S3 could not be brought up to date, so its last copy is used: {error}"
                );
                self.journal.note(text).map(drop)
            }
            synced => synced,
        }
    }

    pub async fn revalidate_if_stale(&self) -> Result<()> {
        let is_fresh = self.synced.lock().is_some_and(|synced| synced.elapsed() < FRESH_FOR);
        if is_fresh { Ok(()) } else { self.revalidate().await }
    }

    pub async fn sync_all(&self) -> Result<()> {
        *self.synced.lock() = Some(Instant::now());
        for mount in self.journal.info()?.mounts {
            Box::pin(self.sync(&mount)).await?;
        }
        Ok(())
    }

    pub async fn sync(&self, mount: &Mount) -> Result<ImportReport> {
        let MountSource::S3 { bucket, prefix } = &mount.source else {
            return Ok(ImportReport::default());
        };
        let _showing = self.live.show(format!("Syncing {}", mount.source));
        let (host, settings) = (self.files.host_mount(mount), self.files.settings()?.workspace);
        let variable = |name: &str| self.files.config.variables.get(name).map(Into::into);
        let (config, limit) = (
            s3::Config::read(variable, settings.aws_profile.as_deref())?,
            settings.import_limit_bytes(),
        );
        let (progress, cancel) = (|progress| self.live.show_copied(progress), self.live.cancel());
        Ok(s3::sync(&config, bucket, prefix, host.folder(), limit, &progress, &cancel).await?)
    }
}
