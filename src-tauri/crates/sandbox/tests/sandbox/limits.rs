use std::os::unix::fs::MetadataExt;

use pidesk_record::sandbox::CommandEnd;
use pidesk_sandbox::{ReadOnlyFolder, RunControl};

use crate::fixture::{Desk, PATIENCE, eventually, ok, recorder, refusal, run, run_with};

#[tokio::test]
async fn the_container_is_hardened() {
    let mut desk = Desk::new();
    let data = desk.folder.path().join("my data, 2026: é");
    std::fs::create_dir(&data).unwrap();
    std::fs::write(data.join("rows"), "1\n").unwrap();
    desk.spec.folders.push(ReadOnlyFolder {
        host: data,
        name: "data".to_owned(),
        is_private: false,
    });
    let sandbox = desk.sandbox();
    let cases = [
        ("ls /sys/class/net | grep -x -e lo -e 'eth.*'; tail -n +2 /proc/net/route", "lo\n"),
        (
            "grep -E '^(CapBnd|NoNewPrivs)' /proc/self/status",
            "CapBnd:\t0000000000000000\nNoNewPrivs:\t1\n",
        ),
        ("touch /usr/x /etc/passwd /mnt/data/x 2>&1 | grep -c Read-only", "3\n"),
        ("cat /mnt/data/rows", "1\n"),
        ("for d in /tmp ~; do cp /bin/echo $d/echo && $d/echo $d; done", "/tmp\n/home/pidesk\n"),
        ("grep -c init /proc/1/comm", "1\n"),
        (
            "cd /sys/fs/cgroup; cat cpu.max cpu/cpu.cfs_quota_us 2>/dev/null | cut -d' ' -f1",
            "100000\n",
        ),
        ("env | grep -c -e ^CARGO -e ^PIDESK || :", "0\n"),
    ];
    for (command, expected) in cases {
        assert_eq!(ok(&sandbox, command).await, expected, "{command}");
    }
}

#[tokio::test]
async fn commands_run_as_the_person() {
    for mut desk in [Desk::new(), Desk::on_busybox().await] {
        if desk.spec.workspace.metadata().unwrap().uid() == 0 {
            std::os::unix::fs::chown(&desk.spec.workspace, Some(1234), Some(4321)).unwrap();
        }
        desk.spec.working_dir = "/workspace/it's here".to_owned();
        let sandbox = desk.sandbox();
        assert!(run(&sandbox, "true").await.text.contains("it's here"));

        let owner = desk.spec.workspace.metadata().unwrap();
        std::fs::create_dir(desk.file("it's here")).unwrap();
        std::os::unix::fs::chown(desk.file("it's here"), Some(owner.uid()), None).unwrap();
        assert_eq!(ok(&sandbox, "touch made ~/x /tmp/x; id -un >/dev/stderr").await, "pidesk\n");
        let made = desk.file("it's here/made").metadata().unwrap();
        assert_eq!((made.uid(), made.gid()), (owner.uid(), owner.gid()));
    }
}

#[tokio::test]
async fn a_fork_bomb_is_named_and_cleared() {
    let mut desk = Desk::new();
    (desk.spec.settings.pids, desk.spec.settings.cpus) = (48, 0.5);
    let sandbox = desk.sandbox();
    let output = run(&sandbox, "f() { f | f & }; f; sleep 100").await;
    assert_eq!(output.end, CommandEnd::TooManyProcesses { limit: 48 });
    assert_eq!(ok(&sandbox, "echo next").await, "next\n");

    // One that only starts after its command has returned.
    ok(&sandbox, "(until [ -f go ]; do sleep 0.05; done; while :; do sleep 100 & done) 2>log &")
        .await;
    desk.write("go", "");
    eventually("a refused fork", || desk.file("log").metadata().unwrap().len() > 0).await;
    let next = run(&sandbox, "echo next").await;
    assert_eq!((next.text.as_str(), next.restarted), ("next\n", true));
}

#[tokio::test]
async fn running_out_of_memory_is_named() {
    let mut desk = Desk::new();
    desk.spec.settings.memory_mb = 64;
    let sandbox = desk.sandbox();
    let output = run(&sandbox, "python3 -c 'bytearray(b\"x\") * 200_000_000'").await;
    assert_eq!(output.end, CommandEnd::OutOfMemory { limit_mb: 64 });
    let next = run(&sandbox, "kill -9 $$").await;
    assert_eq!((next.end, next.restarted), (CommandEnd::Exited { code: 137 }, false));
}

#[tokio::test]
async fn endless_output_is_ended() {
    let desk = Desk::new();
    let sandbox = desk.sandbox();
    let (live, shown) = recorder();
    let output =
        run_with(&sandbox, "yes", RunControl { live: Some(live), ..RunControl::new(PATIENCE) })
            .await;
    assert_eq!(output.end, CommandEnd::TooMuchOutput { limit_mb: 256 });
    assert!(output.text.len() < 6_100 && shown.lock().len() < 1_100_000);
    assert_eq!(ok(&sandbox, "echo next").await, "next\n");
}

#[tokio::test]
async fn filling_the_workspace_is_ended_and_can_be_undone() {
    let mut desk = Desk::new();
    desk.spec.settings.workspace_limit_mb = 4;
    let sandbox = desk.sandbox();
    let full = CommandEnd::WorkspaceFull { limit_mb: 4 };
    assert_eq!(run(&sandbox, "head -c 50M /dev/zero >one").await.end, full);
    let many = "for n in $(seq 200); do head -c 500K /dev/zero >part$n; sleep 0.05; done";
    assert_eq!(run(&sandbox, many).await.end, full);
    assert_eq!(ok(&sandbox, "sleep 1; rm one part*; ls").await, "");
}

#[tokio::test]
async fn a_background_process_that_fills_the_workspace_is_ended() {
    let mut desk = Desk::new();
    desk.spec.settings.workspace_limit_mb = 4;
    let sandbox = desk.sandbox();
    let writer = "for n in $(seq 1000); do head -c 500K /dev/zero >part$n; sleep 0.1; done";
    ok(&sandbox, &format!("(until [ -f go ]; do sleep 0.05; done; {writer}) &")).await;
    desk.write("go", "");
    eventually("the container's end", || desk.containers().is_empty()).await;
    let (next, later) = (run(&sandbox, "rm part*").await, run(&sandbox, "true").await);
    assert!(next.end.is_success() && next.restarted && next.overfilled && !later.overfilled);
}

#[tokio::test]
async fn settings_that_would_lift_a_limit_are_refused() {
    let mut desk = Desk::new();
    desk.spec.settings.memory_mb = 0;
    assert!(refusal(&desk.sandbox(), "true").await.contains("memory_mb must be at least"));

    let mut desk = Desk::new();
    let host = desk.folder.path().to_owned();
    desk.spec.folders.push(ReadOnlyFolder {
        host,
        name: "../workspace".to_owned(),
        is_private: false,
    });
    assert!(refusal(&desk.sandbox(), "true").await.contains("name of a mount"));
}
