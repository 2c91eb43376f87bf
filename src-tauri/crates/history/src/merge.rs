//! Bringing one of the person's newer files into the workspace, whatever the agent did to it.

use std::{collections::HashMap, fs::File, io};

use bstr::ByteSlice;
use diffy::{ConflictStyle, MergeOptions};
use pidesk_confined::{RelPath, Tree, if_present};
use pidesk_record::changes::{Conflict, RefreshReport, RefusalCause, Resolution};

use crate::{
    baseline::Baseline,
    caches,
    changes::Describer,
    clashes::{KEPT_SUFFIX, free_name, gained_markers},
    database::Family,
    disk,
    error::{Attempt, Result},
    manifest::Head,
    node::{Node, alike, leaf},
    objects::{Objects, Staged},
    project::ProjectFolder,
    text::{marked_texts, texts},
};

/// What the project now holds at a path where it differs from the baseline.
pub(crate) type Newer = (RelPath, Option<Node>);

pub(crate) struct Merge<'a> {
    pub objects: &'a Objects,
    pub head: &'a Head,
    pub baseline: &'a Baseline,
    /// Where the agent moved each file to.
    pub moves: HashMap<RelPath, RelPath>,
    pub describer: Describer,
    pub workspace: Tree,
    pub project: ProjectFolder,
    pub report: RefreshReport,
}

struct Versions<'a> {
    path: RelPath,
    base: Option<&'a Node>,
    ours: Option<&'a Node>,
    theirs: Option<&'a Node>,
}

impl Merge<'_> {
    /// Takes one file, or what is newer of one database. If it is refused, the baseline must stay.
    pub fn take(
        &mut self,
        newer: &[Newer],
        family: Option<&Family>,
    ) -> std::result::Result<(), RefusalCause> {
        let (head, baseline) = (self.head, self.baseline);
        let paths = newer.iter().map(|(path, _)| path.clone());
        let paths: Vec<_> = family.map_or_else(|| paths.collect(), |it| it.members().collect());
        let versions = |path: &RelPath| {
            let base = baseline.original(path);
            let theirs = newer.iter().find(|it| it.0 == *path).map_or(base, |it| it.1.as_ref());
            Versions { path: path.clone(), base, ours: leaf(head.get(path)), theirs }
        };
        let files: Vec<_> = paths.iter().map(versions).collect();
        for Versions { path, ours, theirs, .. } in &files {
            let unsaved = [*ours, *theirs].into_iter().flatten().find_map(Node::uncovered_reason);
            if let Some(reason) = unsaved.or_else(|| head.view().hides(path)) {
                return Err(RefusalCause::NotCovered(reason));
            }
            // Its parts were read one after the other.
            if family.is_some() && !self.project.holds(path, *theirs) {
                return Err(RefusalCause::InUse);
            }
        }
        let is_untouched = |file: &Versions| {
            alike(file.ours, file.base) || self.describer.byproducts([&head.view()]).has(&file.path)
        };
        let taken = if files.iter().all(|file| alike(file.ours, file.theirs)) {
            Ok(())
        } else if files.iter().all(is_untouched) {
            files.iter().try_for_each(|file| self.update(file))
        } else {
            self.both_changed(&files)
        };
        taken.map_err(|error| RefusalCause::Failed(error.to_string()))
    }

    fn update(&mut self, Versions { path, ours, theirs, .. }: &Versions) -> Result<()> {
        if let Some(change) = self.describer.describe(path, *ours, *theirs) {
            self.put(path, *theirs)?;
            self.report.updated.push(change);
        }
        Ok(())
    }

    /// `files` is one file, or a database followed by its journals.
    fn both_changed(&mut self, files: &[Versions]) -> Result<()> {
        let [first, ..] = files else { return Ok(()) };
        let path = &first.path;
        // The person's edit follows a file that the agent has moved.
        let place = self.moves.get(path).unwrap_or(path).clone();
        if let [Versions { base, theirs: Some(theirs), .. }] = *files
            && let Some(ours) = leaf(self.head.get(&place))
            && let Some((merged, is_clean)) = self.merge_files(base, ours, theirs)?
        {
            self.put(&place, Some(&merged))?;
            let path = place.to_string();
            if is_clean {
                self.report.merged.push(path);
            } else {
                self.report.conflicts.push(Conflict { path, resolution: Resolution::Markers });
            }
            return Ok(());
        }
        // The person's version takes the name, so that a later Apply cannot undo their work unseen.
        let kept = first.ours.map(|_| self.free_name(path));
        for file in files {
            if let Some((kept, ours)) = kept.as_ref().zip(file.ours) {
                let suffix = file.path.bytes()[path.bytes().len()..].to_str_lossy();
                self.put(&kept.with_suffix(&suffix), Some(ours))?;
            }
            if file.ours.or(file.theirs).is_some() {
                self.put(&file.path, file.theirs)?;
            }
        }
        self.took_project(path, kept);
        Ok(())
    }

    /// The merged file and whether it is free of conflicts, if the versions can be merged at all.
    fn merge_files(
        &self,
        base: Option<&Node>,
        ours: &Node,
        theirs: &Node,
    ) -> Result<Option<(Node, bool)>> {
        let (&Node::File { mode: our_mode, .. }, &Node::File { mode: their_mode, .. }) =
            (ours, theirs)
        else {
            return Ok(None);
        };
        let we_kept_mode = base.is_none_or(|base| base.is_executable() == ours.is_executable());
        let mode = if we_kept_mode { their_mode } else { our_mode };
        let base_content = base.and_then(Node::object);
        for (changed, other) in [(ours, theirs), (theirs, ours)] {
            if let Node::File { size, hash, .. } = *changed
                && [Some(hash), base_content].contains(&other.object())
            {
                return Ok(Some((Node::File { mode, size, hash }, true)));
            }
        }
        let Ok([base, ours, theirs]) = texts(self.objects, [base, Some(ours), Some(theirs)])?
        else {
            return Ok(None);
        };
        let merged = MergeOptions::new()
            .set_conflict_style(ConflictStyle::Merge)
            .merge_bytes(&base, &ours, &theirs);
        let is_clean = merged.is_ok();
        // Markers within markers can be read by nobody.
        if !is_clean && gained_markers(&ours, &base) {
            return Ok(None);
        }
        let staged = Staged::inline(&merged.unwrap_or_else(|with_markers| with_markers))?;
        self.objects.commit([&staged], false)?;
        Ok(Some((staged.node(mode), is_clean)))
    }

    fn put(&mut self, path: &RelPath, node: Option<&Node>) -> Result<()> {
        match node {
            Some(node) => self.write(path, node),
            None => self.remove(path),
        }
        .attempting("write it to the workspace")
    }

    fn remove(&self, path: &RelPath) -> io::Result<()> {
        if_present(self.workspace.place(path).and_then(|place| place.remove_file()))?;
        self.workspace.prune(path, |folder| {
            self.project.has_folder(folder) || caches::may_be_a_mount_point(folder)
        });
        Ok(())
    }

    fn write(&mut self, path: &RelPath, node: &Node) -> io::Result<()> {
        // The agent may have a file where the person now has a folder, or the reverse,
        // or a file that the disk takes for this one.
        let is_folder = |path: &RelPath| self.workspace.metadata(path).map(|found| found.is_dir());
        let obstacle = path.ancestors().find(|above| is_folder(above) == Some(false));
        let is_taken = is_folder(path).is_some_and(|it| it || self.workspace.is_alias(path));
        if let Some(obstacle) = obstacle.or_else(|| is_taken.then(|| path.clone())) {
            let kept = self.free_name(&obstacle);
            self.workspace.place(&obstacle)?.rename_to(&self.workspace.place(&kept)?)?;
            self.took_project(&obstacle, Some(kept));
        }
        disk::replace(&self.workspace.make_place(path)?, node, self.objects, File::sync_all)
    }

    fn free_name(&self, path: &RelPath) -> RelPath {
        free_name(path, KEPT_SUFFIX, |name| {
            self.head.get(name).is_some() || self.project.tree.metadata(name).is_some()
        })
    }

    fn took_project(&mut self, path: &RelPath, kept: Option<RelPath>) {
        let resolution =
            Resolution::TookProject { agent_version: kept.map(|kept| kept.to_string()) };
        self.report.conflicts.push(Conflict { path: path.to_string(), resolution });
    }
}

/// Of `[base, whole, part]`: whether `whole` has every edit that `part` has. False when in doubt.
pub(crate) fn includes(objects: &Objects, versions: [Option<&Node>; 3]) -> bool {
    let Ok(Ok([base, whole, part])) = marked_texts(objects, versions) else { return false };
    diffy::merge_bytes(&base, &whole, &part).is_ok_and(|merged| merged == whole)
}
