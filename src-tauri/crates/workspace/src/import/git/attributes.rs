//! The attributes that change a file on its way in or out of git.

use std::path::PathBuf;

use bstr::{BStr, BString, ByteSlice};
use gix::{
    attrs::{
        Search, State,
        search::{MetadataCollection, Outcome},
    },
    worktree::{Stack, stack},
};

use super::{
    Repository,
    config::{is_switched_on, system_file},
    reading::read_if_present,
};
use crate::error::{At, Result};

/// Where, in the sandbox's `.git`, the system's and the person's own attributes go.
pub(super) const PERSONAL_ATTRIBUTES: &str = "pidesk/attributes";
pub(super) const INFO_ATTRIBUTES: &str = "info/attributes";
const KNOWN: [&str; 9] =
    ["binary", "crlf", "diff", "eol", "filter", "ident", "merge", "text", "working-tree-encoding"];

/// Those of one file.
pub(super) struct Attributes {
    pub text: State,
    pub eol: State,
    pub filter: Option<BString>,
    /// The file that names the filter.
    pub filter_source: Option<PathBuf>,
}

pub(super) struct Lookup {
    stack: Stack,
    outcome: Outcome,
    objects: gix::OdbHandle,
}

impl Lookup {
    pub fn new(repository: &Repository) -> Result<Self> {
        let mut names = MetadataCollection::default();
        let personal = Search::new_globals(personal_files(repository)?, &mut vec![], &mut names);
        let personal = personal.at("git's attributes")?;
        let mut outcome = Outcome::default();
        outcome.initialize_with_selection(&names, ["text", "eol", "filter"]);
        let attributes = stack::state::Attributes::new(
            personal,
            Some(repository.shared(INFO_ATTRIBUTES)),
            stack::state::attributes::Source::WorktreeThenIdMapping,
            names,
        );
        let stack = Stack::from_state_and_ignore_case(
            &repository.top,
            repository.config.ignores_case(),
            stack::State::AttributesStack(attributes),
            &repository.index,
            repository.index.path_backing(),
        );
        Ok(Self { stack, outcome, objects: repository.store.to_thread_local().objects })
    }

    /// Fastest when asked in the order of the paths.
    pub fn of(&mut self, path: &BStr) -> Result<Attributes> {
        let place = self.stack.at_entry(path, None, &self.objects).at(path)?;
        place.matching_attributes(&mut self.outcome);
        let mut found = self.outcome.iter_selected();
        let mut state = || found.next().map_or(State::Unspecified, |it| it.assignment.state.into());
        let (text, eol, filter) = (state(), state(), found.next());
        Ok(Attributes {
            text,
            eol,
            filter: filter.as_ref().and_then(|it| it.assignment.state.as_bstr()).map(Into::into),
            filter_source: filter.and_then(|it| it.location.source).map(Into::into),
        })
    }
}

/// Weakest first.
pub(super) fn personal_files(repository: &Repository) -> Result<Vec<PathBuf>> {
    let system = system_file("gitattributes").filter(|_| !is_switched_on("GIT_ATTR_NOSYSTEM"));
    let own = repository.config.attributes_file(&repository.top)?;
    Ok(system.into_iter().chain(own).filter(|file| file.is_file()).collect())
}

/// The text of [`PERSONAL_ATTRIBUTES`] and of [`INFO_ATTRIBUTES`]. A project could name any file
/// of the person's as one of these, so only lines that mean something to git are kept.
pub(super) fn for_sandbox(repository: &Repository) -> Result<[Vec<u8>; 2]> {
    let personal = personal_files(repository)?;
    let personal: Vec<_> = personal.iter().map(|it| read_if_present(it)).collect::<Result<_>>()?;
    let texts = [personal.join(&b'\n'), read_if_present(&repository.shared(INFO_ATTRIBUTES))?];
    let at_top = read_if_present(&repository.top.join(".gitattributes"))?;
    let words = texts.iter().chain([&at_top]).flat_map(|text| text.fields());
    let macros = words.filter_map(|word| word.strip_prefix(b"[attr]"));
    let known: Vec<_> = macros.chain(KNOWN.map(str::as_bytes)).collect();
    let is_known = |word: &[u8]| {
        let name = word.trim_start_with(|sign| matches!(sign, '-' | '!')).split_str("=").next();
        name.is_some_and(|name| known.contains(&name))
    };
    Ok(texts.each_ref().map(|text| {
        let lines = text.lines().filter(|line| !line.trim_start().starts_with(b"#"));
        let meant = lines.filter(|line| line.fields().skip(1).any(is_known));
        meant.flat_map(|line| [line, b"\n"].concat()).collect()
    }))
}
