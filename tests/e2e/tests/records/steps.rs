//! Reads that ran side by side, in the exports and at a rewind or a fork.

use pidesk_e2e::{Home, of_kind};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::{Value, json};

const NAMES: [&str; 3] = ["a", "b", "c"];

fn session_with_three_reads() -> (Home, String) {
    let [a, b, c] = NAMES.map(|name| json!({"path": format!("{name}.txt")}));
    let reads = Turn::tool("read", a).and_tool("read", b).and_tool("read", c);
    let model = ScriptedModel::steps([reads, Turn::text("Read.")]);
    let home = Home::new().with_env(model.env());
    for name in NAMES {
        home.write(&format!("project/{name}.txt"), format!("content of {name}\n"));
    }
    let id = home.new_session(&["--project", "project"]);
    home.cli(&["ask", "--session", &id, "Read them"]).succeeded();
    let entries = home.entries(&id);
    let seq = |kind, at: usize| of_kind(&entries, kind)[at]["seq"].as_u64();
    assert!(seq("tool_call", 2) < seq("tool_result", 0), "the reads ran one by one");
    (home, id)
}

#[test]
fn each_result_is_exported_with_its_own_call() {
    let (home, id) = session_with_three_reads();
    let export = |format| home.cli(&["export", &id, "--format", format]).succeeded();

    for report in [export("md").stdout, export("html").stdout] {
        let marks = NAMES.map(|name| [format!("read {name}.txt"), format!("content of {name}")]);
        let places: Vec<_> = marks.iter().flatten().map(|it| report.find(it).unwrap()).collect();
        assert!(places.is_sorted() && !report.contains("Result of"), "{report}");
    }
    let lines = export("pi").lines();
    let results = lines.iter().map(|line| &line["message"]).filter(|it| it["role"] == "toolResult");
    let texts: Vec<_> =
        results.map(|it| it["content"][0]["text"].as_str().unwrap().trim()).collect();
    assert_eq!(texts, NAMES.map(|name| format!("content of {name}")));
}

#[test]
fn a_rewind_or_a_fork_to_one_of_them_keeps_all_their_results() {
    let (home, id) = session_with_three_reads();
    let entries = home.entries(&id);
    let (calls, results) = (of_kind(&entries, "tool_call"), of_kind(&entries, "tool_result"));
    let newest_parent = |id: &str, kind| -> Value {
        of_kind(&home.entries(id), kind).last().unwrap()["parent"].clone()
    };

    for entry in [calls[0], calls[2], results[0], results[1]] {
        let seq = entry["seq"].to_string();
        let fork = home.cli(&["fork", &id, &seq]).succeeded().stdout;
        assert_eq!(newest_parent(fork.trim(), "session"), results[2]["seq"], "{entry}");
        home.cli(&["rewind", &id, &seq]).succeeded();
        assert_eq!(newest_parent(&id, "rewind"), results[2]["seq"], "{entry}");
    }
}
