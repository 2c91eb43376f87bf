//! Commands that follow each other at once, and so get spare shells.

use std::time::Duration;

use pidesk_record::sandbox::CommandEnd;
use pidesk_sandbox::{CommandOutput, RunControl, Sandbox};

use crate::fixture::{Desk, PATIENCE, ok, permit, run};

/// A spare's own shell has no parent in the container.
const IF_SPARE: &str = "up() { set -- $(cat /proc/$1/stat); echo $4; }; \
    [ $(up $(up $PPID)) = 0 ] || exit 99; ";

/// Runs `command` right after another, until a spare gets it.
async fn in_a_spare(sandbox: &Sandbox, command: &str, limit: Duration) -> CommandOutput {
    for _ in 0..500 {
        let [first, second] = ["true", &format!("{IF_SPARE}{command}")].map(permit);
        sandbox
            .run(first, RunControl { has_next: true, ..RunControl::new(PATIENCE) })
            .await
            .expect("a run");
        let output = sandbox.run(second, RunControl::new(limit)).await.expect("a run");
        if output.end != (CommandEnd::Exited { code: 99 }) {
            return output;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("no command got a spare shell");
}

#[tokio::test]
async fn a_spare_gives_a_command_the_same_world() {
    let desk = Desk::new();
    let sandbox = desk.sandbox();
    let look = "id; pwd; umask; ulimit -a; env | sort; ls /sys/class/net /proc/self/fd; \
        grep -E '^(Cap|NoNewPrivs|Seccomp|SigIgn)' /proc/self/status; \
        cat /proc/self/cgroup /proc/self/oom_score_adj; readlink /proc/self/ns/*";
    let in_main = ok(&sandbox, look).await;
    assert_eq!(in_a_spare(&sandbox, look, PATIENCE).await.text, in_main);
}

#[tokio::test]
async fn a_timeout_in_a_spare_kills_that_command_alone() {
    let desk = Desk::new();
    let sandbox = desk.sandbox();
    ok(&sandbox, "sleep 600 >/dev/null 2>&1 & echo $! >/tmp/server").await;

    let slow = "setsid sleep 600 & echo $! >/tmp/child; wait";
    let output = in_a_spare(&sandbox, slow, Duration::from_secs(3)).await;

    assert_eq!(output.end, CommandEnd::TimedOut { seconds: 3 });
    ok(&sandbox, "kill -0 $(cat /tmp/server) && ! kill -0 $(cat /tmp/child)").await;
}

#[tokio::test]
async fn killing_the_waiting_shells_does_not_restart_the_sandbox() {
    let desk = Desk::new();
    let sandbox = desk.sandbox();
    in_a_spare(&sandbox, "touch /tmp/kept", PATIENCE).await;
    let kill_the_others = "for p in /proc/[0-9]*; do [ \"$(cat $p/comm 2>/dev/null)\" = bash ] && \
        [ $p != /proc/$$ ] && kill -9 ${p#/proc/} && echo killed; done; true";

    let [first, second] = [kill_the_others, "ls /tmp/kept"].map(permit);
    let control = || RunControl { has_next: true, ..RunControl::new(PATIENCE) };
    tokio::time::sleep(Duration::from_millis(500)).await;
    let killer = sandbox.run(first, control()).await.unwrap();
    let next = sandbox.run(second, control()).await.unwrap();

    assert!(killer.text.contains("killed"), "{}", killer.text);
    assert!(next.end.is_success() && !next.restarted && !run(&sandbox, "true").await.restarted);
}
