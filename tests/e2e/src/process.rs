use std::{
    io::{Read, Write},
    process::{Child, Command, Stdio},
    sync::Arc,
    thread::{self, JoinHandle},
};

use parking_lot::Mutex;
use serde_json::Value;

use crate::{wait_for, wait_until};

/// A process whose output is being collected. It is killed when dropped.
pub struct Running {
    child: Child,
    stdout: Collected,
    stderr: Collected,
}

struct Collected {
    bytes: Arc<Mutex<Vec<u8>>>,
    reader: JoinHandle<()>,
}

impl Collected {
    fn new(mut pipe: impl Read + Send + 'static) -> Self {
        let bytes = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::clone(&bytes);
        let reader = thread::spawn(move || {
            let mut buffer = [0; 16 * 1024];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                shared.lock().extend_from_slice(&buffer[..count]);
            }
        });
        Self { bytes, reader }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes.lock()).into_owned()
    }
}

impl Running {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let stdout = Collected::new(child.stdout.take().expect("a piped stdout"));
        let stderr = Collected::new(child.stderr.take().expect("a piped stderr"));
        Self { child, stdout, stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn send(&mut self, input: impl AsRef<[u8]>) {
        let stdin = self.child.stdin.as_mut().expect("an open stdin");
        stdin.write_all(input.as_ref()).expect("a process that reads its stdin");
    }

    pub fn stdout_so_far(&self) -> String {
        self.stdout.text()
    }

    pub fn stderr_so_far(&self) -> String {
        self.stderr.text()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().expect("a process of this test").is_some()
    }

    #[track_caller]
    pub fn wait_for_stdout(&self, part: &str) {
        wait_until(&format!("{part:?} on stdout"), || {
            let ended = self.stdout.reader.is_finished();
            let found = self.stdout.text().contains(part);
            assert!(found || !ended, "it ended without {part:?}: {}", self.stderr.text());
            found
        });
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: rustix::process::Signal) {
        let pid = rustix::process::Pid::from_child(&self.child);
        rustix::process::kill_process(pid, signal).expect("a process of this test");
    }

    /// `kill -9`.
    #[track_caller]
    pub fn kill(mut self) -> Finished {
        self.child.kill().expect("a process of this test");
        self.finish()
    }

    /// Closes stdin and waits for the end.
    #[track_caller]
    pub fn finish(mut self) -> Finished {
        drop(self.child.stdin.take());
        let status = wait_for("the process to end", || {
            let drained = self.stdout.reader.is_finished() && self.stderr.reader.is_finished();
            self.child.try_wait().expect("a process of this test").filter(|_| drained)
        });
        Finished { code: status.code(), stdout: self.stdout.text(), stderr: self.stderr.text() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Debug)]
pub struct Finished {
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        self.exited(0)
    }

    /// Asserts exit code 1 with `cause` on stderr.
    #[track_caller]
    pub fn failed_with(self, cause: &str) -> Self {
        let failed = self.exited(1);
        crate::assert_contains(&failed.stderr, cause);
        failed
    }

    /// Stdout as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        parse(&self.stdout)
    }

    /// Stdout as one JSON value for each line.
    pub fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(parse).collect()
    }
}

#[track_caller]
fn parse(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|error| panic!("{error} in:\n{json}"))
}
