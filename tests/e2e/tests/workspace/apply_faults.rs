//! Ways in which an Apply could lose the person's work, or write what they did not choose.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::{MetadataExt, chown},
    path::Path,
    process::Command,
    thread,
    time::Duration,
};

use pidesk_e2e::{assert_contains, of_kind, output_of};
use pidesk_scripted::Turn;

use crate::{Work, home_with, spares, tree, write};

#[test]
fn a_save_by_rename_during_apply_survives() {
    // The original is large, so that the save comes while it is being read.
    for pause in [0, 1, 2, 4, 8, 16].map(Duration::from_millis) {
        let work = Work::on("head -c 20000000 /dev/zero > large");
        let draft = work.home.write("draft", "saved\n");
        work.ask("Go", [write("large", "agent\n")]);

        let mut apply = work.home.start_cli(&["apply", &work.id]);
        while spares(&work.project()) == 0 && !apply.has_ended() {}
        thread::sleep(pause);
        fs::rename(draft, work.project().join("large")).expect("a save");
        apply.finish();

        assert_eq!(work.original("large"), "saved\n", "after {pause:?}");
    }
}

#[test]
fn a_file_that_is_open_for_writing_is_refused() {
    let work = Work::on("echo one > log");
    work.ask("Go", [write("log", "two\n")]);
    let mut open = File::options().append(true).open(work.project().join("log")).expect("the log");
    work.run("apply", &[]).failed_with("log: another program has it open for writing");
    open.write_all(b"mine\n").expect("a write");
    assert_eq!(work.original("log"), "one\nmine\n");
}

#[test]
fn a_move_into_an_ignored_folder_is_carried_out_whole() {
    let work = Work::on("echo archive/ > .gitignore; echo Findings > report.md");
    work.shell("mkdir archive; mv report.md archive/");

    work.run("apply", &["report.md"]).failed_with("it goes only together with archive/report.md");
    let listed = work.run("changes", &[]).succeeded().stdout;
    assert_contains(&listed, "added     archive/report.md  (moved from report.md)");
    work.run("apply", &[]).succeeded();

    assert_eq!(work.original("archive/report.md"), "Findings\n");
    assert!(!work.project().join("report.md").exists());
}

#[test]
fn what_a_background_process_wrote_is_applied_only_by_name() {
    let work = Work::on("echo one > a");
    let background = "echo reviewed | tee a b; \
        (until [ -e go ]; do sleep 0.02; done; echo unseen | tee a > c; rm go) > /dev/null 2>&1 &";
    let (workspace, steps) = (work.workspace(), std::sync::atomic::AtomicU8::new(0));
    let database = work.home.session_folder(&work.id).join("session.db");
    let model = pidesk_scripted::ScriptedModel::start(move |_| {
        if steps.fetch_add(1, std::sync::atomic::Ordering::Relaxed) == 0 {
            return Turn::bash(background);
        }
        let saved = "SELECT 1 FROM entries WHERE kind = 'checkpoint'";
        let record = rusqlite::Connection::open(&database).expect("the record");
        pidesk_e2e::wait_until("the step's checkpoint", || {
            record.query_row(saved, [], |_| Ok(())).is_ok()
        });
        fs::write(workspace.join("go"), "").expect("the signal");
        pidesk_e2e::wait_until("the background process", || !workspace.join("go").exists());
        Turn::text("Done.")
    });
    let mut ask = work.home.cli_command(&["ask", "--session", &work.id, "Go"]);
    pidesk_e2e::Running::start(ask.envs(model.env())).finish().succeeded();
    let before = tree(&work.project());

    let refused = work.run("apply", &[]).failed_with("a: no step wrote it");
    assert_contains(&refused.stderr, "c: no step wrote it");
    let step = of_kind(&work.home.entries(&work.id), "tool_result")[0]["seq"].to_string();
    work.run("apply", &["a", "--checkpoint", &step]).failed_with("since you reviewed it");
    assert_eq!(tree(&work.project()), before);

    work.run("apply", &["a", "b"]).succeeded();
    assert_eq!(work.original("a"), "unseen\n");
    assert_eq!(work.changes(&[]), ["added c"]);
}

#[test]
fn one_conflict_keeps_the_whole_change_out_until_a_part_is_chosen() {
    let work = Work::on("echo one | tee a > b");
    work.ask("Go", [write("a", "two\n"), write("b", "two\n")]);
    work.person("echo mine > b");

    let refused = work.run("apply", &[]).exited(1);
    assert_eq!([work.original("a"), work.original("b")], ["one\n", "mine\n"]);
    assert_contains(&refused.stderr, &format!("pidesk-cli refresh {}", work.id));

    assert_eq!(work.run("apply", &["--except", "b"]).succeeded().stdout, "modified  a\n");
}

#[test]
fn applied_work_is_taken_back_only_when_chosen() {
    let work = Work::on("echo one | tee a > other");
    let asked = work.ask("Go", [write("a", "two\n"), write("made", "new\n")]);
    work.run("apply", &[]).succeeded();
    work.rewind(&of_kind(&asked.entries, "user")[0]["seq"]);
    work.ask("Again", [write("other", "three\n")]);

    assert_eq!(work.run("apply", &[]).succeeded().stdout, "modified  other\n");
    assert_eq!([work.original("a"), work.original("made")], ["two\n", "new\n"]);
    assert_eq!(
        work.run("changes", &[]).succeeded().stdout,
        "modified  a  (takes back applied work)\ndeleted   made  (takes back applied work)\n"
    );
    assert_eq!(work.run("changes", &["--patch"]).succeeded().stdout, "");

    work.run("apply", &["a"]).succeeded();
    assert_eq!([work.original("a"), work.original("made")], ["one\n", "new\n"]);
}

#[test]
fn an_edited_attachment_stays_out_unless_chosen() {
    let home = home_with("echo one > a");
    home.write("payroll.csv", "name,pay\n");
    let work = Work::start(home, &["--attach", "payroll.csv"]);
    work.ask("Go", [write("payroll.csv", "name,pay,tax\n"), write("a", "two\n")]);

    let applied = work.run("apply", &[]).succeeded();
    assert!(!work.project().join("payroll.csv").exists());
    assert_contains(&applied.stderr, "Left out payroll.csv: it is an attachment");

    work.run("apply", &["payroll.csv"]).succeeded();
    assert_eq!(work.original("payroll.csv"), "name,pay,tax\n");
}

#[test]
fn a_file_keeps_its_owner_group_and_attributes_also_when_it_is_moved() {
    let work = Work::on("echo one > edited; echo text > moved");
    // Only root can give a file away; anyone else has their own groups to choose from.
    let groups = output_of(Command::new("id").arg("-G"));
    let own = work.project().metadata().expect("the project");
    let last_group = groups.split_whitespace().last().and_then(|group| group.parse().ok());
    let owner =
        if own.uid() == 0 { (4321, 1234) } else { (own.uid(), last_group.expect("a group")) };
    for name in ["edited", "moved"] {
        let path = work.project().join(name);
        chown(&path, Some(owner.0), Some(owner.1)).expect("another owner");
        xattr::set(&path, "user.tag", b"red").expect("an attribute");
    }
    work.shell("echo two > edited; mv moved there");
    let assert_kept = |names: [&str; 2]| {
        for path in names.map(|name| work.project().join(name)) {
            let found = Path::metadata(&path).expect("a file");
            assert_eq!((found.uid(), found.gid()), owner);
            assert_eq!(xattr::get(&path, "user.tag").expect("attributes"), Some(b"red".to_vec()));
        }
    };

    work.run("apply", &[]).succeeded();
    assert_kept(["edited", "there"]);
    work.run("apply", &["--undo"]).succeeded();
    assert_kept(["edited", "moved"]);
}

#[test]
fn a_stranger_at_the_projects_path_gets_nothing_and_gives_nothing() {
    let work = Work::on("echo one > a");
    work.ask("Go", [write("new", "text\n")]);
    crate::host_shell(
        &work.home.path(""),
        "mv project moved; cp -r moved project; touch project/own",
    );
    let stranger = tree(&work.project());

    work.run("apply", &[]).failed_with("is not the one that this session copied");
    work.run("refresh", &[]).failed_with("pidesk-cli relocate");
    work.run("add", &["--include", "own"]).failed_with("pidesk-cli relocate");
    assert!(!work.workspace().join("own").exists());
    work.home.write("other/z", "");
    work.run("relocate", &["other"]).failed_with("lacks most of this session's files");
    work.run("relocate", &["moved"]).succeeded();
    work.run("apply", &[]).succeeded();

    assert_eq!(tree(&work.project()), stranger);
    assert!(work.home.path("moved/new").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn an_attachment_whose_name_is_not_text_is_no_change() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    let work = Work::on("");
    let file = work.home.path("").join(OsStr::from_bytes(b"M\xFCller\t.csv"));
    fs::write(&file, "pay\n").expect("a file");
    output_of(work.home.cli_command(&["add", &work.id, "--attach"]).arg(file));
    assert_eq!(work.changes(&[]), [""; 0]);
}

#[test]
fn a_write_through_a_mapping_is_applied() {
    let work = Work::on("printf aaa > data");
    let mapper = "import mmap, os, time
file = open('data', 'r+b'); view = mmap.mmap(file.fileno(), 0); view[0:1] = b'1'; open('/tmp/first', 'w')
while not os.path.exists('/tmp/go'): time.sleep(0.02)
view[1:2] = b'2'; open('/tmp/second', 'w'); time.sleep(600)";
    let wait = |signal| format!("until [ -e /tmp/{signal} ]; do sleep 0.02; done; sleep 0.1");
    let start =
        format!("python3 -c \"{mapper}\" > /dev/null 2>&1 & {}; touch other", wait("first"));
    let asked = work
        .ask("Go", [start, format!("touch /tmp/go; {}", wait("second"))].map(|it| Turn::bash(&it)));
    assert_eq!(asked.statuses(), ["ok"; 2]);

    work.run("apply", &["data"]).succeeded();
    assert_eq!(work.original("data"), "12a");
}
