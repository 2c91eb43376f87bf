//! Reading from the engine into a view.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use pidesk_protocol::api::Query;
use pidesk_record::session::SessionId;

use super::bridge;
use super::state::use_state;
use super::widgets::{problem, spinner};

/// The latest reply to a request. The one before stays in place while the next is on its way.
pub struct Loaded<T: Send + Sync + 'static>(Memo<Option<Result<T, String>>>);

impl<T: Send + Sync> Clone for Loaded<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Send + Sync> Copy for Loaded<T> {}

impl<T: Clone + PartialEq + Send + Sync> Loaded<T> {
    pub fn value(self) -> Option<T> {
        self.0.try_get()??.ok()
    }

    pub fn is_ready(self) -> bool {
        matches!(*self.0.read(), Some(Ok(_)))
    }

    pub fn has_failed(self) -> bool {
        matches!(*self.0.read(), Some(Err(_)))
    }

    pub fn show(self, render: impl Fn(T) -> AnyView + Send + 'static) -> AnyView {
        self.show_after(|| spinner("Loading…"), render)
    }

    /// For a form, whose fields would jump under the pointer when a spinner goes.
    pub fn show_once_loaded(self, render: impl Fn(T) -> AnyView + Send + 'static) -> AnyView {
        self.show_after(|| ().into_any(), render)
    }

    fn show_after(
        self,
        waiting: fn() -> AnyView,
        render: impl Fn(T) -> AnyView + Send + 'static,
    ) -> AnyView {
        super::widgets::live(move || match self.0.get() {
            None => waiting(),
            Some(Err(message)) => problem(message),
            Some(Ok(value)) => render(value),
        })
    }

    /// The loading or error state alone, for a view that draws the value by other means.
    pub fn status(self) -> AnyView {
        super::widgets::live(move || match &*self.0.read() {
            None => spinner("Loading…"),
            Some(Err(message)) => problem(message.clone()),
            Some(Ok(_)) => ().into_any(),
        })
    }
}

/// Asks again whenever a signal that `request` reads changes.
pub fn load<Q>(request: impl Fn() -> Option<Q> + 'static) -> Loaded<Q::Reply>
where
    Q: Query + 'static,
    Q::Reply: Clone + PartialEq + Send + Sync,
{
    let reply = RwSignal::new(None);
    one_at_a_time(request, move |request| async move {
        reply.try_set(Some(bridge::call(request).await.map_err(|error| error.message)));
    });
    Loaded(Memo::new(move |_| reply.get()))
}

/// [`load`], for a request about the current session.
pub fn load_here<Q>(request: impl Fn(SessionId) -> Q + 'static) -> Loaded<Q::Reply>
where
    Q: Query + 'static,
    Q::Reply: Clone + PartialEq + Send + Sync,
{
    let session = use_state().current.get_untracked();
    load(move || session.clone().map(&request))
}

/// Runs `work` on each new value of `input`. Values that come while it runs are merged into the
/// last one, so bursts cost one request and replies cannot overtake each other.
pub fn one_at_a_time<T: 'static, F: Future<Output = ()>>(
    input: impl Fn() -> Option<T> + 'static,
    work: impl Fn(T) -> F + Copy + 'static,
) {
    let queue = Rc::new((RefCell::new(None), Cell::new(false)));
    Effect::new(move || {
        let queue = queue.clone();
        let Some(value) = input() else { return };
        queue.0.replace(Some(value));
        spawn_local(async move {
            let (next, running) = &*queue;
            if !running.replace(true) {
                while let Some(value) = next.take() {
                    work(value).await;
                }
                running.set(false);
            }
        });
    });
}
