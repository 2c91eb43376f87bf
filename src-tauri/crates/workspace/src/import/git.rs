//! Reads a repository's files directly. Running git would let the project's config run programs.
//!
//! Every repository, be it a linked worktree or a submodule, is copied as a plain `.git` folder
//! that stands alone, since the sandbox cannot follow a pointer back to the host.

use std::path::{Path, PathBuf};

use pidesk_protocol::workspace::LeftOut;

use super::{
    Selected,
    gather::gather,
    git_config::portable_config,
    git_index::{Tracked, read_index},
    transfer::Transfer,
};
use crate::{
    Cancel,
    error::{At, Result},
    files::{open_host_folder, read_optional, write_atomically},
    rules::{GIT, read_patterns},
    text,
};

const MAX_GIT_FILE_BYTES: u64 = 512 * 1024 * 1024;
/// Git's own limit on stores that borrow from one another.
const MAX_ALTERNATE_DEPTH: usize = 5;
/// What a linked worktree shares with the main one.
const SHARED: [&str; 8] =
    ["hooks", "info", "lfs", "logs/refs", "objects", "packed-refs", "refs", "shallow"];
/// These point back at the host, are copied in another way, or are the configuration.
const NOT_COPIED: [&str; 8] = [
    "commondir",
    "config",
    "config.worktree",
    "gitdir",
    "locked",
    "modules",
    "objects/info/alternates",
    "worktrees",
];

#[derive(Debug)]
pub(super) struct Repository {
    /// Holds `HEAD` and the index.
    own: PathBuf,
    /// Holds objects, refs and config. The same as `own` except in a linked worktree.
    common: PathBuf,
}

/// The nearest repository at or above `folder`, with its top folder.
pub(super) fn enclosing(folder: &Path) -> Option<(&Path, Repository)> {
    folder.ancestors().find_map(|top| Some((top, Repository::at(top)?)))
}

/// The person's own `core.excludesFile`.
pub(super) fn personal_patterns() -> Vec<String> {
    let file = ignore::gitignore::gitconfig_excludes_path();
    file.and_then(|file| patterns_in(&dunce::canonicalize(file).ok()?)).unwrap_or_default()
}

fn patterns_in(file: &Path) -> Option<Vec<String>> {
    Some(read_patterns(&open_host_folder(file.parent()?).ok()?, file.file_name()?))
}

fn read(folder: &Path, name: &str) -> Option<Vec<u8>> {
    read_optional(&open_host_folder(folder).ok()?, name, MAX_GIT_FILE_BYTES)
}

fn read_text(folder: &Path, name: &str) -> Option<String> {
    Some(text::decode(&read(folder, name)?).trim().to_owned())
}

impl Repository {
    pub fn at(folder: &Path) -> Option<Self> {
        let own = match read_text(folder, GIT) {
            Some(pointer) => folder.join(pointer.strip_prefix("gitdir:")?.trim()),
            None => folder.join(GIT),
        };
        let common = read_text(&own, "commondir").map_or_else(|| own.clone(), |to| own.join(to));
        // So that a pointer cannot draw any other kind of folder into the copy.
        let is_repository = own.join("HEAD").is_file() && common.join("objects").is_dir();
        is_repository.then_some(Self { own, common })
    }

    pub fn head(&self) -> Option<String> {
        let head = read_text(&self.own, "HEAD")?;
        let commit = match head.strip_prefix("ref: ") {
            None => head,
            Some(name) => read_text(&self.common, name).or_else(|| {
                let packed = read_text(&self.common, "packed-refs")?;
                let mut refs = packed.lines().filter_map(|line| line.split_once(' '));
                refs.find(|(_, packed)| *packed == name).map(|(commit, _)| commit.to_owned())
            })?,
        };
        Some(commit).filter(|id| matches!(id.len(), 40 | 64) && hex::decode(id).is_ok())
    }

    pub fn excluded_patterns(&self) -> Vec<String> {
        patterns_in(&self.common.join("info/exclude")).unwrap_or_default()
    }

    /// `top` is put before each path.
    pub fn tracked(&self, top: &Path) -> Tracked {
        let config = read_text(&self.common, "config").unwrap_or_default().to_lowercase();
        let is_sha256 =
            config.lines().any(|it| it.contains("objectformat") && it.contains("sha256"));
        let paths = read_index(&|name| read(&self.own, name), if is_sha256 { 32 } else { 20 });
        Tracked::new(top, paths.unwrap_or_default())
    }

    /// `folder` is where the repository's top lies in the project.
    pub fn plan_copy(&self, folder: &Path, cancel: &Cancel) -> Result<GitCopy> {
        let is_copied = |path: &Path| {
            !NOT_COPIED.iter().any(|name| path == Path::new(name))
                && path.extension().is_none_or(|extension| extension != "lock")
        };
        let mut parts = vec![Part::new(&self.own, "", is_copied, cancel)?];
        if self.common != self.own {
            let is_shared = |path: &Path| {
                SHARED
                    .iter()
                    .any(|name| path.starts_with(name) || Path::new(name).starts_with(path))
            };
            parts.push(Part::new(&self.common, "", |it| is_shared(it) && is_copied(it), cancel)?);
        }
        for store in borrowed_stores(&self.common.join("objects"), MAX_ALTERNATE_DEPTH) {
            parts.push(Part::new(&store, "objects", is_object, cancel)?);
        }
        let config = [read(&self.common, "config"), read(&self.own, "config.worktree")];
        let config = config.into_iter().flatten().flat_map(|it| portable_config(&it));
        // Git for Windows converts line ends by a setting of its own, outside the repository.
        let system = if cfg!(windows) { "[core]\n\tautocrlf = input\n" } else { "" };
        let config = system.bytes().chain(config).collect();
        Ok(GitCopy { path: folder.join(GIT), parts, config })
    }
}

/// The object stores that a `git clone --shared` or `--reference` depends on.
fn borrowed_stores(objects: &Path, depth: usize) -> Vec<PathBuf> {
    let listed = read_text(objects, "info/alternates").filter(|_| depth > 0).unwrap_or_default();
    let stores =
        listed.lines().map(|line| objects.join(line)).filter(|it| it.join("pack").is_dir());
    stores.flat_map(|store| borrowed_stores(&store, depth - 1).into_iter().chain([store])).collect()
}

fn is_object(path: &Path) -> bool {
    let top = path.iter().next().and_then(|name| name.to_str()).unwrap_or_default();
    top == "pack" || (top.len() == 2 && hex::decode(top).is_ok())
}

#[derive(Debug)]
pub(super) struct GitCopy {
    /// The `.git` folder, relative to the project.
    path: PathBuf,
    parts: Vec<Part>,
    config: Vec<u8>,
}

#[derive(Debug)]
struct Part {
    from: PathBuf,
    into: &'static str,
    items: Vec<Selected>,
}

impl Part {
    fn new(
        from: &Path,
        into: &'static str,
        wanted: impl Fn(&Path) -> bool + Sync,
        cancel: &Cancel,
    ) -> Result<Self> {
        let (items, _) = gather(&open_host_folder(from)?, wanted, cancel)?;
        Ok(Self { from: from.into(), into, items })
    }
}

impl GitCopy {
    pub fn items(&self) -> impl Iterator<Item = &Selected> {
        self.parts.iter().flat_map(|part| &part.items)
    }

    /// Returns what could not be copied.
    pub fn copy(&self, project: &cap_std::fs::Dir, transfer: &Transfer) -> Result<Vec<LeftOut>> {
        let create = |path: &Path| {
            project.create_dir_all(path).and_then(|()| project.open_dir(path)).at(path.display())
        };
        let mut missed = Vec::new();
        for Part { from, into, items } in &self.parts {
            let into = self.path.join(into);
            for mut file in transfer.copy_all(&open_host_folder(from)?, &create(&into)?, items)? {
                file.path = format!("{}/{}", crate::names::show_path(&into), file.path);
                missed.push(file);
            }
        }
        write_atomically(&create(&self.path)?, "config".as_ref(), &self.config, None)
            .at(self.path.display())?;
        Ok(missed)
    }
}
