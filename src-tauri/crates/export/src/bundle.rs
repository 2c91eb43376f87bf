//! The audit bundle: every export in one zip, with checksums that `sha256sum -c` reads.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::{self, BufReader, BufWriter, Read, Write},
};

use digest_io::HashWriter;
use pidesk_protocol::session::Verified;
use pidesk_record::entry::Seq;
use pidesk_store::Store;
use pidesk_table::Reader;
use sha2::Sha256;
use zip::{DateTime, ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{
    ExportError, Record, Result,
    chain::{Append, replay},
    jsonl,
    lines::lines,
    logs::{self, Logged, gate_header, gate_log},
    report,
};

const REPORT: &str = "report.html";
const TRANSCRIPT: &str = "transcript.jsonl";
const GATE_CSV: &str = "gate-log.csv";
const GATE_JSONL: &str = "gate-log.jsonl";
const LEDGER_CSV: &str = "ledger.csv";
const LEDGER_JSONL: &str = "ledger.jsonl";
const PATCH: &str = "changes.patch";
const CHECKSUMS: &str = "SHA256SUMS";
const MAX_MEMBERS: usize = 200_000;

pub(crate) fn write(record: &Record, out: &mut dyn Write) -> Result<()> {
    let patch = record.patch()?;
    let options = SimpleFileOptions::default().large_file(true).last_modified_time(now());
    let (mut zip, mut checksums) = (ZipWriter::new_stream(out), String::new());
    let mut add = |name: &str, fill: &dyn Fn(&mut dyn Write) -> Result<()>| -> Result<()> {
        zip.start_file(name, options).map_err(io::Error::from)?;
        let mut member = BufWriter::new(HashWriter::<Sha256, _>::new(&mut zip));
        fill(&mut member)?;
        let hashing = member.into_inner().map_err(|error| error.into_error())?;
        checksums += &format!("{}  {name}\n", hex::encode(hashing.finalize()));
        Ok(())
    };
    add(REPORT, &|out| report::write_html_with(record, &patch, out))?;
    add(TRANSCRIPT, &|out| jsonl::write(record, out))?;
    add(GATE_CSV, &|out| logs::write_gate_csv(&record.store, out))?;
    add(GATE_JSONL, &|out| logs::write_gate_jsonl(&record.store, out))?;
    add(LEDGER_CSV, &|out| logs::write_ledger_csv(&record.store, out))?;
    add(LEDGER_JSONL, &|out| logs::write_ledger_jsonl(&record.store, out))?;
    add(PATCH, &|out| Ok(io::copy(&mut patch.read_from_start()?, out).map(drop)?))?;
    let mut names = BTreeSet::new();
    for end in record.of_kind("turn_end") {
        let end = end?.seq;
        for file in record.files.of_answer(end)?.made() {
            let name = member_name(end, &file.path);
            if let Some(content) = record.files.open(file).filter(|_| names.insert(name.clone())) {
                add(&name, &|out| Ok(io::copy(&mut &content, out).map(drop)?))?;
            }
        }
    }
    zip.start_file(CHECKSUMS, options).map_err(io::Error::from)?;
    zip.write_all(checksums.as_bytes())?;
    Ok(zip.finish().map(drop).map_err(io::Error::from)?)
}

/// One that stays in its folder when it is unpacked, and on one line of the checksums.
fn member_name(end: Seq, path: &str) -> String {
    let path = path.replace(|c: char| c.is_control() || "\\:".contains(c), "_");
    let names: Vec<_> = path.split('/').filter(|name| !["", ".", ".."].contains(name)).collect();
    format!("files/{end}/{}", names.join("/"))
}

/// Zip has no time zones, and its readers take this for local time.
fn now() -> DateTime {
    let now = jiff::ZonedDateTime::now();
    let [month, day, hour, minute] =
        [now.month(), now.day(), now.hour(), now.minute()].map(i8::unsigned_abs);
    DateTime::from_date_and_time(now.year().unsigned_abs(), month, day, hour, minute, 0)
        .unwrap_or_default()
}

/// A bundle from anywhere. Members are only read as streams, and never unpacked.
pub(crate) struct Bundle(ZipArchive<BufReader<File>>);

impl Bundle {
    pub fn open(file: BufReader<File>) -> Result<Self> {
        let zip = ZipArchive::new(file)
            .map_err(|error| ExportError::invalid(format!("it is damaged or cut off ({error})")))?;
        if zip.len() > MAX_MEMBERS {
            return Err(ExportError::invalid("it has too many files to be an audit bundle"));
        }
        if zip.has_duplicate_names() {
            return Err(ExportError::invalid("it has two files of one name"));
        }
        Ok(Self(zip))
    }

    /// Besides the chain and the checksums, checks that the gate log is the one that the entries give.
    pub fn verify(mut self, kept_head: Option<&str>) -> Result<Verified> {
        let scratch = Store::scratch()?;
        let verified = scratch
            .try_commit(|commit| self.replay(kept_head, &mut |line| commit.copy_line(line)))?;
        self.check_gate_jsonl(&scratch).map_err(|error| error.within(GATE_JSONL))?;
        self.check_gate_csv(&scratch).map_err(|error| error.within(GATE_CSV))?;
        Ok(Verified { checksums: Some(self.check_checksums()?), ..verified })
    }

    pub fn replay(&mut self, kept_head: Option<&str>, append: Append) -> Result<Verified> {
        let member = self.member(TRANSCRIPT);
        member
            .and_then(|member| replay(lines(member), kept_head, append))
            .map_err(|error| error.within(TRANSCRIPT))
    }

    fn check_gate_jsonl(&mut self, store: &Store) -> Result<()> {
        let mut expected = gate_log(store);
        for line in lines(self.member(GATE_JSONL)?) {
            let line = line?;
            let row = serde_json::from_str::<Logged>(&line.text).ok();
            if row.is_none() || row != expected.next().transpose()? {
                return Err(line.fault("it differs from the transcript"));
            }
        }
        none_left(expected)
    }

    fn check_gate_csv(&mut self, store: &Store) -> Result<()> {
        // No row of ours comes near this, and it bounds what one row of theirs can take.
        const ROW_BYTES: u64 = 8 << 20;
        let mut expected = gate_log(store);
        let mut sheet = Reader::new(self.member(GATE_CSV)?.take(ROW_BYTES), b',');
        let mut next_row = || {
            sheet.source_mut().set_limit(ROW_BYTES);
            sheet.next().transpose().map_err(ExportError::invalid)
        };
        let Some(header) = next_row()? else { return none_left(expected) };
        let columns = gate_header(store)?;
        for number in 2_u64.. {
            let Some(cells) = next_row()? else { break };
            let agrees = |row: Logged| {
                cells.width() == header.width()
                    && columns.iter().enumerate().all(|(at, name)| {
                        header.get(at) == Some(name)
                            && cells.get(at) == Some(&row.cell(name).into_text())
                    })
            };
            if !expected.next().transpose()?.is_some_and(agrees) {
                return Err(ExportError::invalid(format!(
                    "row {number} differs from the transcript"
                )));
            }
        }
        none_left(expected)
    }

    /// Returns the hash of the list itself.
    fn check_checksums(&mut self) -> Result<String> {
        let mut listed = self.listed_checksums().map_err(|error| error.within(CHECKSUMS))?;
        let names: std::result::Result<BTreeSet<_>, _> =
            self.0.file_names().map(|name| name.map(|name| name.into_owned())).collect();
        let mut names = names.map_err(ExportError::invalid)?;
        let wanted =
            [REPORT, PATCH, TRANSCRIPT, GATE_CSV, GATE_JSONL, LEDGER_CSV, LEDGER_JSONL].into_iter();
        if let Some(name) =
            wanted.chain(listed.keys().map(String::as_str)).find(|wanted| !names.contains(*wanted))
        {
            return Err(ExportError::invalid(format!("{name} is missing")));
        }
        // Other programs list folders too, when they pack the bundle again.
        names.retain(|name| name != CHECKSUMS && !name.ends_with('/'));
        for name in names {
            let Some(checksum) = listed.remove(&name) else {
                return Err(ExportError::invalid(format!(
                    "{name} was added: {CHECKSUMS} lacks it"
                )));
            };
            if self.checksum(&name)? != checksum {
                return Err(ExportError::invalid(format!(
                    "{name} was edited: its checksum differs"
                )));
            }
        }
        self.checksum(CHECKSUMS)
    }

    fn listed_checksums(&mut self) -> Result<BTreeMap<String, String>> {
        let listed = lines(self.member(CHECKSUMS)?).take(MAX_MEMBERS).map(|line| {
            let line = line?;
            let parts = line.text.split_once("  ");
            let (checksum, name) = parts.ok_or_else(|| line.fault("it is not a checksum"))?;
            Ok((name.to_owned(), checksum.to_owned()))
        });
        listed.collect()
    }

    fn checksum(&mut self, name: &str) -> Result<String> {
        let mut hashing = HashWriter::<Sha256, _>::new(io::sink());
        self.member(name)
            .and_then(|mut member| {
                io::copy(&mut member, &mut hashing).map_err(ExportError::invalid)
            })
            .map_err(|error| error.within(name))?;
        Ok(hex::encode(hashing.finalize()))
    }

    fn member(&mut self, name: &str) -> Result<impl Read> {
        let member = self.0.by_name(name).map_err(ExportError::invalid)?;
        // The stated size may be a lie.
        let size = member.size();
        Ok(member.take(size))
    }
}

fn none_left(mut expected: impl Iterator<Item = Result<Logged>>) -> Result<()> {
    match expected.next().transpose()? {
        Some(row) => {
            Err(ExportError::invalid(format!("the check at entry {} is missing", row.seq())))
        }
        None => Ok(()),
    }
}
