use pidesk_settings::WorkspaceSettings;
use pidesk_workspace::{ToolError, ToolOutput};
use serde_json::json;

use crate::fixture::{Scene, files_in};

fn is_stale(result: Result<ToolOutput, ToolError>) -> bool {
    matches!(result, Err(ToolError::Stale { path }) if path == "/workspace/a")
}

#[test]
fn a_file_that_changed_after_a_read_is_refused_until_it_is_read_again() {
    let mut scene = Scene::new("echo one > a");
    scene.read("a");
    scene.shell("echo two >> a");
    assert!(is_stale(scene.edit("a", "one", "1")) && is_stale(scene.write("a", "")));
    assert_eq!((scene.text("a"), files_in(&scene.path(""))), ("one\ntwo\n".into(), "a".into()));

    scene.error("read", json!({"path": "a", "offset": 9}));
    assert!(is_stale(scene.write("a", "")), "a read that showed nothing cleared it");
    scene.read("a");
    scene.edit("a", "one", "1").unwrap();
    scene.edit("a", "two", "2").unwrap();
    scene.write("a", "3").unwrap();
}

#[test]
fn only_content_counts_and_an_unread_file_can_be_written() {
    let mut scene = Scene::new("echo one | tee a b");
    scene.read("a");
    scene.shell("rm a; echo one > a; chmod +x a");
    scene.edit("a", "one", "1").unwrap();
    scene.write("b", "2").unwrap();
}

#[test]
fn grep_records_the_files_that_it_shows() {
    let mut scene = Scene::new("echo one > a; echo other > b");
    scene.ok("grep", json!({"pattern": "one"}));
    scene.shell("echo two | tee -a a b");
    assert!(is_stale(scene.write("a", "")));
    scene.write("b", "").unwrap();
    scene.ok("grep", json!({"pattern": "one", "path": "a"}));
    scene.write("a", "").unwrap();
}

#[test]
fn another_name_for_the_file_is_no_way_round() {
    let mut scene = Scene::new("echo one > a; ln -s /workspace/a link; ln -s . here");
    scene.read("link");
    scene.shell("echo two >> a");
    for name in ["a", "./a", "/workspace//a", "here/a", "link"] {
        assert!(is_stale(scene.write(name, "")), "{name}");
    }
}

#[test]
fn a_deleted_file_can_be_created_again() {
    let mut scene = Scene::new("echo one > a");
    scene.read("a");
    scene.shell("rm a");
    scene.write("a", "again").unwrap();
}

#[test]
fn stored_fingerprints_protect_after_a_restart() {
    let mut scene = Scene::new("echo one > a");
    scene.read("a");
    let stored = std::mem::take(&mut scene.seen).into_updates();
    let sha256_of_one = "2c8b08da5ce60398e1f19af0e5dccc744df274b826abe585eaba68c525434806";
    assert_eq!(stored[0].sha256.as_deref(), Some(sha256_of_one));
    scene.seen.extend(stored);
    scene.shell("echo two >> a");
    assert!(is_stale(scene.write("a", "")));
}

#[test]
fn protection_can_be_turned_off() {
    let settings = WorkspaceSettings { stale_write_protection: false, ..Default::default() };
    let mut scene = Scene::with_settings("echo one > a", &settings);
    scene.read("a");
    scene.shell("echo two >> a");
    scene.edit("a", "one", "1").unwrap();
    scene.shell("echo three >> a");
    scene.write("a", "").unwrap();
}
