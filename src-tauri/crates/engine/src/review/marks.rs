//! The person's marks and comments.

use std::fmt::Write;

use pidesk_history::History;
use pidesk_protocol::{
    changes::Since,
    review::{Comparison, Detail, Subject},
};
use pidesk_record::{
    changes::ApplyReport,
    review::{Comment, Marks},
};

use crate::{Result, parts::Journal};

const MAX_QUOTE_CHARS: usize = 200;

/// What is left of a file that was applied in part was left out. The Apply may have changed its ids.
pub(crate) fn leave_the_rest(
    journal: &Journal,
    history: &History,
    report: &ApplyReport,
) -> Result<()> {
    let files = report.applied.iter().map(|it| Subject { path: it.path.clone(), moved_from: None });
    let files: Vec<_> = files.collect();
    let diffs = history.diffs(Comparison::since(Since::Baseline), &files, Detail::Counts)?;
    journal.commit(|commit| {
        commit.update(|marks: &mut Marks| {
            for (file, diff) in files.into_iter().zip(diffs).filter(|(_, it)| !it.hunks.is_empty())
            {
                let marks = marks.files.entry(file.path).or_default();
                let ids = diff.hunks.into_iter().map(|hunk| hunk.id);
                marks.left_hunks.extend(ids.clone());
                marks.known_hunks.extend(ids);
            }
        })
    })
}

pub(crate) fn prompt_of(comments: &[Comment]) -> String {
    let mut comments: Vec<_> = comments.iter().collect();
    comments.sort_by_key(|it| (&it.place.path, it.place.line));
    let mut prompt = "Please act on these comments from my review of your changes.".to_owned();
    for Comment { place, text } in comments {
        let quote: String = place.quote.trim().chars().take(MAX_QUOTE_CHARS).collect();
        // Writing to a string cannot fail.
        let _ = write!(prompt, "\n\n{place}\n> {quote}\n{}", text.trim());
    }
    prompt
}
