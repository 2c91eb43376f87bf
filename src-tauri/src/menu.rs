//! The native menu.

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
    let item = |action: Action, text: &str| {
        let (text, shortcut) = match action.shortcut() {
            // WebView2 keeps keys from the menu, so there the page handles them and this only names them.
            Some(keys) if cfg!(windows) => (format!("{text}\tCtrl+{keys}"), None),
            keys => (text.to_owned(), keys.map(|keys| format!("CmdOrCtrl+{keys}"))),
        };
        MenuItem::with_id(app, serde_json::to_string(&action)?, text, true, shortcut)
    };
    let about = Some(AboutMetadata {
        name: Some("PiDesk".into()),
        version: Some(env!("CARGO_PKG_VERSION").into()),
        comments: Some(env!("CARGO_PKG_DESCRIPTION").into()),
        icon: app.default_window_icon().map(|icon| icon.clone().to_owned()),
        ..AboutMetadata::default()
    });
    let settings = item(Action::Settings, "Settings…")?;

    let file = SubmenuBuilder::new(app, "&File")
        .item(&item(Action::NewSession, "New Session")?)
        .item(&item(Action::NewEphemeralSession, "New Temporary Session")?)
        .separator()
        .item(&item(Action::OpenProject, "Open Project…")?)
        .item(&item(Action::Attach, "Attach Files…")?)
        .item(&item(Action::Mount, "Link Data…")?)
        .separator()
        .item(&item(Action::ImportSession, "Import Session…")?)
        .item(&item(Action::Export, "Export…")?);
    let edit = SubmenuBuilder::new(app, "&Edit")
        .undo()
        .redo()
        .separator()
        .cut()
        .copy()
        .paste()
        .select_all()
        .separator()
        .item(&item(Action::Find, "Find in Conversation")?);
    let view = SubmenuBuilder::new(app, "&View")
        .item(&item(Action::Search, "Search Sessions")?)
        .item(&item(Action::FocusComposer, "Go to Prompt")?)
        .separator()
        .item(&item(Action::Review, "Open or Close Review")?)
        .item(&item(Action::ShowChanges, "Changes")?)
        .item(&item(Action::ShowFiles, "Files")?)
        .item(&item(Action::ShowBoard, "Board")?)
        .separator()
        .item(&item(Action::ToggleSidebar, "Show or Hide Sessions")?)
        .item(&item(Action::TogglePanel, "Show or Hide Side Panel")?);
    let session = SubmenuBuilder::new(app, "&Session")
        .item(&item(Action::Stop, "Stop")?)
        .separator()
        .item(&item(Action::Environment, "Sandbox…")?)
        .item(&item(Action::GateLog, "Gate Log")?)
        .item(&item(Action::Ledger, "Call Ledger")?);
    let help = SubmenuBuilder::new(app, "&Help")
        .item(&item(Action::Setup, "Check Setup…")?)
        .item(&item(Action::Storage, "Storage…")?)
        .text(SHOW_LOG, "Show Log Folder");

    let submenus = if cfg!(target_os = "macos") {
        let application =
            SubmenuBuilder::new(app, "PiDesk").about(about).separator().item(&settings);
        let application = application.separator().hide().hide_others().separator().quit();
        let window = SubmenuBuilder::new(app, "Window").minimize().maximize().fullscreen();
        vec![application, file, edit, view, session, window, help]
    } else {
        let quit =
            MenuItem::with_id(app, QUIT, "Quit", true, (!cfg!(windows)).then_some("Ctrl+Q"))?;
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
