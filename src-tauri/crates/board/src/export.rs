//! The board as a file.

use std::io::{self, Write};

use pidesk_protocol::spreadsheet::{BYTE_ORDER_MARK, cell};
use pidesk_record::board::{Board, Card};

use crate::{Result, query::Column};

/// For a spreadsheet, so no cell can become a formula.
pub fn csv(board: &Board, cards: &[Card], mut out: impl Write) -> Result<()> {
    out.write_all(BYTE_ORDER_MARK.as_bytes())?;
    let mut writer = csv::Writer::from_writer(out);
    let columns = Column::all(board);
    writer.write_record(columns.iter().map(|(name, _)| cell(name))).map_err(io::Error::from)?;
    for card in cards {
        let cells = columns.iter().map(|(_, column)| cell(&column.text(card)));
        writer.write_record(cells).map_err(io::Error::from)?;
    }
    Ok(writer.flush()?)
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
