//! What every component shares. It lives as long as the window, so a reply that arrives after its
//! component is gone still has somewhere to go.

use std::cell::Cell;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use pidesk_protocol::{
    api::{ErrorCode, Query},
    session::{SessionView, Status},
    settings::SettingsView,
};
use pidesk_record::session::SessionId;

use super::bridge::{self, Reply};
use super::browser;
use super::dialogs::Dialog;
use super::panel::Tab;
use crate::text::format;
use crate::timeline::Timeline;

/// Below this the sidebar covers the conversation instead of standing beside it, as in `layout.css`.
const ROOM_FOR_SIDEBAR: f64 = 1080.0;
const CONFIRMATION_TIME: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Default)]
pub struct State {
    pub current: RwSignal<Option<SessionId>>,
    /// Absent until the current session has been read.
    pub view: RwSignal<Option<SessionView>>,
    /// Why the current session cannot be read.
    pub unreadable: RwSignal<Option<String>>,
    pub timeline: RwSignal<Timeline>,
    /// Whether the transcript keeps its newest row in sight.
    pub following: RwSignal<bool>,
    pub draft: RwSignal<String>,
    pub settings: RwSignal<Option<SettingsView>>,

    pub session_changed: Trigger,
    pub sessions_changed: Trigger,
    pub files_changed: Trigger,
    pub board_changed: Trigger,
    pub built_in_changed: Trigger,

    pub dialog: RwSignal<Option<Dialog>>,
    /// The dialog that comes back when the open one closes.
    beneath: StoredValue<Option<Dialog>>,
    pub toast: RwSignal<Option<Toast>>,
    pub tab: RwSignal<Tab>,
    pub sidebar_hidden: RwSignal<bool>,
    pub panel_hidden: RwSignal<bool>,
    pub dragging: RwSignal<bool>,
}

#[derive(Clone)]
pub struct Toast {
    pub message: String,
    pub is_error: bool,
    /// The dialog whose request failed, as it was filled in.
    pub again: Option<Dialog>,
}

impl Toast {
    fn error(message: String) -> Self {
        Self { message: format::sentence(message), is_error: true, again: None }
    }
}

pub fn use_state() -> State {
    expect_context()
}

impl State {
    /// One fact about the current session, which wakes its readers only when it changes.
    pub fn fact<T>(self, read: fn(&SessionView) -> T) -> Memo<T>
    where
        T: Default + PartialEq + Send + Sync + 'static,
    {
        Memo::new(move |_| self.view.read().as_ref().map(read).unwrap_or_default())
    }

    /// Whether there is something to stop.
    pub fn busy(self) -> Memo<bool> {
        self.fact(|view| {
            matches!(view.status, Status::Working | Status::Waiting) || view.activity.is_some()
        })
    }

    /// The open session is read again too, as its model and its judge follow the settings.
    pub fn settings_changed(self, settings: SettingsView) {
        self.settings.set(Some(settings));
        self.session_changed.notify();
    }

    pub fn is_current(self, session: &SessionId) -> bool {
        self.current.read_untracked().as_ref() == Some(session)
    }

    /// Runs `work` in the background and shows its failure, if any.
    pub fn attempt(self, work: impl Future<Output = Reply<()>> + 'static) {
        self.attempt_offering(None, work);
    }

    fn attempt_offering(
        self,
        again: Option<Dialog>,
        work: impl Future<Output = Reply<()>> + 'static,
    ) {
        spawn_local(async move {
            match work.await {
                Err(error) if error.code != Some(ErrorCode::Cancelled) => {
                    self.toast.set(Some(Toast { again, ..Toast::error(error.message) }))
                }
                _ => {}
            }
        });
    }

    /// Like [`Self::attempt`], with `busy` set meanwhile. Does nothing while it is already set.
    pub fn attempt_once(
        self,
        busy: RwSignal<bool>,
        work: impl Future<Output = Reply<()>> + 'static,
    ) {
        if busy.try_get_untracked() != Some(false) {
            return;
        }
        busy.set(true);
        self.attempt(async move {
            let outcome = work.await;
            busy.try_set(false);
            outcome
        });
    }

    pub fn session(self) -> Reply<SessionId> {
        self.current.get_untracked().ok_or_else(|| bridge::failure("No session is open."))
    }

    /// Sends a request about the current session, whose effect shows in the session itself.
    pub fn send<Q: Query + 'static>(self, request: impl FnOnce(SessionId) -> Q) {
        let request = self.session().map(request);
        self.attempt(async move { bridge::call(request?).await.map(drop) });
    }

    /// Closes the dialog to show the request's progress. After a failure it offers `again`, so that
    /// nothing has to be typed twice.
    pub fn send_from_dialog<Q: Query + 'static>(
        self,
        request: impl FnOnce(SessionId) -> Q,
        again: Dialog,
    ) {
        let request = self.session().map(request);
        self.close_dialog();
        self.attempt_offering(Some(again), async move { bridge::call(request?).await.map(drop) });
    }

    pub fn complain(self, message: String) {
        self.toast.set(Some(Toast::error(message)));
    }

    pub fn confirm(self, message: impl Into<String>) {
        let message = message.into();
        self.toast.set(Some(Toast { message: message.clone(), is_error: false, again: None }));
        let dismiss = move || {
            if self.toast.get_untracked().is_some_and(|toast| toast.message == message) {
                self.toast.set(None);
            }
        };
        set_timeout(dismiss, CONFIRMATION_TIME);
    }

    pub fn show(self, dialog: Dialog) {
        self.beneath.set_value(None);
        self.dialog.set(Some(dialog));
    }

    pub fn show_on_top(self, dialog: Dialog) {
        self.beneath.set_value(self.dialog.get_untracked());
        self.dialog.set(Some(dialog));
    }

    pub fn close_dialog(self) {
        self.dialog.set(self.beneath.write_value().take());
    }

    pub fn hide_sidebar_if_narrow(self) {
        if is_narrow() {
            self.sidebar_hidden.set(true);
        }
    }

    /// Hides the sidebar whenever the window gets too narrow for it, and brings it back with room.
    pub fn fit_sidebar_to_window(self) {
        let was_narrow = Cell::new(is_narrow());
        self.sidebar_hidden.set(was_narrow.get());
        window_event_listener(leptos::ev::resize, move |_| {
            if was_narrow.replace(is_narrow()) != was_narrow.get() {
                self.sidebar_hidden.set(was_narrow.get());
            }
        });
    }
}

fn is_narrow() -> bool {
    browser::window_width() < ROOM_FOR_SIDEBAR
}
