//! Pi's sessions, skills and templates. Pi itself says what a session means.

use pidesk_e2e::{Home, assert_contains, of_kind, text_of};
use pidesk_scripted::{Request, ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{MARKUP, Worked, import::import, read, real_pi::Pi};

/// Lists the files once for each prompt, then answers with a word made from that prompt's.
fn echoing_model() -> ScriptedModel {
    ScriptedModel::start(|request| match request.step() {
        _ if request.tools().is_empty() => Turn::text("@summary"),
        0 => Turn::tool("read", json!({"path": "absent.txt"})),
        _ => Turn::text(format!("{}-answer", request.last_user_text())),
    })
}

/// The conversation by its roles, calls and `@words`, since the two programs frame them differently.
fn outline(request: &Request) -> Vec<String> {
    let mut outline = Vec::new();
    for message in request.messages() {
        let words = message.text.split(|c: char| !c.is_alphanumeric() && !"@-".contains(c));
        let mut parts: Vec<_> = words.filter(|word| word.starts_with('@')).collect();
        parts.dedup();
        parts.extend(message.tool_calls.iter().map(|call| call.name.as_str()));
        if !parts.is_empty() || message.role == "tool" {
            outline.push(format!("{} {}", message.role, parts.join(" ")).trim().to_owned());
        }
    }
    outline
}

/// The first request that `ask` leads to.
fn sent_by(model: &ScriptedModel, ask: impl FnOnce()) -> Vec<String> {
    let before = model.request_count();
    ask();
    outline(&model.requests()[before])
}

fn lines_of(home: &Home, file: &str) -> Vec<Value> {
    read(home, file).lines().map(|line| serde_json::from_str(line).expect("JSON")).collect()
}

#[test]
fn a_session_that_pi_wrote_goes_on_here_as_it_would_there() {
    let model = echoing_model();
    let home = Home::new().with_env(model.env());
    let (pi, file) = (Pi::new(&home, &model), "./pi.jsonl");
    let leaf = || lines_of(&home, file).pop().unwrap()["id"].clone();
    pi.ask(file, "Say @compacted");
    pi.ask(file, "Say @kept");
    pi.tell(file, &json!({"type": "compact"}));
    let fork = leaf();
    pi.ask(file, "Say @abandoned");
    pi.manage(file, "branchWithSummary", &json!([fork, "@branch"]));
    pi.manage(file, "appendCustomEntry", &json!(["extension", {"state": "@private"}]));
    pi.manage(file, "appendCustomMessageEntry", &json!(["extension", "@injected", true]));
    pi.manage(file, "appendSessionInfo", &json!(["Named in Pi"]));
    pi.tell(file, &json!({"type": "bash", "command": "echo @shell"}));
    let unknown = json!({"type": "from_a_later_pi", "id": "later", "parentId": leaf(), "is": [1]});
    home.write(file, format!("{}{unknown}\n", read(&home, file)));
    pi.ask(file, "Say @last");

    let id = import(&home, &[file]);
    home.cli(&["export", &id, "--format", "pi", "-o", "back.jsonl"]).succeeded();
    let here =
        sent_by(&model, || drop(home.cli(&["ask", "--session", &id, "Say @next"]).succeeded()));
    let there = sent_by(&model, || drop(pi.ask(file, "Say @next")));
    let and_back = sent_by(&model, || drop(pi.ask("./back.jsonl", "Say @next")));
    assert_eq!(here, there);
    assert_eq!(and_back, there);
    let sent = here.join("\n");
    for word in ["@summary", "@kept-answer", "@branch", "@injected", "@shell", "@last-answer"] {
        assert_contains(&sent, word);
    }
    assert!(!sent.contains("@compacted") && !sent.contains("@abandoned"), "{sent}");

    let entries = home.entries(&id);
    assert!(of_kind(&entries, "user").iter().any(|entry| entry["text"] == "Say @abandoned"));
    assert!(of_kind(&entries, "foreign").iter().any(|entry| entry["data"] == unknown));
    assert_contains(&read(&home, "back.jsonl"), "\"type\":\"from_a_later_pi\"");
    assert_eq!(home.cli(&["sessions", "--json"]).json()[0]["title"], "Named in Pi");
}

#[test]
fn pi_opens_an_export_and_goes_on_in_the_project() {
    let worked = Worked::new();
    worked.read_back("export.jsonl", &["--format", "pi"]);
    let model = ScriptedModel::steps_per_ask([
        Turn::tool("read", json!({"path": "notes.txt"})),
        Turn::text("Continued by Pi."),
    ]);
    let answer = Pi::new(&worked.home, &model).ask("./export.jsonl", "Go on");
    assert_eq!(answer.trim(), "Continued by Pi.");
    let (ours, theirs) = (worked.model.requests().pop().unwrap(), model.requests());
    let calls = |request: &Request| -> Vec<_> {
        request.messages().iter().flat_map(|message| message.tool_calls.clone()).collect()
    };
    assert_eq!(calls(&theirs[0]), calls(&ours));
    for result in ours.messages().iter().filter(|message| message.role == "tool") {
        assert!(
            theirs[0].messages().iter().any(|sent| sent.text.trim() == result.text.trim()),
            "{result:?}"
        );
    }
    assert_eq!(theirs[0].messages().iter().map(|message| message.images).sum::<usize>(), 1);
    assert_contains(theirs[1].last_tool_result().unwrap(), MARKUP);
}

#[test]
fn pi_follows_a_rewind_and_never_sees_a_private_command() {
    let model = echoing_model();
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    let ask = |prompt| drop(home.cli(&["ask", "--session", &id, prompt]).succeeded());
    ask("Say @first");
    let first_end = of_kind(&home.entries(&id), "turn_end")[0]["seq"].to_string();
    ask("Say @rewound");
    home.cli(&["rewind", &id, &first_end]).succeeded();
    home.cli(&["shell", &id, "echo @shared"]).succeeded();
    home.cli(&["shell", &id, "--private", "echo @private"]).succeeded();
    home.cli(&["export", &id, "--format", "pi", "-o", "export.jsonl"]).succeeded();
    let there = sent_by(&model, || drop(Pi::new(&home, &model).ask("./export.jsonl", "Say @next")));
    assert_eq!(there, sent_by(&model, || ask("Say @next")));
    let expected = [
        "user @first",
        "assistant read",
        "tool",
        "assistant @first-answer",
        "user @shared",
        "user @next",
    ];
    assert_eq!(there, expected);
}

#[test]
fn older_versions_retried_replies_and_torn_lines_mean_what_they_do_to_pi() {
    let model = echoing_model();
    let home = Home::new().with_env(model.env());
    let pi = Pi::new(&home, &model);
    let usage = json!({"input": 1, "output": 1, "cacheRead": 0, "cacheWrite": 0, "totalTokens": 2, "cost": {"total": 0}});
    let user = |text| json!({"type": "message", "message": {"role": "user", "content": text}});
    let reply = |text, stop| {
        let content = [json!({"type": "text", "text": text})];
        json!({"type": "message", "message": {"role": "assistant", "content": content, "usage": usage, "stopReason": stop}})
    };
    let edit = |target, replacement| json!({"type": "context_edit", "targetId": target, "replacement": replacement});
    let version_1 = vec![
        user("@old"),
        reply("@older", "stop"),
        user("@kept"),
        reply("@answer", "stop"),
        json!({"type": "compaction", "summary": "@summary", "firstKeptEntryIndex": 3, "tokensBefore": 9}),
    ];
    let version_3 = vec![
        user("@typed"),
        reply("@failed", "error"),
        reply("@hidden", "stop"),
        edit("3", Value::Null),
        edit("1", json!({"content": "@replaced"})),
        reply("@answer", "stop"),
    ];
    for (version, entries, expected) in [
        (
            1,
            version_1,
            ["user @summary", "user @kept", "assistant @answer", "user @next"].as_slice(),
        ),
        (3, version_3, &["user @replaced", "assistant @answer", "user @next"]),
    ] {
        let mut text = format!(
            "{}\n",
            json!({"type": "session", "version": version, "id": "s", "cwd": home.path("")})
        );
        for (before, mut entry) in entries.into_iter().enumerate() {
            entry["timestamp"] = json!("2026-01-01T00:00:00.000Z");
            if version > 1 {
                entry["id"] = json!((before + 1).to_string());
                entry["parentId"] = json!((before > 0).then(|| before.to_string()));
            }
            text += &format!("{entry}\n");
        }
        home.write("pi.jsonl", text + "{\"type\":\"mess");
        let imported = home.cli(&["import", "pi.jsonl"]).succeeded();
        assert_contains(&imported.stderr, "skipped as Pi skips it: line");
        let ask = ["ask", "--session", imported.stdout.trim(), "Say @next"];
        assert_eq!(sent_by(&model, || drop(home.cli(&ask).succeeded())), expected);
        assert_eq!(sent_by(&model, || drop(pi.ask("./pi.jsonl", "Say @next"))), expected);
    }
}

#[test]
fn a_projects_skills_and_templates_reach_the_model() {
    let model = ScriptedModel::steps([Turn::text("Done.")]);
    let home = Home::new().with_env(model.env());
    home.write("project/.pi/prompts/review.md", "Review $1 for ${2:-bugs}.");
    home.write(
        "project/.agents/skills/forms/SKILL.md",
        "---\ndescription: Fills in forms\n---\nUse fill.py.",
    );
    let id = home.new_session(&["--project", "project"]);
    for prompt in ["/review 'a b.py'", "/skill:forms tax.pdf"] {
        home.cli(&["ask", "--session", &id, prompt]).succeeded();
    }
    let requests = model.requests();
    assert_eq!(requests[0].last_user_text(), "Review a b.py for bugs.");
    assert_contains(
        &requests[0].system(),
        "/workspace/.agents/skills/forms/SKILL.md\">Fills in forms",
    );
    assert_contains(requests[1].last_user_text(), "Use fill.py.\n</skill>\n\ntax.pdf");
    assert_eq!(text_of(of_kind(&home.entries(&id), "user")[0], "text"), "Review a b.py for bugs.");
}
