//! `.gitignore` rules, stacked folder by folder.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use bstr::ByteSlice;
use cap_std::fs::Dir;
use gix::glob::pattern::Case;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pidesk_confined::read_optional;
use pidesk_record::workspace::IgnoreSyntax;

use crate::{names::spelled_by_git, text};

pub(crate) const GIT: &str = ".git";
pub(crate) const GITIGNORE: &str = ".gitignore";
const MAX_IGNORE_FILE_BYTES: u64 = 1024 * 1024;

/// A file that is missing, or is not a small regular file, holds no patterns.
pub(crate) fn read_patterns(dir: &Dir, path: impl AsRef<Path>) -> Vec<String> {
    patterns_in(&read_optional(dir, path, MAX_IGNORE_FILE_BYTES).unwrap_or_default())
}

pub(crate) fn patterns_in(bytes: &[u8]) -> Vec<String> {
    let is_pattern = |line: &&str| !line.trim().is_empty() && !line.starts_with('#');
    text::decode(bytes).lines().filter(is_pattern).map(str::to_owned).collect()
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Rules(Option<Arc<Layer>>);

#[derive(Debug)]
struct Layer {
    folder: PathBuf,
    matcher: Matcher,
    above: Rules,
}

impl Rules {
    /// The rules inside `folder`, given its own patterns. A repository starts afresh.
    pub fn inside(&self, folder: &Path, patterns: &[String], is_repository: bool) -> Self {
        self.inside_as(IgnoreSyntax::Glob, folder, patterns, is_repository)
    }

    pub fn inside_as(
        &self,
        syntax: IgnoreSyntax,
        folder: &Path,
        patterns: &[String],
        is_repository: bool,
    ) -> Self {
        let above = if is_repository { Self::default() } else { self.clone() };
        if patterns.is_empty() {
            return above;
        }
        let matcher = Matcher::new(syntax, patterns);
        Self(Some(Arc::new(Layer { folder: folder.into(), matcher, above })))
    }

    /// Judges the path itself, not the folders above it.
    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        std::iter::successors(self.0.as_deref(), |layer| layer.above.0.as_deref())
            .find_map(|it| it.matcher.ignores(path.strip_prefix(&it.folder).ok()?, is_folder))
            .unwrap_or(false)
    }
}

#[derive(Debug)]
enum Matcher {
    Glob(Gitignore),
    Git(gix::ignore::Search, Case),
}

impl Matcher {
    fn new(syntax: IgnoreSyntax, patterns: &[String]) -> Self {
        let git = || gix::ignore::Search::from_overrides(patterns, Default::default());
        match syntax {
            IgnoreSyntax::Git => Self::Git(git(), Case::Sensitive),
            IgnoreSyntax::GitAnyCase => Self::Git(git(), Case::Fold),
            IgnoreSyntax::Glob => {
                let mut builder = GitignoreBuilder::new(".");
                for pattern in patterns {
                    // Like git, carry on past a malformed pattern.
                    let _ = builder.add_line(None, pattern);
                }
                Self::Glob(builder.build().unwrap_or_else(|_| Gitignore::empty()))
            }
        }
    }

    /// `None` if no pattern matches.
    fn ignores(&self, path: &Path, is_folder: bool) -> Option<bool> {
        match self {
            Self::Glob(globs) => {
                let verdict = globs.matched(path, is_folder);
                (!verdict.is_none()).then(|| verdict.is_ignore())
            }
            Self::Git(search, case) => {
                // The patterns are text, so bytes that are not must be replaced here as they were there.
                let path = spelled_by_git(path);
                let path = path.to_str_lossy();
                let path = path.as_bytes().as_bstr();
                let found = search.pattern_matching_relative_path(path, Some(is_folder), *case)?;
                Some(!found.pattern.is_negative())
            }
        }
    }
}
