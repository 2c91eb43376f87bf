//! Save as: copying a file or folder out to a place that the person chose.

use std::{
    fs,
    path::{Component, Path},
};

use cap_std::fs::Dir;
use pidesk_protocol::workspace::{FileKind, ImportPlan, ImportReport, LeftOutReason};

use crate::{
    Cancel, OnProgress, Workspace,
    database::{self, Snapshot},
    error::{At, Error, Result, check_cancel},
    files::{StagedFile, open_host_folder},
    import::{
        gather::gather,
        report::{leave_out, left_out, summarise},
        transfer::{Transfer, check_room},
    },
    resolve::{Resolved, Spelling},
    rules::GIT,
};

impl Workspace {
    /// A file replaces `destination` in one step. A folder needs a new or empty `destination`, and
    /// is saved without any `.git`, whose hooks the host would run, or links that lead out of it.
    /// A database takes its journals along.
    pub fn save_as(
        &self,
        path: &str,
        destination: &Path,
        progress: &OnProgress<'_>,
        cancel: &Cancel,
    ) -> Result<ImportReport> {
        let place = self.resolve(path, Spelling::Exact)?;
        let destination = std::path::absolute(destination).at(destination.display())?;
        match place.kind() {
            Some(FileKind::Folder) => save_folder(&place, &destination, progress, cancel),
            _ => save_file(&place, &destination, progress, cancel),
        }
    }
}

fn save_file(
    place: &Resolved,
    destination: &Path,
    progress: &OnProgress<'_>,
    cancel: &Cancel,
) -> Result<ImportReport> {
    let shown = destination.display();
    let (source, metadata) = place.open()?;
    let (Some(folder), Some(name)) = (destination.parent(), destination.file_name()) else {
        return Err(Error::IsFolder(shown.to_string()));
    };
    let (source_path, bytes) = (place.path.clone(), metadata.len());
    check_room(bytes, folder)?;
    let plan = ImportPlan { source: source_path, files: 1, bytes, ..ImportPlan::default() };
    let transfer = Transfer::new(&plan, progress, cancel);
    let folder = open_host_folder(folder)?;
    if database::has_header(&source, bytes) {
        let (from, source_name) = place.file()?;
        Snapshot::take(from, source_name.as_ref(), &folder, cancel)?
            .place(name.as_ref(), &transfer)?;
        return Ok(transfer.finish(plan));
    }
    let staged = StagedFile::create(&folder).at(&shown)?;
    let filled = transfer.fill(&source, &metadata, &staged.file);
    check_cancel(cancel)?;
    filled.and_then(|()| staged.file.sync_all()).and_then(|()| staged.commit(name)).at(&shown)?;
    Ok(transfer.finish(plan))
}

fn save_folder(
    place: &Resolved,
    destination: &Path,
    progress: &OnProgress<'_>,
    cancel: &Cancel,
) -> Result<ImportReport> {
    let shown = destination.display();
    if fs::read_dir(destination).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::Invalid(format!("{shown} is not empty. Choose a new folder")));
    }
    let from = place.folder()?;
    let is_git = |path: &Path| path.file_name().is_some_and(|it| it.eq_ignore_ascii_case(GIT));
    let (mut items, mut missed) = gather(from, |path| !is_git(path), cancel)?;
    let unsafe_links =
        items.extract_if(.., |it| it.kind == FileKind::Link && !stays_in(from, &it.path));
    missed.extend(unsafe_links.map(|link| left_out(&link.path, link.kind, LeftOutReason::Special)));
    let mut report = summarise(place.path.clone(), &items, missed);
    check_room(report.bytes, destination)?;
    fs::create_dir_all(destination).at(&shown)?;
    let transfer = Transfer::new(&report, progress, cancel);
    leave_out(&mut report, transfer.copy_all(from, &open_host_folder(destination)?, &items)?);
    Ok(transfer.finish(report))
}

/// A `..` after a name is refused, since that name could be a link itself.
fn stays_in(folder: &Dir, link: &Path) -> bool {
    let Ok(target) = folder.read_link_contents(link) else { return false };
    let steps = target.components().filter(|step| *step != Component::CurDir);
    let up = steps.clone().take_while(|step| *step == Component::ParentDir).count();
    up < link.iter().count() && steps.skip(up).all(|step| matches!(step, Component::Normal(_)))
}
