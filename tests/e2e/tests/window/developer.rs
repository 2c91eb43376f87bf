//! From a failing test to an applied fix.

use std::{fs, path::PathBuf};

use pidesk_e2e::{Home, assert_contains, git, window::Window};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

const BROKEN: &str = "import idna\n\n\ndef to_ascii(host: str) -> str:\n    return host.lower()\n";
const FIX: &str = "idna.encode(host, uts46=True).decode()";
const TEST: &str = r#"import unittest

from hosts import to_ascii


class Hosts(unittest.TestCase):
    def test_umlaut(self) -> None:
        self.assertEqual(to_ascii("Bücher.example"), "xn--bcher-kva.example")
"#;

fn project(home: &Home) -> PathBuf {
    home.write("shop/hosts.py", BROKEN);
    home.write("shop/test_hosts.py", TEST);
    home.write("shop/requirements.txt", "idna==3.10\n");
    home.write("shop/.gitignore", ".env\n__pycache__/\n");
    home.write("shop/.env", "TOKEN=local\n");
    let folder = home.path("shop");
    for step in [&["init"][..], &["add", "."], &["commit", "-m", "Start"]] {
        git(&folder, step);
    }
    folder
}

fn edit() -> Turn {
    let edits = json!([{"oldText": "host.lower()", "newText": FIX}]);
    Turn::tool("edit", json!({"path": "hosts.py", "edits": edits}))
}

#[test]
fn a_project_is_prepared_tested_offline_reviewed_and_applied() {
    let model = ScriptedModel::steps([
        Turn::bash("python3 -m unittest"),
        Turn::tool("read", json!({"path": "hosts.py"})),
        edit(),
        Turn::bash("python3 -m unittest && ls /sys/class/net"),
        Turn::text("`to_ascii` lowered the name but never encoded it. It now uses `idna`."),
    ]);
    let home = Home::new().with_env(model.env());
    let folder = project(&home);
    let original = || fs::read_to_string(folder.join("hosts.py")).unwrap();
    let window = Window::open(&home);

    window.press("Open a project");
    window.choose_path("Open a project", &folder);
    assert_contains(&window.wait_for_text("dialog .boxed", ".env"), "may hold secrets");
    window.inspect("import");
    window.press("Copy and open");
    let offer = window.wait_for_text(".row .callout", "Python packages of requirements.txt");
    assert_contains(&offer, "needs the network");
    window.inspect("offer");
    window.press("See the commands…");
    window.wait_for_text("dialog textarea", "requirements.txt");
    window.inspect("prepare");
    window.press("Cancel");
    window.press("Set up");
    window.wait_for_build(".row", "Prepared the project's dependencies");

    window.ask("Why does the host name test fail? Fix it.");
    window.wait_for(".turn-end");
    let asked = model.requests().pop().unwrap();
    let results = asked.tool_results();
    assert_contains(results[0], "FAILED (failures=1)");
    assert_contains(results[3], "OK\nlo");
    assert!(!results[3].contains("eth"), "{}", results[3]);
    assert_contains(&window.text(".diff .added"), FIX);
    window.wait_for_text(".changes", "hosts.py");
    window.inspect("fixed");

    window.press("Prepare dependencies…");
    window.wait_for_text("dialog .callout.warn", "hosts.py");
    window.press("Cancel");

    window.click(".changes .file-row > button");
    window.wait_for_text(".review .removed", "host.lower()");
    window.wait_for_text(".last-test", "lo");
    assert_eq!(original(), BROKEN);
    window.press("Apply 1 file");
    window.wait_for_text(".event", "Applied 1 file");
    assert_contains(&original(), FIX);
    window.wait_for_text(".changes", "No changes");
    window.press("Undo Apply");
    window.wait_for_text(".event", "Took the Apply back");
    assert_eq!(original(), BROKEN);
    window.wait_until("!document.querySelector('[role=log]').innerText.includes('Undo Apply')");

    window.click("#chip-sandbox");
    window.click("dialog summary");
    window.wait_for_text("dialog .facts", "sha256:");
    window.press("Packages");
    window.inspect("sandbox");
    window.press("Stop");
    window.wait_for_text("#chip-sandbox", "stopped");
    assert!(home.containers(&window.session()).is_empty());
    window.press("Start");
    window.wait_for_text("#chip-sandbox", "running");

    window.fill("Debian packages", "--no-package");
    window.press("Use this environment");
    window.press_in(".toast", "Edit");
    window.wait_for_text("dialog input", "--no-package");
}

#[test]
fn a_conflict_is_refused_until_refreshed_and_a_step_is_rewound() {
    let write = |path: &str| Turn::tool("write", json!({"path": path, "content": "notes\n"}));
    let model = ScriptedModel::steps([edit(), write("NOTES.md"), Turn::text("Done.")]);
    let home = Home::new().with_env(model.env());
    let folder = project(&home);
    let id = home.new_session(&["--project", "shop"]);
    home.cli(&["ask", "--session", &id, "Fix it"]).succeeded();
    let newer = format!("# Host names.\n{BROKEN}");
    home.write("shop/hosts.py", &newer);
    git(&folder, &["commit", "--allow-empty", "-m", "Later"]);
    let window = Window::open(&home);

    window.wait_for_text(".panel .callout", "has changed");
    window.press("Apply NOTES.md");
    window.press("Apply 1 file");
    window.wait_for_text(".row .callout.bad", "hosts.py: the original changed");
    window.inspect("conflict");
    assert_eq!(fs::read_to_string(folder.join("hosts.py")).unwrap(), newer);
    window.press("Refresh");
    window.wait_for_text(".event", "1 merged");
    window.wait_for_text(".event", "/workspace/.git now has the project's commits");
    window.inspect("refreshed");
    window.press("Apply 1 file");
    window.wait_for_text(".event", "Applied 1 file");
    let merged = newer.replace("host.lower()", FIX);
    assert_eq!(fs::read_to_string(folder.join("hosts.py")).unwrap(), merged);
    assert!(!folder.join("NOTES.md").exists());

    let notes = home.workspace(&id).join("NOTES.md");
    window.click(".step:has(.diff) [aria-label='Rewind to here']");
    window.wait_for_text("dialog .change-list", "NOTES.md");
    window.inspect("rewind");
    window.press("Rewind");
    window.wait_for_text(".event", "Rewound");
    assert!(window.texts(".answer").is_empty());
    assert!(!notes.exists());
    window.press("Undo…");
    window.press("Rewind");
    window.wait_for_text(".answer", "Done.");
    assert!(notes.is_file());

    window.wait_for(".panel footer .primary");
    window.press("Last turn");
    window.wait_for_count(".panel footer .primary", 0);
    window.click(".asked [aria-label='Rewind to here']");
    window.press("Rewind");
    window.wait_for_count(".step", 0);
    assert_eq!(fs::read_to_string(home.workspace(&id).join("hosts.py")).unwrap(), BROKEN);
}

#[test]
fn a_file_that_was_left_out_is_included_and_a_saved_folder_names_what_it_lacks() {
    let home = Home::new();
    project(&home);
    let id = home.new_session(&["--project", "shop"]);
    std::os::unix::fs::symlink("/elsewhere", home.workspace(&id).join("outward")).unwrap();
    let window = Window::open(&home);
    window.press("1 left out…");
    window.click("dialog input[type=checkbox]");
    window.press("Copy in");
    window.wait_for_text(".event .file-chip", ".env");

    window.press("Files");
    window.press("Save /workspace as…");
    window.choose_path("Save as", &home.path("saved"));
    window.wait_for_text(".toast", "outward");
    assert_eq!(fs::read_to_string(home.path("saved/.env")).unwrap(), "TOKEN=local\n");
}
