//! Rows that only add up others: subtotals, at any depth, and totals.

use super::{extras::left_out, grid::Row};
use crate::scale::Scale;

/// A row that has one of these words is a total if it adds up.
const WORDS: [&str; 14] = [
    "total",
    "totals",
    "sum",
    "overall",
    "gesamt",
    "summe",
    "ergebnis",
    "totaal",
    "totale",
    "totalt",
    "totaux",
    "合计",
    "合計",
    "итого",
];
/// These name no customer or product, whatever the figures beside them are.
const CERTAIN: [&str; 9] = [
    "subtotal",
    "sub-total",
    "sub total",
    "grand total",
    "zwischensumme",
    "gesamtsumme",
    "sous-total",
    "小计",
    "小計",
];
/// How many subtotals back the group of a larger one may start.
const MAX_GROUPS: usize = 200;

/// One column of amounts.
struct Sums {
    column: usize,
    scale: Scale,
    /// Of the rows before each that are not labelled as totals: all of them, and those in sight.
    before: Vec<[f64; 2]>,
}

/// Returns the notes. With `skips_hidden`, none of them quotes a hidden row.
pub(super) fn remove(data: &mut Vec<Row>, skips_hidden: bool) -> Vec<String> {
    let labelled: Vec<_> = (0..data.len()).filter(|at| is_labelled(&data[*at])).collect();
    let ends_bare = data.last().is_some_and(|last| {
        last.cell(0).is_empty() && data.len() > 2 && !data[0].cell(0).is_empty()
    });
    if labelled.is_empty() && !ends_bare {
        return Vec::new();
    }
    let sums = sums(data, &labelled);
    let adds_up = |at: usize, (start, end): (usize, usize)| {
        sums.iter().any(|Sums { column, scale, before }| {
            let Some(total) = scale.number(data[at].cell(*column)).filter(|total| *total != 0.0)
            else {
                return false;
            };
            (0..2).any(|sight| (before[end][sight] - before[start][sight] - total).abs() < 0.011)
        })
    };
    let (mut totals, mut kept) = (Vec::new(), Vec::new());
    for (nth, &at) in labelled.iter().enumerate() {
        let above =
            labelled[..nth].iter().rev().take(MAX_GROUPS).chain([&0]).map(|start| (*start, at));
        // A pivot table has each total over its group.
        let below =
            labelled.get(nth + 1).into_iter().copied().chain([data.len()]).map(|end| (at, end));
        // A full row that merely equals its neighbour may be a firm named Total.
        let is_telling = |(start, end): &(usize, usize)| {
            let others = &data[*start..*end];
            others.iter().filter(|row| !is_labelled(row)).nth(1).is_some()
                || others.iter().any(|row| row.count() > data[at].count())
                || is_bare_label(&data[at])
        };
        let is_total = is_certain(&data[at])
            || above.chain(below).any(|group| adds_up(at, group) && is_telling(&group));
        if is_total { totals.push(at) } else { kept.push(at) }
    }
    let last = data.len() - 1;
    let has_only_amounts =
        data[last].filled().all(|(column, _)| sums.iter().any(|it| it.column == column));
    if ends_bare && has_only_amounts && adds_up(last, (0, last)) {
        totals.push(last);
    }
    let is_in_sight = |row: &Row| !(skips_hidden && row.is_hidden);

    let doubtful = kept.iter().map(|at| &data[*at]).filter(|row| is_in_sight(row));
    let doubtful = doubtful.filter(|row| !totals.is_empty() || is_bare_label(row)).take(3);
    let kept: Vec<_> = doubtful
        .map(|row| {
            format!("Kept {} as a card: it is not the sum of the rows above it.", row.describe())
        })
        .collect();
    let mut indexes = 0..;
    let removed =
        data.extract_if(.., |_| indexes.next().is_some_and(|at| totals.binary_search(&at).is_ok()));
    let removed: Vec<_> = removed.filter(is_in_sight).collect();
    let why = if removed.len() > 1 {
        "as subtotals and totals of other rows"
    } else {
        "as the total of the rows above it"
    };
    left_out(&removed, why).into_iter().chain(kept).collect()
}

fn sums(data: &[Row], labelled: &[usize]) -> Vec<Sums> {
    let width = data.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let of_column = |column| {
        let (scale, _) = Scale::of(&data.iter().map(|row| row.cell(column)).collect::<Vec<_>>());
        let mut before = vec![[0.0; 2]];
        for (at, row) in data.iter().enumerate().filter(|_| matches!(scale, Scale::Numbers { .. }))
        {
            let amount = scale
                .number(row.cell(column))
                .filter(|_| labelled.binary_search(&at).is_err())
                .unwrap_or(0.0);
            let [all, in_sight] = before[at];
            before.push([all + amount, if row.is_hidden { in_sight } else { in_sight + amount }]);
        }
        (before.len() > 1).then_some(Sums { column, scale, before })
    };
    (0..width).filter_map(of_column).collect()
}

/// The row's first few short cells, in lower case.
fn words(row: &Row) -> impl Iterator<Item = String> {
    let short = row.filled().take(3).filter(|(_, text)| text.len() <= 60);
    short.map(|(_, text)| text.trim_end_matches(':').to_lowercase())
}

fn is_bare_label(row: &Row) -> bool {
    words(row).next().is_some_and(|label| WORDS.contains(&label.as_str()))
}

fn is_certain(row: &Row) -> bool {
    let label = row.cell(0).to_lowercase();
    let has_gap = row.filled().last().is_some_and(|(last, _)| last >= row.count());
    CERTAIN
        .iter()
        .any(|word| label.trim_end_matches(':') == *word || has_gap && label.starts_with(word))
}

fn is_labelled(row: &Row) -> bool {
    words(row).any(|label| {
        let mut words = label.split([' ', ':', '(', ')']).filter(|word| !word.is_empty());
        let ends = [words.next(), words.next_back()];
        CERTAIN.iter().any(|word| label.contains(word))
            || ends.into_iter().flatten().any(|word| WORDS.contains(&word))
    })
}
