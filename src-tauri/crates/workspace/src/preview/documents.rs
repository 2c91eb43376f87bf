//! A page of a PDF, a slide, or a stretch of a Word file or a message.

use pidesk_document::{Document, PagePicture, Result, Span};
use pidesk_protocol::{
    documents::{DocumentKind, Part, Unit},
    preview::{Place, PreviewContent, PreviewCursor},
};

use super::page::{Page, TEXT_PAGE_BYTES};

pub(super) fn page(document: &Document, cursor: PreviewCursor) -> Result<Page> {
    let number = cursor.part.as_ref().map_or(1, Part::number);
    if document.kind == DocumentKind::Pdf {
        let PagePicture { image, text, pages } = document.picture(number)?;
        let place = Place { unit: Unit::Page, number, count: pages };
        return Ok(numbered(Page::new(PreviewContent::Page { image, text }, None), place));
    }
    let mut read =
        document.formatted(Span { first: Part::Number(number), last: None, ..Span::ALL })?;
    let passage = read.passages.pop().unwrap_or_default();
    let (text, next) = stretch(&passage.text, &cursor);
    let content = match document.kind {
        DocumentKind::Mail => PreviewContent::Text { text },
        _ => PreviewContent::Markdown { text },
    };
    let page = Page { notes: passage.notes, ..Page::new(content, next) };
    Ok(match read.unit {
        Some(unit) => numbered(page, Place { unit, number, count: read.count }),
        None => page,
    })
}

fn numbered(page: Page, place: Place) -> Page {
    let next = PreviewCursor { part: Some(Part::Number(place.number + 1)), position: 0 };
    Page { next: (place.number < place.count).then_some(next), place: Some(place), ..page }
}

/// Ends between paragraphs if it can. A heading that is asked for lies in it.
fn stretch(text: &str, cursor: &PreviewCursor) -> (String, Option<u64>) {
    let end_of = |start: usize| {
        let most = text.floor_char_boundary(start.saturating_add(TEXT_PAGE_BYTES));
        let paragraph = text[start..most].rfind("\n\n").filter(|_| most < text.len());
        paragraph.map_or(most, |end| start + end + 2)
    };
    let mut start = text.floor_char_boundary(cursor.position as usize);
    if let Some(Part::Named(name)) = &cursor.part {
        let (name, lines) = (name.to_lowercase(), text.split_inclusive('\n'));
        let before = lines
            .take_while(|line| !(line.starts_with('#') && line.to_lowercase().contains(&name)));
        let heading = before.map(str::len).sum::<usize>();
        while heading < text.len() && end_of(start) <= heading {
            start = end_of(start);
        }
    }
    let end = end_of(start);
    (text[start..end].to_owned(), (end < text.len()).then_some(end as u64))
}
