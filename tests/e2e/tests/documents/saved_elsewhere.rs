//! Files that other programs wrote. The crates' own tests have a twin of each.

use pidesk_e2e::{Home, assert_contains, in_repo};
use serde_json::{Value, json};

use crate::{obedient, result_of};

fn path(name: &str) -> String {
    in_repo("../shared/faults/files").join(name).to_string_lossy().into_owned()
}

#[test]
#[ignore = "needs ../shared"]
fn tables_are_read_as_a_person_would() {
    let home = Home::new();
    let id = home.new_session(&[]);
    for (name, filter, column, expected) in [
        ("merged.xlsx", "# > 0", "Region", json!(["North", "North", "South", "South"])),
        ("twohead.xlsx", "Q1 Plan > 5", "Q2 Actual", json!(["9", "10"])),
        ("subtotals.csv", "# > 0", "Amount", json!(["100", "200", "50", "70"])),
        ("hidden.xlsx", "# > 0", "Zip", json!(["00501", "90210"])),
        ("hidden.xlsx", "# > 0", "Salary", json!([null, null])),
        ("km.csv", "Amount > 1000", "Deal", json!(["A", "B", "C"])),
    ] {
        home.cli(&["board", "import", &id, &path(name)]).succeeded();
        let cards =
            home.cli(&["board", "show", &id, "--json", "--filter", filter]).succeeded().json();
        assert_eq!(
            cards
                .as_array()
                .unwrap()
                .iter()
                .map(|card| card["fields"][column].clone())
                .collect::<Value>(),
            expected,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn documents_are_read_as_text() {
    let model = obedient();
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[
        "--attach",
        &path("formulas.xlsx"),
        "--attach",
        &path("credit-note.pdf"),
        "--attach",
        &path("bank.csv"),
    ]);
    let read = |name: &str| result_of(&home, &id, "read", json!({"path": name}));
    assert_contains(&read("formulas.xlsx"), "saved without the results of its formulas");
    assert_contains(&read("formulas.xlsx"), "| 1467.25 | =C4-D4 |");
    assert_contains(&read("credit-note.pdf"), "INV-003 reduced by EUR 50.00");
    assert_contains(&read("bank.csv"), "This file is not UTF-8");
    home.cli(&["encoding", &id, "bank.csv", "windows-1252"]).succeeded();
    assert_contains(
        &result_of(&home, &id, "grep", json!({"pattern": "Müller", "path": "bank.csv"})),
        "INV-009;Müller GmbH",
    );
}
