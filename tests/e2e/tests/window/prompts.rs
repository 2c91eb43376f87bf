//! Images, long pastes and attachments, and asking again.

use pidesk_e2e::{Home, assert_contains, of_kind, window::Window};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

use crate::review::draw;

#[test]
fn a_pasted_image_and_a_long_paste_outlast_a_restart_and_reach_the_model() {
    let model = ScriptedModel::steps([Turn::text("The dialog is empty.")]);
    let home = Home::new().with_env(model.env());
    home.set_settings("[model]\nimages = false");
    draw(&home, "shot.png", "navy");
    let trace: String =
        (1..=400).map(|line| format!("  at frame {line} (app.js:{line})\n")).collect();
    let window = Window::open(&home);

    window.type_keys("Why does it crash?");
    let _image = window.paste("image/png", &home.path("shot.png"));
    window.wait_for(".clip img");
    let _text = window.paste("UTF8_STRING", &home.write("trace.txt", &trace));
    window.wait_for_text(".clip", "Pasted, 400 lines");
    assert_eq!(window.text("#prompt"), "Why does it crash?");
    window.wait_for_text(".composer .callout", "cannot see images");
    window.inspect("clips");

    let desktop = window.quit();
    home.set_settings("[model]\nimages = true");
    let window = Window::open_on(desktop, &home);
    window.wait_for_count(".clip", 2);
    window.wait_for_text("#prompt", "crash");
    window.ask("");
    window.wait_for(".turn-end");
    window.wait_for_count(".clip, .composer .callout", 0);
    let request = &model.requests()[0];
    assert_eq!(request.last_user_text(), format!("Why does it crash?\n\n{}", trace.trim_end()));
    assert_eq!(request.messages().last().unwrap().images, 1);
    assert!(!window.text(".asked").contains("frame 400"));
    window.wait_for(".asked img");
    window.inspect("asked-with-image");
    assert_contains(
        &home.cli(&["export", &window.session(), "--format", "html"]).succeeded().stdout,
        "data:image/png",
    );
}

#[test]
fn a_file_attached_during_a_turn_is_there_for_the_next_step() {
    let wait = Turn::bash("until [ -e go ]; do sleep 0.1; done");
    let model = ScriptedModel::in_order([wait, Turn::bash("cat rates.csv"), Turn::text("Read.")]);
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);
    window.ask("Start");
    window.wait_for_text(".step-line", "running");

    window.press("Attach files");
    window.choose_path("Attach files", &home.write("rates.csv", "tax,0.07\n"));
    window.wait_for_text(".queued", "Attach rates.csv");
    window.inspect("attaching");
    std::fs::write(home.workspace(&window.session()).join("go"), "").unwrap();
    window.wait_for(".turn-end");
    assert_contains(&model.requests()[1].body_text(), "added these files: /workspace/rates.csv");
    assert_contains(model.requests()[2].last_tool_result().unwrap(), "tax,0.07");
    assert!(!window.text(".changes").contains("rates.csv"));
}

#[test]
fn a_prompt_is_edited_and_an_answer_retried_as_rewinds() {
    let write = |path| Turn::tool("write", json!({"path": path, "content": "1\n"}));
    let model = ScriptedModel::in_order([
        Turn::text("Hello."),
        write("red.txt"),
        Turn::text("Red."),
        write("blue.txt"),
        Turn::text("Blue."),
        Turn::text("Another answer."),
    ]);
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);
    let exists = |name| home.workspace(&window.session()).join(name).exists();
    window.ask("Hi");
    window.wait_for(".turn-end");
    window.ask("Make it red");
    window.wait_for_count(".turn-end", 2);

    window.press("Edit and send again");
    window.wait_for_text("dialog .change-list", "red.txt");
    window.fill("Prompt", "Make it blue");
    window.inspect("edit-prompt");
    window.press("Rewind and send");
    window.wait_for_text(".answer", "Blue.");
    window.wait_for_count(".turn-end", 2);
    assert_eq!(["red.txt", "blue.txt"].map(exists), [false, true]);

    window.press("Try this answer again");
    window.wait_for_text("dialog .change-list", "blue.txt");
    window.inspect("retry");
    window.press("Rewind and retry");
    window.wait_for_text(".answer", "Another answer.");
    let asked = model.requests().pop().unwrap();
    let said: Vec<_> =
        asked.messages().iter().filter(|it| it.role != "system").map(|it| &*it.text).collect();
    assert_eq!((said, exists("blue.txt")), (vec!["Hi", "Hello.", "Make it blue"], false));
    assert_eq!(of_kind(&home.entries(&window.session()), "rewind").len(), 2);
}
