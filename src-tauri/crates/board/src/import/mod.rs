//! Reading a person's file as a table. Whatever is left out or renamed is said in a note.

mod body;
mod delimited;
mod extras;
mod grid;
mod header;
mod json;
mod limits;
mod quotes;
mod table;
mod totals;
mod workbook;

use std::{fs::File, io::Read, path::Path};

use encoding_rs::{Encoding, UTF_8};
use pidesk_protocol::board::ImportOptions;
use pidesk_table::Container;

use self::limits::{Reading, within};
pub use self::{
    limits::{MAX_BYTES, MAX_CARDS, MAX_CELLS, MAX_COLUMNS},
    table::{Imported, Table},
};
use crate::BoardError;

pub fn read(path: &Path, options: &ImportOptions) -> crate::Result<Imported> {
    let source = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
    match read_file(path, options) {
        Ok(Imported::Table(table)) => Ok(Imported::Table(Table { source, ..table })),
        Ok(choice) => Ok(choice),
        Err(cause) => Err(BoardError::Import { file: source, cause }),
    }
}

/// Invented sales deals.
pub fn sample() -> crate::Result<Table> {
    let source = "the sample deals".to_owned();
    match delimited::read(include_str!("../../sample/deals.csv"), &ImportOptions::default()) {
        Ok(table) => Ok(Table { source, fictional: true, ..table }),
        Err(cause) => Err(BoardError::Import { file: source, cause }),
    }
}

fn read_file(path: &Path, options: &ImportOptions) -> Reading<Imported> {
    let facts = path.metadata().map_err(|error| error.to_string())?;
    if facts.is_dir() {
        return Err("it is a folder".into());
    }
    within("bytes", facts.len() as usize, MAX_BYTES as usize)?;
    let (file, mut bytes) = (File::open(path).map_err(|error| error.to_string())?, Vec::new());
    (&file).take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    within("bytes", bytes.len(), MAX_BYTES as usize)?;
    if Container::of(&bytes).is_some() {
        return workbook::read(&file, options);
    }
    let text = decode(&bytes, options)?;
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if ["json", "jsonl", "ndjson"].iter().any(|known| extension == *known) {
        json::read(&text, options)
    } else {
        delimited::read(&text, options).map(Imported::Table)
    }
}

fn decode(bytes: &[u8], options: &ImportOptions) -> Reading<String> {
    let named = |label: &str| {
        Encoding::for_label(label.as_bytes()).ok_or(format!("there is no encoding named {label}"))
    };
    let (text, encoding, malformed) =
        options.encoding.as_deref().map_or(Ok(UTF_8), named)?.decode(bytes);
    if !malformed && text.contains('\0') {
        return Err("it holds a NUL character, so it is damaged or is not a text file".into());
    }
    if malformed {
        return Err(format!(
            "it is not {} text; save it as CSV UTF-8 or .xlsx, or name its encoding, such as \
             windows-1252 (--encoding)",
            encoding.name()
        ));
    }
    Ok(text.into_owned())
}
