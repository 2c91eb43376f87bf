//! Text stays text: only a `!` that the person typed makes a command.

use pidesk_e2e::{Home, of_kind};
use pidesk_scripted::{ScriptedModel, Turn};

use crate::Chat;

#[test]
fn piped_text_is_a_prompt_whatever_it_starts_with() {
    let model = ScriptedModel::start(|_| Turn::text("Read."));
    let chat = Chat::with(&model);
    let texts = ["!important: it fails after\ntouch ran", "!!urgent\ntouch ran", "\n!touch ran"];
    for text in texts {
        let mut asking = chat.home.start_cli(&["ask", "--session", &chat.id, "-"]);
        asking.send(text);
        assert_eq!(asking.finish().succeeded().stdout, "Read.\n");
    }

    let entries = chat.entries();
    let prompts: Vec<_> = of_kind(&entries, "user").iter().map(|user| &user["text"]).collect();
    assert_eq!(prompts, texts.map(str::trim));
    assert!(of_kind(&entries, "gate").is_empty());
    assert!(!chat.home.workspace(&chat.id).join("ran").exists());
}

#[test]
fn piped_text_needs_a_model_and_makes_no_session_without_one() {
    let home = Home::new();
    let mut asking = home.start_cli(&["ask", "-"]);
    asking.send("!touch ran");
    asking.finish().failed_with("no model is set up");
    assert_eq!(home.cli(&["sessions", "--json"]).succeeded().stdout.trim(), "[]");
}

#[test]
fn a_template_or_a_space_before_the_mark_makes_no_command() {
    let model = ScriptedModel::start(|_| Turn::text("Read."));
    let home = Home::new().with_env(model.env());
    home.write("project/.pi/prompts/shout.md", "!touch $1");
    let id = home.new_session(&["--project", "project"]);
    for typed in ["/shout ran", " !touch ran"] {
        assert_eq!(home.cli(&["ask", "--session", &id, typed]).succeeded().stdout, "Read.\n");
    }
    let entries = home.entries(&id);
    assert!(of_kind(&entries, "user").iter().all(|user| user["text"] == "!touch ran"));
    assert!(of_kind(&entries, "gate").is_empty());
}

#[test]
fn what_an_earlier_version_queued_keeps_its_meaning() {
    let model = ScriptedModel::start(|_| Turn::text("Read."));
    let chat = Chat::with(&model);
    let store = rusqlite::Connection::open(chat.home.session_folder(&chat.id).join("session.db"));
    let queue = r#"INSERT INTO inbox (job) VALUES
        ('{"command":{"command":"touch private","origin":"person_private"}}'),
        ('{"ask":{"text":"!touch expanded","delivery":"follow_up","limits":{"max_steps":null}}}')"#;
    store.and_then(|store| store.execute(queue, [])).expect("a queue");

    assert_eq!(chat.home.cli(&["resume", &chat.id]).succeeded().stdout, "Read.\n");

    let ran = ["private", "expanded"].map(|name| chat.home.workspace(&chat.id).join(name).exists());
    assert_eq!(ran, [true, false]);
    assert!(!model.requests()[0].body_text().contains("touch private"));
}
