//! The desktop app: a native frame around `ui/`, which it connects to the engine.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod assets;
mod commands;
#[cfg(target_os = "linux")]
mod graphics;
mod menu;
mod notices;
mod window;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use anyhow::Result;
use pidesk_engine::{Client, Config, Desk};
use tauri::async_runtime::block_on;
use tauri::{AppHandle, Manager, RunEvent};

use crate::notices::Notices;

/// Whatever is unfinished after this is finished at the next start, as after a crash.
const SHUTDOWN_TIME: Duration = Duration::from_secs(10);

fn main() -> Result<()> {
    pidesk_engine::take_over_if_asked();
    #[cfg(target_os = "linux")]
    graphics::restart_with_safe_renderer()?;

    let config = Config::from_env(Client::Window)?;
    pidesk_engine::start_log(&config);
    let mut context = tauri::generate_context!(assets = assets::Embedded);
    if std::env::var_os("PIDESK_HOME").is_some() {
        // Instances find each other by this name, and each data folder has a window of its own.
        let mut folder = DefaultHasher::new();
        config.home().hash(&mut folder);
        context.config_mut().identifier += &format!(".h{:x}", folder.finish());
    }

    let app = tauri::Builder::default()
        .plugin(tauri_plugin_single_instance::init(|app, _, _| window::bring_forward(app)))
        .plugin(window::remember_size(config.home()))
        .plugin(tauri_plugin_dialog::init())
        .plugin(tauri_plugin_notification::init())
        .menu(menu::build)
        .on_menu_event(menu::chosen)
        .on_window_event(window::forward_drag_and_drop)
        .invoke_handler(tauri::generate_handler![
            commands::call,
            commands::notices,
            commands::pick,
            commands::open_link,
        ])
        // Only now is this known to be the first instance, the one that may resume sessions.
        .setup(move |app| {
            let desk = block_on(Desk::open(config));
            app.manage(Notices::new(desk.subscribe()));
            notices::notify_when_away(app.handle().clone(), desk.subscribe());
            app.manage(desk.clone());
            desk.config().create_home()?;
            Ok(window::open(app.handle(), desk.config().home())?)
        })
        .build(context)?;
    app.run(|app, event| {
        if let RunEvent::Exit = event {
            shut_down(app);
        }
    });
    Ok(())
}

fn shut_down(app: &AppHandle) {
    let desk = app.state::<Desk>();
    match block_on(async { tokio::time::timeout(SHUTDOWN_TIME, desk.shutdown()).await }) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => eprintln!("pidesk: {error}"),
        Err(_) => eprintln!("pidesk: closing took too long; the rest is done at the next start"),
    }
}
