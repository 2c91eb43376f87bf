//! Copying the selected folders, files and links, in parallel.

use std::{io, path::Path};

use cap_std::fs::Dir;
use pidesk_confined::{Kind, open_regular};
use pidesk_record::workspace::{LeftOut, LeftOutReason};
use rayon::prelude::*;

use super::{Selected, report::left_out, transfer::Transfer};
use crate::{
    database::{self, Snapshot},
    error::{At, Result},
};

/// Skips what exists already, and returns what could not be read. A database brings the
/// journals that it has by then, whether or not they are among `items`.
pub(crate) fn copy_all(
    transfer: &Transfer,
    from: &Dir,
    into: &Dir,
    items: &[Selected],
) -> Result<Vec<LeftOut>> {
    let of_kind = |kind| items.iter().filter(move |item| item.kind == kind);
    for Selected { path, .. } in of_kind(Kind::Folder) {
        transfer.check_cancel()?;
        unless_present(create_folder(from, into, path)).at(path.display())?;
    }
    let files: Vec<_> = of_kind(Kind::File).collect();
    let copied = files.par_iter().map(|Selected { path, kind, .. }| {
        transfer.check_cancel()?;
        if database::owner(from, path).is_some() {
            return Ok(None);
        }
        let Ok((source, metadata)) = open_regular(from, path) else {
            return Ok(Some(left_out(path, *kind, LeftOutReason::Unreadable)));
        };
        if database::has_header(&source, metadata.len()) {
            if into.symlink_metadata(path).is_err() {
                Snapshot::take(from, path, into, transfer.cancel)?.place(path, transfer)?;
            }
            return Ok(None);
        }
        let created = unless_present(transfer.create_copy(&source, &metadata, into, path));
        transfer.check_cancel()?;
        created.at(path.display()).map(|()| None)
    });
    let mut missed: Vec<_> = copied.filter_map(Result::transpose).collect::<Result<_>>()?;
    for Selected { path, kind, .. } in of_kind(Kind::Link) {
        match from.read_link_contents(path).and_then(|target| link(into, &target, path)) {
            Ok(()) => transfer.advance(1, 0),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(_) => missed.push(left_out(path, *kind, LeftOutReason::Special)),
        }
    }
    Ok(missed)
}

fn unless_present(created: io::Result<()>) -> io::Result<()> {
    created.or_else(|it| if it.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(it) })
}

/// The owner keeps full access, or the folder could be neither filled nor deleted.
#[cfg(unix)]
fn create_folder(from: &Dir, into: &Dir, path: &Path) -> io::Result<()> {
    use cap_std::fs::{DirBuilder, DirBuilderExt, PermissionsExt};
    let mode = from.symlink_metadata(path).map_or(0o755, |found| found.permissions().mode());
    into.create_dir_with(path, DirBuilder::new().mode(mode & 0o777 | 0o700))
}

#[cfg(windows)]
fn create_folder(_from: &Dir, into: &Dir, path: &Path) -> io::Result<()> {
    into.create_dir(path)
}

#[cfg(unix)]
fn link(into: &Dir, target: &Path, path: &Path) -> io::Result<()> {
    into.symlink_contents(target, path)
}

#[cfg(windows)]
fn link(into: &Dir, target: &Path, path: &Path) -> io::Result<()> {
    if into.is_dir(path.with_file_name(target)) {
        into.symlink_dir(target, path)
    } else {
        into.symlink_file(target, path)
    }
}
