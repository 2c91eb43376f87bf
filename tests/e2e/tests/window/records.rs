//! Records leave the window and come back, and another process's work can be watched.

use pidesk_e2e::{Home, assert_contains, wait_until, window::Window};
use pidesk_scripted::{ScriptedModel, Turn, demo};

use crate::{TOTAL, with_sales};

#[test]
fn a_bundle_verifies_against_the_hash_on_show_and_is_imported() {
    let model = ScriptedModel::start(demo);
    let (home, id) = with_sales(&model);
    home.cli(&["ask", "--session", &id, TOTAL]).succeeded();
    let window = Window::open(&home);
    let answer = window.wait_for_text(".answer", "13,793.25");

    let bundle = home.path("audit.zip");
    window.press("Export");
    let head = window.wait_for("dialog .digest");
    window.press("Audit bundle as Zip");
    window.choose_path("Export", &bundle);
    wait_until("the bundle", || bundle.is_file());
    home.cli(&["verify", "audit.zip", "--head", &head]).succeeded();

    window.press("Import a session…");
    window.choose_path("Import a session", &home.write("notes.jsonl", "not a session\n"));
    window.wait_for_text(".toast.bad", "line 1");
    assert_eq!(window.session(), id);

    window.shortcut("ctrl+shift+i");
    window.choose_path("Import a session", &bundle);
    window.wait_for_count(".session", 2);
    wait_until("the imported session", || window.session() != id);
    assert_eq!(window.wait_for(".answer"), answer);
}

#[test]
fn a_turn_of_another_process_is_watched_but_not_written_to() {
    let model = ScriptedModel::in_order([
        Turn::text("Half way").stall(),
        Turn::text("Finished by the window."),
    ]);
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    let window = Window::open(&home);

    let cli = home.start_cli(&["ask", "--session", &id, "From the terminal"]);
    window.wait_for_text(".answer", "Half way");
    assert_contains(&window.wait_for_text(".callout", "In use by"), &cli.pid().to_string());
    assert!(!window.text(".composer").contains("Stop"));
    window.inspect("watching");
    window.type_keys("Mine");
    window.press("Send");
    window.wait_for(".toast.bad");
    assert_eq!(window.text("#prompt"), "Mine");

    cli.kill();
    window.press("Continue");
    window.wait_for_text(".answer", "Finished by the window.");
    assert_eq!(window.texts(".prompt"), ["From the terminal"]);
}
