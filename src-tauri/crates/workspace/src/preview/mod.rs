//! Paged previews. A page of text or CSV costs the same however large the file is.

mod delimited;
mod page;
mod spreadsheet;

use pidesk_protocol::workspace::{Preview, PreviewContent, PreviewCursor};

use self::page::{TextSource, read_at};
use crate::{
    error::{At, Result},
    fingerprints::MAX_LOADED_BYTES,
    picture,
    resolve::Resolved,
    text::{self, SNIFF_BYTES},
};

pub(crate) fn preview(place: &Resolved, cursor: PreviewCursor) -> Result<Preview> {
    let path = place.path.clone();
    let (file, metadata) = place.open()?;
    let head = read_at(&file, 0, SNIFF_BYTES).at(&path)?;
    let extension = path.rsplit('.').next().unwrap_or_default().to_lowercase();
    let source = TextSource::new(&file, &head, metadata.len());
    let (content, next) = match (picture::format_of(&head), extension.as_str()) {
        (Some(format), _) => {
            let image = picture::fit(&path, &place.read(MAX_LOADED_BYTES)?, format)?;
            (PreviewContent::Image { image }, None)
        }
        (_, "xlsx" | "xlsm") => spreadsheet::page(&path, &file, cursor)?,
        _ if text::is_binary(&head) => (PreviewContent::Binary, None),
        (_, "csv" | "tsv") => delimited::page(&path, &source, cursor.position)?,
        (_, "md" | "markdown") => {
            let (text, next) = source.page(cursor.position).at(&path)?;
            (PreviewContent::Markdown { text }, next)
        }
        _ => {
            let (text, next) = source.page(cursor.position).at(&path)?;
            (PreviewContent::Text { text }, next)
        }
    };
    let next = next.map(|position| PreviewCursor { position, ..cursor });
    Ok(Preview { path, bytes: metadata.len(), content, next })
}
