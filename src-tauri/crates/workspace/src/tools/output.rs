//! The bounded list of lines that `grep`, `find` and `ls` return.

use pidesk_protocol::workspace::{FileToolDetails, format_size};

use super::ToolOutput;

pub(super) const MAX_OUTPUT_BYTES: usize = 50 * 1024;

#[derive(Default)]
pub(super) struct Listing {
    text: String,
    results: usize,
    is_full: bool,
    truncated: bool,
    notices: Vec<String>,
}

impl Listing {
    /// One result for each of the first `limit` lines. `noun` is a plural, for the notice.
    pub fn of(lines: &[String], limit: usize, noun: &str) -> Self {
        let mut listing = Self::default();
        for line in lines.iter().take(limit) {
            listing.push(line, true);
        }
        if lines.len() > limit {
            listing.limit_reached(limit, noun);
        }
        listing
    }

    /// Returns whether the line fitted. After one that did not, none does.
    pub fn push(&mut self, line: &str, is_result: bool) -> bool {
        self.is_full |= self.text.len() + line.len() > MAX_OUTPUT_BYTES;
        if !self.is_full {
            self.text.extend([line, "\n"]);
            self.results += usize::from(is_result);
        }
        !self.is_full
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
            let cap = format_size(MAX_OUTPUT_BYTES as u64);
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
