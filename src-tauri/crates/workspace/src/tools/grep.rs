use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use pidesk_confined::Kind;
use pidesk_record::entry::Effect;
use pidesk_tool::About;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    call::{Context, OnFiles, ToolError, ToolOutput},
    hunt::{Bounds, FileHits, Hunt, MAX_LINE_CHARS},
    output::Listing,
    search::{Area, Candidate},
    skipped::Skip,
};
use crate::{
    Cancel, Error, Fingerprints,
    error::{At, Result, check_cancel},
    names::{show_name, show_path},
};

const DEFAULT_LIMIT: usize = 100;

const MAX_CONTEXT_LINES: usize = 1000;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Grep {
    /// A regular expression, in ripgrep's syntax
    pattern: String,
    /// A folder or file (default: the working directory)
    #[serde(default)]
    path: String,
    /// Only files that match, such as *.rs or src/**/*.py
    glob: Option<String>,
    /// Ignore letter case (default: false)
    #[serde(default)]
    ignore_case: bool,
    /// Take the pattern as plain text (default: false)
    #[serde(default)]
    literal: bool,
    /// Lines to show around each match (default: 0)
    context: Option<usize>,
    /// The most matches (default: 100)
    limit: Option<usize>,
}

impl OnFiles for Grep {
    fn about() -> About {
        About {
            names: &["grep"],
            description: "Search text and documents. Gives path:line: text, with paths relative to the \
                          searched folder. Skips .git, links, binary files and what .gitignore \
                          ignores. Stops at 100 matches or 50KB; lines are cut at 500 characters.",
            effect: Effect::Reads,
        }
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn run(
        &self,
        context: &Context,
        seen: &mut Fingerprints,
        cancel: &Cancel,
    ) -> std::result::Result<ToolOutput, ToolError> {
        let area = Area::new(context.namespace, &self.path)?;
        let single = match area.places.as_slice() {
            [(_, place)] if place.kind() != Some(Kind::Folder) => Some(place),
            _ => None,
        };
        let folder = single.map_or(&*area.path, |place| {
            place.path.rsplit_once('/').map_or("", |(folder, _)| folder)
        });
        let bounds =
            Bounds { matches: self.limit(), context: self.context(), bytes: context.output_bytes };
        let is_writable = area.places.iter().all(|(_, place)| place.writable);
        let hunt =
            Hunt::new(self.matcher()?, bounds, (folder, is_writable), context.choices, cancel);
        if let Some(place) = single {
            let (dir, name) = place.file()?;
            let searched = hunt.search(dir, name, || show_name(name));
            check_cancel(cancel)?;
            if let Some(cause) = searched.at(&place.path)? {
                area.skipped.add(cause, show_name(name));
            }
        } else {
            self.search_area(&area, &hunt, cancel)?;
        }
        let mut listing = self.render(hunt, context.output_bytes, |path, sha256| {
            seen.record(&format!("{folder}/{path}"), sha256);
        });
        area.skipped.note(&mut listing);
        Ok(listing.finish(area.path, "No matches found"))
    }
}

impl Grep {
    fn limit(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_LIMIT).max(1)
    }

    fn context(&self) -> usize {
        self.context.unwrap_or(0).min(MAX_CONTEXT_LINES)
    }

    fn matcher(&self) -> Result<RegexMatcher> {
        RegexMatcherBuilder::new()
            .case_insensitive(self.ignore_case)
            .fixed_strings(self.literal)
            .multi_line(true)
            // So that `$` matches before CRLF too.
            .crlf(true)
            .line_terminator(Some(b'\n'))
            .build(&self.pattern)
            .map_err(|cause| Error::Invalid(format!("the pattern is not valid: {cause}")))
    }

    fn search_area(&self, area: &Area, hunt: &Hunt, cancel: &Cancel) -> Result<()> {
        let pattern = self.glob.as_deref().filter(|glob| !glob.is_empty());
        let excludes = pattern.and_then(|pattern| pattern.strip_prefix('!'));
        let glob = excludes.or(pattern).map(|pattern| area.glob(pattern, false)).transpose()?;
        area.search(cancel, &|| hunt.is_done(), &|candidate| {
            let Candidate { dir, entry, path, is_ignored } = candidate;
            let (is_named, is_wanted) = match &glob {
                None => (false, true),
                Some(glob) if excludes.is_none() => (glob.matches(path), glob.matches(path)),
                Some(glob) => (false, !path.ancestors().any(|part| glob.matches(part))),
            };
            let skip = match entry.kind {
                Kind::Folder => is_ignored.then_some(Skip::Ignored),
                _ if !is_wanted => None,
                _ if is_ignored && !is_named => Some(Skip::Ignored),
                Kind::Link => Some(Skip::Link),
                Kind::Special => Some(Skip::Special),
                Kind::File => hunt
                    .search(dir, &entry.name, || show_path(path))
                    .unwrap_or(Some(Skip::Unreadable)),
            };
            if let Some(cause) = skip {
                area.skipped.add(cause, candidate.shown());
            }
        })
    }

    /// Only a file of which the model sees a line is fingerprinted.
    fn render(
        &self,
        hunt: Hunt,
        max_bytes: usize,
        mut record: impl FnMut(&str, String),
    ) -> Listing {
        let (mut listing, (files, matches)) = (Listing::new(max_bytes), hunt.finish());
        let (mut shown, mut any_cut) = (0, false);
        'files: for FileHits { path, place, lines, mut sha256 } in files {
            let place = place.map(|place| format!(", {place}")).unwrap_or_default();
            let mut last_match = None;
            for line in lines {
                let trails_a_match =
                    last_match.is_some_and(|at| line.number - at <= self.context());
                if shown == self.limit() && (line.is_match || !trails_a_match) {
                    break 'files;
                }
                let mark = if line.is_match { ':' } else { '-' };
                let text = format!("{path}{place}{mark}{}{mark} {}", line.number, line.text);
                if !listing.push(&text, line.is_match) {
                    break 'files;
                }
                any_cut |= line.is_cut;
                if line.is_match {
                    shown += 1;
                    last_match = Some(line.number);
                }
                if let Some(sha256) = sha256.take() {
                    record(&path, sha256);
                }
            }
        }
        if matches > self.limit() {
            listing.limit_reached(self.limit(), "matches");
        }
        if any_cut {
            listing.notice(format!("Some lines were cut at {MAX_LINE_CHARS} characters; use read"));
        }
        listing
    }
}
