//! The model of one session, from all that can be used now.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ListModelSources, PickModel},
    offers::{BuiltIn, ModelInfo, ModelSource},
};
use pidesk_record::model::ModelChoice;
use pidesk_settings::provider::Specified;

use super::built_in;
use crate::app::bridge::call;
use crate::app::browser;
use crate::app::dialogs::{Dialog, Size, close_button, modal};
use crate::app::load::load;
use crate::app::settings::Section;
use crate::app::state::{State, use_state};
use crate::app::widgets::{
    all, button, empty, fold, group, heading, hint, maybe, span, warning, when,
};
use crate::text::format;

const SEARCH_ID: &str = "model-search";
/// OpenRouter alone has hundreds, and the providers after it should stay within reach.
const ROWS_FOR_A_SOURCE: usize = 30;

pub fn picker() -> AnyView {
    let state = use_state();
    let (sources, search) = (load(|| Some(ListModelSources {})), RwSignal::new(String::new()));
    let list = sources.show(move |sources| {
        let sections: Vec<_> =
            sources.iter().filter_map(|it| section(state, it, &search.read())).collect();
        match (sections.is_empty(), sources.is_empty()) {
            (_, true) => empty(
                "No model can be used yet. Download a built-in one, or add a key in Settings.",
            ),
            (true, _) => empty("No model matches. Any other name can be typed in Settings."),
            _ => all(sections),
        }
    });
    let pick_first = move |event: leptos::ev::KeyboardEvent| {
        let sources = sources.value().filter(|_| event.key() == "Enter").unwrap_or_default();
        let first =
            |it: &ModelSource| Some(it.choice(&matching(state, it, &search.read()).first()?.id));
        if let Some(choice) = sources.iter().find_map(first) {
            event.prevent_default();
            pick(state, Some(choice));
        }
    };
    let field = view! {
        <input id=SEARCH_ID type="search" aria-label="Search the models" placeholder="Search the models" bind:value=search on:keydown=pick_first />
    };
    browser::focus(SEARCH_ID);
    let downloads = move || {
        let offers = built_in::offers(|_| true, move |choice| pick(state, Some(choice)));
        all([hint(BuiltIn::CAVEAT), offers])
    };
    let is_picked = state.fact(|view| view.info.model.is_some());
    let follow = when(
        move || is_picked.get(),
        move || button("Follow the settings", move || pick(state, None)),
    );
    modal(
        Size::Large,
        "Model for this session",
        [
            field.into_any(),
            group("log models", [list]),
            fold(span("", "Built-in models"), downloads),
        ],
        [
            group("start", [follow]),
            button("Model settings", move || state.show(Dialog::Settings(Section::Model))),
            close_button("Close"),
        ],
    )
}

fn pick(state: State, choice: Option<ModelChoice>) {
    let session = state.session();
    state.attempt(async move {
        call(PickModel { session: session?, choice }).await?;
        state.close_dialog();
        Ok(())
    });
}

fn is_in_use(state: State, source: &ModelSource, model: &ModelInfo) -> bool {
    let view = state.view.read_untracked();
    view.as_ref().and_then(|view| view.model.as_ref()).is_some_and(|used| {
        (used.provider, &used.model) == (source.provider, &model.id)
            && (source.base_url.is_none() || source.base_url == used.base_url)
    })
}

/// The models with every word of `search`: the one in use first, then the provider's default.
fn matching<'a>(state: State, source: &'a ModelSource, search: &str) -> Vec<&'a ModelInfo> {
    let search = search.to_lowercase();
    let matches = |model: &&ModelInfo| {
        let name = format!("{} {}", source.name, model.id).to_lowercase();
        search.split_whitespace().all(|word| name.contains(word))
    };
    let mut models: Vec<_> = source.models.iter().filter(matches).collect();
    let default = source.provider.spec().default_model;
    models.sort_by_key(|it| {
        (it.id != search.trim(), !is_in_use(state, source, it), Some(&*it.id) != default)
    });
    models
}

fn section(state: State, source: &ModelSource, search: &str) -> Option<AnyView> {
    let models = matching(state, source, search);
    if models.is_empty() && (source.problem.is_none() || !search.trim().is_empty()) {
        return None;
    }
    let row = |model: &&ModelInfo| {
        let (choice, in_use) = (source.choice(&model.id), is_in_use(state, source, model));
        view! {
            <button type="button" class="quiet" on:click=move |_| pick(state, Some(choice.clone()))>
                <code>{model.id.clone()}</code>
                {maybe(in_use.then(|| span("badge accent", "in use")))}
                {span("hint", model.summary())}
            </button>
        }
        .into_any()
    };
    let more = models.len().saturating_sub(ROWS_FOR_A_SOURCE);
    Some(all([
        heading(&source.name),
        maybe(source.problem.clone().map(warning)),
        all(models.iter().take(ROWS_FOR_A_SOURCE).map(row)),
        maybe((more > 0).then(|| hint(format!("Search to see {}.", format::count(more, "other"))))),
    ]))
}
