//! The library keeps only an equation's letters, so that a half would read as 12.
//! Its fraction bars, powers and brackets are first written into the file as text.

use std::{
    fs::File,
    io::{BufReader, Cursor, Read, Write},
};

use quick_xml::{Reader, Writer, events::Event};
use zip::{CompressionMethod, ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::error::{Error, Result};

const SIGNS: [&str; 4] = ["m:chr", "m:begChr", "m:sepChr", "m:endChr"];

/// An element of an equation, with the text of each one in it.
#[derive(Default)]
struct Term {
    name: String,
    text: String,
    parts: Vec<(String, String)>,
}

/// The same document, in memory.
pub(super) fn spelled_out(file: &File) -> Result<Cursor<Vec<u8>>> {
    let copy = || -> std::result::Result<_, Box<dyn std::error::Error>> {
        let mut old = ZipArchive::new(BufReader::new(file))?;
        let mut new = ZipWriter::new(Cursor::new(Vec::new()));
        let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
        for index in 0..old.len() {
            let name = String::from_utf8_lossy(old.by_index_raw(index)?.name_raw()).into_owned();
            let mut xml = String::new();
            let is_text = name.ends_with(".xml")
                && !name.contains("/media/")
                && old.by_index(index)?.read_to_string(&mut xml).is_ok();
            if is_text {
                new.start_file(name, stored)?;
                new.write_all(&spell_out(xml)?)?;
            } else {
                new.raw_copy_file(old.by_index_raw(index)?)?;
            }
        }
        Ok(new.finish()?)
    };
    copy().map_err(Error::damaged)
}

fn spell_out(xml: String) -> quick_xml::Result<Vec<u8>> {
    // The library also drops the tabs that part a header's left, middle and right.
    let xml = xml.replace("<w:ptab ", "<w:tab ");
    if !xml.contains("<m:oMath") {
        return Ok(xml.into_bytes());
    }
    let (mut reader, mut writer) = (Reader::from_str(&xml), Writer::new(Vec::new()));
    reader.config_mut().expand_empty_elements = true;
    let mut open: Vec<Term> = Vec::new();
    loop {
        match reader.read_event()? {
            Event::Eof => return Ok(writer.into_inner()),
            Event::Start(element) if !open.is_empty() || element.name().as_ref() == "m:oMath" => {
                let sign = element.try_get_attribute("m:val").ok().flatten();
                let text = sign.map(|it| it.value.to_string()).unwrap_or_default();
                open.push(Term {
                    name: element.name().as_ref().to_owned(),
                    text,
                    parts: Vec::new(),
                });
            }
            event @ Event::End(_) => match (open.pop(), open.last_mut()) {
                (Some(term), Some(outer)) if term.name.ends_with("Pr") => {
                    outer.parts.extend(term.parts.into_iter().filter(|it| SIGNS.contains(&&*it.0)));
                }
                (Some(term), Some(outer)) => outer.parts.push((term.name.clone(), term.spelled())),
                (Some(term), None) => {
                    write!(writer.get_mut(), "<m:oMath><m:t>{}</m:t></m:oMath>", term.spelled())?
                }
                (None, _) => writer.write_event(event)?,
            },
            // Text stays escaped, since it goes back into XML.
            event => match (open.last_mut(), event) {
                (Some(term), Event::Text(text)) if term.name == "m:t" => term.text += text.as_ref(),
                (Some(term), Event::GeneralRef(name)) => {
                    term.text += &format!("&{};", name.as_ref())
                }
                (Some(_), _) => {}
                (None, event) => writer.write_event(event)?,
            },
        }
    }
}

impl Term {
    fn spelled(&self) -> String {
        let part = |name: &str| self.parts.iter().find(|it| it.0 == name).map(|it| it.1.as_str());
        let whole = |name: &str| match part(name).unwrap_or_default() {
            text if text.chars().nth(1).is_none() || text.parse::<f64>().is_ok() => text.to_owned(),
            text => format!("({text})"),
        };
        let joined = |between: &str| {
            let parts = self.parts.iter().filter(|it| !SIGNS.contains(&&*it.0));
            parts.map(|it| it.1.as_str()).collect::<Vec<_>>().join(between)
        };
        let marked = |mark: &str| match joined("") {
            text if text.chars().nth(1).is_some() => format!("{mark}({text})"),
            text if text.is_empty() => text,
            text => format!("{mark}{text} "),
        };
        match self.name.as_str() {
            "w:del" => String::new(),
            "m:f" => format!("({}/{})", whole("m:num"), whole("m:den")),
            "m:sup" => marked("^"),
            "m:sub" | "m:lim" => marked("_"),
            "m:rad" if whole("m:deg").is_empty() => format!("√({})", joined("")),
            "m:rad" => format!("{}^(1/{})", whole("m:e"), whole("m:deg")),
            "m:nary" => format!("{}{}", part("m:chr").unwrap_or("∫"), joined("")),
            "m:acc" => format!("{}{}", joined(""), part("m:chr").unwrap_or("\u{302}")),
            "m:d" => {
                let (open, close) =
                    (part("m:begChr").unwrap_or("("), part("m:endChr").unwrap_or(")"));
                format!("{open}{}{close}", joined(part("m:sepChr").unwrap_or("|")))
            }
            "m:func" => joined(" "),
            "m:m" | "m:eqArr" => format!("[{}]", joined("; ")),
            "m:mr" => joined(", "),
            _ => format!("{}{}", self.text, joined("")),
        }
    }
}
