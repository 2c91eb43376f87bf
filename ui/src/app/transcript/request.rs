//! The card of a request for packages: what is asked for, the person's say, and what came.

use leptos::prelude::*;
use pidesk_protocol::api::{AskBeforeInstalls, Decide};
use pidesk_record::{
    entry::{CallResult, CallStatus, Choice, Grant, Requested, Seq},
    stack::PackageRequest,
    steps::Step,
};

use crate::app::state::use_state;
use crate::app::widgets::{button, facts, group, heading, hint, maybe, primary, quiet, when};
use crate::text::visible;

const NETWORK: &str = "They are downloaded in a separate container that has network. \
    The agent stays offline, and none of its code runs there.";

pub fn card(step: &Step, requested: &Requested, asked: &PackageRequest, is_held: bool) -> AnyView {
    let title = if is_held {
        format!("Install these {} packages?", asked.manager)
    } else {
        format!("{} packages", asked.manager)
    };
    let end = if is_held { choices(step.key()) } else { decision(step, requested.granted) };
    group(
        if is_held { "request callout warn" } else { "request" },
        [heading(title), details(asked, step.result()), maybe(is_held.then(|| hint(NETWORK))), end],
    )
}

/// No list of names is cut short, since the person answers for all of it.
fn details(asked: &PackageRequest, result: Option<&CallResult>) -> AnyView {
    let list = |items: &[String]| visible::line(&items.join(", "));
    let packages = match (&*asked.packages, &*asked.from_manifests) {
        ([], []) => "What the manifest lists".to_owned(),
        (packages, _) => list(packages),
    };
    let installed = result.and_then(CallResult::installed);
    facts([
        ("Asked for", packages),
        ("Written into a manifest", list(&asked.from_manifests)),
        ("Folder", visible::line(&asked.folder)),
        ("Use", if asked.dev { "Development only" } else { "" }.to_owned()),
        ("Installed", installed.map(|it| list(&it.packages)).unwrap_or_default()),
        ("Updated", installed.map(|it| list(&it.files)).unwrap_or_default()),
    ])
}

fn choices(gate: Seq) -> AnyView {
    let state = use_state();
    let decide = move |choice| move || state.send(|session| Decide { session, gate, choice });
    group(
        "actions",
        [
            primary("Allow once", decide(Choice::Run)),
            button("Allow for this session", decide(Choice::AllowForSession)),
            button("Refuse", decide(Choice::Refuse)),
        ],
    )
}

fn decision(step: &Step, granted: Option<Grant>) -> AnyView {
    match (step.choice(), granted) {
        (Some(Choice::Refuse), _) => hint("You refused it. Nothing was fetched."),
        (Some(Choice::AllowForSession), _) | (_, Some(Grant::Session)) => for_session(),
        (Some(Choice::Run | Choice::BuiltinOnly | Choice::AllowAlways), _) => {
            hint("You allowed it once.")
        }
        (None, Some(Grant::Flag | Grant::Always)) => hint("Allowed by --allow-install."),
        (None, None) => {
            let was_held = step.result().is_some_and(|it| it.status == CallStatus::Held);
            maybe(was_held.then(|| hint("Nobody was there to allow it, so nothing was fetched.")))
        }
    }
}

fn for_session() -> AnyView {
    let state = use_state();
    let stands = state.fact(|view| view.info.allows_installs);
    let take_back = move || {
        quiet("Ask me next time", move || state.send(|session| AskBeforeInstalls { session }))
    };
    group(
        "actions",
        [hint("You allowed installs for this session."), when(move || stands.get(), take_back)],
    )
}
