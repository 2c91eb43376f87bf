//! Whether a SQLite database has lost its rows. It is untrusted, so only a copy's stored values are read.

use std::{
    collections::HashMap,
    fs::File,
    io::Write,
    time::{Duration, Instant},
};

use rusqlite::{Connection, config::DbConfig, types::ValueRef};

use super::words::{Bag, Reader, Sampling};
use crate::{
    database::{Family, family_suffixes},
    manifest::View,
    node::Hash,
    objects::Objects,
};

/// A smaller table that loses most of its rows is ordinary upkeep, unless it is most of the database.
const NOTABLE_ROWS: u64 = 10;
/// Of a larger database the rows are only counted.
const MAX_COMPARED_BYTES: u64 = 64 << 20;
const KEPT_VALUES: f64 = 0.5;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Table {
    rows: u64,
    /// The words of its values. They may move to other columns or tables.
    values: Bag,
}

pub(super) struct Rows(HashMap<String, Table>);

impl Rows {
    /// `None` if it is not there, or cannot be read as a database. All versions that are to be
    /// compared take the same `usual_bytes`.
    pub fn read(objects: &Objects, tree: &View, family: &Family, usual_bytes: u64) -> Option<Self> {
        let folder = tempfile::tempdir().ok()?;
        tree.get(&family.database)?.object()?;
        for (member, suffix) in family.members().zip(family_suffixes()) {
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
        let (mut tables, deadline) = (db.prepare(tables).ok()?, Instant::now() + PATIENCE);
        let read = tables.query_map([], |row| row.get(0)).ok()?.map(|name| {
            let name: String = name.ok().filter(|_| Instant::now() < deadline)?;
            let rows = db
                .query_row(&format!("SELECT count(*) FROM {}", quoted(&name)), [], |row| row.get(0))
                .ok()?;
            let values = match usual_bytes {
                ..=MAX_COMPARED_BYTES => {
                    values_of(&db, &name, Sampling::for_bytes(usual_bytes), deadline)?
                }
                _ => Bag::default(),
            };
            Some((name, Table { rows, values }))
        });
        read.collect::<Option<_>>().map(Self)
    }

    pub fn total(&self) -> u64 {
        self.0.values().map(|table| table.rows).sum()
    }

    /// Rows that other tables gained are taken to have moved there, as in a migration.
    pub fn are_mostly_gone_in(&self, after: &Self) -> bool {
        let gained: u64 =
            after.0.iter().map(|(name, now)| now.rows.saturating_sub(self.count(name))).sum();
        after.total() * 2 < self.total()
            || self.notable().any(|(name, before)| (after.count(name) + gained) * 2 < before.rows)
    }

    pub fn are_overwritten_in(&self, after: &Self) -> bool {
        let mut values = Bag::default();
        after.0.values().for_each(|table| values.add(&table.values));
        self.notable().any(|(_, before)| before.values.share_in(&values) < KEPT_VALUES)
    }

    /// Only the person's tables count, and only with what they came with.
    pub fn within(mut self, original: &Self) -> Self {
        for (name, table) in &mut self.0 {
            let theirs = original.0.get(name);
            table.rows = table.rows.min(original.count(name));
            table.values = theirs
                .map(|it| std::mem::take(&mut table.values).within(&it.values))
                .unwrap_or_default();
        }
        self
    }

    fn count(&self, table: &str) -> u64 {
        self.0.get(table).map_or(0, |table| table.rows)
    }

    fn notable(&self) -> impl Iterator<Item = (&String, &Table)> {
        let total = self.total();
        self.0.iter().filter(move |(_, table)| table.rows >= NOTABLE_ROWS || table.rows * 2 > total)
    }
}

/// `table_info` leaves out generated columns, whose values could be of any size.
fn values_of(db: &Connection, table: &str, sampling: Sampling, deadline: Instant) -> Option<Bag> {
    let mut columns = Vec::new();
    db.pragma(None, "table_info", table, |row| {
        row.get("name").map(|name: String| columns.push(quoted(&name)))
    })
    .ok()?;
    let mut query =
        db.prepare(&format!("SELECT {} FROM {}", columns.join(", "), quoted(table))).ok()?;
    let (mut rows, mut reader) = (query.query([]).ok()?, Reader::of_text(sampling));
    while let Some(row) = rows.next().ok().filter(|_| Instant::now() < deadline)? {
        for at in 0..columns.len() {
            match row.get_ref(at).ok()? {
                ValueRef::Null => Ok(()),
                ValueRef::Integer(number) => write!(reader, "{number} "),
                ValueRef::Real(number) => write!(reader, "{number} "),
                ValueRef::Text(text) => {
                    reader.write_all(text).and_then(|()| reader.write_all(b" "))
                }
                ValueRef::Blob(bytes) => write!(reader, "{} ", Hash::of(bytes)),
            }
            .ok()?;
        }
    }
    Some(reader.finish().single)
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
