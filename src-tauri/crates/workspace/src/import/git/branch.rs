//! One commit on a new branch, written straight into the person's repository. Their working tree,
//! index and `HEAD` are not touched, and no hook, filter or signing program runs.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use bstr::{BString, ByteSlice};
use gix::{
    ObjectId,
    actor::Signature,
    date::Time,
    index::entry::Mode,
    objs::tree::{Editor, EntryKind},
    path::env,
};
use pidesk_record::changes::RefusalCause;

use super::{
    Repository,
    cleaning::{AttributeFiles, Cleaner, GitFile},
    config::Config,
    enclosing_top, is_top,
    new_ref::NewRef,
    reading::{Reading, Writing},
    refs::Refs,
};
use crate::{
    error::{Error, Result},
    files::real_folder,
    names::spelled_by_git,
};

const LAST_COMMIT: &str = "the commit at HEAD";

/// What the agent began from, and what it made of that.
type Versions = [Option<GitFile>; 2];

pub struct Committed {
    pub commit: String,
    pub parent: Option<String>,
}

/// Check every change, deletions first; then put each, and finish. Paths are from the project.
pub struct BranchDraft {
    store: gix::Repository,
    top: PathBuf,
    /// The project, from the repository's top.
    prefix: PathBuf,
    branch: NewRef,
    people: [Signature; 2],
    parent: Option<ObjectId>,
    tree: ObjectId,
    /// The files of the parent, without those that a checked change deletes.
    files: BTreeMap<BString, (Mode, ObjectId)>,
    keeps_modes: bool,
    cleaner: Cleaner,
    edits: Vec<(BString, Option<(EntryKind, ObjectId)>)>,
}

impl BranchDraft {
    pub fn begin(project: &Path, name: &str, attributes: &AttributeFiles) -> Result<Self> {
        let project = real_folder(project)?;
        let top = enclosing_top(&project).ok_or_else(|| {
            Error::Invalid(format!(
                "{} is in no git repository, so it has no branches",
                project.display()
            ))
        })?;
        let prefix = project.strip_prefix(top).unwrap_or(&project).to_owned();
        let repository = Repository::open(top)?;
        let (store, config) = (repository.store.to_thread_local(), &repository.config);
        let refs = Refs::read_all(&store)?;
        let (branch, parent) = (NewRef::check(name, &refs)?, refs.commit());
        let people = [person(config, "author")?, person(config, "committer")?];
        let tree = match parent {
            Some(id) => {
                store.find_commit(id).and_then(|it| it.tree_id()).reading(LAST_COMMIT)?.detach()
            }
            None => ObjectId::empty_tree(store.object_hash()),
        };
        let index = store.index_from_tree(&tree).reading(LAST_COMMIT)?;
        let files = index.entries().iter().map(|it| (it.path(&index).into(), (it.mode, it.id)));
        Ok(Self {
            files: files.collect(),
            keeps_modes: matches!(config.0.boolean("core.fileMode"), Ok(Some(false))),
            cleaner: Cleaner::new(&repository, &prefix, attributes)?,
            top: top.to_owned(),
            edits: Vec::new(),
            store,
            prefix,
            branch,
            people,
            parent,
            tree,
        })
    }

    /// Why the change cannot be committed, if it cannot. Writes nothing.
    pub fn check(&mut self, path: &Path, [old, new]: Versions) -> Result<Option<RefusalCause>> {
        let path = self.prefix.join(path);
        let name = spelled_by_git(&path).into_owned();
        for folder in path.ancestors().skip(1).filter(|it| it.parent().is_some()) {
            let committed = self.files.get(&*spelled_by_git(folder)).map(|(mode, _)| *mode);
            if committed == Some(Mode::COMMIT) || is_top(&self.top.join(folder)) {
                return Ok(Some(RefusalCause::InOtherRepository(
                    spelled_by_git(folder).to_string(),
                )));
            }
            if committed.is_some() {
                return Ok(Some(RefusalCause::Uncommitted));
            }
        }
        let committed = self.committed(&name)?;
        let mut stored = |file: &Option<GitFile>| {
            let clean = |file| self.cleaner.clean(&path, file, committed.as_deref());
            file.as_ref().map(clean).transpose().map(|it| it.map(|stored| stored.blob))
        };
        let (before, after) = match (stored(&old), stored(&new)) {
            (Ok(before), Ok(after)) => (before, after),
            (Err(cause), _) | (_, Err(cause)) => return Ok(Some(cause)),
        };
        let inside = BString::from([name.as_slice(), b"/"].concat());
        let is_folder =
            self.files.range(inside.clone()..).next().is_some_and(|it| it.0.starts_with(&inside));
        let as_it_is = old.map(|file| file.bytes);
        if is_folder || ![&before, &as_it_is].contains(&&committed) {
            return Ok(Some(RefusalCause::Uncommitted));
        }
        if after.is_none() {
            self.files.remove(&name);
        }
        Ok(new.and_then(|file| unfit_name(&name, &file)))
    }

    pub fn put(&mut self, path: &Path, [old, new]: Versions) -> Result<()> {
        let path = self.prefix.join(path);
        let name = spelled_by_git(&path).into_owned();
        let Some(new) = new else {
            self.edits.push((name, None));
            return Ok(());
        };
        let committed = self.committed(&name)?;
        let stored = self.cleaner.clean(&path, &new, committed.as_deref());
        let stored = stored.map_err(|cause| Error::Invalid(format!("{name}: {cause}")))?;
        self.cleaner.keep_for_lfs(&stored, &new.bytes)?;
        // A mode that the agent left alone stays as it was committed.
        let is_executable = match self.keeps_modes
            || old.is_some_and(|it| it.is_executable == new.is_executable)
        {
            true => self.files.get(&name).is_some_and(|(mode, _)| *mode == Mode::FILE_EXECUTABLE),
            false => new.is_executable,
        };
        let kind = match (new.is_link, is_executable) {
            (true, _) => EntryKind::Link,
            (false, true) => EntryKind::BlobExecutable,
            (false, false) => EntryKind::Blob,
        };
        let id = self.store.write_blob(&stored.blob).writing(&name)?.detach();
        self.edits.push((name, Some((kind, id))));
        Ok(())
    }

    /// `None` if git would see no change.
    pub fn finish(self, message: &str) -> Result<Option<Committed>> {
        let Self { store, parent, people: [author, committer], .. } = &self;
        let root = store.find_tree(self.tree).reading(LAST_COMMIT)?;
        let root = root.decode().reading(LAST_COMMIT)?.into();
        let mut editor = Editor::new(root, &store.objects, store.object_hash());
        for (name, entry) in &self.edits {
            let parts = name.split_str("/").map(ByteSlice::as_bstr);
            match entry {
                Some((kind, id)) => editor.upsert(parts, *kind, *id),
                None => editor.remove(parts),
            }
            .writing(name)?;
        }
        let tree = editor
            .write(|tree| store.write_object(tree).map(|id| id.detach()))
            .writing("a tree")?;
        if tree == self.tree {
            return Ok(None);
        }
        let message = message.replace("\r\n", "\n");
        if message.trim().is_empty() || message.contains('\0') {
            return Err(Error::Invalid("a commit needs a message, of text".into()));
        }
        let commit = gix::objs::Commit {
            tree,
            parents: parent.iter().copied().collect(),
            author: author.clone(),
            committer: committer.clone(),
            encoding: None,
            message: format!("{}\n", message.trim()).into(),
            extra_headers: Vec::new(),
        };
        let commit = store.write_object(&commit).writing("the commit")?.detach();
        self.branch.create(store, commit, committer)?;
        Ok(Some(Committed { commit: commit.to_string(), parent: parent.map(|id| id.to_string()) }))
    }

    fn committed(&self, name: &BString) -> Result<Option<Vec<u8>>> {
        match self.files.get(name) {
            // It is no file's content, and so differs from every version.
            Some((Mode::COMMIT, id)) => Ok(Some(id.as_bytes().to_vec())),
            Some((_, id)) => Ok(Some(self.store.find_blob(*id).reading(name)?.take_data())),
            None => Ok(None),
        }
    }
}

/// What `git add` refuses, such as a `.gitmodules` that is a link.
fn unfit_name(name: &BString, file: &GitFile) -> Option<RefusalCause> {
    use gix::validate::path::component;
    let options = component::Options {
        protect_windows: cfg!(windows),
        protect_hfs: true,
        protect_ntfs: true,
    };
    let mut parts = name.rsplit_str("/").enumerate();
    parts.find_map(|(depth, part)| {
        let mode = (depth == 0 && file.is_link).then_some(component::Mode::Symlink);
        let cause = gix::validate::path::component(part.as_bstr(), mode, options).err()?;
        Some(RefusalCause::Failed(format!("git does not take that name: {cause}")))
    })
}

/// `role` is `author` or `committer`. Unlike git, this makes up no name from the account's.
fn person(config: &Config, role: &str) -> Result<Signature> {
    let variable = |name: &str| env::var(name).map(|value| value.to_string_lossy().as_ref().into());
    let part = |part: &str| {
        (variable(&format!("GIT_{role}_{part}").to_uppercase()))
            .or_else(|| config.value(&format!("{role}.{part}")))
            .or_else(|| config.value(&format!("user.{part}")))
            .or_else(|| variable("EMAIL").filter(|_| part == "email"))
            .map(|value: BString| {
                value.to_str_lossy().replace(['<', '>', '\n'], "").trim().to_owned()
            })
            .filter(|value| !value.is_empty())
            .ok_or_else(|| {
                Error::Invalid(format!(
                    "git does not know who you are. Tell it with: git config --global user.{part} …"
                ))
            })
    };
    Ok(Signature {
        name: part("name")?.into(),
        email: part("email")?.into(),
        time: Time::now_local_or_utc(),
    })
}
