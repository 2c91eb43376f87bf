//! Another computer's engine, and what is stored.

use pidesk_e2e::{
    Home, assert_contains, docker,
    engines::{SecondEngine, SshServer},
    window::Window,
};

#[test]
fn files_go_to_another_computer_only_after_a_yes_and_the_session_can_move() {
    let engine = SecondEngine::docker();
    let server = SshServer::before(&engine);
    let home = Home::new().with_env(server.env()).with_env([("DOCKER_HOST", "ssh://big")]);
    home.write("notes.txt", "private\n");
    home.write("shelf/data", [0; 2048]);
    let id = home.new_session(&["--attach", "notes.txt", "--mount", "shelf=shelf"]);
    let label = format!("label=pidesk.session={id}");
    let volumes_there =
        || engine.ask(&["volume", "ls", "--quiet", "--filter", &label]).lines().count();
    let window = Window::open(&home);

    assert_eq!(window.wait_for("#chip-sandbox"), "sandbox on big: needs your yes");
    window.ask("!cat notes.txt");
    window.wait_for_text(".transcript-frame", "you have not agreed");
    assert_eq!(volumes_there(), 0);
    window.click("#chip-sandbox");
    window.wait_for_text("dialog", "with synced files");
    window.wait_for_text("dialog", "/mnt/shelf (2.0KB)");
    window.inspect("engine-agreement");
    window.press("Send files to big");
    window.wait_for_text("#chip-sandbox", "sandbox stopped on big");
    window.press("Close");
    window.ask("!tr a-z A-Z <notes.txt");
    window.wait_for_text(".transcript-frame", "PRIVATE");
    window.wait_for_text("#chip-sandbox", "sandbox running on big");
    assert_eq!(volumes_there(), 4);
    assert_contains(&home.cli(&["doctor"]).stdout, "Files are synced to it");

    let gone = home.new_session(&[]);
    home.cli(&["shell", &gone, "true"]).succeeded();
    std::fs::remove_dir_all(home.session_folder(&gone)).unwrap();
    window.click("#chip-sandbox");
    window.press("Storage…");
    window.wait_for_text("dialog", &format!("Synced files of the session {id}"));
    window.inspect("storage");
    window.press("Remove 3 unused");
    window.wait_until("!document.querySelector('.stored .status')");
    assert_eq!(
        (volumes_there(), engine.ask(&["volume", "ls", "-q", "-f", &format!("name={gone}")])),
        (4, String::new())
    );
    window.press("Close");

    window.click("#chip-sandbox");
    window.press("Move…");
    window.press("This computer");
    window.inspect("engine-move");
    window.press("Move");
    window.wait_for_text(".transcript-frame", "Commands now run on the engine at unix://");
    window.ask("!rev notes.txt");
    window.wait_for_text(".transcript-frame", "etavirp");
    assert_eq!((window.text("#chip-sandbox"), volumes_there()), ("sandbox running".into(), 0));
    assert_eq!(docker(&["ps", "--quiet", "--filter", &label]).lines().count(), 1);
}
