//! The ways to a first model, on the first-run screen.

use leptos::prelude::*;
use pidesk_protocol::{
    api::ListModelSources,
    offers::{BuiltIn, ModelSource},
};
use pidesk_record::provider::Provider;
use pidesk_settings::provider::Specified;

use super::{built_in, make_default, sign_in::sign_in};
use crate::app::dialogs::Dialog;
use crate::app::load::load;
use crate::app::settings::Section;
use crate::app::state::{State, use_state};
use crate::app::widgets::{all, button, group, heading, hint, live, maybe};

/// Of a server with more, the rest are in the picker.
const MODELS_SHOWN: usize = 4;

pub fn ways() -> AnyView {
    let state = use_state();
    let sources = load(|| Some(ListModelSources {}));
    let found = live(move || {
        let sources = sources.value().unwrap_or_default().into_iter();
        all(sources.map(|source| maybe(already_here(state, source))))
    });
    let built_in = built_in::offers(
        |model| model.is_recommended || model.is_downloaded,
        move |choice| state.attempt(make_default(state, choice)),
    );
    let enter_key = move || state.show_on_top(Dialog::Settings(Section::Model));
    group(
        "ways",
        [
            found,
            way("On this computer, with no key", BuiltIn::CAVEAT, built_in),
            way(
                "Hosted",
                "Stronger, and paid by use. What the agent reads goes to the provider.",
                group("actions", [sign_in(drop), button("Enter a key or an address", enter_key)]),
            ),
        ],
    )
}

/// A server that is running, or a provider whose key is in the environment or the keyring.
fn already_here(state: State, source: ModelSource) -> Option<AnyView> {
    let (about, names) = match source.provider.spec().default_model {
        _ if source.provider == Provider::Local || source.models.is_empty() => return None,
        Some(default) => ("Its key is already here.", vec![default]),
        None => ("It is already running.", source.models.iter().map(|it| &*it.id).collect()),
    };
    let buttons = names.into_iter().take(MODELS_SHOWN).map(|name| {
        let choice = source.choice(name);
        button(format!("Use {name}"), move || state.attempt(make_default(state, choice.clone())))
    });
    Some(way(&source.name, about, group("actions", buttons)))
}

fn way(name: &str, about: &str, controls: AnyView) -> AnyView {
    group("way", [group("", [heading(name), hint(about)]), controls])
}
