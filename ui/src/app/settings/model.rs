//! The chat model.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{FindLocalServers, ListModels, TestModel},
    offers::{BuiltIn, ModelSource},
    settings::KeyName,
};
use pidesk_record::{model::ModelChoice, provider::Provider};
use pidesk_settings::{JevRoute, JevSettings, Settings, ThinkingLevel, provider::Specified};

use super::connection::connection_test;
use super::form::{Form, input};
use super::headers::headers;
use crate::app::bridge::call;
use crate::app::load::load;
use crate::app::models::{built_in, sign_in::sign_in};
use crate::app::state::use_state;
use crate::app::widgets::{all, button, checkbox, fold, group, heading, hint, live, maybe, span};
use crate::text::format;

const MODEL_LIST_ID: &str = "known-models";

pub fn model(form: Form) -> AnyView {
    let provider = form.get(|settings| &mut settings.model.provider);
    let providers = [(None, "Choose…")]
        .into_iter()
        .chain(Provider::ALL.map(|provider| (Some(provider), provider.label())));
    // An address or a model of the last provider would send the new one's key to the wrong place.
    let start_afresh = move || {
        form.clear_model_secrets();
        let model = &mut form.draft.write().model;
        *model = model.for_provider(model.provider);
    };
    let searches = RwSignal::new(0);
    all([
        group(
            "with-button",
            [
                form.select(
                    "Provider",
                    providers.collect(),
                    |settings| &mut settings.model.provider,
                    start_afresh,
                ),
                button("Find a local server", move || *searches.write() += 1),
            ],
        ),
        live(move || maybe((searches.get() > 0).then(|| local_servers(form, searches)))),
        live(move || {
            maybe(provider.get().map(|provider| match provider {
                Provider::Local => untrack(|| built_in_fields(form)),
                _ => untrack(|| provider_fields(form, provider)),
            }))
        }),
    ])
}

fn built_in_fields(form: Form) -> AnyView {
    let choose = move |choice: ModelChoice| {
        form.draft.try_update(|settings| settings.model = settings.model.for_choice(&choice));
    };
    all([
        hint(BuiltIn::CAVEAT),
        built_in::offers(|_| true, choose),
        form.required(
            "Model, or the path of a GGUF file",
            "The best that is downloaded",
            |settings| &mut settings.model.model,
        ),
        group(
            "pair",
            [
                thinking(form),
                form.optional("Context window, in tokens", "As suits the model", |settings| {
                    &mut settings.model.context_window
                }),
                form.required("Free its memory when idle for, in seconds", "", |settings| {
                    &mut settings.local.idle_seconds
                }),
            ],
        ),
        model_test(form),
    ])
}

fn thinking(form: Form) -> AnyView {
    let levels = ThinkingLevel::ALL.map(|level| (level, level.as_str())).into();
    form.select("Thinking", levels, |settings| &mut settings.model.thinking, || ())
}

fn model_test(form: Form) -> AnyView {
    connection_test(form, |form| TestModel {
        settings: form.draft.get().model,
        typed: form.typed_for_model(),
    })
}

fn provider_fields(form: Form, provider: Provider) -> AnyView {
    let cloudflare = (provider == Provider::Cloudflare).then(|| {
        group(
            "pair",
            [
                form.required("Account id", "", |settings| {
                    &mut settings.model.cloudflare_account_id
                }),
                form.required("Gateway id", "default", |settings| {
                    &mut settings.model.cloudflare_gateway_id
                }),
            ],
        )
    });
    let address = provider.spec().address.unwrap_or(match provider {
        Provider::Azure => "https://RESOURCE.openai.azure.com/openai/v1",
        _ => "http://localhost:8080/v1",
    });
    let signed_in = move |saved: Settings| {
        form.clear_model_secrets();
        form.draft.try_update(|draft| {
            draft.model.base_url = saved.model.base_url;
            if draft.jev.route.is_none() {
                draft.jev = saved.jev;
            }
        });
    };
    let rarely_needed = move || {
        let images =
            vec![(None, "As known for the model"), (Some(true), "Yes"), (Some(false), "No")];
        let limits = group(
            "pair",
            [
                form.optional("Context window, in tokens", "As known for the model", |settings| {
                    &mut settings.model.context_window
                }),
                form.optional("Longest reply, in tokens", "As known for the model", |settings| {
                    &mut settings.model.max_output_tokens
                }),
                form.select("Sees images", images, |settings| &mut settings.model.images, || ()),
            ],
        );
        group("more", [limits, headers(form)])
    };
    all([
        maybe(cloudflare),
        maybe((provider == Provider::Openrouter).then(|| sign_in(signed_in))),
        form.model_key.view(KeyName::Model(provider), provider.spec().is_hosted),
        share_key_with_jev(form, provider),
        model_name(form, provider),
        group(
            "pair",
            [
                form.required("Address, up to /v1", address, |settings| {
                    &mut settings.model.base_url
                }),
                thinking(form),
            ],
        ),
        fold(span("", "More about the model"), rarely_needed),
        model_test(form),
    ])
}

fn model_name(form: Form, provider: Provider) -> AnyView {
    let state = use_state();
    let (models, listing) = (RwSignal::new(Vec::<String>::new()), RwSignal::new(false));
    let list = move || {
        let (settings, typed) = (form.draft.get().model, form.typed_for_model());
        state.attempt_once(listing, async move {
            let listed = call(ListModels { settings, typed }).await?;
            state.confirm(format!(
                "Found {}. Type in the field to choose one.",
                format::count(listed.len(), "model")
            ));
            models.try_set(listed.into_iter().map(|model| model.id).collect());
            Ok(())
        });
    };
    let write = move |name: &str| {
        form.draft.write().model.model = name.to_owned();
        true
    };
    let name = form.get(|settings| &mut settings.model.model).into();
    let field = input(
        "Model",
        provider.spec().default_model.unwrap_or_default(),
        Some(MODEL_LIST_ID),
        name,
        Box::new(write),
    );
    let options = live(move || {
        all(models.get().into_iter().map(|name| view! { <option value=name></option> }.into_any()))
    });
    group(
        "with-button",
        [
            field,
            button("List models", list),
            view! { <datalist id=MODEL_LIST_ID>{options}</datalist> }.into_any(),
        ],
    )
}

fn share_key_with_jev(form: Form, provider: Provider) -> AnyView {
    let route = match provider {
        Provider::Cloudflare => JevRoute::Cloudflare,
        Provider::Openrouter => JevRoute::Openrouter,
        _ => return ().into_any(),
    };
    let shared = Signal::derive(move || form.draft.read().jev.route == Some(route));
    checkbox(
        "Use this key for Jev too, as the gate's second judge".into_any(),
        shared,
        move |share| {
            form.jev_key.clear();
            form.draft.write().jev =
                JevSettings { route: share.then_some(route), ..JevSettings::default() };
        },
    )
}

fn local_servers(form: Form, searches: RwSignal<u32>) -> AnyView {
    let server = move |server: ModelSource| {
        let models = server.models.iter().map(|model| {
            let chosen = server.choice(&model.id);
            button(&model.id, move || {
                form.clear_model_secrets();
                form.draft.update(|draft| draft.model = draft.model.for_choice(&chosen));
                searches.set(0);
            })
        });
        let none = server.models.is_empty().then(|| hint("It has no model yet."));
        group("callout", [heading(&server.name), group("actions", models.chain(none))])
    };
    load(|| Some(FindLocalServers {})).show(move |servers| match servers.is_empty() {
        true => hint("No Ollama, LM Studio or llama.cpp server answered on this computer."),
        false => all(servers.into_iter().map(server)),
    })
}
