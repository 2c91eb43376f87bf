//! Columns of numbers: the look that their cells share, and their totals.

use std::collections::BTreeSet;

use pidesk_protocol::board::Total;
use pidesk_record::board::{Board, Card};
use pidesk_table::{display, exact};

use crate::{
    column::{Column, Values},
    scale::{Scale, currency},
};

/// A column whose name ends in one of these holds labels, though they are made of digits.
const LABELS: [&str; 10] =
    ["version", "id", "no", "nr", "number", "code", "zip", "postcode", "phone", "year"];
const MAX_DECIMALS: usize = 6;
/// A spreadsheet would round a longer number, which is then an account's or the like.
const MAX_DIGITS: usize = 15;

pub(crate) struct Look {
    /// A spreadsheet's number format.
    pub code: String,
    pub is_percent: bool,
    /// What a cell's number is divided by, since `25%` as typed reads 25.
    divisor: f64,
}

impl Look {
    /// `None` for a column of anything but numbers. Fails with its units if it has several.
    pub fn of(name: &str, values: &Values) -> Option<Result<Self, String>> {
        let Scale::Numbers { decimal } = values.scale else { return None };
        let is_long =
            |text: &str| text.len() > MAX_DIGITS && text.bytes().all(|byte| byte.is_ascii_digit());
        if values.displayed().any(|text| is_long(text) || text.starts_with('+') && text.len() > 8) {
            return None;
        }
        if is_label(name) && values.displayed().any(|text| text.contains(decimal)) {
            return None;
        }
        let numbers = || values.displayed().filter(|text| values.scale.number(text).is_some());
        let currencies: Vec<_> =
            numbers().filter_map(currency).collect::<BTreeSet<_>>().into_iter().collect();
        if currencies.len() > 1 {
            return Some(Err(currencies.join(" and ")));
        }
        let is_other = |text: &str| !text.ends_with('%') && values.scale.number(text) != Some(0.0);
        if numbers().any(|text| text.ends_with('%')) && numbers().any(is_other) {
            return Some(Err("percentages and other numbers".to_owned()));
        }
        let is_typed_percent = !values.is_share && numbers().any(|text| text.ends_with('%'));
        let (is_percent, divisor) =
            (values.is_share || is_typed_percent, if is_typed_percent { 100.0 } else { 1.0 });
        let places = |text: &str| match text.ends_with(char::is_alphabetic)
            && currency(text).is_none_or(|it| !text.ends_with(it))
        {
            true => 0,
            false => values.scale.decimals(text),
        };
        let decimals = numbers()
            .filter(|text| !is_percent || text.ends_with('%'))
            .map(places)
            .max()
            .unwrap_or(0)
            .min(MAX_DECIMALS);
        let fraction =
            if decimals > 0 { format!(".{}", "0".repeat(decimals)) } else { String::new() };
        let code = match currencies.first() {
            _ if is_percent => format!("0{fraction}%"),
            _ if is_label(name) => format!("0{fraction}"),
            Some(code) if code.is_ascii() && code.len() > 1 => {
                format!("\"{code} \"#,##0{fraction}")
            }
            Some(sign) => format!("\"{sign}\"#,##0{fraction}"),
            None => format!("#,##0{fraction}"),
        };
        Some(Ok(Self { code, is_percent, divisor }))
    }

    pub fn number(&self, values: &Values, card: usize) -> Option<f64> {
        let number = values.scale.number(&values.texts[card])?;
        if self.divisor == 1.0 { Some(number) } else { exact(number / self.divisor).parse().ok() }
    }
}

fn is_label(name: &str) -> bool {
    let last = name.rsplit(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty());
    last.is_none_or(|word| LABELS.contains(&word.to_lowercase().as_str()))
}

/// Over the `chosen` cards.
pub(crate) fn totals(
    board: &Board,
    cards: &[Card],
    chosen: &[usize],
    notes: &mut Vec<String>,
) -> Vec<Total> {
    let mut totals = Vec::new();
    for (name, column) in Column::all(board) {
        if is_label(&name) || matches!(&column, Column::Answer(answer) if answer.option.is_some()) {
            continue;
        }
        let values = Values::new(board, &column, cards);
        let look = match Look::of(&name, &values).filter(|_| values.levels.is_none()) {
            Some(Ok(_)) if board.merged.contains(&name) => {
                notes.push(format!("{name} has no total, since cards share its merged cells."));
                continue;
            }
            Some(Ok(look)) => look,
            Some(Err(units)) => {
                notes.push(format!("{name} has no total, since it mixes {units}."));
                continue;
            }
            None => continue,
        };
        let doubt = values
            .remark
            .as_ref()
            .filter(|remark| remark.contains(" is read with"))
            .map(|it| format!("In {name}, {it}."));
        notes.extend(doubt.filter(|note| !notes.contains(note)));
        let numbers: Vec<_> = chosen.iter().filter_map(|at| look.number(&values, *at)).collect();
        let filled = chosen.iter().filter(|at| !values.texts[**at].trim().is_empty()).count();
        let total = sum(&numbers) / if look.is_percent { numbers.len().max(1) as f64 } else { 1.0 };
        let shown = if look.is_percent && numbers.is_empty() {
            String::new()
        } else {
            display(total, &look.code)
        };
        totals.push(Total {
            column: name,
            is_mean: look.is_percent,
            shown,
            exact: exact(total),
            skipped: filled - numbers.len(),
        });
    }
    totals
}

/// Carries each addition's rounding error along, so that 100,000 amounts in cents add up to the cent.
fn sum(numbers: &[f64]) -> f64 {
    let (sum, error) = numbers.iter().fold((0.0_f64, 0.0), |(sum, error), number| {
        let (next, (large, small)) =
            (sum + number, if sum.abs() >= number.abs() { (sum, *number) } else { (*number, sum) });
        (next, error + (large - next + small))
    });
    sum + error
}
