//! Secrets stay out of the copy, wherever the project and its git folder lie.

use std::process::Command;

use pidesk_e2e::{Home, output_of};

/// Runs `script` in the scratch folder, as a person whose home folder is `home`.
fn run(home: &Home, script: &str) -> String {
    let script = format!("export GIT_CONFIG_NOSYSTEM=1 EMAIL=test@example.com\n{script}");
    output_of(home.command("sh".as_ref()).args(["-ec", &script]))
}

fn person_with(setup: &str) -> Home {
    let home = Home::new();
    let place = |path| home.path(path).display().to_string();
    let variables = [("HOME", place("home")), ("XDG_CONFIG_HOME", place("home/.config"))];
    let home = home.with_env(variables);
    run(&home, &format!("mkdir home; git config --global user.name test\n{setup}"));
    home
}

/// The files of the workspace, apart from `.git`.
fn copied(home: &Home, id: &str) -> String {
    let list = "find . -name .git -prune -o ! -type d -print | LC_ALL=C sort | cut -c3- | xargs";
    output_of(Command::new("sh").current_dir(home.workspace(id)).args(["-c", list])).trim().into()
}

#[test]
fn a_project_in_an_ignored_folder_obeys_the_other_rules() {
    for (rules, folder) in [
        (".env examples/", "examples/app"),
        (".env examples/**", "examples/app"),
        ("* .env", "examples/app"),
        ("/* **/app/.env", "examples/app"),
        (".*", ".examples/app"),
    ] {
        let home = person_with(&format!(
            "git init -q shop; cd shop; set -f; printf '%s\\n' {rules} '*.log' > .gitignore
             mkdir -p {folder}/src; cd {folder}; touch tracked.log; git add -f .
             touch .env src/new other.log"
        ));

        let id = home.new_session(&["--project", &format!("shop/{folder}")]);

        assert_eq!(copied(&home, &id), "src/new tracked.log", "{rules}");
        home.cli(&["shell", &id, "touch made made.log"]).succeeded();
        home.cli(&["apply", &id]).succeeded();
        assert_eq!(run(&home, &format!("cd shop/{folder}; ls made*")), "made\n", "{rules}");
    }
}

#[test]
fn a_rule_for_every_name_holds_in_a_project_that_is_not_ignored() {
    let home = person_with(
        "git init -q shop; cd shop; printf '*\\n!*/\\n!*.py\\n' > .gitignore
         mkdir app; touch app/.env app/main.py",
    );
    assert_eq!(copied(&home, &home.new_session(&["--project", "shop/app"])), "main.py");
}
