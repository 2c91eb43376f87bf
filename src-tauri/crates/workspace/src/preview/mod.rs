//! Paged previews. The first page of text or CSV costs the same however large the file is.

mod delimited;
mod documents;
mod page;
mod spreadsheet;

use pidesk_confined::read_up_to;
use pidesk_document::{Document, kind_of};
use pidesk_protocol::{
    documents::{DocumentKind, extension},
    preview::{Preview, PreviewContent, PreviewCursor},
};

use self::page::{Page, TextSource};
use crate::{
    error::{At, Result},
    fingerprints::MAX_LOADED_BYTES,
    picture,
    resolve::Resolved,
    text::{self, Choices, SNIFF_BYTES},
};

pub(crate) fn preview(
    place: &Resolved,
    choices: &Choices,
    cursor: PreviewCursor,
) -> Result<Preview> {
    let path = place.path.clone();
    let (file, metadata) = place.open()?;
    let head = read_up_to(&file, &metadata, SNIFF_BYTES as u64).at(&path)?;
    let page = if let Some(format) = picture::format_of(&head) {
        let image = picture::fit(&path, &place.read(MAX_LOADED_BYTES)?, format)?;
        Page::new(PreviewContent::Image { image }, None)
    } else if let Some(kind) = kind_of(&path, &head) {
        let read = if kind == DocumentKind::Workbook { spreadsheet::page } else { documents::page };
        read(&Document { file: &file, kind, is_cancelled: &|| false }, cursor).at(&path)?
    } else if text::is_binary(&head) {
        Page::new(PreviewContent::Binary, None)
    } else {
        let (source, position) =
            (TextSource::new(&file, &head, choices.of(&path, &file).at(&path)?), cursor.position);
        match extension(&path).as_str() {
            "csv" | "tsv" => delimited::page(&path, &source, position)?,
            "md" | "markdown" => {
                source.page(position, |text| PreviewContent::Markdown { text }).at(&path)?
            }
            _ => source.page(position, |text| PreviewContent::Text { text }).at(&path)?,
        }
    };
    let Page { content, next, place, decoding, notes } = page;
    Ok(Preview {
        path,
        bytes: metadata.len(),
        content,
        next,
        place,
        decoding,
        notes,
        is_kept: false,
    })
}
