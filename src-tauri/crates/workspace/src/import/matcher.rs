use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use pidesk_record::workspace::IgnoreRules;

use crate::{names::show_path, rules::Rules};

/// Applies the rules captured at import, whatever has become of the `.gitignore` files since.
#[derive(Clone, Debug, Default)]
pub struct IgnoreMatcher {
    prefix: PathBuf,
    by_folder: HashMap<PathBuf, Rules>,
    kept: BTreeSet<PathBuf>,
    git_folders: Vec<PathBuf>,
}

impl IgnoreMatcher {
    pub fn new(rules: &IgnoreRules) -> Self {
        let mut matcher = Self {
            prefix: rules.prefix.clone().into(),
            by_folder: HashMap::new(),
            kept: rules.kept.iter().map(PathBuf::from).collect(),
            git_folders: rules.git_folders.iter().map(PathBuf::from).collect(),
        };
        let mut folders: Vec<_> = rules.folders.iter().collect();
        folders.sort_by_key(|folder| folder.path.len());
        for folder in folders {
            let path = Path::new(&folder.path);
            let above = matcher.rules_in(path).cloned().unwrap_or_default();
            let inside =
                above.inside_as(folder.syntax, path, &folder.patterns, folder.is_repository);
            matcher.by_folder.insert(path.to_owned(), inside);
        }
        matcher
    }

    /// `path` is relative to the project. Everything beneath an ignored folder is ignored too, so
    /// a walk can skip it.
    pub fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        let full = self.prefix.join(path);
        let inside_project = full.ancestors().take(path.iter().count());
        let matched = inside_project.enumerate().any(|(height, part)| {
            let rules = part.parent().and_then(|folder| self.rules_in(folder));
            rules.is_some_and(|rules| rules.ignores(part, is_folder || height > 0))
        });
        (matched && !self.is_kept(show_path(path).into()))
            || self.git_folders.iter().any(|folder| Path::new(&show_path(path)).starts_with(folder))
    }

    fn rules_in(&self, folder: &Path) -> Option<&Rules> {
        folder.ancestors().find_map(|folder| self.by_folder.get(folder))
    }

    fn is_kept(&self, path: PathBuf) -> bool {
        path.ancestors().any(|part| self.kept.contains(part))
            || self.kept.range(path.clone()..).next().is_some_and(|next| next.starts_with(&path))
    }
}
