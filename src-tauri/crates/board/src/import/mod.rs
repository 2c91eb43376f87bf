//! Reading a person's file as a table. Whatever is left out or renamed is said in a note.

mod delimited;
mod extras;
mod header;
mod json;
mod workbook;

use std::{fs::File, io::Read, path::Path};

use encoding_rs::{Encoding, UTF_8};
use pidesk_protocol::board::{ImportOptions, NUMBER_COLUMN};

use crate::BoardError;

pub const MAX_BYTES: u64 = 100_000_000;
pub const MAX_CARDS: usize = 100_000;
pub const MAX_COLUMNS: usize = 500;
pub const MAX_CELLS: usize = 5_000_000;
/// Room for the title, header and totals of a file with [`MAX_CARDS`].
const SPARE_ROWS: usize = 100;
const EXCERPT_CHARS: usize = 60;

const ZIP_START: &[u8] = b"PK\x03\x04";
/// Both `.xls` and a workbook with a password are kept in this container.
const OLE_START: &[u8] = b"\xD0\xCF\x11\xE0";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub source: String,
    pub fictional: bool,
    pub columns: Vec<String>,
    /// Each is as long as `columns`.
    pub rows: Vec<Vec<String>>,
    pub notes: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Imported {
    Table(Table),
    /// Each of these sheets, or lists in a JSON object, holds a table.
    ChooseSheet(Vec<String>),
}

/// The cause of a failure, as a clause.
type Reading<T> = Result<T, String>;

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
    if bytes.starts_with(ZIP_START) {
        return workbook::read(&file, options);
    }
    if bytes.starts_with(OLE_START) {
        return Err("it is an old .xls file or has a password; save it as .xlsx without one".into());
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

fn within(what: &str, count: usize, limit: usize) -> Reading<()> {
    if count <= limit {
        return Ok(());
    }
    Err(format!("it has more than the limit of {limit} {what}; import a part of it"))
}

/// A row that holds something.
struct Row {
    /// Its line in the file or its row in the sheet, from 1.
    number: usize,
    follows_gap: bool,
    cells: Vec<String>,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = (usize, &str)> {
        self.cells.iter().map(|cell| cell.trim()).enumerate().filter(|(_, cell)| !cell.is_empty())
    }

    fn count(&self) -> usize {
        self.filled().count()
    }

    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell.trim())
    }

    /// The row as a message names it.
    fn describe(&self) -> String {
        let text = self.filled().map(|(_, cell)| cell).collect::<Vec<_>>().join(", ");
        let excerpt: String = text.chars().take(EXCERPT_CHARS).collect();
        let cut = if excerpt.len() < text.len() { "…" } else { "" };
        format!("row {} (\"{}{cut}\")", self.number, excerpt.replace('\n', " "))
    }
}

/// Collects rows, and stops at the first that passes a limit.
#[derive(Default)]
struct Grid {
    rows: Vec<Row>,
    gap: bool,
    width: usize,
    bytes: usize,
}

impl Grid {
    fn push(&mut self, number: usize, cells: Vec<String>) -> Reading<()> {
        let mut row = Row { number, follows_gap: self.gap, cells };
        let last = row.filled().last().map(|(column, _)| column);
        self.gap = last.is_none();
        let Some(last) = last else { return Ok(()) };
        row.cells.truncate(MAX_COLUMNS);
        self.width = self.width.max(last + 1);
        self.bytes += row.cells.iter().map(String::len).sum::<usize>();
        self.rows.push(row);
        let cards = self.rows.len().saturating_sub(SPARE_ROWS);
        within("columns", self.width, MAX_COLUMNS)?;
        within("cards", cards, MAX_CARDS)?;
        within("cells", cards * self.width, MAX_CELLS)?;
        within("bytes", self.bytes, MAX_BYTES as usize)
    }
}

impl Table {
    /// `names` are as the file has them. Each gets one that is its own and not the board's.
    fn new(names: Vec<String>, rows: Vec<Vec<String>>, mut notes: Vec<String>) -> Reading<Self> {
        if rows.is_empty() {
            return Err("it has column names but no rows".into());
        }
        within("cards", rows.len(), MAX_CARDS)?;
        let mut columns: Vec<String> = Vec::new();
        for (index, typed) in names.iter().enumerate() {
            let base = match typed.as_str() {
                "" => format!("column {}", index + 1),
                name if name == NUMBER_COLUMN || name.starts_with("jev.") => {
                    format!("{name} (file)")
                }
                name => name.to_owned(),
            };
            let mut name = base.clone();
            let mut copy = 1;
            while columns.contains(&name) || (name != *typed && names.contains(&name)) {
                copy += 1;
                name = format!("{base} ({copy})");
            }
            if name != *typed {
                notes.push(format!("Column {} (\"{typed}\") is named \"{name}\".", index + 1));
            }
            columns.push(name);
        }
        Ok(Self { columns, rows, notes, ..Self::default() })
    }
}
