//! Choosing and building a session's image, through the CLI.

use std::process::Command;

use pidesk_e2e::{Home, assert_contains, docker, of_kind, text_of, wait_for};
use pidesk_scripted::{ScriptedModel, Turn};
use rustix::process::Signal;

/// The name and digest that `environment` prints. The image is removed when this is dropped.
pub struct Built {
    pub name: String,
    pub digest: String,
}

impl Built {
    pub fn of(home: &Home, id: &str) -> Self {
        let printed = home.cli(&["environment", id]).succeeded().stdout;
        let mut words = printed.split_whitespace().map(str::to_owned);
        Self { name: words.next().unwrap(), digest: words.next().unwrap() }
    }
}

impl Drop for Built {
    fn drop(&mut self) {
        // It fails if the test has removed it.
        let _ = Command::new("docker").args(["rmi", "--force", &self.name]).output();
    }
}

/// The default image with `steps` on top, at `project/Dockerfile`. No other test has the same.
pub fn write_dockerfile(home: &Home, steps: &str) {
    let checks = home.cli(&["doctor", "--json"]).json();
    let (base, scratch) = (text_of(&checks["checks"][1], "detail"), home.path(""));
    home.write("project/Dockerfile", format!("FROM {base}\nENV TEST={scratch:?}\n{steps}\n"));
}

#[track_caller]
pub fn shell(home: &Home, id: &str, command: &str) -> String {
    home.cli(&["shell", id, command]).succeeded().stdout
}

pub fn last_note(home: &Home, id: &str) -> String {
    text_of(of_kind(&home.entries(id), "note").pop().expect("a note"), "text").to_owned()
}

#[test]
fn changing_the_environment_keeps_files_and_conversation_and_tells_the_model() {
    let model = ScriptedModel::steps([Turn::text("Noted.")]);
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    shell(&home, &id, "echo kept >file");
    home.cli(&["ask", "--session", &id, "First"]).succeeded();

    home.cli(&["environment", &id, "--pip", "iniconfig==2.0.0"]).succeeded();

    let built = Built::of(&home, &id);
    let command = "cat file; python3 -c 'import iniconfig'; tail -n +2 /proc/net/route";
    assert_eq!(shell(&home, &id, command), "kept\n");
    let recorded = of_kind(&home.entries(&id), "environment").pop().unwrap()["image"].clone();
    assert_eq!(recorded["digest"], docker(&["inspect", "--format", "{{.Id}}", &built.name]).trim());
    home.cli(&["ask", "--session", &id, "Second"]).succeeded();
    let requests = model.requests();
    assert!(!requests[0].system().contains("iniconfig"));
    assert_contains(&requests[1].system(), "Python packages: iniconfig==2.0.0");
    assert!(requests[1].messages().iter().any(|message| message.text == "First"));

    home.cli(&["environment", &id, "--default"]).succeeded();
    home.cli(&["shell", &id, "python3 -c 'import iniconfig'"]).exited(1);
}

#[test]
fn a_projects_image_is_remembered_while_docker_has_it() {
    let home = Home::new();
    write_dockerfile(&home, "RUN echo building-$((1 + 1)) | tee /marker");
    let first = home.new_session(&["--project", "project"]);
    let build = ["environment", &first, "--dockerfile", "project/Dockerfile"];
    assert_contains(&home.cli(&build).succeeded().stderr, "building-2");
    assert_eq!(home.cli(&build).succeeded().stderr, "", "the second build is cached");
    let built = Built::of(&home, &first);

    home.write("project/edited-since", "");
    let second = home.new_session(&["--project", "project"]);
    assert_eq!(shell(&home, &second, "cat /marker"), "building-2\n");

    docker(&["rmi", &built.name]);
    home.cli(&["shell", &second, "true"]).failed_with("no longer in Docker");
    let third = home.new_session(&["--project", "project"]);
    assert_contains(&last_note(&home, &third), "no longer in Docker");
    shell(&home, &third, "test ! -e /marker");
}

#[test]
fn a_session_keeps_its_digest_when_the_name_moves_on() {
    let home = Home::new();
    write_dockerfile(&home, "ENV WHICH=chosen");
    let (builder, id) = (home.new_session(&[]), home.new_session(&[]));
    shell(&home, &id, "true");
    let default = of_kind(&home.entries(&id), "environment")[0]["image"].clone();
    home.cli(&["environment", &builder, "--dockerfile", "project/Dockerfile"]).succeeded();
    let built = Built::of(&home, &builder);
    let moving = Built { name: format!("pidesk-test-{id}"), digest: String::new() };
    docker(&["tag", &built.digest, &moving.name]);

    home.cli(&["environment", &id, "--image", &moving.name]).succeeded();
    docker(&["tag", text_of(&default, "digest"), &moving.name]);

    assert_eq!(shell(&home, &id, "echo $WHICH"), "chosen\n");
}

#[test]
fn a_build_that_fails_or_is_cancelled_is_recorded_and_changes_nothing() {
    let home = Home::new();
    let id = home.new_session(&[]);
    let build = ["environment", &id, "--dockerfile", "project/Dockerfile"];
    write_dockerfile(&home, "RUN echo cause-$((1 + 1)); exit 7");
    home.cli(&build).failed_with("cause-2");
    assert_contains(&last_note(&home, &id), "Building the image failed");

    write_dockerfile(&home, "RUN echo begun-$((1 + 1)); sleep 600");
    let building = home.start_cli(&build);
    wait_for("the live log", || building.stderr_so_far().find("begun-2"));
    building.signal(Signal::INT);
    building.finish().failed_with("Cancelled");
    assert_contains(&last_note(&home, &id), "Cancelled");

    home.cli(&["environment", &id, "--image", "no such name"]).failed_with("not an image name");
    home.cli(&["environment", &id, "--dockerfile", "absent"]).failed_with("absent");
    assert_eq!(home.cli(&["environment", &id]).succeeded().stdout, "The default image.\n");
}
