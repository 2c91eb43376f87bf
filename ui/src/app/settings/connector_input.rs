//! The form that adds or edits a connector. Its values go one way, to the backend, as the usual JSON.

use std::collections::BTreeMap;

use leptos::prelude::*;
use pidesk_protocol::{
    api::{AddConnectors, ReadKeyStatus},
    connectors::RUNS_HERE,
    settings::{KeyName, TypedKey},
};
use pidesk_record::provider::Provider;
use pidesk_settings::{ConnectorSettings, Source};
use serde_json::{Map, Value, json};

use crate::app::bridge::{self, Reply, call};
use crate::app::load::load;
use crate::app::state::use_state;
use crate::app::widgets::{
    all, button, choices, field, group, heading, hint, maybe, primary, switch, text_field, warning,
};

const KINDS: [(Kind, &str); 3] =
    [(Kind::Pasted, "Paste JSON"), (Kind::Program, "A program"), (Kind::Web, "An address")];
const EXAMPLE: &str =
    r#"{"mcpServers": {"time": {"command": "uvx", "args": ["mcp-server-time"]}}}"#;
const VALUES: &str = "Each value goes to the system keyring, and only its name to the settings. \
    ${NAME} takes it from a variable instead, and the word keyring keeps the one that is saved.";

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Pasted,
    Program,
    Web,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Closed,
    Adding,
    Editing,
}

#[derive(Clone, Copy, Default)]
pub struct ConnectorInput {
    mode: RwSignal<Mode>,
    kind: RwSignal<Kind>,
    pasted: RwSignal<String>,
    name: RwSignal<String>,
    command: RwSignal<String>,
    args: RwSignal<String>,
    variables: RwSignal<String>,
    url: RwSignal<String>,
    token: RwSignal<String>,
    headers: RwSignal<String>,
}

impl ConnectorInput {
    pub fn is_open(self) -> bool {
        self.mode.get() != Mode::Closed
    }

    pub fn open_new(self) {
        self.fill("", &ConnectorSettings::default());
        self.kind.set(Kind::Pasted);
        self.mode.set(Mode::Adding);
    }

    pub fn open(self, name: &str, settings: &ConnectorSettings) {
        self.fill(name, settings);
        self.kind.try_set(if settings.is_program() { Kind::Program } else { Kind::Web });
        self.mode.try_set(Mode::Editing);
    }

    fn close(self) {
        self.mode.try_set(Mode::Closed);
        self.fill("", &ConnectorSettings::default());
    }

    fn fill(
        self,
        name: &str,
        ConnectorSettings { command, args, url, env, headers, .. }: &ConnectorSettings,
    ) {
        let lines = |values: &BTreeMap<String, Source>, joint: &str| {
            values
                .iter()
                .map(|(name, source)| format!("{name}{joint}{source}\n"))
                .collect::<String>()
        };
        for (field, text) in [
            (self.pasted, String::new()),
            (self.token, String::new()),
            (self.name, name.to_owned()),
            (self.command, command.clone()),
            (self.args, args.join("\n")),
            (self.url, url.clone()),
            (self.variables, lines(env, "=")),
            (self.headers, lines(headers, ": ")),
        ] {
            field.try_set(text);
        }
    }

    /// Saves what was typed, if anything was. Replies with the names.
    pub fn store(self) -> impl Future<Output = Reply<Vec<String>>> {
        let (json, replace) = (untrack(|| self.json()), self.mode.get_untracked() == Mode::Editing);
        async move {
            let Some(json) = json? else { return Ok(Vec::new()) };
            let names = call(AddConnectors { json: TypedKey(json), replace }).await?;
            self.close();
            Ok(names)
        }
    }

    fn json(self) -> Reply<Option<String>> {
        let (env, token) = (pairs(&self.variables.get(), '=', "variable")?, self.token.get());
        let (place, server) = match self.kind.get() {
            _ if !self.is_open() => return Ok(None),
            Kind::Pasted => {
                return Ok(Some(self.pasted.get()).filter(|text| !text.trim().is_empty()));
            }
            Kind::Program => {
                let args: Vec<_> = lines(&self.args.get()).map(String::from).collect();
                (self.command, json!({"command": self.command.get(), "args": args, "env": env}))
            }
            Kind::Web => {
                let mut headers = pairs(&self.headers.get(), ':', "header")?;
                if let Some(token) = lines(&token).next() {
                    let scheme = if token.contains(' ') { "" } else { "Bearer " };
                    headers.retain(|name, _| !name.eq_ignore_ascii_case("authorization"));
                    headers.insert("Authorization".into(), format!("{scheme}{token}").into());
                }
                (self.url, json!({"url": self.url.get(), "headers": headers, "env": env}))
            }
        };
        let is_blank = self.name.read().is_empty() && place.read().is_empty();
        Ok((!is_blank).then(|| json!({"mcpServers": {self.name.get(): server}}).to_string()))
    }

    pub fn view(self, stored: impl Fn(Vec<String>) + Copy + 'static) -> AnyView {
        let (state, saving, is_new) =
            (use_state(), RwSignal::new(false), self.mode.get() == Mode::Adding);
        let save = move || {
            let storing = self.store();
            state.attempt_once(saving, async move { storing.await.map(stored) });
        };
        let keyring = load(|| Some(ReadKeyStatus { name: KeyName::Model(Provider::Openrouter) }));
        let name = move || maybe(is_new.then(|| text_field("Name", "tracker", self.name)));
        let fields = switch(move || {
            match self.kind.get() {
            Kind::Pasted => all([area("The mcpServers JSON from the server's page", EXAMPLE, 9, self.pasted), warning(RUNS_HERE)]),
            Kind::Program => all([
                group("pair", [name(), text_field("Command", "npx", self.command)]),
                area("Arguments, one on each line", "", 3, self.args),
                area("Variables, one on each line", "TRACKER_TOKEN=…", 3, self.variables),
                warning(RUNS_HERE),
            ]),
            Kind::Web => all([
                group("pair", [name(), text_field("Address", "https://…/mcp", self.url)]),
                field("Token", view! { <input type="password" autocomplete="off" placeholder="Or none, to sign in afterwards" bind:value=self.token /> }.into_any()),
                area("Headers, one on each line", "X-Team: …", 3, self.headers),
            ]),
        }
        });
        all([
            heading(if is_new {
                "Add a connector".to_owned()
            } else {
                format!("Edit {}", self.name.get())
            }),
            maybe(is_new.then(|| choices("Way", self.kind, &KINDS))),
            fields,
            hint(VALUES),
            keyring.show_once_loaded(|status| {
                maybe(status.keyring_problem.map(|_| {
                    warning("There is no keyring, so values are held only until PiDesk quits.")
                }))
            }),
            group(
                "actions",
                [
                    primary(if is_new { "Add and start" } else { "Save and start" }, save),
                    button("Back", move || self.close()),
                ],
            ),
        ])
    }
}

fn area(label: &'static str, example: &'static str, rows: u32, text: RwSignal<String>) -> AnyView {
    field(label, view! { <textarea class="mono" rows=rows spellcheck="false" placeholder=example bind:value=text></textarea> }.into_any())
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty())
}

/// No line is quoted back, as it may be all secret.
fn pairs(text: &str, joint: char, kind: &str) -> Reply<Map<String, Value>> {
    let pair = |line: &str| {
        let (name, value) = line
            .split_once(joint)
            .ok_or_else(|| bridge::failure(format!("write each {kind} as NAME{joint}value")))?;
        Ok((name.trim().to_owned(), value.trim().into()))
    };
    lines(text).map(pair).collect()
}
