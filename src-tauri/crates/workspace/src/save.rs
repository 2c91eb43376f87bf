//! Save as: copying a file or folder out to a place that the person chose.

use std::{
    ffi::OsStr,
    fs,
    path::{Component, Path},
};

use cap_std::fs::Dir;
use pidesk_confined::Kind;
use pidesk_record::workspace::{ImportPlan, ImportReport, LeftOutReason};

use crate::{
    Cancel,
    database::{self, Snapshot},
    error::{At, Error, Result},
    files::{StagedFile, open_host_folder},
    import::{
        gather::gather,
        items::copy_all,
        report::{leave_out, left_out, summarise},
        transfer::{Transfer, check_room},
    },
    resolve::Resolved,
    rules::GIT,
};

pub(crate) fn save_as(place: &Resolved, destination: &Path, draft: &Path) -> Result<ImportReport> {
    let shown = destination.display();
    let (Some(folder), Some(name)) = (destination.parent(), destination.file_name()) else {
        return Err(Error::IsFolder(shown.to_string()));
    };
    let is_folder = place.kind() == Some(Kind::Folder);
    if is_folder && fs::read_dir(destination).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::Invalid(format!("{shown} is not empty. Choose a new folder")));
    }
    fs::create_dir_all(draft).at(&shown)?;
    let save = if is_folder { save_folder } else { save_file };
    let saved = save(place, draft, name).and_then(|report| {
        move_out(&open_host_folder(draft)?, &open_host_folder(folder)?, name.as_ref())?;
        Ok(report)
    });
    let removed = fs::remove_dir_all(draft).at(draft.display());
    saved.and_then(|report| removed.map(|()| report))
}

fn move_out(draft: &Dir, into: &Dir, name: &Path) -> Result<()> {
    if database::is_database(draft, name) {
        database::check_no_journal(into, name)?;
    } else if draft.is_dir(name) {
        // Windows renames nothing over a folder. One that stays makes the rename fail.
        let _ = into.remove_dir(name);
    }
    let mut parts = [name.to_owned()].into_iter().chain(database::journals(draft, name));
    parts.try_for_each(|part| draft.rename(&part, into, &part).at(part.display()))
}

fn save_file(place: &Resolved, folder: &Path, name: &OsStr) -> Result<ImportReport> {
    let (shown, cancel) = (name.display(), &Cancel::new());
    let (source, metadata) = place.open()?;
    let (source_path, bytes) = (place.path.clone(), metadata.len());
    check_room(bytes, folder)?;
    let plan = ImportPlan { source: source_path, files: 1, bytes, ..ImportPlan::default() };
    let transfer = Transfer::new(&plan, &|_| {}, cancel);
    let folder = open_host_folder(folder)?;
    if database::has_header(&source, bytes) {
        let (from, source_name) = place.file()?;
        Snapshot::take(from, source_name.as_ref(), &folder, cancel)?
            .place(name.as_ref(), &transfer)?;
        return Ok(transfer.finish(plan));
    }
    let staged = StagedFile::create(&folder).at(&shown)?;
    let filled = transfer.fill(&source, &metadata, &staged.file);
    filled.and_then(|()| staged.file.sync_all()).and_then(|()| staged.commit(name)).at(&shown)?;
    Ok(transfer.finish(plan))
}

fn save_folder(place: &Resolved, folder: &Path, name: &OsStr) -> Result<ImportReport> {
    let (destination, shown, cancel) = (&folder.join(name), name.display(), &Cancel::new());
    let from = place.folder()?;
    let is_git = |path: &Path| path.file_name().is_some_and(|it| it.eq_ignore_ascii_case(GIT));
    let (mut items, mut missed) = gather(from, |path| !is_git(path), cancel)?;
    let unsafe_links =
        items.extract_if(.., |it| it.kind == Kind::Link && !stays_in(from, &it.path));
    missed.extend(unsafe_links.map(|link| left_out(&link.path, link.kind, LeftOutReason::Special)));
    let mut report = summarise(place.path.clone(), &items, missed);
    check_room(report.bytes, destination)?;
    fs::create_dir_all(destination).at(&shown)?;
    let transfer = Transfer::new(&report, &|_| {}, cancel);
    leave_out(&mut report, copy_all(&transfer, from, &open_host_folder(destination)?, &items)?);
    Ok(transfer.finish(report))
}

/// A `..` after a name is refused, since that name could be a link itself.
fn stays_in(folder: &Dir, link: &Path) -> bool {
    let Ok(target) = folder.read_link_contents(link) else { return false };
    let steps = target.components().filter(|step| *step != Component::CurDir);
    let up = steps.clone().take_while(|step| *step == Component::ParentDir).count();
    up < link.iter().count() && steps.skip(up).all(|step| matches!(step, Component::Normal(_)))
}
