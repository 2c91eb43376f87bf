use std::collections::BTreeSet;

use parking_lot::Mutex;
use pidesk_protocol::workspace::FileKind;

use super::{
    ToolError, ToolOutput, arguments::Arguments, output::Listing, search::Area, skipped::Skip,
};
use crate::{Cancel, Workspace, error::Result, workspace::MAX_OUTPUT_BYTES};

const DEFAULT_LIMIT: usize = 1000;

#[derive(Clone, Debug)]
pub(super) struct Find {
    pattern: String,
    path: String,
    limit: usize,
}

impl Find {
    pub fn parse(arguments: Arguments) -> Result<Self, ToolError> {
        Ok(Self {
            pattern: arguments.text("pattern")?,
            path: arguments.optional_text("path")?.unwrap_or_default(),
            limit: arguments.limit(DEFAULT_LIMIT)?.min(MAX_OUTPUT_BYTES),
        })
    }

    pub fn run(&self, workspace: &Workspace, cancel: &Cancel) -> Result<ToolOutput> {
        let area = Area::new(workspace, &self.path)?;
        let glob = area.glob(&self.pattern, !self.pattern.contains(char::is_uppercase))?;
        let first = Mutex::new(BTreeSet::new());
        area.search(cancel, &|| false, &|found| {
            let (matches, is_folder) =
                (glob.matches(found.path), found.entry.kind == FileKind::Folder);
            if found.is_ignored {
                if matches || is_folder {
                    area.skipped.add(Skip::Ignored, found.shown());
                }
            } else if !matches {
                let path = || format!("{}/{}", area.path, found.shown());
                if found.entry.kind == FileKind::Link
                    && workspace.kind_behind(&path(), FileKind::Link) == FileKind::Folder
                {
                    area.skipped.add(Skip::Link, found.shown());
                }
            } else {
                let mut first = first.lock();
                first.insert(found.shown());
                if first.len() > self.limit + 1 {
                    first.pop_last();
                }
            }
        })?;
        let mut listing = Listing::new(workspace.output_bytes).with(
            &Vec::from_iter(first.into_inner()),
            self.limit,
            "results",
        );
        area.skipped.note(&mut listing);
        Ok(listing.finish(area.path, "No files found"))
    }
}

impl Workspace {
    /// Every path that `find` can see beneath the working directory, and in the mounts.
    pub(crate) fn each_path(&self, cancel: &Cancel, see: &(dyn Fn(String) + Sync)) {
        for (place, prefix) in [("", ""), ("/mnt", "/mnt/")] {
            let Ok(area) = Area::new(self, place) else { continue };
            // Whatever was seen before a failure or a cancellation is still of use.
            let _ = area.search(cancel, &|| false, &|found| {
                if !found.is_ignored {
                    see(format!("{prefix}{}", found.shown()));
                }
            });
        }
    }
}
