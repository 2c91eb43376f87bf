//! Adding a read-only mount.

use pidesk_protocol::{sandbox::MountCopy, sizes::format_size};
use pidesk_record::{
    entry::Body,
    session::SessionInfo,
    workspace::{Mount, MountSource},
};

use pidesk_workspace::HostMount;

use crate::{
    Error, Result,
    folders::{folder_size, remove_folder},
    parts::{Files, Journal, Parts},
    tasks::blocking,
};

/// A running sandbox stops, to come back with it. Returns what was left out of it, or is to be
/// copied, in words.
pub(crate) async fn add(
    Parts { journal, files, live, lease, s3, .. }: &Parts,
    mut mount: Mount,
) -> Result<Option<String>> {
    if journal.info()?.mounts.iter().any(|taken| taken.name.eq_ignore_ascii_case(&mount.name)) {
        return Err(Error::refused(format!("this session already has data named {}", mount.name)));
    }
    if !pidesk_confined::is_possible_name(mount.name.as_ref()) {
        return Err(Error::refused(format!("this system allows no folder named {}", mount.name)));
    }
    if let MountSource::Folder { path } = &mut mount.source {
        let _showing = live.show("Checking the folder");
        let (folder, home, cancel) = (path.clone(), files.config.home.clone(), live.cancel());
        *path =
            blocking(move || Ok(pidesk_workspace::check_folder_mount(&folder, &home, &cancel)?))
                .await?;
    }
    let mut copied = None;
    if let (Some(remote), MountSource::Folder { .. }) = (files.sandboxes()?.remote(), &mount.source)
    {
        let (folder, limit) =
            (files.host_mount(&mount), files.settings()?.workspace.import_limit_bytes());
        let copy = blocking(move || Ok(copy_of(&folder))).await?;
        if copy.bytes > limit {
            let (machine, limit) = (remote.machine, format_size(limit));
            return Err(Error::refused(format!(
                "{copy} would have to be copied to {machine}, and the most is {limit} (import_limit_mb)"
            )));
        }
        copied =
            Some(format!("{copy} will be copied to {} before the next command.", remote.machine));
    }
    let synced = match s3.sync(&mount).await {
        Ok(report) => report,
        Err(error) => {
            remove_folder(&files.layout.s3().join(&mount.name))?;
            return Err(error);
        }
    };
    lease.stop().await?;
    journal.commit(|commit| {
        commit.update(|info: &mut SessionInfo| info.mounts.push(mount.clone()))?;
        commit.append(Body::Mount { mount })
    })?;
    synced.left_out_in_words().or(copied).map(|words| journal.note(words)).transpose()
}

/// What an engine on another computer would be sent besides the workspace.
pub(crate) fn copies(journal: &Journal, files: &Files) -> Result<Vec<MountCopy>> {
    Ok(journal.info()?.mounts.iter().map(|mount| copy_of(&files.host_mount(mount))).collect())
}

fn copy_of(mount: &HostMount) -> MountCopy {
    MountCopy { path: mount.path(), bytes: folder_size(mount.folder()) }
}
