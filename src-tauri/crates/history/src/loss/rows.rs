//! Whether a SQLite database has lost its rows. It is untrusted, so a copy is only counted.

use std::{
    collections::HashMap,
    fs::File,
    time::{Duration, Instant},
};

use pidesk_workspace::database::JOURNAL_SUFFIXES;
use rusqlite::{Connection, config::DbConfig};

use crate::{database::Family, manifest::View, objects::Objects};

/// A smaller table that loses most of its rows is ordinary upkeep, unless it is most of the database.
const NOTABLE_ROWS: u64 = 10;
const PATIENCE: Duration = Duration::from_secs(30);

/// For each table.
pub(super) struct Rows(HashMap<String, u64>);

impl Rows {
    /// `None` if it is not there, or cannot be read as a database.
    pub fn count(objects: &Objects, tree: &View, family: &Family) -> Option<Self> {
        let folder = tempfile::tempdir().ok()?;
        tree.get(&family.database)?.object()?;
        for (member, suffix) in family.members().zip([""].into_iter().chain(JOURNAL_SUFFIXES)) {
            if let Some(node) = tree.get(&member) {
                let mut copy = File::create(folder.path().join(format!("db{suffix}"))).ok()?;
                objects.copy_to(node.object()?, &mut copy).ok()?;
            }
        }
        let db = Connection::open(folder.path().join("db")).ok()?;
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true).ok()?;
        db.execute_batch(
            "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; PRAGMA query_only = ON",
        )
        .ok()?;
        // Views and virtual tables, which could run for ever, have no pages of their own.
        let tables = r"SELECT name FROM sqlite_schema
            WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite\_%' ESCAPE '\'";
        let (mut tables, started) = (db.prepare(tables).ok()?, Instant::now());
        let counts = tables.query_map([], |row| row.get(0)).ok()?.map(|name| {
            let name: String = name.ok().filter(|_| started.elapsed() < PATIENCE)?;
            let count = format!("SELECT count(*) FROM \"{}\"", name.replace('"', "\"\""));
            Some((name, db.query_row(&count, [], |row| row.get(0)).ok()?))
        });
        counts.collect::<Option<_>>().map(Self)
    }

    pub fn total(&self) -> u64 {
        self.0.values().sum()
    }

    /// Rows that other tables gained are taken to have moved there, as in a migration.
    pub fn are_mostly_gone_in(&self, after: &Self) -> bool {
        let count = |rows: &Self, table| rows.0.get(table).copied().unwrap_or(0);
        let gained: u64 =
            after.0.iter().map(|(table, now)| now.saturating_sub(count(self, table))).sum();
        let is_notable = |before: u64| before >= NOTABLE_ROWS || before * 2 > self.total();
        after.total() * 2 < self.total()
            || (self.0.iter()).any(|(table, &before)| {
                is_notable(before) && (count(after, table) + gained) * 2 < before
            })
    }

    /// Only the person's tables count, and only with the rows that they came with.
    pub fn within(mut self, original: &Self) -> Self {
        self.0
            .iter_mut()
            .for_each(|(table, rows)| *rows = original.0.get(table).map_or(0, |it| *it.min(rows)));
        self
    }
}
