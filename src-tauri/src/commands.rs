//! All that the webview can ask for. `ui/src/app/bridge.rs` is the other end.

use pidesk_engine::Desk;
use pidesk_protocol::{
    api::{ApiError, Request},
    window::{Notice, Picker, is_web_link},
};
use serde_json::Value;
use tauri::{State, Window};
use tauri_plugin_dialog::{DialogExt, FilePath};

use crate::notices::Notices;

type Reply<T> = Result<T, ApiError>;

#[tauri::command]
pub async fn call(desk: State<'_, Desk>, request: Request) -> Reply<Value> {
    desk.call(request).await
}

#[tauri::command]
pub async fn notices(notices: State<'_, Notices>) -> Reply<Vec<Notice>> {
    Ok(notices.next_batch().await)
}

/// The chosen paths: none if the person cancelled.
#[tauri::command]
pub async fn pick(window: Window, title: String, picker: Picker) -> Reply<Vec<String>> {
    let dialog = window.dialog().file().set_title(title).set_parent(&window);
    let chosen = tokio::task::spawn_blocking(move || match picker {
        Picker::File => Vec::from_iter(dialog.blocking_pick_file()),
        Picker::Files => dialog.blocking_pick_files().unwrap_or_default(),
        Picker::Folder => Vec::from_iter(dialog.blocking_pick_folder()),
        Picker::Save { name } => Vec::from_iter(dialog.set_file_name(name).blocking_save_file()),
    });
    Ok(chosen.await.map_err(failure)?.iter().map(FilePath::to_string).collect())
}

#[tauri::command]
pub async fn open_link(link: String) -> Reply<()> {
    if !is_web_link(&link) {
        return Err(failure("only http and https links are opened"));
    }
    tauri_plugin_opener::open_url(link, None::<&str>)
        .map_err(|error| failure(format!("could not start a browser: {error}")))
}

fn failure(message: impl ToString) -> ApiError {
    ApiError { message: message.to_string(), code: None }
}
