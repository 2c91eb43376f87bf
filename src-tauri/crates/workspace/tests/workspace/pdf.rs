use std::fs;

use pidesk_protocol::{
    documents::Part,
    preview::{PreviewContent, PreviewCursor},
};
use pidesk_scripted::documents::{Placed, pdf, plain_pdf};
use serde_json::json;

use crate::fixture::{Scene, assert_holds};

fn with(bytes: Vec<u8>) -> Scene {
    let scene = Scene::new("");
    fs::write(scene.path("a.pdf"), bytes).unwrap();
    scene
}

fn page(placed: &[(u32, u32, &str)]) -> String {
    let placed: Vec<Placed> =
        placed.iter().map(|(x, y, text)| (*x, *y, (*text).to_owned())).collect();
    with(pdf(&[placed])).read("a.pdf").replace("--- page 1 of 1 ---\n", "")
}

#[test]
fn text_comes_by_page_and_is_found_by_page() {
    let mut scene = with(plain_pdf(&["Credit note", "Terms\nDue in 30 days", ""]));
    let all = scene.read("a.pdf");
    assert!(
        all.starts_with(
            "--- page 1 of 3 ---\nCredit note\n--- page 2 of 3 ---\nTerms\nDue in 30 days\n"
        ),
        "{all}"
    );
    assert_holds(all, "--- page 3 of 3 ---\n[This page has no text. It may be a scan");
    let found = scene.ok("grep", json!({"pattern": "30 days"}));
    assert!(found.starts_with("a.pdf, page 2:2: Due in 30 days\n"), "{found}");
    assert_holds(found, "Pages with no text were not searched (read them as pictures): a.pdf");
    assert_eq!(
        scene.ok("read", json!({"path": "a.pdf", "page": 2, "offset": 2})),
        "--- page 2 of 3 ---\nDue in 30 days\n"
    );
    assert_holds(
        scene.error("read", json!({"path": "a.pdf", "page": 4})),
        "it has no page 4, only 3",
    );

    let cursor = PreviewCursor { part: Some(Part::Number(2)), position: 0 };
    let shown = scene.workspace.preview("a.pdf", cursor).unwrap();
    assert!(
        matches!(shown.content, PreviewContent::Page { text, .. } if text == "Terms\nDue in 30 days\n")
    );
    assert_eq!(shown.place.map(|it| (it.number, it.count)), Some((2, 3)));
}

#[test]
fn following_each_hint_reads_every_line_once() {
    let texts: Vec<String> = (0..7)
        .map(|page| (0..page).map(|line| format!("line {page}.{line}\n")).collect())
        .collect();
    let mut scene = with(plain_pdf(&texts.iter().map(String::as_str).collect::<Vec<_>>()));
    for limit in 1..6 {
        let (mut arguments, mut lines) = (json!({"path": "a.pdf", "limit": limit}), String::new());
        loop {
            let text = scene.ok("read", arguments.clone());
            lines.extend(text.split_inclusive('\n').filter(|line| line.starts_with("line")));
            let Some((_, hint)) = text.split_once("[There is more. Use ") else { break };
            for (name, value) in hint.split(' ').filter_map(|pair| pair.split_once('=')) {
                arguments[name] = value.parse::<u32>().unwrap().into();
            }
        }
        assert_eq!(lines, texts.concat(), "by {limit}");
    }
}

#[test]
fn a_table_keeps_its_rows_and_its_gaps_in_whatever_order_it_was_drawn() {
    let mut cells = [
        (60, 700, "Item"),
        (200, 700, "Debit"),
        (300, 700, "Credit"),
        (60, 686, "Rent"),
        (206, 686, "950.00"),
        (60, 672, "Refund"),
        (312, 672, "12.50"),
        (60, 658, "Fee"),
        (217, 658, "3.00"),
        (317, 658, "0.40"),
    ];
    let expected = "| Item | Debit | Credit |\n|---|---|---|\n| Rent | 950.00 |  |\n| Refund |  | 12.50 |\n| Fee | 3.00 | 0.40 |\n";
    let mut random = fastrand::Rng::with_seed(17);
    for _ in 0..5 {
        assert_eq!(page(&cells), expected);
        random.shuffle(&mut cells);
    }
    let centred = [
        (60, 700, "Item"),
        (200, 700, "Hours"),
        (60, 686, "Design"),
        (250, 686, "8"),
        (60, 672, "Help"),
        (250, 672, "2"),
    ];
    assert_eq!(page(&centred), "| Item | Hours |\n|---|---|\n| Design | 8 |\n| Help | 2 |\n");
}

#[test]
fn text_that_is_drawn_twice_to_look_bold_is_read_once() {
    assert_eq!(
        page(&[
            (60, 700, "Still 1100"),
            (60, 680, "next"),
            (60, 700, "Sti"),
            (60, 700, "Still 1100")
        ]),
        "Still 1100\n\nnext\n"
    );
}

#[test]
fn columns_of_prose_are_read_one_after_the_other() {
    let line = |side: &str, row| format!("the {side} column goes on with its words in line {row}");
    let lines: Vec<_> = (0..8)
        .flat_map(|row| {
            [(60, 700 - 12 * row, line("first", row)), (300, 700 - 12 * row, line("other", row))]
        })
        .collect();
    let mut placed: Vec<_> = lines.iter().map(|(x, y, text)| (*x, *y, text.as_str())).collect();
    placed.push((200, 730, "A title that is set across both of the columns"));
    let sides =
        ["first", "other"].map(|side| (0..8).map(|row| line(side, row) + "\n").collect::<String>());
    assert_eq!(
        page(&placed),
        format!("A title that is set across both of the columns\n\n{}\n{}", sides[0], sides[1])
    );
}

#[test]
fn a_page_can_be_given_as_a_picture() {
    let mut scene = with(plain_pdf(&["", "Signed"]));
    let mut darkest = |page: u32| {
        let output =
            scene.call("read", json!({"path": "a.pdf", "page": page, "picture": true})).unwrap();
        let bytes =
            base64::Engine::decode(&base64::prelude::BASE64_STANDARD, &output.images[0].base64)
                .unwrap();
        image::load_from_memory(&bytes).unwrap().into_rgb8().iter().copied().min()
    };
    assert_eq!([darkest(1), darkest(2)], [Some(255), Some(0)]);
}
