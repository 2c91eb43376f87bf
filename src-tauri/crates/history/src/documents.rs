//! Two versions of a document, as lines that can be compared.

use std::io::Write;

use pidesk_document::{Document, kind_of};
use pidesk_protocol::documents::DocumentKind;

use crate::{error::Result, node::Node, objects::Objects, text::MAX_TEXT_BYTES};

const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
const HEAD_BYTES: usize = 1024;

/// `None` unless every version that there is can be read as a document. A message is text already.
pub(crate) fn texts(
    objects: &Objects,
    path: &str,
    versions: [Option<&Node>; 2],
) -> Result<Option<(DocumentKind, [Vec<u8>; 2])>> {
    let Some(kind) = DocumentKind::named(path).filter(|kind| *kind != DocumentKind::Mail) else {
        return Ok(None);
    };
    let mut texts = [const { Vec::new() }; 2];
    for (text, node) in texts.iter_mut().zip(versions) {
        let Some(node) = node else { continue };
        if node.uncovered_reason().is_some()
            || node.size() > MAX_DOCUMENT_BYTES
            || objects.is_evicted(node)?
        {
            return Ok(None);
        }
        match comparable(path, &objects.content(node)?) {
            Some(lines) if lines.len() as u64 <= MAX_TEXT_BYTES => *text = lines.into_bytes(),
            _ => return Ok(None),
        }
    }
    Ok(Some((kind, texts)))
}

/// The preview says why one cannot be read.
fn comparable(path: &str, content: &[u8]) -> Option<String> {
    let kind = kind_of(path, &content[..content.len().min(HEAD_BYTES)])?;
    let mut file = tempfile::tempfile().ok()?;
    file.write_all(content).ok()?;
    Document { file: &file, kind, is_cancelled: &|| false }.comparable().ok()
}
