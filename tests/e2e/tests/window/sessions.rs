//! Many sessions, and long ones.

use std::fs;

use pidesk_e2e::{Home, assert_contains, window::Window};
use pidesk_record::entry::Body;
use pidesk_scripted::{ScriptedModel, Turn};
use pidesk_store::Store;

const ROWS: &str = ".row";

#[test]
fn sessions_are_searched_forked_renamed_and_deleted() {
    let model = ScriptedModel::start(|request| match request.last_user_text() {
        "Name a bird" => Turn::text("The kingfisher."),
        _ => Turn::text("The oak."),
    });
    let home = Home::new().with_env(model.env());
    let damaged = home.new_session(&[]);
    fs::write(home.session_folder(&damaged).join("session.db"), "not a database").unwrap();
    let birds = home.new_session(&[]);
    for prompt in ["Name a bird", "And a tree"] {
        home.cli(&["ask", "--session", &birds, prompt]).succeeded();
    }
    home.cli(&["ask", "Name a tree"]).succeeded();
    let window = Window::open(&home);

    window.click(".sessions li:last-child .session");
    assert_contains(&window.wait_for("main [role=alert]"), "damaged");
    window.inspect("unreadable");

    window.fill("Search sessions", "KINGFISHER");
    assert_contains(&window.wait_for_count(".session", 1)[0], "The kingfisher.");
    window.press("Name a bird");
    window.wait_for_text("#chip-id", &birds);
    window.click(".row:has(.turn-end):has(~ .row) [aria-label='Fork from here']");
    window.wait_for_text("h1", "Fork of Name a bird");
    assert_eq!(window.texts(".answer"), ["The kingfisher."]);

    let fork = window.session();
    window.click("#chip-id");
    window.wait_for_text("dialog .facts", "kB");
    window.fill("Title", "River <b>birds</b>");
    window.press("Rename");
    window.wait_for_text(".session .title", "River <b>birds</b>");
    window.inspect("search");
    window.click("#chip-id");
    window.press("Delete…");
    window.inspect("delete");
    assert!(home.session_folder(&fork).exists());
    window.press("Delete for good");
    window.wait_for_count(".session", 1);
    window.wait_for_text("h1", "Name a tree");
    assert!(!home.session_folder(&fork).exists());

    window.fill("Search sessions", " ");
    window.press(&format!("Rename or delete {damaged}"));
    window.press("Delete…");
    window.press("Delete for good");
    window.wait_for_count(".session", 2);
    assert!(!home.session_folder(&damaged).exists());
}

#[test]
fn a_long_session_is_paged_and_follows_only_at_its_end() {
    let home = Home::new();
    let store = Store::open(&home.session_folder(&home.new_session(&[]))).unwrap();
    let add = |numbers: std::ops::RangeInclusive<u32>| {
        let entry = |number| Body::prompt(format!("message {number}"));
        store.commit(|commit| numbers.map(entry).try_for_each(|body| commit.append(body).map(drop)))
    };
    add(1..=5_000).unwrap();
    let window = Window::open(&home);
    let scroller = "document.getElementById('transcript')";
    let at_end =
        format!("{scroller}.scrollHeight - {scroller}.scrollTop - {scroller}.clientHeight < 2");
    window.wait_for_text(ROWS, "message 5000");
    assert_eq!(window.texts(ROWS).len(), 50);
    add(5_001..=5_001).unwrap();
    window.wait_for_text(ROWS, "message 5001");
    window.wait_until(&at_end);

    window.script(&format!("{scroller}.scrollTop -= 400"), &[]);
    window.wait_for(".to-newest");
    let top = || window.script(&format!("return {scroller}.scrollTop"), &[]);
    let reading_at = top();
    add(5_002..=5_002).unwrap();
    window.wait_for_text(ROWS, "message 5002");
    assert_eq!(top(), reading_at);

    for page in 1..=8 {
        window.script(&format!("{scroller}.scrollTop = 0"), &[]);
        window.wait_for_text(ROWS, &format!("message {}", 4_951 - 50 * page));
        window.wait_until(&format!("{scroller}.scrollTop > 0"));
    }
    let shown = window.texts(ROWS);
    assert!(shown.len() <= 300, "{} rows", shown.len());
    let in_order = (4_551..).take(shown.len()).map(|number| format!("message {number}"));
    assert_eq!(shown, in_order.collect::<Vec<_>>());
    window.press("↓ Newest");
    window.wait_for_text(ROWS, "message 5002");
    window.wait_until(&at_end);
}
