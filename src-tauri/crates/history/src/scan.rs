//! A parallel walk that finds where the workspace differs from the newest checkpoint. It reads no content.

use std::{io, path::Path};

use cap_std::fs::{Dir, Metadata};
use parking_lot::Mutex;
use pidesk_confined::{
    Entry, Kind, RelPath, Stamp, Tree, Visitor, Watch, is_possible_name, link_target, mode_of, walk,
};
use pidesk_record::changes::NotCoveredReason;

use crate::{manifest::Head, node::Node};

/// Bounds the folders held open at once.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy)]
pub(crate) enum Survey<'a> {
    Quick,
    /// Reads every file: a write through mmap changes no timestamp.
    Thorough,
    /// As `Quick`, but at and under these paths are the person's files, which no limit applies to.
    Intake(&'a [RelPath]),
}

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

/// The node of a folder that is not to be looked into.
type LeftOut<'a> = &'a (dyn Fn(&RelPath) -> Option<Node> + Sync);

pub(crate) fn scan(
    tree: &Tree,
    head: &mut Head,
    watch: &mut Watch,
    survey: Survey,
    left_out: LeftOut,
) -> io::Result<Scan> {
    watch.before_scan(tree.root());
    let scanner = Scanner { head, watch, survey, left_out, found: Mutex::default() };
    let listed = walk(tree.root(), Path::new(""), Folder::default(), &scanner, &|| false);
    let mut scan = scanner.found.into_inner();
    scan.settled.extend(head.take_unseen().map(|path| (path, None)));
    listed.map(|()| scan)
}

struct Scanner<'a> {
    head: &'a Head,
    watch: &'a Watch,
    survey: Survey<'a>,
    left_out: LeftOut<'a>,
    found: Mutex<Scan>,
}

/// Its node is not known until the walk has tried to list it.
#[derive(Default)]
struct Folder {
    path: RelPath,
    mode: u32,
    depth: usize,
}

impl Visitor<Metadata> for Scanner<'_> {
    type Scope = Folder;

    fn before_listing(&self, folder: &Folder, dir: &Dir) {
        self.watch.cover(&folder.path, dir);
    }

    fn enter(&self, folder: Folder, _: &Dir, _: &Path, _: &[Entry<Metadata>]) -> Folder {
        if !folder.path.is_root() {
            self.settle(&folder.path, Node::Folder { mode: folder.mode });
        }
        folder
    }

    fn visit(
        &self,
        above: &Folder,
        dir: &Dir,
        _: &Path,
        entry: &Entry<Metadata>,
    ) -> Option<Folder> {
        let (path, depth) = (above.path.join(&entry.name), above.depth + 1);
        let node = match entry.kind {
            _ if !is_possible_name(&entry.name) => Node::uncovered(NotCoveredReason::Unsupported),
            Kind::File => {
                self.file(path, &entry.detail);
                return None;
            }
            Kind::Folder if depth > MAX_DEPTH => Node::uncovered(NotCoveredReason::TooDeep),
            Kind::Folder => match (self.left_out)(&path) {
                Some(node) => node,
                None => return Some(Folder { path, mode: mode_of(&entry.detail), depth }),
            },
            Kind::Link => match link_target(dir, &entry.name) {
                Ok(target) => Node::Link { target },
                Err(_) => Node::uncovered(NotCoveredReason::Unreadable),
            },
            Kind::Special => Node::uncovered(NotCoveredReason::Special),
        };
        self.settle(&path, node);
        None
    }

    fn unreadable(&self, folder: Folder, _: &Path) {
        self.watch.miss_a_folder();
        self.settle(&folder.path, Node::uncovered(NotCoveredReason::Unreadable));
    }
}

impl Scanner<'_> {
    fn file(&self, path: RelPath, metadata: &Metadata) {
        let (stamp, mode) = (Stamp::of(metadata), mode_of(metadata));
        let stamped = self.head.see(&path).filter(|known| known.stamp == Some(stamp));
        let unchanged = match (stamped.map(|known| &known.node), self.survey) {
            (None, _) | (_, Survey::Thorough) => false,
            (Some(Node::File { mode: known, .. }), _) => *known == mode,
            // A limit kept it out, which does not hold for the person's files.
            (Some(_), survey) => matches!(survey, Survey::Quick),
        };
        if !unchanged {
            self.found.lock().to_read.push(FileToRead { path, mode, stamp });
        }
    }

    fn settle(&self, path: &RelPath, node: Node) {
        if self.head.see(path).is_none_or(|known| known.node != node) {
            self.found.lock().settled.push((path.clone(), Some(node)));
        }
    }
}
