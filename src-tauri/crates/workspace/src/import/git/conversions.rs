//! Keeps git in the sandbox from writing a file of the project in another form than it came in.
//!
//! The person's filters cannot run there, so `filter.sh` stands in for each, and is given the real
//! content of the files. Line ends follow the person's settings, except for a file that has other
//! ones than a checkout would give it: an attribute pins that file to its own.

use std::{
    collections::BTreeMap,
    fs::{File, Metadata},
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use bstr::{BStr, BString, ByteSlice};
use cap_std::fs::Dir;
use gix::{ObjectId, attrs::State, index::entry::Stat};
use rayon::prelude::*;

use super::{
    Repository,
    attributes::{Attributes, Lookup},
    config::Config,
    spelled_by_git,
};
use crate::{
    error::{At, Result},
    files::open_regular,
    import::transfer::Transfer,
    rules::GIT,
};

/// In the sandbox's `.git`, like the next two, which the script explains.
pub(super) const FILTER_SCRIPT: &str = "pidesk/filter.sh";
const REAL: &str = "pidesk/real";
const EDITED: &str = "pidesk/edited";
pub(super) const LFS_OBJECTS: &str = "lfs/objects";
/// From the Git LFS specification.
const MAX_POINTER_BYTES: u64 = 1024;
/// No attribute can describe a file that has both line ends, so it gets a filter.
const MIXED_FILTER: &str = "pidesk-mixed-line-ends";

/// What a filter stores in git.
#[derive(Clone, Copy)]
pub(super) enum Stored {
    /// What a checkout gives as it is.
    Content,
    LfsPointer,
    Unknown,
}

impl Stored {
    /// As `filter.sh` takes it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Content => "content",
            Self::LfsPointer => "pointer",
            Self::Unknown => "unknown",
        }
    }
}

pub(super) fn filters(config: &Config) -> BTreeMap<BString, Stored> {
    let stored = |name: &BStr| {
        let command =
            |key| config.0.string_by("filter", Some(name), key).filter(|it| !it.is_empty());
        match (command("process"), command("smudge"), command("clean")) {
            (None, None, None) => None,
            _ if name == "lfs" => Some(Stored::LfsPointer),
            (None, smudge, _) if smudge.as_ref().is_none_or(|it| it == "cat") => {
                Some(Stored::Content)
            }
            _ => Some(Stored::Unknown),
        }
    };
    let sections = config.0.sections_by_name("filter").into_iter().flatten();
    let names = sections.filter_map(|section| section.header().subsection_name());
    let configured = names.filter_map(|name| Some((name.into(), stored(name)?)));
    configured.chain([(MIXED_FILTER.into(), Stored::Content)]).collect()
}

/// A file of the project that git converts.
#[derive(Debug)]
pub(super) struct Converted {
    /// From the repository's top.
    path: PathBuf,
    indexed: Option<(ObjectId, Stat)>,
    how: Conversion,
}

#[derive(Debug)]
enum Conversion {
    Filter { pins: String, is_in_lfs_store: bool },
    LineEnds { checked_out: LineEnds },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum LineEnds {
    Lf,
    Crlf,
    Mixed,
}

/// `files` are those that the import copies, sorted, from the repository's top.
pub(super) fn find(repository: &Repository, files: &[&Path]) -> Result<Vec<Converted>> {
    let (config, store) = (&repository.config, repository.store.to_thread_local());
    let (mut lookup, filters) = (Lookup::new(repository)?, filters(config));
    let is_automatic = config.is_true("core.autocrlf") || config.is("core.autocrlf", "input");
    let by_default = if config.checks_out_crlf() { LineEnds::Crlf } else { LineEnds::Lf };
    let is_left_out = |source: &Path| {
        let path = source.strip_prefix(&repository.top).unwrap_or(source);
        let found = files.binary_search_by_key(&path.as_os_str(), |file| file.as_os_str());
        source.ends_with(".gitattributes") && found.is_err()
    };
    let mut converted = Vec::new();
    for path in files {
        let spelled = spelled_by_git(path);
        let Attributes { text, eol, filter, filter_source } = lookup.of(&spelled)?;
        let checked_out = match (text, eol.as_ref().as_bstr().map(|it| it.as_bytes())) {
            (State::Unset, _) => None,
            (_, Some(b"crlf")) => Some(LineEnds::Crlf),
            (_, Some(b"lf")) => Some(LineEnds::Lf),
            (State::Unspecified, _) if !is_automatic => None,
            _ => Some(by_default),
        };
        let indexed = || repository.index.entry_by_path(&spelled).map(|it| (it.id, it.stat));
        let how = match (filter.filter(|name| filters.contains_key(name)), checked_out) {
            (Some(name), _) => {
                // The stand-in knows a blob by its exact bytes.
                let mut pins = checked_out.map_or(String::new(), |_| " -text".into());
                if filter_source.is_some_and(|source| is_left_out(&source)) {
                    pins += &format!(" filter={name}");
                }
                let object = indexed().and_then(|(id, _)| lfs_object(&store, id));
                let is_in_lfs_store = object.is_some_and(|it| repository.shared(&it).is_file());
                Conversion::Filter { pins, is_in_lfs_store }
            }
            (None, Some(checked_out)) => Conversion::LineEnds { checked_out },
            (None, None) => continue,
        };
        converted.push(Converted { path: path.into(), indexed: indexed(), how });
    }
    Ok(converted)
}

/// Where Git LFS keeps what a blob points at.
fn lfs_object(repository: &gix::Repository, id: ObjectId) -> Option<String> {
    repository.find_header(id).ok().filter(|header| header.size() < MAX_POINTER_BYTES)?;
    let blob = repository.find_blob(id).ok()?;
    let name = blob
        .data
        .split_str("\n")
        .find_map(|line| line.strip_prefix(b"oid sha256:"))?
        .to_str()
        .ok()?;
    Some(format!("{LFS_OBJECTS}/{}/{}/{name}", name.get(..2)?, name.get(2..4)?))
}

/// Stores what the stand-in needs of the files under `top`, a copy's, and returns the pins.
pub(super) fn protect(files: &[Converted], top: &Dir, transfer: &Transfer) -> Result<Vec<u8>> {
    let pins = files.par_iter().map(|file| {
        transfer.check_cancel()?;
        let pins = file.protect(top, transfer);
        transfer.check_cancel()?;
        let pins = pins.at(file.path.display())?;
        Ok(if pins.is_empty() { Vec::new() } else { pin(&file.path, pins) })
    });
    Ok(pins.collect::<Result<Vec<_>>>()?.concat())
}

impl Converted {
    /// The size of the second copy that will be made, as far as that is known beforehand.
    pub fn stored_bytes(&self) -> Option<u64> {
        let is_stored = matches!(self.how, Conversion::Filter { is_in_lfs_store: false, .. });
        self.indexed.filter(|_| is_stored).map(|(_, stat)| stat.size.into())
    }

    /// Returns the attributes to pin.
    fn protect(&self, top: &Dir, transfer: &Transfer) -> io::Result<String> {
        // One that could not be copied is in the report already.
        let Ok((file, metadata)) = open_regular(top, &self.path) else { return Ok(String::new()) };
        match &self.how {
            Conversion::Filter { pins, is_in_lfs_store } => {
                if !is_in_lfs_store || self.unchanged_blob(&metadata).is_none() {
                    self.store(top, transfer)?;
                }
                Ok(pins.clone())
            }
            Conversion::LineEnds { checked_out } => {
                Ok(match line_ends(&file)?.filter(|found| found != checked_out) {
                    None => String::new(),
                    Some(LineEnds::Lf) => " text=auto eol=lf".into(),
                    Some(LineEnds::Crlf) => " text=auto eol=crlf".into(),
                    Some(LineEnds::Mixed) => {
                        self.store(top, transfer)?;
                        format!(" -text filter={MIXED_FILTER}")
                    }
                })
            }
        }
    }

    fn store(&self, top: &Dir, transfer: &Transfer) -> io::Result<()> {
        let (file, metadata) = open_regular(top, &self.path)?;
        let place = Path::new(GIT).join(match self.unchanged_blob(&metadata) {
            Some(id) => Path::new(REAL).join(id.to_string()),
            None if self.indexed.is_some() => Path::new(EDITED).join(&self.path),
            None => return Ok(()),
        });
        top.create_dir_all(place.parent().unwrap_or(&place))?;
        match transfer.create_copy(&file, &metadata, top, &place) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            created => created,
        }
    }

    /// The blob that the file stands for, if it has the size and time that git last saw.
    fn unchanged_blob(&self, metadata: &Metadata) -> Option<ObjectId> {
        let (id, Stat { mtime, size, .. }) = self.indexed?;
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        // The index has 32 bits for each, and some builds of git leave the nanoseconds out.
        let is_same = (size, mtime.secs) == (metadata.len() as u32, modified.as_secs() as u32)
            && [0, modified.subsec_nanos()].contains(&mtime.nsecs);
        is_same.then_some(id)
    }
}

/// `None` for a file that is binary or has no line end.
fn line_ends(file: &File) -> io::Result<Option<LineEnds>> {
    let (mut reader, mut found, mut last) = (BufReader::with_capacity(64 * 1024, file), None, 0);
    loop {
        let chunk = reader.fill_buf()?;
        let Some(&end) = chunk.last() else { return Ok(found) };
        if chunk.contains(&0) {
            return Ok(None);
        }
        for at in chunk.find_iter("\n") {
            let before = at.checked_sub(1).map_or(last, |before| chunk[before]);
            let this = if before == b'\r' { LineEnds::Crlf } else { LineEnds::Lf };
            found = Some(if found.is_none_or(|it| it == this) { this } else { LineEnds::Mixed });
        }
        let length = chunk.len();
        reader.consume(length);
        last = end;
    }
}

/// A line of an attributes file that is about this one path.
fn pin(path: &Path, attributes: String) -> Vec<u8> {
    let mut line = b"\"/".to_vec();
    for &byte in spelled_by_git(path).iter() {
        // Escaped once as a pattern, and then again as a quoted string.
        if b"*?[\\".contains(&byte) {
            line.extend(br"\\");
        }
        match byte {
            b'"' | b'\\' | ..b' ' => line.extend(format!("\\{byte:03o}").bytes()),
            _ => line.push(byte),
        }
    }
    [&line, b"\"".as_slice(), attributes.as_bytes(), b"\n"].concat()
}
