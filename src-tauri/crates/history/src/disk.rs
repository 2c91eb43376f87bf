//! Nodes as they are on a disk: reading what is there, and writing one out.

use std::{
    fs::File,
    io::{self, Read},
};

use pidesk_confined::{Place, RelPath, Tree, if_present, mode_of, set_mode};
use pidesk_record::changes::NotCoveredReason;

use crate::{
    node::{Hash, Node},
    objects::Objects,
};

/// Reads and hashes what is there now.
pub(crate) fn inspect(tree: &Tree, path: &RelPath) -> io::Result<Option<Node>> {
    Ok(if_present(tree.place(path).and_then(|place| node_at(&place)))?.flatten())
}

fn node_at(place: &Place) -> io::Result<Option<Node>> {
    let Some(metadata) = place.metadata()? else { return Ok(None) };
    let mode = mode_of(&metadata);
    Ok(Some(if metadata.is_dir() {
        Node::Folder { mode }
    } else if metadata.is_symlink() {
        Node::Link { target: place.link_target()? }
    } else if metadata.is_file() {
        let (hash, size) = Hash::of_copy(place.open_file()?.take(metadata.len()), io::sink())?;
        Node::File { mode, size, hash }
    } else {
        Node::uncovered(NotCoveredReason::Special)
    }))
}

/// Writes a node beside `place`, and moves it in whole. `finish` is the last thing done to a new
/// file while it is open.
pub(crate) fn replace(
    place: &Place,
    node: &Node,
    objects: &Objects,
    finish: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<()> {
    let draft = place.sibling(objects.draft_name())?;
    draft.remove_file()?;
    let created = match node {
        Node::File { mode, size, hash } => {
            objects.create_file(*hash, *size, &draft).and_then(|file| {
                set_mode(&file, *mode)?;
                finish(&file)
            })
        }
        Node::Link { target } => draft.create_link(target),
        Node::Folder { .. } => draft.create_folder(),
        Node::Uncovered { reason, .. } => Err(io::Error::other(reason.to_string())),
    };
    // A draft that stays is removed by the next attempt.
    created.and_then(|()| draft.rename_to(place)).inspect_err(|_| _ = draft.remove_file())
}

/// Removes the draft that a crash may have left beside `place`.
pub(crate) fn remove_draft(place: &Place, objects: &Objects) -> io::Result<()> {
    place.sibling(objects.draft_name())?.remove_file()
}
