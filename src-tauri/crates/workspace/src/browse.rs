//! The file tree, and `@` completion.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pidesk_confined::{Kind, list};
use pidesk_protocol::workspace::{FileKind, FileNode, FolderPage};
use pidesk_record::workspace::MOUNTS_ROOT;

use crate::{
    Cancel,
    error::{At, Result},
    mounts::HostMount,
    names::show_name,
    resolve::{Namespace, Spelling},
    tools::each_path,
};

const NODES_PER_PAGE: usize = 500;
const MAX_COMPLETIONS: usize = 20;
/// Completion runs as the person types, so on a huge tree it offers what it has found by then.
const COMPLETION_TIME: Duration = Duration::from_millis(300);

pub(crate) fn list_folder(namespace: &Namespace, path: &str, offset: u64) -> Result<FolderPage> {
    if namespace.is_mounts_root(path) {
        let node = |it: &HostMount| bare_node(MOUNTS_ROOT, it.name.clone(), Kind::Folder);
        return Ok(page(namespace.mounts().map(node).collect(), offset));
    }
    let folder = namespace.resolve(path, Spelling::Exact)?;
    let dir = folder.folder()?;
    let nodes = list(dir).at(&folder.path)?.into_iter().map(|entry| {
        let mut node = bare_node(&folder.path, show_name(&entry.name), entry.kind);
        if entry.kind == Kind::Link {
            let target = dir.read_link_contents(&entry.name).ok();
            node.link_target = target.map(|target| show_name(target.as_os_str()));
            node.kind = shown_kind(namespace.kind_behind(&node.path, entry.kind));
        }
        node
    });
    let mut page = page(nodes.collect(), offset);
    for node in page.nodes.iter_mut().filter(|node| node.kind == FileKind::File) {
        node.bytes = dir.symlink_metadata(&node.name).map_or(0, |found| found.len());
    }
    Ok(page)
}

pub(crate) fn complete_path(namespace: &Namespace, query: &str) -> Vec<String> {
    let relative = query.strip_prefix(namespace.working_directory());
    let query = relative.map_or(query, |rest| rest.trim_start_matches('/')).to_lowercase();
    let (cancel, started) = (Cancel::new(), Instant::now());
    let best = Mutex::new(BTreeSet::new());
    each_path(namespace, &cancel, &|path| {
        if started.elapsed() > COMPLETION_TIME {
            cancel.cancel();
        }
        if let Some(rank) = rank(&path.to_lowercase(), &query) {
            let depth = path.trim_end_matches('/').matches('/').count();
            let mut best = best.lock();
            best.insert((rank, depth, path));
            if best.len() > MAX_COMPLETIONS {
                best.pop_last();
            }
        }
    });
    best.into_inner().into_iter().map(|(.., path)| path).collect()
}

pub(crate) fn shown_kind(kind: Kind) -> FileKind {
    match kind {
        Kind::File => FileKind::File,
        Kind::Folder => FileKind::Folder,
        Kind::Link => FileKind::Link,
        Kind::Special => FileKind::Special,
    }
}

fn bare_node(folder: &str, name: String, kind: Kind) -> FileNode {
    let kind = shown_kind(kind);
    FileNode { path: format!("{folder}/{name}"), name, kind, bytes: 0, link_target: None }
}

fn page(mut nodes: Vec<FileNode>, offset: u64) -> FolderPage {
    nodes.sort_by_cached_key(|it| {
        (it.kind != FileKind::Folder, it.name.to_lowercase(), it.name.clone())
    });
    let total = nodes.len() as u64;
    let next = Some(offset.saturating_add(NODES_PER_PAGE as u64)).filter(|next| *next < total);
    let nodes = nodes.into_iter().skip(offset as usize).take(NODES_PER_PAGE).collect();
    FolderPage { nodes, total, next }
}

/// Lower is better: the name starts with the query, the path does, holds it, or holds its letters.
fn rank(path: &str, query: &str) -> Option<usize> {
    let name = path.trim_end_matches('/').rsplit('/').next().unwrap_or(path);
    let mut letters = path.chars();
    let holds_letters = query.chars().all(|wanted| letters.any(|letter| letter == wanted));
    [name.starts_with(query), path.starts_with(query), path.contains(query), holds_letters]
        .iter()
        .position(|holds| *holds)
}
