//! Choosing a workbook's sheet, and reading it as a table.

use std::{collections::HashSet, fs::File, mem::take};

use pidesk_protocol::board::ImportOptions;
use pidesk_table::{Value, Workbook};

use super::{
    Imported,
    grid::Grid,
    header,
    limits::{MAX_COLUMNS, Reading, within},
};

/// This many rows tell a table from a sheet of notes.
const GLANCE_ROWS: usize = 50;

pub(super) fn read(file: &File, options: &ImportOptions) -> Reading<Imported> {
    let mut workbook = Workbook::open(file).map_err(unreadable)?;
    let all = workbook.sheet_names();
    let sheet = match &options.sheet {
        Some(name) if all.contains(name) => name.clone(),
        Some(name) => return Err(format!("it has no sheet \"{name}\", only {}", all.join(", "))),
        None => match &sheets_with_data(&mut workbook)?[..] {
            [] => return Err("it is empty".into()),
            [only] => only.clone(),
            several => return Ok(Imported::ChooseSheet(several.to_vec())),
        },
    };
    let (grid, valueless) = grid(&mut workbook, &sheet, usize::MAX)?;
    check_formulas(&mut workbook, &sheet, &valueless)?;
    let at = header::find(&grid.rows, options.header_row)?;
    let mut table = header::table(grid.rows, at)?;
    if all.len() > 1 {
        table.notes.insert(0, format!("Read the sheet \"{sheet}\" of {}.", all.len()));
    }
    Ok(Imported::Table(table))
}

/// The visible sheets that hold a table of several columns, or else those that hold anything.
fn sheets_with_data(workbook: &mut Workbook) -> Reading<Vec<String>> {
    let (mut tables, mut others) = (Vec::new(), Vec::new());
    for sheet in workbook.visible_worksheets() {
        let rows = grid(workbook, &sheet, GLANCE_ROWS)?.0.rows;
        if rows.iter().filter(|row| row.count() > 1).count() > 1 {
            tables.push(sheet);
        } else if !rows.is_empty() {
            others.push(sheet);
        }
    }
    Ok(if tables.is_empty() { others } else { tables })
}

/// Also returns the places of the cells that are stored without a value.
fn grid(
    workbook: &mut Workbook,
    sheet: &str,
    max_rows: usize,
) -> Reading<(Grid, HashSet<(u32, u32)>)> {
    let (mut grid, mut valueless) = (Grid::default(), HashSet::new());
    let (mut number, mut cells) = (0, Vec::new());
    for cell in workbook.cells(sheet).map_err(unreadable)? {
        let cell = cell.map_err(unreadable)?;
        let (row, column) = cell.place();
        let Some(text) = cell.value().map(text_of) else {
            if valueless.len() < super::MAX_CELLS {
                valueless.insert((row, column));
            }
            continue;
        };
        let (row, column) = (row as usize + 1, column as usize);
        if row != number {
            grid.push(number, take(&mut cells))?;
            grid.gap |= row > number + 1;
            number = row;
        }
        if grid.rows.len() == max_rows {
            break;
        }
        if !text.is_empty() {
            within("columns", column + 1, MAX_COLUMNS)?;
            cells.resize(cells.len().max(column + 1), String::new());
            cells[column] = text;
        }
    }
    grid.push(number, cells)?;
    Ok((grid, valueless))
}

fn text_of(value: Value) -> String {
    match value {
        Value::Bool(value) => value.to_string().to_uppercase(),
        // Excel shows 15 digits, so 0.1 + 0.2 reads 0.3.
        Value::Number(value) if value.fract() != 0.0 => {
            format!("{value:.14e}").parse().unwrap_or(value).to_string()
        }
        Value::Number(value) => value.to_string(),
        Value::Text(text) => text.replace("\r\n", "\n"),
    }
}

/// A program can save formulas without their results, which would pass for empty cells.
fn check_formulas(
    workbook: &mut Workbook,
    sheet: &str,
    valueless: &HashSet<(u32, u32)>,
) -> Reading<()> {
    if valueless.is_empty() {
        return Ok(());
    }
    match workbook.find_formula(sheet, |place| valueless.contains(&place)).map_err(unreadable)? {
        Some((row, column)) => Err(format!(
            "the formula in row {}, column {} has no saved result; open the workbook in a \
             spreadsheet program and save it",
            row + 1,
            column + 1
        )),
        None => Ok(()),
    }
}

fn unreadable(cause: pidesk_table::Error) -> String {
    format!("it cannot be read as an .xlsx workbook: {cause}")
}
