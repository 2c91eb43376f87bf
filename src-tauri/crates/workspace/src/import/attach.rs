//! Adding files to a workspace that already exists.

use std::{
    io,
    path::{Path, PathBuf},
};

use pidesk_protocol::workspace::{FileKind, ImportPlan, ImportReport, WORKSPACE_ROOT};

use super::{
    exact_glob, real_folder,
    report::{leave_out, summarise},
    selection,
    transfer::{Transfer, check_import},
};
use crate::{
    Cancel, OnProgress, Workspace,
    error::{At, Error, Result, check_cancel},
    files::{open_host_folder, open_regular},
    names::show_path,
};

impl Workspace {
    /// Copies a host file into `/workspace` and returns its path there. If the name is taken,
    /// `data.csv` becomes `data-2.csv`.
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
        let (source, metadata) = open_regular(&open_host_folder(folder)?, real_name).at(&shown)?;
        self.check_room(&shown, metadata.len())?;
        let plan = ImportPlan { files: 1, bytes: metadata.len(), ..ImportPlan::default() };
        let transfer = Transfer::new(&plan, progress, cancel);
        let (mut path, mut attempt) = (PathBuf::from(name), 1);
        while let Err(error) = transfer.create_copy(&source, &metadata, &self.root, &path) {
            check_cancel(cancel)?;
            if error.kind() != io::ErrorKind::AlreadyExists {
                return Err(error).at(shown);
            }
            attempt += 1;
            path = numbered(Path::new(name), attempt);
        }
        transfer.finish(plan);
        Ok(format!("{WORKSPACE_ROOT}/{}", show_path(&path)))
    }

    /// Copies a file or folder that the import left out. In a folder, files that exist stay.
    pub fn include(
        &self,
        project: &Path,
        relative: &str,
        progress: &OnProgress<'_>,
        cancel: &Cancel,
    ) -> Result<ImportReport> {
        let project = real_folder(project)?;
        let wanted = Path::new(relative.trim_matches('/'));
        let mut selection = selection::select(&project, &[exact_glob(relative)], cancel)?;
        selection.items.retain(|it| it.path.starts_with(wanted) || wanted.starts_with(&it.path));
        selection.left_out.retain(|it| Path::new(&it.path).starts_with(wanted));
        let Some(top) = selection.items.iter().find(|item| item.path == wanted) else {
            let project = project.display();
            return Err(Error::Invalid(format!("{project} has no file or folder {relative:?}")));
        };
        let taken = self.root.symlink_metadata(wanted);
        if taken.is_ok_and(|found| !found.is_dir() || top.kind != FileKind::Folder) {
            return Err(Error::Invalid(format!("the workspace already has {relative}")));
        }
        let mut report = summarise(relative.to_owned(), &selection.items, selection.left_out);
        self.check_room(relative, report.bytes)?;
        let transfer = Transfer::new(&report, progress, cancel);
        let from = open_host_folder(&project)?;
        leave_out(&mut report, transfer.copy_all(&from, &self.root, &selection.items)?);
        Ok(transfer.finish(report))
    }

    fn check_room(&self, what: &str, bytes: u64) -> Result<()> {
        check_import(what, bytes, &self.root_path, self.settings.import_limit_bytes())
    }
}

fn numbered(name: &Path, number: u32) -> PathBuf {
    let mut stem = name.file_stem().unwrap_or_default().to_owned();
    stem.push(format!("-{number}"));
    Path::new(&stem).with_added_extension(name.extension().unwrap_or_default())
}
