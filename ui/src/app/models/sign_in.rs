//! Sign in with OpenRouter.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{BeginSignIn, CancelSignIn, FinishSignIn, ReadSettings},
    settings::KeySource,
};
use pidesk_settings::Settings;

use crate::app::actions;
use crate::app::bridge::{self, call};
use crate::app::state::use_state;
use crate::app::widgets::{button, group, live, quiet, spinner};

/// `signed_in` is given the settings as they were then saved.
pub fn sign_in(signed_in: impl Fn(Settings) + Copy + Send + 'static) -> AnyView {
    let state = use_state();
    let (waiting, page) = (RwSignal::new(false), StoredValue::new(String::new()));
    let begin = move || {
        state.attempt_once(waiting, async move {
            let address = call(BeginSignIn {}).await?;
            page.try_set_value(address.clone());
            // If no browser starts, the link can still be copied into one.
            state.attempt(async move { bridge::open_link(&address).await });
            let status = call(FinishSignIn {}).await?;
            let settings = call(ReadSettings {}).await?;
            signed_in(settings.saved.clone());
            state.settings_changed(settings);
            state.confirm(match status.source {
                Some(KeySource::ThisRun) => "Signed in until PiDesk quits: there is no keyring",
                Some(KeySource::Environment) => "Signed in, but a key in the environment wins",
                Some(KeySource::Keyring) | None => "Signed in with OpenRouter",
            });
            Ok(())
        });
    };
    live(move || match waiting.get() {
        false => group("actions", [button("Sign in with OpenRouter", begin)]),
        true => group(
            "actions",
            [
                spinner("Waiting for the browser…"),
                quiet("Copy link", move || actions::copy(state, page.get_value())),
                quiet("Cancel sign-in", move || state.attempt(call(CancelSignIn {}))),
            ],
        ),
    })
}
