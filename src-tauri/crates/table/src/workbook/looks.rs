//! What a sheet looks like, as far as the library that reads its values does not say.

use std::{collections::HashMap, ops::Range, rc::Rc};

use calamine::ExcelDateTime;
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

use crate::sheet::Area;

/// Excel shows these two in the computer's own way, which the file does not hold.
const LOCAL_DATE_FORMATS: [u32; 2] = [14, 22];
const SECONDS_PER_DAY: f64 = 86_400.0;

#[derive(Default)]
pub(super) struct Looks {
    /// In order.
    pub hidden_rows: Vec<Range<u32>>,
    pub hidden_columns: Vec<Range<u32>>,
    pub merges: Vec<Area>,
    /// By row and column.
    pub cells: HashMap<(u32, u32), Look>,
}

#[derive(Clone)]
pub(super) enum Look {
    Format(Rc<NumberFormat>),
    Shown(String),
}

impl Looks {
    pub fn hides_row(&self, row: u32) -> bool {
        let at = self.hidden_rows.partition_point(|rows| rows.end <= row);
        self.hidden_rows.get(at).is_some_and(|rows| rows.contains(&row))
    }
}

impl Look {
    /// `code` is the workbook's own for `id`, if it has one.
    pub fn of_format(id: Option<u32>, code: Option<&str>) -> Option<Self> {
        if id.is_some_and(|id| LOCAL_DATE_FORMATS.contains(&id)) {
            return None;
        }
        let code = code.or_else(|| ssfmt::format_code_from_id(id?))?;
        let is_plain = ["", "@"].contains(&code) || code.eq_ignore_ascii_case("general");
        NumberFormat::parse(code).ok().filter(|_| !is_plain).map(|it| Self::Format(Rc::new(it)))
    }

    pub fn show(&self, number: Option<f64>, is_1904: bool) -> Option<String> {
        let date_system = if is_1904 { DateSystem::Date1904 } else { DateSystem::Date1900 };
        let options = FormatOptions { date_system, ..FormatOptions::default() };
        let text = match self {
            Self::Format(format) => format.try_format(number?, &options).ok()?,
            Self::Shown(text) => text.clone(),
        };
        Some(text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
    }
}

pub(super) fn iso_moment(moment: &ExcelDateTime) -> String {
    if moment.is_duration() || moment.as_f64() < 1.0 {
        let seconds = (moment.as_f64().abs() * SECONDS_PER_DAY).round() as u64;
        let sign = if moment.as_f64() < 0.0 { "-" } else { "" };
        return format!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    match moment.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, _) => {
            format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
        }
    }
}

/// A comment or a text box, on one line.
pub(super) fn remark(title: &str, text: &str) -> Option<String> {
    let words: Vec<_> = text.split_whitespace().collect();
    (!words.is_empty()).then(|| format!("{title}: {}", words.join(" ")))
}
