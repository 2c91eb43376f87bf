//! Copying a repository's objects while git may be repacking them.

use std::{collections::HashSet, path::Path};

use cap_std::fs::Dir;
use pidesk_confined::Kind;
use pidesk_record::workspace::LeftOut;

use crate::{
    Cancel,
    error::{Error, Result},
    files::open_host_folder,
    import::{Selected, gather::gather, items::copy_all, transfer::Transfer},
};

pub(super) const OBJECTS: &str = "objects";
const PACKS: &str = "pack";
const PACK_EXTENSIONS: [&str; 5] = ["idx", "mtimes", "pack", "promisor", "rev"];
const MAX_ROUNDS: usize = 8;

/// Git removes an object only once a pack holds it. So whatever vanished since `listed` was made,
/// or while it was, is in the packs that have come since, and the copy is whole when none has.
pub(super) fn copy(
    folder: &Path,
    listed: &[Selected],
    is_wanted: impl Fn(&Selected) -> bool,
    into: &Dir,
    transfer: &Transfer,
) -> Result<Vec<LeftOut>> {
    let from = open_host_folder(folder)?;
    let (mut items, mut tried, mut missed) = (listed.to_vec(), HashSet::new(), Vec::new());
    items.retain(&is_wanted);
    for _ in 0..MAX_ROUNDS {
        let (unreadable, vanished): (Vec<_>, Vec<_>) = (copy_all(transfer, &from, into, &items)?)
            .into_iter()
            .partition(|file| from.symlink_metadata(&file.path).is_ok());
        missed.extend(unreadable);
        tried.extend(items.into_iter().map(|item| item.path));
        // A pack can come back under the name that it had.
        vanished.iter().for_each(|file| _ = tried.remove(Path::new(&file.path)));
        let is_pack = |path: &Path| path.starts_with(PACKS) && is_object(path);
        (items, _) = gather(&from, is_pack, &Cancel::new())?;
        items.retain(|it| it.kind != Kind::Link && is_wanted(it) && !tried.contains(&it.path));
        if !items.iter().any(|item| item.kind == Kind::File) {
            return Ok(missed);
        }
    }
    Err(Error::Invalid(format!(
        "git keeps repacking {}; try again when it has finished",
        folder.display()
    )))
}

pub(super) fn is_object(path: &Path) -> bool {
    let names: Vec<_> = path.iter().map(|name| name.to_str().unwrap_or("?")).collect();
    match names[..] {
        [PACKS] => true,
        // One that is still being written starts with `.tmp-`.
        [PACKS, name] => name
            .rsplit_once('.')
            .is_some_and(|(start, end)| !start.starts_with('.') && PACK_EXTENSIONS.contains(&end)),
        _ => is_named_by_hash(path),
    }
}

pub(super) fn is_named_by_hash(path: &Path) -> bool {
    path.iter().all(|name| hex::decode(name.as_encoded_bytes()).is_ok())
}
