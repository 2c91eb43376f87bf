//! What `git add` would store for a file. Of the filters only Git LFS is known well enough to be
//! done here; any other is a program, which the agent may have had a hand in.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use bstr::{BStr, BString, ByteSlice};
use gix::{
    attrs::{
        Search,
        search::{MetadataCollection, Outcome},
    },
    filter::plumbing::{
        Pipeline, eol,
        pipeline::{self, CrlfRoundTripCheck},
    },
    glob::pattern::Case,
};
use pidesk_record::changes::RefusalCause;
use sha2::{Digest, Sha256};

use super::{
    Repository,
    attributes::{INFO_ATTRIBUTES, Lookup, personal_files},
    config::Config,
    conversions::{self, LFS_OBJECTS, MAX_POINTER_BYTES},
    reading::read_if_present,
};
use crate::{
    error::{At, Result},
    names::spelled_by_git,
};

pub const ATTRIBUTES_FILE: &str = ".gitattributes";
const LFS: &str = "lfs";
/// The first line of a pointer, from the Git LFS specification.
const LFS_VERSION: &str = "version https://git-lfs.github.com/spec/v1\n";

/// The attributes files of the project, by their folders.
#[derive(Default)]
pub struct AttributeFiles {
    /// For each folder above a changed file. With no text it was not imported, and is read where it is.
    pub imported: HashMap<PathBuf, Option<Vec<u8>>>,
    /// Those that the commit itself changes.
    pub committed: HashMap<PathBuf, Vec<u8>>,
}

/// One version of a file, as a working tree has it.
pub struct GitFile {
    /// For a link, its target.
    pub bytes: Vec<u8>,
    pub is_link: bool,
    pub is_executable: bool,
}

pub(super) struct Stored {
    pub blob: Vec<u8>,
    /// The SHA-256 of the content that `blob` points to.
    lfs_object: Option<String>,
}

pub(super) struct Cleaner {
    imported: Attributes,
    /// A filter that the person has named since counts too.
    present: Lookup,
    /// And so does one of theirs that the commit names, as in the copy of an encrypted folder.
    committed: Attributes,
    configured: BTreeMap<BString, conversions::Stored>,
    pipeline: Pipeline,
    /// `None` if their Git LFS is set up to do more than the usual.
    lfs_store: Option<PathBuf>,
}

struct Attributes {
    search: Search,
    names: MetadataCollection,
    case: Case,
}

impl Cleaner {
    pub fn new(repository: &Repository, prefix: &Path, files: &AttributeFiles) -> Result<Self> {
        let config = &repository.config;
        let auto_crlf = match (config.is("core.autocrlf", "input"), config.is_true("core.autocrlf"))
        {
            (true, _) => eol::AutoCrlf::Input,
            (false, true) => eol::AutoCrlf::Enabled,
            (false, false) => eol::AutoCrlf::Disabled,
        };
        let ends = if config.checks_out_crlf() { eol::Mode::CrLf } else { eol::Mode::Lf };
        let options = pipeline::Options {
            drivers: Vec::new(),
            eol_config: eol::Configuration { auto_crlf, eol: Some(ends) },
            crlf_roundtrip_check: match config.is_true("core.safecrlf") {
                true => CrlfRoundTripCheck::Fail,
                false => CrlfRoundTripCheck::Skip,
            },
            encodings_with_roundtrip_check: vec!["SHIFT-JIS".into()],
        };
        let committed =
            files.committed.iter().map(|(folder, text)| (folder.clone(), Some(text.clone())));
        let hash = repository.store.to_thread_local().object_hash();
        Ok(Self {
            imported: Attributes::read(repository, prefix, files.imported.clone())?,
            committed: Attributes::read(
                repository,
                prefix,
                files.imported.clone().into_iter().chain(committed),
            )?,
            configured: conversions::filters(config),
            present: Lookup::new(repository)?,
            pipeline: Pipeline::new(Default::default(), hash, options),
            lfs_store: has_usual_lfs(config).then(|| repository.shared("")),
        })
    }

    /// `path` is from the repository's top, and `committed` is what it holds there.
    pub fn clean(
        &mut self,
        path: &Path,
        file: &GitFile,
        committed: Option<&[u8]>,
    ) -> std::result::Result<Stored, RefusalCause> {
        if file.is_link {
            return Ok(Stored { blob: file.bytes.clone(), lfs_object: None });
        }
        let name = spelled_by_git(path);
        let present = self.present.of(&name).map_err(|it| RefusalCause::Failed(it.to_string()))?;
        let added = self.committed.filter(&name).filter(|it| self.configured.contains_key(it));
        let filters: Vec<_> =
            [self.imported.filter(&name), present.filter, added].into_iter().flatten().collect();
        if let Some(other) = filters.iter().find(|it| *it != LFS || self.lfs_store.is_none()) {
            return Err(RefusalCause::Filtered(other.to_string()));
        }
        if !filters.is_empty() {
            return Ok(lfs_pointer(&file.bytes));
        }
        let mut blob = Vec::new();
        let converted = self.pipeline.convert_to_git(
            &file.bytes[..],
            path,
            &mut |name, found| self.imported.find(name, found),
            &mut |buffer| Ok(committed.map(|bytes| bytes.clone_into(buffer))),
        );
        let failed =
            |cause: String| RefusalCause::Failed(format!("git would not store it: {cause}"));
        let read = converted.map_err(|cause| failed(cause.to_string()))?.read_to_end(&mut blob);
        read.map_err(|cause| failed(cause.to_string()))?;
        Ok(Stored { blob, lfs_object: None })
    }

    /// Puts the content where Git LFS looks for it at a checkout or a push.
    pub fn keep_for_lfs(&self, stored: &Stored, content: &[u8]) -> Result<()> {
        let (Some(git), Some(name)) = (&self.lfs_store, &stored.lfs_object) else { return Ok(()) };
        let folder = git.join(LFS_OBJECTS).join(&name[..2]).join(&name[2..4]);
        let write = || -> io::Result<()> {
            fs::create_dir_all(&folder)?;
            let draft = folder.join(format!("{}.tmp", uuid::Uuid::new_v4().simple()));
            let mut file = fs::File::create_new(&draft)?;
            (file.write_all(content).and_then(|()| file.sync_all()))
                .and_then(|()| fs::rename(&draft, folder.join(name)))
                .inspect_err(|_| _ = fs::remove_file(&draft))
        };
        write().at(folder.display())
    }
}

impl Attributes {
    fn read(
        repository: &Repository,
        prefix: &Path,
        files: impl IntoIterator<Item = (PathBuf, Option<Vec<u8>>)>,
    ) -> Result<Self> {
        const WHAT: &str = "git's attributes";
        let (top, mut names) = (&repository.top, MetadataCollection::default());
        let mut search =
            Search::new_globals(personal_files(repository)?, &mut vec![], &mut names).at(WHAT)?;
        // In this order a folder comes after those above it, and so overrides them.
        let mut folders: BTreeMap<_, _> =
            prefix.ancestors().map(|it| (it.to_owned(), None)).collect();
        folders.extend(files.into_iter().map(|(folder, text)| (prefix.join(folder), text)));
        for (folder, text) in folders {
            let file = top.join(&folder).join(ATTRIBUTES_FILE);
            let text = match text {
                Some(text) => text,
                None if file.is_symlink() => continue,
                None => read_if_present(&file)?,
            };
            let is_top = folder.as_os_str().is_empty();
            search.add_patterns_buffer(&text, file, Some(top), &mut names, is_top).at(WHAT)?;
        }
        let own = repository.shared(INFO_ATTRIBUTES);
        search
            .add_patterns_buffer(&read_if_present(&own)?, own, None, &mut names, true)
            .at(WHAT)?;
        let case = if repository.config.ignores_case() { Case::Fold } else { Case::Sensitive };
        Ok(Self { search, names, case })
    }

    fn find(&self, name: &BStr, found: &mut Outcome) {
        found.initialize(&self.names);
        self.search.pattern_matching_relative_path(name, self.case, Some(false), found);
    }

    fn filter(&self, name: &BStr) -> Option<BString> {
        let mut found = Outcome::default();
        found.initialize_with_selection(&self.names, ["filter"]);
        self.find(name, &mut found);
        found.iter_selected().next()?.assignment.state.as_bstr().map(Into::into)
    }
}

fn has_usual_lfs(config: &Config) -> bool {
    let is_usual = |key: &str, commands: &[&str]| {
        config.value(key).is_none_or(|value| commands.iter().any(|usual| value == *usual))
    };
    let sections = config.0.sections_by_name(LFS).into_iter().flatten();
    let mut names = sections.filter_map(|section| section.header().subsection_name());
    is_usual("filter.lfs.clean", &["git-lfs clean -- %f", "git-lfs clean %f", "git lfs clean %f"])
        && is_usual(
            "filter.lfs.process",
            &["git-lfs filter-process", "git-lfs filter-process --skip"],
        )
        && is_usual("lfs.storage", &[])
        && !names.any(|name| name.starts_with_str("extension."))
}

/// An empty file and a pointer stand for themselves.
fn lfs_pointer(content: &[u8]) -> Stored {
    let is_pointer =
        (content.len() as u64) < MAX_POINTER_BYTES && content.starts_with_str(LFS_VERSION);
    if content.is_empty() || is_pointer {
        return Stored { blob: content.to_vec(), lfs_object: None };
    }
    let name = hex::encode(Sha256::digest(content));
    let blob = format!("{LFS_VERSION}oid sha256:{name}\nsize {}\n", content.len()).into_bytes();
    Stored { blob, lfs_object: Some(name) }
}
