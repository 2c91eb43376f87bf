//! Which files belong to a turn's answer.

use std::{
    collections::BTreeMap,
    iter,
    time::{Duration, SystemTime},
};

use pidesk_protocol::{
    changes::Since,
    citations::{Citation, absolute},
    documents::{is_for_analysts, is_picture},
    review::Comparison,
};
use pidesk_record::{
    answer::AnswerFile,
    changes::ChangeStatus,
    entry::{Body, Entry, Seq},
};
use pidesk_workspace::Workspace;
use pulldown_cmark::{Event, Options, Parser, Tag, TextMergeStream};

use crate::{
    Result,
    parts::{Files, Journal, relative},
};

/// A file system's clock runs behind the record's by up to a tick.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// For the turn that ends at `end`. Those that its text names come first, and none has a copy yet.
pub(super) fn list(journal: &Journal, files: &Files, end: Seq) -> Result<Vec<AnswerFile>> {
    let start = journal.store().entries().turn_start(end)?;
    let mut named = BTreeMap::new();
    for entry in between(journal, "assistant", start, end) {
        let Body::Assistant(reply) = entry?.body else { continue };
        for (path, is_embedded) in targets(&reply.text) {
            *named.entry(path).or_default() |= is_embedded;
        }
    }
    if let Ok(view) = files.workspace() {
        let is_loose = |path: &&String| !view.exists(&absolute(path));
        let found = named.keys().filter(is_loose).filter_map(|path| meant(&view, &absolute(path)));
        for path in found.collect::<Vec<_>>().iter().filter_map(|path| relative(path)) {
            named.entry(path.to_owned()).or_default();
        }
    }
    let mut made = made(journal, files, start, end)?;
    for entry in between(journal, "attach", start, end) {
        let Body::Attach { paths } = entry?.body else { continue };
        made.retain(|path| !paths.iter().any(|attached| relative(attached) == Some(path)));
    }
    made.sort_by_key(|path| (path.matches('/').count(), !is_deliverable(path)));
    let file = |path, is_made, is_embedded| AnswerFile {
        path,
        sha256: None,
        bytes: 0,
        is_made,
        is_embedded,
    };
    let mut listed: Vec<_> = named
        .iter()
        .map(|(path, is_embedded)| file(path.clone(), made.contains(path), *is_embedded))
        .collect();
    listed.extend(
        made.into_iter()
            .filter(|path| !named.contains_key(path))
            .map(|path| file(path, true, false)),
    );
    Ok(listed)
}

fn is_a_tools(path: &str) -> bool {
    const FOLDERS: [&str; 4] = ["__pycache__", "node_modules", "site-packages", "target"];
    path.split('/').any(|name| name.starts_with('.') || FOLDERS.contains(&name))
}

fn is_deliverable(path: &str) -> bool {
    is_for_analysts(path) || is_picture(path)
}

/// A citation may lack a file's folder, or the first words of its name. `None` unless one file fits.
pub(super) fn meant(view: &Workspace, path: &str) -> Option<String> {
    let cited = relative(path)?;
    let fits = |found: &String| {
        found.strip_suffix(cited).is_some_and(|before| before.ends_with(['/', ' ']))
    };
    match &view.complete_path(cited).into_iter().filter(fits).collect::<Vec<_>>()[..] {
        [only] if only.starts_with('/') => Some(only.clone()),
        [only] => Some(format!("{}/{only}", view.working_directory())),
        _ => None,
    }
}

fn between<'a>(
    journal: &'a Journal,
    kind: &'a str,
    start: Seq,
    end: Seq,
) -> impl Iterator<Item = Result<Entry>> {
    let next = move |after| {
        journal.store().entries().next_of_kind(kind, after).map_err(Into::into).transpose()
    };
    let all =
        iter::successors(next(start), move |last: &Result<Entry>| next(last.as_ref().ok()?.seq));
    all.take_while(move |entry| !entry.as_ref().is_ok_and(|it| it.seq >= end))
}

/// The workspace's files that Markdown links to or cites, each with whether it is an image there.
fn targets(markdown: &str) -> impl Iterator<Item = (String, bool)> {
    TextMergeStream::new(Parser::new_ext(markdown, Options::ENABLE_TABLES)).flat_map(|event| {
        let is_image = matches!(event, Event::Start(Tag::Image { .. }));
        let cited = match event {
            Event::Start(Tag::Image { dest_url, .. } | Tag::Link { dest_url, .. }) => {
                Vec::from_iter(Citation::of_link(&dest_url))
            }
            Event::Text(text) => {
                Citation::in_prose(&text).into_iter().map(|(_, cited)| cited).collect()
            }
            _ => Vec::new(),
        };
        cited
            .into_iter()
            .filter_map(move |cited| Some((relative(&cited.path)?.to_owned(), is_image)))
    })
}

fn made(journal: &Journal, files: &Files, start: Seq, end: Seq) -> Result<Vec<String>> {
    let Some(history) = &files.history else {
        let Some(first_call) = between(journal, "tool_call", start, end).next().transpose()? else {
            return Ok(Vec::new());
        };
        let Some(began) = first_call
            .time
            .parse::<jiff::Timestamp>()
            .ok()
            .and_then(|it| SystemTime::try_from(it).ok())
        else {
            return Ok(Vec::new());
        };
        let mut written = files.workspace()?.written_since(began - CLOCK_TICK)?;
        written.retain(|path| !is_a_tools(path));
        return Ok(written);
    };
    if between(journal, "checkpoint", start, end).next().is_none() {
        return Ok(Vec::new());
    }
    // A fork or an import has no checkpoints from before it.
    let outline = history
        .changes(Comparison { since: Since::Seq(start), until: end }, true)
        .unwrap_or_default();
    let changes = outline.files.into_iter().map(|file| file.change);
    Ok(changes
        .filter(|change| change.status != ChangeStatus::Deleted)
        // People keep tables and charts out of git, and still want them.
        .filter(|change| {
            !change.ignored || is_deliverable(&change.path) && !is_a_tools(&change.path)
        })
        .map(|change| change.path)
        .collect())
}
