//! Extra headers: their names are settings, and their values are kept as keys are.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ReadKeyStatus, SaveKey},
    settings::{KeyName, TypedKey, header_variable},
};
use pidesk_settings::ModelSettings;

use super::form::{Form, input};
use crate::app::bridge::{Reply, call};
use crate::app::widgets::{all, field, group, hint, live};

/// The values that were typed, by name.
#[derive(Clone, Copy, Default)]
pub struct HeaderInputs(RwSignal<Vec<(String, TypedKey)>>);

impl HeaderInputs {
    pub fn clear(self) {
        self.0.try_set(Vec::new());
    }

    pub fn typed(self, model: &ModelSettings) -> Vec<(String, TypedKey)> {
        let mut typed = self.0.get_untracked();
        typed.retain(|(name, value)| model.headers.contains(name) && !value.0.trim().is_empty());
        typed
    }

    pub fn store(self, model: &ModelSettings) -> impl Future<Output = Reply<()>> + use<> {
        let (typed, address) = (self.typed(model), model.address().unwrap_or_default().to_owned());
        async move {
            for (name, value) in typed {
                let name = KeyName::Header { address: address.clone(), name };
                let status = call(ReadKeyStatus { name: name.clone() }).await?;
                let this_run_only = status.keyring_problem.is_some();
                call(SaveKey { name, key: Some(value), this_run_only }).await?;
            }
            Ok(())
        }
    }

    fn value_field(self, name: String) -> AnyView {
        let placeholder = format!("As saved, or from {}", header_variable(&name));
        let label = format!("Value of {name}");
        let typed = self.0.read_untracked().iter().find(|it| it.0 == name).map(|it| it.1.0.clone());
        let keep = move |event| {
            let mut typed = self.0.write();
            typed.retain(|(other, _)| *other != name);
            typed.push((name.clone(), TypedKey(event_target_value(&event))));
        };
        let input = view! { <input type="password" autocomplete="off" placeholder=placeholder prop:value=typed.unwrap_or_default() on:input=keep /> };
        field(label, input.into_any())
    }
}

pub fn headers(form: Form) -> AnyView {
    let names = form.get(|settings| &mut settings.model.headers);
    let write = move |text: &str| {
        let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
        form.draft.write().model.headers = names.map(Into::into).collect();
        true
    };
    let text = Signal::derive(move || names.get().join(", "));
    all([
        input("Names of extra headers", "anthropic-workspace-id", None, text, Box::new(write)),
        live(move || group("pair", names.get().into_iter().map(|it| form.headers.value_field(it)))),
        hint("A header's value goes to the keyring, for this address alone."),
    ])
}
