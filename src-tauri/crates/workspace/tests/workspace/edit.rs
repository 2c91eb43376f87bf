use std::fs;

use serde_json::json;

use crate::fixture::{Scene, assert_holds, utf16};

/// The file's bytes afterwards, or the error, which must have left them alone.
fn edited(file: impl AsRef<[u8]>, edits: &[(&str, &str)]) -> Result<Vec<u8>, String> {
    let mut scene = Scene::new("");
    fs::write(scene.path("file"), &file).unwrap();
    let edits: Vec<_> = edits.iter().map(|it| json!({"oldText": it.0, "newText": it.1})).collect();
    let result = scene.call("edit", json!({"path": "file", "edits": edits}));
    let after = fs::read(scene.path("file")).unwrap();
    assert!(result.is_ok() || after == file.as_ref());
    result.map(|_| after).map_err(|error| error.to_string())
}

#[track_caller]
fn check(file: impl AsRef<[u8]>, old: &str, new: &str, expected: impl AsRef<[u8]>) {
    let after = edited(file, &[(old, new)]).unwrap();
    assert_eq!(bstr::BStr::new(&after), bstr::BStr::new(&expected));
}

#[test]
fn line_ends_stay_and_new_lines_take_the_nearest() {
    check("a\r\nb\r\nc\r\n", "a\nb", "a\nx\ny", "a\r\nx\r\ny\r\nc\r\n");
    check("a\r\nb\nc\rd", "b", "b\nB", "a\r\nb\nB\nc\rd");
    check("a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nC", "a\r\nb\nC\r\n");
    check("a\r\nb", "b", "b\nc", "a\r\nb\r\nc");
    check("a\nb\n", "a\r\nb", "a\r\nc", "a\nc\n");
    check("a\r\nb\r\n", "a\n", "", "b\r\n");
}

#[test]
fn the_encoding_stays() {
    check("\u{FEFF}a é", "a", "ü", "\u{FEFF}ü é");
    check(b"caf\xE9 = 1\n\xFF\0", "= 1", "= 2", b"caf\xE9 = 2\n\xFF\0");
    check(b"caf\xE9 = 1\n", "caf\u{FFFD} = 1", "caf\u{FFFD} = 2", b"caf\xE9 = 2\n");
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        check(utf16("😀 a\r\nb", order), "a\nb", "é\n\n😀", utf16("😀 é\r\n\r\n😀", order));
    }
    assert_holds(edited(b"caf\xE9 x", &[("x", "é")]).unwrap_err(), "it is not UTF-8");
}

#[test]
fn look_alikes_are_forgiven_without_changing_the_rest_of_the_line() {
    check("say “hi” — now\n", "say \"hi\"", "say yes", "say yes — now\n");
    check("a  \nb\nc  \n", "a\nb", "x", "x\nc  \n");
    check("“a” \"a\"", "\"a\"", "b", "“a” b");
    check("a\tb\n", "\t", " ", "a b\n");
}

#[test]
fn an_edit_that_is_not_certain_changes_nothing() {
    let refused = |file: &str, edits: &[(&str, &str)], cause: &str| {
        assert_holds(edited(file, edits).unwrap_err(), cause);
    };
    refused("a a a", &[("a", "b")], "oldText occurs 3 times");
    refused("aaa", &[("aa", "b")], "occurs 2 times");
    refused("  a\n", &[("\ta", "b")], "was not found");
    refused("foobar", &[("foo ", "b")], "was not found");
    refused("a", &[("", "b")], "is empty");
    refused("a", &[("a", "a")], "is the same");
    refused("a b", &[("a", "c"), ("c", "d")], "edits[1].oldText was not found");
    refused("abc", &[("ab", "x"), ("bc", "y")], "edits[0] and edits[1] overlap");
    refused("a", &[], "`edits` must hold 1 to");
}

#[test]
fn every_edit_is_matched_against_the_original() {
    assert_eq!(edited("a b", &[("b", "a"), ("a", "b")]).unwrap(), b"b a");
}

#[test]
fn the_forms_that_models_send_are_all_taken() {
    let mut scene = Scene::new("echo 1 > a");
    scene.ok("edit", json!({"path": "a", "oldText": "1", "newText": "2"}));
    scene.ok("edit", json!({"path": "a", "edits": {"oldText": "2", "newText": "3"}}));
    let as_text = json!({"path": "a", "edits": r#"[{"oldText": "3", "newText": "4"}]"#});
    assert_eq!(scene.ok("edit", as_text), "Replaced 1 block in /workspace/a");
    assert_eq!(scene.text("a"), "4\n");
}

#[test]
fn in_random_files_no_byte_outside_the_match_changes() {
    let pieces: [&[u8]; 9] =
        [b"a", b" ", b"\n", b"\r\n", b"\r", b"\xE9", b"\xF0\x9F", "—".as_bytes(), b"\0"];
    let mut random = fastrand::Rng::with_seed(3);
    let mut scene = Scene::new("");
    for round in 0..200 {
        let mut noise = || {
            (0..random.usize(..12))
                .flat_map(|_| pieces[random.usize(..9)])
                .copied()
                .collect::<Vec<_>>()
        };
        let (before, after, name) = (noise(), noise(), round.to_string());
        fs::write(scene.path(&name), [&before[..], b"OLD", &after].concat()).unwrap();
        scene.edit(&name, "OLD", "NEWER").unwrap();
        assert_eq!(fs::read(scene.path(&name)).unwrap(), [&before[..], b"NEWER", &after].concat());
    }
}
