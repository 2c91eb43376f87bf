//! Adding a read-only mount.

use pidesk_record::{
    entry::Body,
    session::SessionInfo,
    workspace::{Mount, MountSource},
};

use crate::{Error, Result, folders::remove_folder, parts::Parts, tasks::blocking};

/// A running sandbox stops, to come back with it. Returns what was left out of it, in words.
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
    synced.left_out_in_words().map(|words| journal.note(words)).transpose()
}
