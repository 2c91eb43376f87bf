//! Streaming one XML part of an archive.

use std::{fs::File, io::BufReader, str::FromStr};

use quick_xml::{
    Reader, XmlVersion,
    events::{BytesStart, Event},
};

use crate::error::{Error, Result};

pub(super) type Archive<'a> = zip::ZipArchive<BufReader<&'a File>>;

pub(super) fn archive(file: &File) -> Result<Archive<'_>> {
    Archive::new(BufReader::new(file)).map_err(Error::damaged)
}

/// An empty element comes as a start and an end. Writers differ in the letter case of `part`.
pub(super) fn scan(archive: &mut Archive, part: &str, mut visit: impl FnMut(Event)) -> Result<()> {
    let count = archive.len();
    let is_wanted = |at: &usize| {
        let name = archive
            .by_index_raw(*at)
            .map(|it| String::from_utf8_lossy(it.name_raw()).replace('\\', "/"));
        name.is_ok_and(|name| name.eq_ignore_ascii_case(part))
    };
    let found = (0..count).find(is_wanted);
    let found = found.ok_or_else(|| Error::damaged(format!("{part} is missing")))?;
    let mut reader =
        Reader::from_reader(BufReader::new(archive.by_index(found).map_err(Error::damaged)?));
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().check_end_names = false;
    let mut buffer = Vec::new();
    loop {
        match reader.read_event_into(&mut buffer).map_err(Error::damaged)? {
            Event::Eof => return Ok(()),
            event => visit(event),
        }
        buffer.clear();
    }
}

/// By its name without a prefix.
pub(super) fn attribute<T: FromStr>(element: &BytesStart, name: &str) -> Option<T> {
    let mut attributes = element.attributes();
    let found =
        attributes.with_checks(false).flatten().find(|it| it.key.local_name().as_ref() == name)?;
    found.normalized_value(XmlVersion::Implicit1_0).ok()?.parse().ok()
}

/// What an event adds to its element's text.
pub(super) fn text(event: &Event) -> String {
    match event {
        Event::Text(text) => text.as_ref().to_owned(),
        Event::GeneralRef(name) => quick_xml::escape::unescape(&format!("&{};", name.as_ref()))
            .unwrap_or_default()
            .into_owned(),
        _ => String::new(),
    }
}
