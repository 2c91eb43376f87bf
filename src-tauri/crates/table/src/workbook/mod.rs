//! XLSX, XLS and ODS, a sheet at a time.

mod container;
mod looks;
mod ods;
mod xls;
mod xlsx;
mod xml;

use std::{
    collections::HashMap,
    fs::File,
    io::{BufReader, Seek},
};

use calamine::{Data, Ods, OdsError, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, Xlsx};

pub use self::container::Container;
use self::{
    container::HAS_PASSWORD,
    looks::{Look, Looks, iso_moment},
    xlsx::Formulas,
};
use crate::{
    error::{Error, Result},
    sheet::{Area, CellKind, Rows, Sheet, SheetCell, SheetRow, Tab, exact},
};

const MAX_CELLS: usize = 6_000_000;

type Source<'a> = BufReader<&'a File>;

pub struct Workbook<'a> {
    file: &'a File,
    values: Sheets<Source<'a>>,
}

impl<'a> Workbook<'a> {
    pub fn open(mut file: &'a File) -> Result<Self> {
        let container = Container::check(file)?;
        let is_ods =
            container == Container::Zip && xml::archive(file)?.by_name("content.xml").is_ok();
        file.rewind()?;
        let source = BufReader::new(file);
        let values = match container {
            Container::Compound => Xls::new(source).map(Sheets::Xls).map_err(|error| match error {
                XlsError::Password => Error::new(HAS_PASSWORD),
                other => Error::damaged(other),
            }),
            Container::Zip if is_ods => {
                Ods::new(source).map(Sheets::Ods).map_err(|error| match error {
                    OdsError::Password => Error::new(HAS_PASSWORD),
                    other => Error::damaged(other),
                })
            }
            Container::Zip => Xlsx::new(source).map(Sheets::Xlsx).map_err(Error::damaged),
        };
        Ok(Self { file, values: values? })
    }

    /// Without the sheets that are a chart or a macro.
    pub fn tabs(&self) -> Vec<Tab> {
        let grids =
            self.values.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
        grids
            .map(|it| Tab { name: it.name.clone(), is_hidden: it.visible != SheetVisible::Visible })
            .collect()
    }

    /// A line for each comment and text box of a sheet. Those of XLS are not read.
    pub fn remarks(&self, name: &str) -> Result<Vec<String>> {
        match self.values {
            Sheets::Xlsx(_) => xlsx::remarks(&mut xml::archive(self.file)?, name),
            Sheets::Ods(_) => ods::remarks(&mut xml::archive(self.file)?, name),
            _ => Ok(Vec::new()),
        }
    }

    pub fn sheet(&mut self, name: &str, wanted: Rows) -> Result<Sheet> {
        let (looks, is_1904) = match &mut self.values {
            Sheets::Xlsx(values) => return streamed(values, self.file, name, wanted),
            Sheets::Xls(values) => {
                let at = values.sheets_metadata().iter().position(|it| it.name == name);
                let merges = values.merge_cells_by_sheet_name(name).map_err(Error::damaged)?;
                let merges = merges.iter().map(|it| Area {
                    rows: it.start.0..it.end.0 + 1,
                    columns: it.start.1..it.end.1 + 1,
                });
                let looks = xls::looks(self.file, at.unwrap_or_default())?;
                (Looks { merges: merges.collect(), ..looks }, values.has_1904_epoch())
            }
            _ => (ods::looks(&mut xml::archive(self.file)?, name)?, false),
        };
        let values = self.values.worksheet_range(name).map_err(Error::damaged)?;
        // The values are worth showing even if a formula cannot be spelled out.
        let formulas = self.values.worksheet_formula(name).unwrap_or_default();
        let mut places: Vec<_> = used_places(&values).chain(used_places(&formulas)).collect();
        places.sort_unstable();
        places.dedup();
        let mut builder = Builder::new(name, wanted, is_1904);
        for place in places {
            let formula = formulas.get_value(place).filter(|it| !it.is_empty()).cloned();
            let value = values.get_value(place).cloned().unwrap_or_default();
            if !builder.add(place, value, looks.cells.get(&place), formula)? {
                break;
            }
        }
        Ok(builder.finish(looks))
    }
}

fn used_places<T: calamine::CellType>(
    range: &calamine::Range<T>,
) -> impl Iterator<Item = (u32, u32)> {
    let (top, left) = range.start().unwrap_or_default();
    range.used_cells().map(move |(row, column, _)| (top + row as u32, left + column as u32))
}

fn streamed(values: &mut Xlsx<Source>, file: &File, name: &str, wanted: Rows) -> Result<Sheet> {
    let (looks, stored) = xlsx::looks(&mut xml::archive(file)?, name)?;
    let mut formulas = HashMap::new();
    if stored != Formulas::None {
        let mut reader = values.worksheet_cells_reader(name).map_err(Error::damaged)?;
        let (mut rows, mut last_row) = (0, None);
        while let Some(cell) = reader.next_formula().map_err(Error::damaged)? {
            let place = cell.get_position();
            if place.0 >= wanted.from && !cell.get_value().is_empty() {
                formulas.insert(place, cell.get_value().clone());
                rows += usize::from(last_row.replace(place.0) != Some(place.0));
            }
            if rows > wanted.most || formulas.len() > MAX_CELLS {
                break;
            }
        }
    }
    let mut builder = Builder::new(name, wanted, values.has_1904_epoch());
    let mut reader = values.worksheet_cells_reader(name).map_err(Error::damaged)?;
    let styles = reader.styles().iter().map(|style| {
        let format = style.number_format.as_ref()?;
        let own = Some(&*format.format_code).filter(|code| *code != "General");
        Look::of_format(format.format_id, own)
    });
    let styles: Vec<_> = styles.collect();
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(Error::damaged)? {
        let (place, look) = (cell.get_position(), styles.get(style).and_then(Option::as_ref));
        let formula = formulas.remove(&place);
        let is_placeholder = formula.is_some() && stored == Formulas::Placeholders;
        let value = if is_placeholder { Data::Empty } else { cell.get_value().clone().into() };
        if !builder.add(place, value, look, formula)? {
            break;
        }
    }
    Ok(builder.finish(looks))
}

struct Builder {
    sheet: Sheet,
    wanted: Rows,
    is_1904: bool,
    cells: usize,
}

impl Builder {
    fn new(name: &str, wanted: Rows, is_1904: bool) -> Self {
        Self {
            sheet: Sheet { name: name.to_owned(), ..Sheet::default() },
            wanted,
            is_1904,
            cells: 0,
        }
    }

    /// Returns whether more cells are wanted.
    fn add(
        &mut self,
        (row, column): (u32, u32),
        value: Data,
        look: Option<&Look>,
        formula: Option<String>,
    ) -> Result<bool> {
        let is_blank = matches!(&value, Data::Empty) || value == "";
        if row < self.wanted.from || is_blank && formula.is_none() {
            return Ok(true);
        }
        let rows = &mut self.sheet.rows;
        if rows.last().is_none_or(|last| last.index != row) {
            if rows.len() == self.wanted.most {
                self.sheet.next_row = Some(row);
                return Ok(false);
            }
            rows.push(SheetRow { index: row, is_hidden: false, cells: Vec::new() });
        }
        self.cells += 1;
        if self.cells > MAX_CELLS {
            return Err(Error::new(format!(
                "a sheet has more than the limit of {MAX_CELLS} cells"
            )));
        }
        let (kind, value, number) = match value {
            Data::Empty => (CellKind::Uncomputed, String::new(), None),
            Data::Int(number) => (CellKind::Number, number.to_string(), Some(number as f64)),
            Data::Float(number) => (CellKind::Number, exact(number), Some(number)),
            Data::DateTime(moment) => {
                (CellKind::Number, iso_moment(&moment), Some(moment.as_f64()))
            }
            Data::DateTimeIso(moment) => (CellKind::Number, moment.replace('T', " "), None),
            Data::DurationIso(span) => (CellKind::Number, span, None),
            Data::Bool(value) => (CellKind::Text, value.to_string().to_uppercase(), None),
            Data::String(text) => (CellKind::Text, text.replace("\r\n", "\n"), None),
            Data::Error(error) => (CellKind::Text, error.to_string(), None),
        };
        let shown =
            look.filter(|_| kind == CellKind::Number).and_then(|it| it.show(number, self.is_1904));
        let formula =
            formula.map(|it| format!("={}", it.trim_start_matches("of:").trim_start_matches('=')));
        let cell = match shown.filter(|shown| *shown != value) {
            Some(code) if is_padded_code(&code, &value) => {
                SheetCell { column, kind: CellKind::Text, value: code, shown: None, formula }
            }
            shown => SheetCell { column, kind, value, shown, formula },
        };
        if let Some(row) = rows.last_mut() {
            row.cells.push(cell);
        }
        Ok(true)
    }

    fn finish(mut self, looks: Looks) -> Sheet {
        self.sheet.rows.iter_mut().for_each(|row| row.is_hidden = looks.hides_row(row.index));
        Sheet { hidden_columns: looks.hidden_columns, merges: looks.merges, ..self.sheet }
    }
}

/// A whole number that its format pads with zeros or breaks with hyphens, as in `00501-1234`.
fn is_padded_code(shown: &str, value: &str) -> bool {
    let is_whole = value.bytes().all(|byte| byte.is_ascii_digit());
    let is_code = shown.bytes().all(|byte| byte.is_ascii_digit() || b"- ".contains(&byte));
    let digits = shown.replace(['-', ' '], "");
    is_whole
        && is_code
        && digits.ends_with(value)
        && (digits.len() > value.len() || shown.contains('-'))
}
