//! The route to Jev.

use leptos::prelude::*;
use pidesk_protocol::{api::TestJev, settings::KeyName};
use pidesk_settings::{JevRoute, JevSettings};

use super::connection::connection_test;
use super::form::Form;
use crate::app::widgets::{all, group, live, maybe, prose};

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
        connection_test(form, |form| {
            let mut draft = form.draft.get();
            draft.jev.inherit_account(&draft.model);
            TestJev { settings: draft.jev, key: form.typed_jev_key() }
        }),
    ])
}
