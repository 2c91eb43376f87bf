//! Checkpoint manifests: the newest in full, and each step as a delta.

use std::{
    collections::{BTreeMap, HashMap},
    sync::atomic::{AtomicBool, Ordering},
};

use pidesk_confined::{RelPath, Stamp};
use pidesk_record::changes::NotCoveredReason;
use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use crate::{
    columns::path_at,
    node::{Hash, Node},
};

#[derive(Default)]
pub(crate) struct Head(HashMap<RelPath, Record>);

pub(crate) struct Record {
    pub node: Node,
    /// Absent while the file could change without changing its stamp.
    pub stamp: Option<Stamp>,
    seen: AtomicBool,
}

/// A path whose node or stamp differs from the head's.
pub(crate) struct Update {
    pub path: RelPath,
    pub node: Option<Node>,
    pub stamp: Option<Stamp>,
    /// A file's time, in nanoseconds.
    pub modified: Option<i64>,
}

pub(crate) struct Delta {
    pub path: RelPath,
    pub old: Option<Node>,
    pub new: Option<Node>,
    pub modified: Option<i64>,
}

/// A whole tree, given by where it differs from the head.
pub(crate) struct View<'a> {
    pub head: &'a Head,
    pub differences: BTreeMap<RelPath, Option<Node>>,
}

#[derive(Clone)]
pub(crate) struct Checkpoint {
    pub seq: u64,
    /// The baseline layer its files descend from.
    pub layer: i64,
    pub failure: Option<String>,
    pub writer: Writer,
    /// Set where a rewind followed: the next checkpoint continues from that one, not from this.
    pub rewound_to: Option<u64>,
}

/// Who made a checkpoint's changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writer {
    Step,
    /// A rewind, a refresh or a revision, which brings in what was written elsewhere.
    Merge,
    /// As far as the record knows. It was a background process, or the person.
    Nobody,
}

impl Head {
    pub fn load(db: &Connection) -> Result<Self> {
        let mut query = db.prepare_cached("SELECT path, node, stamp FROM checkpoint_head")?;
        let rows = query.query_map([], |row| {
            let stamp = row.get::<_, Option<_>>(2)?.map(Stamp::from_bytes);
            Ok((path_at(row, 0)?, Record::new(row.get(1)?, stamp)))
        })?;
        rows.collect::<Result<_>>().map(Self)
    }

    pub fn get(&self, path: &RelPath) -> Option<&Node> {
        self.0.get(path).map(|record| &record.node)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&RelPath, &Node)> {
        self.0.iter().map(|(path, record)| (path, &record.node))
    }

    pub fn stamped(&self) -> impl Iterator<Item = (&RelPath, &Node, Stamp)> {
        self.0.iter().filter_map(|(path, record)| Some((path, &record.node, record.stamp?)))
    }

    pub fn view(&self) -> View<'_> {
        View { head: self, differences: BTreeMap::new() }
    }

    /// Looks a path up, and notes that it still exists.
    pub fn see(&self, path: &RelPath) -> Option<&Record> {
        self.0.get(path).inspect(|record| record.seen.store(true, Ordering::Relaxed))
    }

    /// The paths not seen since the last call.
    pub fn take_unseen(&mut self) -> impl Iterator<Item = RelPath> {
        self.0.iter_mut().filter_map(|(path, record)| {
            (!std::mem::take(record.seen.get_mut())).then(|| path.clone())
        })
    }

    /// Has the next scan read the files that a limit kept out, and that fit in the `room` there is now.
    pub fn unstamp_what_fits<E>(
        &mut self,
        room: impl FnOnce() -> std::result::Result<u64, E>,
    ) -> std::result::Result<(), E> {
        let limits = [NotCoveredReason::TooLarge, NotCoveredReason::OverBudget].map(Some);
        let kept_out =
            self.0.values_mut().filter(|it| limits.contains(&it.node.uncovered_reason()));
        let mut kept_out = kept_out.peekable();
        if kept_out.peek().is_some() {
            let room = room()?;
            kept_out.filter(|it| it.node.size() <= room).for_each(|it| it.stamp = None);
        }
        Ok(())
    }

    pub fn differs(&self, update: &Update) -> bool {
        let known = self.0.get(&update.path);
        known.map(|record| &record.node) != update.node.as_ref()
            || known.and_then(|record| record.stamp) != update.stamp
    }

    pub fn absorb(&mut self, updates: Vec<Update>) {
        for Update { path, node, stamp, .. } in updates {
            match node {
                Some(node) => self.0.insert(path, Record::new(node, stamp)),
                None => self.0.remove(&path),
            };
        }
    }

    /// The tree as it was at checkpoint `seq`.
    pub fn as_at(&self, db: &Connection, seq: u64) -> Result<View<'_>> {
        let mut query = db
            .prepare_cached("SELECT path, old FROM checkpoint_deltas WHERE seq > ? ORDER BY seq")?;
        let mut view = self.view();
        for row in query.query_map([label(seq)], |row| Ok((path_at(row, 0)?, row.get(1)?)))? {
            let (path, old) = row?;
            view.differences.entry(path).or_insert(old);
        }
        Ok(view)
    }

    pub fn with(&self, updates: Vec<Update>) -> View<'_> {
        View {
            head: self,
            differences: updates.into_iter().map(|update| (update.path, update.node)).collect(),
        }
    }
}

impl Delta {
    fn read(row: &Row) -> Result<Self> {
        Ok(Self {
            path: path_at(row, 0)?,
            old: row.get(1)?,
            new: row.get(2)?,
            modified: row.get(3)?,
        })
    }
}

impl Record {
    fn new(node: Node, stamp: Option<Stamp>) -> Self {
        Self { node, stamp, seen: AtomicBool::new(false) }
    }
}

impl View<'_> {
    pub fn get(&self, path: &RelPath) -> Option<&Node> {
        self.differences.get(path).map_or_else(|| self.head.get(path), Option::as_ref)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&RelPath, &Node)> {
        let different =
            self.differences.iter().filter_map(|(path, node)| Some((path, node.as_ref()?)));
        self.head.iter().filter(|(path, _)| !self.differences.contains_key(*path)).chain(different)
    }

    /// Under an uncovered folder a path is unknown, which must never be taken for deleted.
    pub fn hides(&self, path: &RelPath) -> Option<NotCoveredReason> {
        path.ancestors().find_map(|folder| self.get(&folder)?.uncovered_reason())
    }
}

impl Checkpoint {
    const SELECT: &str = "SELECT seq, layer, failure, writer, rewound_to FROM checkpoints";

    pub fn new(seq: u64, layer: i64, writer: Writer) -> Self {
        Self { seq, layer, failure: None, writer, rewound_to: None }
    }

    pub fn at_or_before(db: &Connection, seq: u64) -> Result<Option<Self>> {
        let query = format!("{} WHERE seq <= ? ORDER BY seq DESC LIMIT 1", Self::SELECT);
        db.prepare_cached(&query)?.query_row([label(seq)], Self::read).optional()
    }

    pub fn all(db: &Connection) -> Result<Vec<Self>> {
        db.prepare_cached(Self::SELECT)?.query_map([], Self::read)?.collect()
    }

    fn read(row: &Row) -> Result<Self> {
        let (seq, layer, failure, writer, rewound_to): (_, _, _, String, _) = row.try_into()?;
        let writer = match writer.as_str() {
            "step" => Writer::Step,
            "merge" => Writer::Merge,
            _ => Writer::Nobody,
        };
        Ok(Self { seq, layer, failure, writer, rewound_to })
    }

    pub fn save(&self, db: &Connection) -> Result<()> {
        let writer = match self.writer {
            Writer::Step => "step",
            Writer::Merge => "merge",
            Writer::Nobody => "nobody",
        };
        db.prepare_cached("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?)")?
            .execute(params![label(self.seq), self.layer, self.failure, writer, self.rewound_to])
            .map(drop)
    }
}

pub(crate) fn save_head(db: &Connection, updates: &[Update]) -> Result<()> {
    let mut put = db.prepare_cached("INSERT OR REPLACE INTO checkpoint_head VALUES (?, ?, ?)")?;
    let mut remove = db.prepare_cached("DELETE FROM checkpoint_head WHERE path = ?")?;
    for Update { path, node, stamp, .. } in updates {
        match node {
            Some(node) => put.execute(params![path.bytes(), node, stamp.map(Stamp::to_bytes)])?,
            None => remove.execute([path.bytes()])?,
        };
    }
    Ok(())
}

/// Saving twice under one `seq` keeps the first old node and the last new one.
pub(crate) fn save_deltas(
    db: &Connection,
    seq: u64,
    head: &Head,
    updates: &[Update],
) -> Result<()> {
    let mut put = db.prepare_cached(
        "INSERT INTO checkpoint_deltas VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET new = excluded.new, modified = excluded.modified",
    )?;
    for Update { path, node, modified, .. } in updates {
        if head.get(path) != node.as_ref() {
            put.execute(params![label(seq), path.bytes(), head.get(path), node, modified])?;
        }
    }
    Ok(())
}

pub(crate) fn deltas(db: &Connection, seq: u64) -> Result<Vec<Delta>> {
    let mut query = db.prepare_cached(
        "SELECT path, old, new, modified FROM checkpoint_deltas WHERE seq = ? ORDER BY path",
    )?;
    query.query_map([label(seq)], Delta::read)?.collect()
}

/// Of the checkpoints from `first` on, oldest first.
pub(crate) fn labels_from(db: &Connection, first: u64) -> Result<Vec<u64>> {
    let mut query = db.prepare_cached("SELECT seq FROM checkpoints WHERE seq >= ? ORDER BY seq")?;
    query.query_map([label(first)], |row| row.get(0))?.collect()
}

/// Each content that a step after `after` gave a path, unless a rewind or a discard has changed
/// that path since.
pub(crate) fn contents_given(db: &Connection, after: u64) -> Result<HashMap<RelPath, Vec<Hash>>> {
    let mut query = db.prepare_cached(
        "SELECT path, new, writer = 'merge' FROM checkpoint_deltas JOIN checkpoints USING (seq) WHERE seq > ? ORDER BY seq",
    )?;
    let mut given = HashMap::<_, Vec<_>>::new();
    for row in query.query_map([label(after)], |row| {
        Ok((path_at(row, 0)?, row.get::<_, Option<Node>>(1)?, row.get(2)?))
    })? {
        match row? {
            (path, _, true) => drop(given.remove(&path)),
            (path, new, false) => {
                given.entry(path).or_default().extend(new.and_then(|node| node.object()))
            }
        }
    }
    Ok(given)
}

/// Those of one path in the checkpoints after `after`, oldest first.
pub(crate) fn deltas_of(db: &Connection, path: &RelPath, after: u64) -> Result<Vec<(u64, Delta)>> {
    let mut query = db.prepare_cached(
        "SELECT path, old, new, modified, seq FROM checkpoint_deltas
         WHERE seq IN (SELECT seq FROM checkpoints WHERE seq > ?) AND path = ? ORDER BY seq",
    )?;
    let values = params![label(after), path.bytes()];
    query.query_map(values, |row| Ok((row.get(4)?, Delta::read(row)?)))?.collect()
}

/// Where files came and went.
#[derive(Default)]
pub(crate) struct Trail {
    /// For each path that a step renamed a file to, the name that the file had at first.
    pub first_names: HashMap<RelPath, RelPath>,
    /// The checkpoint in which a path last appeared, and the one in which it last vanished.
    pub came: HashMap<RelPath, u64>,
    pub went: HashMap<RelPath, u64>,
}

pub(crate) fn trail(db: &Connection) -> Result<Trail> {
    let mut query = db.prepare_cached(
        "SELECT seq, path, old, new FROM checkpoint_deltas WHERE old IS NULL OR new IS NULL ORDER BY seq, old IS NULL",
    )?;
    let (mut left, mut trail) = (HashMap::new(), Trail::default());
    let content = |node: Option<Node>| node.filter(|node| node.size() > 0)?.object();
    for row in query.query_map([], |row| row.try_into())? {
        let (seq, path, old, new): (u64, _, Option<Node>, _) = row?;
        let path = RelPath::from_bytes(path);
        if old.is_some() { &mut trail.went } else { &mut trail.came }.insert(path.clone(), seq);
        if let Some(hash) = content(old) {
            left.insert((seq, hash), trail.first_names.remove(&path).unwrap_or(path));
        } else if let Some(first) = content(new).and_then(|hash| left.remove(&(seq, hash))) {
            trail.first_names.insert(path, first);
        }
    }
    Ok(trail)
}

/// Every version that a step gave `path`.
pub(crate) fn versions(db: &Connection, path: &RelPath) -> Result<Vec<Node>> {
    let mut query =
        db.prepare_cached("SELECT new FROM checkpoint_deltas WHERE path = ? AND new IS NOT NULL")?;
    query.query_map([path.bytes()], |row| row.get(0))?.collect()
}

/// Every node that a step replaced, oldest first.
pub(crate) fn replaced_nodes(db: &Connection) -> Result<Vec<Node>> {
    let mut query =
        db.prepare_cached("SELECT old FROM checkpoint_deltas WHERE old IS NOT NULL ORDER BY seq")?;
    query.query_map([], |row| row.get(0))?.collect()
}

fn label(seq: u64) -> i64 {
    i64::try_from(seq).unwrap_or(i64::MAX)
}
