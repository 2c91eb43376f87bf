//! The card of a call to a connector: where it goes, all that it carries, and the person's say.

use leptos::prelude::*;
use pidesk_protocol::api::{AskBeforeCalls, Decide};
use pidesk_record::{
    connectors::{ConnectorCall, ToolVersion},
    entry::{CallStatus, Choice, Grant, Requested, Seq},
    steps::Step,
};

use crate::app::calls::{arguments, read_only_hint};
use crate::app::state::use_state;
use crate::app::widgets::{
    all, button, fold, group, heading, hint, maybe, primary, quiet, span, terminal, when,
};
use crate::text::{format, visible};

const OUTSIDE: &str = "This leaves the sandbox, and a rewind cannot take it back.";
const CHOICES: [(Choice, &str); 3] = [
    (Choice::AllowForSession, "Allow this tool for the session"),
    (Choice::AllowAlways, "Always allow this tool"),
    (Choice::Refuse, "Refuse"),
];

pub fn card(step: &Step, requested: &Requested, call: &ConnectorCall, is_held: bool) -> AnyView {
    let doubt = call.doubt.map(|doubt| {
        span(
            if is_held { "doubt" } else { "hint" },
            format::sentence(format!("held because {doubt}")),
        )
    });
    if !is_held {
        return group(
            "request",
            [arguments(call), maybe(doubt), decision(step, requested.granted, &call.version)],
        );
    }
    let ToolVersion { server, tool, .. } = &call.version;
    let description = call.description.clone();
    let about = (!description.is_empty()).then(|| {
        fold(span("", "How the server describes this tool"), move || {
            terminal(visible::html(&description))
        })
    });
    group(
        "request callout warn",
        [
            heading(visible::line(&format!("Call {tool} on {server}?"))),
            maybe(doubt),
            arguments(call),
            maybe(about),
            hint(format!("{OUTSIDE} {}", read_only_hint(call.read_only))),
            choices(step.key(), requested),
        ],
    )
}

fn choices(gate: Seq, requested: &Requested) -> AnyView {
    let state = use_state();
    let decide = move |choice| move || state.send(|session| Decide { session, gate, choice });
    let others = CHOICES.into_iter().filter(|(choice, _)| requested.asked.takes(*choice));
    let others = all(others.map(|(choice, label)| button(label, decide(choice))));
    group("actions", [primary("Allow once", decide(Choice::Run)), others])
}

fn decision(step: &Step, granted: Option<Grant>, version: &ToolVersion) -> AnyView {
    match (step.choice(), granted) {
        (Some(Choice::Refuse), _) => hint("You refused it. Nothing was sent."),
        (Some(Choice::AllowForSession), _) | (_, Some(Grant::Session)) => {
            for_session(version.clone())
        }
        (Some(Choice::AllowAlways), _) | (_, Some(Grant::Always | Grant::Flag)) => {
            hint("You chose to always allow this tool. Settings can take that back.")
        }
        (Some(Choice::Run | Choice::BuiltinOnly), _) => hint("You allowed it once."),
        (None, None) => {
            let was_held = step.result().is_some_and(|it| it.status == CallStatus::Held);
            maybe(was_held.then(|| hint("Nobody was there to allow it, so nothing was sent.")))
        }
    }
}

fn for_session(version: ToolVersion) -> AnyView {
    let state = use_state();
    let (allowed, version) =
        (state.fact(|view| view.info.allowed_tools.clone()), StoredValue::new(version));
    let take_back = move || {
        let ToolVersion { server: name, tool, .. } = version.get_value();
        state.send(|session| AskBeforeCalls { session, name, tool })
    };
    let stands = move || version.try_with_value(|it| allowed.read().contains(it)) == Some(true);
    group(
        "actions",
        [
            hint("You allowed this tool for the session."),
            when(stands, move || quiet("Ask me next time", take_back)),
        ],
    )
}
