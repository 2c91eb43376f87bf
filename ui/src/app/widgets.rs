//! Small shared pieces. They return `AnyView`, which keeps Leptos's types, and so build times, small.

use std::cell::Cell;
use std::time::Duration;

use leptos::either::Either;
use leptos::prelude::*;
use leptos::web_sys::Element;

use super::browser;
use super::icon::Icon;
use crate::text::{format, visible};

/// A view that is drawn again whenever a signal that it reads changes.
pub fn live(render: impl Fn() -> AnyView + Send + 'static) -> AnyView {
    let render: Box<dyn Fn() -> AnyView + Send> = Box::new(render);
    erased_live(render)
}

fn erased_live(render: Box<dyn Fn() -> AnyView + Send>) -> AnyView {
    render.into_any()
}

/// Like [`live`], for a view that becomes another thing. Leptos would patch the old elements, and
/// their focus, scroll position and half-typed text would carry over.
pub fn switch(render: impl Fn() -> AnyView + Send + 'static) -> AnyView {
    let flipped = Cell::new(false);
    live(move || {
        flipped.set(!flipped.get());
        if flipped.get() { Either::Left(render()) } else { Either::Right(render()) }.into_any()
    })
}

/// `render` while `condition` holds. It is drawn again only when the answer changes.
pub fn when(
    condition: impl Fn() -> bool + Send + Sync + 'static,
    render: impl Fn() -> AnyView + Send + 'static,
) -> AnyView {
    let holds = Memo::new(move |_| condition());
    live(move || maybe(holds.get().then(|| untrack(&render))))
}

pub fn maybe(view: Option<AnyView>) -> AnyView {
    view.unwrap_or_else(|| ().into_any())
}

pub fn all(views: impl IntoIterator<Item = AnyView>) -> AnyView {
    views.into_iter().collect::<Vec<_>>().into_any()
}

pub fn button(label: impl Into<String>, press: impl Fn() + 'static) -> AnyView {
    styled_button("", label.into(), Box::new(press))
}

pub fn primary(label: impl Into<String>, press: impl Fn() + 'static) -> AnyView {
    styled_button("primary", label.into(), Box::new(press))
}

pub fn danger(label: impl Into<String>, press: impl Fn() + 'static) -> AnyView {
    styled_button("danger", label.into(), Box::new(press))
}

pub fn quiet(label: impl Into<String>, press: impl Fn() + 'static) -> AnyView {
    styled_button("quiet", label.into(), Box::new(press))
}

fn styled_button(class: &'static str, label: String, press: Box<dyn Fn()>) -> AnyView {
    view! { <button type="button" class=class on:click=move |_| press()>{label}</button> }
        .into_any()
}

pub fn icon_button(icon: Icon, label: impl Into<String>, press: impl Fn() + 'static) -> AnyView {
    let (label, press): (String, Box<dyn Fn()>) = (label.into(), Box::new(press));
    let title = label.clone();
    view! {
        <button type="button" class="quiet icon-only" aria-label=label title=title on:click=move |_| press()>
            {icon.view()}
        </button>
    }
    .into_any()
}

/// A row of buttons of which one is chosen.
pub fn choices<T>(
    label: &'static str,
    chosen: RwSignal<T>,
    options: &[(T, &'static str)],
) -> AnyView
where
    T: Copy + PartialEq + Send + Sync + 'static,
{
    let options = all(options.iter().map(|&(value, name)| {
        choice(
            name,
            Signal::derive(move || chosen.get() == value),
            Box::new(move || chosen.set(value)),
        )
    }));
    view! { <div class="choices" role="group" aria-label=label>{options}</div> }.into_any()
}

fn choice(name: &'static str, chosen: Signal<bool>, choose: Box<dyn Fn()>) -> AnyView {
    view! {
        <button type="button" aria-pressed=move || chosen.get().to_string() on:click=move |_| choose()>
            {name}
        </button>
    }
    .into_any()
}

pub fn checkbox(label: AnyView, checked: Signal<bool>, change: impl Fn(bool) + 'static) -> AnyView {
    let change: Box<dyn Fn(bool)> = Box::new(change);
    view! {
        <label class="check">
            <input type="checkbox" prop:checked=checked on:change=move |event| change(event_target_checked(&event)) />
            {label}
        </label>
    }
    .into_any()
}

pub fn toggle(label: &'static str, on: RwSignal<bool>) -> AnyView {
    checkbox(label.into_any(), on.into(), move |checked| on.set(checked))
}

pub fn field(label: impl Into<String>, control: AnyView) -> AnyView {
    view! { <label class="field"><span>{label.into()}</span>{control}</label> }.into_any()
}

pub fn text_field(label: &'static str, example: &'static str, text: RwSignal<String>) -> AnyView {
    field(
        label,
        view! { <input type="text" spellcheck="false" placeholder=example bind:value=text /> }
            .into_any(),
    )
}

pub fn group(class: &'static str, children: impl IntoIterator<Item = AnyView>) -> AnyView {
    erased_group(class, all(children))
}

fn erased_group(class: &'static str, children: AnyView) -> AnyView {
    view! { <div class=class>{children}</div> }.into_any()
}

pub fn span(class: &'static str, text: impl Into<String>) -> AnyView {
    view! { <span class=class>{text.into()}</span> }.into_any()
}

/// Something that happened, as a row of the conversation.
pub fn line(text: impl Into<String>, extras: impl IntoIterator<Item = AnyView>) -> AnyView {
    group("event", [span("", text), all(extras)])
}

pub fn heading(text: impl Into<String>) -> AnyView {
    view! { <h3>{text.into()}</h3> }.into_any()
}

fn paragraph(class: &'static str, role: Option<&'static str>, text: String) -> AnyView {
    view! { <p class=class role=role>{text}</p> }.into_any()
}

pub fn prose(text: impl Into<String>) -> AnyView {
    paragraph("", None, text.into())
}

pub fn hint(text: impl Into<String>) -> AnyView {
    paragraph("hint", None, text.into())
}

pub fn empty(text: impl Into<String>) -> AnyView {
    paragraph("empty", None, text.into())
}

pub fn warning(text: impl Into<String>) -> AnyView {
    paragraph("callout warn", None, format::sentence(text))
}

pub fn success(text: impl Into<String>) -> AnyView {
    paragraph("callout good", Some("status"), text.into())
}

pub fn problem(text: impl Into<String>) -> AnyView {
    paragraph("callout bad", Some("alert"), format::sentence(text))
}

pub fn spinner(text: impl Into<String>) -> AnyView {
    paragraph("spinner", Some("status"), text.into())
}

/// A command or a path on one line, with nothing in it hidden.
pub fn code(text: &str) -> AnyView {
    let line = visible::line(&format::shortened(text, 400));
    let title = line.clone();
    view! { <code class="line" title=title>{line}</code> }.into_any()
}

/// `html` must come from [`crate::text`].
pub fn terminal(html: String) -> AnyView {
    view! { <pre class="terminal" tabindex="0" inner_html=html></pre> }.into_any()
}

/// `content` is only drawn once the fold is opened.
pub fn fold(summary: AnyView, content: impl Fn() -> AnyView + Send + 'static) -> AnyView {
    let opened = RwSignal::new(false);
    let content = when(move || opened.get(), content);
    let toggled = move |event| opened.set(event_target::<Element>(&event).has_attribute("open"));
    view! {
        <details class="fold" prop:open=false on:toggle=toggled>
            <summary>{summary}</summary>
            {content}
        </details>
    }
    .into_any()
}

pub fn bullets(lines: impl IntoIterator<Item = String>) -> AnyView {
    let items =
        all(lines.into_iter().map(|line| view! { <li>{visible::line(&line)}</li> }.into_any()));
    view! { <ul class="bullets">{items}</ul> }.into_any()
}

pub fn facts(pairs: impl IntoIterator<Item = (&'static str, String)>) -> AnyView {
    let pair = |(name, value): (&'static str, String)| {
        view! { <dt>{name}</dt><dd>{value}</dd> }.into_any()
    };
    let pairs = all(pairs.into_iter().filter(|(_, value)| !value.is_empty()).map(pair));
    view! { <dl class="facts">{pairs}</dl> }.into_any()
}

/// A probability as a bar, marked where `threshold` lies and alarmed once it is reached.
pub fn bar(label: &str, probability: f64, threshold: Option<f64>) -> AnyView {
    let over = threshold.is_some_and(|threshold| probability >= threshold);
    let mark = threshold.map(|threshold| view! { <b style:left=format::percent(threshold)></b> });
    view! {
        <div class="bar" class:over=over>
            <span>{label.to_owned()}</span>
            <span class="track" aria-hidden="true"><i style:width=format::percent(probability)></i>{mark}</span>
            <span>{format::percent(probability)}</span>
        </div>
    }
    .into_any()
}

/// The whole seconds left until a Unix time in milliseconds. It ticks only while it is on screen.
pub fn seconds_until(deadline_ms: u64) -> Signal<u64> {
    let now = RwSignal::new(browser::now_ms());
    if let Ok(timer) =
        set_interval_with_handle(move || now.set(browser::now_ms()), Duration::from_secs(1))
    {
        on_cleanup(move || timer.clear());
    }
    Signal::derive(move || deadline_ms.saturating_sub(now.get()).div_ceil(1_000))
}

/// A list to choose from, of values with their labels.
pub fn select(
    label: &'static str,
    chosen: &str,
    options: impl IntoIterator<Item = (String, String)>,
    choose: impl Fn(String) + 'static,
) -> AnyView {
    let option = |(value, name): (String, String)| {
        let selected = value == chosen;
        view! { <option value=value prop:selected=selected>{name}</option> }.into_any()
    };
    let (options, choose): (_, Box<dyn Fn(String)>) =
        (all(options.into_iter().map(option)), Box::new(choose));
    view! { <select aria-label=label title=label on:change=move |event| choose(event_target_value(&event))>{options}</select> }.into_any()
}
