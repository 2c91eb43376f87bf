//! Importing a board, and choosing among its cards.

use std::{fmt, str::FromStr};

use pidesk_record::board::Card;
use serde::{Deserialize, Serialize};

pub const NO_BOARD: &str = "this session has no board; import a table";
/// The column of the cards' numbers.
pub const NUMBER_COLUMN: &str = "#";

/// The column that says `scored`, `failed` or `unscored`.
pub const STATUS_COLUMN: &str = "jev.status";

/// What settles a file that can be read in several ways.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ImportOptions {
    /// A workbook's sheet, or a list in a JSON object.
    pub sheet: Option<String>,
    /// The line or sheet row that holds the column names, from 1.
    pub header_row: Option<usize>,
    /// A label such as `windows-1252`, for text that is not UTF-8.
    pub encoding: Option<String>,
    /// Also take a workbook's hidden rows and columns.
    pub include_hidden: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CardQuery {
    /// A card must pass all of them.
    pub filters: Vec<Filter>,
    /// Text that any field holds.
    pub search: Option<String>,
    pub sort: Option<String>,
    pub descending: bool,
    pub offset: usize,
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Filter {
    pub column: String,
    pub comparison: Comparison,
    pub value: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    AtLeast,
    AtMost,
    Differs,
    Above,
    Below,
    Equals,
    Contains,
}

impl Comparison {
    /// Those of two characters come before the ones that they start with.
    pub const ALL: [Self; 7] = [
        Self::AtLeast,
        Self::AtMost,
        Self::Differs,
        Self::Above,
        Self::Below,
        Self::Equals,
        Self::Contains,
    ];

    pub fn symbol(self) -> &'static str {
        match self {
            Self::AtLeast => ">=",
            Self::AtMost => "<=",
            Self::Differs => "!=",
            Self::Above => ">",
            Self::Below => "<",
            Self::Equals => "=",
            Self::Contains => "~",
        }
    }
}

/// `COLUMN OP VALUE`. A column whose name holds an operator goes in double quotes.
impl FromStr for Filter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let after_name =
            text.strip_prefix('"').and_then(|rest| rest.find('"')).map_or(0, |at| at + 2);
        let found = Comparison::ALL.into_iter().filter_map(|comparison| {
            Some((after_name + text[after_name..].find(comparison.symbol())?, comparison))
        });
        let (at, comparison) = found.min_by_key(|(at, _)| *at).ok_or_else(|| {
            format!("`{text}` is not a filter: write COLUMN OP VALUE, where OP is one of = != > >= < <= or ~ (contains)")
        })?;
        let value = &text[at + comparison.symbol().len()..];
        let value =
            value.strip_prefix('=').filter(|_| comparison == Comparison::Equals).unwrap_or(value);
        Ok(Self { column: unquoted(&text[..at]), comparison, value: unquoted(value) })
    }
}

fn unquoted(text: &str) -> String {
    let text = text.trim();
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or(inside('\'')).unwrap_or(text).to_owned()
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.column, self.comparison.symbol(), self.value)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CardPage {
    pub cards: Vec<Card>,
    /// How many pass the filters, on all pages.
    pub matching: usize,
    /// How numbers that can be read in two ways were read.
    pub notes: Vec<String>,
}

/// All the cards that a query selects, for a view that reads only those in sight.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// In the query's order.
    pub numbers: Vec<u64>,
    /// One for each column of amounts or probabilities.
    pub totals: Vec<Total>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Total {
    pub column: String,
    /// Of shares and probabilities, which make no sense as a sum.
    pub is_mean: bool,
    /// In the look of the column's cells.
    pub shown: String,
    pub exact: String,
    /// Filled cells that are not in it, since they hold no number.
    pub skipped: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BoardFormat {
    Csv,
    Xlsx,
}

/// What a run would send now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunEstimate {
    pub calls: u64,
    pub tokens: u64,
    pub cost_usd: f64,
}

impl fmt::Display for RunEstimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rounded up, so that a small run does not look free.
        let cost = (self.cost_usd * 1e4).ceil() / 1e4;
        match self.calls {
            0 => f.write_str("Nothing new to send to Jev"),
            1 => write!(f, "1 card to score, about ${cost:.4}"),
            calls => write!(f, "{calls} cards to score, about ${cost:.4}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BoardImport {
    Done,
    /// Nothing was imported, because each of these sheets has data.
    ChooseSheet(Vec<String>),
}

#[cfg(test)]
mod tests {
    use super::{Comparison::*, *};

    #[test]
    fn a_filter_splits_at_its_first_operator() {
        for (text, column, comparison, value) in [
            ("amount>=5000", "amount", AtLeast, "5000"),
            (" jev.closes < 0.5 ", "jev.closes", Below, "0.5"),
            ("stage == 'Legal review'", "stage", Equals, "Legal review"),
            ("notes ~ a>=b", "notes", Contains, "a>=b"),
            ("\"days > 30\" != yes", "days > 30", Differs, "yes"),
            ("owner =", "owner", Equals, ""),
        ] {
            let expected = Filter { column: column.into(), comparison, value: value.into() };
            assert_eq!(text.parse(), Ok(expected));
        }
        assert!("amount".parse::<Filter>().unwrap_err().contains("COLUMN OP VALUE"));
    }
}
