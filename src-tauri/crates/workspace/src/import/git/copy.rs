//! The sandbox's `.git`, built from the parts that are known to be needed and harmless.
//!
//! Every repository, be it a linked worktree or a submodule, becomes a plain `.git` folder that
//! stands alone, since the sandbox cannot follow a pointer back to the host.

use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use pidesk_protocol::workspace::{FileKind, LeftOut};

use super::{
    Reading, Repository,
    attributes::{self, INFO_ATTRIBUTES, PERSONAL_ATTRIBUTES},
    conversions::{self, Converted, FILTER_SCRIPT, LFS_OBJECTS},
    read_patterns,
    refs::Refs,
    sandbox_config,
};
use crate::{
    Cancel,
    error::{At, Result},
    files::open_host_folder,
    import::{Selected, gather::gather, transfer::Transfer},
    names::show_path,
    rules::GIT,
};

/// A worktree's own: the index, and a merge, rebase, cherry-pick or bisection that is under way.
const OWN: [&str; 11] = [
    "BISECT_EXPECTED_REV",
    "BISECT_LOG",
    "BISECT_NAMES",
    "BISECT_START",
    "BISECT_TERMS",
    "MERGE_HEAD",
    "index",
    "info/sparse-checkout",
    "rebase-apply",
    "rebase-merge",
    "sequencer",
];
/// The other half of a split index.
const SHARED_INDEX: &str = "sharedindex.";
/// A rebase keeps the options that it was started with, and this one would make it sign.
const SIGNING_OPTION: &str = "gpg_sign_opt";
/// What worktrees share: what git-annex's links lead to, and where history was cut off.
const SHARED: [&str; 2] = ["annex/objects", "shallow"];
const PACK_EXTENSIONS: [&str; 5] = ["idx", "mtimes", "pack", "promisor", "rev"];
const EXCLUDE: &str = "info/exclude";
const FOLDERS: [&str; 4] = ["hooks", "info", "refs/heads", "refs/tags"];

#[derive(Debug)]
pub(in crate::import) struct GitCopy {
    /// The repository's top, relative to the project.
    folder: PathBuf,
    parts: Vec<Part>,
    /// By path in the `.git`.
    written: Vec<(PathBuf, Vec<u8>)>,
    info_attributes: Vec<u8>,
    converted: Vec<Converted>,
}

/// Files that are copied as they are.
#[derive(Debug)]
struct Part {
    from: PathBuf,
    into: &'static str,
    items: Vec<Selected>,
}

impl GitCopy {
    /// `files` are the repository's own among those copied, sorted, from its top.
    pub fn plan(
        repository: &Repository,
        folder: &Path,
        files: &[&Path],
        cancel: &Cancel,
    ) -> Result<Self> {
        let store = repository.store.to_thread_local();
        // Before the objects are listed, so that none points at a newer one.
        let mut written = Refs::read_all(&store)?.into_files();
        let [personal_attributes, info_attributes] = attributes::for_sandbox(repository)?;
        let config = sandbox_config::build(&repository.config).reading("git's configuration")?;
        written.extend([
            ("config".into(), config),
            (EXCLUDE.into(), exclude(repository)?),
            (PERSONAL_ATTRIBUTES.into(), personal_attributes),
            (FILTER_SCRIPT.into(), include_str!("filter.sh").replace('\r', "").into()),
        ]);

        let mut parts = vec![
            Part::new(store.git_dir(), "", is_own, cancel)?,
            Part::new(store.common_dir(), "", |path| is_among(path, &SHARED), cancel)?,
        ];
        let objects = repository.shared("objects");
        let borrowed = store.objects.store_ref().alternate_db_paths().reading(objects.display())?;
        for objects in [objects].into_iter().chain(borrowed).filter(|it| it.is_dir()) {
            parts.push(Part::new(&objects, "objects", is_object, cancel)?);
        }
        let large_files = repository.shared(LFS_OBJECTS);
        if large_files.is_dir() {
            parts.push(Part::new(&large_files, LFS_OBJECTS, is_named_by_hash, cancel)?);
        }
        let converted = conversions::find(repository, files)?;
        Ok(Self { folder: folder.into(), parts, written, info_attributes, converted })
    }

    /// The size of each file that will be copied.
    pub fn sizes(&self) -> impl Iterator<Item = u64> {
        let items = self.parts.iter().flat_map(|part| &part.items);
        let files = items.filter(|item| item.kind != FileKind::Folder).map(|file| file.bytes);
        files.chain(self.converted.iter().filter_map(Converted::stored_bytes))
    }

    /// Follows the copy of the project's files. Returns what could not be copied.
    pub fn copy(&self, project: &Dir, transfer: &Transfer) -> Result<Vec<LeftOut>> {
        let git = self.folder.join(GIT);
        let create = |path: &Path| {
            project.create_dir_all(path).and_then(|()| project.open_dir(path)).at(path.display())
        };
        let mut missed = Vec::new();
        for Part { from, into, items } in &self.parts {
            let into = git.join(into);
            for mut file in transfer.copy_all(&open_host_folder(from)?, &create(&into)?, items)? {
                file.path = format!("{}/{}", show_path(&into), file.path);
                missed.push(file);
            }
        }
        for folder in FOLDERS {
            create(&git.join(folder))?;
        }
        let top = create(&Path::new(".").join(&self.folder))?;
        let pins = conversions::protect(&self.converted, &top, transfer)?;
        let attributes = (INFO_ATTRIBUTES.into(), [self.info_attributes.clone(), pins].concat());
        for (path, content) in self.written.iter().chain([&attributes]) {
            let path = git.join(path);
            if !content.is_empty() {
                create(path.parent().unwrap_or(&git))?;
                project.write(&path, content).at(path.display())?;
            }
        }
        Ok(missed)
    }
}

impl Part {
    fn new(
        from: &Path,
        into: &'static str,
        wanted: impl Fn(&Path) -> bool + Sync,
        cancel: &Cancel,
    ) -> Result<Self> {
        let (mut items, _) = gather(&open_host_folder(from)?, wanted, cancel)?;
        // A link would lead nowhere, or have a file that is written later land in its target.
        items.retain(|item| item.kind != FileKind::Link);
        Ok(Self { from: from.into(), into, items })
    }
}

/// A project could name any file of the person's as a list of patterns, or link to one. That is
/// obeyed, but is not shown to the model.
fn exclude(repository: &Repository) -> Result<Vec<u8>> {
    let Repository { config, top, .. } = repository;
    let personal = config.excludes_file(top)?;
    let personal = personal.filter(|_| !config.is_set_by_repository("core.excludesFile"));
    let is_linked = ["info", EXCLUDE].iter().any(|path| repository.shared(path).is_symlink());
    let own = (!is_linked).then(|| repository.shared(EXCLUDE));
    let patterns = read_patterns(personal.into_iter().chain(own))?;
    Ok(patterns.into_iter().flat_map(|pattern| (pattern + "\n").into_bytes()).collect())
}

/// Whether `path` is one of `names`, inside one, or on the way to one.
fn is_among(path: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| path.starts_with(name) || Path::new(name).starts_with(path))
}

fn is_own(path: &Path) -> bool {
    (is_among(path, &OWN) && !path.ends_with(SIGNING_OPTION))
        || path.to_str().is_some_and(|path| path.starts_with(SHARED_INDEX))
}

fn is_object(path: &Path) -> bool {
    let names: Vec<_> = path.iter().map(|name| name.to_str().unwrap_or("?")).collect();
    match names[..] {
        ["pack"] => true,
        ["pack", name] => {
            name.rsplit_once('.').is_some_and(|(_, end)| PACK_EXTENSIONS.contains(&end))
        }
        _ => is_named_by_hash(path),
    }
}

fn is_named_by_hash(path: &Path) -> bool {
    path.iter().all(|name| hex::decode(name.as_encoded_bytes()).is_ok())
}
