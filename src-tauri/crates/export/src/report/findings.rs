//! What the HTML report opens with: each question that stands, and its answer with its charts and files.

use std::mem::take;

use pidesk_protocol::{citations::absolute, documents::is_picture};
use pidesk_record::entry::{Body, Entry, Outcome, TurnEnd};

use super::html::Html;
use crate::{Record, Result};

/// For one answer, as in the window.
const MAX_PICTURES: usize = 12;

/// Returns whether there was any.
pub(super) fn write(record: &Record, page: &mut Html) -> Result<bool> {
    let (mut prompts, mut reply, mut count) = (Vec::new(), String::new(), 0);
    for seq in record.store.entries().branch(record.head.seq)? {
        let Some(Entry { body, time, .. }) = record.store.entry(seq)? else { continue };
        match body {
            Body::User { text, .. } => prompts.push(text),
            // What is said before a call is no answer, though it may be all that a stopped turn has.
            Body::Assistant(said) if !said.text.trim().is_empty() => reply = said.text,
            // What the rewound part of a turn would have come to is not known.
            Body::Rewind { .. } => (prompts, reply) = Default::default(),
            Body::TurnEnd(TurnEnd { outcome, cause, .. }) => {
                let files = record.files.of_answer(seq)?;
                let mut room = MAX_PICTURES;
                let mut picture = |path: &str| {
                    room = room.checked_sub(1)?;
                    record.files.picture(seq, path)
                };
                page.question(&take(&mut prompts), &time)?;
                let shown = page.answer(&take(&mut reply), &mut picture)?;
                for file in files
                    .made()
                    .filter(|file| is_picture(&file.path) && !shown.contains(&absolute(&file.path)))
                {
                    picture(&absolute(&file.path))
                        .iter()
                        .try_for_each(|image| page.figure(image, &file.path))?;
                }
                let unfinished = cause.filter(|_| outcome != Outcome::Done);
                page.end_answer(&files, unfinished.as_deref())?;
                count += 1;
            }
            _ => {}
        }
    }
    Ok(count > 0)
}
