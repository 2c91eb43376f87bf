//! Splits server-sent events, whatever the line endings and wherever a read ends.

#[derive(Default)]
pub(super) struct Splitter {
    line: Vec<u8>,
    data: String,
    after_cr: bool,
}

impl Splitter {
    /// The data of each event that `bytes` completes.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<String> {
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
    pub fn flush(&mut self) -> Option<String> {
        self.end_line().or_else(|| self.end_line())
    }

    fn end_line(&mut self) -> Option<String> {
        if self.line.is_empty() {
            let data = std::mem::take(&mut self.data);
            return Some(data).filter(|data| !data.trim().is_empty());
        }
        let line = String::from_utf8_lossy(&self.line);
        if let Some(data) = line.trim_start_matches('\u{feff}').strip_prefix("data:") {
            self.data.push_str(data);
            self.data.push('\n');
        }
        self.line.clear();
        None
    }
}
