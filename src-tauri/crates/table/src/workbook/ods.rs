//! The look of a sheet in ODS, which stores each value's display beside it.

use std::ops::Range;

use quick_xml::events::{BytesStart, Event};

use super::{
    looks::{Look, Looks, remark},
    xml::{Archive, attribute, scan, text},
};
use crate::{
    error::Result,
    sheet::{Area, column_name},
};

/// Bounds what one repeated cell can stand for. Beyond it, values are shown as they are.
const MAX_REPEATS: usize = 10_000;

#[derive(Default)]
struct Reader {
    looks: Looks,
    rows: Range<u32>,
    columns: Range<u32>,
    declared_columns: Range<u32>,
    /// The text so far of a cell that holds a number.
    shown: Option<String>,
    comment: Option<String>,
    remarks: Vec<String>,
}

pub(super) fn looks(archive: &mut Archive, sheet: &str) -> Result<Looks> {
    Ok(read(archive, sheet)?.looks)
}

pub(super) fn remarks(archive: &mut Archive, sheet: &str) -> Result<Vec<String>> {
    Ok(read(archive, sheet)?.remarks)
}

fn read(archive: &mut Archive, sheet: &str) -> Result<Reader> {
    let (mut reader, mut is_wanted) = (Reader::default(), false);
    scan(archive, "content.xml", |event| match event {
        Event::Start(element) if element.local_name().as_ref() == "table" => {
            is_wanted = attribute::<String>(&element, "name").as_deref() == Some(sheet);
        }
        Event::Start(element) if is_wanted => reader.start(&element),
        Event::End(element) if is_wanted => reader.end(element.local_name().as_ref()),
        event => {
            if let Some(so_far) = reader.comment.as_mut().or(reader.shown.as_mut()) {
                *so_far += &text(&event);
            }
        }
    })?;
    Ok(reader)
}

impl Reader {
    fn start(&mut self, element: &BytesStart) {
        let from =
            |start: u32, count| start..start.saturating_add(attribute(element, count).unwrap_or(1));
        let is_hidden =
            || attribute(element, "visibility").is_some_and(|it: String| it != "visible");
        match element.local_name().as_ref() {
            "table-column" => {
                self.declared_columns = from(self.declared_columns.end, "number-columns-repeated");
                self.looks
                    .hidden_columns
                    .extend(is_hidden().then(|| self.declared_columns.clone()));
            }
            "table-row" => {
                (self.rows, self.columns) = (from(self.rows.end, "number-rows-repeated"), 0..0);
                self.looks.hidden_rows.extend(is_hidden().then(|| self.rows.clone()));
            }
            "table-cell" | "covered-table-cell" => {
                self.columns = from(self.columns.end, "number-columns-repeated");
                let rows = from(self.rows.start, "number-rows-spanned");
                let columns = from(self.columns.start, "number-columns-spanned");
                if rows.len() > 1 || columns.len() > 1 {
                    self.looks.merges.push(Area { rows, columns });
                }
                let kind = attribute::<String>(element, "value-type");
                self.shown = kind.filter(|kind| kind != "string").map(|_| String::new());
            }
            "annotation" => self.comment = Some(String::new()),
            "p" | "date" | "creator" => self.comment.iter_mut().for_each(|text| text.push(' ')),
            _ => {}
        }
    }

    fn end(&mut self, name: &str) {
        match (name, &self.shown) {
            ("annotation", _) => {
                let title = format!(
                    "Comment on {}{}",
                    column_name(self.columns.start),
                    u64::from(self.rows.start) + 1
                );
                self.remarks.extend(self.comment.take().and_then(|text| remark(&title, &text)));
            }
            ("table-cell" | "covered-table-cell", Some(shown)) => {
                let places = self
                    .rows
                    .clone()
                    .flat_map(|row| self.columns.clone().map(move |column| (row, column)));
                let looks = places
                    .take(MAX_REPEATS)
                    .map(|place| (place, Look::Shown(shown.trim().to_owned())));
                self.looks.cells.extend(looks.filter(|_| !shown.trim().is_empty()));
                self.shown = None;
            }
            _ => {}
        }
    }
}
