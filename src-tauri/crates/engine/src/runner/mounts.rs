//! Read-only mounts, and keeping the copies of S3 prefixes up to date.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use pidesk_protocol::{
    entry::Body,
    session::SessionInfo,
    workspace::{ImportReport, Mount, MountSource},
};
use pidesk_workspace::{HostMount, s3};

use super::{Runner, activity::Showing};
use crate::{Error, Result, blocking, files::remove_folder, session::Session};

/// Direct calls can come many times a second; a turn always revalidates.
const S3_FRESH_FOR: Duration = Duration::from_secs(60);

impl Session {
    /// Adds a read-only mount. A running sandbox stops, to come back with it.
    pub async fn add_mount(self: &Arc<Self>, mut mount: Mount) -> Result<()> {
        let mut runner = Runner::take_idle(self).await?;
        if self.info()?.mounts.iter().any(|taken| taken.name.eq_ignore_ascii_case(&mount.name)) {
            return Err(Error::refused(format!(
                "this session already has a mount named {}",
                mount.name
            )));
        }
        if !pidesk_workspace::is_possible_name(mount.name.as_ref()) {
            return Err(Error::refused(format!(
                "this system allows no folder named {}",
                mount.name
            )));
        }
        if let MountSource::Folder { path } = &mut mount.source {
            let _showing = Showing::new(self, "Checking the folder");
            let (folder, home, cancel) =
                (path.clone(), self.services.config.home.clone(), runner.cancel.clone());
            *path = blocking(move || {
                Ok(pidesk_workspace::check_folder_mount(&folder, &home, &cancel)?)
            })
            .await?;
        }
        let synced = match runner.sync_s3(&mount).await {
            Ok(report) => report,
            Err(error) => {
                remove_folder(&self.layout.s3().join(&mount.name))?;
                return Err(error);
            }
        };
        runner.stop_sandbox().await?;
        runner.record(|commit| {
            commit.update(|info: &mut SessionInfo| info.mounts.push(mount.clone()))?;
            Ok([commit.append(Body::Mount { mount })?])
        })?;
        runner.note_left_out(&synced)
    }
}

impl Runner {
    /// A failure leaves the last copy in use, and says so.
    pub(super) async fn revalidate_s3(&mut self) -> Result<()> {
        match self.sync_s3_mounts().await {
            Err(Error::Workspace(error)) if !self.cancel.is_cancelled() => self.note(format!(
                "An S3 mount could not be brought up to date, so its last copy is used: {error}"
            )),
            synced => synced,
        }
    }

    pub async fn revalidate_s3_if_stale(&mut self) -> Result<()> {
        if self.state.s3_synced.is_some_and(|synced| synced.elapsed() < S3_FRESH_FOR) {
            Ok(())
        } else {
            self.revalidate_s3().await
        }
    }

    pub(super) async fn sync_s3_mounts(&mut self) -> Result<()> {
        self.state.s3_synced = Some(Instant::now());
        for mount in self.session.info()?.mounts {
            self.sync_s3(&mount).await?;
        }
        Ok(())
    }

    async fn sync_s3(&self, mount: &Mount) -> Result<ImportReport> {
        let MountSource::S3 { bucket, prefix } = &mount.source else {
            return Ok(ImportReport::default());
        };
        let showing = Showing::new(&self.session, format!("Syncing {}", mount.source));
        let reporter = showing.reporter();
        let host = HostMount::new(mount, &self.session.layout.s3());
        let limit = self.session.settings()?.workspace.import_limit_bytes();
        let progress = move |progress| reporter.progress(progress);
        let config = s3::Config::from_env()?;
        Ok(s3::sync(&config, bucket, prefix, host.folder(), limit, &progress, &self.cancel).await?)
    }
}
