//! A refresh brings git in the sandbox up to date, and loses nothing of the agent's.

use pidesk_e2e::assert_contains;

use crate::{
    Work, host_shell,
    import_git::{COMMIT, FILTER, work_on},
    tree,
};

const GIT: &str = "git -c user.name=test -c user.email=test@example.com";

fn started() -> Work {
    work_on(&format!("echo v1 | tee a > b; {COMMIT}; git branch old"))
}

fn commit_v2(work: &Work) {
    work.person(&format!("echo v2 > a; {GIT} commit -qam Second"));
}

#[test]
fn git_cannot_bring_back_what_the_person_has_replaced() {
    let work = started();
    commit_v2(&work);
    work.person("git branch -qD old; git tag two");

    let refreshed = work.run("refresh", &[]).succeeded();

    assert!(refreshed.stderr.starts_with("/workspace/.git now has the project's commits, HEAD"));
    let said = work.shell("git status -s; git checkout -- a; git log --format=%s%d; git fsck");
    assert_eq!(said, "Second (HEAD -> main, tag: two)\nStart\n");
    assert_eq!((work.copy("a"), work.changes(&[]).len()), ("v2\n".into(), 0));
    work.undo(&refreshed);
    assert_eq!(work.shell("git status -s; git log --format=%s%d"), "Start (HEAD -> main, old)\n");
    work.run("refresh", &[]).succeeded();
    assert_eq!(work.shell("git status -s; git log --format=%s"), "Second\nStart\n");
}

#[test]
fn the_agents_commits_and_stashes_are_kept_and_the_model_is_told() {
    for switch in ["true", "git switch -q --detach", "git switch -qc topic"] {
        let work = started();
        let tip = work.shell(&format!(
            "echo aside > b; git stash -qm agent; {switch}; echo mine > b; git commit -qam Mine
             git rev-parse HEAD"
        ));
        commit_v2(&work);
        work.person(&format!("echo aside > a; {GIT} stash -qm person; git branch topic/other"));

        work.run("refresh", &[]).succeeded();

        let kept = format!("sandbox-{}", &tip[..8]);
        assert_eq!(
            work.shell(&format!(
                "git status -sb; git rev-parse {kept}; git stash list --format=%s"
            )),
            format!("## main\n M b\n{tip}On main: agent\nOn main: person\n")
        );
        let asked = work.ask("Go on", []);
        assert_contains(&format!("{:?}", asked.requests), &format!("commits are kept on {kept}"));
    }
}

#[test]
fn only_what_the_person_changed_is_taken() {
    let work = started();
    work.shell("echo mine > b; git commit -qam Mine; touch new; git add new");
    let before = tree(&work.workspace());
    work.person("touch a; git status");

    assert!(!work.run("refresh", &[]).succeeded().stderr.contains("To undo"));
    assert_eq!(tree(&work.workspace()), before);

    work.person("git tag one");
    assert_contains(&work.run("refresh", &[]).succeeded().stderr, "To undo");
    work.person("echo v2 > a");
    work.run("refresh", &[]).succeeded();
    assert_eq!(work.shell("git status -s; git log --format=%s one.."), " M a\nA  new\nMine\n");
}

#[test]
fn the_agent_is_not_left_on_a_branch_that_is_gone() {
    let work = started();
    work.shell("git switch -q old");
    work.person("git branch -qD old");

    work.run("refresh", &[]).succeeded();

    assert_eq!(work.shell("git status -sb"), "## main\n");
}

#[test]
fn a_submodule_is_brought_up_to_date_and_a_new_one_arrives() {
    let add = "git -c protocol.file.allow=always submodule add -q ../library";
    let work = work_on(&format!(
        "git init -qb main ../library; (cd ../library; echo 1 > a; {COMMIT}); {add} first; {COMMIT}"
    ));
    work.person(&format!("(cd first; echo 2 > a; {COMMIT}); {add} second; {COMMIT}"));

    work.run("refresh", &[]).succeeded();

    let count = "git status -s; for it in first second; do git -C $it rev-list --count HEAD; done";
    assert_eq!(work.shell(count), "2\n1\n");
}

#[test]
fn no_link_in_the_sandboxs_git_is_followed() {
    let work = started();
    let outside = work.home.path("outside");
    work.person(
        "mkdir -p ../outside/heads; echo kept | tee ../outside/config > ../outside/heads/a",
    );
    let before = tree(&outside);
    work.shell("true");
    host_shell(
        &work.workspace().join(".git"),
        &format!(
            "for it in objects refs info logs pidesk/real; do rm -rf $it; ln -s {0} $it; done
             ln -sf {0}/config config; ln -sf {0}/config index",
            outside.display()
        ),
    );
    commit_v2(&work);

    work.run("refresh", &[]).succeeded();

    assert_eq!(tree(&outside), before);
    assert_eq!(work.shell("git status -s; git log --format=%s"), "Second\nStart\n");
}

#[test]
fn a_git_folder_that_was_copied_whole_loses_what_git_does_not_need() {
    let work = started();
    work.shell("echo mine > b; git commit -qam Mine");
    host_shell(
        &work.workspace().join(".git"),
        "rm -r pidesk; mkdir -p git-crypt/keys lfs; echo hunter2 | tee git-crypt/keys/default lfs/log >> logs/HEAD",
    );

    work.run("refresh", &[]).succeeded();

    let said =
        work.shell("grep -rl hunter2 .git; git status -s; git log --all --topo-order --format=%s");
    assert_eq!(said, " M b\nMine\nStart\n");
}

#[test]
fn a_refreshed_edit_to_a_filtered_file_survives_a_checkout_that_fails() {
    let work = work_on(&format!(
        "{FILTER}; echo 's filter=vault' > .gitattributes; echo 1 > s; {COMMIT}; echo 2 >> s"
    ));
    work.person("echo 3 >> s");
    work.run("refresh", &[]).succeeded();

    assert_eq!(work.shell("git checkout -- s 2> /dev/null || cat s"), "1\n2\n3\n");
    assert_eq!(work.shell("echo 4 >> s; git checkout -- s 2> /dev/null || cat s"), "1\n2\n3\n4\n");
}

#[test]
fn a_touched_filtered_file_is_unchanged_once_the_persons_git_has_looked() {
    let work = work_on(&format!(
        "{FILTER}; echo 's filter=vault' > .gitattributes; echo 1 | tee a > s; {COMMIT}
         touch -t 202001010000 s"
    ));
    work.person("git -c filter.vault.clean=base64 status");

    work.run("refresh", &[]).succeeded();

    assert_eq!(work.shell("git status -s; echo 2 > a; git stash -q; cat a s"), "1\n1\n");
}
