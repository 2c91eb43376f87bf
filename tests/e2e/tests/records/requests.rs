//! Requests for packages in the exports, and what an import makes of them.

use pidesk_e2e::{Home, assert_contains, installs::record_install};
use pidesk_record::session::SessionInfo;
use pidesk_scripted::{ScriptedModel, Turn};
use pidesk_store::Store;
use serde_json::{Value, json};

/// A request that was held, a command that was blocked, and an install.
fn session_with_requests() -> (Home, String) {
    let request = Turn::tool("install", json!({"manager": "pip", "packages": ["absent"]}));
    let model =
        ScriptedModel::steps([request, Turn::bash("rm -rf /workspace"), Turn::text("Done.")]);
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    home.cli(&["ask", "--session", &id, "Add it"]).succeeded();
    record_install(&home, &id);
    (home, id)
}

#[test]
fn the_reports_and_the_gate_log_have_each_request_its_decision_and_what_came() {
    let (home, id) = session_with_requests();
    let export = |flags: &[&str]| home.cli(&[&["export", &id], flags].concat()).succeeded();

    for format in ["html", "md"] {
        let report = export(&["--format", format]).stdout.replace('\\', "");
        for part in [
            "install · held",
            "absent (Python)",
            "tally@2, by-hand (Node.js, in web, for development)",
            "The person allowed every request of the session",
            "helper 0.3.0",
            "web/package-lock.json",
            "Which packages and connectors were asked for",
        ] {
            assert_contains(&report, part);
        }
    }
    let rows = export(&["--gate-log"]).lines();
    let fates =
        rows.iter().map(|it| json!([it["verdict"], it["override"], it["ran"], it["installed"][2]]));
    let expected = json!([
        ["hold", null, false, null],
        ["block", null, false, null],
        ["hold", "allow_for_session", true, "helper 0.3.0"],
    ]);
    assert_eq!(Value::from_iter(fates), expected);
    let sheet = export(&["--gate-log", "--format", "csv"]).stdout;
    for part in [",scripts,granted,installed\r\n", ",install absent (Python),hold,", "helper 0.3.0"]
    {
        assert_contains(&sheet, part);
    }
}

#[test]
fn an_import_keeps_the_requests_and_brings_no_stack_and_no_allowance() {
    let (home, id) = session_with_requests();
    let store = |id: &str| Store::open(&home.session_folder(id)).unwrap();
    let requests = |id: &str| store(id).requests().after(0, 10).unwrap();
    assert!(store(&id).get::<SessionInfo>().unwrap().stack.is_some());

    for (format, file) in [("zip", "audit.zip"), ("jsonl", "all.jsonl"), ("pi", "pi.jsonl")] {
        home.cli(&["export", &id, "--format", format, "-o", file]).succeeded();
        let copy = home.cli(&["import", file]).succeeded().stdout.trim().to_owned();

        if format != "pi" {
            home.cli(&["verify", file]).succeeded();
            assert_eq!(requests(&copy), requests(&id));
        }
        let mut info: SessionInfo = store(&copy).get().unwrap();
        assert_eq!((&info.stack, info.allows_installs), (&None, false), "{format}");
        // As a rewind or a fork works it out.
        for entry in store(&copy).entries().after(0, 100).unwrap() {
            info.follow_environment(&entry.body);
        }
        assert_eq!(info.stack, None, "{format}");
    }
}
