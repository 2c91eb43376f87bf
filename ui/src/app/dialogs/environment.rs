//! The sandbox: stopping it, and choosing its image.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{RestartSandbox, SetEnvironment, StopSandbox},
    sandbox::SandboxState,
    window::Picker,
};
use pidesk_record::sandbox::Environment;

use super::{Dialog, Size, close_button, modal};
use crate::app::state::use_state;
use crate::app::widgets::{
    all, button, choices, facts, fold, group, heading, hint, live, maybe, primary, prose, span,
    text_field, when,
};
use crate::app::{bridge, sync};
use crate::text::format;

pub fn environment_name(environment: &Environment) -> String {
    match environment {
        Environment::Default => "default".to_owned(),
        Environment::Data => "data tools".to_owned(),
        Environment::Image { name } => name.clone(),
        Environment::Packages { apt, pip, npm } => {
            format!("default with {}", [&apt[..], pip, npm].concat().join(", "))
        }
        Environment::Dockerfile { path } => format!("built from {}", path.display()),
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Default,
    Data,
    Packages,
    Image,
    Dockerfile,
}

const KINDS: [(Kind, &str); 5] = [
    (Kind::Default, "Default"),
    (Kind::Data, "Data"),
    (Kind::Packages, "Packages"),
    (Kind::Image, "Image"),
    (Kind::Dockerfile, "Dockerfile"),
];

#[derive(Clone, Copy, Default)]
struct Form {
    kind: RwSignal<Kind>,
    image: RwSignal<String>,
    dockerfile: RwSignal<String>,
    /// For apt, pip and npm.
    packages: [RwSignal<String>; 3],
}

impl Form {
    fn showing(environment: Environment) -> Self {
        let form = Self::default();
        form.kind.set(match environment {
            Environment::Default => Kind::Default,
            Environment::Data => Kind::Data,
            Environment::Image { name } => {
                form.image.set(name);
                Kind::Image
            }
            Environment::Dockerfile { path } => {
                form.dockerfile.set(path.display().to_string());
                Kind::Dockerfile
            }
            Environment::Packages { apt, pip, npm } => {
                form.packages
                    .iter()
                    .zip([apt, pip, npm])
                    .for_each(|(field, names)| field.set(names.join(" ")));
                Kind::Packages
            }
        });
        form
    }

    fn environment(self) -> Environment {
        match self.kind.get() {
            Kind::Default => Environment::Default,
            Kind::Data => Environment::Data,
            Kind::Image => Environment::Image { name: self.image.read().trim().to_owned() },
            Kind::Dockerfile => {
                Environment::Dockerfile { path: self.dockerfile.read().trim().into() }
            }
            Kind::Packages => {
                let names = |field: RwSignal<String>| {
                    field
                        .read()
                        .split_whitespace()
                        .map(|name| name.trim_end_matches(',').to_owned())
                        .collect()
                };
                let [apt, pip, npm] = self.packages.map(names);
                Environment::Packages { apt, pip, npm }
            }
        }
    }

    fn fields(self) -> AnyView {
        let state = use_state();
        let browse = move || {
            state.attempt(async move {
                if let Some(path) = bridge::pick("Choose a Dockerfile", Picker::File).await?.pop() {
                    self.dockerfile.try_set(path);
                }
                Ok(())
            });
        };
        let [apt, pip, npm] = self.packages;
        match self.kind.get() {
            Kind::Default => {
                prose("Debian with bash, Python, git, make, sqlite3 and the usual tools.")
            }
            Kind::Data => prose(
                "The default, with tools for analysis and charts, and for making Excel, Word, PowerPoint and PDF files.",
            ),
            Kind::Image => text_field(
                "Any local or pullable image with a POSIX shell",
                "node:22-slim",
                self.image,
            ),
            Kind::Dockerfile => group(
                "with-button",
                [text_field("Dockerfile", "", self.dockerfile), button("Choose…", browse)],
            ),
            Kind::Packages => all([
                text_field("Debian packages", "graphviz ffmpeg", apt),
                text_field("Python packages", "pytest requests", pip),
                text_field("npm packages", "typescript", npm),
            ]),
        }
    }
}

pub fn environment(tried: Option<Environment>) -> AnyView {
    let state = use_state();
    let info = state.fact(|view| view.info.clone());
    let running = state.fact(|view| view.sandbox != SandboxState::Stopped);
    let form = Form::showing(tried.unwrap_or(info.get_untracked().environment));
    let switch = move || {
        let environment = form.environment();
        let again = Dialog::Environment(Some(environment.clone()));
        state.send_from_dialog(|session| SetEnvironment { session, environment }, again);
        sync::jump_to_newest(state);
    };
    let controls = live(move || {
        let restart = move || state.send(|session| RestartSandbox { session });
        let stop = move || state.send(|session| StopSandbox { session });
        match running.get() {
            true => group(
                "spread",
                [
                    span("status good", "Running, with no network"),
                    group("actions", [button("Restart", restart), button("Stop", stop)]),
                ],
            ),
            false => group(
                "spread",
                [
                    span("status", "Stopped. It starts with the next command."),
                    button("Start", restart),
                ],
            ),
        }
    });
    let image = live(move || {
        let info = info.get();
        let image = info.chosen_image().or(info.image.as_ref()).cloned().map(|image| {
            let ids = [("Image", image.name), ("Id", format::shortened(&image.digest, 48))];
            fold(span("", "Details"), move || facts(ids.clone()))
        });
        all([maybe(image), maybe(info.stack.map(|stack| prose(stack.to_string())))])
    });
    let prepare = move || {
        group("start", [button("Prepare dependencies…", move || state.show(Dialog::Prepare(None)))])
    };
    modal(
        Size::Medium,
        "Sandbox",
        [
            controls,
            super::engine::summary(),
            image,
            heading("Environment"),
            choices("Environment", form.kind, &KINDS),
            live(move || form.fields()),
            hint(
                "Building uses the network; Pi's sandbox never does. Your files, the conversation and the project's dependencies are kept.",
            ),
        ],
        [
            when(move || info.read().project.is_some(), prepare),
            close_button("Close"),
            primary("Use this environment", switch),
        ],
    )
}
