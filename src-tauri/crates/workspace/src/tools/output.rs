//! The bounded list of lines that `grep`, `find` and `ls` return.

use pidesk_protocol::sizes::format_size;
use pidesk_record::workspace::FileToolDetails;

use super::ToolOutput;

#[derive(Default)]
pub(super) struct Listing {
    max_bytes: usize,
    text: String,
    results: usize,
    is_full: bool,
    truncated: bool,
    notices: Vec<String>,
}

impl Listing {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, ..Self::default() }
    }

    /// One result for each of the first `limit` lines. `noun` is a plural, for the notice.
    pub fn with(mut self, lines: &[String], limit: usize, noun: &str) -> Self {
        for line in lines.iter().take(limit) {
            self.push(line, true);
        }
        if lines.len() > limit {
            self.limit_reached(limit, noun);
        }
        self
    }

    /// Returns whether the line fitted. After one that did not, none does.
    pub fn push(&mut self, line: &str, is_result: bool) -> bool {
        self.is_full |= self.text.len() + line.len() > self.max_bytes;
        if !self.is_full {
            self.text.extend([line, "\n"]);
            self.results += usize::from(is_result);
        }
        !self.is_full
    }

    pub fn is_empty(&self) -> bool {
        self.results == 0
    }

    pub fn limit_reached(&mut self, limit: usize, noun: &str) {
        if !self.is_full {
            self.truncated = true;
            let more = limit.saturating_mul(2);
            self.notice(format!("{limit} {noun} limit reached. Use limit={more} for more"));
        }
    }

    pub fn notice(&mut self, notice: String) {
        self.notices.push(notice);
    }

    pub fn finish(mut self, path: String, when_empty: &str) -> ToolOutput {
        if self.is_full {
            let cap = format_size(self.max_bytes as u64);
            self.notices.insert(0, format!("{cap} limit reached. Narrow the search for the rest"));
        }
        if self.text.pop().is_none() {
            self.text.push_str(when_empty);
        }
        if !self.notices.is_empty() {
            self.text.push_str(&format!("\n\n[{}]", self.notices.join(". ")));
        }
        let (results, truncated) = (self.results as u64, self.truncated || self.is_full);
        ToolOutput::new(self.text, FileToolDetails::Listing { path, results, truncated })
    }
}
