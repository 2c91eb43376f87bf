//! What PiDesk has on an engine, and removing what nothing refers to.

use std::collections::HashMap;
use std::path::Path;

use bollard::models::ImageSummary;
use bollard::query_parameters::{ListImagesOptions, ListVolumesOptions, RemoveImageOptions};
use pidesk_protocol::storage::{Stored, StoredKind};
use serde::Deserialize;

use crate::docker::{DATA_FOLDER_LABEL, Docker, SESSION_LABEL};
use crate::error::{Result, SandboxError, http_status};
use crate::provenance::Used;
use crate::recipe::{default_tag, fitted_prefix};
use crate::setup::{Ledger, TOOLCHAIN_VOLUME_LABEL};
use crate::synced::VOLUME_PREFIX;
use crate::volumes::{self, LAYER_LABEL};

/// Later versions answer in another form.
const SIZES_VERSION: &str = "1.47";
const IMAGES: [(&str, &str); 3] = [
    ("pidesk-sandbox:", "Default image"),
    ("pidesk-environment:", "Environment"),
    ("pidesk-prepared:", "Environment with system packages"),
];

/// What the data folder still needs.
pub struct Needs {
    pub sessions: Vec<String>,
    /// Everything that its sessions and projects say of their environments, now and at earlier steps.
    pub mentions: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Sizes {
    images: Option<Vec<Image>>,
    volumes: Option<Vec<Volume>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Image {
    id: String,
    containers: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Volume {
    name: String,
    usage_data: Option<Usage>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Usage {
    size: i64,
    ref_count: i64,
}

pub(crate) async fn list(
    docker: &Docker,
    data_folder: &Path,
    needs: &Needs,
) -> Result<Vec<Stored>> {
    let sizes = docker.transport.clone().speaking(SIZES_VERSION);
    let Sizes { images, volumes } =
        sizes.get("/system/df").await.map_err(SandboxError::docker("measure its images"))?;
    let (mut stored, used) = (Vec::new(), Used::of(data_folder));
    let bare = |id: &str| id.trim_start_matches("sha256:").to_owned();
    let running: Vec<_> =
        images.iter().flatten().filter(|it| it.containers > 0).map(|it| bare(&it.id)).collect();
    // Podman's sizes have only the second half of each name.
    for ImageSummary { id, repo_tags, size, .. } in all_images(docker).await? {
        for tag in repo_tags.iter().map(|tag| short_name(tag)) {
            let Some((_, what)) = IMAGES.iter().find(|(prefix, _)| tag.starts_with(prefix)) else {
                continue;
            };
            let is_needed = tag == default_tag()
                || running.contains(&bare(&id))
                || needs.mentions.contains(&bare(&id));
            // Any version of PiDesk builds its default image again by itself.
            let is_ours = used.has(&id) || tag.starts_with(IMAGES[0].0);
            let what = whose(what, is_ours || is_needed);
            stored.push(item(StoredKind::Image, tag, &what, size, is_ours && !is_needed));
        }
    }
    let usage: HashMap<_, _> = volumes
        .into_iter()
        .flatten()
        .map(|it| (it.name, it.usage_data.unwrap_or_default()))
        .collect();
    let (ours, ledger) = (docker.data_folder_label(data_folder), Ledger::of(data_folder));
    for volume in all_volumes(docker).await? {
        let label = |name| volume.labels.get(name).map(String::as_str);
        let (what, is_needed) =
            match (label(DATA_FOLDER_LABEL), label(SESSION_LABEL), label(LAYER_LABEL)) {
                (Some(folder), ..) if folder != ours => continue,
                (Some(_), Some(session), _) => {
                    let what = if volume.name.starts_with(VOLUME_PREFIX) {
                        "Synced files"
                    } else {
                        "Changes to dependencies"
                    };
                    (
                        format!("{what} of the session {session}"),
                        needs.sessions.iter().any(|it| it == session),
                    )
                }
                (Some(_), None, Some(layer)) => ("Dependencies".to_owned(), ledger.is_held(layer)),
                (None, None, Some(layer)) => {
                    let is_needed = ledger.is_held(layer) || needs.mentions.contains(layer);
                    (
                        whose("Toolchain", is_needed || used.has(layer)),
                        is_needed || !used.has(layer),
                    )
                }
                _ => continue,
            };
        let Usage { size, ref_count } = usage.get(&volume.name).copied().unwrap_or_default();
        stored.push(item(
            StoredKind::Volume,
            &volume.name,
            &what,
            size,
            ref_count <= 0 && !is_needed,
        ));
    }
    Ok(stored)
}

/// The engine refuses what a container has begun to use meanwhile.
pub(crate) async fn remove(docker: &Docker, unwanted: &[Stored]) -> Result<()> {
    let named = |kind| unwanted.iter().filter(move |it| it.kind == kind).map(|it| it.name.as_str());
    for name in named(StoredKind::Volume) {
        volumes::remove(docker, name).await?;
    }
    for pointer in all_volumes(docker).await? {
        let target = pointer.labels.get(TOOLCHAIN_VOLUME_LABEL);
        if target.is_some_and(|target| named(StoredKind::Volume).any(|name| name == target)) {
            volumes::remove(docker, &pointer.name).await?;
        }
    }
    let images = all_images(docker).await?;
    for tag in with_fitted(&images, &Vec::from_iter(named(StoredKind::Image))) {
        match docker.api.remove_image(&tag, None::<RemoveImageOptions>, None).await {
            Err(error) if http_status(&error) != Some(404) => {
                return Err(SandboxError::docker("remove an image")(error));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The engine's names for these images, each after those that were made from it and keep its layers.
fn with_fitted(images: &[ImageSummary], names: &[&str]) -> Vec<String> {
    let tags =
        || images.iter().flat_map(|image| image.repo_tags.iter().map(move |tag| (image, tag)));
    let with_own = |(image, tag): (&ImageSummary, &String)| {
        let prefix = fitted_prefix(&image.id);
        let fitted = tags().map(|(_, it)| it).filter(|it| short_name(it).starts_with(&prefix));
        Vec::from_iter(fitted.chain([tag]).cloned())
    };
    tags().filter(|(_, tag)| names.contains(&short_name(tag))).flat_map(with_own).collect()
}

async fn all_images(docker: &Docker) -> Result<Vec<ImageSummary>> {
    docker
        .api
        .list_images(None::<ListImagesOptions>)
        .await
        .map_err(SandboxError::docker("list images"))
}

async fn all_volumes(docker: &Docker) -> Result<Vec<bollard::models::Volume>> {
    let listed = docker.api.list_volumes(None::<ListVolumesOptions>).await;
    Ok(listed.map_err(SandboxError::docker("list volumes"))?.volumes.unwrap_or_default())
}

fn whose(what: &str, is_ours: bool) -> String {
    if is_ours { what.to_owned() } else { format!("{what}, not made here") }
}

/// Podman puts a registry before a name that has none.
fn short_name(tag: &str) -> &str {
    tag.trim_start_matches("localhost/").trim_start_matches("docker.io/library/")
}

fn item(kind: StoredKind, name: &str, what: &str, bytes: i64, is_unused: bool) -> Stored {
    Stored {
        kind,
        name: name.to_owned(),
        what: what.to_owned(),
        bytes: bytes.max(0) as u64,
        is_unused,
    }
}
