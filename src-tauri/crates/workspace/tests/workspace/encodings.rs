use std::fs;

use pidesk_protocol::preview::{Decoding, PreviewContent, PreviewCursor};
use serde_json::json;

use crate::fixture::{Scene, assert_holds};

const BANK: &[u8] = b"name;sum\r\nM\xFCller;5 \x80\r\n";

fn bank(chosen: Option<&str>) -> Scene {
    let mut scene = Scene::new("echo Müller > other.txt");
    fs::write(scene.path("bank.csv"), BANK).unwrap();
    scene.workspace = scene
        .workspace
        .with_encodings(chosen.map(|name| ("/workspace/bank.csv".to_owned(), name.to_owned())));
    scene
}

#[test]
fn text_that_is_not_utf8_is_named_as_such() {
    let mut scene = bank(None);
    assert_holds(scene.read("bank.csv"), "This file is not UTF-8");
    let found = scene.ok("grep", json!({"pattern": "Müller"}));
    assert!(
        found.starts_with("other.txt:1: Müller\n\n[Not UTF-8") && found.ends_with(": bank.csv]"),
        "{found}"
    );
    assert_eq!(
        scene.workspace.preview("bank.csv", PreviewCursor::default()).unwrap().decoding,
        Decoding::NotUtf8
    );
}

#[test]
fn a_chosen_encoding_holds_for_every_tool_until_the_file_is_utf8() {
    let mut scene = bank(Some("windows-1252"));
    assert_holds(scene.read("bank.csv"), "Müller;5 €");
    assert_eq!(
        scene.ok("grep", json!({"pattern": "Müller"})),
        "bank.csv:2: Müller;5 €\nother.txt:1: Müller"
    );
    let shown = scene.workspace.preview("bank.csv", PreviewCursor::default()).unwrap().content;
    assert!(matches!(shown, PreviewContent::Table { rows } if rows[1] == ["Müller", "5 €"]));

    assert_holds(scene.edit("bank.csv", "Müller", "Łukasz").unwrap_err(), "lacks a character");
    scene.edit("bank.csv", "Müller", "Möller").unwrap();
    assert_eq!(fs::read(scene.path("bank.csv")).unwrap(), b"name;sum\r\nM\xF6ller;5 \x80\r\n");
    scene.write("bank.csv", "Zoë\n").unwrap();
    assert_eq!(scene.read("bank.csv"), "Zoë\n");
}
