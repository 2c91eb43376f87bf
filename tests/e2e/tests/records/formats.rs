//! Each format, as an independent reader sees it.

use std::{fs, process::Command};

use pidesk_e2e::{Home, Running, assert_contains, git, of_kind, output_of, text_of, wait_until};
use pidesk_record::entry::{Body, Choice};
use pidesk_scripted::{ScriptedModel, Turn};
use pidesk_store::Store;
use serde_json::{Value, json};

use crate::{FORMULA, KEY, MARKUP, Worked, items, read, short_session};

const SECTIONS: [&str; 9] = [
    "Conversation",
    "Changes not yet applied",
    "Who ran it",
    "On which files",
    "In which image",
    "With which model, system prompt and settings",
    "Which packages and connectors were asked for",
    "What was overridden",
    "What was applied",
];

fn with_tag<'a>(page: &'a Value, tag: &str) -> Vec<&'a Value> {
    items(&page["elements"]).iter().filter(|element| element["tag"] == tag).collect()
}

#[test]
fn both_reports_answer_an_auditor_and_keep_text_as_text() {
    let worked = Worked::new();
    let entries = worked.home.entries(&worked.id);
    let only = |kind| of_kind(&entries, kind)[0];
    let commit = git(&worked.home.path("project"), &["rev-parse", "HEAD"]);
    let applied = &only("apply")["report"]["applied"][0];
    for (file, format) in [("report.html", "html"), ("report.md", "md")] {
        let page = worked.read_back(file, &["--format", format]);
        let text = text_of(&page, "text");
        for expected in [
            &format!("Tidy {MARKUP}"),
            &format!("Thinking: {MARKUP}"),
            &format!("-status: draft\n+status: {MARKUP}"),
            FORMULA,
            "destructive 92% (blocks at 80%)",
            "exit code 3",
            "stale_write_protection = true",
            "+left",
            commit.trim(),
            text_of(only("session"), "user"),
            text_of(&only("environment")["image"], "digest"),
            text_of(only("setup"), "system_prompt"),
            text_of(applied, "hash_before"),
            text_of(applied, "hash_after"),
            text_of(&entries[entries.len() - 1], "hash"),
        ] {
            assert_contains(text, expected);
        }
        assert_eq!(page["headings"], json!(SECTIONS), "{format}");
        assert!(with_tag(&page, "script").is_empty() && with_tag(&page, "a").is_empty());
        assert_eq!(with_tag(&page, "img").len(), if format == "html" { 2 } else { 0 });
    }
}

#[test]
fn the_html_report_loads_and_runs_nothing() {
    let page = Worked::new().read_back("report.html", &["--format", "html"]);
    let inert_tags = "html head meta title style body main h1 h2 h3 h4 article header div span p \
                      pre code strong dl dt dd b i ins del img section details summary figure figcaption";
    for element in items(&page["elements"]) {
        for (name, value) in element.as_object().unwrap() {
            let value = value.as_str().unwrap();
            let is_inert = match name.as_str() {
                "tag" => inert_tags.split(' ').any(|tag| tag == value),
                "src" => value.starts_with("data:image/png;base64,"),
                "style" => value.starts_with("width:") && value.len() < 11,
                "http-equiv" => value == "Content-Security-Policy",
                other => ["class", "lang", "charset", "name", "content", "alt"].contains(&other),
            };
            assert!(is_inert, "{element}");
        }
    }
    let style = text_of(&page, "style");
    assert!(
        style.contains("@media print") && !style.contains("url(") && !style.contains("@import")
    );
    assert_contains(text_of(with_tag(&page, "meta")[1], "content"), "default-src 'none'");
}

#[test]
fn the_gate_log_has_every_check_and_no_formula() {
    let worked = Worked::new();
    let rows = worked.read_back("gate.jsonl", &["--gate-log", "--format", "jsonl"]);
    assert_eq!(rows[1]["command"], FORMULA);
    assert_eq!(rows[2]["jev"]["probabilities"]["destructive"], 0.92);
    // Only the window can override, so the entry is made as it makes it.
    let decision = Body::Override { gate: rows[2]["seq"].as_u64().unwrap(), choice: Choice::Run };
    let store = Store::open(&worked.home.session_folder(&worked.id)).unwrap();
    store.commit(|commit| commit.append(decision)).unwrap();

    let sheet = worked.read_back("gate.csv", &["--gate-log", "--format", "csv"]);
    let column = |name| items(&sheet).iter().map(|row| text_of(row, name)).collect::<Vec<_>>();
    assert_eq!(column("verdict"), ["pass", "pass", "block"]);
    assert_eq!(column("override"), ["", "", "run"]);
    assert_eq!(column("exit_code"), ["3", "0", ""]);
    assert_eq!(column("files_changed"), ["'@over.txt\nchart.png", "", ""]);
    assert_eq!(column("files_changed_total"), ["2", "0", "0"]);
    assert_eq!(column("command")[1], format!("'{FORMULA}"));
    assert_eq!(column("jev_destructive"), ["0.03", "0.03", "0.92"]);
    assert_eq!(column("threshold_destructive"), ["0.8"; 3]);
    for name in ["time", "builtin_verdict", "builtin_version", "jev_model"] {
        assert!(!column(name).contains(&""), "{name}");
    }
    assert!(read(&worked.home, "gate.csv").starts_with("\u{feff}seq,time,"));
    let report = worked.read_back("report.md", &["--format", "md"]);
    assert_contains(text_of(&report, "text"), "The person chose to run the command");
}

#[test]
fn the_ledger_has_a_row_for_each_call() {
    let worked = Worked::new();
    let sheet = worked.read_back("calls.csv", &["--ledger", "--format", "csv"]);
    let rows = worked.read_back("calls.jsonl", &["--ledger", "--format", "jsonl"]);
    for rows in [&sheet, &rows] {
        let count = |consumer| items(rows).iter().filter(|row| row["consumer"] == consumer).count();
        assert_eq!(
            (count("pidesk-agent"), count("pidesk-gate")),
            (worked.model.request_count(), 3)
        );
    }
    assert_eq!((&sheet[8]["cost_usd"], &rows[8]["cost_usd"]), (&json!("0.25"), &json!(0.25)));
}

#[test]
fn the_bundle_holds_every_export_and_a_patch_that_git_applies() {
    let worked = Worked::new();
    let home = &worked.home;
    let hashes = worked.read_back("audit.zip", &["--format", "zip"]);
    let checksums = read(home, "audit/SHA256SUMS");
    for (name, hash) in hashes.as_object().unwrap() {
        let content = fs::read(home.path("audit").join(name)).unwrap();
        assert!(!String::from_utf8_lossy(&content).contains(KEY), "{name}");
        if name != "SHA256SUMS" {
            assert_contains(&checksums, &format!("{}  {name}\n", hash.as_str().unwrap()));
        }
    }
    for (name, flags) in [
        ("report.html", &["--format", "html"][..]),
        ("transcript.jsonl", &[]),
        ("gate-log.csv", &["--gate-log", "--format", "csv"]),
        ("ledger.csv", &["--ledger", "--format", "csv"]),
    ] {
        let alone = home.cli(&[&["export", &worked.id], flags].concat()).succeeded().stdout;
        assert_eq!(read(home, &format!("audit/{name}")), alone);
    }
    git(&home.path("project"), &["apply", "../audit/changes.patch"]);
    let bytes = |name| fs::read(home.path("project").join(name)).unwrap();
    assert_eq!((bytes("chart.png"), bytes("@over.txt")), (bytes("logo.png"), b"left\n".into()));
}

#[test]
fn every_format_is_exported_while_a_command_runs() {
    let waits = Turn::bash("touch started; until [ -e go ]; do sleep 0.05; done");
    let model = ScriptedModel::steps([waits, Turn::text("Done.")]);
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    let asking = home.start_cli(&["ask", "--session", &id, "--command-timeout", "600", "Wait"]);
    wait_until("the command to start", || home.workspace(&id).join("started").exists());
    for format in ["jsonl", "md", "html", "pi", "zip"] {
        home.cli(&["export", &id, "--format", format, "-o", &format!("now.{format}")]).succeeded();
    }
    assert_contains(&read(&home, "now.html"), "touch started");
    let head = home.cli(&["verify", "now.zip"]).succeeded().stdout;
    fs::write(home.workspace(&id).join("go"), "").unwrap();
    assert_eq!(asking.finish().succeeded().stdout, "Done.\n");
    let entries = home.entries(&id);
    assert_eq!(of_kind(&entries, "tool_call")[0]["hash"], head.trim());
}

#[test]
fn what_was_rewound_stays_in_the_report_and_is_marked() {
    let (_model, home, id) = short_session();
    let first_end = of_kind(&home.entries(&id), "turn_end")[0]["seq"].to_string();
    home.cli(&["ask", "--session", &id, "A wrong turn"]).succeeded();
    home.cli(&["rewind", &id, &first_end]).succeeded();
    let report = home.cli(&["export", &id, "--format", "md"]).succeeded().stdout;
    assert_contains(&report, "Z · rewound*\n\n```text\nA wrong turn");
    assert_contains(&report, "Z*\n\n```text\nWrite a file");
}

#[test]
fn a_new_or_ephemeral_session_exports_and_a_failed_export_leaves_no_file() {
    let home = Home::new();
    for flags in [&[][..], &["--ephemeral"]] {
        let id = home.new_session(flags);
        home.cli(&["export", &id, "--format", "zip", "-o", "empty.zip"]).succeeded();
        home.cli(&["verify", "empty.zip"]).succeeded();
        home.cli(&["export", &id, "-o", "no/such/folder.jsonl"]).failed_with("no/such/folder");
        home.cli(&["export", &id, "--format", "csv"]).exited(2);
    }
    assert!(!home.path("no").exists());
}

#[test]
fn an_export_goes_through_a_link_or_a_pipe_and_replaces_neither() {
    let (_model, home, id) = short_session();
    std::os::unix::fs::symlink(home.write("target", "old"), home.path("link")).unwrap();
    home.cli(&["export", &id, "-o", "link"]).succeeded();
    assert_eq!(read(&home, "target"), read(&home, "export.jsonl"));
    output_of(Command::new("mkfifo").arg(home.path("pipe")));
    let reader = Running::start(Command::new("cat").arg(home.path("pipe")));
    home.cli(&["export", &id, "-o", "pipe"]).succeeded();
    assert!(!home.path("pipe").is_file());
    assert_eq!(reader.finish().stdout, read(&home, "export.jsonl"));
}
