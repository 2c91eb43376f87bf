//! The panel's edge, which is dragged or moved with the arrow keys. The width is remembered.

use leptos::ev::{KeyboardEvent, PointerEvent};
use leptos::prelude::*;
use leptos::web_sys::Element;

use crate::app::browser;

const WIDTH: &str = "panel-width";
/// In pixels. `panel.css` keeps to the same limits when the window shrinks.
const NARROWEST: i32 = 240;
const WIDEST_SHARE: f64 = 0.5;
const KEY_STEP: i32 = 24;

pub fn resizer(width: RwSignal<Option<i32>>) -> AnyView {
    width.set(browser::recall(WIDTH).ok().flatten().and_then(|it| it.parse().ok()));
    let widest = || (browser::window_width() * WIDEST_SHARE) as i32;
    let set = move |wanted: Option<i32>| {
        let wanted = wanted.map(|it| it.min(widest()).max(NARROWEST));
        width.set(wanted);
        // Without storage it lasts while the session is open.
        let _ = browser::remember(WIDTH, &wanted.map(|it| it.to_string()).unwrap_or_default());
    };
    let grab = |event: PointerEvent| {
        event.prevent_default();
        let _ = event_target::<Element>(&event).set_pointer_capture(event.pointer_id());
    };
    let drag = move |event: PointerEvent| {
        if event_target::<Element>(&event).has_pointer_capture(event.pointer_id()) {
            set(Some(browser::window_width() as i32 - event.client_x()));
        }
    };
    let key = move |event: KeyboardEvent| {
        let now =
            event_target::<Element>(&event).parent_element().map(|panel| panel.client_width());
        match event.key().as_str() {
            "ArrowLeft" => set(now.map(|it| it + KEY_STEP)),
            "ArrowRight" => set(now.map(|it| it - KEY_STEP)),
            _ => {}
        }
    };
    view! {
        <div class="resizer" role="separator" aria-orientation="vertical" aria-label="Width of the side panel" aria-valuenow=width tabindex="0"
            on:pointerdown=grab on:pointermove=drag on:dblclick=move |_| set(None) on:keydown=key></div>
    }
    .into_any()
}
