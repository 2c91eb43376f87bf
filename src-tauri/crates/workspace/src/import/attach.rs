//! Adding files to a workspace that already exists.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use cap_std::fs::Dir;
use pidesk_confined::{Kind, open_regular};
use pidesk_record::workspace::{ImportPlan, ImportReport, WORKSPACE_ROOT};

use super::{
    Selected,
    items::copy_all,
    report::{leave_out, summarise},
    selection::{self, Selection},
    transfer::{Transfer, check_import},
};
use crate::{
    Cancel, OnProgress,
    database::{self, Snapshot},
    error::{At, Error, Result, check_cancel},
    files::{open_host_folder, real_folder},
    names::{PathGlob, show_path},
};

/// The workspace that files are added to.
pub(crate) struct Destination<'a> {
    pub root: &'a Dir,
    pub root_path: &'a Path,
    pub limit_bytes: u64,
}

impl Destination<'_> {
    pub fn attach(
        &self,
        file: &Path,
        progress: &OnProgress<'_>,
        cancel: &Cancel,
    ) -> Result<String> {
        let shown = file.display().to_string();
        // The person chose this path, so a link in it is theirs to follow.
        let real = dunce::canonicalize(file).at(&shown)?;
        let (Some(folder), Some(real_name), Some(name), false) =
            (real.parent(), real.file_name(), file.file_name(), real.is_dir())
        else {
            return Err(Error::IsFolder(shown));
        };
        let (from, real_name) = (open_host_folder(folder)?, Path::new(real_name));
        let (source, metadata) = open_regular(&from, real_name).at(&shown)?;
        let mut plan = ImportPlan { files: 1, bytes: metadata.len(), ..ImportPlan::default() };
        for journal in database::journals(&from, real_name) {
            plan.files += 1;
            plan.bytes += from.metadata(journal).map_or(0, |found| found.len());
        }
        self.check_room(&shown, plan.bytes)?;
        let transfer = Transfer::new(&plan, progress, cancel);
        let is_database = database::has_header(&source, metadata.len());
        let is_taken = |path: &Path| {
            self.root.symlink_metadata(path).is_ok()
                || (is_database && database::journal_in_the_way(self.root, path).is_some())
        };
        let (mut path, mut attempt) = (PathBuf::from(name), 1);
        while is_taken(&path) {
            attempt += 1;
            path = numbered(Path::new(name), attempt);
        }
        if is_database {
            Snapshot::take(&from, real_name, self.root, cancel)?.place(&path, &transfer)?;
        } else {
            let created = transfer.create_copy(&source, &metadata, self.root, &path);
            check_cancel(cancel)?;
            created.at(shown)?;
        }
        transfer.finish(plan);
        Ok(format!("{WORKSPACE_ROOT}/{}", show_path(&path)))
    }

    pub fn include(
        &self,
        project: &Path,
        glob: &str,
        progress: &OnProgress<'_>,
        cancel: &Cancel,
    ) -> Result<(Vec<String>, ImportReport)> {
        let project = real_folder(project)?;
        let from = open_host_folder(&project)?;
        let matcher = PathGlob::new(glob, false)?;
        let Selection { mut items, mut left_out, .. } =
            selection::select(&project, &[glob.to_owned()], cancel)?;
        let is_inside_match = |path: &Path| path.ancestors().skip(1).any(|it| matcher.matches(it));
        let (taken, tops): (Vec<_>, Vec<_>) = (items.iter())
            .filter(|item| matcher.matches(&item.path) && !is_inside_match(&item.path))
            .filter(|item| database::owner(&from, &item.path).is_none())
            .partition(|item| {
                let found = self.root.symlink_metadata(&item.path);
                found.is_ok_and(|found| !found.is_dir() || item.kind != Kind::Folder)
            });
        if tops.is_empty() {
            return Err(Error::Invalid(match taken.first() {
                Some(item) => format!("the workspace already has {}", show_path(&item.path)),
                None => format!("{} has no file or folder {glob:?}", project.display()),
            }));
        }
        let tops: BTreeSet<_> = tops.into_iter().map(|item| item.path.clone()).collect();
        let above: HashSet<_> = tops.iter().flat_map(|top| top.ancestors()).collect();
        let is_wanted = |path: &Path| path.ancestors().any(|it| tops.contains(it));
        items.retain(|Selected { path, .. }| {
            is_wanted(database::owner(&from, path).as_ref().unwrap_or(path))
                || above.contains(path.as_path())
        });
        left_out.retain(|it| is_wanted(Path::new(&it.path)));
        let mut report = summarise(glob.to_owned(), &items, left_out);
        self.check_room(glob, report.bytes)?;
        let transfer = Transfer::new(&report, progress, cancel);
        leave_out(&mut report, copy_all(&transfer, &from, self.root, &items)?);
        let journals = tops.iter().flat_map(|top| database::journals(self.root, top));
        let paths = tops.iter().cloned().chain(journals).map(|path| show_path(&path));
        Ok((paths.collect(), transfer.finish(report)))
    }

    fn check_room(&self, what: &str, bytes: u64) -> Result<()> {
        check_import(what, bytes, self.root_path, self.limit_bytes)
    }
}

fn numbered(name: &Path, number: u32) -> PathBuf {
    let mut stem = name.file_stem().unwrap_or_default().to_owned();
    stem.push(format!("-{number}"));
    Path::new(&stem).with_added_extension(name.extension().unwrap_or_default())
}
