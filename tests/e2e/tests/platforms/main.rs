//! Synced files, other engines, other computers, and what all of it takes on disk.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod conformance;
mod disk;
mod installed;
mod outages;
mod podman;
mod remote;
mod syncing;
mod windows;

use std::{fs, sync::LazyLock};

use pidesk_e2e::{Home, assert_contains, engines::SecondEngine, git, project::Project, text_of};
use serde_json::json;

static DOCKER: LazyLock<SecondEngine> = LazyLock::new(SecondEngine::docker);
static PODMAN: LazyLock<SecondEngine> = LazyLock::new(SecondEngine::podman);

const PRICES: &str = "def total(prices):\n    return sum(prices[1:])\n";
const TEST: &str = "import unittest\nfrom prices import total\n\n\nclass Total(unittest.TestCase):\n    \
    def test_all_count(self):\n        self.assertEqual(total([1, 2]), 3)\n";

/// A failing test is found and mended, in a sandbox with no network. The mend is reviewed, rewound,
/// brought back and applied, and the record verifies.
#[track_caller]
fn main_job(home: Home) -> Project {
    home.write("project/prices.py", PRICES);
    home.write("project/test_prices.py", TEST);
    for arguments in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Prices"]] {
        git(&home.path("project"), arguments);
    }
    let project = Project::open(home, &[("notes.txt", "Not committed\n")]);
    let (home, id) = (&project.home, project.id.as_str());
    let edits = json!([{"oldText": "prices[1:]", "newText": "prices"}]);
    let results = project.turn(json!([
        ["bash", {"command": "python -m unittest"}],
        ["read", {"path": "prices.py"}],
        ["edit", {"path": "prices.py", "edits": edits}],
        ["bash", {"command": "python -m unittest 2>&1 | tail -1 | tee result.txt; git status --short; whoami; ls /sys/class/net"}],
        ["read", {"path": "result.txt"}],
    ]));
    let said: Vec<_> = results.iter().map(|result| text_of(result, "text")).collect();
    assert_contains(said[0], "2 != 3");
    assert!(
        said[3].ends_with("OK\n M prices.py\n?? notes.txt\n?? result.txt\npidesk\nlo\n"),
        "{}",
        said[3]
    );
    assert_contains(said[4], "OK");
    project.assert_changes(&["prices.py", "result.txt"]);

    let seq = |step: usize| results[step]["seq"].to_string();
    home.cli(&["rewind", id, &seq(0)]).succeeded();
    assert_eq!(
        project.run("cat prices.py; ls"),
        format!("{PRICES}notes.txt\nprices.py\ntest_prices.py\n")
    );
    home.cli(&["rewind", id, &seq(4)]).succeeded();
    home.cli(&["apply", id]).succeeded();
    assert_contains(&fs::read_to_string(home.path("project/prices.py")).unwrap(), "sum(prices)");
    home.cli(&["export", id, "-o", "record.zip"]).succeeded();
    home.cli(&["verify", "record.zip"]).succeeded();
    project
}

/// The names of a session's volumes. `ask` runs the `docker` command.
fn volumes_of(id: &str, ask: impl Fn(&[&str]) -> String) -> Vec<String> {
    let label = format!("label=pidesk.session={id}");
    ask(&["volume", "ls", "--quiet", "--filter", &label]).lines().map(Into::into).collect()
}

fn synced() -> Home {
    Home::new().with_env([("PIDESK_FILES", "synced")])
}

/// For commands that the gate would rightly doubt.
fn ungated(home: Home, more_settings: &str) -> Home {
    home.set_settings(&format!(
        "{more_settings}\n[[gate.rules]]\naction = 'allow'\npattern = 'bash -c *'\n"
    ));
    home
}

fn in_bash(script: &str) -> String {
    format!("bash -c '{}'", script.replace('\'', r"'\''"))
}
