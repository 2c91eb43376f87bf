//! The loop, with everything that it is handed in memory.

mod world;

use pidesk_agent::Error;
use pidesk_conversation::{ErrorKind, Message};
use pidesk_record::{
    entry::{Body, Outcome},
    model::{Reply, StopReason, ToolCall, Usage},
    pending::{Turn, TurnLimits},
};
use world::{Says, World};

fn says(reply: Reply) -> Says {
    Says::Reply(Box::new(reply))
}

fn text(text: &str) -> Says {
    says(Reply { text: text.into(), cost_usd: Some(0.0), ..Reply::default() })
}

/// Costs ten cents.
fn calling(names: &[&str]) -> Reply {
    let call = |(id, name): (usize, &&str)| ToolCall {
        id: id.to_string(),
        name: name.to_string(),
        arguments: "{}".into(),
    };
    let tool_calls = names.iter().enumerate().map(call).collect();
    Reply { tool_calls, stop: StopReason::ToolCalls, cost_usd: Some(0.1), ..Reply::default() }
}

fn calls(names: &[&str]) -> Says {
    says(calling(names))
}

fn limited(limits: TurnLimits) -> Turn {
    Turn { limits, ..Turn::default() }
}

#[track_caller]
fn check(
    script: impl IntoIterator<Item = Says>,
    turn: Turn,
    outcome: Outcome,
    kinds: &str,
) -> World {
    let world = World::new(script);
    assert_eq!(world.run(&turn).expect("an end").outcome, outcome);
    assert_eq!(
        world.kinds().replace("tool_call tool_result", "call"),
        format!("user {kinds} turn_end")
    );
    world
}

#[test]
fn every_result_goes_back_before_the_answer() {
    let script = [calls(&["a", "b"]), text("Done.")];
    let world = check(script, Turn::default(), Outcome::Done, "assistant call call assistant");
    assert_eq!(
        world.asked.lock()[1][2..],
        [Message::tool_result("0", "a"), Message::tool_result("1", "b")]
    );
}

#[test]
fn a_turn_is_taken_up_at_its_open_calls() {
    let world = World::new([text("Done.")]);
    world.add(Body::Assistant(Box::new(calling(&["a"]))));
    assert_eq!(world.run(&Turn::default()).unwrap().steps, 2);
    assert_eq!(world.kinds(), "user assistant tool_call tool_result assistant turn_end");
}

#[test]
fn steering_waits_for_the_last_result() {
    let world = World::new([calls(&["a", "b"]), text("Done.")]);
    world.steering.lock().push("Also".into());
    world.run(&Turn::default()).unwrap();
    assert_eq!(world.asked.lock()[1][3..], [Message::tool_result("1", "b"), Message::user("Also")]);
}

#[test]
fn limits_end_a_turn_between_steps() {
    let script = || ["a", "b", "c"].map(|name| calls(&[name]));
    let (none, two_steps) = (TurnLimits::default(), "assistant call assistant call");
    check(
        script(),
        limited(TurnLimits { max_steps: Some(2), ..none }),
        Outcome::StepLimit,
        two_steps,
    );
    let budget = limited(TurnLimits { max_cost_usd: Some(0.15), ..none });
    assert!(!*check(script(), budget, Outcome::OverBudget, two_steps).is_refunded.lock());
}

#[test]
fn under_a_budget_the_calls_of_an_unpriced_reply_are_not_run() {
    let unpriced = says(Reply { cost_usd: None, ..calling(&["a"]) });
    let budget = limited(TurnLimits { max_cost_usd: Some(1.0), ..TurnLimits::default() });
    let world = check([unpriced], budget, Outcome::Failed, "assistant call");
    assert!(
        matches!(&world.entries.lock()[3], Body::ToolResult(it) if it.text.contains("not run: the cost limit"))
    );
}

#[test]
fn a_block_ends_the_turn_only_if_asked_to() {
    let script = || [calls(&["blocked", "a"]), text("Done.")];
    check(script(), Turn::default(), Outcome::Done, "assistant call call assistant");
    let strict = limited(TurnLimits { fail_on_block: true, ..TurnLimits::default() });
    check(script(), strict, Outcome::Blocked, "assistant call call");
}

#[test]
fn twenty_identical_calls_end_a_turn() {
    let script = std::iter::repeat_with(|| calls(&["a"])).take(21);
    check(script, Turn::default(), Outcome::StepLimit, &["assistant call"; 20].join(" "));
}

#[test]
fn what_was_written_before_a_failure_or_a_stop_is_kept() {
    for (model, outcome, is_refunded) in [
        (Says::Error(ErrorKind::Cut), Outcome::Failed, true),
        (Says::Nothing, Outcome::Aborted, false),
    ] {
        let world = check([model], Turn::default(), outcome, "cut_reply");
        assert!(
            matches!(&world.entries.lock()[1], Body::CutReply { text, .. } if text == "so far")
        );
        assert_eq!(*world.is_refunded.lock(), is_refunded);
    }
}

#[test]
fn a_turn_that_cannot_be_recorded_stays_open() {
    let world = World::new([calls(&["full"])]);
    assert!(matches!(world.run(&Turn::default()), Err(Error::Halted(_))));
    assert_eq!(world.kinds(), "user assistant");
}

#[test]
fn a_step_that_keeps_crashing_is_given_up() {
    let world = World::new([]);
    let end = world.run(&Turn { crashes: Turn::MAX_CRASHES, ..Turn::default() }).unwrap();
    assert_eq!((end.outcome, world.asked.lock().len()), (Outcome::Failed, 0));
}

#[test]
fn a_full_window_is_summarised_and_the_request_kept() {
    let filling = Reply { usage: Usage { input: 3_500, ..Usage::default() }, ..calling(&["a"]) };
    let script = [says(filling), text("So far, a."), text("Done.")];
    let world =
        check(script, Turn::default(), Outcome::Done, "assistant call compaction assistant");
    let asked = world.asked.lock();
    assert!(
        matches!(&asked[2][0], Message::User { text: it, .. } if it.contains("So far, a.") && it.ends_with("word for word:\nGo"))
    );
}

#[test]
fn an_overflow_is_answered_with_a_summary() {
    let script =
        [calls(&["a"]), Says::Error(ErrorKind::Overflow), text("So far, a."), text("Done.")];
    check(script, Turn::default(), Outcome::Done, "assistant call cut_reply compaction assistant");
}
