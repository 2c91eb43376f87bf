//! Who lets a request for packages through. The registry has none, so one that is let through fails.

use pidesk_e2e::{Home, assert_contains, of_kind, text_of, wait_for};
use pidesk_engine::{Client, Config, Desk};
use pidesk_protocol::{
    api::{Decide, Settle},
    input::Input,
};
use pidesk_record::{
    entry::{Choice, Seq},
    pending::TurnLimits,
    session::Delivery,
};
use pidesk_scripted::{ScriptedModel, ScriptedRegistry, Turn};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

struct Asking {
    home: Home,
    id: String,
    model: ScriptedModel,
    registry: ScriptedRegistry,
}

impl Asking {
    fn new() -> Self {
        Self::with(json!({"manager": "pip", "packages": ["absent@1.0"], "dev": true}))
    }

    fn with(arguments: Value) -> Self {
        let steps = [Turn::tool("install", arguments), Turn::text("Done.")];
        let (model, registry) = (ScriptedModel::steps_per_ask(steps), ScriptedRegistry::start());
        let home = Home::new().with_env(model.env()).with_env(registry.as_python_index());
        Self { id: home.new_session(&[]), home, model, registry }
    }

    /// The summary line, and stderr.
    #[track_caller]
    fn ask(&self, flags: &[&str]) -> (Value, String) {
        let arguments = [&["ask", "--session", &self.id, "--json", "Add it"], flags].concat();
        let asked = self.home.cli(&arguments).succeeded();
        (asked.lines().pop().expect("a summary"), asked.stderr)
    }

    /// Asks as the window does, and closes it once `then` has seen the request wait.
    fn in_window(&self, then: impl AsyncFnOnce(&Desk, Seq)) {
        let variables = self.model.env().into_iter().chain(self.registry.as_python_index());
        let variables = variables.map(|(name, value)| (name.to_owned(), value));
        let config = Config::new(self.home.data(), Client::Window, variables);
        let runtime = Runtime::new().expect("a runtime");
        let _inside = runtime.enter();
        let desk = runtime.block_on(Desk::open(config));
        let session = desk.session(&self.id.parse().expect("an id")).expect("the session");
        let prompt = Input::Prompt("Add it".into());
        let asked =
            session.ask(&prompt, Vec::new(), None, Delivery::FollowUp, TurnLimits::default());
        runtime.block_on(asked).expect("an ask");
        let gate = wait_for("the request", || session.view().expect("a view").held);
        runtime.block_on(then(&desk, gate));
        runtime.block_on(desk.shutdown()).expect("a clean end");
    }
}

/// Why each request was let through, and whether it was.
fn fates(summary: &Value) -> Value {
    let requests = summary["requests"].as_array().expect("the requests");
    requests.iter().map(|it| json!([it["granted"], it["ran"], it["outcome"]])).collect()
}

#[test]
fn a_request_is_held_without_the_flag_and_both_are_told_how_to_grant_it() {
    let asking = Asking::new();

    let (summary, stderr) = asking.ask(&[]);

    assert_eq!((fates(&summary), &summary["blocks"]), (json!([[null, false, "held"]]), &json!(1)));
    assert_eq!(summary["requests"][0]["packages"], json!(["absent@1.0"]));
    assert_contains(&stderr, "absent@1.0 (Python, for development)");
    assert_contains(&stderr, "--allow-install");
    assert_contains(asking.model.requests()[1].last_tool_result().unwrap(), "--allow-install");
    asking.home.cli(&["ask", "--session", &asking.id, "--fail-on-block", "Again"]).exited(3);
    assert_eq!(asking.registry.requests().len(), 0);
}

#[test]
fn the_flag_is_recorded_as_the_reason_and_lasts_for_its_turn() {
    let asking = Asking::new();

    let (summary, stderr) = asking.ask(&["--allow-install"]);

    assert_eq!(fates(&summary), json!([["flag", true, "error"]]));
    assert_contains(&stderr, "Not installed: absent@1.0");
    let entries = asking.home.entries(&asking.id);
    let (request, intent) = (of_kind(&entries, "request")[0], of_kind(&entries, "tool_call")[0]);
    assert_eq!(
        (&intent["gate"], &intent["effect"]),
        (&request["seq"], &json!("changes_workspace"))
    );
    assert_eq!(fates(&asking.ask(&[]).0), json!([[null, false, "held"]]));
}

#[test]
fn an_unknown_manager_is_an_error_and_no_request() {
    let asking = Asking::with(json!({"manager": "gem", "packages": ["rails"]}));

    assert_eq!(fates(&asking.ask(&["--allow-install"]).0), json!([]));

    let entries = asking.home.entries(&asking.id);
    assert_contains(text_of(of_kind(&entries, "tool_result")[0], "text"), "`cargo`");
    let schema = &asking.model.requests()[0].body_text();
    assert_contains(schema, r#""enum":["pip","npm","cargo","go","system"]"#);
}

#[test]
fn a_request_that_the_window_left_waiting_has_no_intent_until_the_command_line_grants_it() {
    let asking = Asking::new();
    asking.in_window(async |_, _| {});
    assert_eq!(asking.home.entries(&asking.id).last().unwrap()["kind"], "request");
    assert_eq!(asking.registry.requests().len(), 0);

    let resumed =
        asking.home.cli(&["resume", &asking.id, "--json", "--continue", "--allow-install"]);

    let summary = resumed.succeeded().lines().pop().unwrap();
    assert_eq!(fates(&summary), json!([["flag", true, "error"]]));
    assert_eq!(of_kind(&asking.home.entries(&asking.id), "tool_call").len(), 1);
}

#[test]
fn an_allowance_holds_on_the_command_line_and_not_in_a_fork_or_an_import() {
    let mut asking = Asking::new();
    let id = asking.id.clone();
    asking.in_window(async |desk, gate| {
        let session = || id.parse().expect("an id");
        let decide = |choice| desk.query(Decide { session: session(), gate, choice });
        decide(Choice::BuiltinOnly).await.expect_err("a choice that is for commands");
        decide(Choice::AllowForSession).await.expect("a decision");
        desk.query(Settle { session: session() }).await.expect("the end of the turn");
        decide(Choice::Run).await.expect_err("a second decision");
    });

    let (summary, _) = asking.ask(&[]);

    assert_eq!(fates(&summary), json!([["session", true, "error"]]));
    asking.home.cli(&["export", &id, "-o", "audit.zip"]).succeeded();
    for copy in [&["fork", &id, &summary["entries"].to_string()][..], &["import", "audit.zip"]] {
        asking.id = asking.home.cli(copy).succeeded().stdout.trim().to_owned();
        assert_eq!(fates(&asking.ask(&[]).0), json!([[null, false, "held"]]), "{copy:?}");
    }
}
