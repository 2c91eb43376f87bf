//! Controls that each edit one field of the settings.

use std::fmt::Display;
use std::str::FromStr;

use leptos::prelude::*;
use leptos::web_sys::HtmlInputElement;
use pidesk_protocol::settings::{KeyName, TypedKey, TypedSecrets};
use pidesk_settings::Settings;

use super::connector_input::ConnectorInput;
use super::headers::HeaderInputs;
use super::key::KeyInput;
use crate::app::bridge::Reply;
use crate::app::widgets::{all, checkbox, field};

const MEGABYTE: u64 = 1 << 20;

/// Picks one field out of the settings, for both reading and writing.
pub type Lens<T> = fn(&mut Settings) -> &mut T;

#[derive(Clone, Copy, Default)]
pub struct Form {
    pub draft: RwSignal<Settings>,
    pub element: NodeRef<leptos::html::Form>,
    pub model_key: KeyInput,
    pub jev_key: KeyInput,
    pub headers: HeaderInputs,
    pub connector: ConnectorInput,
}

impl Form {
    /// Points at the first field that could not be read, if there is one.
    pub fn is_valid(self) -> bool {
        self.element.get_untracked().is_some_and(|element| element.report_validity())
    }

    /// Hands the keys that were typed to the backend, and a connector that was.
    pub fn store_keys(self) -> impl Future<Output = Reply<()>> {
        let draft = self.draft.get_untracked();
        let model = self.model_key.store(draft.model.provider.map(KeyName::Model));
        let jev = self.jev_key.store(draft.jev.route.map(KeyName::Jev));
        let headers = self.headers.store(&draft.model);
        let connector = self.connector.store();
        async move { model.await.and(jev.await).and(headers.await).and(connector.await.map(drop)) }
    }

    pub fn typed_for_model(self) -> TypedSecrets {
        let headers = self.headers.typed(&self.draft.read_untracked().model);
        TypedSecrets { key: self.model_key.typed(), headers }
    }

    /// What was typed for one server must never be saved for another.
    pub fn clear_model_secrets(self) {
        self.model_key.clear();
        self.headers.clear();
    }

    /// Cloudflare and OpenRouter have one key for chat and for Jev.
    pub fn typed_jev_key(self) -> Option<TypedKey> {
        let Settings { model, jev, .. } = self.draft.get_untracked();
        let is_shared = model.provider.map(|it| it.as_str()) == jev.route.map(|it| it.as_str());
        self.jev_key.typed().or(self.model_key.typed().filter(|_| is_shared))
    }

    pub fn get<T: Clone + PartialEq + Send + Sync + 'static>(self, lens: Lens<T>) -> Memo<T> {
        Memo::new(move |_| lens(&mut self.draft.get()).clone())
    }

    pub fn required<T>(self, label: &'static str, example: &str, lens: Lens<T>) -> AnyView
    where
        T: Clone + Display + FromStr + PartialEq + Send + Sync + 'static,
    {
        let value = self.get(lens);
        let write = move |text: &str| {
            text.parse().map(|value| *lens(&mut self.draft.write()) = value).is_ok()
        };
        input(
            label,
            example,
            None,
            Signal::derive(move || value.get().to_string()),
            Box::new(write),
        )
    }

    /// Left empty, the field is unset, which `unset` describes.
    pub fn optional<T>(self, label: &'static str, unset: &str, lens: Lens<Option<T>>) -> AnyView
    where
        T: Clone + Display + FromStr + PartialEq + Send + Sync + 'static,
    {
        let value = self.get(lens);
        let write = move |text: &str| {
            let parsed = (!text.is_empty()).then(|| text.parse()).transpose();
            parsed.map(|value| *lens(&mut self.draft.write()) = value).is_ok()
        };
        let text =
            Signal::derive(move || value.get().map(|value| value.to_string()).unwrap_or_default());
        input(label, unset, None, text, Box::new(write))
    }

    /// A size that is stored in bytes.
    pub fn megabytes(self, label: &'static str, lens: Lens<u64>) -> AnyView {
        let bytes = self.get(lens);
        let write = move |text: &str| {
            let bytes = text.parse::<u64>().ok().and_then(|size| size.checked_mul(MEGABYTE));
            bytes.map(|bytes| *lens(&mut self.draft.write()) = bytes).is_some()
        };
        let text = Signal::derive(move || bytes.get().div_ceil(MEGABYTE).to_string());
        input(label, "", None, text, Box::new(write))
    }

    pub fn switch(self, label: &'static str, lens: Lens<bool>) -> AnyView {
        checkbox(label.into_any(), self.get(lens).into(), move |on| {
            *lens(&mut self.draft.write()) = on
        })
    }

    pub fn select<T>(
        self,
        label: &'static str,
        options: Vec<(T, &'static str)>,
        lens: Lens<T>,
        then: impl Fn() + 'static,
    ) -> AnyView
    where
        T: Copy + PartialEq + Send + Sync + 'static,
    {
        let value = self.get(lens);
        let (values, names): (Vec<_>, Vec<_>) = options.into_iter().unzip();
        let known = values.clone();
        let chosen = Signal::derive(move || known.iter().position(|known| *known == value.get()));
        let choose = move |index: usize| {
            *lens(&mut self.draft.write()) = values[index];
            then();
        };
        select(label, names, chosen, Box::new(choose))
    }
}

/// `write` says whether it could read the text. `suggestions` is the id of a `datalist`.
pub fn input(
    label: &'static str,
    example: &str,
    suggestions: Option<&'static str>,
    text: Signal<String>,
    write: Box<dyn Fn(&str) -> bool>,
) -> AnyView {
    let changed = move |event| {
        let input = event_target::<HtmlInputElement>(&event);
        input.set_custom_validity(if write(input.value().trim()) {
            ""
        } else {
            "Enter a number in plain digits."
        });
        input.report_validity();
    };
    let input = view! { <input type="text" spellcheck="false" placeholder=example.to_owned() list=suggestions prop:value=text on:change=changed /> };
    field(label, input.into_any())
}

fn select(
    label: &'static str,
    names: Vec<&'static str>,
    chosen: Signal<Option<usize>>,
    choose: Box<dyn Fn(usize)>,
) -> AnyView {
    let option = |(index, name): (usize, &'static str)| {
        view! { <option value=index prop:selected=move || chosen.get() == Some(index)>{name}</option> }.into_any()
    };
    let changed = move |event| {
        if let Ok(index) = event_target_value(&event).parse() {
            choose(index);
        }
    };
    field(label, view! { <select on:change=changed>{all(names.into_iter().enumerate().map(option))}</select> }.into_any())
}
