//! A stack's volumes, as a session's container gets them.
//!
//! Toolchains are read-only. Each dependency folder, and the home folder, is an overlay: beneath
//! is the layer that the project's sessions share, and on top a volume of this session's own.

use std::io;

use bollard::models::Mount;
use pidesk_confined::{RelPath, Tree, list, open_folder};
use pidesk_environment::{HOME, LENT_HOME};
use pidesk_gate::WORKSPACE;
use pidesk_record::sandbox::SandboxImage;
use pidesk_record::stack::Dependencies;

use crate::docker::Docker;
use crate::error::{Result, SandboxError};
use crate::platform::{container_user, has_security_option};
use crate::spec::SandboxSpec;
use crate::unstarted::make_folders;
use crate::volumes::{self, escaped};

pub(crate) async fn layer_mounts(
    docker: &Docker,
    spec: &SandboxSpec,
    image: &SandboxImage,
) -> Result<Vec<Mount>> {
    for toolchain in &spec.stack.toolchains {
        volumes::require(docker, &toolchain.volume).await?;
    }
    let mut mounts = volumes::toolchain_mounts(&spec.stack.toolchains);
    let Some(dependencies) = &spec.stack.current.dependencies else { return Ok(mounts) };
    let files = volumes::require(docker, &volumes::files_of(dependencies)).await?.mountpoint;
    let home = volumes::require(docker, &volumes::home_of(dependencies)).await?.mountpoint;
    let own = escaped(&own_volume(docker, spec, image, dependencies).await?);
    let unprivileged =
        if has_security_option(&docker.info, "rootless") { ",userxattr" } else { "" };
    let overlay = |number: usize, lower: &str, target: &str| {
        let layers = match spec.is_ephemeral {
            true => format!("ro,lowerdir={}:{own}/{number}", escaped(lower)),
            false => format!(
                "index=off,lowerdir={},upperdir={own}/{number},workdir={own}/{number}-work",
                escaped(lower)
            ),
        };
        volumes::overlay(target, &format!("nosuid,nodev{unprivileged},{layers}"))
    };
    mounts.push(overlay(0, &home, if spec.is_ephemeral { LENT_HOME } else { HOME }));
    let workspace = Tree::open(&spec.workspace).map_err(SandboxError::file(&spec.workspace))?;
    for (number, folder) in (1..).zip(&dependencies.folders) {
        if make_mount_point(&workspace, folder).unwrap_or(false) {
            mounts.push(overlay(
                number,
                &format!("{files}/{folder}"),
                &format!("{WORKSPACE}/{folder}"),
            ));
        }
    }
    Ok(mounts)
}

/// Whether a dependency folder has files in the workspace itself, which a mount would hide. A
/// virtual environment that was copied in is of no use in a container, so it does not count.
pub fn is_occupied(workspace: &Tree, folder: &str) -> bool {
    let has_files = || {
        let path = RelPath::parse(folder)?;
        let place = workspace.place(&path).ok()?;
        let (parent, name) = place.parts();
        Some(!list(&open_folder(parent, name).ok()?).ok()?.is_empty())
    };
    !folder.ends_with(".venv") && has_files().unwrap_or(false)
}

/// The engine would make it as root, and would follow links.
fn make_mount_point(workspace: &Tree, folder: &str) -> io::Result<bool> {
    let Some(path) = RelPath::parse(folder).filter(|_| !is_occupied(workspace, folder)) else {
        return Ok(false);
    };
    workspace.place(&path)?.create_folder().map(|()| true)
}

/// Where the engine keeps what this session has written to the layer.
async fn own_volume(
    docker: &Docker,
    spec: &SandboxSpec,
    image: &SandboxImage,
    dependencies: &Dependencies,
) -> Result<String> {
    let name = format!("{}-{}", dependencies.id, spec.session);
    let finished = spec.runtime_dir.join(&name);
    if let Some(volume) = volumes::find(docker, &name).await?.filter(|_| finished.exists()) {
        return Ok(volume.mountpoint);
    }
    let volume =
        volumes::create(docker, &name, docker.labels(&spec.data_folder, &spec.session)).await?;
    let folders = (0..=dependencies.folders.len())
        .flat_map(|number| [format!("own/{number}"), format!("own/{number}-work")]);
    let (mounts, user) = (
        vec![volumes::mount(Some(&name), "/own", false)],
        container_user(&docker.info, &spec.workspace)?,
    );
    make_folders(docker, spec, image, mounts, folders.collect(), user).await?;
    crate::binds::write_if_different(&spec.runtime_dir, &name, "")?;
    Ok(volume.mountpoint)
}
