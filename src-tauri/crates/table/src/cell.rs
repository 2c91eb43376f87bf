//! Values for CSV files, made so that no spreadsheet computes them.

/// East Asian spreadsheets also take the full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Excel holds 32,767 UTF-16 units in a cell, and spills the rest into a new row.
const MAX_CELL_UNITS: usize = 32_700;

const CUT_MARK: &str = "… [cut]";

/// One value, made with `into()` from text, a number, a `bool` or an `Option` of these.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cell(String);

impl Cell {
    /// What a reader of the file finds.
    pub fn into_text(self) -> String {
        self.0
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self(cell(text))
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map(Into::into).unwrap_or_default()
    }
}

macro_rules! cell_from_display {
    ($($type:ty),*) => {$(
        impl From<$type> for Cell {
            fn from(value: $type) -> Self {
                value.to_string().as_str().into()
            }
        }
    )*};
}

cell_from_display!(String, bool, u16, u32, u64, usize, i32, i64, f64);

/// `text` as one cell, before CSV quoting. Text that a spreadsheet would compute gets an
/// apostrophe in front; `-12.5` stays a number.
fn cell(text: &str) -> String {
    if text.parse::<f64>().is_ok_and(f64::is_finite) && text.len() <= MAX_CELL_UNITS {
        return text.to_owned();
    }
    let (mut cell, mut at_start) = (String::new(), true);
    for character in text.chars() {
        if at_start && FORMULA_STARTS.contains(&character) {
            // Before any leading space, so that the spreadsheet takes it for its mark of text.
            let is_first = cell.chars().all(is_skipped);
            cell.insert(if is_first { 0 } else { cell.len() }, '\'');
        }
        // An Excel that expects semicolons ignores our quotes, and starts a cell after each of these.
        at_start = matches!(character, ';' | '\n' | '\r') || (at_start && is_skipped(character));
        cell.push(character);
    }
    fitted(&cell)
}

/// As much of `text` as a cell holds.
pub(crate) fn fitted(text: &str) -> String {
    let mut units = 0;
    let past_the_end = text.char_indices().find(|(_, character)| {
        units += character.len_utf16();
        units > MAX_CELL_UNITS
    });
    past_the_end.map_or_else(|| text.to_owned(), |(end, _)| format!("{}{CUT_MARK}", &text[..end]))
}

fn is_skipped(character: char) -> bool {
    character.is_whitespace() || character.is_control() || character == '"'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_that_would_be_computed_is_marked() {
        for formula in ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r\n-x", "＝1", "-inf"]
        {
            assert_eq!(cell(formula), format!("'{formula}"));
        }
        for plain in ["", "ls -l", "a=b", "-12.5", "+4915", "Zoë"] {
            assert_eq!(cell(plain), plain);
        }
    }

    #[test]
    fn a_cell_that_is_split_at_semicolons_or_lines_is_marked_too() {
        assert_eq!(cell("true;=1+1;true"), "true;'=1+1;true");
        assert_eq!(cell("a\n @b; \"-c; d-e"), "a\n '@b; \"'-c; d-e");
    }

    #[test]
    fn a_cell_fits_in_excel() {
        let cell = cell(&"😀".repeat(20_000));
        assert!(cell.encode_utf16().count() <= 32_767 && cell.ends_with(CUT_MARK));
    }
}
