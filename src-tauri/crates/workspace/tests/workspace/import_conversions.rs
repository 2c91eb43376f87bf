//! Filters and line ends, with this machine's git at work in the copy.

use pidesk_workspace::{Cancel, import};

use crate::{
    fixture::{Scene, assert_holds},
    import::{imported, planned},
    import_git::{REPOSITORY, git_says},
};

/// Stores what Git LFS would, where it would.
const LFS: &str = r#"cat > ../lfs <<'END'
cat > .git/input; id=$(sha256sum < .git/input | cut -c-64)
folder=.git/lfs/objects/$(echo $id | cut -c-2)/$(echo $id | cut -c3-4)
mkdir -p $folder; mv .git/input $folder/$id; printf 'version 1\noid sha256:%s\n' $id
END
git config filter.lfs.clean 'sh ../lfs'; echo '*.bin filter=lfs -text' > .gitattributes"#;
const CIPHER: &str =
    "git config filter.cipher.clean base64; git config filter.cipher.smudge 'base64 -d'
                      echo '*.bin filter=cipher' > .gitattributes";
const TWO_VERSIONS: &str = "for it in old new; do
    echo $it > 'app/the $data.bin'; chmod +x app/*.bin; git add .; git commit -qm $it; done";

fn copy_of(setup: &str) -> Scene {
    imported(&format!("{REPOSITORY}\n{setup}"), "main", &[]).0
}

#[test]
fn a_filtered_file_can_be_edited_stashed_committed_and_restored() {
    let hidden = "echo .gitattributes > .git/info/exclude";
    for filter in [LFS.into(), CIPHER.into(), format!("{CIPHER}; {hidden}")] {
        let scene = copy_of(&format!("{filter}\n{TWO_VERSIONS}; git config core.autocrlf true"));
        let work = "git status -s; cd app; echo mine | tee *.bin > b; git stash -q; cat *.bin
                    git stash pop -q; git commit -qam mine; cat *.bin
                    git checkout -q HEAD~; cat *.bin; git checkout -q main; cat *.bin; git status -s";
        assert_eq!(git_says(&scene, work), "new\nmine\nnew\nmine\n", "{filter}");
    }
}

#[test]
fn an_older_version_comes_from_the_lfs_store_or_not_at_all() {
    let scene = copy_of(&format!("{LFS}\n{TWO_VERSIONS}"));
    assert_eq!(git_says(&scene, "git checkout -q HEAD~; cat app/*.bin; git status -s"), "old\n");
    assert!(!scene.path(".git/pidesk/real").exists());

    // To have seen what is stored in the file's place must not make it pass for the content.
    let look = "file=$(echo app/*.bin); git show \"HEAD~:$file\" > \"$file\"; git diff >&2
                git checkout -q .";
    let pruned = format!("{LFS}\n{TWO_VERSIONS}; rm -r .git/lfs");
    for (setup, name) in [(pruned, "lfs"), (format!("{CIPHER}\n{TWO_VERSIONS}"), "cipher")] {
        let scene = copy_of(&setup);
        let said = git_says(&scene, &format!("{look}; ! git checkout HEAD~ 2>&1"));
        assert_holds(said, &format!("smudge filter {name} failed"));
        assert_eq!(scene.shell("cat app/*.bin; git status -s"), "new\n");
    }
}

#[test]
fn the_persons_edit_to_a_filtered_file_survives_a_command_that_fails() {
    for command in ["stash", "reset --hard", "checkout ."] {
        let scene = copy_of(&format!("{CIPHER}\n{TWO_VERSIONS}; echo edited | tee app/*.bin"));
        assert_holds(git_says(&scene, &format!("! git {command} 2>&1")), "filter cipher failed");
        assert_eq!(scene.shell("cat app/*.bin"), "edited\n");
    }
}

#[test]
fn every_file_keeps_its_line_ends_whatever_git_was_told() {
    let files = r#"printf '1\n2\n' > lf; printf '1\r\n2\r\n' | tee crlf '[c] "r\l*'; printf '1\r\n2\n' > mixed
                   git add .; git commit -qm ends; for it in lf crlf mixed; do cp $it new-$it; done"#;
    for setting in [
        "git config core.autocrlf true",
        "git config core.autocrlf input",
        "echo '* text=auto' > .gitattributes",
        "echo '* text' > .git/info/attributes; git config core.eol crlf",
        "echo '* eol=crlf' > ../attributes; git config core.attributesFile ../attributes",
    ] {
        let scene = copy_of(&format!("{setting}\n{files}"));
        let sums = "cksum a *lf *mixed ?c*";
        let before = scene.shell(sums);
        let rewrite = "touch a *lf *mixed ?c*; git status -suno; git stash -qu; rm a *lf mixed ?c*; git reset -q --hard
                       git stash pop >&2; git status -suno";
        assert_eq!(git_says(&scene, &format!("{rewrite}; {sums}")), before, "{setting}");
    }
}

#[test]
fn line_ends_are_pinned_by_the_kind_and_not_by_the_file() {
    let scene = copy_of(
        r#"git config core.autocrlf true; mkdir -p 'w[i]n/deep' unix; echo 'raw* -text' > .gitattributes
           for n in $(seq 40); do
               echo $n | tee unix/$n unix/$n.c > unix/$n.h
               printf '1\r\n' | tee unix/$n.bat 'w[i]n'/$n > 'w[i]n'/deep/$n.c
           done
           echo 1 > 'w[i]n/odd'; printf '1\r\n2\n' > 'w[i]n/raw'; printf '\0\n' > 'w[i]n/picture'
           git add .; git commit -qm more"#,
    );
    let sums = "git ls-files -z | xargs -0 cksum";
    let before = scene.shell(sums);

    let rewrite =
        "git ls-files -z | xargs -0 touch; git status -s; rm -r unix w*; git reset -q --hard";

    assert_eq!(git_says(&scene, &format!("{rewrite}; {sums}")), before);
    let pins = scene.text(".git/info/attributes");
    assert_eq!(pins.lines().count(), 4, "{pins}");
}

/// Older than the index, as git needs them to be before it trusts their times.
const SETTLED: &str = "echo 1 | tee top.bin app/a.bin app/b.bin; touch -t 202001010000 *.bin app/*
                       git add .; git commit -qm more";
const FILTERED: &str = "GIT_TRACE=1 git status -s 2>&1 | grep 'run_command.* clean ' | wc -l";

#[test]
fn the_first_status_filters_no_unchanged_file_and_misses_no_edit() {
    let disguised = |file| format!("echo 2 > {file}; touch -t 202001010000 {file}");
    let (scene, plan) = planned(&format!("{REPOSITORY}\n{CIPHER}\n{SETTLED}"), "main", &[]);
    import::copy(&plan, &scene.path(".staging"), &|_| {}, &Cancel::new()).unwrap();
    // Git tells times apart by the second.
    scene.shell("sleep 1; mv .staging/* .staging/.git* .; rmdir .staging");

    // The move has changed the ctime of the file at the top.
    assert_eq!(git_says(&scene, FILTERED).trim(), "1");
    assert_eq!(
        scene.shell(&format!("{}; git status -s", disguised("app/a.bin"))),
        " M app/a.bin\n"
    );

    let scene = copy_of(&format!("{SETTLED}; {}", disguised("app/b.bin")));
    assert_eq!(git_says(&scene, "git status -s"), " M app/b.bin\n");
}

#[test]
fn a_checkout_that_fails_leaves_what_git_had_not_looked_at() {
    let pruned = format!("{LFS}\n{TWO_VERSIONS}; rm -r .git/lfs");
    for setup in [pruned, format!("{CIPHER}\n{TWO_VERSIONS}")] {
        let scene = copy_of(&setup);
        let fail = "git checkout HEAD~ -- app >&2 && exit 1; cat app/*.bin || echo none";
        for (work, left) in [
            ("echo work | tee -a app/*.bin >&2", "new\nwork\n"),
            ("sed -i.old s/work/other/ app/*.bin", "new\nother\n"),
            ("rm app/*.bin", "none\n"),
        ] {
            assert_eq!(git_says(&scene, &format!("{work}; {fail}")), left, "{setup}");
        }
    }
}

#[test]
fn an_lfs_file_that_was_only_touched_is_unchanged() {
    let scene =
        copy_of(&format!("{LFS}\n{TWO_VERSIONS}; rm -r .git/lfs; touch -t 202001010000 app/*"));
    assert_eq!(git_says(&scene, "git status -s; echo 2 > a; git stash -q; cat app/*.bin"), "new\n");
}
