//! The few browser services that Leptos does not wrap.

use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use leptos::web_sys::{Element, HtmlElement};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(catch, js_namespace = ["navigator", "clipboard"], js_name = writeText)]
    pub async fn copy(text: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(catch, js_namespace = localStorage, js_name = getItem)]
    pub fn recall(key: &str) -> Result<Option<String>, JsValue>;

    #[wasm_bindgen(catch, js_namespace = localStorage, js_name = setItem)]
    pub fn remember(key: &str, value: &str) -> Result<(), JsValue>;

    type Focusable;

    #[wasm_bindgen(method)]
    fn focus(this: &Focusable, options: &JsValue);

    #[wasm_bindgen(method, js_name = scrollIntoView)]
    fn scroll_into_view(this: &Focusable, options: &JsValue);

    type ResizeObserver;

    #[wasm_bindgen(constructor)]
    fn new(callback: &JsValue) -> ResizeObserver;

    #[wasm_bindgen(method)]
    fn observe(this: &ResizeObserver, target: &Element);
}

/// Whether an input method has the key. WebKit reports the Enter that confirms its text only
/// after composition has ended, by this code.
pub fn is_composing(event: &KeyboardEvent) -> bool {
    event.is_composing() || event.key_code() == 229
}

/// Calls `callback` before the next paint whenever `element` changes size, as long as it lives.
pub fn on_resize(element: &Element, callback: impl Fn() + 'static) {
    ResizeObserver::new(&Closure::<dyn Fn()>::new(callback).into_js_value()).observe(element);
}

pub fn element(id: &str) -> Option<HtmlElement> {
    document().get_element_by_id(id)?.dyn_into().ok()
}

/// Waits a frame, since the element may be about to appear.
pub fn focus(id: &'static str) {
    request_animation_frame(move || {
        if let Some(element) = element(id) {
            let _ = element.focus();
        }
    });
}

/// The same by a selector, and without scrolling.
pub fn focus_first(selector: &'static str) {
    request_animation_frame(move || {
        if let (Ok(Some(element)), Ok(options)) =
            (document().query_selector(selector), js_sys::JSON::parse(r#"{"preventScroll":true}"#))
        {
            element.unchecked_ref::<Focusable>().focus(&options);
        }
    });
}

/// Scrolls no further than is needed to show it.
pub fn reveal(element: &Element) {
    if let Ok(options) = js_sys::JSON::parse(r#"{"block":"nearest","inline":"nearest"}"#) {
        element.unchecked_ref::<Focusable>().scroll_into_view(&options);
    }
}

/// Returns when the page has caught up with the signals, just before it is painted.
pub async fn next_frame() {
    let frame =
        js_sys::Promise::new(&mut |resolve, _| drop(window().request_animation_frame(&resolve)));
    let _ = wasm_bindgen_futures::JsFuture::from(frame).await;
}

pub fn window_width() -> f64 {
    window().inner_width().ok().and_then(|width| width.as_f64()).unwrap_or_default()
}

pub fn now_ms() -> u64 {
    js_sys::Date::now() as u64
}

/// How long ago an RFC 3339 time was.
pub fn ms_since(time: &str) -> i64 {
    (js_sys::Date::now() - js_sys::Date::parse(time)) as i64
}

/// An RFC 3339 time in the person's time zone.
pub fn local_time(time: &str) -> String {
    let date = js_sys::Date::new(&time.into());
    let (year, month, day) = (date.get_full_year(), date.get_month() + 1, date.get_date());
    let (hour, minute, second) = (date.get_hours(), date.get_minutes(), date.get_seconds());
    format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
}

pub fn unique_id() -> String {
    format!("{:x}-{:x}", now_ms(), js_sys::Math::random().to_bits())
}
