#![allow(clippy::unwrap_used)]

mod import;
mod layouts;
mod query;
mod runs;
mod workbook;

use std::fs;

use pidesk_board::{
    import::{Imported, Table, read},
    questions, stored,
};
use pidesk_protocol::board::ImportOptions;
use pidesk_record::board::Board;
use pidesk_store::Store;
use rust_xlsxwriter::{Workbook, Worksheet, XlsxError};
use tempfile::TempDir;

fn read_with(name: &str, bytes: impl AsRef<[u8]>, how: &ImportOptions) -> Result<Imported, String> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    read(&folder.path().join(name), how).map_err(|error| error.to_string())
}

#[track_caller]
fn table_with(name: &str, bytes: impl AsRef<[u8]>, how: &ImportOptions) -> Table {
    match read_with(name, bytes, how) {
        Ok(Imported::Table(table)) => table,
        other => panic!("{name}: {other:?}"),
    }
}

#[track_caller]
fn table(name: &str, bytes: impl AsRef<[u8]>) -> Table {
    table_with(name, bytes, &ImportOptions::default())
}

#[track_caller]
fn assert_refused(name: &str, bytes: impl AsRef<[u8]>, cause: &str) {
    let message = read_with(name, bytes, &ImportOptions::default()).unwrap_err();
    assert!(message.contains(cause) && message.starts_with(name), "{cause:?} is not in {message}");
}

/// A line is a row and a tab ends a cell. `finish` can merge, hide and format.
fn xlsx(
    cells: &str,
    finish: impl FnOnce(&mut Worksheet) -> Result<&mut Worksheet, XlsxError>,
) -> Vec<u8> {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    for (row, line) in (0..).zip(cells.lines()) {
        for (column, cell) in (0..).zip(line.split('\t')) {
            match cell.parse::<f64>() {
                Ok(number) => sheet.write(row, column, number).unwrap(),
                Err(_) => sheet.write(row, column, cell).unwrap(),
            };
        }
    }
    finish(sheet).unwrap();
    book.save_to_buffer().unwrap()
}

struct Session {
    store: Store,
    _folder: TempDir,
}

impl Session {
    fn with(bytes: impl AsRef<[u8]>) -> Self {
        let folder = TempDir::new().unwrap();
        let session = Self { store: Store::create(folder.path()).unwrap(), _folder: folder };
        session.import(bytes);
        session
    }

    fn import(&self, bytes: impl AsRef<[u8]>) {
        let table = table("cards.csv", bytes);
        let questions = questions::first(&table, stored::latest(&self.store).unwrap());
        self.store.commit(|commit| stored::add(commit, &table, &questions)).unwrap();
    }

    fn board(&self) -> Board {
        stored::latest(&self.store).unwrap().unwrap()
    }
}
