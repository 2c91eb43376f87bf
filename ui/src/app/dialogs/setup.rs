//! The first-run screen: each part that PiDesk needs, its state, and the next step.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{Diagnose, ReadDockerStatus, SetEnvironment, StartDocker},
    sandbox::DockerStatus,
    settings::{Check, Health, Part},
};

use super::{Dialog, Size, modal};
use crate::app::bridge::{self, call};
use crate::app::load::load;
use crate::app::models::first;
use crate::app::settings::Section;
use crate::app::state::use_state;
use crate::app::widgets::{
    all, button, group, heading, hint, live, maybe, primary, prose, span, spinner,
};
use crate::text::format;

const INSTALL_GUIDE: &str = "https://docs.docker.com/get-started/get-docker/";

pub fn setup() -> AnyView {
    let state = use_state();
    let again = Trigger::new();
    let diagnosis = load(move || {
        again.track();
        state.settings.track();
        Some(Diagnose {})
    });
    let of = move |part| {
        Memo::new(move |_| diagnosis.value()?.checks.into_iter().find(|it| it.part == part))
    };
    let docker = of(Part::Docker);
    // Each row is drawn again only for its own news, as a download or a sign-in may be under way in another.
    let rows = [Part::Docker, Part::Image, Part::Model, Part::Jev, Part::Keyring].map(|part| {
        let check = of(part);
        let has_docker = move || docker.get().is_some_and(|it| it.health == Health::Ready);
        live(move || maybe(check.get().map(|check| row(check, has_docker, again))))
    });
    let checks = all([diagnosis.status(), group("ruled setup", rows)]);
    modal(
        Size::Medium,
        "Set up PiDesk",
        [
            prose(
                "Pi works on your files in a Docker sandbox with no network. It needs Docker and a model.",
            ),
            checks,
        ],
        [
            group("start", [button("Check again", move || again.notify())]),
            button("Done", move || state.close_dialog()),
        ],
    )
}

fn row(check: Check, has_docker: impl Fn() -> bool, again: Trigger) -> AnyView {
    let state = use_state();
    let is_ready = check.health == Health::Ready;
    let open = move |section| move || state.show_on_top(Dialog::Settings(section));
    let build = move || {
        let environment = state
            .view
            .read()
            .as_ref()
            .map(|view| view.info.environment.clone())
            .unwrap_or_default();
        state.send(|session| SetEnvironment { session, environment });
        state.close_dialog();
    };
    let (name, action) = match check.part {
        Part::Docker => ("Docker", (!is_ready).then(|| start_docker(again))),
        Part::Image => {
            ("Sandbox image", (!is_ready && has_docker()).then(|| button("Build now", build)))
        }
        Part::Model if is_ready => ("Model", Some(button("Change", open(Section::Model)))),
        Part::Model => ("Model", None),
        Part::Jev => {
            ("Jev", Some(button(if is_ready { "Change" } else { "Add Jev" }, open(Section::Jev))))
        }
        Part::Keyring => ("Keyring", None),
    };
    let health = match check.health {
        Health::Ready => span("badge good", "ready"),
        Health::Optional => span("badge", "optional"),
        Health::Missing => span("badge warn", "needed"),
    };
    // What is ready is described by its name, such as a model's.
    let detail = if is_ready { check.detail } else { format::sentence(check.detail) };
    let mut about = vec![heading(name), prose(detail), maybe(check.next_step.map(hint))];
    if check.part == Part::Model && !is_ready {
        // Until something has been chosen, the ways to choose say it all.
        let settings = state.settings.read_untracked();
        let is_chosen = settings.as_ref().is_some_and(|it| it.has_provider);
        about.truncate(if is_chosen { 2 } else { 1 });
        about.push(untrack(first::ways));
    }
    group("spread", [health, group("grow", about), maybe(action)])
}

fn start_docker(again: Trigger) -> AnyView {
    let state = use_state();
    let status = load(|| Some(ReadDockerStatus {}));
    let starting = RwSignal::new(false);
    let start = move || {
        state.attempt_once(starting, async move {
            let status = call(StartDocker {}).await?;
            again.notify();
            if status.is_ready() { Ok(()) } else { Err(bridge::failure(status)) }
        });
    };
    live(move || match status.value() {
        _ if starting.get() => spinner("Starting…"),
        Some(DockerStatus::Stopped { can_start: true, .. }) => primary("Start Docker", start),
        Some(DockerStatus::Absent { .. }) => {
            button("Get Docker", move || state.attempt(bridge::open_link(INSTALL_GUIDE)))
        }
        _ => ().into_any(),
    })
}
