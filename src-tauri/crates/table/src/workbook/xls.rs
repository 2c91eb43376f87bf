//! Number formats and hidden rows and columns in XLS, from its records as [MS-XLS] describes them.

use std::{collections::HashMap, fs::File, io::Read, iter};

use super::looks::{Look, Looks};
use crate::error::Result;

const FORMULA: u16 = 0x0006;
const END: u16 = 0x000A;
const COLUMNS: u16 = 0x007D;
const SHEET: u16 = 0x0085;
const SEVERAL_NUMBERS: u16 = 0x00BD;
const STYLE: u16 = 0x00E0;
const NUMBER: u16 = 0x0203;
const ROW: u16 = 0x0208;
const SHORT_NUMBER: u16 = 0x027E;
const FORMAT: u16 = 0x041E;
const BEGIN: u16 = 0x0809;
const EXCEL_97: u32 = 0x0600;

/// `sheet` is its place among all of the workbook's.
pub(super) fn looks(file: &File, sheet: usize) -> Result<Looks> {
    let (mut container, mut stream) = (cfb::CompoundFile::open(file)?, Vec::new());
    let name = if container.exists("Workbook") { "Workbook" } else { "Book" };
    container.open_stream(name)?.read_to_end(&mut stream)?;
    let (mut codes, mut styles, mut starts, mut version) =
        (HashMap::new(), Vec::new(), Vec::new(), 0);
    for (kind, data) in records(&stream) {
        match kind {
            BEGIN => version = word(data, 0),
            FORMAT if version == EXCEL_97 => _ = codes.insert(word(data, 0), text(data)),
            STYLE => styles.push(word(data, 2)),
            SHEET => starts.push(word(data, 0) | word(data, 2) << 16),
            _ => {}
        }
    }
    let look = |id: &u32| Look::of_format(Some(*id), codes.get(id).map(String::as_str));
    let (styles, mut looks): (Vec<_>, _) = (styles.iter().map(look).collect(), Looks::default());
    let own = starts.get(sheet).and_then(|start| stream.get(*start as usize..));
    for (kind, data) in records(own.unwrap_or_default()) {
        let (first, second) = (word(data, 0), word(data, 2));
        match kind {
            ROW if word(data, 12) & 0x20 != 0 => looks.hidden_rows.push(first..first + 1),
            COLUMNS if word(data, 8) & 1 != 0 => looks.hidden_columns.push(first..second + 1),
            FORMULA | NUMBER | SHORT_NUMBER | SEVERAL_NUMBERS => {
                let count =
                    if kind == SEVERAL_NUMBERS { data.len().saturating_sub(6) / 6 } else { 1 };
                looks.cells.extend((0..count).filter_map(|at| {
                    let look = styles.get(word(data, 4 + 6 * at) as usize)?.clone()?;
                    Some(((first, second + at as u32), look))
                }));
            }
            _ => {}
        }
    }
    looks.hidden_rows.sort_by_key(|rows| rows.start);
    Ok(looks)
}

/// Up to the end of the workbook's own records, or of one sheet's.
fn records(mut rest: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    let all = iter::from_fn(move || {
        let (kind, length) = (word(rest, 0) as u16, word(rest, 2) as usize);
        let data;
        (data, rest) = rest.get(4..)?.split_at_checked(length)?;
        Some((kind, data))
    });
    all.take_while(|(kind, _)| *kind != END)
}

fn word(data: &[u8], at: usize) -> u32 {
    data.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |it| u16::from_le_bytes(*it).into())
}

/// A format's code follows its id, its length and a flag for two bytes to a character.
fn text(data: &[u8]) -> String {
    let width = 1 + usize::from(data.get(4).is_some_and(|flags| flags & 1 != 0));
    let unit = |bytes: &[u8]| bytes.iter().rev().fold(0, |unit, byte| unit << 8 | u16::from(*byte));
    String::from_utf16_lossy(
        &data.get(5..).unwrap_or_default().chunks(width).map(unit).collect::<Vec<_>>(),
    )
}
