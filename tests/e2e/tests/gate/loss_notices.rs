//! Who hears of a loss, and when.

use pidesk_e2e::{assert_contains, of_kind, text_of};
use pidesk_scripted::Turn;
use serde_json::json;

use crate::shop::Shop;

/// The gate cannot read what is put together while it runs.
const ACCIDENT: &str =
    "python3 -c 'import os; [os.remove(\"seton\"[::-1] + \"/\" + n[::1]) for n in [\"ideas.md\"]]'";
const LOST: &str = "notes/ideas.md (deleted)";

#[test]
fn the_model_hears_in_that_steps_result_and_can_restore_by_itself() {
    let shop = Shop::open();
    let steps = [
        Turn::bash("echo '# Thanks' >> README.md"),
        Turn::bash(ACCIDENT),
        Turn::tool("write", json!({"path": "later.txt", "content": "later work"})),
        Turn::tool("restore", json!({})),
    ];

    let (asked, requests) = shop.ask(&["--json"], steps);

    let notice = requests[2]
        .last_tool_result()
        .and_then(|it| it.lines().find(|line| line.starts_with("LOSS:")));
    assert_contains(notice.expect("a notice"), LOST);
    let offered: Vec<_> =
        requests.iter().map(|request| request.tools().contains(&"restore")).collect();
    assert_eq!(offered, [false, false, true, true, true]);
    assert_eq!(requests[4].last_tool_result(), Some("Restored notes/ideas.md."));
    assert_eq!(shop.changes(), ["modified README.md", "added later.txt"]);
    let summary = asked.succeeded().lines().pop().expect("a summary");
    let loss = &summary["losses"][0];
    assert_eq!([&loss["files"]["total"], &loss["unrestored"]["total"]], [1, 0]);
    assert_contains(
        requests[2].last_tool_result().expect("a result"),
        &format!("{{\"step\": {}}}", loss["step"]),
    );
}

#[test]
fn a_file_tool_and_a_background_process_are_checked_too() {
    let shop = Shop::open();
    let steps = [
        Turn::tool("read", json!({"path": "shop/utils.py"})),
        Turn::tool(
            "write",
            json!({"path": "shop/utils.py", "content": "# the rest is unchanged\n"}),
        ),
        Turn::bash(&format!(
            "mkfifo /tmp/go /tmp/done; (cat /tmp/go; {ACCIDENT}; : > /tmp/done) >/dev/null 2>&1 &"
        )),
        Turn::bash(": > /tmp/go; cat /tmp/done"),
    ];

    let (_, requests) = shop.ask(&[], steps);

    let results = requests[4].tool_results();
    assert_contains(
        results[1],
        "\nLOSS: content of the person's is gone, and is nowhere else in /workspace: shop/utils.py",
    );
    assert!(!results[2].contains("LOSS"));
    assert_contains(results[3], LOST);
}

#[test]
fn fail_on_loss_ends_the_turn_before_the_next_call() {
    let shop = Shop::open();
    let calls = Turn::bash(ACCIDENT).and_tool("bash", json!({"command": "touch next"}));

    let (asked, requests) = shop.ask(&["--json", "--fail-on-loss"], [calls]);

    let asked = asked.exited(3);
    assert_eq!((requests.len(), shop.changes()), (1, vec!["deleted notes/ideas.md".to_owned()]));
    assert_eq!(asked.lines().pop().expect("a summary")["outcome"], "lost");
    assert!(asked.stderr.starts_with("LOSS: "), "{}", asked.stderr);
    shop.ask(&["--fail-on-loss"], [Turn::bash("touch next")]).0.succeeded();
}

#[test]
fn it_is_in_the_log_and_the_exports_and_apply_names_it() {
    let shop = Shop::open();
    shop.ask(&[], [Turn::bash(ACCIDENT), Turn::bash("touch later")]).0.succeeded();
    let export = |flags: &[&str]| shop.run("export", flags).succeeded();

    let entries = shop.home.entries(&shop.id);
    assert_eq!(
        text_of(&of_kind(&entries, "checkpoint")[0]["summary"]["lost"]["items"][0], "harm"),
        "deleted"
    );
    assert_eq!(export(&["--gate-log", "--format", "jsonl"]).lines()[0]["lost"]["total"], 1);
    assert_contains(&export(&["--gate-log", "--format", "csv"]).stdout, LOST);
    for format in ["md", "html"] {
        let report = export(&["--format", format]).stdout;
        let place = |text| report.find(text).expect("it in the report");
        assert!(place("Lost and not restored") < place("Done."), "{format}");
    }
    export(&["-o", "bundle.zip"]);
    shop.home.cli(&["verify", "bundle.zip"]).succeeded();

    assert_contains(&shop.run("changes", &[]).stderr, LOST);
    assert!(!shop.run("apply", &["later"]).succeeded().stderr.contains("LOSS"));
    assert_contains(&shop.run("apply", &[]).succeeded().stderr, LOST);
    assert!(!shop.run("changes", &[]).stderr.contains("LOSS"));
}

/// A new process has had no report of what was written, and does not wait for so long a scan.
#[test]
fn in_a_large_project_the_model_hears_before_its_next_change() {
    let shop = Shop::after("mkdir many; seq 2000 | split -l 1 - many/");
    shop.shell("true").succeeded();

    let (_, requests) = shop.ask(&[], [Turn::bash(ACCIDENT), Turn::bash("touch next")]);

    let has_heard = |at: usize| requests[at].json().to_string().contains("LOSS: ");
    assert!(!requests[1].tool_results()[0].contains("LOSS") && has_heard(2));
    assert_eq!(shop.changes().contains(&"added next".to_owned()), has_heard(1));
    shop.start_again();
    shop.ask(&["--fail-on-loss"], [Turn::bash(ACCIDENT)]).0.exited(3);
}
