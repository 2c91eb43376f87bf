//! Saved content as text.

use pidesk_protocol::changes::HiddenDiff;

use crate::{error::Result, node::Node, objects::Objects};

/// A larger file is neither diffed nor merged line by line.
const MAX_TEXT_BYTES: u64 = 8 << 20;

/// The text of each version, or why there is none.
pub(crate) type Texts<const N: usize> = std::result::Result<[Vec<u8>; N], HiddenDiff>;

/// An absent version reads as empty.
pub(crate) fn texts<const N: usize>(
    objects: &Objects,
    versions: [Option<&Node>; N],
) -> Result<Texts<N>> {
    texts_as(objects, versions, |bytes| bytes)
}

pub(crate) fn texts_as<const N: usize>(
    objects: &Objects,
    versions: [Option<&Node>; N],
    convert: fn(Vec<u8>) -> Vec<u8>,
) -> Result<Texts<N>> {
    let mut texts = [const { Vec::new() }; N];
    for (text, node) in texts.iter_mut().zip(versions) {
        let Some(node) = node else { continue };
        if node.uncovered_reason().is_some() || objects.is_evicted(node)? {
            return Ok(Err(HiddenDiff::NotCovered));
        }
        if node.size() > MAX_TEXT_BYTES {
            return Ok(Err(HiddenDiff::TooLarge));
        }
        *text = convert(objects.content(node)?);
        if text.contains(&0) {
            return Ok(Err(HiddenDiff::Binary));
        }
    }
    Ok(Ok(texts))
}
