//! How a request, for packages or to a connector, is shown in the conversation and in the gate log.

use leptos::prelude::*;
use pidesk_record::{
    connectors::ConnectorCall,
    entry::{CallStatus, Choice},
    requests::RequestRow,
};
use serde_json::Value;

use super::widgets::{all, hint, span, terminal};
use crate::text::visible;

/// Nothing is cut short or hidden, since the person answers for all of it. Text is shown as text, and
/// each argument in a box of its own, so that none can pass for another.
pub fn arguments(call: &ConnectorCall) -> AnyView {
    let Some(fields) = call.arguments.as_object().filter(|fields| !fields.is_empty()) else {
        return hint("With no arguments.");
    };
    let field = |(name, value): (&String, &Value)| {
        let text = value
            .as_str()
            .filter(|text| !text.trim().is_empty())
            .map_or_else(|| format!("{value:#}"), Into::into);
        view! { <dt>{visible::line(name)}</dt><dd>{terminal(visible::html(&text))}</dd> }.into_any()
    };
    view! { <dl class="arguments">{all(fields.iter().map(field))}</dl> }.into_any()
}

pub fn read_only_hint(read_only: bool) -> &'static str {
    if read_only {
        "The server says that this tool only reads; PiDesk cannot check that."
    } else {
        ""
    }
}

/// One word for what became of it.
pub fn outcome(row: &RequestRow) -> AnyView {
    match (row.outcome, row.ran) {
        _ if row.choice == Some(Choice::Refuse) => span("badge", "refused"),
        (None, true) => span("badge", "running"),
        (None | Some(CallStatus::Held), _) => span("badge warn", "held"),
        (Some(CallStatus::Ok), _) => span("badge good", "ran"),
        (Some(CallStatus::Interrupted), _) => span("badge warn", "interrupted"),
        (Some(_), true) => span("badge bad", "failed"),
        (Some(_), false) => span("badge", "not run"),
    }
}
