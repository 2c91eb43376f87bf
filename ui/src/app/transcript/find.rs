//! Finding text in the whole conversation, also in rows that are not on screen.

use js_sys::Array;
use leptos::ev::KeyboardEvent;
use leptos::prelude::*;
use leptos::web_sys::{HtmlElement, Node};
use pidesk_protocol::api::FindInTranscript;
use wasm_bindgen::prelude::*;

use crate::app::icon::Icon;
use crate::app::load::load;
use crate::app::state::{State, use_state};
use crate::app::widgets::{icon_button, live, span};
use crate::app::{browser, composer, sync};
use crate::text::format;

const INPUT_ID: &str = "find";
/// As `transcript.css` has it.
const HIGHLIGHT: &str = "found";

#[wasm_bindgen]
extern "C" {
    type Range;
    #[wasm_bindgen(constructor)]
    fn new() -> Range;
    #[wasm_bindgen(method, catch, js_name = setStart)]
    fn set_start(this: &Range, node: &Node, offset: usize) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = setEnd)]
    fn set_end(this: &Range, node: &Node, offset: usize) -> Result<(), JsValue>;
    /// An element has this method too.
    #[wasm_bindgen(method, js_name = getBoundingClientRect)]
    fn bounds(this: &Range) -> Bounds;

    type Bounds;
    #[wasm_bindgen(method, getter)]
    fn top(this: &Bounds) -> f64;

    type Highlight;
    #[wasm_bindgen(constructor, catch, variadic)]
    fn new(ranges: &Array) -> Result<Highlight, JsValue>;
    #[wasm_bindgen(catch, js_namespace = ["CSS", "highlights"], js_name = set)]
    fn show_highlight(name: &str, highlight: &Highlight) -> Result<(), JsValue>;
}

pub fn open(state: State) {
    state.show_conversation();
    if state.sought.read_untracked().is_none() {
        state.sought.set(Some(String::new()));
    }
    browser::focus(INPUT_ID);
}

pub fn bar() -> AnyView {
    let state = use_state();
    let text = Memo::new(move |_| state.sought.get().filter(|text| !text.trim().is_empty()));
    let loaded =
        load(move || Some(FindInTranscript { session: state.session().ok()?, text: text.get()? }));
    let found = Memo::new(move |_| text.get().zip(loaded.value()).map(|(text, rows)| (rows, text)));
    let at = RwSignal::new(0);
    let go = move |index: usize| {
        at.set(index);
        match found.get_untracked().and_then(|(rows, _)| rows.get(index).copied()) {
            Some(seq) => sync::reveal(state, seq),
            None => clear(state),
        }
    };
    let count = move || found.read().as_ref().map(|(rows, _)| rows.len());
    Effect::new(move || go(count().unwrap_or(0).saturating_sub(1)));
    let step = move |is_earlier: bool| {
        let count = untrack(count).unwrap_or(0).max(1);
        go((at.get_untracked() + if is_earlier { count - 1 } else { 1 }) % count)
    };
    let close = move || {
        state.sought.set(None);
        show(&Array::new());
        browser::focus(composer::INPUT_ID);
    };
    let key = move |event: KeyboardEvent| match event.key().as_str() {
        _ if browser::is_composing(&event) => {}
        "Enter" => step(!event.shift_key()),
        "Escape" => close(),
        _ => {}
    };
    let place = live(move || match count() {
        None => span("figures", ""),
        Some(0) => span("figures", "Not found"),
        Some(count) => {
            span("figures", format!("{} of {}", at.get() + 1, format::number(count as u64)))
        }
    });
    view! {
        <div class="find" role="search">
            <input id=INPUT_ID type="text" aria-label="Find in the conversation" placeholder="Find in the conversation"
                on:input=move |event| state.sought.set(Some(event_target_value(&event))) on:keydown=key />
            <span aria-live="polite">{place}</span>
            {icon_button(Icon::Up, "Earlier match", move || step(true))}
            {icon_button(Icon::Down, "Later match", move || step(false))}
            {icon_button(Icon::Close, "Close the search", close)}
        </div>
    }
    .into_any()
}

fn clear(state: State) {
    state.spot.set(None);
    show(&Array::new());
}

/// Marks what is sought in `row`, and scrolls on to the first place if the row is long.
pub fn highlight(state: State, row: &HtmlElement) {
    let sought = state.sought.get_untracked().unwrap_or_default().to_lowercase();
    let (ranges, mut nodes) = (Array::new(), vec![Node::from(row.clone())]);
    while let Some(node) = nodes.pop().filter(|_| !sought.is_empty()) {
        nodes.extend(std::iter::successors(node.last_child(), Node::previous_sibling));
        let text = node
            .node_value()
            .filter(|_| node.node_type() == Node::TEXT_NODE)
            .unwrap_or_default()
            .to_lowercase();
        for (at, _) in text.match_indices(&sought) {
            let (range, offset) = (Range::new(), |end: usize| text[..end].encode_utf16().count());
            let placed = range
                .set_start(&node, offset(at))
                .and(range.set_end(&node, offset(at + sought.len())));
            if placed.is_ok() && ranges.push(&range) == 1 {
                scroll_to(&range, &node);
            }
        }
    }
    show(&ranges);
}

/// In each box around it, from the innermost: a command's output scrolls by itself.
fn scroll_to(range: &Range, node: &Node) {
    for frame in std::iter::successors(node.parent_element(), |it| it.parent_element()) {
        let offset = (range.bounds().top() - frame.unchecked_ref::<Range>().bounds().top()) as i32;
        if frame.matches("#transcript, .terminal, .diff-box") == Ok(true)
            && offset > frame.client_height() * 3 / 4
        {
            frame.set_scroll_top(frame.scroll_top() + offset - frame.client_height() / 2);
        }
    }
}

/// An older webview has no highlights, and there the row's own mark has to do.
fn show(ranges: &Array) {
    let _ = Highlight::new(ranges).and_then(|highlight| show_highlight(HIGHLIGHT, &highlight));
}
