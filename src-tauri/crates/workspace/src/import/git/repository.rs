//! Finding and opening a repository, and what it tracks and ignores.

use std::path::{Path, PathBuf};

use bstr::BStr;
use gix::{ThreadSafeRepository, index, sec::Trust};
use pidesk_record::workspace::IgnoreSyntax;

use super::{
    config::Config,
    reading::{Reading, read_patterns},
    refs::Refs,
};
use crate::{error::Result, names::spelled_by_git, rules::GIT};

pub(in crate::import) struct Repository {
    pub(super) top: PathBuf,
    /// Opened without the person's configuration, which is in `config`.
    pub(super) store: ThreadSafeRepository,
    pub(super) config: Config,
    /// As git reads it when reached by other paths. What any of them ignores stays out.
    other_configs: Vec<Config>,
    pub(super) index: index::File,
    /// Whether the disk, and so git, takes a name in any case for the one in the index.
    is_case_blind: bool,
}

/// The top of the nearest repository at or above `folder`.
pub(in crate::import) fn enclosing_top(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|top| is_top(top))
}

pub(in crate::import) fn is_top(folder: &Path) -> bool {
    gix::discover::is_git(&folder.join(GIT)).is_ok()
}

/// Whether `folder` is itself what a `.git` is, as a bare repository is.
pub(in crate::import) fn is_git_folder(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && gix::discover::is_git(folder).is_ok()
}

pub(in crate::import) fn head(top: &Path) -> Option<String> {
    Some(Refs::read_head(&open(top).ok()?.to_thread_local()).ok()?.commit()?.to_string())
}

/// What the person ignores everywhere, for a folder that is in no repository.
pub(in crate::import) fn personal_patterns(folder: &Path) -> Result<Vec<String>> {
    read_patterns(Config::personal()?.excludes_file(folder)?)
}

/// Trusted whoever owns it: distrust would drop its ignore rules, and protects from nothing here.
pub(super) fn open(top: &Path) -> Result<ThreadSafeRepository> {
    let options = gix::open::Options::isolated().with_enforced_trust(Trust::Full);
    ThreadSafeRepository::open_opts(top.join(GIT), options.open_path_as_is(true))
        .reading(format_args!("the git repository in {}", top.display()))
}

impl Repository {
    pub fn open(top: &Path) -> Result<Self> {
        let store = open(top)?;
        let repository = store.to_thread_local();
        let (config, other_configs) =
            Config::of(&repository, Refs::read_head(&repository)?.branch())?;
        let path = repository.git_dir().join("index");
        let index =
            index::File::at_or_default(&path, repository.object_hash(), false, Default::default())
                .reading(format_args!("git's index {}", path.display()))?;
        let is_case_blind = config.ignores_case() && top.join(GIT.to_uppercase()).exists();
        Ok(Self { top: top.into(), store, config, other_configs, index, is_case_blind })
    }

    pub fn syntax(&self) -> IgnoreSyntax {
        if self.config.ignores_case() { IgnoreSyntax::GitAnyCase } else { IgnoreSyntax::Git }
    }

    /// The rules that no `.gitignore` holds, weakest first.
    pub fn excluded_patterns(&self) -> Result<Vec<String>> {
        let mut files = Vec::new();
        for config in self.other_configs.iter().chain([&self.config]) {
            files.extend(config.excludes_file(&self.top)?);
        }
        files.dedup();
        read_patterns(files.into_iter().chain([self.shared("info/exclude")]))
    }

    /// `top` is what the paths that will be asked about start with.
    pub fn tracked(&self, top: &Path) -> Tracked {
        let mut tracked = Tracked { top: top.into(), fold: self.is_case_blind, paths: Vec::new() };
        let paths = self.index.entries().iter().map(|entry| tracked.key(entry.path(&self.index)));
        tracked.paths = paths.collect();
        tracked.paths.sort_unstable();
        tracked
    }

    /// Its own and its shared git folder, where they lie in `project` under another name than `.git`.
    pub fn git_folders_in(&self, project: &Path) -> impl Iterator<Item = PathBuf> {
        [self.store.git_dir().to_owned(), self.shared("")]
            .into_iter()
            .filter_map(move |it| {
                Some(dunce::canonicalize(it).ok()?.strip_prefix(project).ok()?.into())
            })
            .filter(|inside: &PathBuf| inside.iter().all(|name| name != GIT))
    }

    /// A path in the folder that all of the repository's worktrees share.
    pub(super) fn shared(&self, path: &str) -> PathBuf {
        self.store.common_dir.as_deref().unwrap_or(self.store.git_dir()).join(path)
    }
}

/// The paths in an index.
#[derive(Default)]
pub(in crate::import) struct Tracked {
    top: PathBuf,
    fold: bool,
    paths: Vec<Vec<u8>>,
}

impl Tracked {
    pub fn contains(&self, path: &Path) -> bool {
        self.paths.binary_search(&self.key_of(path)).is_ok()
    }

    pub fn has_any_below(&self, folder: &Path) -> bool {
        let start = [self.key_of(folder).as_slice(), b"/"].concat();
        let next = self.paths.partition_point(|path| *path < start);
        self.paths.get(next).is_some_and(|path| path.starts_with(&start))
    }

    fn key_of(&self, path: &Path) -> Vec<u8> {
        self.key(&spelled_by_git(path.strip_prefix(&self.top).unwrap_or(path)))
    }

    fn key(&self, path: &BStr) -> Vec<u8> {
        if self.fold { path.to_ascii_lowercase() } else { path.to_vec() }
    }
}
