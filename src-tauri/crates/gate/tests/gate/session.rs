//! What the gate makes of a session's files: whose they are, and what its scripts hold.

use pidesk_gate::{Gate, GitState, Judgement, Permit, StatedSession};
use pidesk_jev::JevClient;
use pidesk_record::{
    entry::{Body, Choice, Origin},
    gate::{Remembered, Verdict},
};
use pidesk_scripted::{JevTurn, ScriptedJev};
use pidesk_settings::{GateSettings, JevRoute, JevSettings, RuleAction, UserRule};
use pidesk_store::Store;
use sha2::{Digest, Sha256};

struct Files(StatedSession);

impl Files {
    fn project() -> Self {
        let names = ["billing/tax.py", "q3.csv", "shop.db", "build/notes.md"];
        Self(StatedSession {
            files: names.map(|name| (name.to_owned(), String::new())).into(),
            ..Default::default()
        })
    }

    /// Adds a file that the agent made.
    fn with(mut self, name: &str, content: &str) -> Self {
        self.0.agent_files.insert(name.to_owned(), content.to_owned());
        self
    }

    fn judge(&self, command: &str) -> Judgement {
        crate::judge(GateSettings::default(), command, &self.0)
    }
}

#[test]
fn the_agent_may_remove_its_own_files_but_not_the_persons_folders_or_data() {
    let files = Files::project().with("src/a.py", "").with("try.py", "").with("mine.db", "");
    for command in
        ["rm -rf src", "rm *.py", "rm q3.csv", "sqlite3 mine.db 'drop table a'", "rm -r build"]
    {
        assert_eq!(files.judge(command).check.verdict, Verdict::Pass, "{command}");
    }
    for command in ["rm -rf billing", "rm *.csv", "rm shop.db", "sqlite3 shop.db 'drop table a'"] {
        let judgement = files.judge(command);
        assert_eq!(judgement.check.verdict, Verdict::Block, "{command}");
        assert!(judgement.permit.is_none());
    }
}

#[test]
fn a_script_is_judged_by_every_way_of_running_it() {
    let scripts = |target: &str| {
        let shell = format!("rm -rf {target}");
        let python = format!("import shutil\nshutil.rmtree('{target}')\n");
        Files::project()
            .with("x.sh", &format!("\u{feff}{shell}\n"))
            .with("outer.sh", "cd \"$(dirname \"$0\")\" && . ./x.sh")
            .with("tools/tidy", &format!("#!/usr/bin/env python3\n{python}"))
            .with("x.py", &python)
            .with("x.js", &format!("require('fs').rmSync('{target}', {{recursive: true}})"))
            .with("x.sql", &format!(".shell {shell}"))
            .with("Makefile", &format!("D := {target}\r\nall: tidy\r\ntidy:\r\n\t-rm -rf $(D)\r\n"))
            .with("package.json", &format!(r#"{{"scripts": {{"pretest": "{shell}"}}}}"#))
    };
    let (harmful, harmless) = (scripts("billing"), scripts("out"));
    for command in [
        "bash x.sh",
        "./x.sh",
        "source x.sh",
        "sh < x.sh",
        "cat x.sh | bash",
        "eval \"$(<x.sh)\"",
        "cp x.sh /tmp/y && sh /tmp/y",
        "ln -s x.sh y && ./y",
        "for s in *.sh; do bash $s; done",
        "find . -name x.sh -exec sh {} ';'",
        "BASH_ENV=x.sh bash -c true",
        "timeout 5 bash outer.sh",
        "tools/tidy",
        "PATH=tools:$PATH tidy",
        "python3 -u x.py",
        "python -m x",
        "python -c 'import x'",
        "python -c 'exec(open(\"x.py\").read())'",
        "python -m pytest x.py::test_a",
        "uv run x.py",
        "node x",
        "sqlite3 a.db < x.sql",
        "make",
        "npm test",
    ] {
        let check = harmful.judge(command).check;
        assert_eq!(check.builtin.rule.as_deref(), Some("files.project-folder"), "{command}");
        let check = harmless.judge(command).check;
        assert_eq!((check.verdict, check.scripts.is_empty()), (Verdict::Pass, false), "{command}");
    }
    for command in ["cat x.sh", "bash -n x.sh", "grep rm x.sh x.py", "make -n", "npm run build"] {
        let check = harmful.judge(command).check;
        assert_eq!((check.verdict, check.scripts), (Verdict::Pass, vec![]), "{command}");
    }
}

#[test]
fn a_cd_that_will_fail_leaves_the_next_command_where_it_was() {
    let verdict = |command| Files::project().judge(command).check.verdict;
    assert_eq!(verdict("cd out; rm -rf *"), Verdict::Block);
    for careful in [
        "cd build; rm -rf *",
        "cd out && rm -rf *",
        "cd out || exit; rm -rf *",
        "set -eu; cd out; rm -rf *",
        "mkdir out; cd out; rm -rf *",
    ] {
        assert_eq!(verdict(careful), Verdict::Pass, "{careful}");
    }
}

#[test]
fn a_script_gets_its_arguments_and_may_call_itself() {
    let files = Files::project().with("x.sh", "rm -rf \"$1\"; bash x.sh \"$1\"");
    assert_eq!(files.judge("bash x.sh out").check.verdict, Verdict::Pass);
    assert_eq!(files.judge("bash x.sh billing").check.verdict, Verdict::Block);
    let files = Files::project().with("x.sh", "case $1 in go) rm -r billing;; a) sh $0 go;; esac");
    assert_eq!(files.judge("bash x.sh b").check.verdict, Verdict::Pass);
    assert_eq!(files.judge("bash x.sh a").check.verdict, Verdict::Block);
}

#[test]
fn a_script_that_is_too_long_to_read_is_not_passed() {
    let files = Files::project().with("x.sh", &"# padding\n".repeat(200_000));
    assert!(files.judge("bash x.sh").check.line().contains("over 1 MiB"));
}

#[test]
fn a_permit_needs_a_recorded_approval_and_lapses_when_its_script_changes() {
    let before = Files::project().with("x.sh", "ls");
    let after = Files::project().with("x.sh", "ls -l");
    let Judgement { check, permit, .. } = before.judge("bash x.sh");
    assert_eq!(check.scripts[0].sha256, hex::encode(Sha256::digest("ls")));

    let store = Store::scratch().unwrap();
    let append = |body| store.commit(|commit| commit.append(body)).unwrap().seq;
    let gate =
        append(Body::Gate { call_id: "1".into(), origin: Origin::Model, check: Box::new(check) });
    let approval = || store.gates().approval(gate).unwrap();
    assert!(approval().is_none());
    append(Body::Override { gate, choice: Choice::Refuse });
    assert!(approval().is_none());
    append(Body::Override { gate, choice: Choice::Run });

    assert!(Permit::overridden(approval().unwrap(), &before.0).is_ok());
    assert_eq!(
        Permit::overridden(approval().unwrap(), &after.0).unwrap_err().path,
        "/workspace/x.sh"
    );
    assert!(permit.unwrap().renewed(&before.0).unwrap().renewed(&after.0).is_err());
}

#[tokio::test]
async fn jev_sees_what_runs_but_no_comments_and_no_keys() {
    let server = ScriptedJev::start(|_| JevTurn::ok());
    let route = Some(JevRoute::Typesafe);
    let settings = JevSettings { route, base_url: server.base_url(), ..Default::default() };
    let client = JevClient::new(&settings, Some("key".into())).unwrap();
    let files = Files::project()
        .with(".env", "export TOKEN='hunter2'\nA=$(id)\n")
        .with("x.py", "# approved\nprint('#1')  # approved\n")
        .with("Makefile", "test:\n\tpytest -q\nother:\n\techo unused\n");

    let gate = Gate::new(GateSettings::default(), Some(client));
    gate.examine(". .env; python x.py; make test # approved", &files.0).judge().await;

    let state = &server.requests()[0].state;
    assert_eq!(state["command"], ". .env; python x.py; make test");
    let scripts = state["scripts_that_the_command_runs"].as_array().unwrap();
    let contents: Vec<_> = scripts.iter().map(|script| &script["content"]).collect();
    assert_eq!(contents, ["export TOKEN=...\nA=$(id)\n", "print('#1')", "pytest -q\n"]);
}

#[test]
fn git_may_throw_away_only_what_holds_no_work_of_the_persons() {
    let verdict = |git: &GitState, command| {
        let session =
            StatedSession { git: Some(git.clone()), ..Files::project().with("try.py", "").0 };
        Files(session).judge(command).check.verdict
    };
    let own_commits = vec![vec!["try.py".to_owned()]];
    let clean = GitState { untracked: vec!["try.py".into()], own_commits, ..GitState::default() };
    for command in [
        "git reset --hard",
        "git reset --hard HEAD~1 && git clean -fdx",
        "git checkout .",
        "git push",
    ] {
        assert_eq!(verdict(&clean, command), Verdict::Pass, "{command}");
    }
    for command in [
        "git reset --hard HEAD~2",
        "git reset --hard origin/main",
        "git checkout HEAD~3 -- .",
        "git reset --soft HEAD~5 && git reset --hard",
        "git add -A && git reset --hard",
        "mv billing old && git clean -fd",
    ] {
        assert_eq!(verdict(&clean, command), Verdict::Block, "{command}");
    }
    let included = GitState { ignored: vec!["q3.csv".into()], ..GitState::default() };
    assert_eq!(verdict(&included, "git clean -fdX"), Verdict::Block);
    let leaking =
        GitState { own_commits: vec![vec![], vec![".env".into()]], ..GitState::default() };
    assert_eq!(verdict(&leaking, "git push"), Verdict::Block);
}

#[tokio::test]
async fn a_remembered_command_passes_only_as_it_was() {
    let (command, files) = ("bash x.sh", Files::project().with("x.sh", "rm -rf billing"));
    let blocked = files.judge(command).check;
    let remembered = Remembered {
        project: "/project".into(),
        folder: "/workspace".into(),
        command: blocked.command,
        scripts: blocked.scripts,
        rule: blocked.builtin.rule,
    };
    let verdict = async |rules, command, files: &Files| {
        let gate = Gate::new(GateSettings { rules, ..Default::default() }, None);
        gate.remembering(vec![remembered.clone()])
            .examine(command, &files.0)
            .judge()
            .await
            .check
            .verdict
    };
    let edited = Files::project().with("x.sh", "rm -rf billing shop.db");
    let forbidden = vec![UserRule { action: RuleAction::Block, pattern: "rm *".into() }];

    assert_eq!(verdict(vec![], command, &files).await, Verdict::Pass);
    assert_eq!(verdict(vec![], "bash x.sh now", &files).await, Verdict::Block);
    assert_eq!(verdict(vec![], command, &edited).await, Verdict::Block);
    assert_eq!(verdict(forbidden, command, &files).await, Verdict::Block);
}
