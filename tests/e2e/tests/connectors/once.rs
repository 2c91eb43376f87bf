//! A call is never sent twice, and what cannot be known or taken back is said.

use pidesk_e2e::{Home, assert_contains, of_kind, text_of, wait_until};
use rustix::process::Signal;
use serde_json::json;

use crate::{assert_ended, connect, start_turn, wait_until_gone, with_tracker};

#[test]
fn a_kill_in_mid_call_leaves_it_run_once_and_no_program_behind() {
    for is_program in [true, false] {
        let (project, tracker) = with_tracker(Home::new());
        let web = (!is_program).then(|| tracker.web(&[]));
        connect(
            &project,
            &web.as_ref().map_or_else(|| tracker.program(&["--stubborn"]).toml(), |web| web.toml()),
            &["wait"],
        );
        // The model tries again, as a real one might.
        let asking = start_turn(
            &project,
            json!([["tracker__wait", {"text": "pay"}], ["tracker__wait", {"text": "pay"}]]),
        );
        wait_until("the call", || !tracker.calls().is_empty());

        asking.kill();

        if is_program {
            wait_until_gone(&tracker.starts());
        }
        tracker.write("go", "");
        let entries = project.home.cli(&["resume", &project.id, "--json"]).succeeded().lines();
        let results = of_kind(&entries, "tool_result");
        assert_ended(
            results[0],
            "interrupted",
            "may have run in part or in full, and it was not run again",
        );
        assert_ended(results[1], "held", "the same call was cut off");
        assert_contains(project.model.requests().pop().unwrap().tool_results()[0], "may have run");
        assert_eq!(tracker.calls(), [r#"wait {"text": "pay"}"#]);
        assert_contains(
            &project.home.cli(&["export", &project.id, "--ledger"]).stdout,
            "may have happened",
        );

        assert_ended(
            &project.turn(json!([["tracker__wait", {"text": "pay"}]]))[0],
            "ok",
            "Did wait.",
        );
        if is_program {
            wait_until_gone(&tracker.starts());
        }
    }
}

#[test]
fn a_timeout_or_stop_cancels_the_call_and_says_that_it_may_have_happened() {
    for is_program in [true, false] {
        let (project, tracker) = with_tracker(Home::new());
        let web = (!is_program).then(|| tracker.web(&["--stream"]));
        let reach = web.as_ref().map_or_else(|| tracker.program(&[]).toml(), |web| web.toml());
        connect(&project, &format!("{reach}timeout_seconds = 1\n"), &["wait", "note"]);

        let results = project.turn(json!([["tracker__wait", {}]]));
        assert_ended(&results[0], "interrupted", "did not answer within 1 s");
        assert_ended(&results[0], "interrupted", "may have happened");
        wait_until("the cancellation", || tracker.calls() == ["wait {}", "cancelled"]);

        connect(&project, &reach, &["wait"]);
        let asking = start_turn(&project, json!([["tracker__wait", {}]]));
        wait_until("the second call", || tracker.calls().len() == 3);
        asking.signal(Signal::INT);
        assert_contains(&asking.finish().exited(1).stderr, "may have happened");
        wait_until("the second cancellation", || tracker.calls()[2..] == ["wait {}", "cancelled"]);
    }
}

#[test]
fn a_rewind_names_the_calls_that_it_cannot_take_back_to_the_person_and_the_model() {
    let (project, tracker) = with_tracker(Home::new());
    let (home, id) = (&project.home, &*project.id);
    connect(&project, &tracker.program(&[]).toml(), &["note"]);
    let results = project.turn(json!([["tracker__note", {"text": "kept"}], ["tracker__note", {"text": "later"}], ["tracker__rows", {}]]));
    let step = results[0]["call"].to_string();

    for flags in [&["--preview"][..], &[]] {
        let rewound = home.cli(&[&["rewind", id, &step], flags].concat()).succeeded().stderr;
        let named: Vec<_> =
            rewound.lines().filter(|line| line.contains("cannot take back")).collect();
        assert_eq!(named, [r#"A rewind cannot take back: tracker: note {"text":"later"}"#]);
    }

    project.turn(json!([]));
    let told = project.model.requests().pop().unwrap();
    assert!(
        told.messages()
            .iter()
            .any(|it| it.text.contains("could not take back") && it.text.contains("later"))
    );
    let entries = home.entries(id);
    let undo = of_kind(&entries, "rewind")[0]["from"].to_string();
    assert!(!home.cli(&["rewind", id, &undo]).succeeded().stderr.contains("cannot take back"));
    assert_eq!(tracker.calls().len(), 2);
    assert_eq!(text_of(of_kind(&entries, "tool_call")[0], "effect"), "external");
}
