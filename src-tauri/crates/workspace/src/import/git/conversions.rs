//! Keeps git in the sandbox from writing a file of the project in another form than it came in.
//!
//! The person's filters cannot run there, so `filter.sh` stands in for each, and is given the real
//! content of the files. Git's default line end is the one that most files have, and attributes
//! pin the others to their own.

use std::{
    collections::BTreeMap,
    fs::{File, Metadata},
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use bstr::{BStr, BString, ByteSlice};
use cap_std::fs::Dir;
use digest_io::IoWrapper;
use gix::{ObjectId, attrs::State, index::entry::Stat};
use pidesk_confined::open_regular;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

use super::{
    Repository,
    attributes::{Attributes, Lookup},
    config::Config,
    pins::{self, Ends, Pinned},
};
use crate::{
    error::{At, Result},
    import::transfer::Transfer,
    names::spelled_by_git,
};

/// In the sandbox's `.git`, like the next two, which the script explains.
pub(super) const FILTER_SCRIPT: &str = "pidesk/filter.sh";
const REAL: &str = "pidesk/real";
const EDITED: &str = "pidesk/edited";
pub(super) const LFS_OBJECTS: &str = "lfs/objects";
/// From the Git LFS specification.
pub(super) const MAX_POINTER_BYTES: u64 = 1024;
/// No attribute can describe a file that has both line ends, so it gets a filter.
const MIXED_FILTER: &str = "pidesk-mixed-line-ends";

/// What a filter stores in git.
#[derive(Clone, Copy, Debug)]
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

/// What git does to the files that are copied.
#[derive(Debug)]
pub(super) struct Conversions {
    /// Empty if it converts none.
    files: Vec<Converted>,
    /// Whether `core.autocrlf` is on, in either form.
    is_automatic: bool,
    /// The default where the files do not decide it.
    prefers_crlf: bool,
    ignores_case: bool,
}

#[derive(Debug)]
struct Converted {
    /// From the repository's top.
    path: PathBuf,
    indexed: Option<(ObjectId, Stat)>,
    checkout: Checkout,
    filter: Option<Filter>,
}

/// The line ends that the person's attributes give a file.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Checkout {
    Default,
    Fixed(Ends),
}

#[derive(Debug)]
struct Filter {
    stored: Stored,
    /// Its name, if the file that gives it is not copied.
    unnamed: Option<BString>,
    lfs_object: Option<String>,
    is_in_lfs_store: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum LineEnds {
    Lf,
    Crlf,
    Mixed,
}

/// `files` are those that the import copies, sorted, from the repository's top.
pub(super) fn find(repository: &Repository, files: &[&Path]) -> Result<Conversions> {
    let (config, store) = (&repository.config, repository.store.to_thread_local());
    let (mut lookup, filters) = (Lookup::new(repository)?, filters(config));
    let is_automatic = config.is_true("core.autocrlf") || config.is("core.autocrlf", "input");
    let is_left_out = |source: &Path| {
        let path = source.strip_prefix(&repository.top).unwrap_or(source);
        let found = files.binary_search_by_key(&path.as_os_str(), |file| file.as_os_str());
        source.ends_with(".gitattributes") && found.is_err()
    };
    let mut converted = Vec::new();
    for path in files {
        let spelled = spelled_by_git(path);
        let Attributes { text, eol, filter, filter_source } = lookup.of(&spelled)?;
        let checkout = match (text, eol.as_ref().as_bstr().map(|it| it.as_bytes())) {
            (State::Unset, _) => Checkout::Fixed(Ends::AsStored),
            (_, Some(b"crlf")) => Checkout::Fixed(Ends::Crlf),
            (_, Some(b"lf")) => Checkout::Fixed(Ends::Lf),
            (State::Unspecified, _) if !is_automatic => Checkout::Fixed(Ends::AsStored),
            _ => Checkout::Default,
        };
        let indexed = repository.index.entry_by_path(&spelled).map(|it| (it.id, it.stat));
        let filter = filter.and_then(|name| {
            let stored = *filters.get(&name)?;
            let lfs_object = indexed.and_then(|(id, _)| lfs_object(&store, id));
            Some(Filter {
                stored,
                unnamed: filter_source.is_some_and(|source| is_left_out(&source)).then_some(name),
                is_in_lfs_store: lfs_object.iter().any(|it| repository.shared(it).is_file()),
                lfs_object,
            })
        });
        converted.push(Converted { path: path.into(), indexed, checkout, filter });
    }
    if converted.iter().all(Converted::is_left_alone) {
        converted = Vec::new();
    }
    Ok(Conversions {
        files: converted,
        is_automatic,
        prefers_crlf: config.checks_out_crlf(),
        ignores_case: config.ignores_case(),
    })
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

/// What to add to two files of the sandbox's `.git`.
pub(super) struct Protection {
    pub config: String,
    pub attributes: Vec<u8>,
}

impl Conversions {
    /// The size of each second copy that will be made, as far as that is known beforehand.
    pub fn stored_sizes(&self) -> impl Iterator<Item = u64> {
        let is_stored = |file: &&Converted| file.filter.iter().any(|it| !it.is_in_lfs_store);
        self.files.iter().filter(is_stored).filter_map(|file| Some(file.indexed?.1.size.into()))
    }

    /// Whether the stand-in could be asked for a version that it does not have.
    pub fn may_fail(&self) -> bool {
        let mut filters = self.files.iter().filter_map(|file| file.filter.as_ref());
        filters.any(|filter| !matches!(filter.stored, Stored::Content))
    }

    /// What the person's git last saw of each filtered file, which decides what can be stored.
    pub fn last_seen(&self) -> impl Iterator<Item = Stat> {
        self.files.iter().filter(|it| it.filter.is_some()).filter_map(|it| Some(it.indexed?.1))
    }

    /// Stores in `git` what the stand-in needs of the files under `top`.
    pub fn protect(&self, top: &Dir, git: &Dir, transfer: &Transfer) -> Result<Protection> {
        let found = self.files.par_iter().map(|file| {
            transfer.check_cancel()?;
            let found = file.protect(top, git, transfer);
            transfer.check_cancel()?;
            Ok((file, spelled_by_git(&file.path), found.at(file.path.display())?))
        });
        let found: Vec<_> = found.collect::<Result<_>>()?;
        let count = |ends| {
            let by_default = found.iter().filter(|(file, ..)| file.checkout == Checkout::Default);
            by_default.filter(|(.., found)| *found == Some(ends)).count()
        };
        let is_crlf = count(LineEnds::Crlf) + usize::from(self.prefers_crlf) > count(LineEnds::Lf);
        let (default, eol, automatic) =
            if is_crlf { (Ends::Crlf, "crlf", "true") } else { (Ends::Lf, "lf", "input") };
        let autocrlf = if self.is_automatic { automatic } else { "false" };

        let (mut pinned, mut filters) = (Vec::new(), Vec::new());
        for (file, path, found) in &found {
            let given = if let Checkout::Fixed(ends) = file.checkout { ends } else { default };
            let wanted = match found {
                Some(LineEnds::Lf) => Ends::Lf,
                Some(LineEnds::Crlf) => Ends::Crlf,
                None if file.filter.is_none() && given != Ends::AsStored => continue,
                // The stand-in knows a blob by its exact bytes.
                None | Some(LineEnds::Mixed) => Ends::AsStored,
            };
            pinned.push(Pinned { path, given, wanted });
            let unnamed = file.filter.as_ref().and_then(|it| Some(it.unnamed.as_ref()?.as_bstr()));
            let mixed = (*found == Some(LineEnds::Mixed)).then_some(MIXED_FILTER.into());
            if let Some(name) = unnamed.or(mixed) {
                filters.extend(pins::for_file(path, &format!("filter={name}")));
            }
        }
        Ok(Protection {
            config: format!("[core]\n\tautocrlf = {autocrlf}\n\teol = {eol}\n"),
            attributes: [pins::line_ends(pinned, self.ignores_case), filters].concat(),
        })
    }
}

impl Converted {
    fn is_left_alone(&self) -> bool {
        self.filter.is_none() && self.checkout == Checkout::Fixed(Ends::AsStored)
    }

    /// Returns the line ends that it has, if git would convert them.
    fn protect(&self, top: &Dir, git: &Dir, transfer: &Transfer) -> io::Result<Option<LineEnds>> {
        if self.is_left_alone() {
            return Ok(None);
        }
        // One that could not be copied is in the report already.
        let Ok((file, metadata)) = open_regular(top, &self.path) else { return Ok(None) };
        let Some(filter) = &self.filter else {
            let found = line_ends(&file)?;
            if found == Some(LineEnds::Mixed) {
                self.store(self.unchanged_blob(&metadata), top, git, transfer)?;
            }
            return Ok(found);
        };
        let blob = match (self.unchanged_blob(&metadata), &filter.lfs_object) {
            (None, Some(object)) if object.ends_with(&sha256(&file)?) => {
                self.indexed.map(|it| it.0)
            }
            (blob, _) => blob,
        };
        if !filter.is_in_lfs_store || blob.is_none() {
            self.store(blob, top, git, transfer)?;
        }
        Ok(None)
    }

    fn store(
        &self,
        blob: Option<ObjectId>,
        top: &Dir,
        git: &Dir,
        transfer: &Transfer,
    ) -> io::Result<()> {
        let (file, metadata) = open_regular(top, &self.path)?;
        let place = match blob {
            Some(id) => Path::new(REAL).join(id.to_string()),
            None if self.indexed.is_some() => Path::new(EDITED).join(&self.path),
            None => return Ok(()),
        };
        git.create_dir_all(place.parent().unwrap_or(&place))?;
        match transfer.create_copy(&file, &metadata, git, &place) {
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

fn sha256(mut file: &File) -> io::Result<String> {
    let mut hashing = IoWrapper(Sha256::new());
    io::copy(&mut file, &mut hashing)?;
    Ok(hex::encode(hashing.0.finalize()))
}
