//! What each format version stored opens whole, and can be worked on.

use std::{fs, process::Command};

use pidesk_e2e::{Home, assert_contains, fixture, of_kind, output_of, text_of};
use pidesk_scripted::{ScriptedModel, Turn};

#[test]
fn a_session_of_every_format_opens_whole_and_goes_on() {
    for version in 1..=pidesk_store::FORMAT_VERSION {
        let model = ScriptedModel::in_order([Turn::bash("cat made.txt"), Turn::text("Read.")]);
        let home = Home::new().with_env(model.env());
        let mut tar = Command::new("tar");
        tar.current_dir(home.path("")).args(["--no-same-owner", "-xzf"]);
        output_of(tar.arg(fixture::archive(version)));
        let listed = home.cli(&["sessions", "--json"]).succeeded().json();
        let id = text_of(&listed[0], "id");

        for (file, command) in fixture::PRINTED {
            let printed = home.cli(&[command, &[id]].concat()).succeeded().stdout;
            assert_eq!(printed, fs::read_to_string(home.path(file)).unwrap(), "{version}: {file}");
        }

        home.cli(&["shell", id, "echo later > notes.txt"]).succeeded();
        home.cli(&["save", id]).succeeded();
        assert_eq!(fs::read_to_string(home.path("PiDesk files/notes.txt")).unwrap(), "third\n");

        let report = home.cli(&["export", id, "--format", "md"]).succeeded().stdout;
        assert_contains(&report, "calls of unknown price: 5");

        let stored = home.entries(id);
        let asked = home.cli(&["ask", "--session", id, "--json", "Read it"]).succeeded().lines();
        assert_contains(crate::results(&asked)[0], "\nmade");
        let write = of_kind(&stored, "tool_result")[1]["seq"].to_string();
        home.cli(&["rewind", id, &write]).succeeded();
        let rewound = [("notes.txt".to_owned(), b"second\n".to_vec())];
        assert_eq!(crate::files_in(&home.workspace(id)), rewound.into());
        home.cli(&["export", id, "--format", "jsonl", "-o", "all.jsonl"]).succeeded();
        home.cli(&["verify", "all.jsonl"]).succeeded();
    }
}
