//! The data folder on a small file system of the test's own. Mounting it takes root, or `sudo -n`.

use std::{fs, io, path::PathBuf, process::Command, sync::mpsc};

use parking_lot::Mutex;
use pidesk_e2e::{Home, assert_contains, of_kind, output_of, wait_until};
use pidesk_scripted::{ScriptedModel, Turn};
use serde_json::json;

use crate::results;

struct SmallDisk(PathBuf);

impl SmallDisk {
    fn for_data_of(home: &Home) -> Self {
        fs::create_dir(home.data()).unwrap();
        output_of(
            as_root("mount").args(["-t", "tmpfs", "-o", "size=48m", "none"]).arg(home.data()),
        );
        Self(home.data())
    }

    fn fill(&self) {
        let mut filler = fs::File::create(self.0.join("filler")).unwrap();
        let error = io::copy(&mut io::repeat(1), &mut filler).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
    }

    fn free(&self) {
        fs::remove_file(self.0.join("filler")).unwrap();
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        as_root("umount").arg("--lazy").arg(&self.0).status().unwrap();
    }
}

fn as_root(program: &str) -> Command {
    let is_root = rustix::process::geteuid().is_root();
    let mut command = Command::new(if is_root { "env" } else { "sudo" });
    command.args((!is_root).then_some("-n")).arg(program);
    command
}

#[test]
fn a_full_disk_stops_the_step_and_the_turn_resumes_once_there_is_room() {
    let (release, released) = mpsc::channel::<()>();
    let released = Mutex::new(released);
    let model = ScriptedModel::start(move |request| {
        let _ = released.lock().recv();
        match request.position() {
            0 => Turn::tool("write", json!({"path": "answer", "content": "42"})),
            _ => Turn::text("Done."),
        }
    });
    let home = Home::new().with_env(model.env());
    let disk = SmallDisk::for_data_of(&home);
    let id = home.new_session(&[]);
    let asking = home.start_cli(&["ask", "--session", &id, "Go"]);
    wait_until("the request", || model.request_count() == 1);

    disk.fill();
    drop(release);

    asking.finish().failed_with("the disk is full");
    assert!(!home.workspace(&id).join("answer").exists(), "it ran without a saved intent");
    disk.free();
    assert_eq!(home.cli(&["resume", &id]).succeeded().stdout, "Done.\n");
    assert_eq!(fs::read_to_string(home.workspace(&id).join("answer")).unwrap(), "42");
    assert_eq!(of_kind(&home.entries(&id), "tool_call").len(), 1);
}

#[test]
fn on_a_full_disk_the_cause_is_named_and_a_session_can_be_deleted() {
    let home = Home::new();
    let disk = SmallDisk::for_data_of(&home);
    let (kept, large) = (home.new_session(&[]), home.new_session(&[]));
    fs::write(home.workspace(&large).join("data"), vec![1; 24 << 20]).unwrap();
    disk.fill();

    home.cli(&["new"]).failed_with("the disk is full");
    home.cli(&["shell", &kept, "true"]).failed_with("the disk is full");
    assert_eq!(home.cli(&["sessions"]).succeeded().stdout.lines().count(), 2);

    home.cli(&["delete", &large]).succeeded();
    home.cli(&["shell", &kept, "true"]).succeeded();
}

#[test]
fn a_command_that_fills_the_disk_is_told_so_and_can_clear_up() {
    let model = ScriptedModel::steps([
        Turn::bash(
            "head -c 100M /dev/zero >/workspace/big.tmp; echo ended with $?; sleep 1; false",
        ),
        Turn::bash("truncate --size 0 big.tmp && echo cleared"),
        Turn::text("Done."),
    ]);
    let home = Home::new().with_env(model.env());
    let _disk = SmallDisk::for_data_of(&home);

    let entries = home.cli(&["ask", "--json", "Go"]).succeeded().lines();

    assert_contains(results(&entries)[0], "the disk that holds the workspace is full");
    assert_contains(results(&entries)[1], "\ncleared");
}
