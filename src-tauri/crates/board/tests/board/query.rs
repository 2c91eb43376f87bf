use pidesk_board::{export, select, survey};
use pidesk_protocol::board::{CardPage, CardQuery};

use rust_xlsxwriter::Format;

use crate::{Session, xlsx};

const DEALS: &str = "name;Amount;due\n\
    ash;1.200,50 €;31/01/2026\n\
    Birch;;01/02/2026\n\
    cedar;90 €;15/12/2025\n\
    =1+1;n/a;\n\
    elm;10.000 €;02/01/2026\n";

fn page(session: &Session, filters: &[&str], query: CardQuery) -> Result<CardPage, String> {
    let filters = filters.iter().map(|filter| filter.parse().unwrap()).collect();
    select(&session.store, &session.board(), &CardQuery { filters, ..query })
        .map_err(|error| error.to_string())
}

fn numbers(page: Result<CardPage, String>) -> Vec<u64> {
    page.unwrap().cards.iter().map(|card| card.card).collect()
}

fn by(column: &str, descending: bool) -> CardQuery {
    CardQuery { sort: Some(column.into()), descending, ..CardQuery::default() }
}

#[test]
fn cards_sort_by_value_with_the_odd_and_the_empty_last() {
    let session = Session::with(DEALS);
    assert_eq!(numbers(page(&session, &[], by("amount", false))), [3, 1, 5, 4, 2]);
    assert_eq!(numbers(page(&session, &[], by("Amount", true))), [5, 1, 3, 4, 2]);
    assert_eq!(numbers(page(&session, &[], by("due", false))), [3, 5, 1, 2, 4]);
    assert_eq!(numbers(page(&session, &[], by("name", false))), [4, 1, 2, 3, 5]);
}

#[test]
fn filters_and_pages_combine() {
    let session = Session::with(DEALS);
    for (filters, cards) in [
        (&["amount >= 1200.5"][..], &[1, 5][..]),
        (&["amount > 1200,5", "due < 2026-02-01"], &[5]),
        (&["amount ="], &[2]),
        (&["name = BIRCH"], &[2]),
        (&["name ~ E", "# != 5"], &[3]),
        (&["jev.status = scored"], &[]),
    ] {
        assert_eq!(numbers(page(&session, filters, CardQuery::default())), cards, "{filters:?}");
    }
    let second = |query| CardQuery { offset: 1, limit: Some(2), ..query };
    assert_eq!(numbers(page(&session, &[], second(CardQuery::default()))), [2, 3]);
    let sorted = page(&session, &["# < 5"], second(by("card", true)));
    assert_eq!((sorted.clone().unwrap().matching, numbers(sorted)), (4, vec![3, 2]));
    let search = CardQuery { search: Some("N/A".into()), ..CardQuery::default() };
    assert_eq!(numbers(page(&session, &[], search)), [4]);
}

#[test]
fn a_query_says_what_it_could_not_read() {
    let session = Session::with(DEALS);
    let fault = |filter| page(&session, &[filter], CardQuery::default()).unwrap_err();
    assert!(fault("size > 1").ends_with("it has #, name, Amount, due, jev.status"));
    assert!(fault("amount > lots").contains("write the value like"));
    session.import("name,weight\na,1.250\nb,3\n");
    let notes = page(&session, &[], by("weight", false)).unwrap().notes;
    assert!(notes[0].starts_with("In weight, 1.250 is read with a point"));
}

#[test]
fn no_exported_cell_is_a_formula() {
    let session = Session::with("=name,amount\n@SUM(A1),-5\na;=1,+cmd\n");
    let (cards, mut csv) = (page(&session, &[], CardQuery::default()).unwrap().cards, Vec::new());
    export::csv(&session.board(), &cards, &mut csv).unwrap();
    let expected = "#,'=name,amount,jev.status\n1,'@SUM(A1),-5,unscored\n2,a;'=1,'+cmd,unscored\n";
    assert_eq!(String::from_utf8(csv).unwrap(), format!("\u{feff}{expected}"));
}

fn totals(session: &Session, filters: &[&str]) -> Vec<String> {
    let query = CardQuery {
        filters: filters.iter().map(|it| it.parse().unwrap()).collect(),
        ..CardQuery::default()
    };
    let found = survey(&session.store, &session.board(), &query).unwrap();
    found
        .totals
        .iter()
        .map(|it| format!("{} {} = {}", it.column, it.shown, it.exact))
        .chain(found.notes)
        .collect()
}

#[test]
fn thousands_and_millions_count() {
    let session = Session::with(
        "Deal,Amount,3M\nA,$1.2M,5m\nB,$800k,\nC,\"$5,000\",\nD,(300),\nE,450-,\nF,TBD,\nG,-$2m,\n",
    );
    assert_eq!(numbers(page(&session, &["Amount > 1000"], by("Amount", true))), [1, 2, 3]);
    assert_eq!(numbers(page(&session, &["Amount >= $0.8M"], CardQuery::default())), [1, 2]);
    assert_eq!(totals(&session, &[]), ["Amount $4,250 = 4250"]);
}

#[test]
fn a_card_shows_the_look_and_everything_else_takes_the_value() {
    let look = |code: &str| Format::new().set_num_format(code);
    let session = Session::with(xlsx("Name\tAmount\tRate\tDue\tAccount\nA\nB\nC", |sheet| {
        (1..)
            .zip([(1234.56, 0.07, 46054, 501), (1234.9, 0.254, 46024, 2134), (99.5, 0.5, 46387, 7)])
            .try_fold(sheet, |sheet, (row, (amount, rate, due, code))| {
                sheet.write_with_format(row, 1, amount, &look("\"$\"#,##0"))?.write_with_format(
                    row,
                    2,
                    rate,
                    &look("0%"),
                )?;
                sheet.write_with_format(row, 3, due, &look("dd/mm/yyyy"))?.write_with_format(
                    row,
                    4,
                    code,
                    &look("00000"),
                )
            })
    }));
    let all = page(&session, &[], CardQuery::default()).unwrap().cards;
    assert_eq!(
        all[0].displayed().map(|it| it.1).collect::<Vec<_>>(),
        ["A", "$1,235", "7%", "01/02/2026", "00501"]
    );
    assert_eq!(
        all[0].fields.iter().map(|it| it.1).collect::<Vec<_>>(),
        ["A", "1234.56", "0.07", "2026-02-01", "00501"]
    );
    for (filter, cards) in [
        ("Amount = $1,235", &[1, 2][..]),
        ("Amount = 1234.56", &[1]),
        ("Amount != $1,235", &[3]),
        ("Rate >= 7%", &[1, 2, 3]),
        ("Rate > 25%", &[2, 3]),
        ("Rate > 0.3", &[3]),
        ("Due > 15/01/2026", &[1, 3]),
        ("Due < 2026-01-15", &[2]),
        ("Account = 00501", &[1]),
        ("Account = 501", &[]),
    ] {
        assert_eq!(numbers(page(&session, &[filter], CardQuery::default())), cards, "{filter}");
    }
    assert_eq!(numbers(page(&session, &[], by("Amount", true))), [2, 1, 3]);
    assert_eq!(totals(&session, &["Name != C"]), ["Amount $2,469 = 2469.46", "Rate 16% = 0.162"]);

    let mut exported = Vec::new();
    export::xlsx(&session.board(), &all, &all[..1], &mut exported).unwrap();
    let back = crate::table("board.xlsx", exported);
    assert_eq!(back.rows, [["1", "A", "1234.56", "0.07", "2026-02-01", "00501", "unscored"]]);
    assert_eq!(back.shown, [[(2, "$1,235".to_owned()), (3, "7%".to_owned())]]);
}

#[test]
fn a_total_is_right_to_the_cent_or_is_not_given() {
    let session = Session::with(format!("order id,amount\n{}", "7,0.10\n".repeat(30_000)));
    assert_eq!(totals(&session, &[]), ["amount 3,000.00 = 3000"]);
    session.import("name,amount\na,$5\nb,€7\n");
    assert_eq!(totals(&session, &[]), ["amount has no total, since it mixes $ and €."]);
}

#[test]
fn a_merged_amount_is_not_counted_for_each_row() {
    let session = Session::with(xlsx("Item\tShipping\na\nb\nc\t10\nTotal\t100", |sheet| {
        sheet.merge_range(1, 1, 2, 1, "", &Format::new())?.write(1, 1, 90)
    }));
    assert_eq!(session.board().cards, 3);
    assert_eq!(
        totals(&session, &[]),
        ["Shipping has no total, since cards share its merged cells."]
    );
}

#[test]
fn the_workbook_has_as_text_what_could_be_misread() {
    let rows = [["3/25/85", "12B", "5%", "1.10"], ["3/26/26", "14B", "$250", "1.1"]];
    let lines = rows.map(|row| row.join(",")).join("\n");
    let session = Session::with(format!("born,room,off,version\n{lines}\n"));
    let (all, mut exported) =
        (page(&session, &[], CardQuery::default()).unwrap().cards, Vec::new());
    export::xlsx(&session.board(), &all, &all, &mut exported).unwrap();
    let back = crate::table("board.xlsx", exported);
    assert_eq!([&back.rows[0][1..5], &back.rows[1][1..5]], rows);
    assert_eq!(numbers(page(&session, &[], by("born", false))), [1, 2]);
}

#[test]
fn hours_and_a_percent_sign_that_is_only_a_suffix_compare_as_shown() {
    let session = Session::with(xlsx("Hours\tMargin\n9:00\n26:30", |sheet| {
        let look = Format::new().set_num_format("0.0\"%\"");
        sheet.write_with_format(1, 1, 12.5, &look)?.write_with_format(2, 1, 30, &look)
    }));
    for filter in ["Hours > 10:00", "Margin > 20%"] {
        assert_eq!(numbers(page(&session, &[filter], CardQuery::default())), [2], "{filter}");
    }
}
