//! A SQLite database and its journals are one thing: either alone has wrong rows.
//!
//! A copy takes no lock and never opens the database as one, since that would write to the
//! original. It is what a crash would have left at one moment, from which SQLite recovers.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::{Path, PathBuf},
    thread,
    time::{Duration, SystemTime},
};

use cap_std::fs::Dir;
use pidesk_confined::open_regular;

use crate::{
    Cancel,
    error::{At, Error, Result, check_cancel},
    files::StagedFile,
    import::transfer::Transfer,
    names::show_path,
};

/// What follows a database's name in the names of the files that hold part of its content.
pub const JOURNAL_SUFFIXES: [&str; 2] = ["-wal", "-journal"];
/// The same for the memory that its connections share. SQLite rebuilds it, so it is never copied.
pub const SHARED_MEMORY_SUFFIX: &str = "-shm";

/// What a database begins with.
pub const MAGIC: &[u8] = b"SQLite format 3\0";
const SMALLEST_PAGE_BYTES: u64 = 512;
/// Holds a counter of the transactions that went through a rollback journal.
const HEADER_BYTES: u64 = 100;
/// Holds random numbers, which are drawn again whenever a journal starts over.
const JOURNAL_HEADER_BYTES: u64 = 32;
const ATTEMPTS: u32 = 20;
const PAUSE: Duration = Duration::from_millis(25);

fn with_suffix(database: &Path, suffix: &str) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// By its content.
pub(crate) fn is_database(dir: &Dir, path: &Path) -> bool {
    open_regular(dir, path).is_ok_and(|(file, found)| has_header(&file, found.len()))
}

/// The journals that `path` has now, if it is a database.
pub fn journals(dir: &Dir, path: &Path) -> Vec<PathBuf> {
    let present = journal_paths(path).into_iter().filter(|journal| dir.is_file(journal));
    present.filter(|_| is_database(dir, path)).collect()
}

/// The database that `path` is a journal or the shared memory of.
pub(crate) fn owner(dir: &Dir, path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.as_encoded_bytes();
    let mut suffixes = JOURNAL_SUFFIXES.iter().chain([&SHARED_MEMORY_SUFFIX]);
    let stem = suffixes.find_map(|suffix| name.strip_suffix(suffix.as_bytes()))?;
    let database = path.with_file_name(bstr::ByteSlice::to_os_str(stem).ok()?);
    is_database(dir, &database).then_some(database)
}

/// Leaves `file` at its start.
pub(crate) fn has_header(mut file: &File, bytes: u64) -> bool {
    let is_whole_pages = bytes > 0 && bytes.is_multiple_of(SMALLEST_PAGE_BYTES);
    is_whole_pages
        && head(file, MAGIC.len() as u64)
            .and_then(|head| file.rewind().map(|()| head == MAGIC))
            .unwrap_or(false)
}

/// A journal that SQLite would play into any database put at `path`.
pub(crate) fn journal_in_the_way(dir: &Dir, path: &Path) -> Option<PathBuf> {
    journal_paths(path).into_iter().find(|journal| dir.symlink_metadata(journal).is_ok())
}

fn journal_paths(database: &Path) -> [PathBuf; 2] {
    JOURNAL_SUFFIXES.map(|suffix| with_suffix(database, suffix))
}

fn head(file: &File, bytes: u64) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    file.take(bytes).read_to_end(&mut head).map(|_| head)
}

/// A database and its journals, under temporary names.
pub(crate) struct Snapshot<'a> {
    into: &'a Dir,
    /// Each with its suffix, the database first.
    files: Vec<(&'static str, StagedFile<'a>)>,
}

impl<'a> Snapshot<'a> {
    /// Holds every row committed before the call, though a program may be writing.
    pub fn take(from: &Dir, path: &Path, into: &'a Dir, cancel: &Cancel) -> Result<Self> {
        for _ in 0..ATTEMPTS {
            let before = Generation::of(from, path)?;
            let snapshot = Self::copy(from, path, into, cancel)?;
            if Generation::of(from, path)? == before {
                return Ok(snapshot);
            }
            thread::sleep(PAUSE);
        }
        Err(Error::Invalid(format!(
            "the database {} kept changing while it was copied. Stop the program that writes to \
             it, and try again",
            show_path(path)
        )))
    }

    /// The database goes first, so that its journal covers whatever is written to it meanwhile.
    fn copy(from: &Dir, path: &Path, into: &'a Dir, cancel: &Cancel) -> Result<Self> {
        // An attempt may be dropped, so it is no progress yet.
        let transfer = Transfer::new(&Default::default(), &|_| {}, cancel);
        let mut files = Vec::new();
        for suffix in [""].into_iter().chain(JOURNAL_SUFFIXES) {
            let path = with_suffix(path, suffix);
            let (source, metadata) = match open_regular(from, &path).at(show_path(&path)) {
                Err(Error::NotFound(_)) if !suffix.is_empty() => continue,
                opened => opened?,
            };
            let staged = StagedFile::create(into).at(show_path(&path))?;
            let filled = transfer.fill(&source, &metadata, &staged.file);
            check_cancel(cancel)?;
            filled.and_then(|()| staged.file.sync_all()).at(show_path(&path))?;
            files.push((suffix, staged));
        }
        Ok(Self { into, files })
    }

    /// Replaces any file at `path`, unless it has a journal.
    pub fn place(self, path: &Path, transfer: &Transfer) -> Result<()> {
        let shown = show_path(path);
        check_no_journal(self.into, path)?;
        for (suffix, staged) in self.files {
            let bytes = staged.file.metadata().at(&shown)?.len();
            staged.commit(with_suffix(path, suffix)).at(&shown)?;
            transfer.advance(1, bytes);
        }
        Ok(())
    }
}

/// For the place that a database is to go to.
pub(crate) fn check_no_journal(dir: &Dir, path: &Path) -> Result<()> {
    let Some(journal) = journal_in_the_way(dir, path) else { return Ok(()) };
    Err(Error::Invalid(format!(
        "the database {} cannot be put beside {}, the journal of another",
        show_path(path),
        show_path(&journal)
    )))
}

/// What must be the same before and after a copy.
#[derive(PartialEq)]
enum Generation {
    /// Until a write-ahead log starts over it only grows, and it has every page that is written
    /// to the database. So commits may go on.
    Logged {
        log_header: Vec<u8>,
    },
    Plain {
        header: Vec<u8>,
        bytes: u64,
        modified: SystemTime,
        journal_header: Vec<u8>,
    },
}

impl Generation {
    fn of(dir: &Dir, path: &Path) -> Result<Self> {
        let [log_header, journal_header] = journal_paths(path).map(|journal| {
            match open_regular(dir, &journal) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
                opened => opened.and_then(|(file, _)| head(&file, JOURNAL_HEADER_BYTES)),
            }
            .at(show_path(&journal))
        });
        let (log_header, journal_header) = (log_header?, journal_header?);
        if !log_header.is_empty() {
            return Ok(Self::Logged { log_header });
        }
        let plain = open_regular(dir, path).and_then(|(file, found)| {
            let (header, modified) = (head(&file, HEADER_BYTES)?, found.modified()?);
            Ok(Self::Plain { header, bytes: found.len(), modified, journal_header })
        });
        plain.at(show_path(path))
    }
}
