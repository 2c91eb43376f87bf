//! Which files belong to a turn's answer.

use std::{
    collections::BTreeMap,
    iter,
    time::{Duration, SystemTime},
};

use pidesk_protocol::{changes::Since, citations::Citation, review::Comparison};
use pidesk_record::{
    answer::AnswerFile,
    changes::ChangeStatus,
    entry::{Body, Entry, Seq},
};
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
    let mut made = made(journal, files, start, end)?;
    for entry in between(journal, "attach", start, end) {
        let Body::Attach { paths } = entry?.body else { continue };
        made.retain(|path| !paths.iter().any(|attached| relative(attached) == Some(path)));
    }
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
        written.retain(|path| {
            !path.split('/').any(|name| name.starts_with('.') || name == "__pycache__")
        });
        return Ok(written);
    };
    if between(journal, "checkpoint", start, end).next().is_none() {
        return Ok(Vec::new());
    }
    // A fork or an import has no checkpoints from before it.
    let outline = history
        .changes(Comparison { since: Since::Seq(start), until: end }, false)
        .unwrap_or_default();
    let changes = outline.files.into_iter().map(|file| file.change);
    Ok(changes
        .filter(|change| change.status != ChangeStatus::Deleted)
        .map(|change| change.path)
        .collect())
}
