//! The paths by which an `includeIf "gitdir:…"` can name a repository.
//!
//! Git tries the real path, and the one that the shell took to get there. A session knows only the
//! real one, so links to it are looked for where the conditions point.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use bstr::ByteSlice;
use gix::{config::File, path::env};

use super::reading::expanding;

/// Enough for a link at `CLIENT/PROJECT` in the folder that a condition names.
const SEARCHED_LEVELS: usize = 2;

/// The spellings of `git_dir` that lead through a link.
pub(super) fn through_links(config: &File, git_dir: &Path) -> BTreeSet<PathBuf> {
    let Ok(real) = dunce::canonicalize(git_dir) else { return BTreeSet::new() };
    let home = env::home_dir();
    let mut starts = Vec::new();
    for folder in named_folders(config, home.as_deref()) {
        // Listing what lies in the home folder would have macOS ask for permission.
        let is_broad = home.as_ref().is_some_and(|home| home.starts_with(&folder));
        find_links(&folder, if is_broad { 1 } else { SEARCHED_LEVELS }, &mut starts);
        starts.push(folder);
    }
    let spell = |mut start: PathBuf| {
        start.extend(real.strip_prefix(dunce::canonicalize(&start).ok()?).ok()?);
        (start != real).then_some(start)
    };
    starts.into_iter().filter_map(spell).collect()
}

/// For each condition, the last folder on its way that exists, so one before any wildcard. The
/// home folder stands in for a pattern that can start anywhere.
fn named_folders(config: &File, home: Option<&Path>) -> BTreeSet<PathBuf> {
    let sections = config.sections_by_name("includeIf").into_iter().flatten();
    let folders = sections.filter_map(|section| {
        let condition = section.header().subsection_name()?;
        let pattern = condition.strip_prefix(b"gitdir:").or(condition.strip_prefix(b"gitdir/i:"))?;
        let path = match pattern.strip_prefix(b"./") {
            Some(rest) => section.meta().path.as_ref()?.with_file_name(rest.to_path().ok()?),
            None => gix::config::Path::from(pattern.as_bstr().to_owned())
                .interpolate(expanding(home))
                .ok()?,
        };
        let start = if path.has_root() { &path } else { home? };
        start.ancestors().find(|folder| folder.is_dir()).map(Path::to_owned)
    });
    folders.collect()
}

fn find_links(folder: &Path, levels: usize, links: &mut Vec<PathBuf>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.file_type() {
            Ok(kind) if kind.is_symlink() => links.push(entry.path()),
            Ok(kind) if kind.is_dir() && levels > 1 => find_links(&entry.path(), levels - 1, links),
            _ => {}
        }
    }
}
