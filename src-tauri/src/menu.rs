//! The native menu, which also owns the keyboard shortcuts.

use pidesk_engine::Desk;
use pidesk_protocol::window::{Action, Notice};
use tauri::menu::{AboutMetadata, Menu, MenuEvent, MenuItem, SubmenuBuilder};
use tauri::{AppHandle, Manager, Result};
use tauri_plugin_dialog::DialogExt;

use crate::notices::Notices;

/// GTK has no ready-made Quit item.
const QUIT: &str = "quit";
const SHOW_LOG: &str = "show-log";

pub fn build(app: &AppHandle) -> Result<Menu<tauri::Wry>> {
    // An item's id is its action as JSON.
    let item = |action: Action, text: &str, keys: Option<&str>| {
        let shortcut = keys.map(|keys| format!("CmdOrCtrl+{keys}"));
        MenuItem::with_id(app, serde_json::to_string(&action)?, text, true, shortcut)
    };
    let about = Some(AboutMetadata {
        name: Some("PiDesk".into()),
        version: Some(env!("CARGO_PKG_VERSION").into()),
        comments: Some(env!("CARGO_PKG_DESCRIPTION").into()),
        icon: app.default_window_icon().map(|icon| icon.clone().to_owned()),
        ..AboutMetadata::default()
    });
    let settings = item(Action::Settings, "Settings…", Some(","))?;

    let file = SubmenuBuilder::new(app, "&File")
        .item(&item(Action::NewSession, "New Session", Some("N"))?)
        .item(&item(Action::NewEphemeralSession, "New Temporary Session", Some("Shift+N"))?)
        .separator()
        .item(&item(Action::OpenProject, "Open Project…", Some("O"))?)
        .item(&item(Action::Attach, "Attach Files…", Some("Shift+O"))?)
        .item(&item(Action::Mount, "Link Data…", None)?)
        .separator()
        .item(&item(Action::ImportSession, "Import Session…", Some("Shift+I"))?)
        .item(&item(Action::Export, "Export…", Some("E"))?);
    let edit = SubmenuBuilder::new(app, "&Edit")
        .undo()
        .redo()
        .separator()
        .cut()
        .copy()
        .paste()
        .select_all()
        .separator()
        .item(&item(Action::Find, "Find in Conversation", Some("F"))?);
    let view = SubmenuBuilder::new(app, "&View")
        .item(&item(Action::Search, "Search Sessions", Some("K"))?)
        .item(&item(Action::FocusComposer, "Go to Prompt", Some("L"))?)
        .separator()
        .item(&item(Action::Review, "Open or Close Review", Some("R"))?)
        .item(&item(Action::ShowChanges, "Changes", Some("1"))?)
        .item(&item(Action::ShowFiles, "Files", Some("2"))?)
        .item(&item(Action::ShowBoard, "Board", Some("3"))?)
        .separator()
        .item(&item(Action::ToggleSidebar, "Show or Hide Sessions", Some("B"))?)
        .item(&item(Action::TogglePanel, "Show or Hide Side Panel", Some("Shift+B"))?);
    let session = SubmenuBuilder::new(app, "&Session")
        .item(&item(Action::Stop, "Stop", Some("."))?)
        .separator()
        .item(&item(Action::Environment, "Sandbox…", None)?)
        .item(&item(Action::GateLog, "Gate Log", Some("G"))?)
        .item(&item(Action::Ledger, "Call Ledger", None)?);
    let help = SubmenuBuilder::new(app, "&Help")
        .item(&item(Action::Setup, "Check Setup…", None)?)
        .text(SHOW_LOG, "Show Log Folder");

    let submenus = if cfg!(target_os = "macos") {
        let application =
            SubmenuBuilder::new(app, "PiDesk").about(about).separator().item(&settings);
        let application = application.separator().hide().hide_others().separator().quit();
        let window = SubmenuBuilder::new(app, "Window").minimize().maximize().fullscreen();
        vec![application, file, edit, view, session, window, help]
    } else {
        let quit = MenuItem::with_id(app, QUIT, "Quit", true, Some("Ctrl+Q"))?;
        vec![file.separator().item(&settings).item(&quit), edit, view, session, help.about(about)]
    };
    let menu = Menu::new(app)?;
    for submenu in submenus {
        menu.append(&submenu.build()?)?;
    }
    Ok(menu)
}

pub fn chosen(app: &AppHandle, event: MenuEvent) {
    if event.id() == QUIT {
        app.exit(0);
    } else if event.id() == SHOW_LOG {
        let folder = app.state::<Desk>().config().log_folder();
        let opened = std::fs::create_dir_all(&folder).is_ok()
            && tauri_plugin_opener::open_path(&folder, None::<&str>).is_ok();
        if !opened {
            app.dialog()
                .message(format!("The log is in {}", folder.display()))
                .title("PiDesk")
                .show(drop);
        }
    } else if let Ok(action) = serde_json::from_str(event.id().as_ref()) {
        app.state::<Notices>().send(Notice::Menu(action));
    }
}
