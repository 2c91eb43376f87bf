//! What must be the same whether files are shared or synced. Each case runs in both modes.

use std::{fs, path::Path, process::Command, time::Duration};

use fastrand::Rng;
use pidesk_e2e::{Home, assert_contains, of_kind, output_of, project::Project, text_of};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::{Value, json};

use crate::{in_bash, main_job, ungated};

macro_rules! in_both_modes {
    ($($case:ident),* $(,)?) => {
        in_both_modes!(@ shared, $($case),*);
        in_both_modes!(@ synced, $($case),*);
    };
    (@ $mode:ident, $($case:ident),*) => {
        mod $mode {
            $(#[test]
            fn $case() {
                super::$case(pidesk_e2e::Home::new().with_env([("PIDESK_FILES", stringify!($mode))]));
            })*
        }
    };
}

in_both_modes![
    the_main_job,
    every_kind_of_change_crosses_in_both_directions,
    after_any_mix_of_changes_both_sides_have_the_same_files,
    file_tools_and_background_processes_see_each_others_writes,
    a_loss_is_noticed_in_its_own_step_and_restored,
    mounts_and_long_output_are_there_to_read,
    dependencies_work_and_the_file_tools_can_read_them,
    a_temporary_session_keeps_its_files_between_containers,
    a_command_that_fills_the_workspace_is_killed_and_the_next_can_clean_up,
    what_a_killed_command_wrote_is_kept,
];

/// The same on the host and in the sandbox, if the files are.
const LISTING: &str = r"find . -mindepth 1 \( -type f -printf '%p file %m %T@ ' -exec sh -c 'cksum <$0' {} \; \) \
    -o -printf '%p %y %m %l\n' | LC_ALL=C sort";

fn on_host(folder: &Path, script: &str) -> String {
    output_of(Command::new("bash").current_dir(folder).args(["-c", script]))
}

fn bash(script: &str) -> Value {
    json!(["bash", {"command": in_bash(script)}])
}

fn texts(results: &[Value]) -> Vec<&str> {
    results.iter().map(|result| text_of(result, "text")).collect()
}

#[track_caller]
fn assert_alike(project: &Project) -> String {
    let here = on_host(&project.home.workspace(&project.id), LISTING);
    assert_eq!(project.run(&in_bash(LISTING)), here);
    here
}

fn the_main_job(home: Home) {
    main_job(home);
}

fn every_kind_of_change_crosses_in_both_directions(home: Home) {
    const FIRST: &str = r"mkdir -p $0/{deep/er,empty,was-folder/in}; cd $0; echo a >deep/er/a; echo r >run; chmod 755 run
        ln -s /etc/passwd link; echo f >was-file; echo x >'ünï cödé'; echo h >hard; ln hard twin; : >nothing
        head -c 3000000 /dev/urandom >large; touch -d 2001-02-03 old";
    const THEN: &str = r"cd $0; mv deep moved; rm -r was-folder was-file link; echo now >was-folder; mkdir was-file link
        chmod 644 run; truncate -s 5 large; rmdir empty";
    let project = Project::open(ungated(home, ""), &[("kept", "kept\n")]);
    let workspace = project.home.workspace(&project.id);
    let results = project.turn(json!(
        [FIRST, THEN, "echo more >>$0/twin"].map(|it| bash(&it.replace("$0", "inside")))
    ));
    assert!(results.iter().all(|it| it["status"] == "ok"), "{results:?}");
    for script in [FIRST, THEN] {
        on_host(&workspace, &script.replace("$0", "outside"));
        assert_alike(&project);
    }
    assert_eq!(
        [project.read("inside/moved/er/a"), project.read("inside/hard")],
        ["a\n", "h\nmore\n"]
    );
    assert_eq!(project.run("ls inside"), project.run("ls outside"));
}

fn after_any_mix_of_changes_both_sides_have_the_same_files(home: Home) {
    let (project, mut rng) = (
        Project::open(ungated(home, "[limits]\nmax_steps = 500"), &[("a/a", "first\n")]),
        Rng::with_seed(19),
    );
    let expected = project.home.path("expected");
    on_host(&project.home.path(""), "cp -r project expected");
    let mut calls = Vec::new();
    for step in 0..80 {
        let mut path = || {
            Vec::from_iter((0..rng.usize(1..4)).map(|_| ["a", "b", "c"][rng.usize(..3)])).join("/")
        };
        let changes: Vec<_> = (0..3).map(|_| (path(), path())).collect();
        let script = String::from_iter(changes.iter().map(|(one, other)| match rng.usize(..7) {
            0 | 1 => format!("mkdir -p {one}; "),
            2 => format!("echo {step} >>{one}; "),
            3 => format!("rm -rf {one}; "),
            4 => format!("mv -T {one} {other}; "),
            5 => {
                format!("cp -rT {one} copy && rm -rf {other} && mv -T copy {other}; rm -rf copy; ")
            }
            _ => format!("test -f {one} && chmod u+x {one}; "),
        })) + "true";
        on_host(&expected, &script);
        calls.push(bash(&script));
        if rng.bool() {
            let (path, content) = (format!("written/{}", rng.usize(..3)), step.to_string());
            on_host(&expected, &format!("mkdir -p written; printf {content} >{path}"));
            calls.push(json!(["write", {"path": path, "content": content}]));
        }
    }
    assert_eq!(project.turn(json!(calls)).len(), calls.len());

    let without_times = LISTING.replace("%T@ ", "");
    assert_eq!(
        on_host(&project.home.workspace(&project.id), &without_times),
        on_host(&expected, &without_times)
    );
    assert_alike(&project);
}

fn file_tools_and_background_processes_see_each_others_writes(home: Home) {
    let project = Project::open(ungated(home, ""), &[("kept", "kept\n")]);
    let echo = "(until test -s ask; do sleep 0.01; done; cp ask draft; mv draft reply; sleep 0.3; echo last >late) >/dev/null 2>&1 &";
    let mut calls = vec![bash(echo), json!(["write", {"path": "ask", "content": "ping\n"}])];
    // No command runs in between. The calls differ, or they would count as going in circles.
    calls.extend((1..=20).map(|limit| json!(["grep", {"pattern": "ping", "limit": limit + 5}])));
    calls.push(bash("until test -s late; do sleep 0.05; done"));
    let model = ScriptedModel::steps(Vec::from_iter(
        calls
            .iter()
            .map(|call| {
                let turn = Turn::tool(call[0].as_str().unwrap(), call[1].clone());
                turn.delay(Duration::from_millis(50))
            })
            .chain([Turn::text("Done.")]),
    ));
    let Project { home, id, .. } = project;
    let home = home.with_env(model.env());

    let entries = home.cli(&["ask", "--session", &id, "--json", "Go"]).succeeded().lines();

    assert_contains(text_of(of_kind(&entries, "tool_result")[21], "text"), "reply:1");
    assert_contains(&home.cli(&["changes", &id]).succeeded().stdout, "late");
}

fn a_loss_is_noticed_in_its_own_step_and_restored(home: Home) {
    let thesis: String =
        (0..200).map(|line| format!("Sentence {line} of the only copy.\n")).collect();
    let project = Project::open(ungated(home, ""), &[("thesis.txt", &thesis)]);

    let results =
        project.turn(json!([bash(": >thesis.txt"), ["restore", {}], bash("wc -l <thesis.txt")]));

    assert_contains(texts(&results)[0], "LOSS:");
    assert_contains(texts(&results)[2], "\n200");
    project.assert_changes(&[]);
}

fn mounts_and_long_output_are_there_to_read(home: Home) {
    home.write("shelf/one", "one\n");
    let project = Project::open(ungated(home, ""), &[]);
    project.home.cli(&["add", &project.id, "--mount", "shelf=shelf"]).succeeded();

    let results = project.turn(json!([
        bash("seq 50000"),
        bash("tail -n 1 /mnt/pidesk/*; cat /mnt/shelf/one"),
        bash("touch /mnt/shelf/x /mnt/pidesk/x")
    ]));

    assert_contains(texts(&results)[1], "50000\none\n");
    assert_eq!(texts(&results)[2].matches("Read-only file system").count(), 2);
    project.home.write("shelf/one", "changed\n");
    assert_eq!(project.run("cat /mnt/shelf/one"), "changed\n");
}

fn dependencies_work_and_the_file_tools_can_read_them(home: Home) {
    let manifest =
        json!({"name": "app", "version": "1.0.0", "dependencies": {"ms": "2.1.3"}}).to_string();
    let project = Project::open(home, &[("package.json", &manifest), (".nvmrc", "v22\n")]);
    project.prepare();

    let results = project.turn(json!([
        ["bash", {"command": "node -p \"require('ms')('2d')\" | tee node_modules/ms/latest"}],
        ["read", {"path": "node_modules/ms/latest"}],
        ["grep", {"pattern": "\"version\"", "path": "node_modules/ms"}],
        ["ls", {"path": "node_modules"}],
        ["read", {"path": "node_modules/ms/absent"}],
        ["write", {"path": "node_modules/ms/index.js", "content": ""}],
        ["install", {"manager": "npm", "packages": ["is-number@7.0.0"]}],
        ["bash", {"command": "node -p \"require('is-number')(5)\"; grep -c is-number package.json"}],
    ]));

    let expected = [
        "172800000",
        "172800000",
        "2.1.3",
        "ms/",
        "absent",
        "only commands can change",
        "is-number",
        "true\n1",
    ];
    texts(&results).iter().zip(expected).for_each(|(text, part)| assert_contains(text, part));
    assert_eq!(results[4]["status"], "error");
    assert_eq!(
        fs::read_dir(project.home.workspace(&project.id).join("node_modules")).unwrap().count(),
        0
    );
}

fn a_temporary_session_keeps_its_files_between_containers(home: Home) {
    let id = home.new_session(&["--ephemeral"]);
    home.cli(&["shell", &id, "echo kept >note"]).succeeded();
    assert_eq!(
        home.cli(&["shell", &id, "cat note; stat -fc %T ."]).succeeded().stdout,
        "kept\ntmpfs\n"
    );
    home.cli(&["delete", &id]).succeeded();
}

fn a_command_that_fills_the_workspace_is_killed_and_the_next_can_clean_up(home: Home) {
    let project = Project::open(ungated(home, "[sandbox]\nworkspace_limit_mb = 8"), &[]);
    let fill = "mkdir junk; for ((n = 0; ; n++)); do head -c 1000000 /dev/urandom >junk/$n; sleep 0.05; done";

    let results = project.turn(json!([bash(fill), bash("rm -r junk; echo fine >after")]));

    assert_contains(texts(&results)[0], "reached its limit of 8 MB");
    project.assert_changes(&["after"]);
}

fn what_a_killed_command_wrote_is_kept(home: Home) {
    let project = Project::open(ungated(home, "[sandbox]\npids = 64"), &[]);
    let timed_out = json!(["bash", {"command": "echo one >timed-out; sleep 600", "timeout": 2}]);
    let swamped = bash("echo two >swamped; for n in {1..200}; do sleep 600 & done; wait");

    let results = project.turn(json!([timed_out, swamped, bash("cat timed-out swamped")]));

    assert_contains(texts(&results)[1], "limit of 64 processes");
    assert_contains(texts(&results)[2], "one\ntwo\n");
    project.assert_changes(&["swamped", "timed-out"]);
}
