//! A SQLite database and its journals, which make sense only together.

use pidesk_confined::RelPath;
use pidesk_workspace::database::{JOURNAL_SUFFIXES, MAGIC, SHARED_MEMORY_SUFFIX};

use crate::{
    error::Result,
    node::{Hash, Node},
    objects::Objects,
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Family {
    pub database: RelPath,
}

impl Family {
    /// The one that `path` belongs to. A database is known by its content, in any of its `versions`.
    pub fn of(
        path: &RelPath,
        objects: &Objects,
        versions: impl Fn(&RelPath) -> Vec<Node>,
    ) -> Result<Option<Self>> {
        let database = database_of_journal(path).unwrap_or_else(|| path.clone());
        Ok(is_database(objects, &versions(&database))?.then_some(Self { database }))
    }

    pub fn members(&self) -> impl Iterator<Item = RelPath> {
        family_suffixes().map(|suffix| self.database.with_suffix(suffix))
    }
}

/// Of the database itself, which has none, and of each journal.
pub(crate) fn family_suffixes() -> impl Iterator<Item = &'static str> {
    [""].into_iter().chain(JOURNAL_SUFFIXES)
}

/// Stands for what one part holds. An empty journal is as good as none, and a mere reader leaves one.
pub(crate) fn rows(part: Option<&Node>) -> Option<Hash> {
    part.filter(|part| part.size() > 0)?.content_hash()
}

/// By its name alone.
pub(crate) fn database_of_journal(path: &RelPath) -> Option<RelPath> {
    JOURNAL_SUFFIXES.iter().find_map(|suffix| path.without_suffix(suffix))
}

/// By its name alone.
pub(crate) fn database_of_shared_memory(path: &RelPath) -> Option<RelPath> {
    path.without_suffix(SHARED_MEMORY_SUFFIX)
}

pub(crate) fn is_database(objects: &Objects, versions: &[Node]) -> Result<bool> {
    for hash in versions.iter().filter_map(Node::object) {
        if objects.start(hash, MAGIC.len())? == MAGIC {
            return Ok(true);
        }
    }
    Ok(false)
}
