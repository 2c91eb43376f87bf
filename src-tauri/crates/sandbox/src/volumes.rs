//! The engine's volumes, which hold toolchains, dependencies and synced files.

use std::collections::HashMap;

use bollard::models::{
    Mount, MountType, MountVolumeOptions, MountVolumeOptionsDriverConfig, Volume,
    VolumeCreateRequest,
};
use bollard::query_parameters::{ListVolumesOptions, RemoveVolumeOptions};
use pidesk_environment::TOOLS;
use pidesk_record::stack::{Dependencies, Toolchain};

use crate::docker::Docker;
use crate::error::{Result, SandboxError, http_status};

pub(crate) const LAYER_LABEL: &str = "pidesk.layer";

/// A copy of the project as it was set up, with its dependency folders.
pub(crate) fn files_of(dependencies: &Dependencies) -> String {
    format!("{}-files", dependencies.id)
}

/// The home folder, with the installers' caches.
pub(crate) fn home_of(dependencies: &Dependencies) -> String {
    format!("{}-home", dependencies.id)
}

/// With no name it is the container's own, and goes with it.
pub(crate) fn mount(name: Option<&str>, target: &str, read_only: bool) -> Mount {
    Mount {
        typ: Some(MountType::VOLUME),
        source: name.map(str::to_owned),
        target: Some(target.to_owned()),
        read_only: Some(read_only),
        volume_options: Some(MountVolumeOptions { no_copy: Some(true), ..Default::default() }),
        ..Default::default()
    }
}

pub(crate) fn toolchain_mounts(toolchains: &[Toolchain]) -> Vec<Mount> {
    toolchains
        .iter()
        .map(|it| mount(Some(&it.volume), &format!("{TOOLS}/{}", it.name), true))
        .collect()
}

/// An overlay file system, which the engine mounts with these options.
pub(crate) fn overlay(target: &str, options: &str) -> Mount {
    let options = [("type", "overlay"), ("device", "overlay"), ("o", options)];
    let driver = MountVolumeOptionsDriverConfig {
        name: Some("local".to_owned()),
        options: Some(HashMap::from(
            options.map(|(name, value)| (name.to_owned(), value.to_owned())),
        )),
    };
    let options = MountVolumeOptions {
        no_copy: Some(true),
        driver_config: Some(driver),
        ..Default::default()
    };
    Mount { read_only: None, volume_options: Some(options), ..mount(None, target, false) }
}

/// A path, for an overlay's options.
pub(crate) fn escaped(path: &str) -> String {
    path.replace('\\', r"\\").replace(':', r"\:").replace(',', r"\,")
}

/// Gives the one that is there, with its own labels, if the name is taken.
pub(crate) async fn create(
    docker: &Docker,
    name: &str,
    labels: HashMap<String, String>,
) -> Result<Volume> {
    let request = VolumeCreateRequest {
        name: Some(name.to_owned()),
        labels: Some(labels),
        ..Default::default()
    };
    create_as(docker, request).await
}

pub(crate) async fn create_as(docker: &Docker, request: VolumeCreateRequest) -> Result<Volume> {
    if let Some(found) = find(docker, request.name.as_deref().unwrap_or_default()).await? {
        return Ok(found);
    }
    docker.api.create_volume(request).await.map_err(SandboxError::docker("create a volume"))
}

pub(crate) async fn find(docker: &Docker, name: &str) -> Result<Option<Volume>> {
    match docker.api.inspect_volume(name).await {
        Err(error) if http_status(&error) == Some(404) => Ok(None),
        answer => answer.map(Some).map_err(SandboxError::docker("look up a volume")),
    }
}

/// A container would silently get an empty volume in place of one that was pruned.
pub(crate) async fn require(docker: &Docker, name: &str) -> Result<Volume> {
    find(docker, name).await?.ok_or(SandboxError::LayerMissing)
}

pub(crate) async fn remove(docker: &Docker, name: &str) -> Result<()> {
    match docker.for_bulk().remove_volume(name, None::<RemoveVolumeOptions>).await {
        Err(error) if http_status(&error) == Some(404) => Ok(()),
        removed => removed.map_err(SandboxError::docker("remove a volume")),
    }
}

/// Those that have all of these labels, and a name that is `unwanted`.
pub(crate) async fn remove_labelled(
    docker: &Docker,
    labels: HashMap<String, String>,
    unwanted: impl Fn(&str) -> bool,
) -> Result<()> {
    let labels = labels.into_iter().map(|(name, value)| format!("{name}={value}")).collect();
    let options =
        ListVolumesOptions { filters: Some(HashMap::from([("label".to_owned(), labels)])) };
    let listed = docker.api.list_volumes(Some(options)).await;
    for volume in listed.map_err(SandboxError::docker("list volumes"))?.volumes.unwrap_or_default()
    {
        if unwanted(&volume.name) {
            remove(docker, &volume.name).await?;
        }
    }
    Ok(())
}

pub(crate) async fn remove_layer(docker: &Docker, layer: &str) -> Result<()> {
    remove_labelled(docker, HashMap::from([(LAYER_LABEL.to_owned(), layer.to_owned())]), |_| true)
        .await
}
