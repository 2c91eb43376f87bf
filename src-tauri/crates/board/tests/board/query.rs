use pidesk_board::{export, select};
use pidesk_protocol::board::{CardPage, CardQuery};

use crate::Session;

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
    assert!(fault("amount > 5k").contains("write the value like"));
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
