//! Bringing the sandbox's `.git` up to date with the project's.
//!
//! The agent may have done anything to that folder. So no link in it is followed, `gix` never opens
//! it, and what goes into it is built elsewhere and moved in.

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
};

use cap_fs_ext::DirExt;
use cap_std::fs::Dir;
use pidesk_confined::{
    IfMissing, Kind, descend, if_present, list, open_folder, open_regular, read_up_to,
};
use pidesk_record::workspace::WORKSPACE_ROOT;

use super::{
    Repository,
    copy::{self, GitCopy, OWN, SHALLOW, Taken},
    refs::{self, Refs},
    sandbox_index,
};
use crate::{
    Cancel,
    error::{At, Error, Result},
    files::open_host_folder,
    import::{
        gather::gather,
        transfer::{Transfer, check_room},
    },
    names::show_path,
    rules::GIT,
};

const MAX_READ_BYTES: u64 = 256 * 1024 * 1024;
/// What stays of a `.git` that was copied whole, beside what is taken anew. The last two hold
/// other checkouts, which may have the agent's work.
const KEPT_OF_WHOLE_COPY: [&str; 5] =
    ["annex/objects", "lfs/objects", "objects", "modules", "worktrees"];

pub(in crate::import) struct Refresh<'a> {
    pub workspace: &'a Dir,
    /// An empty folder on the workspace's disk.
    pub staging: &'a Path,
    pub has_newer_files: bool,
    pub transfer: &'a Transfer<'a>,
    pub cancel: &'a Cancel,
}

impl Refresh<'_> {
    /// Says what changed, unless that is only what git needs to know of the newer files.
    pub fn run(&self, repository: &Repository, copy: &GitCopy) -> Result<Option<String>> {
        let shown = format!("{WORKSPACE_ROOT}/{}", show_path(&copy.folder.join(GIT)));
        // The agent has removed or replaced the folder, or its `.git` leads elsewhere.
        let Some((top, git)) = open_checkout(self.workspace, &copy.folder).at(&shown)? else {
            return Ok(None);
        };
        let (found, _) = gather(&git, |_| true, self.cancel)?;
        let files = found.into_iter().filter(|item| item.kind == Kind::File);
        let held: HashSet<_> = files.map(|item| item.path).collect();
        let read = |path: &Path| {
            if !held.contains(path) {
                return Ok(Vec::new());
            }
            open_regular(&git, path)
                .and_then(|(file, metadata)| read_up_to(&file, &metadata, MAX_READ_BYTES))
                .at(format_args!("{shown}/{}", show_path(path)))
        };
        let (before, now) = (Taken::read(read)?, copy.taken());
        let is_newer = before.as_ref() != Some(&now);
        if !is_newer && !self.has_newer_files {
            return Ok(None);
        }

        let last = before.as_ref().map(|it| Refs::from_text(&it.refs)).unwrap_or_default();
        let mut own = Refs::from_files(held.iter().map(PathBuf::as_path), read)?;
        // The index has to follow the branch that the agent is on.
        let takes_checkout = before.as_ref().is_none_or(|it| it.checkout != now.checkout)
            || own.branch().is_some_and(|name| last.target(name) != copy.refs.target(name));
        let store = repository.store.to_thread_local();
        let kept = own.take(&last, &copy.refs, takes_checkout, |id| store.has_object(id));

        check_room(copy.sizes_beyond(&held).sum(), self.staging)?;
        let (staged, originals) = (open_host_folder(self.staging)?, open_host_folder(&copy.top)?);
        let mut missed = copy.write_content(&staged, &originals, &held, self.transfer)?;
        let mut outdated = [&refs::FILES[..], &[SHALLOW]].concat();
        if takes_checkout {
            missed.extend(copy.write_checkout(
                &staged,
                &top,
                sandbox_index::has_content,
                self.transfer,
            )?);
            outdated.extend(OWN.iter().chain(&["MERGE_MODE", "MERGE_MSG", sandbox_index::INDEX]));
        }
        if let Some(file) = missed.first() {
            let (path, top) = (&file.path, copy.top.display());
            return Err(Error::Invalid(format!("{path} in {top}/{GIT} cannot be read")));
        }
        copy::write_refs(&staged, &own)?;
        if before.is_none() {
            keep_only(&git, Path::new(""), &KEPT_OF_WHOLE_COPY).at(&shown)?;
        }
        outdated.iter().try_for_each(|path| remove_path(&git, path)).at(&shown)?;
        move_over(&staged, &git).at(&shown)?;

        let mut news = format!("{shown} now has the project's commits");
        news += if takes_checkout { ", HEAD and index." } else { "." };
        if !kept.is_empty() {
            news += &format!(" The sandbox's own commits are kept on {}.", kept.join(", "));
        }
        Ok(is_newer.then_some(news))
    }
}

/// The folder and its `.git`, which is made if there is none.
fn open_checkout(workspace: &Dir, folder: &Path) -> io::Result<Option<(Dir, Dir)>> {
    let Some(top) = real_folder_at(workspace, folder)? else { return Ok(None) };
    if top.symlink_metadata(GIT).is_err() {
        top.create_dir(GIT)?;
    }
    Ok(real_folder_at(&top, Path::new(GIT))?.map(|git| (top, git)))
}

/// `None` unless every name in `path` is a real folder that can be entered.
fn real_folder_at(from: &Dir, path: &Path) -> io::Result<Option<Dir>> {
    match descend(from, path, IfMissing::Fail) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(None),
        opened => if_present(opened),
    }
}

fn remove_path(git: &Dir, path: &str) -> io::Result<()> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    real_folder_at(git, Path::new(folder))?.map_or(Ok(()), |dir| remove(&dir, Path::new(name)))
}

fn remove(dir: &Dir, name: &Path) -> io::Result<()> {
    match dir.symlink_metadata(name) {
        Ok(found) if found.is_dir() => dir.remove_dir_all(name),
        Ok(_) => dir.remove_file_or_symlink(name),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        Err(error) => Err(error),
    }
}

fn keep_only(dir: &Dir, folder: &Path, kept: &[&str]) -> io::Result<()> {
    for entry in list(dir)? {
        let path = folder.join(&entry.name);
        if entry.kind != Kind::Folder || !copy::is_among(&path, kept) {
            remove(dir, entry.name.as_ref())?;
        } else if !kept.iter().any(|it| path == Path::new(it)) {
            keep_only(&open_folder(dir, &entry.name)?, &path, kept)?;
        }
    }
    Ok(())
}

/// Folders are merged, and anything else is replaced. Leaves `from` empty.
fn move_over(from: &Dir, into: &Dir) -> io::Result<()> {
    for entry in list(from)? {
        let name = Path::new(&entry.name);
        match real_folder_at(into, name)?.filter(|_| entry.kind == Kind::Folder) {
            Some(folder) => {
                move_over(&open_folder(from, &entry.name)?, &folder)?;
                from.remove_dir(name)?;
            }
            None => {
                remove(into, name)?;
                from.rename(name, into, name)?;
            }
        }
    }
    Ok(())
}
