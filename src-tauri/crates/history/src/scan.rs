//! A parallel walk that finds where the workspace differs from the newest checkpoint. It reads no content.

use std::{ffi::OsStr, io, sync::Arc};

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata};
use parking_lot::Mutex;
use pidesk_record::changes::NotCoveredReason;
use pidesk_workspace::is_possible_name;
use rayon::Scope;

use crate::{
    manifest::{Head, Record},
    node::Node,
    path::RelPath,
    stamp::Stamp,
    survey::Survey,
    tree::{self, Tree},
    watch::Watch,
};

/// Bounds the folders held open at once.
const MAX_DEPTH: usize = 64;

#[derive(Default)]
pub(crate) struct Scan {
    /// Paths whose new node needs no content, and with `None` those that are gone.
    pub settled: Vec<(RelPath, Option<Node>)>,
    pub to_read: Vec<FileToRead>,
}

pub(crate) struct FileToRead {
    pub path: RelPath,
    pub mode: u32,
    pub stamp: Stamp,
}

type LeftOut<'a> = &'a (dyn Fn(&RelPath) -> bool + Sync);

pub(crate) fn scan(
    tree: &Tree,
    head: &mut Head,
    watch: &mut Watch,
    survey: Survey,
    left_out: LeftOut,
) -> io::Result<Scan> {
    watch.before_scan(tree.root());
    let walk = Walk { head, watch, survey, left_out, found: Mutex::default() };
    let root = tree.root().try_clone()?;
    let listed = rayon::in_place_scope(|scope| walk.list(scope, root, &RelPath::default(), 0));
    let mut scan = walk.found.into_inner();
    scan.settled.extend(head.take_unseen().map(|path| (path, None)));
    listed.map(|()| scan)
}

struct Walk<'a> {
    head: &'a Head,
    watch: &'a Watch,
    survey: Survey<'a>,
    left_out: LeftOut<'a>,
    found: Mutex<Scan>,
}

impl Walk<'_> {
    /// Reports nothing unless the whole folder could be listed.
    fn list<'s>(
        &'s self,
        scope: &Scope<'s>,
        folder: Dir,
        path: &RelPath,
        depth: usize,
    ) -> io::Result<()> {
        self.watch.cover(&folder);
        let mut entries = Vec::new();
        for entry in folder.entries()? {
            let entry = entry?;
            if let Some(metadata) = tree::if_present(entry.metadata())? {
                entries.push((entry.file_name(), metadata));
            }
        }
        let folder = Arc::new(folder);
        let mut full_path =
            path.with_suffix(if path.is_root() { "" } else { "/" }).bytes().to_vec();
        let prefix = full_path.len();
        for (name, metadata) in entries {
            full_path.truncate(prefix);
            full_path.extend_from_slice(name.as_encoded_bytes());
            let known = self.head.see(&full_path);
            if !is_possible_name(&name) {
                let node = Node::uncovered(NotCoveredReason::Unsupported);
                self.settle(known, path.join(&name), node);
            } else if metadata.is_file() {
                self.file(known, &metadata, || path.join(&name));
            } else if metadata.is_dir() {
                let (parent, path, mode) =
                    (Arc::clone(&folder), path.join(&name), tree::mode_of(&metadata));
                scope.spawn(move |scope| {
                    let node = self
                        .enter(scope, parent, &name, &path, depth + 1)
                        .map_or(Node::Folder { mode }, Node::uncovered);
                    self.settle(known, path, node);
                });
            } else if metadata.is_symlink() {
                let node = tree::read_link(&folder, &name)
                    .unwrap_or(Node::uncovered(NotCoveredReason::Unreadable));
                self.settle(known, path.join(&name), node);
            } else {
                self.settle(known, path.join(&name), Node::uncovered(NotCoveredReason::Special));
            }
        }
        Ok(())
    }

    /// Lists an inner folder, or says why not.
    fn enter<'s>(
        &'s self,
        scope: &Scope<'s>,
        parent: Arc<Dir>,
        name: &OsStr,
        path: &RelPath,
        depth: usize,
    ) -> Option<NotCoveredReason> {
        if depth > MAX_DEPTH {
            return Some(NotCoveredReason::TooDeep);
        }
        if (self.left_out)(path) {
            return Some(NotCoveredReason::LeftOutFolder);
        }
        let listed =
            parent.open_dir_nofollow(name).and_then(|folder| self.list(scope, folder, path, depth));
        listed
            .inspect_err(|_| self.watch.miss_a_folder())
            .err()
            .map(|_| NotCoveredReason::Unreadable)
    }

    fn file(&self, known: Option<&Record>, metadata: &Metadata, path: impl FnOnce() -> RelPath) {
        let (stamp, mode) = (Stamp::of(metadata), tree::mode_of(metadata));
        let stamped = known.filter(|known| known.stamp == Some(stamp));
        let unchanged = match (stamped.map(|known| &known.node), self.survey) {
            (None, _) | (_, Survey::Thorough) => false,
            (Some(Node::File { mode: known, .. }), _) => *known == mode,
            // A limit kept it out, which does not hold for the person's files.
            (Some(_), survey) => matches!(survey, Survey::Quick),
        };
        if !unchanged {
            let file = FileToRead { path: path(), mode, stamp };
            self.found.lock().to_read.push(file);
        }
    }

    fn settle(&self, known: Option<&Record>, path: RelPath, node: Node) {
        if known.is_none_or(|known| known.node != node) {
            self.found.lock().settled.push((path, Some(node)));
        }
    }
}
