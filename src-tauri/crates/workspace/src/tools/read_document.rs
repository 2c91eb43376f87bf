//! `read`, for a file that has pages, slides or sheets.

use pidesk_document::{Document, PagePicture, Span};
use pidesk_protocol::documents::{DocumentKind, Part};
use pidesk_record::workspace::FileToolDetails;

use super::call::ToolOutput;
use crate::error::{At, Error, Result};

pub(super) struct Wanted {
    pub part: Option<Part>,
    pub last: Option<u32>,
    /// From 1, at the start of the first part, as `grep` counts.
    pub first_line: usize,
    pub most_lines: usize,
    pub as_picture: bool,
}

pub(super) fn read(
    path: &str,
    document: &Document,
    wanted: &Wanted,
    max_bytes: usize,
) -> Result<ToolOutput> {
    let first = wanted.part.clone().unwrap_or(Part::Number(1));
    if wanted.as_picture {
        return picture(path, document, first.number());
    }
    let last = wanted.last.or(wanted.part.is_none().then_some(u32::MAX));
    let skipped = wanted.first_line - 1;
    let read = document
        .text(Span { first, last, enough_lines: skipped.saturating_add(wanted.most_lines) })
        .at(path)?;
    let (mut text, mut passed, mut lines, mut next) = (String::new(), 0, 0, None);
    'parts: for passage in &read.passages {
        let heading = read.place_of(passage).map(|place| match passage.name {
            Some(_) => format!("--- {place} ({} of {}) ---\n", passage.number, read.count),
            None => format!("--- {place} of {} ---\n", read.count),
        });
        let mut heading: String = heading
            .into_iter()
            .chain(passage.notes.iter().map(|note| format!("[{note}]\n")))
            .collect();
        for (at, line) in
            passage.text.lines().chain(passage.text.is_empty().then_some("")).enumerate()
        {
            passed += 1;
            if passed <= skipped {
                continue;
            }
            if lines == wanted.most_lines
                || lines > 0 && text.len() + heading.len() + line.len() > max_bytes
            {
                next = Some((passage.number, at + 1));
                break 'parts;
            }
            let kept = &line[..line.floor_char_boundary(max_bytes)];
            let cut = if kept.len() < line.len() { "... [cut]" } else { "" };
            text.extend([&std::mem::take(&mut heading), kept, cut, "\n"]);
            lines += 1;
        }
    }
    if lines == 0 {
        return Err(Error::Invalid(format!(
            "offset {} is past the end of {path} ({passed} lines)",
            wanted.first_line
        )));
    }
    if let Some((number, line)) = next {
        let end = last.unwrap_or(number).clamp(number, read.count);
        let part = read.unit.map(|_| format!("page={number} lastPage={end} ")).unwrap_or_default();
        text += &format!("\n[There is more. Use {part}offset={line} to continue.]");
    }
    let (path, first_line, lines) = (path.to_owned(), wanted.first_line as u64, lines as u64);
    Ok(ToolOutput::new(
        text,
        FileToolDetails::Read {
            path,
            first_line,
            lines,
            total_lines: None,
            truncated: next.is_some(),
        },
    ))
}

fn picture(path: &str, document: &Document, page: u32) -> Result<ToolOutput> {
    if document.kind != DocumentKind::Pdf {
        return Err(Error::Invalid(format!(
            "only a PDF's page can be a picture. Read {path} as text, or convert it to PDF first"
        )));
    }
    let PagePicture { image, pages, .. } = document.picture(page).at(path)?;
    let (mime_type, width, height) = (image.mime_type.clone(), image.width, image.height);
    Ok(ToolOutput {
        text: format!("Page {page} of {pages} as a picture, shown at {width}x{height}"),
        images: vec![image],
        details: FileToolDetails::Image { path: path.to_owned(), mime_type, width, height },
    })
}
