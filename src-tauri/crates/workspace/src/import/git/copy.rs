//! The sandbox's `.git`, built from the parts that are known to be needed and harmless.
//!
//! Every repository, be it a linked worktree or a submodule, becomes a plain `.git` folder that
//! stands alone, since the sandbox cannot follow a pointer back to the host.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use cap_std::fs::Dir;
use pidesk_confined::Kind;
use pidesk_record::workspace::LeftOut;
use sha2::{Digest, Sha256};

use super::{
    Repository,
    attributes::{self, INFO_ATTRIBUTES, PERSONAL_ATTRIBUTES},
    conversions::{self, Conversions, FILTER_SCRIPT, LFS_OBJECTS},
    objects::{self, OBJECTS, is_named_by_hash, is_object},
    reading::{Reading, read_patterns},
    refs::Refs,
    sandbox_config,
    sandbox_index::{self, INDEX, IsCopy},
};
use crate::{
    Cancel,
    error::{At, Result},
    files::open_host_folder,
    import::{Selected, gather::gather, items::copy_all, transfer::Transfer},
    names::show_path,
    rules::GIT,
};

/// A worktree's own, beside its index: a merge, rebase, cherry-pick or bisection under way.
pub(super) const OWN: [&str; 10] = [
    "BISECT_EXPECTED_REV",
    "BISECT_LOG",
    "BISECT_NAMES",
    "BISECT_START",
    "BISECT_TERMS",
    "MERGE_HEAD",
    "info/sparse-checkout",
    "rebase-apply",
    "rebase-merge",
    "sequencer",
];
/// A rebase keeps the options that it was started with, and this one would make it sign.
const SIGNING_OPTION: &str = "gpg_sign_opt";
/// What worktrees share: what git-annex's links lead to, and where history was cut off.
const SHARED: [&str; 2] = ["annex/objects", SHALLOW];
pub(super) const SHALLOW: &str = "shallow";
const TAKEN: &str = "pidesk/taken";
const EXCLUDE: &str = "info/exclude";
const FOLDERS: [&str; 4] = ["hooks", "info", "refs/heads", "refs/tags"];

#[derive(Debug)]
pub(in crate::import) struct GitCopy {
    /// The repository's top, relative to the project.
    pub folder: PathBuf,
    pub(super) top: PathBuf,
    pub(super) refs: Refs,
    index: gix::index::File,
    own: Part,
    shared: Vec<Part>,
    config: Vec<u8>,
    info_attributes: Vec<u8>,
    /// By path in the `.git`.
    written: [(&'static str, Vec<u8>); 3],
    conversions: Conversions,
}

/// The project's git as it was last copied. It is kept in the `.git`, and so follows a rewind.
#[derive(PartialEq)]
pub(super) struct Taken {
    /// A digest of `HEAD` and what is staged.
    pub checkout: Vec<u8>,
    /// A digest of the settings.
    settings: Vec<u8>,
    pub refs: Vec<u8>,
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
        let refs = Refs::read_all(&store)?;
        let conversions = conversions::find(repository, files)?;
        let [personal_attributes, info_attributes] = attributes::for_sandbox(repository)?;
        let config = sandbox_config::build(&repository.config, &conversions)
            .reading("git's configuration")?;
        let written = [
            (EXCLUDE, exclude(repository)?),
            (PERSONAL_ATTRIBUTES, personal_attributes),
            (FILTER_SCRIPT, include_str!("filter.sh").replace('\r', "").into()),
        ];

        let own = Part::new(store.git_dir(), "", is_own, cancel)?;
        let mut shared =
            vec![Part::new(store.common_dir(), "", |path| is_among(path, &SHARED), cancel)?];
        let objects = repository.shared(OBJECTS);
        let borrowed = store.objects.store_ref().alternate_db_paths().reading(objects.display())?;
        for objects in [objects].into_iter().chain(borrowed).filter(|it| it.is_dir()) {
            shared.push(Part::new(&objects, OBJECTS, is_object, cancel)?);
        }
        let large_files = repository.shared(LFS_OBJECTS);
        if large_files.is_dir() {
            shared.push(Part::new(&large_files, LFS_OBJECTS, is_named_by_hash, cancel)?);
        }
        Ok(Self {
            folder: folder.into(),
            top: repository.top.clone(),
            refs,
            index: repository.index.clone(),
            own,
            shared,
            config,
            info_attributes,
            written,
            conversions,
        })
    }

    /// The size of each file that will be copied into a `.git` that has `held` already.
    pub fn sizes_beyond(&self, held: &HashSet<PathBuf>) -> impl Iterator<Item = u64> {
        let parts = self.shared.iter().chain([&self.own]);
        let items = parts.flat_map(|part| part.items.iter().filter(|it| part.is_new(it, held)));
        let files = items.filter(|item| item.kind != Kind::Folder).map(|file| file.bytes);
        files.chain(self.conversions.stored_sizes())
    }

    /// Follows the copy of the project's files. Returns what could not be copied.
    pub fn copy(&self, project: &Dir, transfer: &Transfer) -> Result<Vec<LeftOut>> {
        let place = self.folder.join(GIT);
        let (git, top) = (create(project, &place)?, create(project, &self.folder)?);
        let mut missed = self.write_content(&git, &top, &HashSet::new(), transfer)?;
        missed.extend(self.write_checkout(
            &git,
            &top,
            sandbox_index::has_size_and_time,
            transfer,
        )?);
        write_refs(&git, &self.refs)?;
        missed.iter_mut().for_each(|it| it.path = format!("{}/{}", show_path(&place), it.path));
        Ok(missed)
    }

    /// Objects other than `held`, settings, and what git needs to know of the person's `files`.
    pub(super) fn write_content(
        &self,
        git: &Dir,
        files: &Dir,
        held: &HashSet<PathBuf>,
        transfer: &Transfer,
    ) -> Result<Vec<LeftOut>> {
        let mut missed = Vec::new();
        for part in &self.shared {
            missed.extend(part.copy(git, held, transfer)?);
        }
        let protection = self.conversions.protect(files, git, transfer)?;
        let completed = [
            ("config", [&self.config, protection.config.as_bytes()].concat()),
            (INFO_ATTRIBUTES, [&*self.info_attributes, &protection.attributes].concat()),
            (TAKEN, self.taken().to_text()),
        ];
        for (path, content) in self.written.iter().chain(&completed) {
            write(git, path.as_ref(), content)?;
        }
        Ok(missed)
    }

    /// The index for the files in `copies`, and the work that is under way.
    pub(super) fn write_checkout(
        &self,
        git: &Dir,
        copies: &Dir,
        is_copy: IsCopy,
        transfer: &Transfer,
    ) -> Result<Vec<LeftOut>> {
        if self.index.path().exists() {
            let index = sandbox_index::for_copy(
                &self.index,
                [&open_host_folder(&self.top)?, copies],
                is_copy,
            )?;
            write(git, INDEX.as_ref(), &index)?;
        }
        self.own.copy(git, &HashSet::new(), transfer)
    }

    pub(super) fn taken(&self) -> Taken {
        let mut checkout = Sha256::new();
        checkout.update(self.refs.branch().map(|it| it.as_bstr()).unwrap_or_default());
        checkout.update(self.refs.commit().map(|id| id.to_string()).unwrap_or_default());
        for entry in self.index.entries() {
            checkout.update(entry.path(&self.index));
            checkout
                .update([0, entry.stage_raw(), entry.mode.bits()].map(u32::to_be_bytes).concat());
            checkout.update(entry.id.as_bytes());
        }
        self.own
            .items
            .iter()
            .for_each(|it| checkout.update(it.path.as_os_str().as_encoded_bytes()));
        let mut settings = Sha256::new();
        let written = self.written.iter().map(|(_, content)| content);
        written.chain([&self.config, &self.info_attributes]).for_each(|it| settings.update(it));
        for seen in self.conversions.last_seen() {
            settings.update(
                [seen.size, seen.mtime.secs, seen.mtime.nsecs].map(u32::to_be_bytes).concat(),
            );
        }
        let [checkout, settings] = [checkout, settings].map(|it| hex::encode(it.finalize()).into());
        Taken { checkout, settings, refs: self.refs.to_text() }
    }
}

impl Taken {
    /// `None` for a `.git` that was not built here.
    pub fn read(read: impl Fn(&Path) -> Result<Vec<u8>>) -> Result<Option<Self>> {
        let text = read(TAKEN.as_ref())?;
        let mut parts = text.splitn(3, |byte| *byte == b'\n').map(Vec::from);
        let mut next =
            || Some(Self { checkout: parts.next()?, settings: parts.next()?, refs: parts.next()? });
        Ok(next())
    }

    fn to_text(&self) -> Vec<u8> {
        [&*self.checkout, &self.settings, &self.refs].join(&b'\n')
    }
}

pub(super) fn write_refs(git: &Dir, refs: &Refs) -> Result<()> {
    FOLDERS.iter().try_for_each(|folder| create(git, folder.as_ref()).map(drop))?;
    refs.to_files().iter().try_for_each(|(path, content)| write(git, path, content))
}

fn create(dir: &Dir, folder: &Path) -> Result<Dir> {
    let path = Path::new(".").join(folder);
    dir.create_dir_all(&path).and_then(|()| dir.open_dir(&path)).at(folder.display())
}

fn write(git: &Dir, path: &Path, content: &[u8]) -> Result<()> {
    create(git, path.parent().unwrap_or(path))?;
    git.write(path, content).at(format_args!("{GIT}/{}", path.display()))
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
        items.retain(|item| item.kind != Kind::Link);
        Ok(Self { from: from.into(), into, items })
    }

    /// The others are named after their content.
    fn is_new(&self, item: &Selected, held: &HashSet<PathBuf>) -> bool {
        let path = Path::new(self.into).join(&item.path);
        path == Path::new(SHALLOW) || !held.contains(&path)
    }

    fn copy(
        &self,
        git: &Dir,
        held: &HashSet<PathBuf>,
        transfer: &Transfer,
    ) -> Result<Vec<LeftOut>> {
        let into = create(git, self.into.as_ref())?;
        let is_new = |item: &Selected| self.is_new(item, held);
        let mut missed = if self.into == OBJECTS {
            objects::copy(&self.from, &self.items, is_new, &into, transfer)?
        } else {
            let items: Vec<_> = self.items.iter().filter(|it| is_new(it)).cloned().collect();
            copy_all(transfer, &open_host_folder(&self.from)?, &into, &items)?
        };
        for file in missed.iter_mut().filter(|_| !self.into.is_empty()) {
            file.path = format!("{}/{}", self.into, file.path);
        }
        Ok(missed)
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
pub(super) fn is_among(path: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| path.starts_with(name) || Path::new(name).starts_with(path))
}

fn is_own(path: &Path) -> bool {
    is_among(path, &OWN) && !path.ends_with(SIGNING_OPTION)
}
