//! The folders that are carried to an engine, and their volumes.

use std::collections::HashMap;
use std::path::PathBuf;

use bollard::models::{Mount, VolumeCreateRequest};
use pidesk_record::sandbox::SandboxImage;

use super::manifest::Manifest;
use super::traces::Traces;
use crate::bytecode::hook_folder;
use crate::docker::Docker;
use crate::error::{Result, SandboxError};
use crate::recipe::short_hash;
use crate::spec::SandboxSpec;
use crate::unstarted::make_folders;
use crate::volumes;

pub(crate) const VOLUME_PREFIX: &str = "pidesk-files-";
/// Tells a volume from an earlier one of the same name.
const COPY_LABEL: &str = "pidesk.copy";

/// How the person's own folders get to `/mnt`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mounted {
    Bound,
    Copied,
}

pub(super) struct Cargo {
    pub host: PathBuf,
    pub volume: String,
    pub copy: String,
    pub manifest: Manifest,
    /// Where it appears, if it is a folder of the person's. Those are copied under a limit.
    pub persons: Option<String>,
}

/// The workspace comes first.
pub(super) async fn load(
    docker: &Docker,
    spec: &SandboxSpec,
    image: &SandboxImage,
    mounted: Mounted,
    (uid, gid): (u32, u32),
) -> Result<Vec<Cargo>> {
    let traces = Traces::in_runtime(&spec.runtime_dir);
    traces.note_engine(&docker.name()).map_err(SandboxError::file(&spec.runtime_dir))?;
    let mut folders = vec![
        ("workspace".to_owned(), spec.workspace.clone(), None),
        ("python".to_owned(), hook_folder(spec)?, None),
    ];
    for folder in spec.folders.iter().filter(|it| it.is_private || mounted == Mounted::Copied) {
        let role = format!("mnt-{}", short_hash(folder.name.as_bytes()));
        folders.push((
            role,
            folder.host.clone(),
            Some(folder.target()?).filter(|_| !folder.is_private),
        ));
    }
    let (mut all, mut roots, mut mounts) = (Vec::new(), Vec::new(), Vec::new());
    let owner = short_hash(docker.data_folder_label(&spec.data_folder).as_bytes());
    for (role, host, persons) in folders {
        let volume = format!("{VOLUME_PREFIX}{owner}-{}-{role}", spec.session);
        // What a temporary session's commands write reaches no disk.
        let in_memory = (spec.is_ephemeral && persons.is_none()).then(|| {
            let options = [
                ("type", "tmpfs".to_owned()),
                ("device", "tmpfs".to_owned()),
                ("o", format!("uid={uid},gid={gid},mode=755")),
            ];
            HashMap::from(options.map(|(name, value)| (name.to_owned(), value)))
        });
        let is_kept = in_memory.is_none();
        let mut labels = docker.labels(&spec.data_folder, &spec.session);
        labels.insert(COPY_LABEL.to_owned(), uuid::Uuid::new_v4().simple().to_string());
        let request = VolumeCreateRequest {
            name: Some(volume.clone()),
            labels: Some(labels),
            driver_opts: in_memory,
            ..Default::default()
        };
        let copy = volumes::create_as(docker, request)
            .await?
            .labels
            .remove(COPY_LABEL)
            .unwrap_or_default();
        let manifest = match is_kept {
            true => Manifest::open(&traces.manifest(&docker.endpoint, &volume), &copy),
            false => Manifest::default(),
        };
        if is_kept && manifest.len() == 0 && uid != 0 {
            roots.push(format!("carried/{}", all.len()));
            mounts.push(mount_for_courier(all.len(), &volume));
        }
        all.push(Cargo { host, volume, copy, manifest, persons });
    }
    if !roots.is_empty() {
        make_folders(docker, spec, image, mounts, roots, (uid, gid)).await?;
    }
    Ok(all)
}

pub(super) fn mount_for_courier(number: usize, volume: &str) -> Mount {
    volumes::mount(Some(volume), &format!("/carried/{number}"), false)
}
