//! The settings dialog.

mod connection;
mod connector_input;
mod connectors;
mod form;
mod gate;
mod headers;
mod jev;
mod key;
mod limits;
mod model;

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ReadSettings, SaveSettings},
    settings::SettingsView,
};

use self::form::Form;
use super::bridge::call;
use super::dialogs::{Size, close_button, modal};
use super::load::load;
use super::state::use_state;
use super::widgets::{all, choices, group, live, maybe, primary, span, switch, warning, when};

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    Model,
    Jev,
    Gate,
    Connectors,
    Limits,
    Sandbox,
    Workspace,
}

const SECTIONS: [(Section, &str); 7] = [
    (Section::Model, "Model"),
    (Section::Jev, "Jev"),
    (Section::Gate, "Gate"),
    (Section::Connectors, "Connectors"),
    (Section::Limits, "Limits"),
    (Section::Sandbox, "Sandbox"),
    (Section::Workspace, "Workspace"),
];

pub fn settings(section: Section) -> AnyView {
    let state = use_state();
    let section = RwSignal::new(section);
    let form = Form::default();
    let saving = RwSignal::new(false);
    // Read afresh, since settings.toml may have been edited by hand.
    let stored = load(|| Some(ReadSettings {}));
    let save = move || {
        if !form.is_valid() {
            return;
        }
        let (settings, keys) = (form.draft.get(), form.store_keys());
        state.attempt_once(saving, async move {
            // A key is saved for the address in the saved settings, so those come first.
            call(SaveSettings { settings }).await?;
            keys.await?;
            state.settings_changed(call(ReadSettings {}).await?);
            state.close_dialog();
            state.confirm("Settings saved");
            Ok(())
        });
    };
    let folder = live(move || {
        maybe(
            stored
                .value()
                .map(|stored| span("hint start", format!("Kept in {}", stored.data_folder))),
        )
    });
    modal(
        Size::Large,
        "Settings",
        [stored.show(move |stored| sections(stored, form, section))],
        [
            folder,
            close_button("Cancel"),
            when(move || stored.value().is_some(), move || primary("Save", save)),
        ],
    )
}

/// Names those of the environment's `variables` that win over this section's settings.
fn overridden(section: Section, variables: &[String]) -> AnyView {
    let prefixes: &[&str] = match section {
        Section::Model => &["PI_", "CLOUDFLARE_"],
        Section::Jev => &["TYPESAFE_", "CLOUDFLARE_", "JEV_", "PIDESK_JEV_"],
        Section::Sandbox => &["DOCKER_", "PIDESK_FILES", "PIDESK_IMAGE", "PIDESK_BUILD_"],
        Section::Gate | Section::Connectors | Section::Limits | Section::Workspace => &[],
    };
    let mut names = variables.to_vec();
    names.retain(|name| prefixes.iter().any(|prefix| name.starts_with(prefix)));
    maybe((!names.is_empty()).then(|| {
        warning(format!("Set in the environment, which wins over these: {}", names.join(", ")))
    }))
}

fn sections(stored: SettingsView, form: Form, section: RwSignal<Section>) -> AnyView {
    form.draft.set(stored.saved);
    let overridden = live(move || overridden(section.get(), &stored.overridden_by));
    let fields = switch(move || {
        let render = match section.get() {
            Section::Model => model::model,
            Section::Jev => jev::jev,
            Section::Gate => gate::gate,
            Section::Connectors => connectors::connectors,
            Section::Limits => limits::limits,
            Section::Sandbox => limits::sandbox,
            Section::Workspace => limits::workspace,
        };
        untrack(|| render(form))
    });
    let fields = view! { <form node_ref=form.element on:submit=|event| event.prevent_default()>{all([overridden, fields])}</form> };
    group("settings", [choices("Section", section, &SECTIONS), fields.into_any()])
}
