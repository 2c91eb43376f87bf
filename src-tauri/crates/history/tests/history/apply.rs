use std::{fs, os::unix::fs::MetadataExt};

use pidesk_history::{HistoryError, Source};
use pidesk_record::changes::RefusalCause;

use crate::fixture::{Session, refusals, shell, snapshot, unprivileged};

#[test]
fn apply_writes_chosen_files_advances_the_baseline_and_can_be_undone() {
    let mut session =
        Session::new("mkdir src; echo one > src/a; echo one > b; echo '*.log' > .gitignore");
    let originals = snapshot(&session.project);
    session.agent("echo two > src/a; echo two > b; mkdir src/deep; touch src/deep/c src/x.log");
    assert!(matches!(session.apply_only(&["b", "typo"]), Err(HistoryError::NotChanged(_))));
    assert_eq!(snapshot(&session.project), originals);

    let report = session.apply_only(&["src/"]).unwrap();
    assert_eq!(report.commit_message, "Change 2 files\n\n- Update src/a\n- Add src/deep/c");
    let sha256_of_one = "2c8b08da5ce60398e1f19af0e5dccc744df274b826abe585eaba68c525434806";
    assert_eq!(report.applied[0].hash_before.as_deref(), Some(sha256_of_one));
    assert_eq!(
        (session.original("src/a"), session.original("b")),
        ("two\n".into(), "one\n".into())
    );
    assert_eq!(session.changes(), ["M b"]);

    session.undo(&report).unwrap();
    assert_eq!(snapshot(&session.project), originals);
    assert_eq!(session.changes(), ["M b", "M src/a", "A src/deep/c"]);
    assert!(matches!(session.undo(&report), Err(HistoryError::NothingToUndo(_))));
    assert_eq!(session.apply_only(&["src/x.log"]).unwrap().commit_message, "Add src/x.log");
}

#[test]
fn apply_writes_what_was_reviewed_not_what_is_live() {
    let mut session = Session::new("echo one > a");
    session.agent("echo reviewed > a");
    shell(&session.workspace, "echo later > a; touch b");
    assert_eq!(session.apply().applied.len(), 1);
    assert_eq!(session.original("a"), "reviewed\n");
}

#[test]
fn newer_and_locked_originals_are_refused_by_name_and_nothing_is_written() {
    let mut session = Session::new(
        "for f in edited removed doomed readonly held open fine; do echo one > $f; done",
    );
    session.agent("for f in edited removed readonly held open fine added dangling; do echo two > $f; done; rm doomed");
    session.person("echo mine | tee edited doomed added; rm removed; chmod a-w readonly; ln -s nowhere dangling");
    let held = fs::File::open(session.project.join("held")).unwrap();
    held.lock().unwrap();
    let _open = fs::File::options().append(true).open(session.project.join("open")).unwrap();
    let expected = snapshot(&session.project);

    assert_eq!(
        refusals(&session.apply()),
        [
            ("added", RefusalCause::AlreadyExists),
            ("dangling", RefusalCause::AlreadyExists),
            ("doomed", RefusalCause::OriginalChanged),
            ("edited", RefusalCause::OriginalChanged),
            ("held", RefusalCause::Locked),
            ("open", RefusalCause::InUse),
            ("readonly", RefusalCause::Locked),
            ("removed", RefusalCause::OriginalChanged),
        ]
    );
    assert_eq!(snapshot(&session.project), expected);
    assert_eq!(session.changes().len(), 9);
}

#[test]
fn undo_never_overwrites_a_newer_edit() {
    let mut session = Session::new("echo one > a; echo one > b");
    session.agent("echo two > a; echo two > b");
    let applied = session.apply();
    session.person("echo mine > a");
    let report = session.undo(&applied).unwrap();
    assert_eq!(
        (refusals(&report), report.id),
        (vec![("a", RefusalCause::ChangedSinceApply)], applied.id)
    );
    assert_eq!((session.original("a"), session.original("b")), ("mine\n".into(), "one\n".into()));
}

#[test]
fn a_change_the_person_made_too_is_never_taken_back() {
    let mut session = Session::new("echo one > a");
    session.agent("echo two > a");
    session.person("echo two > a");
    assert_eq!(session.apply(), Default::default());
    assert_eq!(session.changes(), [""; 0]);
    session.rewind(0);
    session.apply();
    assert_eq!(session.original("a"), "two\n");
}

#[test]
fn folders_are_removed_only_when_empty() {
    let mut session =
        Session::new("mkdir -p gone/deep shared kept; touch gone/deep/a shared/a kept/a");
    session.agent("rm -r gone shared kept/a");
    session.person("touch shared/mine");
    session.apply();
    let left: Vec<_> =
        snapshot(&session.project).into_keys().map(|path| path.display().to_string()).collect();
    assert_eq!(left, ["kept", "shared", "shared/mine"]);
}

#[test]
fn no_link_leads_an_apply_out_of_the_project() {
    let mut session = Session::new("mkdir ../outside src; echo one | tee ../outside/a src/a b");
    session.agent(
        "echo two | tee src/a src/new b; ln -s ../outside up; ln -s /workspace/b absolute; ln -s . here
         ln -s here/../outside sneaky; ln -s .git/hooks hooks; mkdir lib; ln -s ../b lib/fine",
    );
    session.person("rm -r src b; ln -s ../outside src; ln -s ../outside/a b");
    let outside = snapshot(&session.folder.path().join("outside"));
    assert_eq!(
        refusals(&session.apply()),
        [
            ("absolute", RefusalCause::LinkLeavesProject),
            ("b", RefusalCause::OriginalChanged),
            ("hooks", RefusalCause::LinkLeavesProject),
            ("sneaky", RefusalCause::LinkLeavesProject),
            ("src/a", RefusalCause::BehindLink),
            ("src/new", RefusalCause::BehindLink),
            ("up", RefusalCause::LinkLeavesProject),
        ]
    );
    assert_eq!(snapshot(&session.folder.path().join("outside")), outside);
    session.apply_only(&["lib"]).unwrap();
    assert!(session.project.join("lib/fine").is_symlink());
}

#[test]
fn git_is_never_copied_back_and_files_that_run_by_themselves_are_flagged() {
    let mut session = Session::new("git init -q .");
    let git = snapshot(&session.project.join(".git"));
    session.agent(
        r#"mkdir -p .git/hooks a/.GIT 'b/.git. ' c/GIT~1 "d/.g$(printf '\342\200\214')it" e .github/workflows .vscode
           for folder in .git/hooks a/.G* b/.g* c/G* d/.g*; do echo x > "$folder/pre-commit"; done
           echo x >> .git/config; echo 'gitdir: x' > e/.git
           touch .github/workflows/ci.yml .github/notes.md .vscode/tasks.json e/.envrc e/not.envrc .gitkeep"#,
    );
    assert!(matches!(session.apply_only(&[".git/config"]), Err(HistoryError::NotChanged(_))));
    let report = session.apply();
    assert_eq!(report.flagged, [".github/workflows/ci.yml", ".vscode/tasks.json", "e/.envrc"]);
    assert_eq!(report.applied.len(), 6);
    assert_eq!(snapshot(&session.project.join(".git")), git);
}

#[test]
fn applied_files_belong_to_the_person_and_take_only_the_executable_bit() {
    let mut session =
        Session::new("echo one > private; chmod 600 private; echo one > tool; chmod 750 tool");
    session
        .agent("echo two > private; chmod 777 private; chmod 644 tool; touch new; chmod 6777 new");
    session.apply();
    let owner = fs::metadata(&session.project).unwrap().uid();
    for (path, mode) in [("private", 0o700), ("tool", 0o640), ("new", 0o755)] {
        let metadata = fs::metadata(session.project.join(path)).unwrap();
        assert_eq!((metadata.mode() & 0o7777, metadata.uid()), (mode, owner), "{path}");
    }
}

#[test]
fn rewinding_to_before_a_file_was_included_does_not_delete_the_original() {
    let mut session = Session::new("echo .env > .gitignore; echo secret > .env");
    shell(&session.workspace, "cp ../project/.env .");
    session.history.add_to_baseline(&[".env".into()], Source::Project).unwrap();
    session.agent("echo more >> .env");
    let included = session.seq;
    session.rewind(0);
    assert_eq!((session.changes().len(), session.apply().applied.len()), (0, 0));
    assert_eq!(session.original(".env"), "secret\n");

    session.rewind(included);
    session.apply();
    assert_eq!(session.original(".env"), "secret\nmore\n");
}

#[test]
fn a_file_and_a_folder_can_change_places_and_change_back() {
    let mut session = Session::new("mkdir -p a/deep; echo one > a/deep/file; echo two > b");
    let originals = snapshot(&session.project);
    session.agent("rm -r a b; echo three > a; mkdir -p b/deep; echo four > b/deep/file");
    assert_eq!(
        refusals(&session.apply_only(&["b/deep"]).unwrap()),
        [("b/deep/file", RefusalCause::BehindLink)]
    );
    let applied = session.apply();
    assert_eq!(snapshot(&session.project), snapshot(&session.workspace));
    session.undo(&applied).unwrap();
    assert_eq!(snapshot(&session.project), originals);
}

#[test]
fn a_write_that_fails_late_takes_back_those_before_it() {
    unprivileged(|| {
        let mut session = Session::new("mkdir old z; echo one | tee a old/b z/file z/other");
        session.agent("echo two > a; rm -r old z/file; mkdir new; echo three > new/c");
        session.person("chmod 555 z");
        let (originals, inode) = (snapshot(&session.project), |at| fs::metadata(at).unwrap().ino());
        let original = inode(session.project.join("old/b"));

        assert_eq!(refusals(&session.apply()), [("z/file", RefusalCause::Locked)]);
        assert_eq!(snapshot(&session.project), originals);
        assert_eq!(inode(session.project.join("old/b")), original);
    });
}

#[test]
fn what_keeps_a_folder_from_becoming_a_file_is_named() {
    let mut session =
        Session::new("echo '*.pyc' > .gitignore; mkdir tool; echo one | tee tool/a tool/b.pyc");
    session.agent("rm -r tool; echo two > tool");
    assert_eq!(refusals(&session.apply()), [("tool", RefusalCause::InTheWay("tool/b.pyc".into()))]);
}

#[test]
fn an_undo_brings_back_the_modes_and_attributes_of_what_was_deleted() {
    let mut session =
        Session::new("mkdir -m 700 private; echo one > private/a; chmod 664 private/a");
    let file = session.project.join("private/a");
    xattr::set(&file, "user.tag", b"red").unwrap();
    let originals = snapshot(&session.project);
    session.agent("rm -r private");
    session.undo(&session.apply()).unwrap();
    assert_eq!(snapshot(&session.project), originals);
    assert_eq!(xattr::get(&file, "user.tag").unwrap().unwrap(), b"red");
}

#[test]
fn damaged_content_is_not_applied() {
    let mut session = Session::new("echo one > a");
    session.agent("head -c 9000000 /dev/zero > a");
    shell(session.folder.path(), "for f in content/*.zst; do echo bad >> $f; done");
    let originals = snapshot(&session.project);
    assert_eq!(
        refusals(&session.apply()),
        [("a", RefusalCause::Failed("its saved content is damaged".into()))]
    );
    assert_eq!(snapshot(&session.project), originals);
}
