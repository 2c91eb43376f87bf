//! The person's own MCP servers: each one's state, tools and log. What is changed here is saved at once.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{
        AllowTool, BeginConnectorSignIn, CancelConnectorSignIn, CheckConnector,
        FinishConnectorSignIn, ListConnectors, Query, ReadSettings, RemoveConnector,
        SignOutConnector, SwitchConnector,
    },
    connectors::{ConnectorState, ConnectorStatus, ConnectorTool, Permission},
};

use super::{connector_input::ConnectorInput, form::Form};
use crate::app::actions;
use crate::app::bridge::{self, Reply, call};
use crate::app::load::load;
use crate::app::state::{State, use_state};
use crate::app::widgets::{
    all, button, checkbox, code, danger, fold, group, heading, hint, live, maybe, problem, quiet,
    span, spinner, switch, terminal, warning, when,
};
use crate::text::{format, visible};

const ABOUT: &str = "A connector is an MCP server of your own, such as a tracker or a database. The agent stays offline, \
    and each call waits for you unless you have allowed its tool. Changes here are saved at once.";

#[derive(Clone, Copy)]
struct Page {
    state: State,
    input: ConnectorInput,
    changed: Trigger,
    /// The connectors that are being started.
    checking: RwSignal<Vec<String>>,
}

impl Page {
    fn change(self, work: impl Future<Output = Reply<()>> + 'static) {
        self.state.attempt(async move {
            let done = work.await;
            self.changed.notify();
            done
        });
    }

    fn send<Q: Query<Reply = ()> + 'static>(self, request: Q) {
        self.change(call(request));
    }

    fn check(self, name: String) {
        self.checking.try_update(|names| names.push(name.clone()));
        self.change(async move {
            let checked = call(CheckConnector { name: name.clone() }).await;
            self.checking.try_update(|names| names.retain(|it| *it != name));
            checked.map(drop)
        });
    }
}

pub fn connectors(form: Form) -> AnyView {
    let page = Page {
        state: use_state(),
        input: form.connector,
        changed: Trigger::new(),
        checking: RwSignal::default(),
    };
    let listed = load(move || {
        page.changed.track();
        Some(ListConnectors { session: None })
    });
    let names = Memo::new(move |_| {
        listed.value().unwrap_or_default().into_iter().map(|it| it.name).collect::<Vec<_>>()
    });
    let of = move |name: String| {
        Memo::new(move |_| listed.value()?.into_iter().find(|it| it.name == name))
    };
    let added = move |names: Vec<String>| {
        page.changed.notify();
        names.into_iter().for_each(|name| page.check(name));
    };
    let is_editing = Memo::new(move |_| page.input.is_open());
    switch(move || match is_editing.get() {
        true => untrack(|| page.input.view(added)),
        false => all([
            hint(ABOUT),
            listed.status(),
            switch(move || {
                group(
                    "ruled",
                    names
                        .get()
                        .into_iter()
                        .map(|name| untrack(|| connector(page, name.clone(), of(name)))),
                )
            }),
            group("actions", [button("Add a connector", move || page.input.open_new())]),
        ]),
    })
}

/// The folds are drawn once, so that they stay open while the status changes.
fn connector(page: Page, name: String, status: Memo<Option<ConnectorStatus>>) -> AnyView {
    let name = StoredValue::new(name);
    let with = move |render: fn(Page, ConnectorStatus) -> AnyView| {
        live(move || maybe(status.get().map(|it| render(page, it))))
    };
    let tools = move || {
        with(|page, it| group("tools", it.tools.iter().map(|one| tool(page, &it.name, one))))
    };
    let log = move || {
        with(|_, it| {
            if it.log.is_empty() {
                hint("It has printed nothing.")
            } else {
                terminal(visible::html(&it.log))
            }
        })
    };
    let has_failed = Memo::new(move |_| {
        status
            .read()
            .as_ref()
            .is_some_and(|it| matches!(it.state, ConnectorState::Failed(_)) && !it.log.is_empty())
    });
    let is_program = status.read().as_ref().is_some_and(|it| it.is_program);
    group(
        "connector",
        [
            with(title),
            with(|_, it| trouble(&it)),
            when(move || has_failed.get(), log),
            fold(with(|_, it| span("", tool_count(&it))), tools),
            when(move || !has_failed.get(), move || fold(span("", "Log"), log)),
            buttons(page, name, is_program),
        ],
    )
}

fn title(
    page: Page,
    ConnectorStatus { name, place, is_program, is_on, state, .. }: ConnectorStatus,
) -> AnyView {
    let badge = match &state {
        _ if page.checking.read().contains(&name) => span("badge accent", "starting"),
        ConnectorState::Ready | ConnectorState::Running => span("badge good", state.to_string()),
        ConnectorState::NeverListed => span("badge", state.to_string()),
        ConnectorState::NeedsSignIn => span("badge warn", state.to_string()),
        ConnectorState::Failed(_) => span("badge bad", state.to_string()),
    };
    let (title, kind) =
        (heading(&name), if is_program { "on this computer, with your rights" } else { "" });
    let turn = move |on| page.send(SwitchConnector { session: None, name: name.clone(), on });
    let switch = checkbox("On".into_any(), Signal::stored(is_on), turn);
    group("spread", [title, badge, code(&place), span("hint grow", kind), switch])
}

fn trouble(status: &ConnectorStatus) -> AnyView {
    let unknown = (!status.unknown_allowed.is_empty()).then(|| {
        warning(format!(
            "Its allow names tools that it does not have: {}",
            status.unknown_allowed.join(", ")
        ))
    });
    let fault = match &status.state {
        ConnectorState::Failed(cause) => Some(problem(visible::line(cause))),
        ConnectorState::NeedsSignIn => Some(warning("Sign in, or edit it and give it a token.")),
        ConnectorState::NeverListed | ConnectorState::Ready | ConnectorState::Running => None,
    };
    all([maybe(fault), maybe(unknown)])
}

fn tool_count(status: &ConnectorStatus) -> String {
    let count = |wanted| status.tools.iter().filter(|tool| tool.permission == wanted).count();
    let changed = Some(count(Permission::Changed))
        .filter(|count| *count > 0)
        .map(|count| format!(", {count} changed"));
    format!(
        "{}, {} always allowed{}",
        format::count(status.tools.len(), "tool"),
        count(Permission::Allowed),
        changed.unwrap_or_default()
    )
}

fn tool(
    page: Page,
    server: &str,
    ConnectorTool { name, description, read_only, digest, permission }: &ConnectorTool,
) -> AnyView {
    let (server, tool, digest) = (server.to_owned(), name.clone(), digest.clone());
    let allow = move |is_allowed: bool| {
        page.send(AllowTool {
            name: server.clone(),
            tool: tool.clone(),
            digest: is_allowed.then(|| digest.clone()),
        })
    };
    let remarks = [
        read_only.then(|| span("badge", "says it only reads")),
        (*permission == Permission::Changed)
            .then(|| span("badge warn", "changed since you allowed it")),
    ];
    let switch = checkbox(
        "Always allow".into_any(),
        Signal::stored(*permission == Permission::Allowed),
        allow,
    );
    all([
        group("spread", [code(name), all(remarks.map(maybe)), span("grow", ""), switch]),
        hint(visible::line(description)),
    ])
}

fn buttons(page: Page, name: StoredValue<String>, is_program: bool) -> AnyView {
    let (is_removing, sign_in_page) = (RwSignal::new(false), RwSignal::new(None::<String>));
    let edit = move || {
        let name = name.get_value();
        page.state.attempt(async move {
            let saved = call(ReadSettings {}).await?.saved;
            saved.mcp.get(&name).inspect(|settings| page.input.open(&name, settings));
            Ok(())
        });
    };
    let sign_in = move || {
        let name = name.get_value();
        page.change(async move {
            let address = call(BeginConnectorSignIn { name: name.clone() }).await?;
            sign_in_page.try_set(Some(address.clone()));
            // If no browser starts, the link can still be copied into one.
            page.state.attempt(async move { bridge::open_link(&address).await });
            let finished = call(FinishConnectorSignIn { name: name.clone() }).await;
            sign_in_page.try_set(None);
            finished.map(|()| page.check(name))
        });
    };
    let sign_out = move || {
        let name = name.get_value();
        page.change(async move {
            call(SignOutConnector { name: name.clone() }).await.map(|()| page.check(name))
        });
    };
    switch(move || {
        let buttons = match (is_removing.get(), sign_in_page.get()) {
            (true, _) => vec![
                span("", "Remove it, with its saved values and permissions?"),
                danger("Yes, remove", move || {
                    page.send(RemoveConnector { name: name.get_value() })
                }),
                button("Keep", move || is_removing.set(false)),
            ],
            (_, Some(address)) => vec![
                spinner("Waiting for the browser…"),
                quiet("Copy link", move || actions::copy(page.state, address.clone())),
                quiet("Cancel sign-in", move || {
                    page.send(CancelConnectorSignIn { name: name.get_value() })
                }),
            ],
            (false, None) => vec![
                button("Check", move || page.check(name.get_value())),
                button("Edit", edit),
                maybe(
                    (!is_program)
                        .then(|| all([button("Sign in", sign_in), button("Sign out", sign_out)])),
                ),
                button("Remove", move || is_removing.set(true)),
            ],
        };
        group("actions", buttons)
    })
}
