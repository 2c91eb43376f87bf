use std::io::{Cursor, Write};

use pidesk_board::import::Imported;
use pidesk_protocol::board::ImportOptions;
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{assert_refused, read_with, table, table_with};

/// Each sheet is a name and its cells, and each cell a place and what follows it in the XML.
fn workbook(sheets: &[(&str, &[(&str, String)])]) -> Vec<u8> {
    const OFFICE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |path: &str, xml: String| {
        zip.start_file(path, SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    };
    let link = |id: &str, kind: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{OFFICE}/{kind}" Target="{target}"/>"#)
    };
    let (mut list, mut links) = (String::new(), link("s", "styles", "styles.xml"));
    for (at, (name, cells)) in sheets.iter().enumerate() {
        list += &format!(r#"<sheet name="{name}" sheetId="{at}" r:id="r{at}"/>"#);
        links += &link(&format!("r{at}"), "worksheet", &format!("worksheets/{at}.xml"));
        let cells: String =
            cells.iter().map(|(at, xml)| format!(r#"<c r="{at}"{xml}</c>"#)).collect();
        let sheet = format!("<worksheet><sheetData><row>{cells}</row></sheetData></worksheet>");
        add(&format!("xl/worksheets/{at}.xml"), sheet);
    }
    let main = link("m", "officeDocument", "xl/workbook.xml");
    add("_rels/.rels", format!("<Relationships>{main}</Relationships>"));
    add("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>"));
    add(
        "xl/workbook.xml",
        format!(r#"<workbook xmlns:r="{OFFICE}"><sheets>{list}</sheets></workbook>"#),
    );
    let styles = r#"<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>"#;
    add("xl/styles.xml", format!("<styleSheet>{styles}</styleSheet>"));
    zip.finish().unwrap().into_inner()
}

fn text(text: &str) -> String {
    format!(r#" t="inlineStr"><is><t>{text}</t></is>"#)
}

fn deals(amount: &str) -> Vec<(&'static str, String)> {
    vec![
        ("B1", text("Pipeline")),
        ("B3", text("zip")),
        ("C3", text("amount")),
        ("D3", text("due")),
        ("B4", text("00501")),
        ("C4", amount.to_owned()),
        ("D4", r#" s="1"><v>46023</v>"#.into()),
        ("B900000", r#" t="b"><v>1</v>"#.into()),
        ("C900000", "><v>84000</v>".into()),
        ("XFD1048576", r#" s="1">"#.into()),
    ]
}

#[test]
fn a_workbook_reads_as_it_looks() {
    let deals = deals("><f>0.1+0.2</f><v>0.30000000000000004</v>");
    let table =
        table("a.xlsx", workbook(&[("Read me", &[("A1", text("Hello"))]), ("Deals", &deals)]));
    assert_eq!(table.columns, ["zip", "amount", "due"]);
    assert_eq!(table.rows, [["00501", "0.3", "2026-01-01"], ["TRUE", "84000", ""]]);
    assert!(table.notes[0].contains("sheet \"Deals\"") && table.notes[1].contains("Pipeline"));
}

#[test]
fn the_person_chooses_between_sheets_with_tables() {
    let bytes = workbook(&[("Q3", &deals("><v>3</v>")), ("Q4", &deals("><v>4</v>"))]);
    let choice = read_with("a.xlsx", &bytes, &ImportOptions::default());
    assert_eq!(choice, Ok(Imported::ChooseSheet(vec!["Q3".into(), "Q4".into()])));
    let last = ImportOptions { sheet: Some("Q4".into()), ..ImportOptions::default() };
    assert_eq!(table_with("a.xlsx", &bytes, &last).rows[0][1], "4");
}

#[test]
fn a_formula_without_a_result_is_not_taken_for_an_empty_cell() {
    let bytes = workbook(&[("Deals", &deals("><f>1+2</f><v></v>"))]);
    assert_refused("a.xlsx", bytes, "the formula in C4 has no saved result");
}
