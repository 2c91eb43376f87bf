//! `kill -9` in the middle of an Apply, an undo and a refresh.

use std::fs;

use pidesk_e2e::{assert_contains, of_kind};

use crate::{Work, host_shell, tree, write};

const LAST: &str = "699";

fn fill(word: &str) -> String {
    format!("for n in $(seq 100 {LAST}); do echo {word} $n > $n; done")
}

impl Work {
    /// A step that leaves the workspace as `script` makes it, with no container to wait for.
    fn step(&self, script: &str) {
        // The baseline is taken by the first command after `new`.
        self.changes(&[]);
        host_shell(&self.workspace(), script);
        self.ask("Go", [write(".git/step", "")]);
    }

    /// Says whether the command was still at work.
    pub fn kill_when(
        &self,
        command: &str,
        flags: &[&str],
        mut is_time: impl FnMut() -> bool,
    ) -> bool {
        let mut running = self.home.start_cli(&[&[command, &self.id], flags].concat());
        while !is_time() && !running.has_ended() {}
        let was_running = !running.has_ended();
        running.kill();
        was_running
    }

    fn original_begins(&self, path: &str, word: &str) -> bool {
        fs::read_to_string(self.project().join(path)).is_ok_and(|text| text.starts_with(word))
    }
}

/// One Apply is done, and the changes for a second wait.
fn between_two_applies() -> Work {
    let work = Work::on(&fill("old"));
    work.step("echo first > first");
    work.run("apply", &[]).succeeded();
    work.step(&fill("new"));
    work
}

#[test]
fn a_cut_apply_is_in_the_record_and_is_the_one_undone() {
    for saves_in_its_way in [false, true] {
        let work = between_two_applies();
        let mut expected = tree(&work.project());
        assert!(work.kill_when("apply", &[], || work.original_begins("100", "new")));
        if saves_in_its_way && work.original_begins(LAST, "old") {
            work.person(&format!("echo mine > {LAST}"));
            expected.insert(LAST.into(), r"100644 mine\n".into());
        }
        let intents = of_kind(&work.home.entries(&work.id), "apply_intent").len();

        work.run("apply", &["--undo"]).succeeded();

        assert!(tree(&work.project()) == expected);
        assert_eq!(intents, 2);
        assert_eq!(
            of_kind(&work.home.entries(&work.id), "apply")[1]["report"]["interrupted"],
            true
        );
        assert_eq!(work.run("apply", &["--undo"]).succeeded().stdout, "deleted   first\n");
    }
}

#[test]
fn repeating_a_cut_apply_or_undo_finishes_it_and_does_no_more() {
    let work = between_two_applies();
    let before = tree(&work.project());

    assert!(work.kill_when("apply", &[], || work.original_begins("100", "new")));
    assert_eq!(work.run("apply", &["100", LAST]).succeeded().stdout.lines().count(), 600);
    assert!(work.kill_when("apply", &["--undo"], || work.original_begins("100", "old")));
    assert_eq!(work.run("apply", &["--undo"]).succeeded().stdout.lines().count(), 600);

    assert!(tree(&work.project()) == before);
}

#[test]
fn a_cut_refresh_leaves_one_set_of_markers_when_it_is_repeated() {
    let work = Work::on(&fill("old"));
    work.step("echo agent > 100");
    work.person(&fill("new"));
    assert!(work.kill_when("refresh", &[], || work.copy("110").starts_with("new")));

    work.run("refresh", &[]).failed_with("100: has conflict markers");

    assert_eq!(work.copy("100"), "<<<<<<< ours\nagent\n=======\nnew 100\n>>>>>>> theirs\n");
    assert_eq!(work.changes(&[]), ["modified 100"]);
}

#[test]
fn a_repeat_that_names_more_applies_that_too() {
    let work = between_two_applies();
    work.step("echo more > more");
    assert!(work.kill_when("apply", &["--except", "more"], || work.original_begins("100", "new")));

    let repeated = work.run("apply", &["100", "more"]).succeeded();

    assert_eq!(work.original("more"), "more\n");
    assert_contains(&repeated.stderr, "The last Apply was cut short, and has been finished");
    work.run("apply", &["100"]).failed_with("100 is not among the changes");
}
