use std::io::{self, BufRead, BufReader, Read as _, Seek};

use pidesk_confined::read_up_to;
use pidesk_document::{Document, kind_of};
use pidesk_protocol::{documents::Part, sizes::format_size};
use pidesk_record::{entry::Effect, workspace::FileToolDetails};
use pidesk_tool::About;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    call::{Context, OnFiles, ToolError, ToolOutput, without_mention},
    read_document::{self, Wanted},
};
use crate::{
    Cancel, Error, Fingerprints,
    error::{At, Result, check_cancel},
    fingerprints::{self, MAX_LOADED_BYTES},
    picture,
    resolve::Spelling,
    text::{self, SNIFF_BYTES},
};

const MAX_LINES: usize = 2000;
/// How far into a file `offset` can reach. It bounds the time spent on a huge or sparse file.
const MAX_SCANNED_BYTES: u64 = 4 << 30;

#[derive(Debug, Deserialize, JsonSchema)]
pub(super) struct Read {
    /// The file: absolute, or relative to the working directory
    path: String,
    /// The first line to read, counted from 1
    offset: Option<usize>,
    /// The most lines to read
    limit: Option<usize>,
    /// Only this page or slide
    page: Option<u32>,
    /// From page up to this
    #[serde(rename = "lastPage")]
    last_page: Option<u32>,
    /// Its name
    sheet: Option<String>,
    /// See the PDF's page
    #[serde(default)]
    picture: bool,
}

impl OnFiles for Read {
    fn about() -> About {
        About {
            names: &["read", "sandbox_read_file"],
            description: "Read text, an image, or a PDF, Office or mail file. A cell reads: shown [exact; \
                          formula]. Text stops at 2000 lines or 50KB; page on with offset and limit.",
            effect: Effect::Reads,
        }
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn run(
        &self,
        context: &Context,
        seen: &mut Fingerprints,
        cancel: &Cancel,
    ) -> std::result::Result<ToolOutput, ToolError> {
        let place = context
            .namespace
            .resolve(without_mention(context.namespace, &self.path), Spelling::Forgiving)?;
        let path = &place.path;
        if place.kind().is_none() {
            seen.forget(path);
        }
        let (mut file, metadata) = place.open()?;
        let is_loaded = metadata.len() <= MAX_LOADED_BYTES;
        let wanted = if is_loaded { MAX_LOADED_BYTES } else { SNIFF_BYTES as u64 };
        let bytes = read_up_to(&file, &metadata, wanted).at(path)?;
        let mut vouch = || match (place.writable, is_loaded) {
            (false, _) => {}
            (true, true) => seen.record(path, fingerprints::sha256(&bytes)),
            (true, false) => seen.record(path, fingerprints::of_size_and_time(&metadata)),
        };

        if let Some(format) = picture::format_of(&bytes).filter(|_| is_loaded) {
            // Even a broken image counts as read, or it could never be replaced.
            vouch();
            return Ok(image_output(path, &bytes, format)?);
        }
        if let Some(kind) = kind_of(path, &bytes[..bytes.len().min(SNIFF_BYTES)]) {
            vouch();
            let document = Document { file: &file, kind, is_cancelled: &|| cancel.is_cancelled() };
            let output = read_document::read(path, &document, &self.wanted(), context.output_bytes);
            check_cancel(cancel)?;
            return Ok(output?);
        }
        if text::is_binary(&bytes) {
            vouch();
            let (path, bytes) = (path.clone(), metadata.len());
            let note = format!("[{path} is a binary file of {}. Use bash.]", format_size(bytes));
            return Ok(ToolOutput::new(note, FileToolDetails::Binary { path, bytes }));
        }
        let chosen = context.choices.of(path, &file).at(path)?;
        let page = if is_loaded {
            let (text, _, is_malformed) = chosen.unwrap_or(encoding_rs::UTF_8).decode(&bytes);
            let ends = count_line_ends(text.as_bytes());
            let total = ends + usize::from(!text.is_empty() && !text.ends_with('\n'));
            let page = self.page(path, text.as_bytes(), Some(total), context.output_bytes, cancel);
            page.map(|page| with_encoding_note(page, chosen, is_malformed))
        } else {
            file.rewind().at(path)?;
            let mut start = file.take(MAX_SCANNED_BYTES);
            let text = BufReader::new(text::decoded(&mut start, chosen));
            let page = self.page(path, text, None, context.output_bytes, cancel)?;
            let is_malformed = page.text.contains(char::REPLACEMENT_CHARACTER);
            let mut page = with_encoding_note(page, chosen, is_malformed);
            if start.limit() == 0 && metadata.len() > MAX_SCANNED_BYTES {
                let reach = format_size(MAX_SCANNED_BYTES);
                page.text += &format!("\n[The file goes on, but read stops at {reach}. Use bash.]");
            }
            Ok(page)
        };
        Ok(page.inspect(|_| vouch())?)
    }
}

impl Read {
    fn first_line(&self) -> usize {
        self.offset.unwrap_or(1).max(1)
    }

    fn most_lines(&self) -> usize {
        self.limit.unwrap_or(MAX_LINES).clamp(1, MAX_LINES)
    }

    fn wanted(&self) -> Wanted {
        let named = self.sheet.clone().filter(|name| !name.is_empty()).map(Part::Named);
        Wanted {
            part: named.or(self.page.filter(|page| *page > 0).map(Part::Number)),
            last: self.last_page,
            first_line: self.first_line(),
            most_lines: self.most_lines(),
            as_picture: self.picture,
        }
    }

    fn page(
        &self,
        path: &str,
        mut reader: impl BufRead,
        total: Option<usize>,
        max_bytes: usize,
        cancel: &Cancel,
    ) -> Result<ToolOutput> {
        let first = self.first_line();
        skip_lines(&mut reader, first - 1, path, cancel)?;
        if first > 1 && reader.fill_buf().at(path)?.is_empty() {
            return Err(Error::Invalid(match total {
                Some(total) => format!("offset {first} is past the end of {path} ({total} lines)"),
                None => format!(
                    "offset {first} is past the end of {path}, or of its first {}",
                    format_size(MAX_SCANNED_BYTES)
                ),
            }));
        }
        let (mut text, lines, end) = take_lines(reader, self.most_lines(), max_bytes).at(path)?;

        let next = first + lines;
        let cap = format_size(max_bytes as u64);
        if end == End::Bytes && lines == 0 {
            let quoted = path.replace('\'', "'\\''");
            text = format!(
                "[Line {first} is longer than {cap}. Use bash: sed -n '{first}p' '{quoted}' | \
                 head -c 4000. Use offset={} for any lines after it.]",
                first + 1
            );
        } else if end != End::File {
            let of_total = total.map(|total| format!(" of {total}")).unwrap_or_default();
            let cause = if end == End::Bytes { format!(" ({cap} limit)") } else { String::new() };
            text += &format!(
                "\n[Showing lines {first}-{}{of_total}{cause}. Use offset={next} to continue.]",
                next - 1
            );
        }
        let details = FileToolDetails::Read {
            path: path.to_owned(),
            first_line: first as u64,
            lines: lines as u64,
            total_lines: total.map(|total| total as u64),
            truncated: end != End::File,
        };
        Ok(ToolOutput::new(text, details))
    }
}

fn with_encoding_note(
    mut page: ToolOutput,
    chosen: Option<&'static encoding_rs::Encoding>,
    is_malformed: bool,
) -> ToolOutput {
    match chosen {
        Some(chosen) => {
            page.text += &format!(
                "\n\n[Read as {}, which the person chose. Commands see its raw bytes.]",
                chosen.name()
            )
        }
        None if is_malformed => {
            page.text += "\n\n[This file is not UTF-8: \u{FFFD} stands for bytes that cannot be read, which edit \
                          leaves intact. Do not guess them. The person can choose its encoding in the file's preview.]";
        }
        None => {}
    }
    page
}

fn image_output(path: &str, bytes: &[u8], format: image::ImageFormat) -> Result<ToolOutput> {
    let image = picture::fit(path, bytes, format)?;
    let (mime_type, width, height) = (image.mime_type.clone(), image.width, image.height);
    Ok(ToolOutput {
        text: format!("Read image file [{mime_type}], shown at {width}x{height}"),
        images: vec![image],
        details: FileToolDetails::Image { path: path.to_owned(), mime_type, width, height },
    })
}

fn count_line_ends(text: &[u8]) -> usize {
    bstr::ByteSlice::find_iter(text, "\n").count()
}

fn skip_lines(reader: &mut impl BufRead, count: usize, path: &str, cancel: &Cancel) -> Result<()> {
    let mut left = count;
    while left > 0 {
        check_cancel(cancel)?;
        let buffer = reader.fill_buf().at(path)?;
        if buffer.is_empty() {
            break;
        }
        let mut used = buffer.len();
        for end in bstr::ByteSlice::find_iter(buffer, "\n") {
            left -= 1;
            if left == 0 {
                used = end + 1;
                break;
            }
        }
        reader.consume(used);
    }
    Ok(())
}

/// What ended a page.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    File,
    Lines,
    Bytes,
}

fn take_lines(
    reader: impl BufRead,
    limit: usize,
    max_bytes: usize,
) -> io::Result<(String, usize, End)> {
    // Past the cap by more than a line end, so that a cut line is never taken for a whole one.
    let mut bytes = Vec::new();
    reader.take(max_bytes as u64 + 2).read_to_end(&mut bytes)?;
    let mut page = String::from_utf8_lossy(&bytes).into_owned();
    let (mut length, mut lines, mut end) = (0, 0, End::File);
    for line in page.split_inclusive('\n') {
        if lines == limit {
            end = End::Lines;
            break;
        }
        if length + line.trim_end_matches('\n').len() > max_bytes {
            end = End::Bytes;
            break;
        }
        length += line.len();
        lines += 1;
    }
    page.truncate(length);
    Ok((page, lines, end))
}
