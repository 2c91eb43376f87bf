//! `.gitignore` rules, stacked folder by folder.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{files::read_optional, text};

pub(crate) const GIT: &str = ".git";
pub(crate) const GITIGNORE: &str = ".gitignore";
const MAX_IGNORE_FILE_BYTES: u64 = 1024 * 1024;

/// A file that is missing, or is not a small regular file, holds no patterns.
pub(crate) fn read_patterns(dir: &Dir, path: impl AsRef<Path>) -> Vec<String> {
    let bytes = read_optional(dir, path, MAX_IGNORE_FILE_BYTES).unwrap_or_default();
    let is_pattern = |line: &&str| !line.trim().is_empty() && !line.starts_with('#');
    text::decode(&bytes).lines().filter(is_pattern).map(str::to_owned).collect()
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Rules(Option<Arc<Layer>>);

#[derive(Debug)]
struct Layer {
    folder: PathBuf,
    matcher: Gitignore,
    above: Rules,
}

impl Rules {
    /// The rules inside `folder`, given its own patterns. A repository starts afresh.
    pub fn inside(&self, folder: &Path, patterns: &[String], is_repository: bool) -> Self {
        let above = if is_repository { Self::default() } else { self.clone() };
        if patterns.is_empty() {
            return above;
        }
        let mut builder = GitignoreBuilder::new(".");
        for pattern in patterns {
            // Like git, carry on past a malformed pattern.
            let _ = builder.add_line(None, pattern);
        }
        match builder.build() {
            Ok(matcher) => Self(Some(Arc::new(Layer { folder: folder.into(), matcher, above }))),
            Err(_) => above,
        }
    }

    /// Judges the path itself, not the folders above it.
    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        std::iter::successors(self.0.as_deref(), |layer| layer.above.0.as_deref())
            .filter_map(|layer| {
                Some(layer.matcher.matched(path.strip_prefix(&layer.folder).ok()?, is_folder))
            })
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}
