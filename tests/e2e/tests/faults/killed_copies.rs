//! An import, a fork, an attachment or an export that is killed is finished, or gone.

use std::{fs, path::Path, process::Command, time::Instant};

use pidesk_e2e::{Home, of_kind, output_of, patience, text_of};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

use crate::files_in;

const FILES: usize = 1_500;
/// A kill can come too late, and the test then goes again.
const ATTEMPTS: usize = 20;

/// A project of many files, which git ignores if `ignored`.
fn home_with_project(ignored: bool) -> Home {
    let home = Home::new();
    home.write("project/.gitignore", if ignored { "*.dat\n" } else { "" });
    (0..FILES)
        .for_each(|number| _ = home.write(&format!("project/{number}.dat"), number.to_string()));
    home
}

/// Kills the command as soon as `is_time`, and says whether it was still running.
fn kill_when(home: &Home, arguments: &[&str], is_time: impl Fn(u32) -> bool) -> bool {
    let (mut running, start) = (home.start_cli(arguments), Instant::now());
    while !is_time(running.pid()) {
        if running.has_ended() {
            running.finish().succeeded();
            return false;
        }
        assert!(start.elapsed() < patience(), "gave up waiting to kill {arguments:?}");
    }
    running.kill().code.is_none()
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().into_string().unwrap()).collect()
}

fn has_data(folder: &Path) -> bool {
    let mut entries = walkdir::WalkDir::new(folder).into_iter().flatten();
    entries.any(|entry| entry.path().extension().is_some_and(|it| it == "dat"))
}

/// The sessions that are listed, which must be all that there are.
fn sessions(home: &Home) -> Vec<String> {
    let listed = home.cli(&["sessions", "--json"]).succeeded().json();
    let mut ids: Vec<_> =
        listed.as_array().unwrap().iter().map(|it| text_of(it, "id").to_owned()).collect();
    let mut folders = names_in(&home.data().join("sessions"));
    ids.sort();
    folders.sort();
    assert_eq!(ids, folders);
    assert_eq!(names_in(&home.data().join("unfinished")), [""; 0]);
    ids
}

#[test]
fn a_session_whose_making_is_killed_is_gone() {
    let home = home_with_project(false);
    let original = home.new_session(&["--project", "project"]);
    home.cli(&["export", &original, "-o", "export.jsonl"]).succeeded();
    let folder = home.data().join("sessions");
    let is_filling =
        |_| names_in(&folder).iter().any(|id| *id != original && has_data(&folder.join(id)));

    for arguments in [
        &["new", "--project", "project"][..],
        &["import", "export.jsonl", "--project", "project"],
        &["fork", &original, "2"],
    ] {
        let was_gone = (0..ATTEMPTS).any(|_| {
            kill_when(&home, arguments, is_filling);
            let Some(made) = sessions(&home).into_iter().find(|id| *id != original) else {
                return true;
            };
            assert_eq!(files_in(&home.workspace(&made)).len(), FILES + 1, "{arguments:?}");
            home.cli(&["delete", &made]).succeeded();
            false
        });
        assert!(was_gone, "{arguments:?}");
    }
}

#[test]
fn a_session_is_hidden_and_left_alone_while_it_is_being_made() {
    let home = Home::new();
    let id = home.new_session(&[]);
    let export = home.cli(&["export", &id]).succeeded().stdout;
    output_of(Command::new("mkfifo").arg(home.path("pipe")));
    let importing = home.start_cli(&["import", "pipe"]);
    // This returns once the import has made its session and opened the pipe.
    let mut pipe = fs::File::options().write(true).open(home.path("pipe")).unwrap();

    let listed = home.cli(&["sessions", "--json"]).succeeded().json();
    assert_eq!(listed.as_array().unwrap().len(), 1, "{listed}");

    std::io::Write::write_all(&mut pipe, export.as_bytes()).unwrap();
    drop(pipe);
    importing.finish().succeeded();
    assert_eq!(sessions(&home).len(), 2);
}

#[test]
fn a_killed_delete_is_finished() {
    let home = home_with_project(false);
    let was_killed = (0..ATTEMPTS).any(|_| {
        let id = home.new_session(&["--project", "project"]);
        let workspace = home.workspace(&id);
        let was_killed = kill_when(&home, &["delete", &id], |_| names_in(&workspace).len() < FILES);
        assert_eq!(sessions(&home), [""; 0]);
        was_killed
    });
    assert!(was_killed);
}

#[test]
fn files_that_are_being_added_arrive_together_or_not_at_all() {
    let home = home_with_project(true);
    let files: Vec<_> = (0..FILES).map(|number| format!("--attach=project/{number}.dat")).collect();
    let attach: Vec<_> = files.iter().map(String::as_str).collect();

    for flags in [&["--include", "*.dat"][..], &attach] {
        // While they are copied, and while they move into the workspace.
        for (watched, arrives) in [("", false), ("workspace", true)] {
            let was_seen = (0..ATTEMPTS).any(|_| {
                let id = home.new_session(&["--project", "project"]);
                let (folder, add) = (home.session_folder(&id), [&["add", &id], flags].concat());
                let was_killed = kill_when(&home, &add, |_| has_data(&folder.join(watched)));

                sessions(&home);
                assert!(!folder.join("staging").exists());
                let entries = home.entries(&id);
                let arrived = of_kind(&entries, "attach").len();
                assert_eq!(files_in(&home.workspace(&id)).len(), 1 + arrived * FILES);
                assert_eq!(of_kind(&entries, "note").len(), 1 - arrived);
                assert_eq!(home.cli(&["changes", &id, "--json"]).succeeded().json(), json!([]));
                home.cli(&["delete", &id]).succeeded();
                was_killed && (arrived == 1) == arrives
            });
            assert!(was_seen, "{} in {watched:?}", flags[0]);
        }
    }
}

#[test]
fn a_killed_export_leaves_the_folder_as_it_was() {
    let model = ScriptedModel::steps([Turn::text("x".repeat(4_000_000))]);
    let home = Home::new().with_env(model.env());
    let id = home.new_session(&[]);
    home.cli(&["ask", "--session", &id, "Go"]).succeeded();
    let folder = home.path("").canonicalize().unwrap().join("out");
    let is_writing = |pid| {
        let mut open = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        open.any(|file| fs::read_link(file.path()).is_ok_and(|path| path.starts_with(&folder)))
    };

    let was_kept = (0..ATTEMPTS).any(|_| {
        let earlier = home.write("out/audit.zip", "earlier");
        kill_when(&home, &["export", &id, "-o", "out/audit.zip"], is_writing);
        assert_eq!(names_in(&folder), ["audit.zip"]);
        fs::read(earlier).unwrap() == b"earlier"
    });

    assert!(was_kept);
    home.cli(&["export", &id, "-o", "out/audit.zip"]).succeeded();
    home.cli(&["verify", "out/audit.zip"]).succeeded();
    assert_eq!(names_in(&folder), ["audit.zip"]);
}
