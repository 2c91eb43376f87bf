//! Turning wanted changes into a transfer, and finding beforehand what would stop it.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fs::TryLockError,
};

use pidesk_confined::RelPath;
use pidesk_record::changes::RefusalCause;

use super::{
    attributes::Attributes,
    in_use,
    transfer::{Guard, Transfer},
    write::{Outcome, Write, refusal},
};
use crate::{
    database::{self, Family},
    error::Result,
    manifest::View,
    node::{Node, leaf},
    objects::Objects,
    project::ProjectFolder,
};

/// Tells one transfer's spare names from another's.
const TAG_LENGTH: usize = 8;

/// What one path is to go from and to.
pub(super) struct Wanted<'a> {
    pub path: &'a RelPath,
    pub old: Option<Node>,
    pub new: Option<&'a Node>,
    /// For a file that has no original here to take them from.
    pub attributes: Attributes,
}

pub(super) struct Planner<'a> {
    pub objects: &'a Objects,
    pub project: &'a ProjectFolder,
    /// The checkpoint that is or was applied.
    pub applied: &'a View<'a>,
    /// What is to be at the path of a folder.
    pub outcome: &'a dyn Fn(&RelPath) -> Option<Node>,
}

pub(super) type Obstacles = BTreeMap<RelPath, RefusalCause>;

impl Planner<'_> {
    /// What the project has already gets no write. The transfer may begin only if there is no obstacle.
    pub fn plan(&self, mut wanted: Vec<Wanted>) -> Result<(Transfer, Obstacles)> {
        wanted.sort_by_key(|wanted| wanted.new.is_some());
        let written: HashSet<_> = wanted.iter().map(|wanted| wanted.path).collect();
        let (mut transfer, mut obstacles) = (Transfer::default(), Obstacles::new());
        // Also for a journal that is already gone: its rows may have moved into the database.
        for wanted in &mut wanted {
            let Some(family) = self.family(wanted)? else { continue };
            let guards = self.guards(&family, wanted.path, &written);
            if let Some(journal) =
                guards.iter().find(|it| database::rows(it.expected.as_ref()).is_some())
                && (wanted.path, wanted.new) == (&family.database, None)
            {
                obstacles.insert(
                    family.database,
                    RefusalCause::JournalLeftBehind(journal.path.to_string()),
                );
            }
            transfer.guards.extend(guards);
            if database::rows(wanted.old.as_ref()).is_none()
                && let Ok(found) = self.project.inspect(wanted.path)
                && database::rows(found.as_ref()).is_none()
            {
                wanted.old = leaf(found.as_ref()).cloned();
            }
        }
        wanted.retain(|wanted| !self.project.holds(wanted.path, wanted.new));

        let deletions = wanted.iter().filter(|wanted| wanted.new.is_none());
        let deleted: HashSet<_> = deletions.map(|wanted| wanted.path).collect();
        let emptied: HashSet<_> = deleted.iter().flat_map(|path| path.ancestors()).collect();
        let mut folders = HashMap::new();
        let mut stays = |folder: &RelPath| {
            *folders.entry(folder.clone()).or_insert_with(|| {
                self.project.has_folder(folder)
                    && (!emptied.contains(folder)
                        || (self.outcome)(folder).is_some_and(|it| it.is_folder()))
            })
        };

        let tag = &uuid::Uuid::new_v4().simple().to_string()[..TAG_LENGTH];
        for (index, Wanted { path, old, new, attributes }) in wanted.into_iter().enumerate() {
            let folder = path.ancestors().take_while(&mut stays).last().unwrap_or_default();
            let made = path.ancestors().filter(|above| new.is_some() && *above > folder);
            transfer.private_folders.extend(made.filter_map(|made| match (self.outcome)(&made)? {
                Node::Folder { mode } if mode & 0o004 == 0 => Some((made, mode)),
                _ => None,
            }));
            let spare = folder.join(format!(".pidesk-{tag}-{index}.tmp").as_ref());
            let new = new.cloned();
            let mut write = Write { path: path.clone(), old, new, attributes, spare };
            match self.check(&write, &deleted, &emptied) {
                Ok(Some(original)) => write.attributes = original,
                Ok(None) => {}
                Err(cause) => _ = obstacles.insert(path.clone(), cause),
            }
            transfer.writes.push(write);
        }
        let in_use = in_use::lasting(self.project, transfer.writes.iter().map(|write| &write.path));
        let in_use = in_use.into_iter().map(|path| (path, RefusalCause::InUse));
        for (path, cause) in in_use.chain(transfer.broken_guards(self.project)) {
            obstacles.entry(path.clone()).or_insert(cause);
        }
        Ok((transfer, obstacles))
    }

    /// Returns the attributes of the file that is there.
    fn check(
        &self,
        write: &Write,
        deleted: &HashSet<&RelPath>,
        emptied: &HashSet<RelPath>,
    ) -> Outcome<Option<Attributes>> {
        let (project, path) = (self.project, &write.path);
        let is_no_folder =
            |above: &RelPath| project.tree.metadata(above).is_some_and(|it| !it.is_dir());
        if path.ancestors().find(is_no_folder).is_some_and(|above| !deleted.contains(&above)) {
            return Err(RefusalCause::BehindLink);
        }
        let is_folder = project.has_folder(path);
        if !project.holds(path, write.old.as_ref()) || (is_folder && !emptied.contains(path)) {
            return Err(write.conflict());
        }
        if is_folder {
            let staying =
                project.first_staying_in(path, |it| deleted.contains(it) || emptied.contains(it));
            staying.map_or(Ok(()), |it| Err(RefusalCause::InTheWay(it.to_string())))?;
        }
        let Some(Node::File { .. }) = write.old else { return Ok(None) };
        let file = project.tree.place(path).and_then(|place| place.open_file()).map_err(refusal)?;
        let attributes = Attributes::of(&file).map_err(refusal)?;
        if attributes.is_read_only() || matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(RefusalCause::Locked);
        }
        Ok(Some(attributes))
    }

    fn family(&self, wanted: &Wanted) -> Result<Option<Family>> {
        Family::of(wanted.path, self.objects, |path| {
            let own = [wanted.old.as_ref(), wanted.new].into_iter().filter(|_| path == wanted.path);
            own.chain([self.applied.get(path)]).flatten().cloned().collect()
        })
    }

    fn guards(
        &self,
        family: &Family,
        needed_by: &RelPath,
        written: &HashSet<&RelPath>,
    ) -> Vec<Guard> {
        let guard = |path: RelPath| Guard {
            expected: leaf(self.applied.get(&path)).cloned(),
            needed_by: needed_by.clone(),
            path,
        };
        family.members().filter(|path| !written.contains(path)).map(guard).collect()
    }
}
