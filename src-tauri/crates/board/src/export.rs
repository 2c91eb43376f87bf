//! The board as a file.

use std::io::{self, Write};

use pidesk_record::board::{Board, Card};
use pidesk_table::{Cell, LineEnd, Typed, Writer, write_xlsx};

use crate::{
    Result,
    amounts::Look,
    column::{Column, Values},
    scale::Scale,
};

/// For a spreadsheet, so no cell can become a formula.
pub fn csv(board: &Board, cards: &[Card], out: impl Write) -> Result<()> {
    let columns = Column::all(board);
    let mut writer = Writer::new(out, LineEnd::Lf, columns.iter().map(|(name, _)| name))?;
    for card in cards {
        writer.row(columns.iter().map(|(_, column)| Cell::from(&*column.text(card))))?;
    }
    Ok(writer.finish()?)
}

/// Numbers and dates are such, with their exact values. A column is read as `all` cards have it.
pub fn xlsx(board: &Board, all: &[Card], chosen: &[Card], out: impl Write) -> Result<()> {
    let (names, columns): (Vec<_>, Vec<_>) = Column::all(board).into_iter().unzip();
    let read = names.iter().zip(&columns).map(|(name, column)| {
        let values = Values::new(board, column, all);
        (Look::of(name, &values).and_then(std::result::Result::ok), values)
    });
    let read: Vec<_> = read.collect();
    let row = |card: &Card| {
        read.iter()
            .map(|(look, values)| typed(values, look.as_ref(), card.card as usize - 1))
            .collect()
    };
    Ok(write_xlsx(&names, chosen.iter().map(row), out)?)
}

fn typed<'a>(values: &'a Values, look: Option<&'a Look>, card: usize) -> Typed<'a> {
    let text = &*values.texts[card];
    let number = look.and_then(|look| Some(Typed::Number(look.number(values, card)?, &look.code)));
    // One that could be read in two ways stays as it was typed.
    let is_date = matches!(values.scale, Scale::Dates { .. })
        && values.remark.as_ref().is_none_or(|it| !it.contains("month first"))
        && text.split(|c: char| !c.is_ascii_digit()).any(|year| year.len() == 4);
    let date = values.scale.value(text).filter(|_| is_date).map(|digits| {
        let day = digits as u32;
        Typed::Date {
            text,
            day: ((day / 10_000) as u16, (day / 100 % 100) as u8, (day % 100) as u8),
            time: digits.fract(),
        }
    });
    number.or(date).unwrap_or(Typed::Text(text))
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
