//! Splits a response body into events for its wire to read, whatever the line endings and wherever
//! a read ends.

use pidesk_conversation::{Emit, ErrorKind};
use pidesk_settings::provider::Wire;
use serde_json::Value;

use crate::{
    draft::{Draft, Fault},
    wire,
};

/// Far above the longest reply; it stops a server that never ends from filling memory.
const MAX_BODY_BYTES: usize = 64 << 20;

pub(crate) struct Decoder {
    wire: Wire,
    splitter: Splitter,
    received: usize,
    /// The body so far, kept only until it proves to be a stream.
    plain_body: Vec<u8>,
    is_stream: bool,
    pub draft: Draft,
}

impl Decoder {
    pub fn new(wire: Wire) -> Self {
        let splitter = Splitter { event_a_line: wire == Wire::Ollama, ..Splitter::default() };
        let (plain_body, draft) = Default::default();
        Self { wire, splitter, received: 0, plain_body, is_stream: false, draft }
    }

    pub fn feed(&mut self, bytes: &[u8], emit: Emit<'_>) -> Result<(), Fault> {
        self.received += bytes.len();
        if self.received > MAX_BODY_BYTES {
            return Err(Fault(ErrorKind::Malformed, format!("over {} MiB", MAX_BODY_BYTES >> 20)));
        }
        if !self.is_stream {
            self.plain_body.extend_from_slice(bytes);
        }
        for data in self.splitter.feed(bytes) {
            self.is_stream = true;
            // Skipping an unreadable event could drop a piece from the middle of a command.
            self.read(&data, ErrorKind::Malformed, emit)?;
        }
        Ok(())
    }

    /// The body has ended in good order.
    pub fn end(&mut self, emit: Emit<'_>) -> Result<(), Fault> {
        if let Some(data) = self.splitter.flush() {
            return match self.read(&data, ErrorKind::Cut, emit) {
                Err(Fault(ErrorKind::Cut, _)) if self.draft.stop.is_some() => Ok(()),
                read => read,
            };
        }
        // Some servers ignore `stream`, and some report an error with status 200.
        let body = String::from_utf8_lossy(&self.plain_body).into_owned();
        match body.trim_start().chars().next() {
            Some('{') if !self.is_stream => self.read(&body, ErrorKind::Cut, emit),
            Some('<') if !self.is_stream => Err(Fault(ErrorKind::Malformed, "a web page".into())),
            _ => Ok(()),
        }
    }

    fn read(&mut self, data: &str, if_unreadable: ErrorKind, emit: Emit<'_>) -> Result<(), Fault> {
        if self.draft.is_done || data.trim() == "[DONE]" {
            self.draft.is_done = true;
            return Ok(());
        }
        let event: Value = serde_json::from_str(data)
            .map_err(|error| Fault(if_unreadable, format!("an unreadable event: {error}")))?;
        let is_failure = !event["error"].is_null()
            || !event[0]["error"].is_null()
            || event["success"] == false
            || event["type"] == "error"
            || event["object"] == "error"
            || event["name"] == "AiError";
        if is_failure {
            return Err(Fault::reported(&event));
        }
        wire::of(self.wire).read(&mut self.draft, &event, emit)
    }
}

/// Server-sent events, or with `event_a_line` one JSON value on each line.
#[derive(Default)]
struct Splitter {
    event_a_line: bool,
    line: Vec<u8>,
    data: String,
    after_cr: bool,
}

impl Splitter {
    /// The data of each event that `bytes` completes.
    fn feed(&mut self, bytes: &[u8]) -> Vec<String> {
        let mut events = Vec::new();
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let after_cr = std::mem::replace(&mut self.after_cr, piece.ends_with(b"\r"));
            match piece {
                b"\n" if after_cr => {}
                [text @ .., b'\n' | b'\r'] => {
                    self.line.extend_from_slice(text);
                    events.extend(self.end_line());
                }
                text => self.line.extend_from_slice(text),
            }
        }
        events
    }

    /// The last event, if the body ended without a blank line.
    fn flush(&mut self) -> Option<String> {
        self.end_line().or_else(|| self.end_line())
    }

    fn end_line(&mut self) -> Option<String> {
        let ends_event = self.event_a_line || self.line.is_empty();
        let line = String::from_utf8_lossy(&self.line);
        let prefix = if self.event_a_line { "" } else { "data:" };
        if let Some(data) = line.trim_start_matches('\u{feff}').strip_prefix(prefix) {
            self.data.push_str(data);
            self.data.push('\n');
        }
        self.line.clear();
        ends_event.then(|| std::mem::take(&mut self.data)).filter(|data| !data.trim().is_empty())
    }
}
