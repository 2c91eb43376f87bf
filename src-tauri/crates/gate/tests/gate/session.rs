//! What the gate makes of a session's files: whose they are, and what its scripts hold.

use std::collections::BTreeMap;

use pidesk_gate::{FileContent, Gate, Judgement, Ownership, Permit, WorkspaceFacts};
use pidesk_jev::JevClient;
use pidesk_record::{
    entry::{Body, Choice, Origin},
    gate::Verdict,
};
use pidesk_scripted::{JevTurn, ScriptedJev};
use pidesk_settings::{GateSettings, JevRoute, JevSettings};
use pidesk_store::Store;
use sha2::{Digest, Sha256};

/// Each file's content, and whether it is the person's.
#[derive(Default)]
struct Files(BTreeMap<String, (String, bool)>);

impl Files {
    fn project() -> Self {
        let names = ["billing/tax.py", "q3.csv", "shop.db", "build/notes.md"];
        Self(names.map(|name| (format!("/workspace/{name}"), (String::new(), true))).into())
    }

    /// Adds a file that the agent made.
    fn with(mut self, name: &str, content: &str) -> Self {
        self.0.insert(format!("/workspace/{name}"), (content.to_owned(), false));
        self
    }

    fn judge(&self, command: &str) -> Judgement {
        crate::judge(GateSettings::default(), command, self)
    }

    fn within(&self, folder: &str) -> impl Iterator<Item = (&str, bool)> {
        self.0.iter().filter_map(move |(path, (_, theirs))| {
            Some((path.strip_prefix(folder)?.strip_prefix('/')?, *theirs))
        })
    }
}

impl WorkspaceFacts for Files {
    fn read(&self, path: &str, limit: usize) -> FileContent {
        match self.0.get(path).map(|(content, _)| content.as_bytes()) {
            Some(bytes) if bytes.len() > limit => FileContent::Truncated(bytes[..limit].into()),
            Some(bytes) => FileContent::Whole(bytes.into()),
            None => FileContent::Missing,
        }
    }

    fn ownership(&self, path: &str) -> Ownership {
        match (self.0.get(path), self.within(path).map(|(_, theirs)| theirs).max()) {
            (Some((_, true)), _) => Ownership::PersonFile,
            (_, Some(true)) => Ownership::PersonFolder,
            (None, None) => Ownership::Absent,
            _ => Ownership::Agent,
        }
    }

    fn list(&self, folder: &str) -> Option<Vec<String>> {
        let names = self.within(folder).filter_map(|(path, _)| path.split('/').next());
        Some(names.map(str::to_owned).collect::<Vec<_>>()).filter(|names| !names.is_empty())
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

    assert!(Permit::overridden(approval().unwrap(), &before).is_ok());
    assert_eq!(
        Permit::overridden(approval().unwrap(), &after).unwrap_err().path,
        "/workspace/x.sh"
    );
    assert!(permit.unwrap().renewed(&before).unwrap().renewed(&after).is_err());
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
    gate.examine(". .env; python x.py; make test # approved", &files).judge().await;

    let state = &server.requests()[0].state;
    assert_eq!(state["command"], ". .env; python x.py; make test");
    let scripts = state["scripts_that_the_command_runs"].as_array().unwrap();
    let contents: Vec<_> = scripts.iter().map(|script| &script["content"]).collect();
    assert_eq!(contents, ["export TOKEN=...\nA=$(id)\n", "print('#1')", "pytest -q\n"]);
}
