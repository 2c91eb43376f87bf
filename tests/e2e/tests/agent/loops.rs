//! A turn cannot run away: a loop is named and then stopped, and steps are limited by default.

use pidesk_e2e::{assert_contains, of_kind, text_of, wait_until};
use pidesk_scripted::{JevTurn, ScriptedJev, ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{Chat, summary};

const TOLD: &str = "You are repeating yourself";

fn read(path: &str) -> Turn {
    Turn::tool("read", json!({"path": path}))
}

/// Plays `step` for the first `steps` replies, and then answers.
fn model_of(steps: usize, step: impl Fn(usize) -> Turn + Send + Sync + 'static) -> ScriptedModel {
    ScriptedModel::start(move |request| match request.position() {
        at if at < steps => step(at),
        _ => Turn::text("Done."),
    })
}

/// How many results come before the first that tells the model of its loop.
fn untold(entries: &[Value]) -> usize {
    let results = of_kind(entries, "tool_result").into_iter();
    results.take_while(|result| !text_of(result, "text").contains(TOLD)).count()
}

#[test]
fn a_repeated_failing_call_is_named_then_stopped_and_can_be_continued() {
    let model = model_of(30, |_| read("absent.txt"));
    let chat = Chat::with(&model);

    let stopped = chat.ask(&["--json", "Go"]).failed_with("loop");

    assert_eq!((model.request_count(), untold(&stopped.lines())), (20, 2));
    assert_contains(model.requests()[3].last_tool_result().expect("a result"), TOLD);
    assert_eq!(summary(&stopped)["outcome"], "step_limit");
    assert_eq!(chat.go_on().succeeded().stdout, "Done.\n");
}

#[test]
fn a_cycle_is_a_loop_and_the_calls_after_its_end_are_settled() {
    let three = |_| read("a").and_tool("ls", json!({})).and_tool("read", json!({"path": "b"}));
    let model = model_of(30, three);

    let lines = Chat::with(&model).ask(&["--json", "Go"]).failed_with("loop").lines();

    let results = of_kind(&lines, "tool_result");
    assert_eq!((model.request_count(), results.len(), untold(&lines)), (7, 21, 8));
    assert_eq!(results[20]["status"], "not_run");
}

#[test]
fn neither_the_gates_line_nor_the_name_of_a_saved_output_hides_a_loop() {
    let jev = ScriptedJev::start(|_| JevTurn::ok());
    let model = model_of(30, |at| Turn::bash(["seq 9999; false", "pwd"][at % 2]));
    let chat = Chat::in_home(pidesk_e2e::Home::new().with_env(model.env()).with_env(jev.env()));

    let lines = chat.ask(&["--json", "Go"]).failed_with("loop").lines();

    assert_contains(text_of(of_kind(&lines, "tool_result")[0], "text"), "JEV GATE passed");
    assert_eq!((model.request_count(), untold(&lines)), (20, 5));
}

#[test]
fn how_long_a_failure_took_hides_no_loop() {
    let report = r#"echo >>runs; echo "1 failed in 0.$(wc -l <runs)s""#;
    for command in [format!("{report}; time false"), format!("({report}; false) | tail")] {
        let model = model_of(30, move |_| Turn::bash(&command));
        let lines = Chat::with(&model).ask(&["--json", "Go"]).failed_with("loop").lines();
        assert_eq!((model.request_count(), untold(&lines)), (20, 2));
    }
}

#[test]
fn polling_that_sees_progress_is_no_loop() {
    for poll in ["echo >>log; time wc -l log; false", "date +%T.%N; false"] {
        let model = model_of(25, move |_| Turn::bash(poll));
        let lines = Chat::with(&model).ask(&["--json", "Go"]).succeeded().lines();
        assert_eq!(untold(&lines), 25);
    }
}

#[test]
fn a_restart_forgets_neither_a_loop_nor_the_steps_taken() {
    for (paths, cause) in [(1, "loop"), (30, "step limit of 20")] {
        let step = |at: usize| read(&format!("absent-{}", at % paths));
        let turns = (0..30).map(|at| if at == 12 { step(at).stall() } else { step(at) });
        let model = ScriptedModel::in_order(turns.chain([Turn::text("Done.")]).collect::<Vec<_>>());
        let chat = Chat::with(&model);
        chat.home.set_settings("[limits]\nmax_steps = 20");
        let asking = chat.home.start_cli(&["ask", "--session", &chat.id, "Go"]);
        wait_until("the stalled request", || model.request_count() == 13);
        asking.kill();

        chat.home.cli(&["resume", &chat.id]).failed_with(cause);

        assert_eq!(of_kind(&chat.entries(), "assistant").len(), 20);
    }
}

#[test]
fn a_turn_has_500_steps_unless_the_limit_is_lifted() {
    for (settings, requests) in [("", 500), ("[limits]\nmax_steps = 0", 511)] {
        let turns = (0..510).map(|at| read(&format!("absent-{at}")));
        let turns: Vec<_> =
            turns.chain([Turn::text("Done.")]).map(|it| it.model("m").usage(1, 1)).collect();
        let next = std::sync::atomic::AtomicUsize::new(0);
        let model = ScriptedModel::start_lean(move |_| {
            turns[next.fetch_add(1, std::sync::atomic::Ordering::Relaxed)].clone()
        });
        let chat = Chat::with(&model);
        chat.home.set_settings(settings);

        let asked = chat.ask(&["Go"]);

        assert_eq!(model.request_count(), requests);
        let done = match requests {
            500 => {
                asked.failed_with("step limit of 500");
                chat.go_on()
            }
            _ => asked,
        };
        assert_eq!(done.succeeded().stdout, "Done.\n");
    }
}
