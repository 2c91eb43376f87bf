use std::fs::File;

use pidesk_board::import::{Imported, MAX_BYTES, MAX_CARDS, MAX_COLUMNS, read, sample};
use pidesk_protocol::board::ImportOptions;

use crate::{assert_refused, read_with, table, table_with};

const HEADER: &str = "name,zip,amount,notes\n";
const ZOE: &str = "Zoë,00501,1200.50,\"Said \"\"yes\"\",\nthen; no\"\n";
const REST: &str = "=Acme,10001,80, spaced \nBo,,5,\n";

#[track_caller]
fn assert_clean(name: &str, bytes: impl AsRef<[u8]>) -> Vec<String> {
    let table = table(name, bytes);
    assert_eq!(table.columns, ["name", "zip", "amount", "notes"], "{name}");
    let rows = [
        ["Zoë", "00501", "1200.50", "Said \"yes\",\nthen; no"],
        ["=Acme", "10001", "80", " spaced "],
        ["Bo", "", "5", ""],
    ];
    assert_eq!(table.rows, rows, "{name}");
    table.notes
}

#[test]
fn files_as_people_save_them_give_the_clean_board() {
    let clean = format!("{HEADER}{ZOE}{REST}");
    let separated =
        |sign: &str| clean.replace(',', sign).replace(&format!("{sign}\nthen"), ",\nthen");
    for (name, text) in [
        ("clean.csv", clean.clone()),
        ("mark.csv", format!("\u{feff}{clean}")),
        ("crlf.csv", clean.replace('\n', "\r\n")),
        ("cr.csv", clean.replace('\n', "\r")),
        ("no-last-newline.csv", clean.trim_end().to_owned()),
        ("semicolons.csv", separated(";")),
        ("tabs.tsv", separated("\t")),
        ("sep-line.csv", format!("sep=;\n{}", separated(";"))),
        ("empty-rows.csv", format!("\n{HEADER}\n{ZOE},,,\n{REST},,,\n\n")),
        ("short-rows.csv", clean.replace("5,\n", "5\n")),
        ("spare-column.csv", clean.replace("notes\n", "notes ,\n")),
    ] {
        assert_eq!(assert_clean(name, text), [""; 0], "{name}");
    }
    let utf16 = format!("\u{feff}{}", separated("\t"));
    assert_clean(
        "unicode.txt",
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_eq!(table("typed.csv", "a, b, c\nx, 1, y z\n").rows, [["x", "1", "y z"]]);
    assert_eq!(table("one.csv", "idea\nfast; cheap\ngood\nnew\n").rows[0], ["fast; cheap"]);
}

#[test]
fn what_is_not_a_card_is_left_out_and_named() {
    let rows = format!("{ZOE}{REST}");
    for (text, note) in [
        (format!("Pipeline\n\n{HEADER}{rows}"), "row 1 (\"Pipeline\") above the column names"),
        (format!("Pipeline,,,\n{HEADER}{rows}"), "row 1 (\"Pipeline\") above"),
        (format!("Report,Q3\nExported,2026-01-05\n\n{HEADER}{rows}"), "and 1 more above"),
        (format!("Who,,What,\n{HEADER}{rows}"), "row 1 (\"Who, What\") above"),
        (format!("{HEADER},,USD,\n{rows}"), "row 2 (\"USD\") as a row of units"),
        (format!("{HEADER}{rows}Total,,1285.5,\n"), "row 6 (\"Total, 1285.5\") as the total"),
        (format!("{HEADER}{ZOE}{HEADER}{REST}"), "as a repeat of the column names"),
        (format!("{HEADER}{rows}\nConfidential\n"), "row 7 (\"Confidential\") as a footer"),
    ] {
        let notes = assert_clean("extras.csv", &text);
        assert!(notes.len() == 1 && notes[0].contains(note), "{notes:?} for\n{text}");
    }
    assert_clean("pasted.csv", format!("```csv\n{HEADER}{rows}```\n"));
    let grouped = table("groups.csv", "Who,What\nname,amount\nShell,5\n");
    assert!(grouped.notes[0].contains("if it names the columns, choose the header row"));
    let company = table("oil.csv", "name,amount\nShell,5\nTotal,7\n");
    assert!(company.rows.len() == 2 && company.notes[0].starts_with("Kept row 3"));
}

#[test]
fn every_column_gets_a_name_of_its_own() {
    let table = table("names.csv", ",a,a,a (2),#,jev.x,2026\n0,b,c,d,e,f,g\n");
    let names = ["column 1", "a", "a (3)", "a (2)", "# (file)", "jev.x (file)", "2026"];
    assert_eq!((table.columns, table.notes.len()), (names.map(String::from).to_vec(), 4));
}

#[test]
fn an_ambiguous_or_broken_file_is_refused_with_its_cause() {
    for (text, cause) in [
        ("", "it is empty"),
        (HEADER, "no rows"),
        (REST, "row 1 (\"=Acme, 10001, 80, spaced\") looks like data"),
        ("a,b\nx,1\ny,1,200\n", "row 3 (\"y, 1, 200\") has more cells than the 2 column names"),
        ("a,b\n\"x,1\ny,2\n", "row 2 has a quote that is not closed"),
        ("a,b\n\n\"Big\" deal,1\n", "row 3 has a quote"),
        ("a, b\nx, \"1\"\n", "a space before a quote"),
        ("Ideas\n\nidea\nfly\n", "either row 1 (\"Ideas\") or row 3"),
        ("Report,Q3\nBy,Sales\n\nname,amount\nx,1\n", "either row 1 (\"Report, Q3\") or row 4"),
    ] {
        assert_refused("bad.csv", text, cause);
    }
    assert_refused("old.xls", b"\xD0\xCF\x11\xE0....", "it is damaged");
    assert_refused("cut.xlsx", b"PK\x03\x04....", "it is damaged");
    assert_refused("latin.csv", b"name\nZo\xEB\n", "not UTF-8 text");
}

#[test]
fn options_settle_an_ambiguity() {
    let row = ImportOptions { header_row: Some(3), ..ImportOptions::default() };
    assert_eq!(table_with("a.csv", "Ideas\n\nidea\nfly\n", &row).rows, [["fly"]]);
    let latin = ImportOptions { encoding: Some("windows-1252".into()), ..ImportOptions::default() };
    assert_eq!(table_with("a.csv", b"name\nZo\xEB\n", &latin).rows, [["Zoë"]]);

    let lists = r#"{"won": [{"a": 1}], "open": [{"a": 2}], "tags": ["x"]}"#;
    let choice = read_with("a.json", lists, &ImportOptions::default());
    assert_eq!(choice, Ok(Imported::ChooseSheet(vec!["won".into(), "open".into()])));
    let open = ImportOptions { sheet: Some("open".into()), ..ImportOptions::default() };
    assert_eq!(table_with("a.json", lists, &open).rows, [["2"]]);
}

#[test]
fn json_keeps_its_digits_and_its_order() {
    let items = [
        r#"{"name": "Zo\u00eb", "zip": "00501", "amount": 1200.50, "notes": "Said \"yes\",\nthen; no"}"#,
        r#"{"notes": " spaced ", "amount": 80, "zip": 10001, "name": "=Acme"}"#,
        r#"{"name": "Bo", "zip": null, "amount": 5}"#,
    ];
    assert_clean("list.json", format!("\u{feff}[{}]", items.join(",")));
    assert_clean("wrapped.json", format!(r#"{{"count": 3, "deals": [{}]}}"#, items.join(",")));
    assert_clean("lines.jsonl", items.join("\r\n"));
    let odd = table("odd.json", r#"[{"id": 12345678901234567890123, "tags": [ "a", true ]}]"#);
    assert_eq!(odd.rows, [["12345678901234567890123", r#"["a",true]"#]]);
    assert_refused("a.json", "[{\"a\": 1},\n]", "line 2");
    assert_refused("a.json", r#"[{"a": 1}, 2]"#, "item 2 is not an object");
    assert_refused("a.json", r#"[{"a": 1, "a": 2}]"#, "item 1 has \"a\" twice");
    assert_refused("a.json", "[]", "it is empty");
}

#[test]
fn any_text_comes_back_as_typed() {
    let mut random = fastrand::Rng::with_seed(7);
    let pieces = ["a", "é", "😀", " ", ",", ";", "\t", "|", "\"", "\n", "=", "0", "'"];
    for round in 0..300 {
        let mut text = || (0..random.usize(..8)).map(|_| pieces[random.usize(..13)]).collect();
        let rows: Vec<[String; 3]> = (0..4).map(|n| [format!("id{n}"), text(), text()]).collect();
        let separator = b",;\t"[round % 3];
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(["id", "first", "second"]).unwrap();
        rows.iter().for_each(|row| writer.write_record(row).unwrap());
        assert_eq!(table("any.csv", writer.into_inner().unwrap()).rows, rows);
    }
}

#[test]
fn a_file_past_a_limit_is_refused() {
    let cards = |count| format!("id\n{}", "x\n".repeat(count));
    assert_eq!(table("most.csv", cards(MAX_CARDS)).rows.len(), MAX_CARDS);
    assert_refused("long.csv", cards(MAX_CARDS + 1), "limit of 100000 cards");
    assert_refused("wide.csv", "a,".repeat(MAX_COLUMNS + 1), "limit of 500 columns");
    let huge = tempfile::NamedTempFile::new().unwrap();
    File::set_len(huge.as_file(), MAX_BYTES + 1).unwrap();
    let refusal = read(huge.path(), &ImportOptions::default()).unwrap_err().to_string();
    assert!(refusal.contains("limit of 100000000 bytes"), "{refusal}");
}

#[test]
fn the_sample_is_marked_as_fictional() {
    let sample = sample().unwrap();
    assert!(sample.fictional && sample.notes.is_empty() && sample.rows.len() == 25);
    pidesk_board::questions::check(&pidesk_board::questions::first(&sample, None)).unwrap();
}
