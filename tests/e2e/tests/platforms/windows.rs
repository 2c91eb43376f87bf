//! `pidesk-cli.exe` under Wine, against this machine's engine.

use std::{fs, path::PathBuf, process::Command, sync::LazyLock};

use pidesk_e2e::{
    Home, assert_contains,
    engine_proxy::{EngineProxy, engine_socket},
    git, in_repo, of_kind,
    project::Project,
    text_of, wait_until,
};
use serde_json::json;

use crate::{in_bash, main_job, ungated};

static CLI: LazyLock<PathBuf> = LazyLock::new(|| {
    let built = Command::new(in_repo("scripts/windows-cli")).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    String::from_utf8(built.stdout).unwrap().trim().into()
});

fn on_windows() -> Home {
    let engine = format!("tcp://127.0.0.1:{}", EngineProxy::over_tcp(engine_socket()));
    Home::new().with_cli(CLI.clone()).with_env([("DOCKER_HOST", engine)])
}

#[test]
fn field_check_the_main_job_runs_on_windows() {
    let Project { home, id, .. } = main_job(on_windows());

    assert_contains(&home.cli(&["engine", &id]).succeeded().stdout, "Files are synced");
    let last = home.entries(&id).last().unwrap()["seq"].to_string();
    let fork = home.cli(&["fork", &id, &last]).succeeded().stdout;
    for id in [&id, fork.trim()] {
        home.cli(&["delete", id]).succeeded();
        assert!(!home.session_folder(id).exists());
    }
}

#[test]
fn field_check_names_that_windows_cannot_have_stay_inside_and_are_named() {
    let project = Project::open(ungated(on_windows(), ""), &[("Readme", "mine\n")]);
    let make = r"for name in README aux.c 'a:b' 'why?' dot. 'back\slash' fine; do echo theirs >$name; done; mkdir nul; touch nul/x";

    let results = project.turn(json!([["bash", {"command": in_bash(make)}]]));

    assert_contains(text_of(&results[0], "text"), "this computer cannot have such a name");
    assert_eq!(project.read("Readme"), "mine\n");
    project.assert_changes(&["fine"]);
    assert_eq!(project.run("cat README aux.c Readme"), "theirs\ntheirs\nmine\n");

    project.run(&in_bash("rm Readme; mv fine FINE"));
    assert_eq!(project.read("README"), "theirs\n");
    project.home.cli(&["apply", &project.id]).succeeded();
    let mut names: Vec<_> = fs::read_dir(project.home.path("project"))
        .unwrap()
        .map(|it| it.unwrap().file_name())
        .collect();
    names.sort();
    assert_eq!(names, ["FINE", "README"]);
}

#[test]
fn field_check_line_ends_scripts_and_mounts_work_from_windows() {
    let home = ungated(on_windows(), "");
    home.write("project/src/notes.txt", "one\r\ntwo\r\n");
    home.write("project/run.sh", "#!/bin/sh\necho ran\n");
    home.write("shelf/data", "rows\n");
    let who = [&["config", "user.name", "test"][..], &["config", "user.email", "test@example.com"]];
    for arguments in
        [&["init", "-q"], who[0], who[1], &["add", "."], &["commit", "-qm", "Read-only objects"]]
    {
        git(&home.path("project"), arguments);
    }
    let project = Project::open(home, &[("tool", "echo tool\n")]);
    project.home.cli(&["add", &project.id, "--mount", r"shelf=.\shelf"]).succeeded();

    let results = project.turn(json!([
        ["bash", {"command": in_bash("chmod +x tool; git add .; git commit -qm First; git gc -q")}],
        ["read", {"path": "src/notes.txt"}],
        ["edit", {"path": "src/notes.txt", "edits": [{"oldText": "one\ntwo", "newText": "one\nthree"}]}],
        ["read", {"path": "tool"}],
        ["write", {"path": "tool", "content": "echo new tool\n"}],
        ["grep", {"pattern": "three"}],
        ["bash", {"command": in_bash("./run.sh; ./tool; cat /mnt/shelf/data; git status --short")}],
    ]));

    assert_contains(text_of(&results[5], "text"), "src/notes.txt:2");
    assert_contains(
        text_of(&results[6], "text"),
        "ran\nnew tool\nrows\n M src/notes.txt\n M tool\n",
    );
    project.home.cli(&["apply", &project.id]).succeeded();
    assert_eq!(fs::read(project.home.path("project/src/notes.txt")).unwrap(), b"one\r\nthree\r\n");
    project.home.cli(&["apply", &project.id, "--undo"]).succeeded();
    assert_eq!(fs::read(project.home.path("project/src/notes.txt")).unwrap(), b"one\r\ntwo\r\n");

    let opened = of_kind(&project.home.entries(&project.id), "user")[0]["seq"].to_string();
    project.home.cli(&["rewind", &project.id, &opened]).succeeded();
    assert_eq!(project.run("git fsck 2>&1; git log --format=%s"), "Read-only objects\n");
    project.home.write("project/src/new.txt", "new\r\n");
    project.home.cli(&["refresh", &project.id]).succeeded();
    assert_eq!(project.run("cat src/new.txt"), "new\r\n");
    project.run("echo more >>src/new.txt; echo made >made.txt");
    project.home.cli(&["apply", &project.id, "made.txt", "--branch", "made"]).succeeded();
    assert_eq!(git(&project.home.path("project"), &["show", "made:made.txt"]), "made\n");
    project.home.cli(&["discard", &project.id, r"src\new.txt"]).succeeded();
    project.assert_changes(&["made.txt"]);
}

/// The connector is PiDesk's own MCP server, behind a batch file as `npx` is. That would go on for minutes.
#[test]
fn field_check_a_connector_is_found_by_its_bare_name_on_windows_and_ends_with_pidesk() {
    let home = on_windows();
    let on_drive = |path: PathBuf| format!("Z:{}", path.display()).replace('/', "\\");
    let program = on_drive(CLI.with_file_name("x86_64-pc-windows-gnu/debug/pidesk-cli.exe"));
    let batch =
        home.write("bin/inner.cmd", format!("@\"{program}\" mcp\r\n@ping -n 600 127.0.0.1\r\n"));
    let variables = [
        ("INNER_PATH", format!("{};C:\\windows\\system32", on_drive(home.path("bin")))),
        ("INNER_HOME", on_drive(home.path("inner"))),
    ];
    let project = Project::open(home.with_env(variables), &[]);
    let env =
        "PATH = '${INNER_PATH}', PIDESK_HOME = '${INNER_HOME}', DOCKER_HOST = '${DOCKER_HOST}'";
    project.home.set_settings(&format!(
        "[mcp.inner]\ncommand = 'inner'\nenv = {{ {env} }}\nallow = ['write', 'read']"
    ));
    project.home.cli(&["connectors", "check", "inner"]).succeeded();

    let results = project.turn(json!([["inner__write", {"path": "a.txt", "content": "Zoë"}], ["inner__read", {"path": "a.txt"}]]));

    assert_contains(text_of(&results[1], "text"), "Zoë");
    let mut search = Command::new("pgrep");
    search.args(["--full", &on_drive(batch).replace('\\', ".")]);
    wait_until("the batch file to end", || search.output().unwrap().status.code() == Some(1));
}
