//! Lines of a review, one under the other or side by side.

use pidesk_protocol::review::{DiffLine, DiffLineKind, LineEnd};

use super::highlight;
use crate::review::blocks::{Row, number_of};

/// Each line's button has its index in `lines` as `data-line`.
pub fn html(lines: &[DiffLine], rows: &[Row], language: &str, is_split: bool) -> String {
    let mut html = String::new();
    for [old, new] in rows {
        html += "<div>";
        let sides = [(*old, [true, !is_split]), (*new, [false, true])];
        for (at, columns) in &sides[..=usize::from(is_split)] {
            match at {
                Some(at) => push_line(&mut html, *at, &lines[*at], *columns, language),
                None => html += "<div class=\"absent\"></div>",
            }
        }
        html += "</div>";
    }
    html
}

/// `columns` says which of the old and the new number to show.
fn push_line(html: &mut String, at: usize, line: &DiffLine, columns: [bool; 2], language: &str) {
    let (class, sign) = match line.kind {
        DiffLineKind::Context => ("same", ""),
        DiffLineKind::Added => ("added", "+"),
        DiffLineKind::Removed => ("removed", "−"),
    };
    *html += &format!("<div class=\"{class}\">");
    for (number, _) in [line.old_line, line.new_line].into_iter().zip(columns).filter(|it| it.1) {
        *html += &format!("<i>{}</i>", number.map(|it| it.to_string()).unwrap_or_default());
    }
    let (number, is_removed) = number_of(line);
    let which = if is_removed { "removed line" } else { "line" };
    let end = match line.end {
        None => "",
        Some(LineEnd::Lf) => "<small>LF</small>",
        Some(LineEnd::Crlf) => "<small>CRLF</small>",
        Some(LineEnd::Missing) => "<small>no line end</small>",
    };
    *html += &format!(
        "<button type=\"button\" data-line=\"{at}\" aria-label=\"Comment on {which} {number}\">{sign}</button>\
         <code>{}{end}</code></div>",
        highlight::marked(&line.text, language, &line.words)
    );
}
