//! Checking that an export is one whole, unbroken chain.

use pidesk_protocol::session::Verified;
use pidesk_record::{
    entry::{Entry, Seq},
    session::{Head, SessionId},
};
use pidesk_store::{StoreError, chain};
use serde::Deserialize;
use serde_json::Value;

use crate::{ExportError, Result, lines::Line};

/// What the chain needs of a line. Entries of kinds that are not known here still verify.
#[derive(Deserialize)]
struct Link {
    kind: String,
    seq: Option<Seq>,
    parent: Option<Seq>,
    prev: Option<String>,
    hash: Option<String>,
}

#[derive(Deserialize)]
struct Summary {
    session: SessionId,
    entries: Seq,
    head: String,
}

pub(crate) type Append<'a> = &'a mut dyn FnMut(&str) -> pidesk_store::Result<Entry>;

/// Appends an export's entries, unchanged, to an empty store.
pub(crate) fn replay(
    lines: impl Iterator<Item = Result<Line>>,
    kept_head: Option<&str>,
    append: Append,
) -> Result<Verified> {
    follow_chain(lines, kept_head, |line| match append(&line.text) {
        Ok(_) => Ok(()),
        Err(StoreError::Damaged(cause)) => Err(line.fault(format!(
            "this PiDesk cannot read the entry, which a newer one may have written ({cause})"
        ))),
        Err(StoreError::Sqlite(cause)) => Err(line.fault(format!("it cannot be stored ({cause})"))),
        Err(error) => Err(error.into()),
    })
}

pub(crate) fn follow_chain(
    mut lines: impl Iterator<Item = Result<Line>>,
    kept_head: Option<&str>,
    mut accept: impl FnMut(&Line) -> Result<()>,
) -> Result<Verified> {
    let mut head = Head { seq: 0, hash: chain::START.to_owned() };
    let (mut session, mut kept_at, mut last_number) = (None, None, 0);
    let summary = loop {
        let line = lines.next().ok_or_else(|| no_summary(last_number, head.seq))??;
        let link = serde_json::from_str::<Link>(&line.text)
            .map_err(|error| line.fault(unreadable(&error, head.seq)))?;
        if link.kind == "summary" && link.seq.is_none() {
            break line;
        }
        let is_opening = link.kind == "session";
        head = continued(&head, link, &line.text).map_err(|problem| line.fault(problem))?;
        if is_opening {
            let entry = serde_json::from_str::<Value>(&line.text).unwrap_or_default();
            session = entry["id"].as_str().map(str::to_owned);
        }
        if kept_head.is_some_and(|kept| kept.eq_ignore_ascii_case(&head.hash)) {
            kept_at = Some(head.seq);
        }
        accept(&line)?;
        last_number = line.number;
    };
    let session =
        summarised(&summary.text, &head, session).map_err(|fault| summary.fault(fault))?;
    if let Some(extra) = lines.next() {
        return Err(extra?.fault("it follows the summary line, which must be the last"));
    }
    match (kept_head, kept_at) {
        (Some(_), Some(seq)) if seq < head.seq => Err(ExportError::Invalid(format!(
            "the given hash is that of entry {seq}, and the export goes on to entry {}. Entries up to \
             {seq} are unchanged; the hash says nothing of the rest",
            head.seq
        ))),
        (Some(kept), None) => Err(ExportError::Invalid(format!(
            "the head hash is {}, and not {kept}: the record was rewritten or shortened, or is another one",
            head.hash
        ))),
        _ => Ok(Verified { session, head, checksums: None }),
    }
}

/// The head once `line` is added, or what is wrong with that line.
fn continued(head: &Head, link: Link, line: &str) -> std::result::Result<Head, String> {
    let due = head.seq + 1;
    let (Some(seq), Some(prev), Some(hash)) = (link.seq, link.prev, link.hash) else {
        return Err(format!("entry {due} lacks its seq, prev or hash"));
    };
    if !chain::is_intact(line) {
        Err(format!("entry {due} was edited: the line does not match its hash"))
    } else if seq != due {
        Err(format!(
            "entry {due} is due and this is entry {seq}: a line was removed, added or moved"
        ))
    } else if prev != head.hash {
        Err(format!(
            "entry {seq} does not follow from the entry before it: one of them was replaced"
        ))
    } else if link.parent.is_some_and(|parent| !(1..seq).contains(&parent)) {
        Err(format!("the parent of entry {seq} is not an earlier entry"))
    } else {
        Ok(Head { seq, hash })
    }
}

/// The session that the summary line names, if the line agrees with the entries.
fn summarised(
    line: &str,
    head: &Head,
    session: Option<String>,
) -> std::result::Result<SessionId, String> {
    let summary: Summary = serde_json::from_str(line)
        .map_err(|error| format!("the summary line was edited ({error})"))?;
    if summary.entries != head.seq {
        Err(format!("the summary counts {} entries, and there are {}", summary.entries, head.seq))
    } else if summary.head != head.hash {
        Err(format!("the summary's head is not the hash of entry {}", head.seq))
    } else if session.as_deref() != Some(summary.session.as_str()) {
        Err(format!("the summary names session {}, and the entries do not", summary.session))
    } else {
        Ok(summary.session)
    }
}

fn unreadable(error: &serde_json::Error, after: Seq) -> String {
    if error.is_eof() {
        "the line is cut off".to_owned()
    } else if after == 0 {
        "this is not the first entry of a PiDesk JSONL export".to_owned()
    } else {
        format!("the line is not an entry: it goes wrong at column {}", error.column())
    }
}

fn no_summary(line: u64, entry: Seq) -> ExportError {
    ExportError::Invalid(match entry {
        0 => "it is empty".to_owned(),
        _ => {
            format!("it is cut off after line {line} (entry {entry}): the summary line is missing")
        }
    })
}
