//! News for the webview and, when it is not in front, for the person.
//!
//! The webview asks for the next batch when it is ready for one. A burst is so merged instead of
//! queued, and no capability for Tauri's events is needed.

use pidesk_protocol::{api::Event, window::Notice};
use tauri::AppHandle;
use tauri_plugin_notification::NotificationExt;
use tokio::sync::broadcast::error::{RecvError, TryRecvError};
use tokio::sync::{Mutex, broadcast, mpsc};

use crate::window;

pub struct Notices {
    frame: mpsc::UnboundedSender<Notice>,
    unread: Mutex<(broadcast::Receiver<Event>, mpsc::UnboundedReceiver<Notice>)>,
}

impl Notices {
    pub fn new(engine: broadcast::Receiver<Event>) -> Self {
        let (frame, from_frame) = mpsc::unbounded_channel();
        Self { frame, unread: Mutex::new((engine, from_frame)) }
    }

    pub fn send(&self, notice: Notice) {
        // The receiver lives as long as `self`.
        let _ = self.frame.send(notice);
    }

    /// Waits until there is news.
    pub async fn next_batch(&self) -> Vec<Notice> {
        let (engine, frame) = &mut *self.unread.lock().await;
        let mut batch = vec![tokio::select! {
            Some(notice) = frame.recv() => notice,
            event = engine.recv() => event.map_or(Notice::Lagged, Notice::Engine),
        }];
        loop {
            let notice = match engine.try_recv() {
                Ok(event) => Notice::Engine(event),
                Err(TryRecvError::Lagged(_)) => Notice::Lagged,
                Err(TryRecvError::Empty | TryRecvError::Closed) => return batch,
            };
            if !batch.contains(&notice) {
                batch.push(notice);
            }
        }
    }
}

pub fn notify_when_away(app: AppHandle, mut engine: broadcast::Receiver<Event>) {
    tauri::async_runtime::spawn(async move {
        loop {
            match engine.recv().await {
                Ok(Event::Attention { title, message, .. }) if !window::is_in_front(&app) => {
                    // Without a notification service, the sidebar still shows the status.
                    let _ = app.notification().builder().title(title).body(plain(message)).show();
                }
                Err(RecvError::Closed) => return,
                Ok(_) | Err(RecvError::Lagged(_)) => {}
            }
        }
    });
}

/// Linux desktops read a notification's body as markup.
fn plain(text: String) -> String {
    match cfg!(target_os = "linux") {
        true => text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
        false => text,
    }
}
