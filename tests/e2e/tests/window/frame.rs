//! What the native frame adds: the menu, one instance, its size, the theme and notifications.

use std::{process::Command, sync::mpsc};

use parking_lot::Mutex;
use pidesk_e2e::{
    Home, Running, program,
    window::{Desktop, Window},
};
use pidesk_scripted::{ScriptedModel, Turn};

#[test]
fn shortcuts_work_a_second_launch_yields_and_the_size_is_kept() {
    let home = Home::new();
    home.new_session(&[]);
    let window = Window::open_on(Desktop::start().dark(), &home);
    let background = "return getComputedStyle(document.body).backgroundColor";
    assert_eq!(window.script(background, &[]), "rgb(23, 25, 29)");

    window.shortcut("ctrl+k");
    window.wait_until("document.activeElement.id === 'session-search'");
    window.shortcut("ctrl+comma");
    window.wait_for_text("#dialog-title", "Settings");
    window.shortcut("Escape");
    window.wait_for_count("dialog", 0);
    window.wait_until("document.activeElement.id === 'session-search'");
    window.shortcut("ctrl+shift+n");
    window.wait_for_text(".chips", "temporary");

    window.lose_focus();
    let mut again = home.command(&program("pidesk"));
    window.desktop().run(&mut again).succeeded();
    window.wait_until("document.hasFocus()");

    window.resize(900, 640);
    window.wait_for(".app.no-sidebar");
    let window = Window::open_on(window.quit(), &home);
    window.wait_until("innerWidth === 900");
}

#[test]
fn a_session_works_on_in_the_background_and_notifies() {
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let model = ScriptedModel::start(move |_| {
        let () = released.lock().recv().unwrap();
        Turn::text("All done.")
    });
    let home = Home::new().with_env(model.env());
    let window = Window::open(&home);
    let mut monitor = Command::new("dbus-monitor");
    let monitor = Running::start(window.desktop().enter(monitor.arg("member=Notify")));
    monitor.wait_for_stdout("NameLost");

    window.ask("Slow job");
    window.wait_for_text(".session", "Slow job");
    window.press("New session");
    window.wait_for(".welcome");
    window.wait_for_text(".session:not([aria-current])", "working");
    window.lose_focus();
    release.send(()).unwrap();
    monitor.wait_for_stdout("Slow job");
    window.press("Slow job");
    window.wait_for_text(".answer", "All done.");
}
