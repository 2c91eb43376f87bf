//! Secrets stay out of the copy, wherever the project and its git folder lie.

use std::process::Command;

use pidesk_e2e::{Home, assert_contains, output_of};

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

const BARE: &str = "git init -qb main origin; cd origin; touch a; git add a; git commit -qm Start
    bare() { git clone -q --bare ../origin $1; git -C $1 remote set-url origin https://me:hush-1@example.invalid/a; }
    mkdir ../shop; cd ../shop";

#[test]
fn a_git_folder_with_another_name_stays_out_and_is_named() {
    let own = "bare .bare; echo 'gitdir: ./.bare' > .git; git config core.bare false
               git reset -q --hard";
    for (setup, left_out, files) in [
        (own, ".bare", "a"),
        (&format!("{own}; git add .bare/config"), ".bare", "a"),
        ("bare .bare; echo 'gitdir: ./.bare' > .git; git worktree add -q main", ".bare", "main/a"),
        ("mkdir old; bare old/backup; touch a", "old/backup", "a"),
        ("git init -q; bare backup; echo backup > .git/info/exclude; touch a", "backup", "a"),
    ] {
        let home = person_with(&format!("{BARE}\n{setup}"));

        let made = home.cli(&["new", "--project", "shop", "--include", left_out]).succeeded();

        let id = made.stdout.trim();
        assert_eq!(copied(&home, id), files, "{setup}");
        assert_contains(&made.stderr, &format!("{left_out} (a git folder)"));
        assert_eq!(run(&home, "grep -rl hush-1 data || :"), "");
        let plant = format!("mkdir -p {left_out}/hooks; touch made {left_out}/hooks/planted");
        home.cli(&["shell", id, &plant]).succeeded();
        home.cli(&["apply", id]).succeeded();
        assert_eq!(run(&home, "find shop -name made -o -name planted"), "shop/made\n");
    }
}

#[test]
fn a_git_folder_is_no_project_but_one_that_is_tracked_is_part_of_one() {
    let home = person_with(&format!("{BARE}; git init -q; bare fixture; git add fixture"));

    home.cli(&["new", "--project", "shop/fixture"]).failed_with("git's own folder");

    assert_contains(&copied(&home, &home.new_session(&["--project", "shop"])), "fixture/HEAD");
}

#[test]
fn a_condition_that_names_the_project_through_a_link_holds_also_in_a_refresh() {
    for (condition, link, target, way) in [
        ("gitdir:~/work/", "home/work", "disk", "home/work/shop"),
        ("gitdir:~/work/shop/.git", "home/work", "disk", "home/work/shop"),
        ("gitdir:~/work/", "home/work/client/it", "disk/shop", "home/work/client/it"),
        ("gitdir:~/w*/", "home/work", "disk", "home/work/shop"),
        ("gitdir:work/", "home/work", "disk", "home/work/shop"),
        ("gitdir/i:~/WORK/", "home/work", "disk", "home/work/shop"),
    ] {
        let home = person_with(&format!(
            "git init -q disk/shop; mkdir -p $(dirname {link}); ln -s $PWD/{target} {link}
             echo 'private*' > ~/usual; git config --global core.excludesFile '~/usual'
             echo 'secret*' > ~/list; git config -f ~/more core.excludesFile '~/list'
             git config --global 'includeIf.{condition}.path' more
             cd disk/shop; touch a private secret"
        ));
        let ignored_in = |way| run(&home, &format!("cd {way}; git check-ignore private secret"));
        assert_eq!([way, "disk/shop"].map(ignored_in), ["secret\n", "private\n"], "{condition}");

        let id = home.new_session(&["--project", way]);
        assert_eq!(copied(&home, &id), "a", "{condition}");

        run(&home, "cd disk/shop; touch b private-2 secret-2");
        home.cli(&["refresh", &id]).succeeded();
        assert_eq!(copied(&home, &id), "a b", "{condition}");
    }
}
