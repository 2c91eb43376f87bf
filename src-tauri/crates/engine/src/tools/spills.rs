//! What commands and connectors gave that did not fit in their results.

use std::{fs, path::Path};

use pidesk_record::{
    entry::Seq,
    workspace::{MOUNTS_ROOT, OWN_MOUNT},
};

pub(super) const ONE_BYTES: u64 = 32 << 20;
pub(super) const ALL_BYTES: u64 = 256 << 20;
const PREFIX: &str = "output-";

pub(super) fn name(step: Seq, ending: &str) -> String {
    format!("{PREFIX}{step}.{ending}")
}

pub(super) fn in_sandbox(name: &str) -> String {
    format!("{MOUNTS_ROOT}/{OWN_MOUNT}/{name}")
}

/// Removes saved outputs, oldest first, until the rest fit in `keep_bytes`.
pub(crate) fn drop_old_spills(folder: &Path, keep_bytes: u64) {
    let spill = |entry: fs::DirEntry| {
        let seq: Seq = entry.path().file_prefix()?.to_str()?.strip_prefix(PREFIX)?.parse().ok()?;
        Some((seq, entry.metadata().ok()?.len(), entry.path()))
    };
    let mut spills: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(spill).collect();
    spills.sort();
    let mut kept = 0;
    for (_, bytes, path) in spills.into_iter().rev() {
        kept += bytes;
        if kept > keep_bytes {
            // One that stays is tried again after the next long output.
            let _ = fs::remove_file(path);
        }
    }
}
