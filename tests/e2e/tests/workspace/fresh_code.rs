//! What is on disk is what runs, whatever was cached by size and time.

use pidesk_e2e::{assert_contains, of_kind, text_of};
use pidesk_scripted::Turn;

use crate::{Work, edit, home_with, write};

const RUN: &str = "python3 -c 'import cfg; print(cfg.N)'";
/// Puts the edit in the same second as the write, however slow this machine is.
const SAME_SECOND: &str = "touch -d @1700000000 cfg.py";

#[test]
fn python_runs_an_edit_of_the_same_length_and_second() {
    let work = Work::on("echo 'N = 0' > cfg.py");
    let run = |before: &str| Turn::bash(&format!("{before}; {SAME_SECOND}; {RUN}"));

    let asked = work.ask(
        "Go",
        [
            write("cfg.py", "N = 1\n"),
            run(":"),
            edit("cfg.py", "1", "2"),
            run(":"),
            run("sed -i s/2/3/ cfg.py"),
            run("python3 -m py_compile cfg.py && sed -i s/3/4/ cfg.py"),
        ],
    );

    for (call, printed) in [(1, "\n1\n"), (3, "\n2\n"), (4, "\n3\n"), (5, "\n4\n")] {
        assert_contains(asked.text(call), printed);
    }
    let first_run = of_kind(&asked.entries, "tool_result")[1]["seq"].clone();
    work.rewind(&first_run);
    assert_eq!(work.shell(&format!("{SAME_SECOND}; {RUN}")), "1\n");
    work.shell("echo 'N = 0' > cfg.py");
    work.person("echo 'N = 5' > cfg.py");
    work.run("refresh", &[]).succeeded();
    assert_eq!(work.shell(&format!("{SAME_SECOND}; {RUN}")), "5\n");
}

/// Has `python` run four edits of `cfg.py` in `folder`, the first of which has bytecode.
fn four_edits(folder: &str, python: &str) -> String {
    format!(
        r#"(cd {folder}; rm -rf __pycache__; for n in 1 2 3 4; do
            echo "N = $n" >cfg.py; {SAME_SECOND}; [ $n != 1 ] || python3 -m py_compile cfg.py
            {python} -c 'import sys; sys.path.append("."); import cfg; print(cfg.N, end=" ")'
        done; echo)"#
    )
}

#[test]
fn python_runs_each_edit_however_it_is_started() {
    let work = Work::on("echo venv > .gitignore");
    work.shell("python3 -m venv --without-pip venv");
    let venv = "/workspace/venv/bin/python";
    let ways =
        ["python3 -I", &format!("env -i {venv}"), &format!("{venv} -E"), &format!("{venv} -I")];

    let printed = work.shell(&ways.map(|python| four_edits(".", python)).join("; "));

    assert_eq!(printed, "1 2 3 4 \n".repeat(4));
}

#[test]
fn python_runs_each_edit_of_an_installed_package() {
    let work = Work::on("echo venv > .gitignore");
    work.shell("python3 -m venv --without-pip venv");
    let (packages, python) = ("venv/lib/*/site-packages", "/workspace/venv/bin/python");

    assert_eq!(work.shell(&four_edits(packages, python)), "1 2 3 4 \n");

    let loaded = format!("rm -r {packages}/__pycache__; {python} -v -c 'import cfg' 2>&1");
    assert_contains(
        &work.shell(&format!("{loaded} | grep 'code object from'")),
        "__pycache__/cfg.",
    );
}

#[test]
fn a_python_that_the_image_keeps_elsewhere_runs_each_edit() {
    let work = Work::on("true");
    work.shell("true");
    let entries = work.home.entries(&work.id);
    let default = text_of(&of_kind(&entries, "environment")[0]["image"], "name");
    let dockerfile = format!(
        "FROM {default}
         RUN mkdir -p /opt/other/bin /opt/other/lib && cp /usr/bin/python3 /opt/other/bin \
             && cp -RL /usr/lib/python3.* /opt/other/lib \
             && /opt/other/bin/python3 -m venv --without-pip /opt/venv
         ENV PATH=/opt/venv/bin:$PATH"
    );
    work.home.write("image/Dockerfile", dockerfile);
    work.run("environment", &["--dockerfile", "image/Dockerfile"]).succeeded();

    assert_contains(&work.shell("python3 -c 'import os; print(os.__file__)'"), "/opt/other/lib/");
    assert_eq!(work.shell(&four_edits(".", "python3 -I")), "1 2 3 4 \n");
}

#[test]
fn bytecode_that_came_with_the_project_is_neither_run_nor_changed() {
    let maker = Work::on("echo 'N = 1' > cfg.py");
    maker.shell(&format!("{SAME_SECOND}; python3 -m py_compile cfg.py"));
    let cache = maker.workspace().join("__pycache__");
    let project = format!("cp -R {cache:?} .; echo 'N = 2' > cfg.py; {SAME_SECOND}");

    for (ignore, flags) in [("", &[][..]), ("__pycache__", &["--include", "__pycache__"])] {
        let work = Work::start(home_with(&format!("{project}; echo {ignore} > .gitignore")), flags);
        let ways = [
            RUN,
            &format!("PYTHONPATH=. {RUN}"),
            &format!("env -i /usr/bin/{RUN}"),
            &format!("python3 -m venv --without-pip /tmp/apart; /tmp/apart/bin/{RUN}"),
        ];
        assert_eq!(
            work.shell(&format!("ls __pycache__/* >/dev/null && {}", ways.join("; "))),
            "2\n".repeat(4)
        );
        assert_eq!(work.changes(&[]), [""; 0]);
    }
}

#[test]
fn pytest_runs_the_edit_and_installed_code_keeps_its_bytecode() {
    let work = Work::on("echo 'def test_it(): assert 1 == 1' > test_it.py");
    // Later versions compare hashes.
    work.run("environment", &["--pip", "pytest==8.3.5"]).succeeded();
    let same_second = "touch -d @1700000000 test_it.py";
    // Leaves what pytest would have outside the sandbox.
    let cached = "import sys, pytest; sys.dont_write_bytecode = False; pytest.main()";
    work.shell(&format!("{same_second}; python3 -c '{cached}'; ls __pycache__/*pytest*"));

    let edited = format!("sed -i 's/== 1/== 2/' test_it.py; {same_second}; pytest -q");
    assert_contains(&work.run("shell", &[&edited]).exited(1).stdout, "1 failed");

    let loaded = work.shell("python3 -v -c 'import json, pytest' 2>&1 | grep 'code object from'");
    for module in ["json/__pycache__/", "site-packages/pytest/__pycache__/"] {
        assert_contains(&loaded, module);
    }
    let uncompiled = "python3 -m venv --without-pip /tmp/v; cd /tmp/v/lib/*/site-packages
        touch library.py; env -C / /tmp/v/bin/python -c 'import library'; ls __pycache__";
    assert_contains(&work.shell(uncompiled), "library.");
    let debians = work.shell("python3 -c 'import sitecustomize as it; print(it.__file__)'");
    assert!(debians.starts_with("/usr/lib/python3"), "{debians}");
}

/// What make asks before it builds `out` from `in`.
const BUILD: &str = "[ ! in -nt out ] || cp in out";

#[test]
fn a_build_is_as_due_after_a_rewind_or_in_a_fork_as_it_was_then() {
    for ignored in ["", "out"] {
        let work = Work::on(&format!("echo 0 > in; echo {ignored} > .gitignore"));
        let steps =
            ["cp in out; sleep 0.02; echo 1 > in", BUILD, "echo 2 > in; sleep 0.02; cp in out"];
        let asked = work.ask("Go", [steps[0], steps[1]].map(Turn::bash));
        let edited = &asked.results()[0]["seq"];
        let fork = work.run("fork", &[&edited.to_string()]).succeeded().stdout;
        let built = format!("{BUILD}; cat out");

        for later in ["true", steps[2]] {
            work.shell(later);
            work.rewind(edited);
            assert_eq!(work.shell(&built), "1\n");
        }
        assert_eq!(work.home.cli(&["shell", fork.trim(), &built]).succeeded().stdout, "1\n");
    }
}

#[test]
fn git_sees_an_edit_that_a_rewound_index_does_not_have() {
    let work = Work::on("git init -q");
    let edit = "git config core.trustctime false; echo 1 > a; git add a; cp -p a /tmp/a; echo 2 > a; touch -r /tmp/a a";
    let edit = format!("{edit}; touch -r a .git/index");
    let asked = work.ask("Go", [edit.as_str(), "sleep 1; git add a"].map(Turn::bash));
    work.rewind(&asked.results()[0]["seq"]);
    assert_eq!(work.shell("git status --short"), "AM a\n");
}

#[test]
fn included_build_output_does_not_hide_the_agents_edit() {
    let work = Work::on("echo 0 > in; echo out > .gitignore");
    work.ask("Go", [write("in", "1\n")]);
    work.person("cp in out");
    work.run("add", &["--include", "out"]).succeeded();
    assert_eq!(work.shell(&format!("{BUILD}; cat out")), "1\n");
}
