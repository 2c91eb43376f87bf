//! Keeps the start and the end of a command's output in bounded memory.

use std::fs::File;
use std::io::{self, Write};
use std::time::Duration;

use pidesk_record::sandbox::CommandEnd;

use crate::control::{Log, RunControl, Spill};

/// More than anyone watches scroll by, and little enough to store and draw.
const MAX_LIVE_CHARS: u64 = 1_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct CommandOutput {
    /// Stdout and stderr in the order written. Where it was cut, a line says how much is missing.
    pub text: String,
    pub dropped_chars: u64,
    pub total_bytes: u64,
    pub end: CommandEnd,
    pub duration: Duration,
    /// Whether the spill file was written. It is whole unless the output outgrew its `max_bytes`.
    pub spilled: bool,
    /// Whether the output held NUL bytes. They are shown as `␀`, and the text says so.
    pub binary: bool,
    /// Whether an earlier container ended, and with it background processes and `/tmp`.
    pub restarted: bool,
    /// The restart was because a background process filled the workspace or its disk.
    pub overfilled: bool,
    /// The mounts, as `/mnt/NAME`, that changed while it ran and may have shown it old names.
    pub changed_mounts: Vec<String>,
    /// Sentences on synced files that did not come back.
    pub unsynced: Vec<String>,
}

pub(crate) struct Capture {
    decoder: encoding_rs::Decoder,
    max_chars: usize,
    head: String,
    /// What follows the head; trimmed from the front as it grows.
    tail: String,
    total_chars: u64,
    pub total_bytes: u64,
    binary: bool,
    live: Option<Log>,
    spill: SpillFile,
}

enum SpillFile {
    Unwanted,
    Unopened(Spill),
    Open { file: File, room: u64 },
}

impl Capture {
    pub fn new(control: &RunControl) -> Self {
        Self {
            decoder: encoding_rs::UTF_8.new_decoder_without_bom_handling(),
            max_chars: control.max_chars,
            head: String::new(),
            tail: String::new(),
            total_chars: 0,
            total_bytes: 0,
            binary: false,
            live: control.live.clone(),
            spill: control.spill.clone().map_or(SpillFile::Unwanted, SpillFile::Unopened),
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total_bytes += bytes.len() as u64;
        self.decode(bytes, false);
    }

    pub fn mentions(&self, words: &str) -> bool {
        self.head.contains(words) || self.tail.contains(words)
    }

    pub fn finish(mut self, end: CommandEnd, duration: Duration) -> CommandOutput {
        self.decode(&[], true);
        let dropped_chars = self.total_chars.saturating_sub(self.max_chars as u64);
        let mut text = self.head;
        if dropped_chars > 0 {
            text += &format!("\n[… {dropped_chars} characters left out …]\n");
        }
        text += &self.tail;
        if self.binary {
            text += &format!("\n[binary output, {} bytes; ␀ is a NUL byte]\n", self.total_bytes);
        }
        CommandOutput {
            text,
            dropped_chars,
            total_bytes: self.total_bytes,
            end,
            duration,
            spilled: matches!(self.spill, SpillFile::Open { .. }),
            binary: self.binary,
            restarted: false,
            overfilled: false,
            changed_mounts: Vec::new(),
            unsynced: Vec::new(),
        }
    }

    fn decode(&mut self, bytes: &[u8], last: bool) {
        let capacity = self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default();
        let mut text = String::with_capacity(capacity);
        let _all_of_it_fits = self.decoder.decode_to_string(bytes, &mut text, last);
        if text.contains('\0') {
            self.binary = true;
            text = text.replace('\0', "␀");
        }
        if !text.is_empty() {
            self.keep(&text);
        }
    }

    fn keep(&mut self, text: &str) {
        let chars_before = self.total_chars;
        self.total_chars += text.chars().count() as u64;
        self.show_live(text);
        // The result matters more than its copy, so a full disk only costs the copy.
        if self.total_chars > self.max_chars as u64 && self.write_spill(text).is_err() {
            self.spill = SpillFile::Unwanted;
        }

        let head_chars = self.max_chars / 2;
        let head_room = (head_chars as u64).saturating_sub(chars_before) as usize;
        let split = text.char_indices().nth(head_room).map_or(text.len(), |(index, _)| index);
        self.head += &text[..split];
        self.tail += &text[split..];
        let last_dropped = self.tail.char_indices().nth_back(self.max_chars - head_chars);
        if let Some((index, character)) = last_dropped {
            self.tail.drain(..index + character.len_utf8());
        }
    }

    fn show_live(&mut self, text: &str) {
        let Some(live) = &self.live else { return };
        live(text);
        if self.total_chars > MAX_LIVE_CHARS {
            live("\n[… the rest is not shown live …]\n");
            self.live = None;
        }
    }

    fn write_spill(&mut self, text: &str) -> io::Result<()> {
        match &mut self.spill {
            SpillFile::Unwanted => Ok(()),
            SpillFile::Unopened(Spill { path, max_bytes }) => {
                self.spill = SpillFile::Open { file: File::create(path)?, room: *max_bytes };
                self.write_spill(&[&self.head, &self.tail, text].concat())
            }
            SpillFile::Open { file, room } => {
                let fitting =
                    text.floor_char_boundary(usize::try_from(*room).unwrap_or(usize::MAX));
                *room = if fitting < text.len() { 0 } else { *room - fitting as u64 };
                file.write_all(&text.as_bytes()[..fitting])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn capture(text: &str, max_chars: usize, chunk: usize) -> String {
        let control = RunControl { max_chars, ..RunControl::new(Duration::ZERO) };
        let mut capture = Capture::new(&control);
        text.as_bytes().chunks(chunk).for_each(|bytes| capture.push(bytes));
        capture.finish(CommandEnd::Stopped, Duration::ZERO).text
    }

    #[test]
    fn the_cut_counts_characters_at_any_chunk_size() {
        for chunk in 1..20 {
            assert_eq!(capture("aé日🙂b", 5, chunk), "aé日🙂b");
            assert_eq!(capture("aé日🙂bc", 5, chunk), "aé\n[… 1 characters left out …]\n🙂bc");
            assert_eq!(capture("aé", 0, chunk), "\n[… 2 characters left out …]\n");
        }
    }
}
