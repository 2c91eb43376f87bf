//! The transcript for people to read. What it says is decided here, as blocks; `html` and
//! `markdown` only draw them, and are where text is kept from becoming markup.

mod audit;
mod findings;
mod html;
mod markdown;
mod page;
mod story;

use std::io::{Read, Write};

use pidesk_protocol::losses::unrestored;
use pidesk_record::loss::in_words;

use self::page::{Block, Page};
use crate::{Record, Result, record::Patch};

const MAX_PATCH_BYTES: u64 = 512 << 10;

pub(crate) fn write_markdown(record: &Record, out: &mut dyn Write) -> Result<()> {
    let patch = record.patch()?;
    let mut page = markdown::Markdown::start(&title(record), out)?;
    write_unrestored(record, &mut page)?;
    write_body(record, &patch, &mut page)
}

pub(crate) fn write_html(record: &Record, out: &mut dyn Write) -> Result<()> {
    write_html_with(record, &record.patch()?, out)
}

pub(crate) fn write_html_with(record: &Record, patch: &Patch, out: &mut dyn Write) -> Result<()> {
    let mut page = html::Html::start(&title(record), out)?;
    write_unrestored(record, &mut page)?;
    let has_answer = findings::write(record, &mut page)?;
    page.fold_what_follows(has_answer)?;
    write_body(record, patch, &mut page)?;
    Ok(page.finish()?)
}

fn title(record: &Record) -> String {
    record.info.title.clone().unwrap_or_else(|| format!("Session {}", record.id))
}

fn write_unrestored(record: &Record, page: &mut dyn Page) -> Result<()> {
    let files = unrestored(&record.files.losses()?);
    Ok(page.fact("Lost and not restored", &in_words(&files, ToString::to_string))?)
}

fn write_body(record: &Record, patch: &Patch, page: &mut dyn Page) -> Result<()> {
    audit::write_summary(record, page)?;
    page.put(Block::Section("Conversation"))?;
    let mut story = story::Story::new(record, page)?;
    record.for_each_step(|step| story.tell(&step))?;

    write_changes(patch, page)?;
    audit::write_answers(record, page)
}

fn write_changes(patch: &Patch, page: &mut dyn Page) -> Result<()> {
    let mut start = Vec::new();
    patch.read_from_start()?.take(MAX_PATCH_BYTES).read_to_end(&mut start)?;
    page.put(Block::Section("Changes not yet applied"))?;
    match readable_patch(&String::from_utf8_lossy(&start)).as_str() {
        "" if patch.left_out.is_empty() => page.put(Block::Remark("None."))?,
        "" => {}
        text => page.put(Block::Diff(text))?,
    }
    if start.len() as u64 == MAX_PATCH_BYTES {
        page.put(Block::Remark("Cut here. The audit bundle has the whole patch."))?;
    }
    for file in &patch.left_out {
        page.fact("Not in the patch", &format!("{} ({})", file.path, file.reason))?;
    }
    Ok(())
}

/// Without the blob ids and the encoded content of binary files, which only git can use.
fn readable_patch(patch: &str) -> String {
    let mut in_binary = false;
    let lines = patch.split_inclusive('\n').filter(|line| {
        in_binary &= !line.starts_with("diff --git ");
        let is_shown = !in_binary && !line.starts_with("index ");
        in_binary |= line.starts_with("GIT binary patch");
        is_shown
    });
    lines.collect()
}
