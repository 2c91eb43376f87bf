//! Changing several files of the project as one: all of them or none, across a crash too.

use std::collections::{BTreeSet, HashSet};

use pidesk_confined::{OWNER_ALL, RelPath};
use pidesk_record::changes::{Refusal, RefusalCause};
use serde::{Deserialize, Serialize};

use super::{
    in_use,
    write::{Outcome, Write, refusal},
};
use crate::{
    database::rows,
    error::{Attempt, Result},
    node::Node,
    objects::Objects,
    project::ProjectFolder,
};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Transfer {
    /// Deletions first: they may make way for a folder, or for a name in another letter case.
    pub writes: Vec<Write>,
    pub guards: Vec<Guard>,
    /// New folders that others must not read, with their modes.
    pub private_folders: BTreeSet<(RelPath, u32)>,
}

/// A part of a database that is not written, and that the written parts depend on.
#[derive(Serialize, Deserialize)]
pub(super) struct Guard {
    pub path: RelPath,
    pub expected: Option<Node>,
    /// The write that needs it.
    pub needed_by: RelPath,
}

/// Each is stored before its work begins, and that work can be repeated.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Phase {
    Staging,
    Swapping,
    TakingBack(Refusal),
    Made,
    Refused(Vec<Refusal>),
}

impl Transfer {
    pub fn stage(&self, project: &ProjectFolder, objects: &Objects) -> Phase {
        match each(&self.writes, |write| write.stage(project, objects).map_err(refusal)) {
            Ok(()) => {
                self.sync(project);
                Phase::Swapping
            }
            Err(refused) => {
                // At once, since the disk may be too full to store the next phase.
                self.clear(project, objects);
                Phase::Refused(vec![refused])
            }
        }
    }

    pub fn swap(&self, project: &ProjectFolder, objects: &Objects, resumed: bool) -> Phase {
        let make = |write: &Write| {
            let is_made = resumed && write.resume(project, objects)?;
            if is_made { Ok(()) } else { write.make(project) }
        };
        let (deletions, others) = self.writes.split_at(self.deletions().count());
        let swapped = each(deletions, make).and_then(|()| {
            if others.iter().any(|write| write.old.is_none() && project.is_blocked(&write.path)) {
                deletions.iter().for_each(|write| write.prune(project));
            }
            each(others, make)?;
            self.sync(project);
            self.verify(project)
        });
        swapped.map_or_else(Phase::TakingBack, |()| Phase::Made)
    }

    /// Writers are looked for first: one that has gone by then has left its mark on the content.
    fn verify(&self, project: &ProjectFolder) -> std::result::Result<(), Refusal> {
        let in_use = in_use::among(project, self.writes.iter().map(|write| &write.spare));
        each(&self.writes, |write| {
            if in_use.contains(&&write.spare) {
                return Err(RefusalCause::InUse);
            }
            let is_original = write.took_out_the_original(project).map_err(refusal)?;
            if is_original { Ok(()) } else { Err(RefusalCause::OriginalChanged) }
        })?;
        let broken = self.broken_guards(project).into_iter().next();
        broken.map_or(Ok(()), |(path, cause)| Err(Refusal { path: path.to_string(), cause }))
    }

    pub fn broken_guards(&self, project: &ProjectFolder) -> Vec<(&RelPath, RefusalCause)> {
        let in_use = in_use::among(project, self.guards.iter().map(|guard| &guard.path));
        let cause = |Guard { path, expected, .. }: &Guard| match project.inspect(path) {
            _ if in_use.contains(&path) => Some(RefusalCause::InUse),
            Ok(found) if rows(found.as_ref()) == rows(expected.as_ref()) => None,
            _ => Some(RefusalCause::DatabaseChanged),
        };
        self.guards.iter().filter_map(|guard| Some((&guard.needed_by, cause(guard)?))).collect()
    }

    pub fn take_back(
        &self,
        project: &ProjectFolder,
        objects: &Objects,
        cause: Refusal,
    ) -> Result<Phase> {
        let mut refused = vec![cause];
        for write in self.writes.iter().rev() {
            let path = write.path.to_string();
            if !write.take_back(project, objects).attempting(format_args!("put {path} back"))? {
                refused.push(Refusal { path, cause: RefusalCause::ChangedMeanwhile });
            }
        }
        self.sync(project);
        Ok(Phase::Refused(refused))
    }

    /// Removes what is left beside the files, and returns what had to be kept.
    pub fn clear(&self, project: &ProjectFolder, objects: &Objects) -> Vec<String> {
        let leftovers: Vec<_> = self.writes.iter().map(Write::leftovers).collect();
        let in_use = in_use::lasting(project, leftovers.iter().flatten());
        let mut kept = BTreeSet::new();
        for (write, names) in self.writes.iter().zip(&leftovers) {
            // A draft that stays holds nothing of the person's, and the next one replaces it.
            let _ = write.clear_draft(project, objects);
            kept.extend(
                names.iter().filter_map(|name| write.clear(project, name, in_use.contains(&name))),
            );
        }
        kept.iter().map(RelPath::to_string).collect()
    }

    /// Once the transfer is made.
    pub fn tidy_folders(&self, project: &ProjectFolder) {
        self.deletions().for_each(|write| write.prune(project));
        for (folder, mode) in &self.private_folders {
            // Some disks have no modes.
            let _ = project
                .tree
                .place(folder)
                .and_then(|it| it.set_folder_mode(mode & 0o777 | OWNER_ALL));
        }
    }

    fn deletions(&self) -> impl Iterator<Item = &Write> {
        self.writes.iter().take_while(|write| write.new.is_none())
    }

    /// Makes the names survive a power cut, before the next phase is stored.
    fn sync(&self, project: &ProjectFolder) {
        let mut synced = HashSet::new();
        let paths =
            self.writes.iter().flat_map(|write| write.path.ancestors().chain([write.path.clone()]));
        for path in paths.filter(|path| synced.insert(path.parent())) {
            // Some file systems cannot sync a folder.
            let _ = project.tree.place(&path).and_then(|place| place.sync_folder());
        }
    }
}

fn each(
    writes: &[Write],
    mut work: impl FnMut(&Write) -> Outcome<()>,
) -> std::result::Result<(), Refusal> {
    writes.iter().try_for_each(|write| {
        work(write).map_err(|cause| Refusal { path: write.path.to_string(), cause })
    })
}
