//! Rows that only add up others: subtotals, at any depth, and totals.

use std::{collections::HashSet, ops::Range};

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
const AVERAGES: [&str; 5] = ["average", "avg", "mean", "durchschnitt", "mittelwert"];
const COUNTS: [&str; 2] = ["count", "anzahl"];
/// How many subtotals back the group of a larger one may start.
const MAX_GROUPS: usize = 200;
/// An average or a count is among this many rows at the end.
const LAST_ROWS: usize = 5;
/// The most that rounding the parts can move their sum by, as a share of it.
const MAX_ROUNDING: f64 = 0.02;

/// Of the rows before each: all of them, and those in sight.
type Running = Vec<[f64; 2]>;

/// One column of amounts, without the rows that are labelled as totals.
struct Sums {
    column: usize,
    scale: Scale,
    amounts: Running,
    counts: Running,
}

/// A figure in a row that may be a total.
struct Claim<'a> {
    sums: &'a Sums,
    figure: f64,
    /// Half of its last digit.
    precision: f64,
    is_share: bool,
}

impl Claim<'_> {
    fn any(&self, rows: &Range<usize>, holds: impl Fn(f64, f64) -> bool) -> bool {
        let over = |running: &Running, sight| running[rows.end][sight] - running[rows.start][sight];
        (0..2).any(|sight| {
            let count = over(&self.sums.counts, sight);
            count > 0.0 && holds(over(&self.sums.amounts, sight), count)
        })
    }

    fn is_sum_of(&self, rows: &Range<usize>) -> bool {
        self.any(rows, |sum, count| {
            let rounding = (self.precision * (count + 1.0)).min(MAX_ROUNDING * self.figure.abs());
            (sum - self.figure).abs() <= rounding + 1e-6 + sum.abs() * 1e-11
        })
    }
}

/// Returns the notes. With `skips_hidden`, none of them quotes a hidden row.
pub(super) fn remove(data: &mut Vec<Row>, skips_hidden: bool) -> Vec<String> {
    let mut labelled: Vec<_> = (0..data.len()).filter(|at| is_labelled(&data[*at])).collect();
    let mut totals = statistics(data, &labelled);
    let ends_bare = data.last().is_some_and(|last| {
        last.cell(0).is_empty() && data.len() > 2 && !data[0].cell(0).is_empty()
    });
    if labelled.is_empty() && totals.is_empty() && !ends_bare {
        return Vec::new();
    }
    let (sums, mut kept) = (sums(data, &[&labelled[..], &totals].concat()), Vec::new());
    labelled.retain(|at| !totals.contains(at));
    for (nth, &at) in labelled.iter().enumerate() {
        // Each group comes with how many labelled rows it holds.
        let above = labelled[..nth].iter().rev().take(MAX_GROUPS).zip(1..);
        let above = above.map(|(start, inner)| (*start..at, inner)).chain([(0..at, nth)]);
        // A pivot table has each total over its group.
        let next = labelled.get(nth + 1).map(|end| (at..*end, 1));
        let below = next.into_iter().chain([(at..data.len(), labelled.len() - nth)]);
        let (row, claims) = (&data[at], claims(&data[at], &sums));
        let neighbours = data[at.saturating_sub(1)..].iter().take(3);
        let stands_out =
            is_bare_label(row) || neighbours.map(Row::count).any(|it| it > row.count());
        let (is_bare, mut is_doubtful) = (is_bare_label(row), false);
        let adds_up = |(rows, labelled): (Range<usize>, usize)| {
            let sums = |claim: &&Claim| (is_bare || claim.figure != 0.0) && claim.is_sum_of(&rows);
            let (right, amounts) = (
                claims.iter().filter(sums).count(),
                claims.iter().filter(|it| !it.is_share).count(),
            );
            if right == 0 || stands_out {
                return right > 0;
            }
            // A full row may be a firm named Total, and one of its figures a coincidence.
            let has_several = rows.len() - labelled > 1;
            is_doubtful |= has_several;
            has_several && right >= amounts.min(2)
        };
        if is_certain(row) || above.chain(below).any(adds_up) {
            totals.push(at)
        } else {
            kept.push((at, is_bare || is_doubtful))
        }
    }
    let (last, rows) = (&data[data.len() - 1], 0..data.len() - 1);
    let claims = claims(last, &sums);
    if ends_bare
        && claims.len() == last.count()
        && claims.iter().any(|claim| claim.figure != 0.0 && claim.is_sum_of(&rows))
    {
        totals.push(rows.end);
    }
    totals.sort_unstable();
    let is_in_sight = |row: &Row| !(skips_hidden && row.is_hidden);

    let doubtful = kept.iter().filter(|(_, is_doubtful)| *is_doubtful || !totals.is_empty());
    let kept: Vec<_> = (doubtful.map(|(at, _)| &data[*at]).filter(|row| is_in_sight(row)).take(3))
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

/// The rows at the end that say they are the others' average or count, and are.
fn statistics(data: &[Row], labelled: &[usize]) -> Vec<usize> {
    let is_one_of = |names: &[&str], at: usize| {
        words(&data[at]).next().is_some_and(|label| names.contains(&label.as_str()))
    };
    let mut found: Vec<_> = (data.len().saturating_sub(LAST_ROWS)..data.len())
        .filter(|at| is_one_of(&AVERAGES, *at) || is_one_of(&COUNTS, *at))
        .collect();
    if !found.is_empty() {
        let sums = sums(data, &[labelled, &found].concat());
        found.retain(|&at| {
            claims(&data[at], &sums).iter().any(|claim| {
                claim.any(&(0..at), |sum, count| {
                    let right = if is_one_of(&COUNTS, at) { count } else { sum / count };
                    count > 1.0 && (right - claim.figure).abs() <= claim.precision + 1e-9
                })
            })
        });
    }
    found
}

fn claims<'a>(row: &Row, sums: &'a [Sums]) -> Vec<Claim<'a>> {
    let claim = |sums: &'a Sums| {
        let (text, figure) = (row.cell(sums.column), sums.scale.number(row.cell(sums.column))?);
        let precision = 0.5 / 10_f64.powi(sums.scale.decimals(text) as i32);
        Some(Claim { sums, figure, precision, is_share: row.displayed(sums.column).ends_with('%') })
    };
    sums.iter().filter_map(claim).collect()
}

fn sums(data: &[Row], skipped: &[usize]) -> Vec<Sums> {
    let skipped: HashSet<_> = skipped.iter().collect();
    let width = data.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let of_column = |column| {
        let (scale, _) = Scale::of(&data.iter().map(|row| row.cell(column)).collect::<Vec<_>>());
        let Scale::Numbers { .. } = scale else { return None };
        let (mut amounts, mut counts) = (vec![[0.0; 2]], vec![[0.0; 2]]);
        for (at, row) in data.iter().enumerate() {
            let is_own = !skipped.contains(&at) && !row.copies.contains(&column);
            let amount = scale.number(row.cell(column)).filter(|_| is_own);
            for (running, step) in [(&mut amounts, amount), (&mut counts, amount.map(|_| 1.0))] {
                let ([all, in_sight], step) = (running[at], step.unwrap_or(0.0));
                running.push([all + step, if row.is_hidden { in_sight } else { in_sight + step }]);
            }
        }
        Some(Sums { column, scale, amounts, counts })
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
    let says_so =
        |word: &&str| label.trim_end_matches(':') == *word || has_gap && label.starts_with(word);
    row.sums_others || CERTAIN.iter().any(says_so)
}

fn is_labelled(row: &Row) -> bool {
    row.sums_others
        || words(row).any(|label| {
            let mut words = label.split([' ', ':', '(', ')']).filter(|word| !word.is_empty());
            let ends = [words.next(), words.next_back()];
            CERTAIN.iter().any(|word| label.contains(word))
                || ends.into_iter().flatten().any(|word| WORDS.contains(&word))
        })
}
