//! Comments on lines, as the model gets them.

use std::fmt::Write;

use pidesk_record::review::Comment;

const MAX_QUOTE_CHARS: usize = 200;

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
