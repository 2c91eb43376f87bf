//! Separates the shell's frames from a command's output.

use bstr::ByteSlice;

/// The longest frame is a word and a folder.
const MAX_FRAME_BYTES: usize = 512;

/// How often the container has hit its limits since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Limits {
    pub refused_forks: u64,
    pub oom_kills: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Event {
    Output(Vec<u8>),
    /// What the shell itself printed, such as why it cannot start.
    Diagnostic(Vec<u8>),
    /// A standard library that lacks the hook of `bytecode.rs`.
    Python(String),
    Ready,
    Unshared,
    Limits(Limits),
    /// The next command's shell is waiting, with this pid.
    Armed(u32),
    Exit(i32),
    Killed,
    /// The answers to `compare_files`.
    Same,
    Different,
    /// Nothing more of the command's output follows.
    Drained(Limits),
}

/// Decodes one stream. Only frames that carry `token`, which the command is never given, count.
#[derive(Default)]
pub(crate) struct Decoder {
    marker: Vec<u8>,
    pending: Vec<u8>,
}

impl Decoder {
    pub fn new(token: &str) -> Self {
        Self { marker: format!("\x1e{token} ").into_bytes(), pending: Vec::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.pending.extend_from_slice(bytes);
    }

    pub fn next(&mut self) -> Option<Event> {
        let text_end = match self.pending.find(&self.marker) {
            Some(0) => return self.take_frame(),
            Some(start) => start,
            None => self.pending.len() - self.partial_marker_len(),
        };
        (text_end > 0).then(|| Event::Output(self.take(text_end)))
    }

    fn take_frame(&mut self) -> Option<Event> {
        let Some(end) = self.pending.find_byte(b'\n') else {
            let overlong = self.pending.len() > MAX_FRAME_BYTES;
            return overlong.then(|| Event::Output(self.take(self.marker.len())));
        };
        let line = self.take(end + 1);
        Some(parse(&line[self.marker.len()..]).unwrap_or(Event::Output(line)))
    }

    fn take(&mut self, len: usize) -> Vec<u8> {
        let rest = self.pending.split_off(len);
        std::mem::replace(&mut self.pending, rest)
    }

    fn partial_marker_len(&self) -> usize {
        let lengths = 1..self.marker.len();
        lengths.rev().find(|&len| self.pending.ends_with(&self.marker[..len])).unwrap_or(0)
    }
}

fn parse(frame: &[u8]) -> Option<Event> {
    let limits = |forks: &str, kills: &str| {
        Some(Limits { refused_forks: forks.parse().ok()?, oom_kills: kills.parse().ok()? })
    };
    match frame.to_str().ok()?.split_whitespace().collect::<Vec<_>>()[..] {
        ["python", library] => Some(Event::Python(library.to_owned())),
        ["ready"] => Some(Event::Ready),
        ["unshared"] => Some(Event::Unshared),
        ["limits", forks, kills] => limits(forks, kills).map(Event::Limits),
        ["armed", pid] => pid.parse().ok().map(Event::Armed),
        ["exit", code] => code.parse().ok().map(Event::Exit),
        ["killed"] => Some(Event::Killed),
        ["same"] => Some(Event::Same),
        ["different"] => Some(Event::Different),
        ["drained", forks, kills] => limits(forks, kills).map(Event::Drained),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_found_at_any_chunk_size() {
        let stream =
            b"\x1eabc armed 9\none\x1eab\x1exyz exit 0\n\x1e\x1eabc exit 7\n\x1eabc drained 1 2\n";
        for size in 1..=stream.len() {
            let mut decoder = Decoder::new("abc");
            let (mut output, mut frames) = (Vec::new(), Vec::new());
            for chunk in stream.chunks(size) {
                decoder.push(chunk);
                while let Some(event) = decoder.next() {
                    match event {
                        Event::Output(bytes) => output.extend(bytes),
                        frame => frames.push(frame),
                    }
                }
            }
            assert_eq!(output, b"one\x1eab\x1exyz exit 0\n\x1e");
            let limits = Limits { refused_forks: 1, oom_kills: 2 };
            assert_eq!(frames, [Event::Armed(9), Event::Exit(7), Event::Drained(limits)]);
        }
    }
}
