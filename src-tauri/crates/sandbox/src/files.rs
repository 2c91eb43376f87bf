//! How a container gets the session's files: shared with the host, or [synced](crate::synced).

use std::path::Path;

use bollard::models::Mount;
use pidesk_environment::HOME;
use pidesk_gate::WORKSPACE;
use pidesk_record::sandbox::SandboxImage;

use crate::binds::{bind, write_if_different};
use crate::bytecode::{hook_folder, hook_targets};
use crate::docker::Docker;
use crate::error::Result;
use crate::platform::{bind_source, container_user};
use crate::spec::SandboxSpec;
use crate::synced::Courier;
use crate::unstarted::fitted;

/// The image to start from, and the mounts of the workspace and of PiDesk's own small files.
pub(crate) async fn furnish(
    docker: &Docker,
    spec: &SandboxSpec,
    image: &SandboxImage,
    courier: Option<&Courier>,
) -> Result<(SandboxImage, Vec<Mount>)> {
    let mount = |host: &Path, target: &str, read_only| {
        let carried = courier.and_then(|courier| courier.mount(host, target, read_only));
        carried.map_or_else(|| Ok(bind(bind_source(host)?, target, read_only)), Ok)
    };
    let (hook, mut mounts) = (hook_folder(spec)?, vec![mount(&spec.workspace, WORKSPACE, false)?]);
    for target in hook_targets(spec, image) {
        mounts.push(mount(&hook, &target, true)?);
    }
    let accounts = account_files(container_user(&docker.info, &spec.workspace)?);
    if courier.is_some() {
        // A volume cannot stand for one file, and the root is read-only.
        return Ok((fitted(docker, spec, image, &accounts).await?, mounts));
    }
    // Binding these also proves that the engine shares our files, rather than having a like-named folder.
    for (path, content) in accounts {
        let file =
            write_if_different(&spec.runtime_dir, path.trim_start_matches("/etc/"), &content)?;
        mounts.push(mount(&file, path, true)?);
    }
    Ok((image.clone(), mounts))
}

/// Git, Python and ssh tools fail for a uid with no name.
fn account_files((uid, gid): (u32, u32)) -> [(&'static str, String); 2] {
    let passwd = format!(
        "pidesk:x:{uid}:{gid}:PiDesk:{HOME}:/bin/sh\nroot:x:0:0::/root:/bin/sh\n\
         nobody:x:65534:65534::/:/bin/false\n"
    );
    [
        ("/etc/passwd", passwd),
        ("/etc/group", format!("pidesk:x:{gid}:\nroot:x:0:\nnogroup:x:65534:\n")),
    ]
}
