use std::path::Path;

use pidesk_workspace::{
    Cancel,
    import::{self, IgnoreMatcher},
};

use crate::{
    fixture::{Scene, assert_holds, files_in},
    import::{imported, planned},
};

pub const REPOSITORY: &str = "
    git init -q -b main main; cd main; mkdir -p build app; echo 'build/' > .gitignore
    echo 1 | tee a staged build/tracked build/untracked app/b
    git add .; git add -f build/tracked; git commit -qm first";

/// With the originals gone, so that the copy must stand alone.
pub fn git_says(scene: &Scene, script: &str) -> String {
    scene.shell(&format!("rm -rf ../outside; git fsck --no-dangling >&2; {script}"))
}

#[test]
fn uncommitted_work_and_a_working_git_come_along() {
    let work = "echo 2 | tee a staged new; git add staged; touch .git/index.lock";
    let (scene, report) = imported(&format!("{REPOSITORY}\n{work}"), "main", &[]);
    assert_eq!(files_in(&scene.path("")), ".gitignore a app/b build/tracked new staged");
    assert_eq!(report.source_commit.unwrap(), scene.shell("git rev-parse HEAD").trim());
    assert_eq!(
        git_says(&scene, "git status -s; git commit -qam second"),
        " M a\nM  staged\n?? new\n"
    );
}

#[test]
fn a_tracked_file_is_found_in_every_form_of_the_index() {
    let sha256 = REPOSITORY.replace("git init", "git init --object-format=sha256");
    for setup in [
        format!("{REPOSITORY}; git update-index --index-version 4"),
        format!("{REPOSITORY}; git update-index --skip-worktree a"),
        format!(
            "{REPOSITORY}; git add -f build/untracked; git update-index --split-index
             git -c splitIndex.maxPercentChange=100 rm -q --cached build/untracked"
        ),
        format!("{REPOSITORY}; git sparse-checkout set --sparse-index build"),
        format!("{REPOSITORY}; git config core.untrackedCache true; git status >&2"),
        sha256,
    ] {
        let (scene, _) = imported(&setup, "main", &[]);
        assert_eq!(files_in(&scene.path("build")), "tracked", "{setup}");
        assert_eq!(git_says(&scene, "git status -s 2>&1"), "");
    }
}

#[test]
fn a_linked_worktree_becomes_a_repository_of_its_own() {
    let linked = "git worktree add -q -b topic ../linked; cd ../linked; git commit -q --allow-empty -m second
                  git pack-refs --all; echo 2 > a; echo new >> ../main/.git/info/exclude; touch new";
    let (scene, report) = imported(&format!("{REPOSITORY}\n{linked}"), "linked", &[]);
    assert_eq!(files_in(&scene.path("")), ".gitignore a app/b build/tracked staged");
    assert_eq!(report.source_commit.unwrap(), scene.shell("git rev-parse HEAD").trim());
    assert_eq!(
        git_says(&scene, "git status -sb; git commit -qam third; git log --format=%s"),
        "## topic\n M a\nthird\nsecond\nfirst\n"
    );
}

#[test]
fn submodules_and_borrowed_objects_come_along() {
    let outer = "cd ..; git clone -q --shared main outer; cd outer
                 git -c protocol.file.allow=always submodule add -q ../main library; git commit -qm second";
    let (scene, _) = imported(&format!("{REPOSITORY}\n{outer}"), "outer", &[]);
    assert_eq!(
        git_says(&scene, "git status -s; git log --format=%s; git -C library log --format=%s"),
        "second\nfirst\nfirst\n"
    );
}

#[test]
fn a_folder_inside_a_repository_obeys_the_rules_above_it() {
    let inner = "mkdir app/build; touch app/build/out app/build/kept; git add -f app/build/kept";
    let (scene, report) = imported(&format!("{REPOSITORY}\n{inner}"), "main/app", &[]);
    assert_eq!(files_in(&scene.path("")), "b build/kept");
    assert!(report.source_commit.is_some() && !scene.path(".git").exists());
}

#[test]
fn credentials_in_the_config_stay_behind_and_nothing_in_it_is_run() {
    let config = "git remote add origin https://user:hunter2@example.invalid/a.git
                  git config http.extraHeader 'Authorization: hunter2'; git config github.token hunter2
                  git config credential.helper '!echo hunter2'; git config user.name Kept
                  git config core.fsmonitor 'touch ran'";
    let (scene, _) = imported(&format!("{REPOSITORY}\n{config}"), "main", &[]);
    let config = scene.shell("git config --list");
    assert!(!config.contains("hunter2"), "{config}");
    assert_holds(&config, "remote.origin.url=https://example.invalid/a.git");
    assert_holds(&config, "user.name=Kept");
    assert!(!scene.path("../outside/main/ran").exists());
}

#[test]
fn a_git_file_that_points_at_any_other_folder_brings_nothing_in() {
    let (scene, report) = imported("touch ../data/secret; echo 'gitdir: ../data' > .git", "", &[]);
    assert_eq!(scene.shell("ls -A"), "");
    assert_eq!(report.left_out[0].path, ".git");
}

#[test]
fn patterns_mean_what_they_do_to_git_and_go_on_meaning_it() {
    let rules = r"git config core.ignoreCase true; printf '*.PEM\n{a,b}.txt\n[[:digit:]].x\ncaf\351\n' >> .gitignore
                  touch key.pem a.txt '{a,b}.txt' 1.x $(printf 'caf\351')";
    let (scene, plan) = planned(&format!("{REPOSITORY}\n{rules}"), "main", &[]);
    import::copy(&plan, &scene.path(""), &|_| {}, &Cancel::new()).unwrap();
    let listed = scene.shell("git -C ../outside/main ls-files -co --exclude-standard | sort");
    assert_eq!(files_in(&scene.path("")), Vec::from_iter(listed.lines()).join(" "));

    let stored = serde_json::to_string(plan.ignore_rules()).unwrap();
    let ignored = |json: &str| {
        let matcher = IgnoreMatcher::new(&serde_json::from_str(json).unwrap());
        ["new.pem", "b.txt"].map(|path| matcher.is_ignored(Path::new(path), false))
    };
    assert_eq!(ignored(&stored), [true, false]);
    assert_eq!(ignored(&stored.replace(r#","syntax":"git_any_case""#, "")), [false, true]);
}

#[test]
fn reftables_of_any_shape_give_the_same_references_and_stashes() {
    let work = "git tag -am release v1; git symbolic-ref refs/heads/alias refs/heads/main
        seq 900 | sed 's|.*|create refs/heads/topic/& HEAD|' | git update-ref --stdin
        git branch -qD topic/7; git worktree add -q -b side ../linked; cd ../linked
        git commit -q --allow-empty -m second
        for n in 1 2 3; do echo x$n > a; git stash -qm \"number $n\"; done; git stash drop -q stash@{1}";
    let show = "git for-each-ref; git stash list --format='%gd %H %gs'; git status -sb";
    for (format, more) in [("sha1", ""), ("sha256", ""), ("sha1", "git pack-refs --all")] {
        let init = format!("git init --ref-format=reftable --object-format={format}");
        let setup = format!("{}\n{work}\n{more}", REPOSITORY.replace("git init", &init));
        for project in ["main", "linked"] {
            let (scene, report) = imported(&setup, project, &[]);
            let original = scene.shell(&format!("cd ../outside/{project}; {show}"));
            assert_holds(&original, "number 3");
            assert_eq!(git_says(&scene, show), original);
            assert_eq!(report.source_commit.unwrap(), scene.shell("git rev-parse HEAD").trim());
        }
    }
}

#[test]
fn what_git_could_not_read_is_an_error_that_names_it() {
    let reftable = REPOSITORY.replace("git init", "git init --ref-format=reftable");
    for (setup, named) in [
        (format!("{REPOSITORY}; echo '[core' >> .git/config"), "the git repository in"),
        (format!("{REPOSITORY}; git update-index --split-index; rm .git/sharedindex.*"), "index"),
        (format!("{REPOSITORY}; git init -q inner; echo broken > inner/.git/index"), "inner"),
        (format!("{reftable}; for it in .git/reftable/*.ref; do echo >> $it; done"), "damaged"),
    ] {
        let scene = Scene::new(&setup);
        assert_holds(import::select(&scene.path("main"), &[]).unwrap_err(), named);
    }
}

#[test]
fn a_merge_or_rebase_that_is_under_way_can_be_finished() {
    let diverge = "git checkout -qb side; echo side > a; git commit -qam side; git checkout -q main
                   echo main > a; git commit -qam main";
    for (command, commits) in [("merge", "4\n"), ("rebase", "3\n")] {
        let setup = format!("{REPOSITORY}\n{diverge}; git {command} side >&2 || true");
        let (scene, _) = imported(&setup, "main", &[]);
        let finish = format!(
            "echo both > a; git add a; GIT_EDITOR='echo done >' git {command} --continue >&2
             git rev-list --count main"
        );
        assert_eq!(git_says(&scene, &finish), commits);
    }
}

#[test]
fn a_file_that_the_project_names_as_its_rules_is_not_shown_in_the_copy() {
    let name = "echo 'password = hunter2' > ../../data/secret; secret=$(realpath ../../data/secret)
                git config core.excludesFile $secret; git config core.attributesFile $secret
                ln -sf $secret .git/info/exclude; ln -s $secret .git/info/attributes";
    let (scene, _) = imported(&format!("{REPOSITORY}\n{name}"), "main", &[]);
    assert_eq!(scene.shell("grep -Rl hunter2 . || true"), "");
}
