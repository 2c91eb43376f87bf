//! Cells stay text. To compare them, a column is read as numbers or dates in the way most of it is
//! written.

const SAMPLE: usize = 1000;
const CURRENCY_CODES: [&str; 9] = ["USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scale {
    Numbers { decimal: char },
    Dates { day_first: bool },
    Text,
}

/// What a cell is compared by.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub(crate) enum Key {
    /// A date is its digits, as in 20261231.
    Number(f64),
    Text(String),
    Empty,
}

impl Key {
    pub fn text(text: &str) -> Self {
        match text.trim() {
            "" => Self::Empty,
            // So that 9:00 comes before 10:00.
            text => Self::Text(match text.split_once(':') {
                Some((hours, rest)) if hours.parse::<u32>().is_ok() => {
                    format!("{hours:0>9}:{}", rest.to_lowercase())
                }
                _ => text.to_lowercase(),
            }),
        }
    }
}

impl Scale {
    pub const PLAIN: Self = Self::Numbers { decimal: '.' };

    /// The likeliest scale, and a remark on cells that it cannot read or that have another reading.
    pub fn of(cells: &[&str]) -> (Self, Option<String>) {
        let filled = || cells.iter().filter(|cell| !cell.trim().is_empty());
        let scales = [
            Self::PLAIN,
            Self::Numbers { decimal: ',' },
            Self::Dates { day_first: false },
            Self::Dates { day_first: true },
        ];
        // One that fits no cell of an even sample is unlikely to fit half of them, and is not tried on all.
        let may_fit = |scale: Self| {
            filled()
                .step_by((filled().count() / SAMPLE) | 1)
                .any(|cell| scale.value(cell).is_some())
        };
        let fit = |scale: Self| filled().filter(|cell| scale.value(cell).is_some()).count();
        let fits = scales.map(|scale| if may_fit(scale) { fit(scale) } else { 0 });
        let most = fits.into_iter().max().unwrap_or(0);
        let mut best = scales.into_iter().zip(fits).filter(|(_, fit)| *fit == most);
        let Some((scale, _)) = best.next().filter(|_| most > 0 && most * 2 >= filled().count())
        else {
            let numeric = || filled().filter(|cell| cell.starts_with(char::is_numeric));
            let example = numeric().next().filter(|_| numeric().count() * 2 > filled().count());
            return (Self::Text, example.map(|cell| format!("{cell:.40} is compared as text")));
        };
        let doubtful = best
            .next()
            .and_then(|(other, _)| filled().find(|cell| scale.value(cell) != other.value(cell)));
        let remark = doubtful.map(|cell| match scale {
            Self::Dates { .. } => format!("{cell} is read with the month first"),
            _ => format!("{cell} is read with a point for decimals and a comma for thousands"),
        });
        let misfit = filled().find(|cell| scale.value(cell).is_none());
        let misfit =
            misfit.map(|cell| format!("cells like {cell:.40} sort last and are in no range"));
        (scale, remark.into_iter().chain(misfit).reduce(|one, other| format!("{one}; {other}")))
    }

    pub fn key(self, text: &str) -> Key {
        self.value(text).map_or_else(|| Key::text(text), Key::Number)
    }

    /// A filter's value may also be written the plain way, whatever the column's is.
    pub fn key_of_filter(self, text: &str) -> Key {
        match (self.key(text), self) {
            (Key::Text(_), Self::Numbers { .. }) => Self::PLAIN.key(text),
            (key, _) => key,
        }
    }

    pub fn number(self, text: &str) -> Option<f64> {
        self.value(text).filter(|_| matches!(self, Self::Numbers { .. }))
    }

    /// How many digits a number has after its point.
    pub fn decimals(self, text: &str) -> usize {
        let Self::Numbers { decimal } = self else { return 0 };
        let fraction = text.rsplit_once(decimal).map_or("", |(_, rest)| rest);
        fraction.bytes().take_while(u8::is_ascii_digit).count()
    }

    pub fn value(self, text: &str) -> Option<f64> {
        match self {
            Self::Numbers { decimal } => number(text.trim(), decimal),
            Self::Dates { day_first } => date(text.trim(), day_first),
            Self::Text => None,
        }
    }
}

/// A number or a date, however it is written.
pub(crate) fn is_figure(text: &str) -> bool {
    // Without a currency, 3M is as likely the name of a column or a company.
    let is_bare_multiple = multiple(text.trim()).is_some() && !text.contains(is_currency);
    !is_bare_multiple && Scale::of(&[text]).0 != Scale::Text
}

/// The text without the `k`, `M` or `bn` after its digits, and the power of ten that this stands for.
fn multiple(text: &str) -> Option<(&str, i32)> {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let power = match &text[digits.len()..] {
        "k" | "K" => 3,
        // Alone it would be metres or minutes.
        "m" if digits.contains(is_currency) => 6,
        "M" | "MM" | "mn" | "Mio" => 6,
        // Alone it would be a room or a seat.
        "B" if digits.contains(|c| is_currency(c) || c == '.') => 9,
        "bn" | "Bn" | "Mrd" => 9,
        _ => return None,
    };
    digits.trim_end().ends_with(|c: char| c.is_ascii_digit()).then_some((digits, power))
}

/// Takes a currency or percent sign, groups of thousands, a multiple, and an accountant's minus.
fn number(text: &str, decimal: char) -> Option<f64> {
    if !text.contains(|c: char| c.is_ascii_digit()) {
        return None;
    }
    if decimal == '.'
        && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
        && let Ok(plain) = text.parse::<f64>()
    {
        return plain.is_finite().then_some(plain);
    }
    let bare = |text: &str| text.trim_matches(is_unit).to_owned();
    let signed = without_currency_code(text).trim();
    let text = bare(signed);
    let negative = (text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')))
        .or(text.strip_prefix(['-', '−']))
        .or(text.strip_suffix('-'));
    let digits = bare(negative.or(text.strip_prefix('+')).unwrap_or(&text));
    let priced = format!("{}{digits}", if signed.contains(is_currency) { "$" } else { "" });
    let (digits, power) =
        multiple(&priced).map_or((digits, 0), |(digits, power)| (bare(digits), power));
    let (whole, fraction) = digits.split_once(decimal).unwrap_or((&digits, ""));
    let groups: Vec<_> = whole.split([',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’']).collect();
    let well_grouped = match &groups[..] {
        [first, middle @ .., last] => {
            // India groups by two above the last three.
            let fits = |group: &&str| group.len() == 3 || group.len() == 2 && decimal == '.';
            let leads = (1..=3).contains(&first.len()) && !first.starts_with('0');
            leads && middle.iter().all(fits) && last.len() == 3
        }
        _ => true,
    };
    let point = if fraction.is_empty() { "" } else { "." };
    let exponent = if power == 0 { String::new() } else { format!("e{power}") };
    let plain = format!("{}{point}{fraction}{exponent}", groups.concat());
    let starts_well = plain.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    let size =
        plain.parse::<f64>().ok().filter(|n| n.is_finite() && well_grouped && starts_well)?;
    Some(if negative.is_some() { -size } else { size })
}

fn is_unit(c: char) -> bool {
    c.is_whitespace() || c == '%' || is_currency(c)
}

fn is_currency(c: char) -> bool {
    "$€£¥₹₩".contains(c)
}

/// The sign or code that an amount has.
pub(crate) fn currency(text: &str) -> Option<&str> {
    let code =
        CURRENCY_CODES.into_iter().find(|code| text.starts_with(code) || text.ends_with(code));
    code.or(text.matches(is_currency).next())
}

fn without_currency_code(text: &str) -> &str {
    let stripped = |code: &&str| text.strip_prefix(code).or(text.strip_suffix(code));
    CURRENCY_CODES.iter().find_map(stripped).unwrap_or(text)
}

/// Three parts with the year first or last, and perhaps a time.
fn date(text: &str, day_first: bool) -> Option<f64> {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let (day_text, time) = match text.find(':') {
        Some(colon) => text.split_at(text[..colon].rfind([' ', 'T'])?),
        None => (text, ""),
    };
    let parts = day_text.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty());
    let [a, b, c] = parts.take(4).collect::<Vec<_>>()[..] else { return None };
    let named = |part: &str| {
        let start = part.get(..3)?.to_ascii_lowercase();
        MONTHS.iter().position(|month| *month == start).map(|at| at as u32 + 1)
    };
    let (year, month, day) = match (a.len(), named(a), named(b)) {
        (_, Some(_), _) => (c, a, b),
        (4, ..) => (a, b, c),
        (_, _, Some(_)) => (c, b, a),
        _ if day_first || day_text.contains('.') => (c, b, a),
        _ => (c, a, b),
    };
    let year: u32 = match year.len() {
        4 => year.parse().ok()?,
        // From 1950 to 2049.
        2 if day_text.contains('/') => 1950 + (year.parse::<u32>().ok()? + 50) % 100,
        _ => return None,
    };
    let (month, day): (u32, u32) = (named(month).or(month.parse().ok())?, day.parse().ok()?);
    let is_date = (1..=12).contains(&month) && (1..=31).contains(&day);
    is_date.then(|| f64::from(year * 10_000 + month * 100 + day) + share_of_day(time))
}

fn share_of_day(time: &str) -> f64 {
    let parts = time.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok());
    let mut seconds: f64 =
        parts.zip([3600.0, 60.0, 1.0]).map(|(n, unit): (f64, f64)| n * unit).sum();
    let half = 12.0 * 3600.0;
    match time.get(time.len().saturating_sub(2)..).map(str::to_ascii_lowercase).as_deref() {
        Some("am") => seconds %= half,
        Some("pm") => seconds = seconds % half + half,
        _ => {}
    }
    seconds / (2.0 * half)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cells: &[&str]) -> (Vec<Option<f64>>, Option<String>) {
        let (scale, remark) = Scale::of(cells);
        (cells.iter().map(|cell| scale.value(cell)).collect(), remark)
    }

    #[test]
    fn a_column_is_read_the_way_it_is_written() {
        for cells in [
            ["1234.5", "-20", "0.125"],
            ["$1,234.50", "($20)", "1.25E-1"],
            ["1.234,5 €", "−20", "0,125"],
            ["EUR 1\u{a0}234,5", "20-", ",125"],
            ["1'234.5", "-$20", "0.125%"],
        ] {
            assert_eq!(read(&cells), (vec![Some(1234.5), Some(-20.0), Some(0.125)], None));
        }
        for cells in [
            ["2026-02-01", "2026-12-31"],
            ["1/2/2026", "31/12/2026"],
            ["2/1/26", "12/31/26"],
            ["01.02.2026", "31.12.2026"],
            ["1 Feb 2026", "December 31, 2026"],
        ] {
            assert_eq!(read(&cells), (vec![Some(20_260_201.0), Some(20_261_231.0)], None));
        }
        let (times, _) = read(&["2026-02-01T06:00:00Z", "2026-02-01 6:00 PM"]);
        assert_eq!(times, [Some(20_260_201.25), Some(20_260_201.75)]);
    }

    #[test]
    fn a_reading_that_could_be_another_is_remarked() {
        assert!(read(&["1.234", "5"]).1.unwrap().contains("1.234 is read with a point"));
        assert!(read(&["01/02/2026"]).1.unwrap().contains("month first"));
        assert!(read(&["9 kg", "10 kg"]).1.unwrap().contains("9 kg is compared as text"));
        assert!(read(&["9", "ten"]).1.unwrap().contains("cells like ten sort last"));
    }

    #[test]
    fn words_are_not_figures() {
        for word in ["inf", "NaN", "Q1", "e5", "-", "$", "1,2,3", "1.2.3", "May", "é:", "USD"] {
            assert!(!is_figure(word), "{word}");
        }
    }
}
