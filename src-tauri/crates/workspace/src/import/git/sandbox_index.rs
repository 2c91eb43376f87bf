//! The sandbox's index: the project's, with the copy's own times and inodes for each file that is
//! known to be unchanged, so that git does not read and filter them all again.
//!
//! Any other entry keeps the original's, which the copy cannot match. Git's checks stay as strict
//! as ever, so it misses no edit that it would see elsewhere.

use std::{fs::File, io};

use bstr::ByteSlice;
use cap_std::fs::Dir;
use gix::index::{
    self,
    entry::{Stat, stat},
    write::{Extensions, Options},
};
use pidesk_confined::open_regular;
use rayon::prelude::*;

use super::reading::Reading;
use crate::error::Result;

pub(super) const INDEX: &str = "index";
const STRICT: stat::Options =
    stat::Options { trust_ctime: true, check_stat: true, use_nsec: true, use_stdev: false };

/// Tells whether the second file holds what the first does.
pub(super) type IsCopy = fn(&File, &File) -> io::Result<bool>;

pub(super) fn for_copy(
    index: &index::File,
    [originals, copies]: [&Dir; 2],
    is_copy: IsCopy,
) -> Result<Vec<u8>> {
    let (mut index, written) = (index.clone(), index.timestamp());
    let (entries, paths) = index.entries_mut_and_pathbacking();
    entries.par_iter_mut().filter(|entry| !entry.stat.is_racy(written, STRICT)).for_each(|entry| {
        let of_copy = || {
            let path = entry.path_in(paths).to_path().ok()?;
            let (original, _) = open_regular(originals, path).ok()?;
            let (copy, _) = open_regular(copies, path).ok()?;
            // The original is looked at last, so that a save meanwhile shows.
            let is_unchanged =
                is_copy(&original, &copy).ok()? && entry.stat.matches(&stat_of(&original)?, STRICT);
            stat_of(&copy).filter(|_| is_unchanged)
        };
        entry.stat = of_copy().unwrap_or(entry.stat);
    });
    encode(&index)
}

/// For a copy that was just made, and was given its original's time.
pub(super) fn has_size_and_time(original: &File, copy: &File) -> io::Result<bool> {
    let (original, copy) = (original.metadata()?, copy.metadata()?);
    Ok((original.len(), original.modified()?) == (copy.len(), copy.modified()?))
}

pub(super) fn has_content(original: &File, copy: &File) -> io::Result<bool> {
    use io::BufRead;
    let [mut original, mut copy] = [original, copy].map(io::BufReader::new);
    loop {
        let (left, right) = (original.fill_buf()?, copy.fill_buf()?);
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        original.consume(length);
        copy.consume(length);
    }
}

fn stat_of(file: &File) -> Option<Stat> {
    Stat::from_fs(&index::fs::Metadata::from_file(file).ok()?).ok()
}

fn encode(index: &index::File) -> Result<Vec<u8>> {
    let extensions =
        Extensions::Given { tree_cache: true, untracked_cache: false, end_of_index_entry: false };
    let mut bytes = Vec::new();
    index.write_to(&mut bytes, Options { extensions, skip_hash: false }).reading("git's index")?;
    Ok(bytes)
}
