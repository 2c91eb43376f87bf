use std::fs;

use pidesk_history::{HistoryError, Source};
use pidesk_protocol::{
    changes::Since,
    review::{DiffLineKind, HiddenDiff},
};
use pidesk_settings::HistorySettings;

use crate::fixture::{Session, changed, diff, listed, shell, snapshot};

#[test]
fn changes_are_listed_for_the_session_or_since_a_step() {
    let mut session = Session::new(
        "git init -q .; echo '*.log' > .gitignore; touch a b kept.log; git add -f kept.log",
    );
    session.agent(
        "echo 1 > a; echo 1 > run.log; echo 1 > kept.log; echo x >> .git/config; : > .gitignore",
    );
    session.agent("rm b; touch c; chmod 600 a");
    assert_eq!(session.changes(), ["M .gitignore", "M a", "D b", "A c", "M kept.log"]);
    assert_eq!(
        listed(&changed(&session.history, Since::Baseline, true)).last().unwrap(),
        "A run.log"
    );
    let last_step = changed(&session.history, Since::Seq(10), false);
    assert_eq!(
        serde_json::to_string(&last_step).unwrap(),
        r#"[{"path":"b","status":"deleted"},{"path":"c","status":"added"}]"#
    );
}

#[test]
fn a_diff_has_numbered_lines_and_is_bounded() {
    let mut session = Session::new("seq 20 > a");
    session.agent("seq 20 | sed 's/^10$/ten/' > a; seq 29000 > long; printf 'a\\0b' > binary");
    let diff = |path| diff(&session.history, path);

    let small = diff("a");
    assert_eq!(small.hunks[0].header, "@@ -7,7 +7,7 @@");
    let lines: Vec<_> = small.hunks[0]
        .lines
        .iter()
        .map(|line| (line.kind, line.old_line, line.new_line, &*line.text))
        .collect();
    assert_eq!(
        lines[3..5],
        [
            (DiffLineKind::Removed, Some(10), None, "10"),
            (DiffLineKind::Added, None, Some(10), "ten")
        ]
    );
    let long = diff("long");
    assert_eq!(
        (long.truncated, long.lines_added, long.hunks[0].lines.len()),
        (true, 29_000, 20_000)
    );
    assert_eq!(diff("binary").hidden, Some(HiddenDiff::Binary));
}

#[test]
fn git_apply_turns_the_project_into_the_workspace() {
    let mut session = Session::new(
        r"seq 50 > text; printf 'a\r\nb\rc\r\n' > crlf; printf 'no end' > open; printf 'caf\351\n' > latin
          echo x > gone; : > empty-gone; echo x > emptied; echo x > script; echo x > both; echo x > to-link
          head -c 3000 /dev/zero > binary; cp binary binary-gone; cp binary to-text; ln -s text link; ln -s text to-file
          echo x > to-folder; mkdir was-folder; echo x > was-folder/in; echo x > 'with space'; echo x > 'mode only'",
    );
    session.agent(
        r#"seq 50 | sed '2d;40s/$/!/' > text; printf 'a\r\nb\rd\r\n' > crlf; printf 'still no end' > open
           printf 'th\351\n' > latin; rm gone empty-gone binary-gone; : > emptied; : > 'new empty'
           chmod +x script both 'mode only'; echo y >> both; echo text > to-text; echo y > 'with space'
           head -c 1300000 /dev/urandom >> binary; printf '\0' > new-binary
           ln -sf open link; rm to-link to-file to-folder; ln -s text to-link; echo x > to-file
           mkdir to-folder; echo x > to-folder/in; rm -r was-folder; echo x > was-folder
           echo x > 'quote"tab	é'; echo x > "$(printf 'new\nline')"; echo '-- a/x' > ./-dash"#,
    );
    #[cfg(target_os = "linux")]
    session.agent(r#"echo x > "$(printf 'not\377utf8')""#);
    let mut patch = Vec::new();
    assert_eq!(session.history.write_patch(&mut patch).unwrap(), []);
    fs::write(session.folder.path().join("patch"), patch).unwrap();

    shell(
        session.folder.path(),
        "cp -a project scratch; cd scratch; git init -q .; git apply ../patch; rm -rf .git",
    );
    let expected = snapshot(&session.workspace);
    assert!(snapshot(&session.folder.path().join("scratch")) == expected);

    let originals = snapshot(&session.project);
    let report = session.apply();
    assert_eq!(report.refused, []);
    assert!(snapshot(&session.project) == expected);
    assert_eq!(session.undo(&report).unwrap().refused, []);
    assert!(snapshot(&session.project) == originals);
}

#[test]
fn a_watcher_follows_the_owner_and_writes_nothing() {
    let mut session = Session::new("echo one > a");
    let watcher = session.reopened();
    assert_eq!(changed(&watcher, Since::Baseline, false), []);
    session.agent("echo two > a");

    let stored = || {
        let mut files = snapshot(session.folder.path());
        // SQLite's readers mark their place in shared memory.
        files.retain(|path, _| !path.to_string_lossy().ends_with("-shm"));
        files
    };
    let before = stored();
    assert_eq!(listed(&changed(&watcher, Since::Baseline, false)), ["M a"]);
    assert_eq!(diff(&watcher, "a").lines_added, 1);
    watcher.write_patch(&mut Vec::new()).unwrap();
    watcher.preview_restore(0).unwrap();
    assert!(stored() == before);
}

#[test]
fn without_a_project_only_apply_and_refresh_are_refused() {
    let mut session = Session::bare(HistorySettings::default());
    session.history.baseline().unwrap();
    shell(&session.workspace, "echo 1 > data.csv");
    session.history.add_to_baseline(&["data.csv".into()], Source::Attached).unwrap();
    session.agent("echo 2 > data.csv; touch report");
    assert_eq!(session.changes(), ["M data.csv", "A report"]);
    assert!(matches!(session.apply_only(&[]), Err(HistoryError::NoProject)));
    assert!(matches!(session.history.refresh(&session.record), Err(HistoryError::NoProject)));
    assert!(session.history.project_moved_on().unwrap().is_empty());
}

#[test]
fn a_diff_reads_the_same_however_the_text_was_saved() {
    let mut session = Session::new(
        r"printf 'é\nold\n' > plain; printf '\357\273\277é\r\nold\r\n' > marked
          printf '\377\376\351\0\n\0o\0l\0d\0\n\0' > wide",
    );
    session.agent(
        r"printf 'é\nnew\n' > plain; printf '\357\273\277é\r\nnew\r\n' > marked
          printf '\377\376\351\0\n\0n\0e\0w\0\n\0' > wide",
    );
    let lines = |path| diff(&session.history, path).hunks.remove(0).lines;
    assert_eq!(lines("plain").len(), 3);
    assert_eq!([lines("marked"), lines("wide")], [lines("plain"), lines("plain")]);
}

#[test]
fn changed_words_are_marked_unless_the_whole_line_changed() {
    let mut session = Session::new(r"printf 'total = price * 1.19 # é\nkept\nold text\n' > a");
    session.agent(r"printf 'total = net price * 1.07 # é\nkept\nnew words\n' > a");
    let lines = diff(&session.history, "a").hunks.remove(0).lines;
    let marked = lines.iter().map(|line| line.words.iter().map(|it| line.text[it.clone()].trim()));
    let marked: Vec<_> = marked.map(|words| words.collect::<Vec<_>>().join("|")).collect();
    assert_eq!(marked, ["19", "net|07", "", "", ""]);
}
