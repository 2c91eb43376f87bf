use std::fs;

use base64::{Engine, engine::general_purpose::STANDARD};
use pidesk_record::workspace::FileToolDetails;
use pidesk_settings::WorkspaceSettings;
use pidesk_workspace::FileTool;
use serde_json::json;

use crate::fixture::{Scene, assert_holds, files_in, utf16};

#[test]
fn the_tools_have_pis_parameters() {
    let signatures = FileTool::all().into_iter().map(|tool| {
        let schema = tool.schema;
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        let names = schema["properties"].as_object().unwrap().keys();
        let marked = names.map(|name| {
            format!("{name}{}", if required.contains(&json!(name)) { "" } else { "?" })
        });
        format!("{}({})", tool.name, marked.collect::<Vec<_>>().join(" "))
    });
    let pis = [
        "read(path offset? limit? page? lastPage? sheet? picture?)",
        "write(path content)",
        "edit(path edits)",
        "grep(pattern path? glob? ignoreCase? literal? context? limit?)",
        "find(pattern path? limit?)",
        "ls(path? limit?)",
    ];
    assert_eq!(signatures.collect::<Vec<_>>(), pis);
}

#[test]
fn arguments_are_taken_as_models_send_them_or_refused_by_name() {
    let mut scene = Scene::new("seq 3 > a");
    let lenient = json!({"path": "@a", "offset": "2", "limit": null});
    assert_eq!(scene.ok("sandbox_read_file", lenient), "2\n3\n");
    assert_holds(scene.error("read", json!({"file": "a"})), "`path` is required");
    assert_holds(scene.error("read", json!({"path": "a", "limit": "all"})), "`limit` must be a");
    assert_holds(scene.error("write", json!({"path": "a", "content": {}})), "`content` must be a");
    assert_holds(scene.error("ls", json!([1])), "must be an object");
    assert_eq!(scene.text("a"), "1\n2\n3\n");
}

#[test]
fn read_pages_by_lines_and_counts_no_line_after_the_last_end() {
    let mut scene = Scene::new("seq 2500 > long; seq 2000 > full; touch empty; mkdir folder");
    let notice = "\n2000\n\n[Showing lines 1-2000 of 2500. Use offset=2001 to continue.]";
    assert!(scene.read("long").ends_with(notice));
    assert!(scene.read("full").ends_with("\n2000\n"));
    assert_eq!(
        scene.ok("read", json!({"path": "long", "offset": 7, "limit": 2})),
        "7\n8\n\n[Showing lines 7-8 of 2500. Use offset=9 to continue.]"
    );
    assert_eq!(scene.ok("read", json!({"path": "long", "offset": 2500})), "2500\n");
    assert_holds(scene.error("read", json!({"path": "long", "offset": 2501})), "(2500 lines)");
    assert_holds(scene.error("read", json!({"path": "long", "offset": 1e30})), "(2500 lines)");
    assert_eq!(scene.read("empty"), "");
    assert_eq!(scene.error("read", json!({"path": "gone"})), "/workspace/gone does not exist");
    assert_holds(scene.error("read", json!({"path": "folder"})), "is a folder");
}

#[test]
fn read_stops_between_lines_at_50_kb() {
    let mut scene = Scene::new("");
    let line = "é".repeat(500) + "\n";
    fs::write(scene.path("wide"), line.repeat(100)).unwrap();
    let notice = "\n[Showing lines 1-51 of 100 (50.0KB limit). Use offset=52 to continue.]";
    assert_eq!(scene.read("wide"), line.repeat(51) + notice);

    fs::write(scene.path("exact"), "x".repeat(51_200) + "\n").unwrap();
    assert_eq!(scene.read("exact").len(), 51_201);
    fs::write(scene.path("it's"), "x".repeat(51_201)).unwrap();
    assert_holds(scene.read("it's"), r"Use bash: sed -n '1p' '/workspace/it'\''s'");
}

#[test]
fn read_decodes_text_and_does_not_pass_off_other_bytes_as_text() {
    let mut scene = Scene::new("");
    let mut read = |bytes: &[u8]| {
        fs::write(scene.path("file"), bytes).unwrap();
        scene.read("file")
    };
    assert_eq!(read("\u{FEFF}café\r\n".as_bytes()), "café\r\n");
    assert_eq!(read(&utf16("café\n", u16::to_le_bytes)), "café\n");
    assert_eq!(read(&utf16("café\n", u16::to_be_bytes)), "café\n");
    assert_holds(read(b"caf\xE9\n"), "This file is not UTF-8");
    assert_eq!(read(b"\x7fELF\0\0"), "[/workspace/file is a binary file of 6B. Use bash.]");
    assert_eq!(read(b"BMW sales rose\n"), "BMW sales rose\n");
}

#[test]
fn read_gives_images_no_larger_than_a_model_takes() {
    let mut scene = Scene::new("");
    let mut check = |name: &str, (width, height), expected| {
        image::RgbImage::new(width, height).save(scene.path(name)).unwrap();
        let image = scene.call("read", json!({"path": name})).unwrap().images.remove(0);
        let decoded = image::load_from_memory(&STANDARD.decode(image.base64).unwrap()).unwrap();
        assert_eq!((image.mime_type.as_str(), decoded.width(), decoded.height()), expected);
    };
    check("small.jpg", (30, 20), ("image/jpeg", 30, 20));
    check("small.bmp", (30, 20), ("image/png", 30, 20));
    check("wide.png", (4000, 40), ("image/png", 2000, 20));
    scene.shell("head -c 60 wide.png > cut.png");
    assert_holds(scene.error("read", json!({"path": "cut.png"})), "cannot be read as an image");
}

#[test]
fn a_name_is_found_by_the_spelling_that_a_model_can_type() {
    let mut scene = Scene::new("mkdir @types; echo scoped > @types/a");
    fs::write(scene.path("Shot 9.41\u{202F}AM d\u{2019}e\u{301}cran"), "shot").unwrap();
    assert_eq!(scene.read("Shot 9.41 AM d'écran"), "shot");
    assert_eq!(scene.read("@types/a"), "scoped\n");
}

#[test]
fn write_makes_folders_and_replaces_a_file_whole_with_its_mode() {
    let mut scene = Scene::new("echo old > run; chmod 750 run; ln run before; touch locked");
    assert_eq!(scene.write("a/b/c", "é").unwrap().text, "Wrote 2 bytes to /workspace/a/b/c");
    let FileToolDetails::Write { created, diff, .. } = scene.write("run", "new\n").unwrap().details
    else {
        panic!("not the details of a write");
    };
    assert!(!created && diff.unwrap().unified.ends_with("-old\n+new\n"));
    // The old file was never written in place, so a reader of it saw no mixture.
    assert_eq!((scene.text("run"), scene.text("before")), ("new\n".into(), "old\n".into()));
    assert!(scene.shell("ls -l run").starts_with("-rwxr-x---"));

    scene.shell("chmod 444 locked");
    assert_holds(scene.write("locked", "x").unwrap_err(), "is marked read-only");
    assert_holds(scene.write("a", "x").unwrap_err(), "is a folder");
    assert_holds(scene.write("new/", "x").unwrap_err(), "is a folder");
    assert_holds(scene.write("run/inner", "x").unwrap_err(), "/workspace/run is not a folder");
    assert_eq!(files_in(&scene.path("")), "a/b/c before locked run");
}

#[test]
fn relative_paths_start_in_the_working_directory() {
    let settings = WorkspaceSettings { working_directory: "app".into(), ..Default::default() };
    let mut scene = Scene::with_settings("mkdir app; echo inner > app/a; echo top > a", &settings);
    assert_eq!(scene.read("a"), "inner\n");
    assert_eq!(scene.read("/workspace/a"), "top\n");
    scene.shell("rm -r app");
    assert_holds(scene.workspace.check_working_directory().unwrap_err(), "/workspace/app does not");
}
