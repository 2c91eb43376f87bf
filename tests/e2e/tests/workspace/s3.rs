//! S3 mounts, against MinIO.

use std::{
    fs,
    io::{self, Read},
    net::{TcpListener, TcpStream},
    thread,
};

use pidesk_e2e::{Home, Running, assert_contains, of_kind, text_of, wait_until};
use pidesk_scripted::{S3Server, Turn};
use rustix::process::Signal;

use crate::{Work, read, tree, write};

const MOUNT: [&str; 2] = ["--mount", "q=s3://reports/2024"];

#[test]
fn a_prefix_is_kept_up_to_date_and_its_keys_stay_outside() {
    let server = S3Server::start();
    server.put("2024/sales.csv", "total,1");
    server.put("2024/old.csv", "old");
    server.put("2023/other.csv", "other");
    let home = Home::new().with_env(server.env());
    let work = Work { id: home.new_session(&MOUNT), home };

    let asked = work.ask(
        "Go",
        [
            read("/mnt/q/sales.csv"),
            Turn::bash("ls -A /mnt/q; touch /mnt/q/new"),
            write("/mnt/q/sales.csv", "x"),
            Turn::bash("env"),
        ],
    );

    assert_eq!(asked.statuses(), ["ok", "error", "error", "ok"]);
    assert_contains(asked.text(0), "total,1");
    assert_contains(asked.text(1), "\nold.csv\nsales.csv\n");
    assert_contains(&asked.requests[0].system(), "/mnt/q (read-only): a synced copy of s3://");
    assert!(!asked.text(3).contains("AWS_"), "{}", asked.text(3));
    for (path, content) in tree(&work.home.data()) {
        assert!(!content.contains(S3Server::SECRET), "{}", path.display());
    }

    server.put("2024/sales.csv", "total,2");
    server.delete("2024/old.csv");
    assert_eq!(work.shell("cat /mnt/q/*"), "total,2");

    let wrong_key = ("AWS_SECRET_ACCESS_KEY", "not-the-secret");
    let work = Work { home: work.home.with_env([wrong_key]), id: work.id };
    let asked = work.ask("Again", [read("/mnt/q/sales.csv")]);
    assert_contains(asked.text(0), "total,2");
    assert_contains(text_of(of_kind(&asked.entries, "note")[0], "text"), "its last copy is used");
    work.run("refresh", &[]).failed_with("SignatureDoesNotMatch");
    work.run("add", &["--mount", "r=s3://reports/2023"]).failed_with("SignatureDoesNotMatch");
}

#[test]
fn keys_that_cannot_be_files_are_named() {
    let server = S3Server::start();
    server.put("2024/fine.csv", "1");
    server.put(&format!("2024/{}deep.csv", "a/".repeat(100)), "2");
    let home = Home::new().with_env(server.env());

    let made = home.cli(&["new", MOUNT[0], MOUNT[1]]).succeeded();

    assert_contains(&made.stderr, "Left out 1 of s3://reports/2024: a/a/");
    assert_contains(&made.stderr, "deep.csv (not usable as a file name)");
}

#[test]
fn a_slow_copy_shows_its_progress_and_can_be_cancelled() {
    let server = S3Server::start();
    server.put("2024/large.csv", &"x".repeat(100_000));
    let [(name, endpoint), ..] = server.env();
    let home = Home::new().with_env(server.env()).with_env([(name, stalling_relay(&endpoint))]);

    let making = Running::start(&mut home.cli_command(&["new", MOUNT[0], MOUNT[1]]));
    wait_until("progress", || making.stderr_so_far().contains('%'));
    making.signal(Signal::INT);

    let stopped = making.finish().exited(1);
    assert!(stopped.stderr.starts_with("Syncing s3://reports/2024… "), "{}", stopped.stderr);
    assert_eq!(fs::read_dir(home.data().join("sessions")).expect("the sessions").count(), 0);
}

/// Passes requests on to `endpoint`, and only the first 50 kB of each connection's answers back.
fn stalling_relay(endpoint: &str) -> String {
    let upstream = endpoint.trim_start_matches("http://").to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").expect("a loopback port");
    let address = listener.local_addr().expect("its address");
    thread::spawn(move || -> io::Result<()> {
        loop {
            let (mut client, mut server) = (listener.accept()?.0, TcpStream::connect(&upstream)?);
            let (mut answers, mut back) = (server.try_clone()?.take(50_000), client.try_clone()?);
            thread::spawn(move || io::copy(&mut client, &mut server));
            thread::spawn(move || io::copy(&mut answers, &mut back));
        }
    });
    format!("http://{address}")
}
