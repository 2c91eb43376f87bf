//! The end of what a server printed.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::secrets::Secrets;

const SHOWN_BYTES: usize = 8 * 1024;
/// More is kept than is shown, so that the cut never leaves half a secret unhidden.
const KEPT_BYTES: usize = 3 * SHOWN_BYTES;
const LAST_WORDS_BYTES: usize = 600;
const LAST_LINES: usize = 3;

#[derive(Clone)]
pub(crate) struct Log {
    bytes: Arc<Mutex<Vec<u8>>>,
    secrets: Secrets,
}

impl Log {
    pub fn new(secrets: Secrets) -> Self {
        Self { bytes: Arc::default(), secrets }
    }

    pub fn push(&self, more: &[u8]) {
        let mut bytes = self.bytes.lock();
        bytes.extend_from_slice(more);
        if bytes.len() > 2 * KEPT_BYTES {
            let excess = bytes.len() - KEPT_BYTES;
            bytes.drain(..excess);
        }
    }

    pub fn line(&self, text: &str) {
        let is_amid_line = self.bytes.lock().last().is_some_and(|last| *last != b'\n');
        self.push(format!("{}{text}\n", if is_amid_line { "\n" } else { "" }).as_bytes());
    }

    pub fn clear(&self) {
        self.bytes.lock().clear();
    }

    pub fn text(&self) -> String {
        self.end(SHOWN_BYTES)
    }

    /// Its last few lines, on one.
    pub fn last_words(&self) -> String {
        let end = self.end(LAST_WORDS_BYTES);
        let lines: Vec<_> = end.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        lines[lines.len().saturating_sub(LAST_LINES)..].join(" | ")
    }

    fn end(&self, bytes: usize) -> String {
        let text = self.secrets.hide(String::from_utf8_lossy(&self.bytes.lock()).into_owned());
        text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..].to_owned()
    }
}
