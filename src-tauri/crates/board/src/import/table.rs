//! A table as it was read, with a name of its own for each column.

use pidesk_protocol::board::NUMBER_COLUMN;

use super::limits::{MAX_CARDS, Reading, within};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub source: String,
    pub fictional: bool,
    pub columns: Vec<String>,
    /// Each is as long as `columns`.
    pub rows: Vec<Vec<String>>,
    /// For each row of a workbook: by column, the cells that it displays otherwise.
    pub shown: Vec<Vec<(usize, String)>>,
    pub notes: Vec<String>,
    pub lacks_hidden: bool,
    /// The columns in which several cards share a merged cell.
    pub merged: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Imported {
    Table(Table),
    /// Each of these sheets, or lists in a JSON object, holds a table.
    ChooseSheet(Vec<String>),
}

impl Table {
    /// `names` are as the file has them. Each gets one that is its own and not the board's.
    pub(super) fn new(
        names: Vec<String>,
        rows: Vec<Vec<String>>,
        mut notes: Vec<String>,
    ) -> Reading<Self> {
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
