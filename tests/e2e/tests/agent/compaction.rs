//! Conversations that outgrow the model's window. The scripted model refuses a call without its result.

use std::sync::atomic::{AtomicUsize, Ordering};

use pidesk_e2e::{assert_contains, of_kind};
use pidesk_scripted::{Request, ScriptedModel, Turn};
use serde_json::json;

use crate::{Chat, PROVIDERS};

const STEPS: usize = 30;
const WINDOW_TOKENS: usize = 12_000;
const TOO_LONG: &str = "This model's maximum context length was exceeded";

fn is_summary(request: &Request) -> bool {
    request.tools().is_empty()
}

fn fits(request: &Request) -> bool {
    request.body.len() / 4 <= WINDOW_TOKENS
}

/// Reads a file twice in each of many steps, and refuses what does not fit its window.
fn long_reader(provider: (&str, &str)) -> (ScriptedModel, Chat) {
    let steps = AtomicUsize::new(0);
    let model = ScriptedModel::start(move |request| {
        // The limit differs from step to step, or this would be a loop.
        let read = json!({"path": "notes.txt", "limit": 100 + steps.load(Ordering::Relaxed)});
        if !fits(request) {
            Turn::error(400, TOO_LONG)
        } else if is_summary(request) {
            Turn::text("So far: read the notes.")
        } else if steps.fetch_add(1, Ordering::Relaxed) < STEPS {
            Turn::tool("read", read.clone()).and_tool("read", read).thinking("Read on.")
        } else {
            Turn::text("Finished.")
        }
    });
    let chat = Chat::through(provider, &model);
    chat.home.write("notes.txt", "a line of the notes\n".repeat(100));
    chat.home.cli(&["add", &chat.id, "--attach", "notes.txt"]).succeeded();
    (model, chat)
}

#[test]
fn a_tool_loop_is_compacted_before_the_window_fills_and_nothing_is_deleted() {
    for provider in PROVIDERS {
        let (model, chat) = long_reader(provider);
        chat.home.set_settings(&format!("[model]\ncontext_window = {WINDOW_TOKENS}"));

        assert_eq!(chat.ask(&["Study the notes"]).succeeded().stdout, "Finished.\n");
        chat.ask(&["Thanks"]).succeeded();

        let (requests, entries) = (model.requests(), chat.entries());
        assert!(requests.iter().all(fits));
        let summaries = requests.iter().filter(|it| is_summary(it)).count();
        assert_eq!(requests.len() - summaries, STEPS + 2, "{provider:?} refused a request");
        assert!(of_kind(&entries, "compaction").len() > 1);
        assert_eq!(of_kind(&entries, "tool_result").len(), 2 * STEPS);
        let in_new_process = &requests.last().expect("a request").messages()[0].text;
        assert_contains(in_new_process, "So far: read the notes.");
        let last_of_loop = requests.iter().rfind(|sent| !sent.body_text().contains("Thanks"));
        assert_contains(&last_of_loop.expect("a request").body_text(), "Study the notes");
    }
}

#[test]
fn a_window_smaller_than_was_thought_is_recovered_from() {
    for provider in PROVIDERS {
        let (model, chat) = long_reader(provider);

        assert_eq!(chat.ask(&["Study the notes"]).succeeded().stdout, "Finished.\n");

        assert!(!model.requests().iter().all(fits));
        assert_eq!(of_kind(&chat.entries(), "tool_result").len(), 2 * STEPS);
    }
}

#[test]
fn a_window_that_nothing_fits_fails_the_turn_and_does_not_loop() {
    let model = ScriptedModel::steps([Turn::error(400, TOO_LONG)]);
    Chat::with(&model).ask(&["Hi"]).failed_with("larger context window");
    assert_eq!(model.request_count(), 1);
}

#[test]
fn one_result_never_fills_a_small_window() {
    let calls = Turn::tool("read", json!({"path": "rows.csv"}))
        .and_tool("grep", json!({"pattern": "1", "limit": 5000}));
    let model = ScriptedModel::steps([calls, Turn::text("Seen.")]);
    let chat = Chat::with(&model);
    chat.home.write("rows.csv", format!("{}\n", "1234,".repeat(20)).repeat(1000));
    chat.home.cli(&["add", &chat.id, "--attach", "rows.csv"]).succeeded();
    chat.home.set_settings("[model]\ncontext_window = 16384");

    assert_eq!(chat.ask(&["Look"]).succeeded().stdout, "Seen.\n");

    let sent = model.requests()[1].body_text();
    assert_contains(&sent, "Showing lines 1-81 of 1000 (8.0KB limit)");
    assert_contains(&sent, "8.0KB limit reached");
}
