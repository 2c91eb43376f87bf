//! What an auditor asks, in short at the top of the report and in full at its end.

use std::collections::BTreeMap;

use pidesk_record::{entry::Body, gate::Verdict, session::Spend};

use super::{
    page::{Block, Page},
    story::Story,
};
use crate::{
    Record, Result,
    logs::{gate_rows, request_rows},
};

/// Each heading, the kinds of entry that answer it, and what it means that there are none.
const QUESTIONS: [(&str, &[&str], &str); 7] = [
    ("Who ran it", &["session"], "Not recorded."),
    ("On which files", &["import", "attach", "mount", "refresh"], "No files were brought in."),
    ("In which image", &["environment", "prepare"], "No sandbox was started."),
    ("With which model, system prompt and settings", &["setup"], "PiDesk asked no model."),
    ("Which packages and connectors were asked for", &["request"], "None."),
    ("What was overridden", &["override"], "Nothing."),
    ("What was applied", &["apply", "undo_apply", "commit"], "Nothing."),
];

pub(super) fn write_summary(record: &Record, page: &mut dyn Page) -> Result<()> {
    let store = &record.store;
    page.fact("Session", record.id.as_str())?;
    if let Some(entry) = store.entries().newest("session")?
        && let Body::Session { user, app_version, .. } = entry.body
    {
        page.fact("Run by", &format!("{user}, with PiDesk {app_version}, from {}", entry.time))?;
        if entry.seq > 1 {
            page.fact("Forked or imported", &format!("entries 1 to {}", entry.seq - 1))?;
        }
    }
    if let Some(Body::Import { project, report }) =
        store.entries().newest("import")?.map(|entry| entry.body)
    {
        page.fact("Project", &project)?;
        page.fact("Source commit", &report.source_commit.unwrap_or_default())?;
    }
    if let Some(Body::Refresh { report, .. }) =
        store.entries().newest("refresh")?.map(|entry| entry.body)
    {
        page.fact("Last refreshed at commit", &report.source_commit.unwrap_or_default())?;
    }
    if let Some(Body::Foreign { format, .. }) =
        store.entries().newest("foreign")?.map(|entry| entry.body)
    {
        let caveat =
            format!("what was imported from {format} ran without PiDesk's gate and sandbox");
        page.fact("Not judged", &caveat)?;
    }
    if let Some(image) = record.info.prepared.as_ref().or(record.info.image.as_ref()) {
        page.fact("Image", &format!("{} ({})", image.name, image.digest))?;
    }
    page.fact("Model", &store.entries().last_model()?.unwrap_or_default())?;
    page.fact("Gate verdicts", &commands(record)?)?;
    let (mut installed, mut sent, mut unsent) = (Vec::new(), BTreeMap::<_, u64>::new(), 0_u64);
    for row in request_rows(store) {
        let row = row?;
        match row.asked.call() {
            Some(call) if row.ran => *sent.entry(call.version.server.clone()).or_default() += 1,
            Some(_) => unsent += 1,
            None => {}
        }
        installed.extend(row.installed);
    }
    page.fact("Installed on request", &installed.join(", "))?;
    let sent = sent.iter().map(|(server, count)| format!("{count} to {server}"));
    let calls: Vec<_> =
        sent.chain((unsent > 0).then(|| format!("{unsent} held, refused or not sent"))).collect();
    page.fact("Calls to connectors", &calls.join(", "))?;
    let Spend { cost_usd, unpriced_calls, .. } = store.get()?;
    if unpriced_calls > 0 {
        let cost = format!("at least ${cost_usd:.4} (calls of unknown price: {unpriced_calls})");
        page.fact("Cost", &cost)?;
    } else if cost_usd > 0.0 {
        page.fact("Cost", &format!("${cost_usd:.4}"))?;
    }
    Ok(page.fact("Head hash", &format!("{} at entry {}", record.head.hash, record.head.seq))?)
}

fn commands(record: &Record) -> Result<String> {
    let (mut passed, mut blocked, mut held, mut anyway) = (0, 0, 0, 0);
    for row in gate_rows(&record.store) {
        let row = row?;
        *match row.check.verdict {
            Verdict::Pass => &mut passed,
            Verdict::Block => &mut blocked,
            Verdict::Hold => &mut held,
        } += 1_u64;
        anyway += u64::from(row.ran && row.check.verdict != Verdict::Pass);
    }
    Ok(format!("{passed} passed, {blocked} blocked, {held} held, {anyway} run by override"))
}

pub(super) fn write_answers(record: &Record, page: &mut dyn Page) -> Result<()> {
    let mut story = Story::new(record, page)?;
    for (question, kinds, none) in QUESTIONS {
        story.page.put(Block::Section(question))?;
        let mut entries = kinds.iter().flat_map(|kind| record.of_kind(kind)).peekable();
        if entries.peek().is_none() {
            story.page.put(Block::Remark(none))?;
        }
        entries.try_for_each(|entry| story.tell_in_full(&entry?))?;
    }
    Ok(())
}
