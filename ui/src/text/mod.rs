//! Turns untrusted text into HTML that is only ever text: every function here escapes what it is
//! given and writes nothing but its own fixed tags.

pub mod ansi;
pub mod cards;
pub mod citation;
pub mod diff;
pub mod format;
pub mod highlight;
pub mod lines;
pub mod markdown;
pub mod mention;
pub mod sheet;
pub mod table;
pub mod visible;

/// Appends `text` so that it is inert both between tags and inside a quoted attribute.
fn push_escaped(html: &mut String, text: &str) {
    text.chars().for_each(|character| push_escaped_char(html, character));
}

fn push_escaped_char(html: &mut String, character: char) {
    match character {
        '&' => html.push_str("&amp;"),
        '<' => html.push_str("&lt;"),
        '>' => html.push_str("&gt;"),
        '"' => html.push_str("&quot;"),
        '\'' => html.push_str("&#39;"),
        other => html.push(other),
    }
}

/// Appends `text` with its hidden characters revealed, in a span of `class` unless that is empty.
fn push_span(html: &mut String, class: &str, text: &str) {
    if text.is_empty() {
        return;
    }
    if class.is_empty() {
        return visible::push(html, text);
    }
    html.extend(["<span class=\"", class, "\">"]);
    visible::push(html, text);
    html.push_str("</span>");
}
