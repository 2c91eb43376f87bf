//! What the person's git ignores stays out, and git in the sandbox works as theirs does.

use std::process::Command;

use pidesk_e2e::{Home, assert_contains, of_kind, output_of};

use crate::{Work, home_with};

pub const COMMIT: &str =
    "git add -A; git -c user.name=test -c user.email=test@example.com commit -qm Start";
/// What is stored is not what the file holds, as with Git LFS or git-crypt.
pub const FILTER: &str = "git config --global filter.vault.clean base64
    git config --global filter.vault.smudge 'base64 -d'";

/// `setup` starts in a new repository, with a home folder and a system configuration of its own.
pub fn person_with(init: &str, setup: &str) -> Home {
    let home = home_with("mkdir -p ../home/.config/git");
    let place = |path| home.path(path).display().to_string();
    let variables = [
        ("HOME", place("home")),
        ("XDG_CONFIG_HOME", place("home/.config")),
        ("GIT_CONFIG_SYSTEM", place("home/system")),
        ("EMAIL", String::new()),
    ];
    let script = format!("git init -qb main {init}\n{setup}");
    let mut shell = Command::new("sh");
    output_of(
        shell.current_dir(home.path("project")).envs(variables.clone()).args(["-ec", &script]),
    );
    home.with_env(variables)
}

pub fn work_on(setup: &str) -> Work {
    Work::start(person_with("", setup), &[])
}

#[test]
fn a_stash_leaves_a_filtered_file_its_real_content() {
    let work = work_on(&format!(
        "{FILTER}; echo '*.bin filter=vault' > ~/.config/git/attributes
         echo real | tee a.bin b.bin > notes; {COMMIT}"
    ));
    assert_eq!(work.shell("git status -s"), "");

    work.shell("echo edit | tee b.bin > notes; git stash");
    assert_eq!(work.changes(&[]), [""; 0]);
    work.shell("git stash pop && git add notes && git commit -m Notes");
    work.run("apply", &[]).succeeded();

    assert_eq!(["a.bin", "b.bin"].map(|name| work.original(name)), ["real\n", "edit\n"]);
}

#[test]
fn a_version_that_only_the_filter_can_give_fails_by_its_name() {
    let work = work_on(&format!(
        "{FILTER}; echo '*.bin filter=vault' > .gitattributes
         echo old > a.bin; {COMMIT}; echo newer > a.bin; {COMMIT}"
    ));

    let said = work.shell("! git switch --detach HEAD~ 2>&1");

    assert_contains(&said, "smudge filter vault failed");
    assert_eq!((work.copy("a.bin"), work.changes(&[]).len()), ("newer\n".into(), 0));
}

#[test]
fn a_stash_keeps_line_ends() {
    let work = work_on(&format!(
        r"git config --global core.autocrlf true; printf '1\r\n' | tee a > b; echo 1 > c; {COMMIT}"
    ));
    assert_eq!(work.shell("git status -s"), "");

    work.shell("echo 2 | tee b > c; git stash");

    assert_eq!(["a", "b", "c"].map(|name| work.copy(name)), ["1\r\n", "1\r\n", "1\n"]);
}

#[test]
fn what_git_ignores_stays_out_however_it_was_told() {
    let list = "echo secret > ~/list; git config -f ~/more core.excludesFile '~/list'";
    for (init, told) in [
        ("", "git config --global include.path more"),
        ("", "git config -f ~/system include.path more"),
        ("", "git config -f ~/.config/git/config includeIf.gitdir:project/.path '~/more'"),
        ("--ref-format=reftable", "git config --global includeIf.onbranch:main.path more"),
        (
            "",
            "git remote add origin https://example.invalid/a
             git config --global 'includeIf.hasconfig:remote.*.url:https://*/a.path' more",
        ),
        ("", "git config core.excludesFile ../home/list"),
        (
            "",
            "git config extensions.worktreeConfig true; git config --worktree include.path ~/more",
        ),
        ("", "ln -sf ~/list .git/info/exclude"),
        ("", "git config --global core.ignoreCase true; echo SECRET > .gitignore"),
    ] {
        let setup = format!("{list}; touch plain secret\n{told}; git check-ignore secret");
        let workspace = Work::start(person_with(init, &setup), &[]).workspace_names();
        assert_eq!(workspace, "plain\n", "{told}");
    }
    let by_variables = person_with("", &format!("{list}; touch plain secret")).with_env([
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "core.excludesFile"),
        ("GIT_CONFIG_VALUE_0", "~/list"),
    ]);
    assert_eq!(Work::start(by_variables, &[]).workspace_names(), "plain\n");

    let no_repository =
        format!("{list}; touch plain secret; git config --global include.path more");
    assert_eq!(work_on(&format!("{no_repository}; rm -r .git")).workspace_names(), "plain\n");
}

#[test]
fn the_system_configuration_is_that_of_the_git_on_the_path() {
    let home = home_with(
        "git init -q; touch plain secret; mkdir -p ../brew/bin ../brew/etc; touch ../brew/bin/git
         echo secret > ../list; git config -f ../brew/etc/gitconfig core.excludesFile ../list",
    );
    let variables = [
        ("PATH", format!("{}:{}", home.path("brew/bin").display(), env!("PATH"))),
        ("GIT_CONFIG_GLOBAL", "/dev/null".into()),
    ];

    assert_eq!(Work::start(home.with_env(variables), &[]).workspace_names(), "plain\n");
}

#[test]
fn a_new_file_is_ignored_in_any_case_if_git_would() {
    let work = work_on("git config core.ignoreCase true; echo '*.LOG' > .gitignore");

    work.shell("touch run.log notes");

    assert_eq!(work.changes(&[]), ["added notes"]);
}

#[test]
fn only_what_git_needs_is_copied_from_its_folder() {
    let plant = |git: &str| {
        format!(
            "url=https://me:hunter2@example.invalid/a.git; mkdir -p {git}/git-crypt/keys {git}/hooks
             git update-ref -m \"pull $url\" refs/heads/pulled HEAD
             for it in FETCH_HEAD git-crypt/keys/default hooks/pre-push config.bak; do
                 echo $url > {git}/$it; done
             git remote add fork \"$url?key=hunter2\"; git config branch.main.remote $url
             git config alias.up \"!deploy --key hunter2\"; git config unheard.of hunter2"
        )
    };
    let work = work_on(&format!(
        "git config --global user.name Person; git config --global user.email person@example.com
         git init -qb main ../library; git -C ../library commit -q --allow-empty -m Library
         git -c protocol.file.allow=always submodule add -q ../library; echo 1 > a; {COMMIT}
         echo 2 > a; git stash -qm first; echo 3 > a; git stash -qm second
         {}; cd library; {}",
        plant(".git"),
        plant("../.git/modules/library"),
    ));

    work.home.assert_in_no_file("hunter2");
    assert_eq!(
        work.shell("git status -s; git stash list; git -C library remote get-url fork"),
        "stash@{0}: On main: second\nstash@{1}: On main: first\nhttps://example.invalid/a.git\n"
    );
}

#[test]
fn git_commits_as_the_person_or_else_as_pidesk_and_never_signs() {
    let global =
        "git config --global user.name 'A \"B\" C'; git config --global commit.gpgSign true
                  git config --global user.email person@example.com";
    for (setup, author) in
        [(global, "A \"B\" C <person@example.com>\n"), ("", "PiDesk <pidesk@sandbox.invalid>\n")]
    {
        let commit = "touch a; git add a; git commit -qm New && git log --format='%an <%ae>'";
        assert_eq!(work_on(setup).shell(commit), author);
    }
}

#[test]
fn a_reftable_repository_works() {
    let setup = format!("echo 1 > a; {COMMIT}; git rev-parse HEAD > ../commit; echo 2 > a");
    let work = Work::start(person_with("--ref-format=reftable", &setup), &[]);

    let said = work.shell("git status -sb && git commit -qam Second && git log --format=%s");

    assert_eq!(said, "## main\n M a\nSecond\nStart\n");
    let entries = work.home.entries(&work.id);
    let commit = &of_kind(&entries, "import")[0]["report"]["source_commit"];
    assert_eq!(commit, work.original("../commit").trim());
}

#[test]
fn an_index_that_cannot_be_read_is_an_error() {
    let home = person_with("", &format!("touch a; {COMMIT}; echo damaged > .git/index"));

    home.cli(&["new", "--project", "project"]).failed_with(".git/index cannot be read");

    assert_eq!(home.cli(&["sessions"]).succeeded().stdout, "");
}

impl Work {
    fn workspace_names(&self) -> String {
        output_of(Command::new("ls").arg(self.workspace()))
    }
}

#[test]
fn git_commits_in_a_repository_that_the_agent_made() {
    let work = Work::on("echo one > a");
    let author = work.shell(
        "git init -q 2> /dev/null; git add a; git commit -qm First; git log --format='%an %ae'",
    );
    assert_eq!(author, "PiDesk pidesk@sandbox.invalid\n");
}

#[test]
fn a_renamed_or_refreshed_script_keeps_its_line_ends() {
    for others in ["echo 1 | tee a b > c", r"printf '1\r\n' | tee a b > c"] {
        let work = work_on(&format!(
            "git config --global core.autocrlf true; echo 1 > old.sh; {others}; {COMMIT}"
        ));
        work.person("echo 2 > brought.py");
        work.run("refresh", &[]).succeeded();

        work.shell("git mv old.sh moved.sh; git stash -u; git stash pop");

        assert_eq!(["moved.sh", "brought.py"].map(|name| work.copy(name)), ["1\n", "2\n"]);
    }
}

#[test]
fn git_in_the_sandbox_trusts_the_times_of_the_copy() {
    let work = work_on(&format!(
        "{FILTER}; echo '*.bin filter=vault' > .gitattributes; mkdir data
         echo 1 | tee data/a.bin > data/b.bin; touch -t 202001010000 data/*; {COMMIT}"
    ));

    // Unlike `status`, this reads no file, and lists each whose times git does not know.
    assert_eq!(work.shell("echo 2 > data/b.bin; git diff-files --name-only data"), "data/b.bin\n");
}
