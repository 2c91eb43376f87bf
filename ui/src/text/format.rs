//! Quantities as people read them.

pub fn bytes(bytes: u64) -> String {
    match bytes {
        0..1_000 => format!("{bytes} B"),
        1_000..999_500 => format!("{:.0} kB", bytes as f64 / 1e3),
        999_500..999_950_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

pub fn duration(milliseconds: u64) -> String {
    match milliseconds {
        0..1_000 => format!("{milliseconds} ms"),
        1_000..60_000 => format!("{:.1} s", milliseconds as f64 / 1e3),
        _ => format!("{} min {} s", milliseconds / 60_000, milliseconds / 1_000 % 60),
    }
}

pub fn age(milliseconds: i64) -> String {
    match milliseconds / 60_000 {
        ..1 => "now".to_owned(),
        minutes @ 1..60 => format!("{minutes} min"),
        minutes @ 60..1_440 => format!("{} h", minutes / 60),
        minutes => format!("{} d", minutes / 1_440),
    }
}

/// Small amounts keep their digits, so that a cheap turn does not look free.
pub fn dollars(amount: f64) -> String {
    match amount {
        0.0 | 0.01.. => format!("${amount:.2}"),
        ..0.0001 => "<$0.0001".to_owned(),
        _ => format!("${amount:.4}"),
    }
}

/// What calls came to, of which `unpriced_calls` have no known price. `None` if they were free.
pub fn cost(amount: f64, unpriced_calls: u32) -> Option<String> {
    match (amount, unpriced_calls) {
        (0.0, 0) => None,
        (_, 0) => Some(dollars(amount)),
        (..0.0001, _) => Some("at least $0.00".to_owned()),
        _ => Some(format!("at least {}", dollars(amount))),
    }
}

pub fn percent(probability: f64) -> String {
    format!("{:.0}%", probability * 100.0)
}

pub fn number(number: u64) -> String {
    match number {
        0..1_000 => number.to_string(),
        _ => format!("{},{:03}", self::number(number / 1_000), number % 1_000),
    }
}

/// "1 file", "2,000 files".
pub fn count(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", number(count as u64), if count == 1 { "" } else { "s" })
}

/// A message with a capital, unless it starts with a name such as `hosts.py` or `settings.toml`.
pub fn sentence(message: impl Into<String>) -> String {
    let mut message = message.into();
    let first_word = message.split(' ').next().unwrap_or_default();
    if !first_word.is_empty() && first_word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        message[..1].make_ascii_uppercase();
    }
    message
}

/// The last part of a host or workspace path.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(path)
}

/// Whether a paste or a prompt is folded.
pub fn is_long(text: &str) -> bool {
    text.lines().nth(15).is_some() || text.chars().nth(1_500).is_some()
}

/// The first `limit` characters, with an ellipsis if there were more.
pub fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_change_unit_at_the_right_place() {
        assert_eq!([999, 999_499, 999_500].map(bytes), ["999 B", "999 kB", "1.0 MB"]);
        assert_eq!([999, 1_200, 61_000].map(duration), ["999 ms", "1.2 s", "1 min 1 s"]);
        assert_eq!([-5, 60_000, 86_400_000].map(age), ["now", "1 min", "1 d"]);
        assert_eq!([0.0, 1e-6, 4e-4, 1.5].map(dollars), ["$0.00", "<$0.0001", "$0.0004", "$1.50"]);
        assert_eq!([count(1, "file"), count(1_002_003, "row")], ["1 file", "1,002,003 rows"]);
    }

    #[test]
    fn a_cost_with_unpriced_calls_is_a_lower_bound() {
        let shown =
            [(0.0, 0), (1.5, 0), (1.5, 2), (0.0, 1)].map(|(sum, unpriced)| cost(sum, unpriced));
        let expected = [None, Some("$1.50"), Some("at least $1.50"), Some("at least $0.00")];
        assert_eq!(shown, expected.map(|text| text.map(String::from)));
    }

    #[test]
    fn a_message_gets_a_capital_but_a_name_keeps_its_spelling() {
        let given = ["the disk is full", "hosts.py is locked", "src: not a folder", "élan", ""];
        let mut expected = given;
        expected[0] = "The disk is full";
        assert_eq!(given.map(sentence), expected);
    }

    #[test]
    fn names_are_cut_on_character_boundaries() {
        assert_eq!([file_name("C:\\data\\q3.csv"), file_name("/a/b/")], ["q3.csv", "b"]);
        assert_eq!([shortened("ééé", 2), shortened("éé", 2)], ["éé…", "éé"]);
    }
}
