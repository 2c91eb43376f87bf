use std::time::Duration;

use pidesk_record::sandbox::CommandEnd;
use pidesk_sandbox::{RunControl, Spill};

use crate::fixture::{Desk, PATIENCE, ok, recorder, refusal, run, run_with, when_printed};

async fn both_images() -> [Desk; 2] {
    [Desk::new(), Desk::on_busybox().await]
}

/// The arguments of the `sleep`s that are running.
const SLEEPERS: &str = r"for p in /proc/[0-9]*; do tr '\0' ' ' 2>/dev/null <$p/cmdline; echo; done | sed -n 's,^[/bin]*sleep ,,p' | sort";

#[tokio::test]
async fn a_command_gives_its_output_and_exit_code() {
    let cases = [
        ("echo out; echo err >&2; echo out >/dev/stdout; exit 3", "out\nerr\nout\n", 3),
        ("printf 'no newline'", "no newline", 0),
        ("", "", 0),
        ("printf '\x01\x7f\r'; set -e; false; echo missed", "\x01\x7f\r", 1),
        ("exec echo replaced", "replaced\n", 0),
        ("cat; read line; echo $?", "1\n", 0),
        (
            "cat <<'END'\nit's \"$nl\" \\n `x` %s\t日本語ā\u{81}\u{88}\n\nEND",
            "it's \"$nl\" \\n `x` %s\t日本語ā\u{81}\u{88}\n\n",
            0,
        ),
        ("cd /tmp; export KEPT=1; exec >&- 2>&-", "", 0),
        ("pwd; echo \"[$KEPT$token$PIDESK_SHELL$REPLY$*]\"", "/workspace\n[]\n", 0),
        ("trap 'echo caught; exit' INT; kill -INT $$; echo missed", "caught\n", 0),
        ("printf '\\036 exit 0\\nfinish\\n'; exit 1", "\x1e exit 0\nfinish\n", 1),
        ("printf 'caf\\351'", "caf\u{fffd}", 0),
        ("printf 'a\\0b'", "a␀b\n[binary output, 3 bytes; ␀ is a NUL byte]\n", 0),
    ];
    for desk in both_images().await {
        let sandbox = desk.sandbox();
        for (command, text, code) in cases {
            let output = run(&sandbox, command).await;
            let expected = (text, CommandEnd::Exited { code }, false);
            assert_eq!((output.text.as_str(), output.end, output.restarted), expected, "{command}");
        }
        assert_eq!(run(&sandbox, "echo 'open").await.end, CommandEnd::Exited { code: 2 });
        assert_eq!(run(&sandbox, "--version").await.end, CommandEnd::Exited { code: 127 });
    }
}

#[tokio::test]
async fn errors_give_the_commands_own_line_and_pkill_misses_its_shell() {
    let desk = Desk::new();
    let sandbox = desk.sandbox();
    assert_eq!(run(&sandbox, ":\nnope").await.text, "bash: line 2: nope: command not found\n");
    ok(&sandbox, "python3 -m http.server --bind 127.0.0.1 &").await;
    assert_eq!(ok(&sandbox, "pkill -f http.server; echo still here").await, "still here\n");
}

#[tokio::test]
async fn a_command_that_cannot_be_passed_is_refused() {
    let desk = Desk::new();
    let sandbox = desk.sandbox();
    assert!(refusal(&sandbox, "echo a\0b").await.contains("NUL"));
    assert!(refusal(&sandbox, &"x".repeat(250_001)).await.contains("longer than"));
    assert_eq!(ok(&sandbox, &format!("printf {} | wc -c", "x".repeat(100_000))).await, "100000\n");
}

#[tokio::test]
async fn a_background_server_stays_and_keeps_quiet() {
    for desk in both_images().await {
        let sandbox = desk.sandbox();
        let server =
            "while :; do echo noise; echo >>ticks; sleep 0.02; done & sleep 901 & echo started";
        assert!(ok(&sandbox, server).await.contains("started"));
        let wait_for_ticks = "rm -f ticks; until [ -f ticks ] && [ $(wc -l <ticks) -gt 5 ]; do sleep 0.05; done; echo alive";
        assert_eq!(ok(&sandbox, wait_for_ticks).await, "alive\n");
        run(&sandbox, "trap 'kill 0' EXIT; sleep 902 &").await;
        assert_eq!(ok(&sandbox, wait_for_ticks).await, "alive\n");
    }
}

#[tokio::test]
async fn stop_kills_the_whole_tree_but_not_earlier_servers() {
    for desk in both_images().await {
        let sandbox = desk.sandbox();
        ok(&sandbox, "(until [ -f go ]; do sleep 0.05; done; /bin/sleep 100 & touch went; wait) &")
            .await;
        let mut control = RunControl::new(PATIENCE);
        let cancel = control.cancel.clone();
        control.live = Some(when_printed("so far", move || cancel.cancel()));
        let tree = "trap '' TERM; sleep 201 & (setsid env -i /bin/sleep 202 >/dev/null 2>&1 &)
            touch go; until [ -f went ]; do sleep 0.05; done; echo so far; sleep 203";
        let output = run_with(&sandbox, tree, control).await;
        assert_eq!((output.text.as_str(), output.end), ("so far\n", CommandEnd::Stopped));
        let left = ok(&sandbox, SLEEPERS).await;
        assert_eq!(left, "100 \n");
    }
}

#[tokio::test]
async fn a_deadline_kills_unless_it_is_extended() {
    let desk = Desk::new();
    let sandbox = desk.sandbox();
    let limit = Duration::from_secs(2);
    let output =
        run_with(&sandbox, "echo so far; setsid sleep 300 & wait", RunControl::new(limit)).await;
    assert_eq!(
        (output.text.as_str(), output.end),
        ("so far\n", CommandEnd::TimedOut { seconds: 2 })
    );
    assert_eq!(ok(&sandbox, SLEEPERS).await, "");

    let mut control = RunControl::new(limit);
    let deadline = control.deadline.clone();
    control.live = Some(when_printed("working", move || deadline.extend(PATIENCE)));
    assert!(run_with(&sandbox, "echo working; sleep 2.5", control).await.end.is_success());
}

#[tokio::test]
async fn long_output_keeps_both_ends_and_spills_the_whole() {
    let desk = Desk::new();
    let sandbox = desk.sandbox();
    let path = desk.folder.path().join("full.txt");
    let whole: String = (1..=50_000).map(|n| format!("{n}\n")).chain(["error\n".into()]).collect();
    let control = |max_bytes| RunControl {
        spill: Some(Spill { path: path.clone(), max_bytes }),
        max_chars: 12,
        ..RunControl::new(PATIENCE)
    };

    assert!(!run_with(&sandbox, "echo short", control(100)).await.spilled);
    assert!(!path.exists());

    let (live, shown) = recorder();
    let command = "seq 50000; echo error >&2; exit 4";
    let output =
        run_with(&sandbox, command, RunControl { live: Some(live), ..control(1 << 20) }).await;
    let dropped = whole.len() - 12;
    assert_eq!(output.text, format!("1\n2\n3\n\n[… {dropped} characters left out …]\nerror\n"));
    assert_eq!((output.end, output.spilled), (CommandEnd::Exited { code: 4 }, true));
    assert!(std::fs::read_to_string(&path).unwrap() == whole && *shown.lock() == whole);

    run_with(&sandbox, command, control(100)).await;
    assert_eq!(std::fs::read_to_string(&path).unwrap(), whole[..100]);
}

#[tokio::test]
async fn killing_the_shell_is_reported_and_the_next_command_works() {
    for desk in both_images().await {
        let sandbox = desk.sandbox();
        for (command, end) in
            [("kill -9 $PPID", CommandEnd::ShellKilled), ("kill -9 -1", CommandEnd::ContainerLost)]
        {
            assert_eq!(run(&sandbox, command).await.end, end);
            let next = run(&sandbox, "echo next").await;
            assert_eq!((next.text.as_str(), next.restarted), ("next\n", true));
        }
    }
}

#[tokio::test]
async fn a_frozen_shell_is_replaced() {
    let desk = Desk::new();
    let sandbox = desk.sandbox();
    let output = run_with(&sandbox, "kill -STOP -1", RunControl::new(Duration::from_secs(2))).await;
    assert_eq!(output.end, CommandEnd::TimedOut { seconds: 2 });
    assert_eq!(ok(&sandbox, "echo next").await, "next\n");
    assert_eq!(desk.containers().len(), 1);
}

#[tokio::test]
async fn commands_sent_together_keep_their_own_output() {
    let desk = Desk::new();
    let sandbox = desk.sandbox();
    let runs = (0..100)
        .map(async |n| assert_eq!(ok(&sandbox, &format!("echo {n}")).await, format!("{n}\n")));
    futures_util::future::join_all(runs).await;
    assert_eq!(desk.containers().len(), 1);
}
