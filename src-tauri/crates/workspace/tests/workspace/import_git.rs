use crate::{
    fixture::{Scene, assert_holds, files_in},
    import::imported,
};

const REPOSITORY: &str = "
    git init -q -b main main; cd main; mkdir -p build app; echo 'build/' > .gitignore
    echo 1 | tee a staged build/tracked build/untracked app/b
    git add .; git add -f build/tracked; git commit -qm first";

/// With the originals gone, so that the copy must stand alone.
fn git_says(scene: &Scene, script: &str) -> String {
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
        sha256,
    ] {
        let (scene, _) = imported(&setup, "main", &[]);
        assert_eq!(files_in(&scene.path("build")), "tracked", "{setup}");
        assert_eq!(git_says(&scene, "git status -s"), "");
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
