//! Word and PowerPoint files.

use std::{fs::File, io::BufReader};

use office_oxide::{Document, DocumentFormat, DocumentIR};
use pidesk_protocol::documents::Unit;
use pidesk_table::Container;
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::{
    error::{Error, Result},
    text::{Passage, Span, Text, unescaped},
    word,
};

/// A Word file is laid out anew by each program that opens it, so it has no pages to cite.
pub(crate) fn words(file: &File, is_formatted: bool) -> Result<Text> {
    if Container::check(file)? == Container::Zip {
        // Its Markdown itself names any part that could not be read.
        return Ok(Text::whole(
            styled(word::markdown(file, is_formatted)?, is_formatted),
            Vec::new(),
        ));
    }
    let document = open(file, DocumentFormat::Doc)?;
    Ok(Text::whole(styled(document.to_markdown(), is_formatted), damage(&document)))
}

pub(crate) fn slides(file: &File, span: &Span, is_formatted: bool) -> Result<Text> {
    let is_zipped = Container::check(file)? == Container::Zip;
    let document = open(file, if is_zipped { DocumentFormat::Pptx } else { DocumentFormat::Ppt })?;
    let (sections, mut notes) = (document.to_ir().sections, damage(&document));
    span.read(Unit::Slide, (span.first.number(), sections.len() as u32), |number, _| {
        let at = number as usize - 1;
        let markdown =
            document.as_pptx().and_then(|deck| deck.slide_to_markdown(at)).unwrap_or_else(|| {
                DocumentIR { metadata: Default::default(), sections: vec![sections[at].clone()] }
                    .to_markdown()
            });
        notes.extend(sections[at].hidden.then(|| "This slide is hidden.".to_owned()));
        Ok(Passage {
            number,
            name: None,
            text: styled(markdown, is_formatted),
            notes: std::mem::take(&mut notes),
        })
    })
}

fn open(file: &File, format: DocumentFormat) -> Result<Document> {
    Document::from_reader(BufReader::new(file.try_clone()?), format).map_err(Error::damaged)
}

fn damage(document: &Document) -> Vec<String> {
    document
        .damage()
        .into_iter()
        .map(|it| format!("A part could not be read: {}", it.detail))
        .collect()
}

/// Unless `is_formatted`, takes out the marks of bold and italics and the backslashes that escape text.
fn styled(markdown: String, is_formatted: bool) -> String {
    if is_formatted {
        return markdown;
    }
    let mut marks = Vec::new();
    for (event, place) in Parser::new_ext(&markdown, Options::ENABLE_TABLES).into_offset_iter() {
        let width = match event {
            Event::Start(Tag::Strong) => 2,
            Event::Start(Tag::Emphasis) => 1,
            _ => continue,
        };
        marks.extend((place.start..place.start + width).chain(place.end - width..place.end));
    }
    marks.sort_unstable();
    let kept = markdown.char_indices().filter(|(at, _)| marks.binary_search(at).is_err());
    unescaped(kept.map(|it| it.1))
}
