//! The changed files as a tree.

use std::{collections::HashSet, ops::Range, sync::Arc};

use super::File;

#[derive(Debug, PartialEq)]
pub enum TreeRow {
    /// Folders with nothing else in them share a row. `files` are indexes.
    Folder {
        path: String,
        name: String,
        depth: usize,
        files: Range<usize>,
    },
    File {
        index: usize,
        depth: usize,
    },
    /// Before the files that must be named.
    Apart,
}

/// Puts a folder's folders before its files.
pub fn order(path: &str) -> String {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let folders = folder.split('/').filter(|it| !it.is_empty()).flat_map(|it| ["\u{1}", it, "\0"]);
    folders.chain(["\u{2}", name]).collect()
}

pub fn rows(files: &[Arc<File>], closed: &HashSet<String>) -> Vec<TreeRow> {
    let ordinary = files.partition_point(|file| file.change.apart.is_none());
    let mut tree = Tree { files, closed, rows: Vec::new() };
    tree.add(0..ordinary, 0, 0);
    tree.rows.extend((ordinary < files.len()).then_some(TreeRow::Apart));
    tree.rows.extend((ordinary..files.len()).map(|index| TreeRow::File { index, depth: 0 }));
    tree.rows
}

struct Tree<'a> {
    files: &'a [Arc<File>],
    closed: &'a HashSet<String>,
    rows: Vec<TreeRow>,
}

impl Tree<'_> {
    /// The paths of `within` share their first `start` bytes.
    fn add(&mut self, mut within: Range<usize>, start: usize, depth: usize) {
        let files = self.files;
        while let Some(index) = within.next() {
            let path = &files[index].change.path;
            let mut folders = path[start..].match_indices('/').map(|(at, _)| &path[..=start + at]);
            let Some(outer) = folders.next() else {
                self.rows.push(TreeRow::File { index, depth });
                continue;
            };
            let end = index
                + files[index..within.end].partition_point(|it| it.change.path.starts_with(outer));
            let last = &files[end - 1].change.path;
            let folder = folders.rfind(|it| last.starts_with(it)).unwrap_or(outer);
            let name = folder[start..folder.len() - 1].to_owned();
            self.rows.push(TreeRow::Folder {
                path: folder.to_owned(),
                name,
                depth,
                files: index..end,
            });
            if !self.closed.contains(folder) {
                self.add(index..end, folder.len(), depth + 1);
            }
            within.start = end;
        }
    }
}
