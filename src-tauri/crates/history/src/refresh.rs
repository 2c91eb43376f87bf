//! Merging the person's newer work into the workspace.

use std::{
    collections::{BTreeSet, HashMap},
    io,
};

use bstr::ByteSlice;
use cap_std::fs::Metadata;
use diffy::{ConflictStyle, MergeOptions};
use pidesk_protocol::{
    changes::{
        Capped, Conflict, FileChange, NotCoveredReason, RefreshReport, Refusal, RefusalCause,
        Resolution,
    },
    workspace::FileKind,
};
use pidesk_workspace::import;
use rayon::prelude::*;

use crate::{
    History,
    baseline::{self, Baseline, Entry},
    changes::Describer,
    error::{Attempt, Result},
    manifest::Head,
    names,
    node::{Node, alike, leaf},
    objects::Staged,
    path::RelPath,
    project::{self, ProjectFolder},
    scan::FileToRead,
    stamp::Stamp,
    state::Project,
    tree::{self, Tree},
};

const KEPT_SUFFIX: &str = ".sandbox-version";

/// What the project now holds at a path where it differs from the baseline.
type Newer = (RelPath, Option<Node>);

impl History {
    /// What the person has changed in the project since it was copied in. To be quick, it does
    /// not read a file that still has the size and time of its copy.
    pub fn project_moved_on(&self) -> Result<Capped<FileChange>> {
        let mut state = self.state()?;
        let Some(origin) = state.project.clone().filter(|_| state.newest.is_some()) else {
            return Ok(Capped::default());
        };
        let (describer, baseline) =
            (Describer::new(&mut state, &self.db)?, state.reviewed_baseline(&self.db)?);
        let copies: HashMap<_, _> = (state.head.stamped())
            .filter(|(path, node, _)| baseline.original(path) == Some(node))
            .map(|(path, _, stamp)| (path.clone(), stamp))
            .collect();
        drop(state);
        let project = ProjectFolder::open(&origin.origin)?;
        let looks_the_same = |path: &RelPath, base: &Node| {
            copies.get(path).zip(metadata(&project.tree, path)).is_some_and(|(copy, found)| {
                let stamp = Stamp::of(&found);
                (stamp.size, stamp.modified) == (copy.size, copy.modified)
                    && matches!(base, Node::File { mode, .. } if *mode == tree::mode_of(&found))
            })
        };
        let newer = newer_work(&origin, &project, &baseline, looks_the_same)?;
        Ok(newer
            .iter()
            .filter_map(|(path, node)| {
                describer.describe(path, baseline.original(path), node.as_ref())
            })
            .collect())
    }

    /// A three-way merge of the project into the workspace. The workspace's `.git` stays as it is.
    ///
    /// Stop the sandbox and checkpoint first, and checkpoint under a new `seq` afterwards; restoring
    /// the first of those undoes the refresh. If this is cut short, call it again.
    pub fn refresh(&self) -> Result<RefreshReport> {
        let state = &mut *self.state()?;
        let imported = state.project()?;
        let project = ProjectFolder::open(&imported.origin)?;
        let describer = Describer::new(state, &self.db)?;
        self.settle_cut_apply(state, &project)?;
        self.survey_before_overwriting(state)?;
        let baseline = state.baseline(&self.db, state.layer)?;
        let mut newer = newer_work(&imported, &project, &baseline, |_, _| false)?;
        if newer.is_empty() {
            return Ok(RefreshReport::default());
        }
        self.store_newer_work(&project.tree, &mut newer)?;
        // Deletions go first: they may make way for a folder, or for a name in another letter case.
        newer.sort_by_key(|(_, node)| node.is_some());
        self.objects.protect(newer.iter().filter_map(|(path, _)| state.head.get(path)))?;
        state.commit(&self.db, |_, state| {
            state.sealed = true;
            Ok(())
        })?;

        let workspace = self.workspace()?;
        let mut merge = Merge {
            history: self,
            head: &state.head,
            workspace,
            project,
            report: RefreshReport::default(),
        };
        let mut taken = Vec::new();
        for (path, theirs) in newer {
            let (base, ours) = (baseline.original(&path), leaf(state.head.get(&path)));
            let unsaved =
                [ours, theirs.as_ref()].into_iter().flatten().find_map(Node::uncovered_reason);
            if let Some(reason) = unsaved.or_else(|| state.head.view().hides(&path)) {
                merge.report.skipped.push(Refusal {
                    path: path.to_string(),
                    cause: RefusalCause::NotCovered(reason),
                });
                continue;
            }
            let merged = if alike(ours, theirs.as_ref()) {
                Ok(())
            } else if alike(ours, base) {
                merge.put(&path, theirs.as_ref()).map(|()| {
                    describer
                        .describe(&path, ours, theirs.as_ref())
                        .into_iter()
                        .for_each(|change| merge.report.updated.push(change));
                })
            } else {
                merge.both_changed(&path, base, ours, theirs.as_ref())
            };
            match merged {
                Ok(()) => taken.push((path, Entry { node: theirs, ..Entry::default() })),
                Err(error) => merge.report.skipped.push(Refusal {
                    path: path.to_string(),
                    cause: RefusalCause::Failed(error.to_string()),
                }),
            }
        }
        let report = merge.report;
        self.commit_baseline(state, |db, state| {
            state.layer = baseline::add_layer(db, state.layer, taken)?;
            Ok(())
        })?;
        Ok(report)
    }

    /// Saves the person's files, and describes each by what was saved, in case it is still changing.
    fn store_newer_work(&self, project: &Tree, newer: &mut [Newer]) -> Result<()> {
        let mut files: Vec<_> =
            newer.iter_mut().filter(|(_, node)| matches!(node, Some(Node::File { .. }))).collect();
        let mut to_read = Vec::new();
        for (path, _) in &files {
            let metadata = project
                .place(path)
                .and_then(|place| place.metadata()?.ok_or(io::ErrorKind::NotFound.into()));
            let metadata = metadata.attempting(format_args!("read {path} in the project"))?;
            to_read.push((
                FileToRead {
                    path: path.clone(),
                    mode: tree::mode_of(&metadata),
                    stamp: Stamp::of(&metadata),
                },
                None,
            ));
        }
        for (file, stored) in files.iter_mut().zip(self.store_files(project, &to_read, true)?) {
            file.1 = stored;
        }
        Ok(())
    }
}

/// Looks at what an import would select today, and at whatever else the baseline has from the project.
fn newer_work(
    imported: &Project,
    project: &ProjectFolder,
    baseline: &Baseline,
    needs_no_reading: impl Fn(&RelPath, &Node) -> bool + Sync,
) -> Result<Vec<Newer>> {
    let origin = &imported.origin;
    let include = [origin.include.clone(), included_later(imported, baseline)].concat();
    let selected = import::select(&origin.project, &include)
        .map_err(|cause| project::unreadable(origin, cause))?;
    let selected: BTreeSet<_> = selected
        .iter()
        .filter(|found| found.kind != FileKind::Folder)
        .map(|found| RelPath::from_relative(&found.path))
        .collect();
    let known = baseline
        .iter()
        .filter(|(path, _)| baseline.original(path).is_some())
        .map(|(path, _)| path.clone());
    let paths: BTreeSet<_> = selected.iter().cloned().chain(known).collect();
    let compare = |path: RelPath| {
        let base = baseline.original(&path);
        if names::is_in_git(path.bytes()) || base.and_then(Node::uncovered_reason).is_some() {
            return None;
        }
        if !selected.contains(&path) && project.tree.is_alias(&path) {
            return Some((path, None));
        }
        if base.is_some_and(|base| needs_no_reading(&path, base)) {
            return None;
        }
        let found = match project.tree.inspect(&path) {
            Ok(found) => found.filter(|node| !node.is_folder()),
            // One that could not be read at the import either is no news.
            Err(_) => base.map(|_| Node::uncovered(NotCoveredReason::Unreadable)),
        };
        (!alike(base, found.as_ref())).then_some((path, found))
    };
    Ok(paths.into_par_iter().filter_map(compare).collect())
}

/// Globs for the ignored folders that the person included after the import.
fn included_later(imported: &Project, baseline: &Baseline) -> Vec<String> {
    let is_included = |path: &RelPath| imported.is_included_folder(path, baseline);
    let is_outermost = |path: &RelPath| !path.ancestors().any(|above| is_included(&above));
    let folders = baseline.iter().map(|(path, _)| path);
    let outermost = folders.filter(|path| is_included(path) && is_outermost(path));
    outermost.map(|path| import::exact_glob(&path.to_string())).collect()
}

struct Merge<'a> {
    history: &'a History,
    head: &'a Head,
    workspace: Tree,
    project: ProjectFolder,
    report: RefreshReport,
}

impl Merge<'_> {
    fn both_changed(
        &mut self,
        path: &RelPath,
        base: Option<&Node>,
        ours: Option<&Node>,
        theirs: Option<&Node>,
    ) -> Result<()> {
        if let (Some(ours), Some(theirs)) = (ours, theirs)
            && let Some((merged, is_clean)) = self.merge_files(base, ours, theirs)?
        {
            self.put(path, Some(&merged))?;
            if is_clean {
                self.report.merged.push(path.to_string());
            } else {
                self.report
                    .conflicts
                    .push(Conflict { path: path.to_string(), resolution: Resolution::Markers });
            }
            return Ok(());
        }
        // The person's version takes the name, so that a later Apply cannot undo their work unseen.
        let kept = ours.map(|_| self.free_name(path));
        if let Some(kept) = &kept {
            self.put(kept, ours)?;
        }
        self.put(path, theirs)?;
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
        let Ok([base, ours, theirs]) = self.history.texts([base, Some(ours), Some(theirs)])? else {
            return Ok(None);
        };
        let merged = MergeOptions::new()
            .set_conflict_style(ConflictStyle::Merge)
            .merge_bytes(&base, &ours, &theirs);
        let is_clean = merged.is_ok();
        let staged = Staged::inline(merged.unwrap_or_else(|with_markers| with_markers));
        self.history.objects.commit([&staged], false)?;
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
        tree::if_present(self.workspace.place(path).and_then(|place| place.remove_file()))?;
        self.workspace.prune(path, |folder| {
            metadata(&self.project.tree, folder).is_some_and(|found| found.is_dir())
                && !self.project.tree.is_alias(folder)
        });
        Ok(())
    }

    fn write(&mut self, path: &RelPath, node: &Node) -> io::Result<()> {
        // The agent may have a file where the person now has a folder, or the reverse,
        // or a file that the disk takes for this one.
        let is_folder =
            |path: &RelPath| metadata(&self.workspace, path).map(|found| found.is_dir());
        let obstacle = path.ancestors().find(|above| is_folder(above) == Some(false));
        let is_taken = is_folder(path).is_some_and(|it| it || self.workspace.is_alias(path));
        if let Some(obstacle) = obstacle.or_else(|| is_taken.then(|| path.clone())) {
            let kept = self.free_name(&obstacle);
            self.workspace.place(&obstacle)?.rename_to(&self.workspace.place(&kept)?)?;
            self.took_project(&obstacle, Some(kept));
        }
        let place = self.workspace.make_place(path)?;
        place.draft(&self.history.draft_name, node, &self.history.objects, true)?.replace(&place)
    }

    /// Chosen against the checkpoint, not the live tree, so that a repeat chooses the same.
    fn free_name(&self, path: &RelPath) -> RelPath {
        let mut name = path.with_suffix(KEPT_SUFFIX);
        let mut attempt = 1;
        while self.head.get(&name).is_some() || metadata(&self.project.tree, &name).is_some() {
            attempt += 1;
            name = path.with_suffix(&format!("{KEPT_SUFFIX}-{attempt}"));
        }
        name
    }

    fn took_project(&mut self, path: &RelPath, kept: Option<RelPath>) {
        let resolution =
            Resolution::TookProject { agent_version: kept.map(|kept| kept.to_string()) };
        self.report.conflicts.push(Conflict { path: path.to_string(), resolution });
    }
}

fn metadata(tree: &Tree, path: &RelPath) -> Option<Metadata> {
    tree.place(path).ok()?.metadata().ok()?
}

pub(crate) fn has_conflict_markers(text: &[u8]) -> bool {
    text.lines().any(|line| line == b"<<<<<<< ours")
        && text.lines().any(|line| line.ends_with(b">>>>>>> theirs"))
}
