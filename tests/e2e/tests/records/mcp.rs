//! `pidesk-cli mcp`, with the official Python client and with the real Pi.

use std::fs;

use pidesk_e2e::{
    Home, Running, assert_contains, engine_proxy::EngineProxy, in_repo, of_kind, output_of,
    program, text_of, wait_for, wait_until,
};
use pidesk_scripted::{JevTurn, ScriptedJev, ScriptedModel, ScriptedRegistry, Turn};
use pidesk_store::Store;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{items, make_project, python, read, real_pi::Pi};

const TOOLS: [&str; 9] =
    ["bash", "read", "write", "edit", "grep", "find", "ls", "install", "restore"];
const WAITS: &str = "touch started; sleep 600";

/// The Python client, connected.
struct Client {
    process: Running,
    lines_read: usize,
}

impl Client {
    /// Also returns the server's tools and instructions.
    fn connect(home: &Home, mode: &str, flags: &[&str]) -> (Self, Value) {
        let mut command = python(home, "tests/e2e/tests/records/readers/mcp_client.py");
        command.arg(mode).arg(program("pidesk-cli")).arg("mcp").args(flags);
        let mut client = Self { process: Running::start(&mut command), lines_read: 0 };
        let offered = client.next_line();
        (client, offered)
    }

    #[track_caller]
    fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.process.send(format!("{}\n", json!({"name": name, "arguments": arguments})));
        self.next_line()
    }

    /// The result's text, after `ok: ` or `error: `.
    #[track_caller]
    fn outcome(&mut self, name: &str, arguments: Value) -> String {
        let result = self.call(name, arguments);
        let word = if result["isError"] == true { "error" } else { "ok" };
        format!("{word}: {}", text_of(&result["content"][0], "text"))
    }

    #[track_caller]
    fn next_line(&mut self) -> Value {
        self.lines_read += 1;
        wait_for("the client's answer", || {
            assert!(!self.process.has_ended(), "{}", self.process.stderr_so_far());
            serde_json::from_str(self.process.stdout_so_far().lines().nth(self.lines_read - 1)?)
                .ok()
        })
    }
}

fn edit(old: &str, new: &str) -> Value {
    json!({"path": "notes.txt", "edits": [{"oldText": old, "newText": new}]})
}

#[test]
fn the_python_client_works_in_a_session_that_is_then_reviewed_rewound_and_applied() {
    let home = Home::new();
    make_project(&home);
    home.write("tables/sales.csv", "north,12\n");
    let id = home.new_session(&["--project", "project", "--mount", "tables=tables"]);
    let (mut client, offered) = Client::connect(&home, "auto", &["--session", &id]);
    let mut names: Vec<_> =
        items(&offered["tools"]).iter().map(|tool| text_of(tool, "name")).collect();
    names.sort_by_key(|name| TOOLS.iter().position(|tool| tool == name));
    assert_eq!(names, TOOLS);
    assert_contains(text_of(&offered, "instructions"), "/mnt/tables (read-only)");

    let notes = json!({"path": "notes.txt"});
    for (tool, arguments, expected) in [
        ("ls", json!({}), "notes.txt"),
        ("find", json!({"pattern": "*.png"}), "ok: logo.png"),
        ("grep", json!({"pattern": "north", "path": "/mnt/tables"}), "ok: sales.csv:1: north,12"),
        ("write", json!({"path": "/mnt/tables/new", "content": ""}), "read-only"),
        ("read", json!({"path": "/etc/hostname"}), "error: "),
        ("read", json!({}), "error: "),
        ("bash", json!({"command": "ls /sys/class/net"}), "ok: GATE passed (built-in rules)\nlo\n"),
        ("read", notes.clone(), "ok: status: draft"),
        ("bash", json!({"command": "echo more >> notes.txt"}), "ok: "),
        ("edit", edit("draft", "final"), "error: "),
        ("read", notes, "more"),
        ("edit", edit("draft", "final"), "ok: "),
        ("bash", json!({"command": "rm -rf /workspace"}), "error: GATE blocked: destructive"),
        ("write", json!({"path": "unwanted.txt", "content": "x"}), "ok: "),
    ] {
        assert_contains(&client.outcome(tool, arguments), expected);
    }
    assert_eq!(
        client.call("read", json!({"path": "logo.png"}))["content"][1]["mimeType"],
        "image/png"
    );
    assert_contains(text_of(&client.call("deal_board", json!({})), "error"), "no tool named");

    let entries = home.entries(&id);
    let calls = of_kind(&entries, "tool_call");
    assert!(calls.len() == 15 && calls.iter().all(|call| call["origin"] == "mcp"));
    assert_eq!(of_kind(&entries, "tool_result")[9]["status"], "stale");
    assert_eq!(
        of_kind(&entries, "setup").iter().map(|it| &it["model"]).collect::<Vec<_>>(),
        ["python-client 1"]
    );
    home.cli(&["apply", &id]).failed_with("pidesk-cli mcp");
    client.process.finish().succeeded();

    assert_eq!(home.containers(&id), [""; 0]);
    home.cli(&["rewind", &id, &calls[11]["seq"].to_string()]).succeeded();
    assert_eq!(home.cli(&["changes", &id, "--json"]).json()[1], Value::Null);
    assert_eq!(read(&home, "project/notes.txt"), "status: draft\n");
    home.cli(&["apply", &id]).succeeded();
    assert_eq!(read(&home, "project/notes.txt"), "status: final\nmore\n");
}

#[test]
fn a_request_for_packages_is_held_unless_the_server_was_started_with_the_flag() {
    let registry = ScriptedRegistry::start();
    let home = Home::new().with_env(registry.as_python_index());
    let id = home.new_session(&[]);
    let ask = |flags: &[&str]| {
        let (mut client, _) =
            Client::connect(&home, "auto", &[&["--session", &id], flags].concat());
        let told = client.outcome("install", json!({"manager": "pip", "packages": ["absent"]}));
        client.process.finish().succeeded();
        told
    };

    assert_contains(&ask(&[]), "`pidesk-cli mcp --allow-install`");
    assert_eq!(registry.requests().len(), 0);
    ask(&["--allow-install"]);

    let rows = home.cli(&["export", &id, "--gate-log"]).lines();
    let rows = rows.iter().map(|row| json!([row["origin"], row["granted"], row["ran"]]));
    assert_eq!(Value::from_iter(rows), json!([["mcp", null, false], ["mcp", "flag", true]]));
    for flags in [&["--ephemeral"][..], &["--attach", "a"], &["--working-directory", "a"]] {
        home.cli(&[&["mcp", "--session", &id], flags].concat()).exited(2);
    }
}

#[test]
fn without_a_session_one_is_made_and_a_held_command_returns_at_once() {
    let jev = ScriptedJev::start(|_| JevTurn::error(401, "bad key"));
    let home = Home::new().with_env(jev.env());
    make_project(&home);
    let (mut client, _) = Client::connect(&home, "legacy", &["--project", "project"]);
    assert_contains(&client.outcome("bash", json!({"command": "touch ran"})), "error: GATE held: ");
    let stderr = client.process.finish().succeeded().stderr;
    let session = home.cli(&["sessions", "--json"]).json()[0].take();
    assert_contains(&stderr, &format!("Session {}", text_of(&session, "id")));
    assert_eq!(session["title"], "python-client 1 over MCP");
    let workspace = home.workspace(text_of(&session, "id"));
    assert!(workspace.join("notes.txt").exists() && !workspace.join("ran").exists());
}

#[test]
fn what_a_client_changed_is_stale_for_the_sessions_own_model() {
    let model = ScriptedModel::steps([
        Turn::tool("read", json!({"path": "notes.txt"})),
        Turn::text("Read."),
        Turn::tool("write", json!({"path": "notes.txt", "content": "lost\n"})),
        Turn::text("Tried."),
    ]);
    let home = Home::new().with_env(model.env());
    make_project(&home);
    let id = home.new_session(&["--project", "project"]);
    home.cli(&["ask", "--session", &id, "Read"]).succeeded();
    let (mut client, _) = Client::connect(&home, "auto", &["--session", &id]);
    client.outcome("read", json!({"path": "notes.txt"}));
    assert_contains(&client.outcome("edit", edit("draft", "final")), "ok: ");
    client.process.finish().succeeded();
    let asked = home.cli(&["ask", "--session", &id, "--json", "Write"]).succeeded().lines();
    assert_eq!(of_kind(&asked, "tool_result")[0]["status"], "stale");
}

#[test]
fn a_call_waits_a_while_for_another_owner_and_then_names_it() {
    let home = Home::new();
    let id = home.new_session(&[]);
    let (mut client, _) = Client::connect(&home, "auto", &["--session", &id]);
    let owner =
        Store::open(&home.session_folder(&id)).unwrap().owner().lock("the watcher").unwrap();
    assert_contains(
        &client.outcome("ls", json!({})),
        "error: this session is in use by the watcher",
    );
    client.process.send(format!("{}\n", json!({"name": "ls", "arguments": {}})));
    home.cli(&["rename", &id, "Not now"]).failed_with("the watcher");
    drop(owner);
    assert_eq!(client.next_line()["isError"], false);
}

#[test]
fn what_one_client_changed_is_stale_for_another() {
    let home = Home::new();
    make_project(&home);
    let id = home.new_session(&["--project", "project"]);
    let [mut first, mut second] =
        [(); 2].map(|()| Client::connect(&home, "auto", &["--session", &id]).0);
    first.outcome("read", json!({"path": "notes.txt"}));
    assert_contains(&second.outcome("edit", edit("draft", "final")), "ok: ");
    let lost = json!({"path": "notes.txt", "content": "lost\n"});
    assert_contains(&first.outcome("write", lost), "error: ");
    assert_eq!(of_kind(&home.entries(&id), "tool_result")[2]["status"], "stale");
}

#[test]
fn calls_sent_together_run_in_order() {
    let home = Home::new();
    let id = home.new_session(&[]);
    let mut server = raw_server(&home, &id);
    let sent: Vec<_> =
        (2..30).map(|number| json!({"path": "n", "content": number.to_string()})).collect();
    for (number, arguments) in (2..).zip(&sent) {
        send(
            &mut server,
            Some(number),
            "tools/call",
            json!({"name": "write", "arguments": arguments}),
        );
    }
    wait_until("every answer", || server.stdout_so_far().lines().count() > sent.len());
    let entries = home.entries(&id);
    assert!(of_kind(&entries, "tool_call").iter().map(|call| &call["arguments"]).eq(&sent));
}

#[test]
fn an_export_after_a_crash_tells_what_the_command_did() {
    let home = Home::new();
    let id = home.new_session(&[]);
    let server = busy_server(&home, &id);
    let row = || home.cli(&["export", &id, "--gate-log"]).succeeded().lines().remove(0);
    assert_eq!((&row()["ran"], &row()["outcome"]), (&json!(true), &Value::Null));
    server.signal(Signal::KILL);
    server.finish();
    assert_eq!(
        (&row()["outcome"], &row()["files_changed"]),
        (&json!("interrupted"), &json!(["started"]))
    );
    home.cli(&["export", &id, "-o", "report.html"]).succeeded();
    assert_contains(&read(&home, "report.html"), "<html");
}

fn raw_server(home: &Home, id: &str) -> Running {
    let mut server = home.start_cli(&["mcp", "--session", id]);
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}});
    send(&mut server, Some(1), "initialize", client);
    send(&mut server, None, "notifications/initialized", json!({}));
    server
}

/// A server that runs a long command, with a write waiting behind it.
fn busy_server(home: &Home, id: &str) -> Running {
    let mut server = raw_server(home, id);
    send(
        &mut server,
        Some(2),
        "tools/call",
        json!({"name": "bash", "arguments": {"command": WAITS, "timeout": 120}}),
    );
    wait_until("the command to start", || home.workspace(id).join("started").exists());
    send(
        &mut server,
        Some(3),
        "tools/call",
        json!({"name": "write", "arguments": {"path": "queued", "content": ""}}),
    );
    server
}

fn send(server: &mut Running, id: Option<u32>, method: &str, params: Value) {
    let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
    if let Some(id) = id {
        message["id"] = id.into();
    }
    server.send(format!("{message}\n"));
}

#[test]
fn a_client_that_leaves_or_a_signal_stops_the_command_and_leaves_a_whole_record() {
    for signal in [None, Some(Signal::TERM)] {
        let home = Home::new();
        let id = home.new_session(&[]);
        let mut server = busy_server(&home, &id);
        if let Some(signal) = signal {
            server.signal(signal);
            wait_until("the server to end while its stdin is open", || server.has_ended());
        }
        server.finish().succeeded();
        let entries = home.entries(&id);
        let results = of_kind(&entries, "tool_result");
        assert_eq!((results.len(), of_kind(&entries, "tool_call").len()), (1, 1));
        assert_contains(&results[0]["details"].to_string(), "stopped");
        assert!(!home.workspace(&id).join("queued").exists());
        assert_eq!(home.containers(&id), [""; 0]);
    }
}

#[test]
fn a_cancelled_command_ends_and_the_next_call_runs() {
    let home = Home::new();
    let id = home.new_session(&[]);
    let mut server = busy_server(&home, &id);
    send(&mut server, None, "notifications/cancelled", json!({"requestId": 2}));
    server.wait_for_stdout("\"id\":3");
    assert!(home.workspace(&id).join("queued").exists());
    assert_contains(
        &of_kind(&home.entries(&id), "tool_result")[0]["details"].to_string(),
        "stopped",
    );
    server.finish().succeeded();
}

#[test]
fn pi_set_up_as_the_manual_says_has_only_the_gated_tools() {
    let model = ScriptedModel::steps([
        Turn::tool("mcp__pidesk__write", json!({"path": "hello.sh", "content": "echo from $PWD"})),
        Turn::tool("mcp__pidesk__bash", json!({"command": "sh hello.sh"})),
        Turn::text("Done."),
    ]);
    let home = Home::new();
    let id = home.new_session(&[]);
    let pi = Pi::new(&home, &model);
    let manual = fs::read_to_string(in_repo("docs/mcp.md")).unwrap();
    let config = manual.split("```json").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let config = config.replace("\"pidesk-cli\"", &json!(program("pidesk-cli")).to_string());
    home.write("pi/mcp.json", config.replace("\"ID\"", &json!(id).to_string()));

    assert_eq!(output_of(&mut pi.command(&["--no-builtin-tools", "-p", "Go"])).trim(), "Done.");
    let requests = model.requests();
    let mut expected = TOOLS.map(|tool| format!("mcp__pidesk__{tool}"));
    let mut offered = requests[0].tools();
    expected.sort();
    offered.sort();
    assert_eq!(offered, expected);
    assert_contains(
        requests[2].last_tool_result().unwrap(),
        "GATE passed (built-in rules)\nfrom /workspace",
    );
    assert_eq!(of_kind(&home.entries(&id), "tool_result").len(), 2);
    assert!(!home.path("hello.sh").exists());
}

#[test]
fn a_slow_start_delays_no_greeting_and_a_waiting_call_reports_progress() {
    let (home, proxy) = EngineProxy::before(Home::new());
    home.write("project/AGENTS.md", "Indent with tabs.\n");
    proxy.stall_at("/version", 600);
    let engine = format!("unix://{}", home.path("engine").display());
    let mut server = home.start_cli(&["mcp", "--project", "project", "--engine", &engine]);
    let client = json!({"name": "test", "version": "1"});
    for mut message in [
        json!({"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}}),
        json!({"method": "notifications/initialized"}),
        json!({"id": 2, "method": "tools/call", "params": {"name": "ls", "arguments": {}, "_meta": {"progressToken": "p"}}}),
    ] {
        message["jsonrpc"] = "2.0".into();
        server.send(format!("{message}\n"));
    }

    server.wait_for_stdout("The files are still being copied");
    server.wait_for_stdout("notifications/progress");
    proxy.wake();

    server.wait_for_stdout("Indent with tabs.");
    assert_contains(&server.finish().succeeded().stdout, r#""text":"AGENTS.md"#);
}
