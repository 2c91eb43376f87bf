//! A repository's references, read from files or reftables and always written as files, which
//! every version of git reads. Of the reflogs, whose lines can quote a URL with its token, only the
//! stash's is kept: it is the list of stashes.

use std::{collections::BTreeMap, path::PathBuf};

use bstr::{BString, ByteSlice};
use gix::{
    ObjectId,
    refs::{FullName, FullNameRef, Target},
};

use super::{Reading, read_if_present, reftable::Stack};
use crate::error::{At, Result};

pub(super) const STASH: &str = "refs/stash";
const STASH_LOG: &str = "logs/refs/stash";
const HEAD: &str = "HEAD";
/// The references outside `refs/` that work in progress depends on.
const ROOTS: [&str; 6] =
    [HEAD, "AUTO_MERGE", "CHERRY_PICK_HEAD", "ORIG_HEAD", "REBASE_HEAD", "REVERT_HEAD"];
/// What each worktree has its own of.
const PER_WORKTREE: [&str; 3] = ["refs/bisect/", "refs/rewritten/", "refs/worktree/"];
/// Git's own limit.
const MAX_SYMBOLIC_DEPTH: usize = 5;

#[derive(Default)]
pub(super) struct Refs {
    targets: BTreeMap<FullName, Target>,
    stash_log: Vec<u8>,
}

impl Refs {
    pub fn read_all(repository: &gix::Repository) -> Result<Self> {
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
        let is_known = |name: &FullName| {
            name.as_bstr().starts_with(b"refs/") || ROOTS.iter().any(|root| name.as_bstr() == root)
        };
        stack.refs.retain(|name, _| is_known(name));
        Ok(Self { targets: stack.refs, stash_log: stack.stash.into_values().flatten().collect() })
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
    pub fn into_files(self) -> Vec<(PathBuf, Vec<u8>)> {
        let (mut files, mut packed) = (Vec::new(), Vec::new());
        for (name, target) in &self.targets {
            let content = match target {
                Target::Object(id) => BString::from(id.to_string()),
                Target::Symbolic(to) => [b"ref: ", to.as_bstr().as_bytes()].concat().into(),
            };
            if is_shared(name) && target.try_id().is_some() && name.as_bstr() != STASH {
                packed.extend([&content, b" ".as_slice(), name.as_bstr(), b"\n"].concat());
            } else {
                let path = name.as_bstr().to_path_lossy().into_owned();
                files.push((path, [&content, b"\n".as_slice()].concat()));
            }
        }
        files.extend([("packed-refs".into(), packed), (STASH_LOG.into(), self.stash_log)]);
        files
    }
}

fn uses_reftables(repository: &gix::Repository) -> bool {
    repository.config_snapshot().string("extensions.refStorage").is_some_and(|it| it == "reftable")
}

fn is_shared(name: &FullName) -> bool {
    let starts_with = |prefix: &str| name.as_bstr().starts_with(prefix.as_bytes());
    starts_with("refs/") && !PER_WORKTREE.into_iter().any(starts_with)
}
