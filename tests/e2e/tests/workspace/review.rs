//! Hunks and `discard` on the command line.

use pidesk_e2e::{assert_contains, of_kind, text_of};

use crate::Work;

const TWO_EDITS: &str = "sed -i 's/^5$/five/; s/^35$/last/' a";

pub fn hunks(work: &Work, path: &str) -> Vec<String> {
    let listed = work.run("changes", &["--json"]).succeeded().json();
    let file = listed.as_array().expect("a list").iter().find(|file| file["path"] == path);
    let hunks = file.and_then(|file| file["hunks"].as_array()).expect("a file with hunks");
    hunks.iter().map(|hunk| text_of(hunk, "id").to_owned()).collect()
}

#[test]
fn one_hunk_is_applied_and_the_other_stays_a_change() {
    let work = Work::on("seq 40 > a");
    work.shell(&format!("{TWO_EDITS}; echo new > b"));
    let ids = hunks(&work, "a");

    work.run("apply", &["--hunk", &ids[1]]).succeeded();
    assert_eq!(work.original("a"), work.copy("a").replace("five", "5"));
    assert_eq!(work.changes(&[]), ["modified a", "added b"]);
    assert_eq!(hunks(&work, "a"), ids[..1]);
    work.run("apply", &["--hunk", &ids[0], &ids[1]]).failed_with("outdated diff");
    work.run("apply", &[]).succeeded();
    assert_eq!(work.original("a"), work.copy("a"));
}

#[test]
fn the_model_is_told_of_a_discard_and_a_rewind_takes_it_back() {
    let work = Work::on("seq 40 > a");
    work.shell(&format!("{TWO_EDITS}; echo new > b"));
    work.run("discard", &[]).exited(2);
    work.run("discard", &["c"]).failed_with("not among the changes");

    let done = work.run("discard", &["b", "--hunk", &hunks(&work, "a")[0]]).succeeded();
    assert_eq!(work.changes(&[]), ["modified a"]);
    assert_eq!(work.shell("grep '[a-z]' *"), "last\n");
    let told = work.ask("Go on", []).requests[0].body_text();
    assert_contains(&told, r"\n- a (only @@ -2,7 +2,7 @@)\n- b]");
    assert_eq!(of_kind(&work.home.entries(&work.id), "discard")[0]["files"]["total"], 2);

    work.undo(&done);
    assert_eq!((work.copy("b"), hunks(&work, "a").len()), ("new\n".to_owned(), 2));
    assert!(!work.ask("Go on", []).requests[0].body_text().contains("discarded"));
}

#[test]
fn a_session_is_found_by_the_names_of_its_files() {
    let work = Work::on("echo 1 > untouched.txt");
    let attached = work.home.write("Invoices.csv", "a\n");
    work.run("add", &["--attach", &attached.to_string_lossy()]).succeeded();
    work.shell("echo 1 > fore$(echo cast).md");
    let found =
        |text| work.home.cli(&["sessions", "--search", text]).succeeded().stdout.contains(&work.id);
    assert_eq!(["invoices", "forecast.md", "untouched"].map(found), [true, true, false]);
}
