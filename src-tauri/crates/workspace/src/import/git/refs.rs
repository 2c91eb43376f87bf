//! A repository's references, read from files or reftables and always written as files, which
//! every version of git reads. Of the reflogs, whose lines can quote a URL with its token, only the
//! stash's is kept: it is the list of stashes.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use bstr::{BString, ByteSlice};
use gix::{
    ObjectId,
    refs::{FullName, FullNameRef, Target},
};

use super::{
    reading::{Reading, read_if_present},
    reftable::{STASH, Stack},
};
use crate::{
    error::{At, Error, Result},
    names::spelled_by_git,
};

const STASH_LOG: &str = "logs/refs/stash";
const HEAD: &str = "HEAD";
/// The references outside `refs/` that work in progress depends on.
const ROOTS: [&str; 6] =
    [HEAD, "AUTO_MERGE", "CHERRY_PICK_HEAD", "ORIG_HEAD", "REBASE_HEAD", "REVERT_HEAD"];
const PACKED: &str = "packed-refs";
/// What holds references in a `.git`.
pub(super) const FILES: [&str; 9] =
    [ROOTS[0], ROOTS[1], ROOTS[2], ROOTS[3], ROOTS[4], ROOTS[5], PACKED, STASH_LOG, "refs"];
pub(super) const BRANCHES: &str = "refs/heads/";
const MAX_READS: usize = 8;
/// What each worktree has its own of.
const PER_WORKTREE: [&str; 3] = ["refs/bisect/", "refs/rewritten/", "refs/worktree/"];
/// Git's own limit.
const MAX_SYMBOLIC_DEPTH: usize = 5;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Refs {
    targets: BTreeMap<FullName, Target>,
    stash_log: Vec<u8>,
}

impl Refs {
    /// Until two readings agree, since one can miss a reference that git is packing.
    pub fn read_all(repository: &gix::Repository) -> Result<Self> {
        let mut last = Self::read_once(repository)?;
        for _ in 1..MAX_READS {
            let next = Self::read_once(repository)?;
            if next == last {
                return Ok(next);
            }
            last = next;
        }
        let folder = repository.common_dir().display();
        Err(Error::Invalid(format!("git keeps changing {folder}; try again when it has finished")))
    }

    fn read_once(repository: &gix::Repository) -> Result<Self> {
        if uses_reftables(repository) {
            return Self::from_reftables(repository);
        }
        let folder = repository.common_dir();
        let store = repository.refs.iter().reading(folder.display())?;
        // Like git, pass over a reference that is broken.
        let listed = store.all().at(folder.display())?.flatten();
        let roots = ROOTS.iter().filter_map(|name| repository.refs.find_loose(*name).ok());
        let all = listed.chain(roots.map(Into::into)).map(|found| (found.name, found.target));
        Ok(Self { targets: all.collect(), stash_log: read_if_present(&folder.join(STASH_LOG))? })
    }

    /// At least `HEAD` and what it leads to.
    pub fn read_head(repository: &gix::Repository) -> Result<Self> {
        if uses_reftables(repository) {
            return Self::from_reftables(repository);
        }
        let find = |name: &FullNameRef| repository.refs.find(name).ok();
        let chain = std::iter::successors(repository.refs.find(HEAD).ok(), |found| {
            find(found.target.try_name()?)
        });
        let chain = chain.take(MAX_SYMBOLIC_DEPTH).map(|found| (found.name, found.target));
        Ok(Self { targets: chain.collect(), ..Self::default() })
    }

    fn from_reftables(repository: &gix::Repository) -> Result<Self> {
        let (own, common) = (repository.git_dir(), repository.common_dir());
        let mut stack = Stack::read(&common.join("reftable"), repository.object_hash())?;
        if own != common {
            stack.refs.retain(|name, _| is_shared(name));
            stack.refs.extend(Stack::read(&own.join("reftable"), repository.object_hash())?.refs);
        }
        stack.refs.retain(|name, _| is_known(name));
        Ok(Self { targets: stack.refs, stash_log: stack.stash.into_values().flatten().collect() })
    }

    /// Those of a `.git` that only `read` may touch. Like git, it passes over one that is broken.
    pub fn from_files<'a>(
        paths: impl Iterator<Item = &'a Path>,
        read: impl Fn(&Path) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let mut refs = Self::from_text(&read(PACKED.as_ref())?);
        for path in paths {
            if let Some(name) = known_name(&spelled_by_git(path)) {
                refs.targets.extend(parse_target(&read(path)?).map(|target| (name, target)));
            }
        }
        Ok(Self { stash_log: read(STASH_LOG.as_ref())?, ..refs })
    }

    /// Reads `packed-refs`, and what [`Self::to_text`] wrote.
    pub fn from_text(text: &[u8]) -> Self {
        let targets = text.lines().filter_map(|line| {
            let (target, name) = line.rsplit_once_str(" ")?;
            Some((known_name(name)?, parse_target(target)?))
        });
        Self { targets: targets.collect(), ..Self::default() }
    }

    pub fn names(&self) -> impl Iterator<Item = &FullNameRef> {
        self.targets.keys().map(AsRef::as_ref)
    }

    pub fn to_text(&self) -> Vec<u8> {
        self.targets.iter().flat_map(|(name, target)| line(name, target)).collect()
    }

    /// Takes what the person has changed between `last` and `now`, and their `HEAD` with its branch
    /// if `takes_head`. Returns the branches that hold the commits which that left behind.
    pub fn take(
        &mut self,
        last: &Self,
        now: &Self,
        takes_head: bool,
        is_in_project: impl Fn(ObjectId) -> bool,
    ) -> Vec<String> {
        let known: BTreeSet<_> = last.targets.values().filter_map(Target::try_id).collect();
        let is_own = |id: &ObjectId| !known.contains(id.as_ref()) && !is_in_project(*id);
        let is_taken = |name: &&FullName| match name.as_bstr() {
            root if !root.starts_with(b"refs/") => takes_head,
            _ if takes_head && now.branch() == Some(name.as_ref()) => true,
            _ => last.targets.get(*name) != now.targets.get(*name),
        };
        let names = [&*self, last, now].into_iter().flat_map(|refs| refs.targets.keys());
        let taken: BTreeSet<_> = names.filter(is_taken).cloned().collect();
        // Git cannot have both `a` and `a/b`.
        let added = || taken.iter().filter(|name| now.targets.contains_key(*name));
        let (files, folders): (BTreeSet<_>, BTreeSet<_>) = (
            added().map(|name| name.as_bstr().as_bytes()).collect(),
            added().flat_map(folders_of).collect(),
        );
        let mut left_behind = Vec::from_iter(self.commit().filter(|_| takes_head));
        self.targets.retain(|name, target| {
            let goes = taken.contains(name)
                || folders.contains(name.as_bstr().as_bytes())
                || folders_of(name).any(|folder| files.contains(folder));
            if goes && is_shared(name) && name.as_bstr() != STASH {
                left_behind.extend(target.try_id().map(ToOwned::to_owned));
            }
            !goes
        });
        let newer = now.targets.iter().filter(|(name, _)| taken.contains(*name));
        self.targets.extend(newer.map(|(name, target)| (name.clone(), target.clone())));
        if let Some(stash) = taken.iter().find(|name| name.as_bstr() == STASH) {
            self.stack_stashes(stash, &now.stash_log, is_own);
        }
        let left_behind: BTreeSet<_> = left_behind.into_iter().filter(is_own).collect();
        left_behind.into_iter().filter_map(|id| self.keep_on_branch(id)).collect()
    }

    /// The agent's stashes go on top of the person's.
    fn stack_stashes(&mut self, stash: &FullName, log: &[u8], is_own: impl Fn(&ObjectId) -> bool) {
        for line in std::mem::replace(&mut self.stash_log, log.to_vec()).lines() {
            let id = line.split_str(" ").nth(1).and_then(|id| ObjectId::from_hex(id).ok());
            if let Some(id) = id.filter(&is_own) {
                self.stash_log.extend([line, b"\n"].concat());
                self.targets.insert(stash.clone(), Target::Object(id));
            }
        }
    }

    fn keep_on_branch(&mut self, id: ObjectId) -> Option<String> {
        let target = Target::Object(id);
        let holders = self.targets.iter().filter(|(_, it)| **it == target);
        let mut branches =
            holders.filter_map(|(name, _)| name.as_bstr().strip_prefix(BRANCHES.as_bytes()));
        if let Some(branch) = branches.next() {
            return Some(branch.as_bstr().to_string());
        }
        // The agent may have gone on from a branch that was made here before.
        let (branch, name) = (8..=id.kind().len_in_hex()).find_map(|length| {
            let branch = format!("sandbox-{}", id.to_hex_with_len(length));
            let name = FullName::try_from(format!("{BRANCHES}{branch}")).ok()?;
            (!self.targets.contains_key(&name)).then_some((branch, name))
        })?;
        self.targets.insert(name, target);
        Some(branch)
    }

    pub fn target(&self, name: &FullNameRef) -> Option<&Target> {
        self.targets.get(name)
    }

    pub fn branch(&self) -> Option<&FullNameRef> {
        self.head()?.try_name()
    }

    pub fn commit(&self) -> Option<ObjectId> {
        let chain = std::iter::successors(self.head(), |it| self.targets.get(it.try_name()?));
        chain.take(MAX_SYMBOLIC_DEPTH).find_map(Target::try_id).map(ToOwned::to_owned)
    }

    fn head(&self) -> Option<&Target> {
        self.targets.get(&FullName::try_from(HEAD).ok()?)
    }

    /// Each with its path in a `.git`.
    pub fn to_files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let (mut files, mut packed) = (Vec::new(), Vec::new());
        for (name, target) in &self.targets {
            if is_shared(name) && target.try_id().is_some() && name.as_bstr() != STASH {
                packed.extend(line(name, target));
            } else {
                let path = name.as_bstr().to_path_lossy().into_owned();
                files.push((path, [&spell(target), b"\n".as_slice()].concat()));
            }
        }
        files.extend([(PACKED.into(), packed), (STASH_LOG.into(), self.stash_log.clone())]);
        files.retain(|(_, content)| !content.is_empty());
        files
    }
}

fn spell(target: &Target) -> BString {
    match target {
        Target::Object(id) => id.to_string().into(),
        Target::Symbolic(to) => [b"ref: ", to.as_bstr().as_bytes()].concat().into(),
    }
}

fn line(name: &FullName, target: &Target) -> Vec<u8> {
    [&spell(target), b" ".as_slice(), name.as_bstr(), b"\n"].concat()
}

fn parse_target(text: &[u8]) -> Option<Target> {
    match text.strip_prefix(b"ref:") {
        Some(name) => known_name(name.trim_ascii()).map(Target::Symbolic),
        None => ObjectId::from_hex(text.trim_ascii()).ok().map(Target::Object),
    }
}

fn known_name(name: &[u8]) -> Option<FullName> {
    FullName::try_from(name.as_bstr()).ok().filter(is_known)
}

fn is_known(name: &FullName) -> bool {
    name.as_bstr().starts_with(b"refs/") || ROOTS.iter().any(|root| name.as_bstr() == root)
}

fn folders_of(name: &FullName) -> impl Iterator<Item = &[u8]> {
    let name = name.as_bstr().as_bytes();
    name.find_iter("/").map(|at| &name[..at])
}

pub(super) fn uses_reftables(repository: &gix::Repository) -> bool {
    repository.config_snapshot().string("extensions.refStorage").is_some_and(|it| it == "reftable")
}

fn is_shared(name: &FullName) -> bool {
    let starts_with = |prefix: &str| name.as_bstr().starts_with(prefix.as_bytes());
    starts_with("refs/") && !PER_WORKTREE.into_iter().any(starts_with)
}
