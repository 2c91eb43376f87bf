//! What a process that stays open must not pile up, miss or be deaf to.

use std::{fs, sync::Arc};

use pidesk_e2e::{Home, assert_contains, of_kind, wait_until};
use pidesk_engine::{Client, Config, Desk};
use pidesk_protocol::api::{AttachText, ListFolder, Watch};
use pidesk_scripted::{ScriptedModel, Turn};
use rustix::process::Signal;
use serde_json::json;

async fn window_on(home: &Home) -> Desk {
    Desk::open(Config::new(home.data(), Client::Window, [])).await
}

#[test]
fn stop_does_not_wait_for_the_judge() {
    // The parser takes as long over this as it is allowed to.
    let model =
        ScriptedModel::steps([Turn::bash(&"cat <<A ".repeat(120_000)), Turn::text("Done.")]);
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    let asking = home.start_cli(&["ask", "--session", &id, "--json", "Go"]);
    asking.wait_for_stdout(r#""kind":"assistant""#);
    let busy_since = cpu_ticks(asking.pid());
    wait_until("the judge to be at work", || cpu_ticks(asking.pid()) > busy_since + 30);

    asking.signal(Signal::INT);

    let lines = asking.finish().failed_with("stopped").lines();
    assert!(of_kind(&lines, "gate").is_empty());
    assert_eq!(crate::results(&lines), ["The command was not run: stopped."]);
}

/// The time that a process has run in user mode, in hundredths of a second.
fn cpu_ticks(pid: u32) -> u64 {
    let status = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    status.split(' ').nth(13).unwrap().parse().unwrap()
}

#[tokio::test]
async fn only_a_few_sessions_stay_open_besides_those_in_use() {
    let home = Home::new();
    let desk = window_on(&home).await;
    let (held, shown) = (desk.new_session(false).unwrap(), desk.new_session(false).unwrap());
    desk.query(Watch { session: shown.id().clone(), after: None }).await.unwrap();
    let on_show = Arc::downgrade(&shown);
    drop(shown);

    let mut opened = Vec::new();
    for _ in 0..30 {
        let session = desk.new_session(false).unwrap();
        let attach = AttachText { session: session.id().clone(), text: "text".into() };
        desk.query(attach).await.unwrap();
        opened.push((session.id().clone(), Arc::downgrade(&session)));
    }

    assert_eq!(opened.iter().filter(|(_, open)| open.strong_count() > 0).count(), 8);
    assert!(on_show.strong_count() > 0 && Arc::ptr_eq(&held, &desk.session(held.id()).unwrap()));
    let again = AttachText { session: opened[0].0.clone(), text: "more".into() };
    assert_eq!(desk.query(again).await.unwrap(), "/workspace/pasted-2.txt");
}

#[tokio::test]
async fn looking_at_a_wiped_session_earns_it_no_second_note() {
    let home = Home::new();
    home.write("a.txt", "a");
    let id = home.new_session(&["--ephemeral", "--attach", "a.txt"]);
    let in_use = home.data().join("ephemeral").join(&id);
    let desk = Desk::open(Config::new(home.data(), Client::Cli, [])).await;

    for _ in 0..3 {
        let files =
            ListFolder { session: id.parse().unwrap(), path: "/workspace".into(), offset: 0 };
        desk.query(files).await.unwrap();
        let long_ago = std::time::UNIX_EPOCH;
        fs::File::options().write(true).open(&in_use).unwrap().set_modified(long_ago).unwrap();
        home.cli(&["sessions"]).succeeded();
        assert!(!in_use.exists());
    }

    assert_eq!(of_kind(&home.entries(&id), "note").len(), 1);
}

#[test]
fn a_change_to_the_settings_reaches_the_next_step_of_a_turn() {
    let home = Home::new();
    let settings = home.write("data/settings.toml", "");
    home.write("project/AGENTS.md", "Rule-top");
    home.write("project/sub/a.txt", "");
    let look = "pwd; cat /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max 2>/dev/null; seq 300";
    let model = ScriptedModel::start(move |request| match request.position() {
        0 => Turn::bash(look),
        1 => {
            let changed = "[model]\nmax_output_tokens = 777\n[limits]\noutput_chars = 200\nmax_steps = 3\n\
                [sandbox]\npids = 99\n[workspace]\nworking_directory = 'sub'\ncontext_files = false\n\
                [[gate.rules]]\naction = 'block'\npattern = 'whoami'";
            fs::write(&settings, changed).unwrap();
            Turn::bash(look).and_tool("bash", json!({"command": "whoami"}))
        }
        _ => Turn::tool("ls", json!({})),
    });
    let home = home.with_env(model.env());
    let id = home.new_session(&["--project", "project"]);

    let lines =
        home.cli(&["ask", "--session", &id, "--json", "Go"]).failed_with("limit of 3").lines();

    let (results, requests) = (crate::results(&lines), model.requests());
    assert_contains(results[0], "/workspace\n1024\n");
    assert_contains(results[1], "/workspace/sub\n99\n");
    assert_contains(results[1], "characters left out");
    assert_contains(results[2], "GATE blocked");
    assert_contains(results[3], "a.txt");
    assert_contains(&requests[1].system(), "Rule-top");
    assert!(!requests[2].system().contains("Rule-top"));
    assert_contains(&requests[2].body_text(), "tokens\":777");
}
