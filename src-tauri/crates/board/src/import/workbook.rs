//! XLSX. A workbook stores values and not their look, so dates become ISO and 25% becomes 0.25.

use std::{collections::HashSet, fmt::Display, fs::File, io::BufReader, mem::take};

use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx};
use pidesk_protocol::board::ImportOptions;
use pidesk_workspace::tables::{check_unpacked_size, show_moment};

use super::{Grid, Imported, MAX_COLUMNS, Reading, header, within};

type Workbook<'a> = Xlsx<BufReader<&'a File>>;

/// This many rows tell a table from a sheet of notes.
const GLANCE_ROWS: usize = 50;

pub(super) fn read(file: &File, options: &ImportOptions) -> Reading<Imported> {
    check_unpacked_size(file).map_err(unreadable)?;
    let mut workbook = Xlsx::new(BufReader::new(file)).map_err(unreadable)?;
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
    for sheet in workbook.sheets_metadata().to_vec() {
        if sheet.typ != SheetType::WorkSheet || sheet.visible != SheetVisible::Visible {
            continue;
        }
        let rows = grid(workbook, &sheet.name, GLANCE_ROWS)?.0.rows;
        if rows.iter().filter(|row| row.count() > 1).count() > 1 {
            tables.push(sheet.name);
        } else if !rows.is_empty() {
            others.push(sheet.name);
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
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(unreadable)?;
    let (mut grid, mut valueless) = (Grid::default(), HashSet::new());
    let (mut number, mut cells) = (0, Vec::new());
    while let Some(cell) = reader.next_cell().map_err(unreadable)? {
        let (row, column) = cell.get_position();
        let Some(text) = text_of(cell.get_value().clone().into()) else {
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

fn text_of(value: Data) -> Option<String> {
    Some(match value {
        Data::Empty => return None,
        Data::DateTime(moment) => show_moment(&moment),
        Data::Bool(value) => value.to_string().to_uppercase(),
        // Excel shows 15 digits, so 0.1 + 0.2 reads 0.3.
        Data::Float(value) if value.fract() != 0.0 => {
            format!("{value:.14e}").parse().unwrap_or(value).to_string()
        }
        other => other.to_string().replace("\r\n", "\n"),
    })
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
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(unreadable)?;
    while let Some(formula) = reader.next_formula().map_err(unreadable)? {
        let (row, column) = formula.get_position();
        if !formula.get_value().is_empty() && valueless.contains(&(row, column)) {
            return Err(format!(
                "the formula in row {}, column {} has no saved result; open the workbook in a \
                 spreadsheet program and save it",
                row + 1,
                column + 1
            ));
        }
    }
    Ok(())
}

fn unreadable(cause: impl Display) -> String {
    format!("it cannot be read as an .xlsx workbook: {cause}")
}
