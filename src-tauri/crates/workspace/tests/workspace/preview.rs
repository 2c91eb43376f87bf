use std::fs;

use pidesk_protocol::preview::{PreviewContent, PreviewCursor};

use crate::fixture::{Scene, assert_holds, utf16};

fn pages(
    name: &str,
    bytes: impl AsRef<[u8]>,
) -> Result<Vec<PreviewContent>, pidesk_workspace::Error> {
    let scene = Scene::new("");
    fs::write(scene.path(name), bytes).unwrap();
    let (mut pages, mut next) = (Vec::new(), Some(PreviewCursor::default()));
    while let Some(cursor) = next {
        let page = scene.workspace.preview(name, cursor)?;
        next = page.next.clone();
        pages.push(page.content);
    }
    Ok(pages)
}

/// Each row with `¦` between its cells.
fn rows(name: &str, bytes: impl AsRef<[u8]>) -> Vec<String> {
    let of_page = |page| match page {
        PreviewContent::Table { rows, .. } => rows,
        other => panic!("not a table: {other:?}"),
    };
    pages(name, bytes).unwrap().into_iter().flat_map(of_page).map(|row| row.join("¦")).collect()
}

#[test]
fn the_pages_of_a_text_add_up_to_it() {
    for text in ["Zoë paid 5 €\r\n".repeat(20_000), "€😀".repeat(50_000)] {
        for bytes in [text.clone().into_bytes(), utf16(&text, u16::to_le_bytes)] {
            let of_page = |page| match page {
                PreviewContent::Text { text } => text,
                other => panic!("not text: {other:?}"),
            };
            let pages: Vec<_> = pages("a.txt", bytes).unwrap().into_iter().map(of_page).collect();
            assert!(pages.len() > 1 && pages.concat() == text);
        }
    }
}

#[test]
fn markup_stays_text_and_other_kinds_are_told_apart() {
    let svg = "<svg onload=\"run()\"/>";
    assert_eq!(pages("a.svg", svg).unwrap(), [PreviewContent::Text { text: svg.into() }]);
    assert_eq!(pages("A.MD", "# a").unwrap(), [PreviewContent::Markdown { text: "# a".into() }]);
    assert_eq!(pages("a.csv", "a\0b").unwrap(), [PreviewContent::Binary]);
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(3, 2).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let shown = pages("chart", png.get_ref()).unwrap();
    assert!(matches!(&shown[..], [PreviewContent::Image { image }] if image.width == 3));
}

#[test]
fn a_table_is_the_same_however_it_was_saved() {
    let expected = ["name¦sum", "Zoë¦1,5", "Al¦2,5"];
    let tabbed = "name\tsum\r\nZoë\t1,5\r\nAl\t2,5\r\n";
    assert_eq!(rows("a.csv", "name,sum\nZoë,\"1,5\"\n\nAl,\"2,5\""), expected);
    assert_eq!(rows("a.csv", "\u{FEFF}name;sum\rZoë;1,5\rAl;2,5\r"), expected);
    assert_eq!(rows("a.tsv", utf16(tabbed, u16::to_le_bytes)), expected);
    assert_eq!(rows("a.csv", "Sales by name\nname;sum\nZoë;1,5\nAl;2,5\n")[1..], expected);
}

#[test]
fn the_pages_of_a_table_lose_no_row() {
    let csv: String = (0..450).map(|row| format!("{row},\"é\r\n{row}\"\r\n")).collect();
    let expected: Vec<_> = (0..450).map(|row| format!("{row}¦é\r\n{row}")).collect();
    assert_eq!(rows("a.csv", &csv), expected);
    assert_eq!(rows("a.csv", utf16(&csv, u16::to_be_bytes)), expected);
    let unclosed = format!("\"{}", "a,b\n".repeat(300_000));
    assert_holds(pages("a.csv", unclosed).unwrap_err(), "an unclosed quote");
}
