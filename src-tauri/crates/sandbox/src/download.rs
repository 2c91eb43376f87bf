//! Copies what only a container has, such as its dependency folders, to the host.

use std::io;
use std::path::Path;
use std::pin::pin;

use bollard::query_parameters::DownloadFromContainerOptions;
use futures_util::StreamExt;
use pidesk_confined::{RelPath, Tree, is_possible_name};
use pidesk_gate::WORKSPACE;

use crate::docker::Docker;
use crate::error::{Result, SandboxError, http_status};
use crate::settings::MB;

const MAX_BYTES: u64 = 64 * MB;

/// See [`crate::Sandbox::copy_out`].
pub(crate) async fn copy_out(
    docker: &Docker,
    id: &str,
    path: &RelPath,
    into: &Path,
) -> Result<bool> {
    // The first is for a folder, also behind a link.
    for ending in ["/.", ""] {
        let options = DownloadFromContainerOptions { path: format!("{WORKSPACE}/{path}{ending}") };
        let (mut chunks, mut archive) =
            (pin!(docker.api.download_from_container(id, Some(options))), Vec::new());
        while let Some(chunk) = chunks.next().await {
            match chunk {
                Ok(_) if archive.len() as u64 > MAX_BYTES => return Ok(false),
                Ok(bytes) => archive.extend(bytes),
                Err(error)
                    if http_status(&error).is_some_and(|it| it == 404 || !ending.is_empty()) =>
                {
                    break;
                }
                Err(error) => return Err(SandboxError::docker("copy from the sandbox")(error)),
            }
        }
        if !archive.is_empty() {
            let (path, folder) = (path.clone(), into.to_owned());
            let unpacked = tokio::task::spawn_blocking(move || unpack(&archive, &path, &folder));
            return unpacked
                .await
                .map_err(|_| SandboxError::Cancelled)?
                .map_err(SandboxError::file(into));
        }
    }
    Ok(true)
}

/// The archive's first entry stands for `top`.
fn unpack(archive: &[u8], top: &RelPath, into: &Path) -> io::Result<bool> {
    let (tree, mut archive, mut first) = (Tree::open(into)?, tar::Archive::new(archive), None);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let Some(name) =
            RelPath::parse(String::from_utf8_lossy(&entry.path_bytes()).trim_start_matches('/'))
        else {
            continue;
        };
        let first = first.get_or_insert_with(|| name.to_path().into_owned());
        let name = name.to_path();
        let Some(inner) =
            name.strip_prefix(&first).ok().filter(|it| it.iter().all(is_possible_name))
        else {
            continue;
        };
        let path = beneath(top, inner);
        match entry.header().entry_type() {
            tar::EntryType::Directory => tree.make_place(&path)?.create_folder()?,
            tar::EntryType::Regular => match tree.make_place(&path)?.create_file() {
                // On a disk that ignores case.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                file => io::copy(&mut entry, &mut file?).map(drop)?,
            },
            _ if path == *top => return Ok(false),
            kind => {
                let (place, target) =
                    (tree.make_place(&path)?, entry.link_name_bytes().unwrap_or_default());
                let twin = RelPath::parse(&String::from_utf8_lossy(&target))
                    .filter(|_| kind.is_hard_link());
                let twin =
                    twin.and_then(|it| Some(beneath(top, it.to_path().strip_prefix(&first).ok()?)));
                // One that this computer cannot make is left out. The file tools follow none outside.
                match twin {
                    Some(twin) => tree.place(&twin).and_then(|it| it.link_to(&place)).ok(),
                    None => kind.is_symlink().then(|| place.create_link(&target).ok()).flatten(),
                };
            }
        }
    }
    Ok(true)
}

fn beneath(top: &RelPath, inner: &Path) -> RelPath {
    inner.iter().fold(top.clone(), |path, name| path.join(name))
}
