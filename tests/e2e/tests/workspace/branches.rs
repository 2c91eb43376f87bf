//! `apply --branch`, checked against what git itself does.

use std::{fs, process::Command};

use pidesk_e2e::{assert_contains, of_kind, output_of};

use crate::{
    Work,
    import_git::{COMMIT, FILTER, person_with},
    review::hunks,
    tree,
};

const IDENTITY: &str =
    "git config --global user.name Person; git config --global user.email person@example.com";

fn work_in(init: &str, setup: &str) -> Work {
    Work::start(person_with(init, &format!("{IDENTITY}\n{setup}")), &[])
}

/// A script in the project, with the person's configuration.
#[track_caller]
fn git(work: &Work, script: &str) -> String {
    let mut shell: Command = work.home.command("sh".as_ref());
    output_of(shell.current_dir(work.project()).args(["-ec", script])).trim().to_owned()
}

#[test]
fn one_commit_is_made_and_nothing_else_of_the_persons_changes() {
    for init in ["", "--ref-format=reftable", "--object-format=sha256 --ref-format=reftable"] {
        let work = work_in(
            init,
            &format!(
                "seq 40 > a; echo 1 | tee gone > staged; {COMMIT}; echo 2 > staged; git add staged
                 printf '#!/bin/sh\\ntouch ran' > .git/hooks/reference-transaction
                 for it in pre-commit post-commit; do cp .git/hooks/reference-transaction .git/hooks/$it; done
                 chmod +x .git/hooks/*"
            ),
        );
        work.shell(
            "sed -i 's/^5$/five/; s/^35$/last/' a; rm gone; mkdir d; echo new > d/b; touch left",
        );
        let state = || {
            let mut files = tree(&work.project());
            files.retain(|path, _| !path.starts_with(".git") || path.ends_with("index"));
            (files, git(&work, "git rev-parse HEAD; git symbolic-ref HEAD"))
        };
        let (before, changes, id) = (state(), work.changes(&[]), &hunks(&work, "a")[0]);

        let name = "pidesk/a-name-that-is-long-enough-for-two-bytes";
        work.run("apply", &["gone", "d", "--hunk", id, "--branch", name, "--message", "Spell it"])
            .succeeded();

        assert_eq!((state(), work.changes(&[])), (before, changes), "{init}");
        assert_eq!(git(&work, "git fsck --strict 2>&1"), "");
        let shown =
            git(&work, &format!("git log --format='%an <%ae> %cn: %s' --numstat main..{name}"));
        assert_eq!(
            shown,
            "Person <person@example.com> Person: Spell it\n\n1\t1\ta\n1\t0\td/b\n0\t1\tgone"
        );
        let entries = work.home.entries(&work.id);
        assert_eq!(
            of_kind(&entries, "commit")[0]["report"]["commit"],
            git(&work, &format!("git rev-parse {name}"))
        );
        work.run("apply", &["--branch", name]).failed_with("already exists");
        git(&work, "rm .git/hooks/*; git branch later; git pack-refs --all; git fsck --strict");
        work.run("apply", &["--branch", "pidesk"]).failed_with("beside the branch pidesk/");
    }
}

#[test]
fn the_commit_holds_what_git_add_would_store() {
    let work = work_in(
        "",
        &format!(
            r"printf 'kept\r\n' > old-crlf.txt; {COMMIT}; git config --global core.autocrlf true
              printf '*.raw -text\n*.id ident\n*.sh eol=lf\n[attr]plain -text\n*.jp working-tree-encoding=SHIFT-JIS\n*.wide text working-tree-encoding=UTF-16\n*.le working-tree-encoding=UTF-16LE\n' > .gitattributes
              mkdir sub; echo '*.txt plain' > sub/.gitattributes; echo '*.own -text' > .git/info/attributes
              printf 'a\r\n' > edited.txt; echo x > run; echo x > swap; mkdir folder; echo x > folder/in; {COMMIT}"
        ),
    );
    work.shell(
        r"for it in new.txt a.raw a.own sub/a.txt a.sh edited.txt old-crlf.txt; do printf 'b\r\n' >> $it; done
          printf '$Id: 123 $\n' > a.id; printf 'b\0\r\n' > binary
          printf '\376\377\0\351\0\r\0\n' > a.wide; printf '\377\376\351\0\n\0' > b.wide; printf '\351\0\n\0' > a.le
          printf '\223\372\r\n' > a.jp; chmod +x run; ln -s run link; rm swap folder/in; rmdir folder; mkdir swap; echo y > swap/in; echo z > folder
          echo 1 > 'é and space'",
    );

    work.run("apply", &["--branch", "ours"]).succeeded();
    work.run("apply", &[]).succeeded();
    let theirs = git(&work, "git add -A 2>/dev/null; git ls-tree -r $(git write-tree)");
    assert_eq!(git(&work, "git ls-tree -r ours"), theirs);
}

#[test]
fn a_filtered_file_is_refused_whatever_the_agent_does_to_the_attributes() {
    let work = work_in(
        "",
        &format!(
            "{FILTER}; printf '*.key filter=vault\\n*.lock filter=unset\\n' > .gitattributes; echo a > a.key; {COMMIT}"
        ),
    );
    work.shell("echo secret | tee -a a.key b.key > c.lock; sed -i /filter/d .gitattributes; echo 1 > plain");
    let objects = git(&work, "git count-objects");
    for _ in 0..2 {
        let refused = work.run("apply", &["--branch", "b"]).exited(1).stderr;
        for cause in ["a.key: git stores it through the filter vault", "b.key: git", "c.lock: git"]
        {
            assert_contains(&refused, cause);
        }
        work.run("apply", &[".gitattributes"]);
    }
    assert_eq!(git(&work, "git branch --list b; git count-objects"), objects);
    work.run("apply", &["plain", "--branch", "b"]).succeeded();
}

#[test]
fn a_filter_that_the_commit_names_counts_if_it_is_one_of_the_persons() {
    let work = work_in(
        "",
        &format!(
            "{FILTER}; mkdir prod; echo '*.key filter=vault' > prod/.gitattributes; echo a > prod/a.key; {COMMIT}"
        ),
    );
    work.shell(
        "cp -r prod copy; mkdir own; echo '* filter=unknown' > own/.gitattributes; echo 1 > own/a",
    );
    work.run("apply", &["--branch", "b"])
        .failed_with("copy/a.key: git stores it through the filter vault");
    work.run("apply", &["own", "--branch", "b"]).succeeded();
}

#[test]
fn a_file_of_git_lfs_is_committed_as_its_pointer() {
    let work = work_in("", &format!("echo '*.bin filter=lfs -text' > .gitattributes; {COMMIT}"));
    work.shell("echo large > a.bin");
    git(&work, "git config filter.lfs.clean ./own-script");
    work.run("apply", &["--branch", "b"])
        .failed_with("a.bin: git stores it through the filter lfs");

    git(&work, "git config filter.lfs.clean 'git-lfs clean -- %f'");
    work.run("apply", &["--branch", "b"]).succeeded();
    let name = git(&work, "echo large | sha256sum | cut -c -64");
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize 6");
    assert_eq!(git(&work, "git cat-file blob b:a.bin"), pointer);
    assert_eq!(
        work.original(&format!(".git/lfs/objects/{}/{}/{name}", &name[..2], &name[2..4])),
        "large\n"
    );
}

#[test]
fn what_head_cannot_take_is_refused_with_its_cause() {
    let work = work_in(
        "",
        &format!(
            "echo 1 > dirty; {COMMIT}; echo mine >> dirty; echo mine > untracked
             git init -q inner; echo 1 > inner/a"
        ),
    );
    work.shell("echo agent | tee -a dirty untracked inner/a > fine");

    let refused = work.run("apply", &["--branch", "b"]).exited(1).stderr;
    for cause in
        ["dirty: it depends on uncommitted", "untracked: it depends", "inner/a: it is in inner"]
    {
        assert_contains(&refused, cause);
    }
    for name in ["a..b", "HEAD", "a b", "", "x.lock", "../HEAD"] {
        work.run("apply", &["fine", "--branch", name]).failed_with("not a valid name");
    }
    work.run("apply", &["fine", "--branch", "b", "--message", " "]).failed_with("needs a message");
    fs::remove_file(work.home.path("home/.gitconfig")).unwrap();
    work.run("apply", &["fine", "--branch", "b"]).failed_with("user.name");
    assert_eq!(git(&work, "git branch"), "* main");

    let plain = Work::on("echo 1 > a");
    plain.shell("echo 2 > a");
    plain.run("apply", &["--branch", "b"]).failed_with("no git repository");
}

#[test]
fn a_project_in_a_subfolder_of_a_new_repository_gets_a_first_commit() {
    let home =
        person_with("", &format!("{IDENTITY}; mkdir app; echo '*.txt text' > .gitattributes"));
    let id = home.new_session(&["--project", "project/app"]);
    let work = Work { home, id };
    work.shell(r"printf 'a\r\n' > a.txt");

    work.run("apply", &["--branch", "main"]).failed_with("already exists");
    work.run("apply", &["--branch", "first"]).succeeded();
    assert_eq!(
        git(&work, "git log --format=%s first; git cat-file -s first:app/a.txt"),
        "Add a.txt\n2"
    );
}
