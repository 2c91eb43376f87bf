//! Merging the person's newer work into the workspace.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    io,
};

use parking_lot::MutexGuard;
use pidesk_confined::{Kind, RelPath, Stamp, Tree, mode_of};
use pidesk_record::changes::{Capped, FileChange, NotCoveredReason, RefreshReport, Refusal};
use pidesk_store::Store;
use pidesk_workspace::import;
use rayon::prelude::*;

use crate::{
    apply,
    baseline::{self, Baseline, Entry},
    caches,
    changes::Describer,
    database::Family,
    disk::inspect,
    error::{Attempt, Result},
    merge::{Merge, Newer},
    names,
    node::{Node, alike},
    objects::Objects,
    project::{self, ProjectFolder},
    review::review,
    scan::FileToRead,
    state::{Project, State},
    survey::{Surveyor, store_files},
};

/// Lets go of the state before it reads the project.
pub(crate) fn moved_on(mut state: MutexGuard<State>) -> Result<Capped<FileChange>> {
    let Some(origin) = state.project.clone().filter(|_| state.newest.is_some()) else {
        return Ok(Capped::default());
    };
    let (describer, baseline) = (Describer::new(&mut state)?, state.reviewed_baseline()?);
    let copies: HashMap<_, _> = (state.head.stamped())
        .filter(|(path, node, _)| baseline.original(path) == Some(node))
        .map(|(path, _, stamp)| (path.clone(), stamp))
        .collect();
    let project = project::open(&mut state)?;
    drop(state);
    let looks_the_same = |path: &RelPath, base: &Node| {
        copies.get(path).zip(project.tree.metadata(path)).is_some_and(|(copy, found)| {
            let stamp = Stamp::of(&found);
            (stamp.size, stamp.modified) == (copy.size, copy.modified)
                && matches!(base, Node::File { mode, .. } if *mode == mode_of(&found))
        })
    };
    let newer = newer_work(&origin, &project, &baseline, looks_the_same)?;
    Ok(newer
        .iter()
        .filter_map(|(path, node)| describer.describe(path, baseline.original(path), node.as_ref()))
        .collect())
}

pub(crate) fn refresh(
    state: &mut State,
    surveyor: &Surveyor,
    record: &Store,
) -> Result<RefreshReport> {
    let Surveyor { objects, workspace, .. } = *surveyor;
    apply::finish(state, objects, record)?;
    let (imported, project) = (state.project()?, project::open(state)?);
    let describer = Describer::new(state)?;
    surveyor.survey_before_overwriting(state)?;
    // Also if no file is newer: the caller goes on to `.git`.
    state.commit(|_, state| {
        state.sealed = true;
        Ok(())
    })?;
    let baseline = state.baseline(state.layer)?;
    let mut newer = newer_work(&imported, &project, &baseline, |_, _| false)?;
    if newer.is_empty() {
        return Ok(RefreshReport::default());
    }
    store_newer_work(objects, &project.tree, &mut newer)?;
    let stored: HashMap<_, _> = newer.iter().cloned().collect();
    let moves =
        review(state, objects, workspace)?.into_iter().filter_map(|it| Some((it.source?, it.path)));
    // A new place that the person has written to as well is merged by itself.
    let moves: HashMap<_, _> =
        moves.filter(|(from, to)| stored.contains_key(from) && !stored.contains_key(to)).collect();
    let versions = |path: &RelPath| {
        let theirs = stored.get(path).and_then(Option::as_ref);
        [theirs, state.head.get(path), baseline.get(path)].into_iter().flatten().cloned().collect()
    };
    let (mut files, mut databases) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for file in newer {
        match Family::of(&file.0, objects, versions)? {
            Some(family) => databases.entry(family).or_default().push(file),
            None => files.push((None, vec![file])),
        }
    }
    let touched = databases
        .keys()
        .flat_map(Family::members)
        .chain(stored.into_keys())
        .chain(moves.values().cloned());
    objects.protect(touched.filter_map(|path| state.head.get(&path)))?;

    let mut merge = Merge {
        objects,
        head: &state.head,
        baseline: &baseline,
        moves,
        describer,
        workspace: workspace.open()?,
        project,
        report: RefreshReport::default(),
    };
    files.extend(databases.into_iter().map(|(family, newer)| (Some(family), newer)));
    // Deletions go first: they may make way for a folder, or for a name in another letter case.
    files.sort_by_key(|(_, newer)| newer.iter().any(|(_, node)| node.is_some()));
    let mut taken = Vec::new();
    for (family, newer) in files {
        let outcome = merge.take(&newer, family.as_ref());
        for (path, node) in newer {
            match outcome.clone() {
                Ok(()) => taken.push((path, Entry { node, ..Entry::default() })),
                Err(cause) => merge.report.skipped.push(Refusal { path: path.to_string(), cause }),
            }
        }
    }
    let report = merge.report;
    state.commit_baseline(|db, state| {
        state.layer = baseline::add_layer(db, state.layer, taken)?;
        Ok(())
    })?;
    Ok(report)
}

/// Saves the person's files, and describes each by what was saved, in case it is still changing.
fn store_newer_work(objects: &Objects, project: &Tree, newer: &mut [Newer]) -> Result<()> {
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
                mode: mode_of(&metadata),
                stamp: Stamp::of(&metadata),
            },
            None,
        ));
    }
    for (file, stored) in files.iter_mut().zip(store_files(objects, project, &to_read, true)?) {
        file.1 = stored;
    }
    Ok(())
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
        .filter(|found| found.kind != Kind::Folder)
        .map(|found| RelPath::from_relative(&found.path))
        .filter(|path| !caches::is_bytecode(path, baseline))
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
        let found = match inspect(&project.tree, &path) {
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
