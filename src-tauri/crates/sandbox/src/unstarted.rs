//! A container that is never started, which is enough to write to a volume or to make an image.

use std::io;

use bollard::models::{ContainerCreateBody, HostConfig, Mount};
use pidesk_record::sandbox::SandboxImage;

use crate::base_config::attached_shell;
use crate::docker::Docker;
use crate::error::{Result, SandboxError};
use crate::recipe::{fitted_prefix, pack_files, short_hash};
use crate::spec::SandboxSpec;
use crate::upload::upload_archive;

/// Makes folders in `mounts`, or takes those that are there, for this user and group.
pub(crate) async fn make_folders(
    docker: &Docker,
    spec: &SandboxSpec,
    image: &SandboxImage,
    mounts: Vec<Mount>,
    folders: Vec<String>,
    (uid, gid): (u32, u32),
) -> Result<()> {
    let mut archive = tar::Builder::new(Vec::new());
    let packed = folders.into_iter().try_for_each(|name| {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(tar::EntryType::Directory);
        header.set_mode(0o755);
        header.set_size(0);
        header.set_uid(uid.into());
        header.set_gid(gid.into());
        archive.append_data(&mut header, name, io::empty())
    });
    let archive =
        packed.and(archive.into_inner()).map_err(SandboxError::file(&spec.runtime_dir))?;
    let id = create(docker, spec, image, mounts).await?;
    upload_archive(docker, &id, archive).await.and(docker.remove(&id).await)
}

/// `image` with these files, each by its whole path. It is made once for each engine.
pub(crate) async fn fitted(
    docker: &Docker,
    spec: &SandboxSpec,
    image: &SandboxImage,
    files: &[(&str, String)],
) -> Result<SandboxImage> {
    let name = fitted_prefix(&image.digest) + &short_hash(format!("{files:?}").as_bytes());
    if let Some(found) = docker.image_named(name.clone(), image.installed.clone()).await? {
        return Ok(found);
    }
    let archive =
        pack_files(files.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes())));
    let archive = archive.map_err(SandboxError::file(&spec.runtime_dir))?;
    let id = create(docker, spec, image, Vec::new()).await?;
    let made = async {
        upload_archive(docker, &id, archive).await?;
        docker.commit(&id, name, image).await
    };
    let made = made.await;
    docker.remove(&id).await.and(made)
}

async fn create(
    docker: &Docker,
    spec: &SandboxSpec,
    image: &SandboxImage,
    mounts: Vec<Mount>,
) -> Result<String> {
    let host_config = HostConfig {
        mounts: Some(mounts),
        network_mode: Some("none".to_owned()),
        ..Default::default()
    };
    let config = ContainerCreateBody {
        labels: Some(docker.labels(&spec.data_folder, &spec.session)),
        host_config: Some(host_config),
        working_dir: None,
        ..attached_shell(image, "")
    };
    let created = docker.api.create_container(None, config).await;
    Ok(created.map_err(SandboxError::docker("set up the sandbox's files"))?.id)
}
