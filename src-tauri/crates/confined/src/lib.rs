//! Files beneath an open folder that someone else may be changing at any moment.
//!
//! There is one way down, [`step`] and [`descend`], and one walker, [`walk`]. Both go from handle
//! to handle, one name at a time, never let the host follow a link and never open anything that
//! could block. So a folder that is swapped for a link meanwhile cannot lead outside.
//!
//! What a path or a link means, and what is done with a file, is the caller's business.

#[cfg(target_os = "linux")]
mod disks;
mod entry;
mod file;
mod identity;
mod modes;
mod names;
mod path;
mod place;
mod stamp;
mod step;
mod tree;
mod walk;
mod watch;

#[cfg(target_os = "linux")]
pub use self::disks::is_local_disk;
pub use self::{
    entry::{Detail, Entry, Kind, list},
    file::{create_new, open_regular, read_optional, read_up_to, sync_folder},
    identity::FolderIdentity,
    modes::{OWNER_ALL, mode_of, reopen_to_owner, set_mode},
    names::{CASE_BLIND, folded, is_possible_name},
    path::RelPath,
    place::{Place, link_target},
    stamp::Stamp,
    step::{IfMissing, Step, descend, if_present, open_folder, open_root, step},
    tree::Tree,
    walk::{Visitor, walk},
    watch::Watch,
};
