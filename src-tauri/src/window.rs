//! The one window.

use std::path::Path;

use pidesk_protocol::window::Notice;
use tauri::plugin::TauriPlugin;
use tauri::{
    AppHandle, DragDropEvent, Manager, Url, WebviewUrl, WebviewWindowBuilder, Window, WindowEvent,
    Wry,
};
use tauri_plugin_window_state::StateFlags;

use crate::notices::Notices;

/// As in `capabilities/main.json`.
const MAIN: &str = "main";

pub fn open(app: &AppHandle, home: &Path) -> tauri::Result<()> {
    #[cfg(target_os = "linux")]
    keep_caret_steady();
    WebviewWindowBuilder::new(app, MAIN, WebviewUrl::default())
        .title(label().map_or("PiDesk".into(), |label| format!("PiDesk: {label}")))
        .inner_size(1280.0, 800.0)
        .min_inner_size(800.0, 600.0)
        .prevent_overflow()
        .data_directory(home.join("webview"))
        .on_navigation(is_own_page)
        .build()
        .map(drop)
}

/// WebKitGTK never stops blinking, as GTK does, and the repaints would be most of an idle app's work.
#[cfg(target_os = "linux")]
fn keep_caret_steady() {
    use gtk::prelude::GtkSettingsExt;

    if let Some(settings) = gtk::Settings::default() {
        // Turning blinking off would make WebKit repaint without pause.
        settings.set_gtk_cursor_blink_time(i32::MAX);
    }
}

/// What sets this window apart from an everyday one, such as a demo's.
fn label() -> Option<String> {
    std::env::var("PIDESK_WINDOW_LABEL").ok().filter(|label| !label.is_empty())
}

/// Tauri serves the page from its own scheme, or on Windows from a reserved host.
fn is_own_page(url: &Url) -> bool {
    match cfg!(windows) {
        true => url.host_str() == Some("tauri.localhost"),
        false => url.scheme() == "tauri",
    }
}

pub fn remember_size(home: &Path) -> TauriPlugin<Wry> {
    tauri_plugin_window_state::Builder::new()
        .with_state_flags(StateFlags::SIZE | StateFlags::POSITION | StateFlags::MAXIMIZED)
        .with_filename(home.join("window.json").to_string_lossy())
        .build()
}

pub fn bring_forward(app: &AppHandle) {
    if let Some(window) = app.get_webview_window(MAIN) {
        // A desktop may decline either, and there is nothing else to try.
        let _ = window.unminimize();
        let _ = window.set_focus();
        #[cfg(target_os = "linux")]
        let _ = app.run_on_main_thread(move || _ = present_on_x11(&window));
    }
}

/// GTK asks for the focus as of the last input to this window. X11 declines that once the person
/// has used another program, so this asks as of now.
#[cfg(target_os = "linux")]
fn present_on_x11(window: &tauri::WebviewWindow) -> Option<()> {
    use gtk::prelude::{Cast, GtkWindowExt, WidgetExt};

    let window = window.gtk_window().ok()?;
    let surface = window.window()?.downcast().ok()?;
    window.present_with_time(gdkx11::x11_get_server_time(&surface));
    Some(())
}

pub fn is_in_front(app: &AppHandle) -> bool {
    app.get_webview_window(MAIN).is_some_and(|window| window.is_focused().unwrap_or(false))
}

pub fn forward_drag_and_drop(window: &Window, event: &WindowEvent) {
    let WindowEvent::DragDrop(event) = event else { return };
    window.state::<Notices>().send(match event {
        DragDropEvent::Enter { paths, .. } => Notice::Dragging(!paths.is_empty()),
        DragDropEvent::Leave => Notice::Dragging(false),
        DragDropEvent::Drop { paths, .. } => {
            let those = |are_folders| {
                let paths = paths.iter().filter(move |path| path.is_dir() == are_folders);
                paths.map(|path| path.display().to_string()).collect()
            };
            Notice::Dropped { files: those(false), folders: those(true) }
        }
        _ => return,
    });
}
