//! What stays when one layer changes, and what a session shares with the next.

use pidesk_e2e::{Home, assert_contains, docker, of_kind};
use serde_json::json;

use pidesk_e2e::project::Project;

const SIX: (&str, &str) = ("requirements.txt", "six==1.16.0\n");
const VERSION: &str = "python -c 'import six; print(six.__version__)'";

#[test]
fn system_packages_leave_the_dependencies_in_place() {
    let project = Project::prepared(&[SIX]);

    assert_contains(&project.install("system", &["hello"]), "hello ");
    project.home.cli(&["environment", &project.id, "--apt", "ed"]).succeeded();

    assert_eq!(
        project.run(&format!("ed -V >/dev/null && hello && {VERSION}")),
        "Hello, world!\n1.16.0\n"
    );
}

#[test]
fn a_rewind_takes_a_package_back_and_a_fork_keeps_it() {
    let project = Project::prepared(&[SIX]);
    let (home, id) = (&project.home, &project.id);
    project.run("true");
    let last = |kind| of_kind(&home.entries(id), kind).pop().unwrap()["seq"].to_string();
    let before = last("tool_result");
    project.install("pip", &["six@1.17.0"]);
    project.turn(json!([]));
    assert_contains(
        &project.model.requests().pop().unwrap().system(),
        "Added on request: six==1.17.0",
    );
    let fork = home.cli(&["fork", id, &last("tool_result")]).succeeded().stdout;

    home.cli(&["rewind", id, &before]).succeeded();

    assert_eq!((project.run(VERSION), project.read(SIX.0)), ("1.16.0\n".into(), SIX.1.into()));
    home.cli(&["delete", id]).succeeded();
    assert_eq!(home.cli(&["shell", fork.trim(), VERSION]).succeeded().stdout, "1.17.0\n");
}

#[test]
fn the_next_session_gets_the_dependencies_and_not_what_the_last_wrote_into_them() {
    let mut project = Project::prepared(&[SIX]);
    project.run("sed -i s/1.16.0/edited/ .venv/lib/*/site-packages/six.py");
    assert_eq!(project.run(VERSION), "edited\n");

    project.open_next_session();

    assert_eq!(project.run(VERSION), "1.16.0\n");
    assert_contains(&project.prepare(), "already prepared");
}

#[test]
fn a_failed_set_up_names_its_step_and_leaves_the_last_one() {
    let project = Project::prepared(&[SIX]);
    project.home.write("project/requirements.txt", "six==0.0.0.1\n");

    let failed = project
        .home
        .cli(&["prepare", &project.id])
        .failed_with("Installing the Python packages of requirements.txt failed");

    assert_contains(&failed.stderr, "six==0.0.0.1");
    assert_eq!(project.run(VERSION), "1.16.0\n");
}

#[test]
fn with_no_project_a_package_is_simply_there_and_goes_with_its_session() {
    let project = Project::open(Home::new(), &[]);

    project.install("pip", &["six@1.16.0"]);
    project.turn(json!([["install", {"manager": "npm", "packages": ["ms"]}], ["install", {"manager": "npm", "packages": ["is-odd"]}]]));

    assert_eq!(
        project.run(&format!("{VERSION}; node -p 'require(`is-odd`)(require(`ms`)(`1`))'")),
        "1.16.0\ntrue\n"
    );
    project.assert_changes(&[]);
    let label = format!("label=pidesk.data-folder={}", project.home.data().display());
    let volumes = || docker(&["volume", "ls", "--quiet", "--filter", &label]);
    assert_ne!(volumes(), "");
    project.home.cli(&["delete", &project.id]).succeeded();
    assert_eq!(volumes(), "");
}
