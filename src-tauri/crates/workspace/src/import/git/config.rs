//! The person's whole git configuration.

use std::path::{Path, PathBuf};

use bstr::BString;
use gix::{
    config::{
        Boolean, File, Source,
        file::{Metadata, includes, init},
        source::Kind,
    },
    path::env,
    refs::FullNameRef,
};

use super::{
    reading::{Reading, expanding, read_if_present},
    spellings,
};
use crate::error::Result;

const WHAT: &str = "git's configuration";

pub(super) struct Config(pub File);

impl Config {
    /// Outside any repository.
    pub fn personal() -> Result<Self> {
        Self::load(personal_files(), Default::default())
    }

    /// Put together here because `gix` alone judges `includeIf` without a reftable's branch or a
    /// linked worktree's own folder. What git reads depends on the path that it was reached by, so
    /// this gives the fullest reading, and the others.
    pub fn of(
        repository: &gix::Repository,
        branch: Option<&FullNameRef>,
    ) -> Result<(Self, Vec<Self>)> {
        let mut files = personal_files();
        files.push((Source::Local, repository.common_dir().join("config")));
        let git_dir = repository.git_dir();
        if repository.config_snapshot().boolean("extensions.worktreeConfig") == Some(true) {
            files.push((Source::Worktree, git_dir.join("config.worktree")));
        }
        let reached_by = |path: &Path| {
            let context =
                includes::conditional::Context { git_dir: Some(path), branch_name: branch };
            Self::load(files.clone(), context)
        };
        let (mut fullest, mut others) = (reached_by(git_dir)?, Vec::new());
        for path in spellings::through_links(&fullest.0, git_dir) {
            let mut other = reached_by(&path)?;
            if other.0.num_values() > fullest.0.num_values() {
                std::mem::swap(&mut other, &mut fullest);
            }
            others.push(other);
        }
        Ok((fullest, others))
    }

    fn load(
        files: Vec<(Source, PathBuf)>,
        conditions: includes::conditional::Context,
    ) -> Result<Self> {
        let flat = init::Options { includes: includes::Options::no_follow(), ..Default::default() };
        let mut all = File::default();
        for (source, path) in files {
            let (mut text, place) = (read_if_present(&path)?, Metadata::from(source).at(&path));
            let file = File::from_bytes_owned(&mut text, place, flat).reading(path.display())?;
            all.append(file).reading(path.display())?;
        }
        if let Some(variables) = File::from_env(flat).reading(WHAT)? {
            all.append(variables).reading(WHAT)?;
        }
        // Last, since a condition in one file may ask about a remote in another.
        let home = env::home_dir();
        let includes = includes::Options::follow(expanding(home.as_deref()), conditions);
        all.resolve_includes(init::Options { includes, ..flat }).reading(WHAT)?;
        Ok(Self(all))
    }

    /// The value that wins. A key with no `=` is true.
    pub fn value(&self, key: &str) -> Option<BString> {
        self.0.string_implicit(key).map(|value| value.unwrap_or_else(|| "true".into()))
    }

    pub fn is_true(&self, key: &str) -> bool {
        matches!(self.0.boolean(key), Ok(Some(true)))
    }

    pub fn is(&self, key: &str, word: &str) -> bool {
        self.value(key).is_some_and(|value| value.eq_ignore_ascii_case(word.as_bytes()))
    }

    /// Whether the winning value comes with the project, and so perhaps not from the person.
    pub fn is_set_by_repository(&self, key: &str) -> bool {
        let found = self.0.raw_value_with_section(key);
        found.is_ok_and(|(_, section)| section.meta().source.kind() == Kind::Repository)
    }

    pub fn ignores_case(&self) -> bool {
        self.is_true("core.ignoreCase")
    }

    /// Whether a text file is checked out with CRLF where no attribute says.
    pub fn checks_out_crlf(&self) -> bool {
        let by_eol = self.is("core.eol", "crlf") || (cfg!(windows) && !self.is("core.eol", "lf"));
        self.is_true("core.autocrlf") || (by_eol && !self.is("core.autocrlf", "input"))
    }

    pub fn excludes_file(&self, top: &Path) -> Result<Option<PathBuf>> {
        self.file("core.excludesFile", "ignore", top)
    }

    pub fn attributes_file(&self, top: &Path) -> Result<Option<PathBuf>> {
        self.file("core.attributesFile", "attributes", top)
    }

    fn file(&self, key: &str, default_name: &str, top: &Path) -> Result<Option<PathBuf>> {
        let Some(path) = self.0.path(key) else {
            return Ok(env::xdg_config(default_name, &mut env::var));
        };
        if path.is_empty() {
            return Ok(None);
        }
        let home = env::home_dir();
        Ok(Some(top.join(path.interpolate(expanding(home.as_deref())).reading(key)?)))
    }
}

/// Weakest first.
fn personal_files() -> Vec<(Source, PathBuf)> {
    let chosen = || env::var("GIT_CONFIG_SYSTEM").map(PathBuf::from);
    let system = chosen().or_else(|| system_file("gitconfig"));
    let system = system.filter(|_| !is_switched_on("GIT_CONFIG_NOSYSTEM"));
    let located = |source: &Source| Some((*source, source.storage_location(&mut env::var)?));
    let global = Kind::Global.sources().iter().filter_map(located);
    system.map(|path| (Source::System, path)).into_iter().chain(global).collect()
}

/// In the `etc` nearest above the git on `PATH`, as in Homebrew's prefix. `gix` would run git to ask.
pub(super) fn system_file(name: &str) -> Option<PathBuf> {
    let program = format!("git{}", std::env::consts::EXE_SUFFIX);
    let folders = env::var("PATH").unwrap_or_default();
    let holds_git = |folder: &PathBuf| folder.is_absolute() && folder.join(&program).is_file();
    let installed = std::env::split_paths(&folders).find(holds_git).unwrap_or_else(|| "/".into());
    installed.ancestors().map(|prefix| prefix.join("etc").join(name)).find(|file| file.is_file())
}

pub(super) fn is_switched_on(variable: &str) -> bool {
    env::var(variable).is_some_and(|value| Boolean::try_from(value).is_ok_and(|value| value.0))
}
