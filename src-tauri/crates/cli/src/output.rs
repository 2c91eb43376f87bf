//! What the program prints, and how it exits.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
    process::ExitCode,
};

use pidesk_record::changes::Capped;

/// Wrong usage, 2, is clap's to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Blocked = 3,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// A line on stdout. Unlike `println!`, a closed pipe is an error and not a panic.
pub fn line(text: impl Display) -> io::Result<()> {
    write(io::stdout().lock(), &format!("{text}\n"))
}

pub fn text(text: &str) -> io::Result<()> {
    write(io::stdout().lock(), text)
}

/// A line for the person, on stderr.
pub fn remark(text: impl Display) {
    log(&format!("{text}\n"));
}

pub fn log(text: &str) {
    // There is nowhere left to report that stderr is closed.
    let _ = write(io::stderr().lock(), text);
}

pub fn remark_each<T>(list: &Capped<T>, describe: impl Fn(&T) -> String) {
    list.items.iter().map(describe).for_each(remark);
    if list.omitted() > 0 {
        remark(format!("… and {} more", list.omitted()));
    }
}

pub fn report(error: &anyhow::Error) -> Exit {
    let reader_left = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::BrokenPipe);
    if !reader_left {
        remark(format!("pidesk-cli: {error}"));
    }
    Exit::Failed
}

/// Text from a model or a file must not be able to drive the terminal. A pipe gets it unchanged.
fn write(mut out: impl Write + IsTerminal, text: &str) -> io::Result<()> {
    if out.is_terminal() {
        out.write_all(pidesk_protocol::hidden::escaped(text).as_bytes())?;
    } else {
        out.write_all(text.as_bytes())?;
    }
    out.flush()
}
