//! Applies that format 1 recorded, each session with its project beside it in the fixture.

use std::{fs, path::PathBuf, process::Command};

use pidesk_e2e::{Home, in_repo, output_of, text_of};

use crate::files_in;

/// The session of that title, and its project.
fn unpack(title: &str) -> (Home, String, PathBuf) {
    let home = Home::new();
    let mut tar = Command::new("tar");
    tar.current_dir(home.path("")).args(["--no-same-owner", "-xzpf"]);
    output_of(tar.arg(in_repo("tests/e2e/fixtures/format-1-applies.tar.gz")));
    let listed = home.cli(&["sessions", "--json"]).succeeded().json();
    let session = listed.as_array().unwrap().iter().find(|session| session["title"] == title);
    let (id, project) = (text_of(session.unwrap(), "id").to_owned(), home.path(title));
    let store = rusqlite::Connection::open(home.session_folder(&id).join("session.db")).unwrap();
    let unpacked_at = "UPDATE history_state SET origin = json_set(origin, '$.project', ?)";
    store.execute(unpacked_at, [project.to_str()]).unwrap();
    (home, id, project)
}

fn assert_holds(project: &std::path::Path, files: &[(&str, &str)]) {
    let expected = files.iter().map(|(name, text)| (name.to_string(), text.as_bytes().to_vec()));
    assert_eq!(files_in(project), expected.collect());
}

/// It edited, deleted and added a file, applied that, rewound, and edited `other`.
#[test]
fn an_old_apply_is_not_reverted_by_its_rewind_and_can_be_undone() {
    let (home, id, project) = unpack("rewound");

    home.cli(&["apply", &id]).succeeded();
    assert_holds(&project, &[("added", "new\n"), ("edited", "two\n"), ("other", "three\n")]);
    home.cli(&["apply", &id, "--undo"]).succeeded();
    home.cli(&["apply", &id, "--undo"]).succeeded();
    assert_holds(&project, &[("deleted", "text\n"), ("edited", "one\n"), ("other", "same\n")]);
}

/// It applied `first`, and was killed after 11 of the next 200 files.
#[test]
fn an_old_apply_that_was_cut_is_the_one_undone() {
    let (home, id, project) = unpack("cut");

    assert_eq!(home.cli(&["apply", &id, "--undo"]).succeeded().stdout.lines().count(), 11);

    let mut files = files_in(&project);
    assert_eq!(files.remove("first").unwrap(), b"first\n");
    assert_eq!(files.into_values().collect::<Vec<_>>(), [b"old\n"; 200]);
}

#[test]
fn an_old_session_knows_its_project_by_its_files() {
    let (home, id, project) = unpack("rewound");
    fs::rename(&project, home.path("moved")).unwrap();
    home.write("rewound/other", "same\n");

    home.cli(&["apply", &id]).failed_with("is not the one that this session copied");
    assert_holds(&project, &[("other", "same\n")]);
}
