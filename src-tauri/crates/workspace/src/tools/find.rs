use std::{collections::BTreeSet, time::SystemTime};

use parking_lot::Mutex;
use pidesk_confined::Kind;
use pidesk_record::{entry::Effect, workspace::WORKSPACE_ROOT};
use pidesk_tool::About;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    call::{Context, MAX_OUTPUT_BYTES, OnFiles, ToolError, ToolOutput},
    output::Listing,
    search::Area,
    skipped::Skip,
};
use crate::{Cancel, Fingerprints, resolve::Namespace};

const DEFAULT_LIMIT: usize = 1000;

#[derive(Debug, Deserialize, JsonSchema)]
pub(super) struct Find {
    /// A glob, such as *.csv or src/**/test_*.py
    pattern: String,
    /// The folder (default: the working directory)
    #[serde(default)]
    path: String,
    /// The most results (default: 1000)
    limit: Option<usize>,
}

impl OnFiles for Find {
    fn about() -> About {
        About {
            names: &["find"],
            description: "Find files and folders by glob. Gives paths relative to the searched \
                          folder. Skips .git and what .gitignore ignores. Stops at 1000 results or \
                          50KB.",
            effect: Effect::Reads,
        }
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn run(
        &self,
        context: &Context,
        _: &mut Fingerprints,
        cancel: &Cancel,
    ) -> Result<ToolOutput, ToolError> {
        let area = Area::new(context.namespace, &self.path)?;
        let glob = area.glob(&self.pattern, !self.pattern.contains(char::is_uppercase))?;
        let limit = self.limit.unwrap_or(DEFAULT_LIMIT).clamp(1, MAX_OUTPUT_BYTES);
        let first = Mutex::new(BTreeSet::new());
        area.search(cancel, &|| false, &|found| {
            let (matches, is_folder) = (glob.matches(found.path), found.entry.kind == Kind::Folder);
            if found.is_ignored {
                if matches || is_folder {
                    area.skipped.add(Skip::Ignored, found.shown());
                }
            } else if !matches {
                let path = || format!("{}/{}", area.path, found.shown());
                if found.entry.kind == Kind::Link
                    && context.namespace.kind_behind(&path(), Kind::Link) == Kind::Folder
                {
                    area.skipped.add(Skip::Link, found.shown());
                }
            } else {
                let mut first = first.lock();
                first.insert(found.shown());
                if first.len() > limit + 1 {
                    first.pop_last();
                }
            }
        })?;
        let mut listing = Listing::new(context.output_bytes).with(
            &Vec::from_iter(first.into_inner()),
            limit,
            "results",
        );
        area.skipped.note(&mut listing);
        Ok(listing.finish(area.path, "No files found"))
    }
}

/// Every path that `find` can see beneath the working directory, and in the mounts.
pub(crate) fn each_path(namespace: &Namespace, cancel: &Cancel, see: &(dyn Fn(String) + Sync)) {
    for (place, prefix) in [("", ""), ("/mnt", "/mnt/")] {
        let Ok(area) = Area::new(namespace, place) else { continue };
        // Whatever was seen before a failure or a cancellation is still of use.
        let _ = area.search(cancel, &|| false, &|found| {
            if !found.is_ignored {
                see(format!("{prefix}{}", found.shown()));
            }
        });
    }
}

/// Relative to `/workspace`, in order.
pub(crate) fn written_since(namespace: &Namespace, time: SystemTime) -> crate::Result<Vec<String>> {
    let written = Mutex::new(BTreeSet::new());
    Area::new(namespace, WORKSPACE_ROOT)?.search(&Cancel::new(), &|| false, &|found| {
        let modified = || found.dir.symlink_metadata(&found.entry.name)?.modified();
        if !found.is_ignored
            && found.entry.kind == Kind::File
            && modified().is_ok_and(|it| it.into_std() >= time)
        {
            written.lock().insert(found.shown());
        }
    })?;
    Ok(written.into_inner().into_iter().collect())
}
