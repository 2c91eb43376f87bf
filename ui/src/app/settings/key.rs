//! A key goes one way, to the backend: the window only ever learns where it is kept.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ReadKeyStatus, SaveKey},
    settings::{KeyName, KeySource, TypedKey},
};

use crate::app::bridge::{Reply, call};
use crate::app::load::load;
use crate::app::state::use_state;
use crate::app::widgets::{all, button, field, group, maybe, toggle, warning, when};

#[derive(Clone, Copy, Default)]
pub struct KeyInput {
    typed: RwSignal<String>,
    this_run_only: RwSignal<bool>,
    stored: Trigger,
}

impl KeyInput {
    /// A key that was typed for one service must never be saved for another.
    pub fn clear(self) {
        self.typed.try_set(String::new());
    }

    pub fn typed(self) -> Option<TypedKey> {
        let key = self.typed.read_untracked().trim().to_owned();
        (!key.is_empty()).then_some(TypedKey(key))
    }

    pub fn store(self, name: Option<KeyName>) -> impl Future<Output = Reply<()>> {
        let (key, this_run_only) = (self.typed(), self.this_run_only.get_untracked());
        async move {
            if let Some(name) = name.filter(|_| key.is_some()) {
                call(SaveKey { name, key, this_run_only }).await?;
                self.clear();
                self.stored.notify();
            }
            Ok(())
        }
    }

    pub fn view(self, name: KeyName, is_needed: bool) -> AnyView {
        let state = use_state();
        let name = StoredValue::new(name);
        let status = load(move || {
            self.stored.track();
            state.settings.track();
            Some(ReadKeyStatus { name: name.get_value() })
        });
        let source = move || status.value().and_then(|status| status.source);
        let placeholder = move || match source() {
            Some(KeySource::Environment) => "Taken from the environment",
            Some(KeySource::ThisRun) => "Held until PiDesk quits",
            Some(KeySource::Keyring) => "Saved in the system keyring",
            None if is_needed => "Paste your key",
            None => "Only if the server wants one",
        };
        let forget = move || {
            let name = name.get_value();
            state.attempt(async move {
                call(SaveKey {
                    name,
                    key: None,
                    this_run_only: source() == Some(KeySource::ThisRun),
                })
                .await?;
                self.stored.notify();
                Ok(())
            });
        };
        let input = view! { <input type="password" autocomplete="off" placeholder=placeholder bind:value=self.typed /> }.into_any();
        let can_forget = move || matches!(source(), Some(KeySource::ThisRun | KeySource::Keyring));
        all([
            group(
                "with-button",
                [field("API key", input), when(can_forget, move || button("Forget", forget))],
            ),
            status.show_once_loaded(move |status| {
                if status.keyring_problem.is_some() {
                    self.this_run_only.set(true);
                }
                maybe(status.keyring_problem.map(warning))
            }),
            when(
                move || !self.typed.read().is_empty(),
                move || toggle("Keep it for this run only", self.this_run_only),
            ),
        ])
    }
}
