//! The model and Jev.

use leptos::prelude::*;
use pidesk_protocol::api::{FindLocalServers, ListModels, Query, TestJev, TestModel};
use pidesk_protocol::jev::{JevRoute, JevSettings};
use pidesk_protocol::model::{LocalServer, ModelSettings, Provider, ThinkingLevel};
use pidesk_protocol::settings::KeyName;

use super::form::{Form, input};
use crate::app::bridge::call;
use crate::app::load::load;
use crate::app::state::use_state;
use crate::app::widgets::{
    all, button, checkbox, fold, group, heading, hint, live, maybe, problem, prose, span, spinner,
    success,
};
use crate::text::format;

const MODEL_LIST_ID: &str = "known-models";

pub fn model(form: Form) -> AnyView {
    let provider = form.get(|settings| &mut settings.model.provider);
    let providers = [(None, "Choose…")]
        .into_iter()
        .chain(Provider::ALL.map(|provider| (Some(provider), provider.label())));
    // An address or a model of the last provider would send the new one's key to the wrong place.
    let start_afresh = move || {
        form.model_key.clear();
        let model = &mut form.draft.write().model;
        *model = ModelSettings {
            provider: model.provider,
            thinking: model.thinking,
            ..ModelSettings::default()
        };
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
            maybe(provider.get().map(|provider| untrack(|| provider_fields(form, provider))))
        }),
    ])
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
    let address = provider.default_base_url().unwrap_or("http://localhost:8080/v1");
    let levels = ThinkingLevel::ALL.map(|level| (level, level.as_str())).into();
    let rarely_needed = move || {
        let images =
            vec![(None, "As known for the model"), (Some(true), "Yes"), (Some(false), "No")];
        group(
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
        )
    };
    all([
        maybe(cloudflare),
        form.model_key.view(KeyName::Model(provider), provider.needs_key()),
        share_key_with_jev(form, provider),
        model_name(form, provider),
        group(
            "pair",
            [
                form.required("Address, up to /v1", address, |settings| {
                    &mut settings.model.base_url
                }),
                form.select("Thinking", levels, |settings| &mut settings.model.thinking, || ()),
            ],
        ),
        fold(span("", "More about the model"), rarely_needed),
        connection_test(form, |form| TestModel {
            settings: form.draft.get().model,
            key: form.model_key.typed(),
        }),
    ])
}

fn model_name(form: Form, provider: Provider) -> AnyView {
    let state = use_state();
    let (models, listing) = (RwSignal::new(Vec::<String>::new()), RwSignal::new(false));
    let list = move || {
        let (settings, key) = (form.draft.get().model, form.model_key.typed());
        state.attempt_once(listing, async move {
            let listed = call(ListModels { settings, key }).await?;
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
        provider.default_model().unwrap_or_default(),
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
    let server = move |server: LocalServer| {
        let models = server.models.iter().map(|model| {
            let chosen = ModelSettings {
                provider: Some(server.provider),
                base_url: server.base_url.clone(),
                model: model.id.clone(),
                context_window: model.context_window,
                ..ModelSettings::default()
            };
            button(&model.id, move || {
                form.model_key.clear();
                form.draft.write().model = chosen.clone();
                searches.set(0);
            })
        });
        let none = server.models.is_empty().then(|| hint("It has no model yet."));
        group(
            "callout",
            [
                heading(format!("{} at {}", server.name, server.base_url)),
                group("actions", models.chain(none)),
            ],
        )
    };
    load(|| Some(FindLocalServers {})).show(move |servers| match servers.is_empty() {
        true => hint("No Ollama, LM Studio or llama.cpp server answered on this computer."),
        false => all(servers.into_iter().map(server)),
    })
}

pub fn jev(form: Form) -> AnyView {
    let route = form.get(|settings| &mut settings.jev.route);
    let routes = [(None, "None: built-in rules only")]
        .into_iter()
        .chain(JevRoute::ALL.map(|route| (Some(route), route.label())));
    let start_afresh = move || {
        form.jev_key.clear();
        let jev = &mut form.draft.write().jev;
        *jev = JevSettings { route: jev.route, ..JevSettings::default() };
    };
    all([
        prose(
            "Jev is a decision model that gives probabilities. It judges each command beside the built-in rules, and Pi can ask it questions.",
        ),
        form.select("Route", routes.collect(), |settings| &mut settings.jev.route, start_afresh),
        live(move || maybe(route.get().map(|route| untrack(|| route_fields(form, route))))),
    ])
}

fn route_fields(form: Form, route: JevRoute) -> AnyView {
    let cloudflare = (route == JevRoute::Cloudflare).then(|| {
        group(
            "pair",
            [
                form.required("Account id", "As for the model", |settings| {
                    &mut settings.jev.cloudflare_account_id
                }),
                form.required("Gateway id", "As for the model", |settings| {
                    &mut settings.jev.cloudflare_gateway_id
                }),
            ],
        )
    });
    all([
        maybe(cloudflare),
        form.jev_key.view(KeyName::Jev(route), route.needs_key()),
        group(
            "pair",
            [
                form.required(
                    "Address, without /v1",
                    route.default_base_url().unwrap_or_default(),
                    |settings| &mut settings.jev.base_url,
                ),
                form.required("Model version", route.default_model(), |settings| {
                    &mut settings.jev.model
                }),
            ],
        ),
        connection_test(form, |form| TestJev {
            settings: form.draft.get().jev,
            key: form.typed_jev_key(),
        }),
    ])
}

fn connection_test<Q: Query<Reply = String> + 'static>(
    form: Form,
    request: fn(Form) -> Q,
) -> AnyView {
    let state = use_state();
    let (testing, outcome) = (RwSignal::new(false), RwSignal::new(None));
    let test = move || {
        let request = request(form);
        state.attempt_once(testing, async move {
            outcome.try_set(Some(call(request).await));
            Ok(())
        });
    };
    let result = live(move || match outcome.get() {
        _ if testing.get() => spinner("Testing…"),
        Some(Ok(model)) => success(format!("It works: {model} answered.")),
        Some(Err(error)) => problem(error.message),
        None => ().into_any(),
    });
    all([group("actions", [button("Test connection", test)]), result])
}
