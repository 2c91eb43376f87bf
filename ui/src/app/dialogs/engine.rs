//! Where a session's commands run, and agreeing that files go to another computer.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{AgreeToEngine, ListEngines, ListMountCopies, ReadEngine, SetEngine},
    sandbox::{DockerStatus, RemoteEngine},
};

use super::{Dialog, Size, close_button, modal};
use crate::app::bridge::call;
use crate::app::load::{load, load_here};
use crate::app::state::use_state;
use crate::app::widgets::{
    all, button, group, hint, live, maybe, primary, problem, prose, quiet, span, text_field,
    warning,
};

const WHAT_GOES: &str = "The workspace and any linked folders are copied there. Setting up \
    dependencies there also uses your registries' logins. The record, the gate, your model keys \
    and Apply stay on this computer.";

/// For the sandbox's dialog.
pub fn summary() -> AnyView {
    let state = use_state();
    let remote = state.fact(|view| view.remote.clone());
    let status = load_here(|session| ReadEngine { session });
    let place = live(move || {
        let name = remote.get().map_or("this computer".to_owned(), |it| it.machine);
        let how = match status.value() {
            Some(DockerStatus::Ready { syncs: true, .. }) => ", with synced files",
            _ => "",
        };
        group(
            "spread",
            [
                span("", format!("On {name}{how}")),
                group(
                    "actions",
                    [
                        button("Storage…", move || state.show(Dialog::Storage)),
                        button("Move…", move || state.show(Dialog::Engine(None))),
                    ],
                ),
            ],
        )
    });
    let remarks = live(move || match status.value() {
        Some(DockerStatus::Ready { shortfalls, .. }) => all(shortfalls.into_iter().map(warning)),
        status => maybe(status.map(|it| problem(it.to_string()))),
    });
    all([place, remarks, agreement(remote)])
}

/// Nothing, unless the engine is on another computer and the person has yet to agree.
fn agreement(remote: Memo<Option<RemoteEngine>>) -> AnyView {
    let (state, busy) = (use_state(), RwSignal::new(false));
    live(move || {
        maybe(remote.get().filter(|it| !it.is_agreed).map(
            |RemoteEngine { endpoint, machine, .. }| {
                let question =
                    format!("Docker is set to {endpoint}, which is another computer. {WHAT_GOES}");
                let agree = move || {
                    state.attempt_once(busy, call(AgreeToEngine { endpoint: endpoint.clone() }))
                };
                all([
                    warning(question),
                    untrack(linked_folders),
                    group("actions", [primary(format!("Send files to {machine}"), agree)]),
                ])
            },
        ))
    })
}

fn linked_folders() -> AnyView {
    load_here(|session| ListMountCopies { session }).show_once_loaded(|copies| {
        let sizes: Vec<_> = copies.iter().map(ToString::to_string).collect();
        maybe((!sizes.is_empty()).then(|| prose(format!("Linked: {}.", sizes.join(", ")))))
    })
}

pub fn choose(tried: Option<String>) -> AnyView {
    let state = use_state();
    let chosen = state.fact(|view| view.info.engine.clone()).get_untracked();
    let name = RwSignal::new(tried.or(chosen).unwrap_or_default());
    let contexts = load(|| Some(ListEngines {}));
    let known = live(move || {
        let pick = |label: String, value: String| quiet(label, move || name.set(value.clone()));
        let contexts =
            contexts.value().unwrap_or_default().into_iter().map(|it| pick(it.clone(), it));
        group(
            "actions",
            [pick("This computer".to_owned(), "default".to_owned())].into_iter().chain(contexts),
        )
    });
    let go = move || {
        let engine = Some(name.get());
        let again = Dialog::Engine(engine.clone());
        state.send_from_dialog(|session| SetEngine { session, engine }, again);
    };
    modal(
        Size::Medium,
        "Move the sandbox",
        [
            text_field("Address or Docker context", "ssh://user@host", name),
            known,
            hint("Leave it empty to follow the settings."),
            prose(format!(
                "Moving to another computer is your agreement that this session's files go there. {WHAT_GOES}"
            )),
            linked_folders(),
        ],
        [close_button("Cancel"), primary("Move", go)],
    )
}
