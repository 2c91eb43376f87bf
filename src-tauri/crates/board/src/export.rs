//! The board as a file.

use std::io::{self, Write};

use pidesk_record::board::{Board, Card};
use pidesk_table::{Cell, LineEnd, Writer};

use crate::{Result, query::Column};

/// For a spreadsheet, so no cell can become a formula.
pub fn csv(board: &Board, cards: &[Card], out: impl Write) -> Result<()> {
    let columns = Column::all(board);
    let mut writer = Writer::new(out, LineEnd::Lf, columns.iter().map(|(name, _)| name))?;
    for card in cards {
        writer.row(columns.iter().map(|(_, column)| Cell::from(&*column.text(card))))?;
    }
    Ok(writer.finish()?)
}

/// For a program: one list, with a card on each line.
pub fn json(cards: &[Card], mut out: impl Write) -> Result<()> {
    out.write_all(b"[")?;
    for (at, card) in cards.iter().enumerate() {
        out.write_all(if at == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut out, card).map_err(io::Error::from)?;
    }
    Ok(out.write_all(b"\n]\n")?)
}
