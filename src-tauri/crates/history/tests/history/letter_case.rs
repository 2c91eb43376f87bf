//! Names that differ only in case. These hold on any disk, and bite on one that ignores case.

use std::path::Path;

use crate::fixture::{Session, listed, snapshot};

const RECASE: &str = "mv README moving; mv moving readme; mv Src moving; mv moving src";

fn session() -> Session {
    Session::new("echo text > README; mkdir Src; echo code > Src/a")
}

fn contents(folder: &Path) -> Vec<String> {
    let files = snapshot(folder).into_values().filter(|(_, bytes)| !bytes.is_empty());
    let mut contents: Vec<_> = files.map(|(_, bytes)| String::from_utf8(bytes).unwrap()).collect();
    contents.sort();
    contents
}

#[test]
fn the_agents_change_of_case_is_applied_undone_and_rewound() {
    let mut session = session();
    let before = snapshot(&session.project);
    session.agent(RECASE);

    let applied = session.apply();
    assert_eq!(snapshot(&session.project), snapshot(&session.workspace));
    assert_eq!(session.undo(&applied).unwrap().refused, []);
    assert_eq!(snapshot(&session.project), before);
    session.rewind(0);
    assert_eq!(snapshot(&session.workspace), before);
}

#[test]
fn the_new_name_is_not_applied_without_the_old() {
    let mut session = session();
    session.agent(RECASE);
    assert_eq!(session.apply_only(&["readme", "src"]).unwrap().refused.len(), 2);
    assert_eq!(session.apply().refused, []);
    assert_eq!(snapshot(&session.project), snapshot(&session.workspace));
}

#[test]
fn a_change_of_case_that_both_made_deletes_nothing() {
    let mut session = session();
    session.agent(RECASE);
    session.person(RECASE);
    assert_eq!(session.apply().applied, []);
    assert_eq!(snapshot(&session.project), snapshot(&session.workspace));
}

#[test]
fn the_persons_change_of_case_is_refreshed_and_leaves_nothing_to_apply() {
    let mut session = session();
    session.person(RECASE);
    assert_eq!(
        listed(&session.history.project_moved_on().unwrap().items),
        ["D README", "D Src/a", "A readme", "A src/a"]
    );
    session.refresh();
    assert_eq!(session.changes(), [""; 0]);
    assert_eq!(snapshot(&session.workspace), snapshot(&session.project));
}

#[test]
fn two_new_files_that_differ_in_case_both_survive() {
    let mut session = Session::new("");
    session.agent("echo agent > Notes");
    session.person("echo person > notes");
    session.refresh();
    let changes = session.changes();
    session.apply_only(&[&changes[0][2..]]).unwrap();
    assert_eq!(contents(&session.project), ["agent\n", "person\n"]);
}

#[test]
fn a_rewind_gets_past_a_recased_folder_that_it_cannot_empty() {
    let mut session = Session::new("echo venv > .gitignore; mkdir Src; echo code > Src/a");
    session.agent("mv Src moving; mv moving src; mkdir src/venv");
    session.rewind(0);
    assert_eq!(session.copy("Src/a"), "code\n");
}
