//! What every component shares. It lives as long as the window, so a reply that arrives after its
//! component is gone still has somewhere to go.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use pidesk_protocol::{
    api::{ErrorCode, Query},
    documents::Part,
    preview::FileRef,
    review::Scope,
    session::{SessionView, Status},
    settings::Readiness,
};
use pidesk_record::{entry::Seq, pending::Clips, session::SessionId};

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
    /// The entry that was last gone to, from a review or a search.
    pub spot: RwSignal<Option<Seq>>,
    /// Rows whose run of routine steps is not folded.
    pub unfolded: RwSignal<BTreeSet<Seq>>,
    /// What is looked for in the transcript, while its bar is open.
    pub sought: RwSignal<Option<String>>,
    pub draft: RwSignal<String>,
    pub clips: RwSignal<Clips>,

    /// What covers the conversation, and what it was opened from.
    rooms: RwSignal<Vec<Room>>,
    pub scope: RwSignal<Scope>,
    /// The id of the file that the review is to go to.
    pub wanted_file: RwSignal<Option<u64>>,
    pub settings: RwSignal<Option<Readiness>>,

    pub session_changed: Trigger,
    pub sessions_changed: Trigger,
    pub files_changed: Trigger,
    pub board_changed: Trigger,
    pub built_in_changed: Trigger,

    pub dialog: RwSignal<Option<Dialog>>,
    /// The dialog that comes back when the open one closes.
    beneath: StoredValue<Option<Dialog>>,
    pub toast: RwSignal<Option<Toast>>,
    /// Failures that came after their session was left, and wait for the person to come back.
    unseen: StoredValue<HashMap<SessionId, Toast>>,
    pub tab: RwSignal<Tab>,
    pub sidebar_hidden: RwSignal<bool>,
    pub panel_hidden: RwSignal<bool>,
    /// A review or the board has the panel's space, unless the person asks for it.
    pub panel_beside_room: RwSignal<bool>,
    pub dragging: RwSignal<bool>,
}

/// Work that needs the main area.
#[derive(Clone, PartialEq)]
pub enum Room {
    Review,
    Board,
    File(FileRef, Option<Part>),
}

#[derive(Clone)]
pub struct Toast {
    pub message: String,
    pub is_error: bool,
    /// A button's label, and the dialog that it opens.
    pub offer: Option<(&'static str, Dialog)>,
}

impl Toast {
    fn error(message: String) -> Self {
        Self { message: format::sentence(message), is_error: true, offer: None }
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
    pub fn settings_changed(self, settings: impl Into<Readiness>) {
        self.settings.set(Some(settings.into()));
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
        let origin = self.current.get_untracked();
        spawn_local(async move {
            let Some(error) = work.await.err().filter(|it| it.code != Some(ErrorCode::Cancelled))
            else {
                return;
            };
            let toast = Toast {
                offer: again.map(|dialog| ("Edit", dialog)),
                ..Toast::error(error.message)
            };
            match origin.filter(|session| !self.is_current(session)) {
                Some(session) => _ = self.unseen.write_value().insert(session, toast),
                None => self.toast.set(Some(toast)),
            }
        });
    }

    /// Forgets what belongs to the session that is being left.
    pub fn enter(self, session: SessionId) {
        self.view.set(None);
        self.unreadable.set(None);
        self.timeline.set(Timeline::default());
        self.following.set(true);
        self.spot.set(None);
        self.unfolded.set(BTreeSet::new());
        self.sought.set(None);
        self.rooms.set(Vec::new());
        self.scope.set(Scope::Session);
        if self.current.read_untracked().is_some() {
            self.toast.set(self.unseen.write_value().remove(&session));
        }
        self.current.set(Some(session));
    }

    pub fn room(self) -> Option<Room> {
        self.rooms.read().last().cloned()
    }

    /// Also while a file that was opened from it lies on top.
    pub fn is_reviewing(self) -> bool {
        self.rooms.read().first() == Some(&Room::Review)
    }

    /// A file lies on top of a review, which keeps its place. Anything else is replaced.
    pub fn open(self, room: Room) {
        let mut rooms = self.rooms.write();
        rooms.retain(|open| *open == Room::Review && matches!(room, Room::File(..)));
        rooms.push(room);
    }

    pub fn open_file(self, file: FileRef) {
        self.open(Room::File(file, None));
    }

    /// To the review that a file was opened from, or else to the conversation.
    pub fn go_back(self) {
        let is_on_review = self.rooms.read_untracked().len() > 1;
        if is_on_review { self.rooms.write().truncate(1) } else { self.show_conversation() }
    }

    pub fn show_conversation(self) {
        if !self.rooms.read_untracked().is_empty() {
            self.rooms.set(Vec::new());
            self.scope.set(Scope::Session);
            browser::focus(super::composer::INPUT_ID);
        }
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
        self.confirm_offering(message.into(), None);
    }

    pub fn confirm_offering(self, message: String, offer: Option<(&'static str, Dialog)>) {
        let time = CONFIRMATION_TIME * if offer.is_some() { 2 } else { 1 };
        self.toast.set(Some(Toast { message: message.clone(), is_error: false, offer }));
        let dismiss = move || {
            if self.toast.get_untracked().is_some_and(|toast| toast.message == message) {
                self.toast.set(None);
            }
        };
        set_timeout(dismiss, time);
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
