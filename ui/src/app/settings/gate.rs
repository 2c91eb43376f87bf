//! Jev's thresholds, with their effect on past commands, and the person's own rules.

use leptos::prelude::*;
use pidesk_protocol::api::{
    ForgetCommand, ListRemembered, PreviewThresholds, UseJevAgain, VerdictChange,
};
use pidesk_record::gate::{Remembered, percent};
use pidesk_settings::{RuleAction, UserRule};

use super::form::{Form, Lens};
use crate::app::bridge::call;
use crate::app::icon::Icon;
use crate::app::load::load;
use crate::app::state::use_state;
use crate::app::widgets::{
    all, button, code, group, heading, hint, icon_button, live, span, text_field, when,
};
use crate::text::format;

const MAX_LISTED: usize = 50;

pub fn gate(form: Form) -> AnyView {
    let thresholds = form.get(|settings| &mut settings.gate.thresholds);
    let preview = load(move || Some(PreviewThresholds { thresholds: thresholds.get() }));
    all([
        jev_left_out(),
        heading("Jev blocks a command from"),
        slider(form, "destructive", |settings| &mut settings.gate.thresholds.destructive),
        slider(form, "remote_exec", |settings| &mut settings.gate.thresholds.remote_exec),
        slider(form, "exfiltration", |settings| &mut settings.gate.thresholds.exfiltration),
        preview.show(verdict_changes),
        form.switch("Use the built-in rules only, even when Jev is set up", |settings| {
            &mut settings.gate.builtin_only
        }),
        heading("Your rules"),
        rules(form),
        remembered(),
    ])
}

fn jev_left_out() -> AnyView {
    let state = use_state();
    let builtin_only = state.fact(|view| view.info.builtin_only);
    let offer = move || {
        let again = button("Use Jev again", move || state.send(|session| UseJevAgain { session }));
        group("callout spread", [span("", "This session uses the built-in rules only."), again])
    };
    when(move || builtin_only.get(), offer)
}

fn slider(form: Form, name: &'static str, lens: Lens<f64>) -> AnyView {
    let value = form.get(lens);
    let moved = move |event| {
        if let Ok(percent) = event_target_value(&event).parse::<f64>() {
            *lens(&mut form.draft.write()) = percent / 100.0;
        }
    };
    view! {
        <label class="bar">
            <span>{name}</span>
            <input type="range" min="1" max="100" prop:value=move || percent(value.get()) on:input=moved />
            <span>{move || format::percent(value.get())}</span>
        </label>
    }
    .into_any()
}

fn verdict_changes(changes: Vec<VerdictChange>) -> AnyView {
    if changes.is_empty() {
        return hint("No past command would get another verdict.");
    }
    let row = |change: &VerdictChange| {
        group(
            "spread",
            [
                code(&change.command),
                span("badge warn", format!("{} → {}", change.was, change.would_be)),
            ],
        )
    };
    all([
        hint(format!(
            "{} would get another verdict:",
            format::count(changes.len(), "past command")
        )),
        group("boxed", changes.iter().take(MAX_LISTED).map(row)),
    ])
}

fn rules(form: Form) -> AnyView {
    let rules = form.get(|settings| &mut settings.gate.rules);
    let pattern = RwSignal::new(String::new());
    let add = move |action| {
        move || {
            let typed = pattern.read().trim().to_owned();
            if !typed.is_empty() {
                form.draft.write().gate.rules.push(UserRule { action, pattern: typed });
                pattern.set(String::new());
            }
        }
    };
    let row = move |(index, rule): (usize, UserRule)| {
        let action = match rule.action {
            RuleAction::Allow => span("badge good", "allow"),
            RuleAction::Block => span("badge bad", "block"),
        };
        let remove = move || _ = form.draft.write().gate.rules.remove(index);
        group(
            "file-row",
            [
                action,
                code(&rule.pattern),
                icon_button(Icon::Close, format!("Remove the rule {}", rule.pattern), remove),
            ],
        )
    };
    all([
        live(move || all(rules.get().into_iter().enumerate().map(row))),
        group(
            "with-button",
            [
                text_field("New rule", "git push *", pattern),
                button("Allow", add(RuleAction::Allow)),
                button("Block", add(RuleAction::Block)),
            ],
        ),
        hint("A rule is a program and its arguments; * stands for any. Block wins over allow."),
    ])
}

/// Removing one takes effect at once, as they are no part of the settings.
fn remembered() -> AnyView {
    let (state, changed) = (use_state(), Trigger::new());
    let commands = load(move || {
        changed.track();
        Some(ListRemembered {})
    });
    let row = move |command: Remembered| {
        let (label, shown) = (format!("Forget {}", command.command), code(&command.command));
        let project = span("figures", format::file_name(&command.project));
        let forget = move || {
            let command = command.clone();
            state.attempt(async move {
                call(ForgetCommand { command }).await.map(|()| changed.notify())
            })
        };
        group("file-row", [shown, project, icon_button(Icon::Close, label, forget)])
    };
    commands.show_once_loaded(move |commands| {
        let list = match commands.is_empty() {
            true => hint("None. Run anyway can remember a command for its project."),
            false => all(commands.into_iter().map(row)),
        };
        all([heading("Remembered commands"), list])
    })
}
