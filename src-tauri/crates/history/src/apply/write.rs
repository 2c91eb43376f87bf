//! One file's part in a transfer.
//!
//! Its new version waits beside it under a spare name, and the two change places. Nothing is
//! overwritten, so what was taken out can be checked and put back, and after a crash the two files
//! themselves show how far it got.

use std::{
    fs::File,
    io::{self, ErrorKind},
};

use pidesk_confined::{RelPath, if_present};
use pidesk_record::changes::RefusalCause;
use serde::{Deserialize, Serialize};

use super::{attributes::Attributes, exchange, in_use};
use crate::{
    disk::{self, inspect},
    node::{Node, alike, leaf, same_content},
    objects::Objects,
    project::ProjectFolder,
};

pub(super) type Outcome<T> = Result<T, RefusalCause>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Write {
    pub path: RelPath,
    /// What the project must hold.
    pub old: Option<Node>,
    pub new: Option<Node>,
    /// What a file that is written here gets.
    pub attributes: Attributes,
    /// In the innermost folder above `path` that is there both before and after.
    pub spare: RelPath,
}

impl Write {
    pub fn stage(&self, project: &ProjectFolder, objects: &Objects) -> io::Result<()> {
        let Some(new) = &self.new else { return Ok(()) };
        let spare = project.tree.place(&self.spare)?;
        let finish =
            |file: &File| self.attributes.give_to(file, new).and_then(|()| file.sync_all());
        disk::replace(&spare, &new.private(), objects, finish)
    }

    /// Makes the staged write, provided that the project still holds what it should.
    pub fn make(&self, project: &ProjectFolder) -> Outcome<()> {
        if !project.holds(&self.path, self.old.as_ref()) {
            return Err(self.conflict());
        }
        self.swap(project).map_err(refusal)
    }

    pub fn conflict(&self) -> RefusalCause {
        if self.old.is_some() { RefusalCause::OriginalChanged } else { RefusalCause::AlreadyExists }
    }

    /// Picks up after a crash: says whether the write was made, and if not leaves it staged.
    pub fn resume(&self, project: &ProjectFolder, objects: &Objects) -> Outcome<bool> {
        let spare = self.spare_node(project).map_err(refusal)?;
        let is_made = self.is_made(project, spare.as_ref());
        if is_made && project.holds(&self.path, self.old.as_ref()) {
            // The person has put the original back, as `git checkout .` does.
            return Err(self.conflict());
        }
        if !is_made && spare.is_none() {
            self.stage(project, objects).map_err(refusal)?;
        }
        Ok(is_made)
    }

    /// Says whether the write is out of the project, which is not sure if the person has built on
    /// it or moved its folder.
    pub fn take_back(&self, project: &ProjectFolder, objects: &Objects) -> io::Result<bool> {
        if if_present(project.tree.place(&self.spare))?.is_none() {
            return Ok(false);
        }
        let spare = self.spare_node(project)?;
        if !self.is_made(project, spare.as_ref()) || project.holds(&self.path, self.old.as_ref()) {
            return Ok(true);
        }
        if !self.is_in_place(project) {
            return Ok(false);
        }
        let back = Self { old: self.new.clone(), new: self.old.clone(), ..self.clone() };
        if spare.is_none() {
            back.stage(project, objects)?;
        } else if self.old.is_none() {
            project.tree.place(&self.spare)?.remove_file()?;
        }
        match if_present(back.swap(project)) {
            Ok(Some(())) => {}
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => return Ok(false),
        }
        if self.old.is_none() {
            self.prune(project);
        }
        Ok(true)
    }

    fn swap(&self, project: &ProjectFolder) -> io::Result<()> {
        let (tree, aside) = (&project.tree, self.aside());
        let spare = tree.place(&self.spare)?;
        match (&self.old, &self.new) {
            (None, _) => exchange::claim(&spare, &tree.make_place(&self.path)?),
            (_, None) => exchange::rename(&tree.place(&self.path)?, &spare),
            #[cfg(windows)]
            (Some(Node::File { .. }), Some(Node::File { .. })) => {
                let paths = [&self.path, &self.spare, &aside].map(|path| project.full_path(path));
                let replaced = exchange::replace_keeping_attributes(paths);
                let (file, aside) = (tree.place(&self.path)?, tree.place(&aside)?);
                replaced.and(exchange::settle(&file, &spare, &aside))
            }
            _ => exchange::exchange(&tree.place(&self.path)?, &spare, &tree.place(&aside)?),
        }
    }

    /// What has the spare name, once an exchange that was cut in the middle is settled.
    fn spare_node(&self, project: &ProjectFolder) -> io::Result<Option<Node>> {
        let (tree, aside) = (&project.tree, self.aside());
        if_present(tree.place(&self.path).and_then(|file| {
            exchange::settle(&file, &tree.place(&self.spare)?, &tree.place(&aside)?)
        }))?;
        inspect(tree, &self.spare)
    }

    /// The person may have tidied the spare away, so its absence proves nothing.
    fn is_made(&self, project: &ProjectFolder, spare: Option<&Node>) -> bool {
        match (spare, &self.old) {
            (None, None) => !project.holds(&self.path, None),
            (None, Some(_)) => self.is_in_place(project),
            // Where a name is claimed by a hard link, both are there for a moment.
            (Some(_), None) => self.is_new(spare) && self.is_in_place(project),
            (Some(_), Some(_)) => !self.is_new(spare),
        }
    }

    fn is_in_place(&self, project: &ProjectFolder) -> bool {
        project.inspect(&self.path).is_ok_and(|found| self.is_new(leaf(found.as_ref())))
    }

    /// By content where that tells, since some disks show every file as executable.
    fn is_new(&self, found: Option<&Node>) -> bool {
        let (old, new) = (self.old.as_ref(), self.new.as_ref());
        if same_content(old, new) { alike(found, new) } else { same_content(found, new) }
    }

    /// Whether what was taken out is the original, rather than a save that came just before.
    pub fn took_out_the_original(&self, project: &ProjectFolder) -> io::Result<bool> {
        let taken = inspect(&project.tree, &self.spare)?;
        Ok(self.old.is_none() || taken.is_none() || alike(taken.as_ref(), self.old.as_ref()))
    }

    fn aside(&self) -> RelPath {
        self.spare.with_suffix(".tmp")
    }

    /// The names that may hold something once the transfer has ended.
    pub fn leftovers(&self) -> [RelPath; 2] {
        [self.spare.clone(), self.aside()]
    }

    /// Removes a leftover if it is a version that is saved. Anything else is the person's: it gets
    /// a name that they can see, which is returned.
    pub fn clear(
        &self,
        project: &ProjectFolder,
        leftover: &RelPath,
        in_use: bool,
    ) -> Option<RelPath> {
        let tree = &project.tree;
        let tag = leftover.name().to_string_lossy().replace(".pidesk", "").replace(".tmp", "");
        let kept =
            leftover.parent().join(&self.path.name()).with_suffix(&format!(".displaced{tag}"));
        let is_saved = |found: Option<&Node>| {
            [&self.old, &self.new].iter().any(|it| same_content(it.as_ref(), found))
        };
        let cleared = inspect(tree, leftover).and_then(|found| match found.as_ref() {
            None => Ok(()),
            found if is_saved(found) && !in_use => tree.place(leftover)?.remove_file(),
            _ => exchange::rename(&tree.place(leftover)?, &tree.place(&kept)?),
        });
        match cleared {
            Ok(()) => tree.metadata(&kept).map(|_| kept),
            Err(_) => Some(leftover.clone()),
        }
    }

    /// Removes the draft that a crash may have left.
    pub fn clear_draft(&self, project: &ProjectFolder, objects: &Objects) -> io::Result<()> {
        let Some(spare) = if_present(project.tree.place(&self.spare))? else { return Ok(()) };
        disk::remove_draft(&spare, objects)
    }

    /// Removes the empty folders that were there for this file alone.
    pub fn prune(&self, project: &ProjectFolder) {
        let stays = self.spare.parent();
        project.tree.prune(&self.path, |folder| *folder == stays);
    }
}

pub(super) fn refusal(error: io::Error) -> RefusalCause {
    match error.kind() {
        ErrorKind::NotFound => RefusalCause::OriginalChanged,
        ErrorKind::NotADirectory => RefusalCause::BehindLink,
        ErrorKind::AlreadyExists => RefusalCause::AlreadyExists,
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem | ErrorKind::ResourceBusy => {
            RefusalCause::Locked
        }
        _ if in_use::is_sharing_violation(&error) => RefusalCause::InUse,
        _ => RefusalCause::Failed(error.to_string()),
    }
}
