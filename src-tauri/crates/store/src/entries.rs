//! Reading entries: in the order they were committed, or along a branch.

use std::ops::Range;

use pidesk_record::{
    entry::{Body, CallResult, Choice, Entry, Seq},
    session::{Head, Page},
};
use rusqlite::{Connection, OptionalExtension, Params, params};

use crate::{
    Db, Result,
    chain::{self, Link},
    json,
};

/// Rows read under one hold of the connection, so that a long read never stalls a commit.
const BATCH: u32 = 256;

/// The newest `?2` entries of the branch that ends at `?1`; all of them for a negative `?2`.
const BRANCH: &str = "WITH RECURSIVE branch (seq, parent) AS (
        SELECT seq, parent FROM entries WHERE seq = ?1
        UNION ALL
        SELECT entries.seq, entries.parent FROM entries JOIN branch ON entries.seq = branch.parent
        LIMIT ?2)";

pub(crate) fn head(db: &Connection) -> Result<Head> {
    let newest = db
        .prepare_cached("SELECT seq, hash FROM entries ORDER BY seq DESC LIMIT 1")?
        .query_row([], |row| Ok(Head { seq: row.get(0)?, hash: row.get(1)? }))
        .optional()?;
    Ok(newest.unwrap_or_else(|| Head { seq: 0, hash: chain::START.to_owned() }))
}

/// For a stored line that cannot be read.
fn stand_in(db: &Connection, line: &str, cause: &serde_json::Error) -> Result<Entry> {
    let sql = "SELECT seq, parent, time, hash, coalesce((SELECT hash FROM entries WHERE seq = bad.seq - 1), ?2)
        FROM entries AS bad WHERE line = ?1";
    let (seq, parent, time, hash, prev) =
        db.query_row(sql, [line, chain::START], |row| row.try_into())?;
    Ok(Link { seq, parent, prev, time, hash }.unreadable(cause))
}

pub struct Entries<'a> {
    pub(crate) db: &'a Db,
}

impl Entries<'_> {
    pub(crate) fn get(&self, seq: Seq) -> Result<Option<Entry>> {
        let Ok(seq) = i64::try_from(seq) else { return Ok(None) };
        Ok(self.read("SELECT line FROM entries WHERE seq = ?1", [seq])?.pop())
    }

    pub fn after(&self, after: Seq, limit: u32) -> Result<Vec<Entry>> {
        self.read(
            "SELECT line FROM entries WHERE seq > ?1 ORDER BY seq LIMIT ?2",
            params![after, limit],
        )
    }

    /// Visits the stored lines of the entries after `after`, up to and including `until`.
    pub fn for_each_line<E: From<crate::StoreError>>(
        &self,
        mut after: Seq,
        until: Seq,
        mut visit: impl FnMut(&str) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        while after < until {
            let last = until.min(after + Seq::from(BATCH));
            let sql = "SELECT line FROM entries WHERE seq > ?1 AND seq <= ?2 ORDER BY seq";
            self.column::<String>(sql, [after, last])?.iter().try_for_each(|line| visit(line))?;
            after = last;
        }
        Ok(())
    }

    /// The entries that lead to `leaf`, oldest first: the conversation without what was rewound.
    pub fn branch(&self, leaf: Seq) -> Result<Vec<Seq>> {
        self.column(&format!("{BRANCH} SELECT seq FROM branch ORDER BY seq"), params![leaf, -1])
    }

    /// The end of the branch that leads to `until`. A checkpoint can be committed after entries
    /// that a rewind left behind, so it goes with its call wherever it lies.
    pub fn page(&self, until: Seq, limit: u32) -> Result<Page> {
        let sql = format!(
            "{BRANCH} SELECT line FROM entries WHERE seq IN (
                SELECT seq FROM branch UNION SELECT entries.seq FROM branch JOIN entries ON entries.step = branch.seq
            ) ORDER BY seq"
        );
        let entries = self.read(&sql, params![until, limit])?;
        Ok(Page { earlier: entries.first().and_then(|entry| entry.parent), entries })
    }

    /// The entries that lead to `leaf` and can change the environment, oldest first.
    pub fn environment_changes(&self, leaf: Seq) -> Result<Vec<Entry>> {
        let sql = format!(
            "{BRANCH} SELECT line FROM entries JOIN branch USING (seq)
            WHERE kind IN ('session', 'environment', 'prepare')
                OR (kind = 'tool_result' AND iif(json_valid(line), line ->> 'name', '') = 'install')
            ORDER BY seq"
        );
        self.read(&sql, params![leaf, -1])
    }

    /// The checkpoint entry of the call `step`, if it changed anything.
    pub fn checkpoint_of(&self, step: Seq) -> Result<Option<Entry>> {
        Ok(self.read("SELECT line FROM entries WHERE step = ?1", [step])?.pop())
    }

    /// The checkpoint entries that name lost files, or files that were set aside. Oldest first.
    pub fn with_losses(&self) -> Result<Vec<Entry>> {
        // Within a JSON string these quotes would be escaped.
        let sql = r#"SELECT line FROM entries WHERE kind = 'checkpoint' AND instr(line, '"harm":"') ORDER BY seq"#;
        self.read(sql, [])
    }

    /// The newest prompt, end of a turn or rewind: what says how the last turn went.
    pub fn last_turn_entry(&self) -> Result<Option<Entry>> {
        let newest = [self.newest("user")?, self.newest("turn_end")?, self.newest("rewind")?];
        Ok(newest.into_iter().flatten().max_by_key(|entry| entry.seq))
    }

    /// The first prompt of the last turn; steering adds others to it.
    pub fn last_turn_start(&self) -> Result<Option<Seq>> {
        let sql = "SELECT min(seq) FROM entries WHERE kind = 'user' AND seq > (
            SELECT coalesce(max(seq), 0) FROM entries WHERE kind = 'turn_end' AND seq < (
                SELECT max(seq) FROM entries WHERE kind = 'user'))";
        Ok(self.column(sql, [])?.pop().flatten())
    }

    pub fn last_model(&self) -> Result<Option<String>> {
        Ok(match self.newest("assistant")?.map(|entry| entry.body) {
            Some(Body::Assistant(reply)) => Some(reply.model),
            _ => None,
        })
    }

    /// The entry before the work of the turn that ends at `end`.
    pub fn turn_start(&self, end: Seq) -> Result<Seq> {
        let sql = "WITH last (seq) AS (
            SELECT coalesce(max(seq), 0) FROM entries WHERE kind IN ('turn_end', 'rewind') AND seq < ?1)
            SELECT coalesce(
                (SELECT min(seq) FROM entries WHERE kind = 'user' AND seq > last.seq AND seq < ?1),
                last.seq) FROM last";
        Ok(self.column(sql, [end])?.pop().unwrap_or(0))
    }

    /// The last prompt of the branch that ends at `leaf`.
    pub fn last_prompt(&self, leaf: Seq) -> Result<Option<Entry>> {
        let sql = format!(
            "{BRANCH} SELECT line FROM entries JOIN branch USING (seq) WHERE kind = 'user'
            ORDER BY seq DESC LIMIT 1"
        );
        Ok(self.read(&sql, params![leaf, -1])?.pop())
    }

    /// The Applies that wrote something and were not undone, oldest first.
    pub fn standing_applies(&self) -> Result<Vec<Seq>> {
        let sql = "SELECT seq FROM entries WHERE kind = 'apply' AND json_valid(line)
            AND line ->> '$.report.id' IS NOT NULL
            AND seq NOT IN (SELECT line ->> 'apply' FROM entries
                WHERE kind = 'undo_apply' AND json_valid(line) AND line -> '$.report.refused' = '[]')
            ORDER BY seq";
        self.column(sql, [])
    }

    /// The result of the command that ran under the verdict `gate`.
    pub fn result_under(&self, gate: Seq) -> Result<Option<CallResult>> {
        let mut after = gate;
        // A command that was run anyway has an earlier call, which was blocked.
        while let Some(call) = self.naming_after("tool_call", "gate", gate, after)? {
            let result = self.naming("tool_result", "call", call.seq)?.map(|entry| entry.body);
            match result {
                Some(Body::ToolResult(result)) if result.details.is_some() => {
                    return Ok(Some(*result));
                }
                _ => after = call.seq,
            }
        }
        Ok(None)
    }

    /// Every path that an Apply has written or deleted in the project.
    pub fn applied_paths(&self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT file.value ->> 'path'
            FROM entries, json_each(iif(json_valid(line), line, '{}'), '$.report.applied') AS file WHERE kind = 'apply'";
        self.column(sql, [])
    }

    pub fn newest(&self, kind: &str) -> Result<Option<Entry>> {
        self.newest_before(kind, None)
    }

    pub(crate) fn newest_before(&self, kind: &str, before: Option<Seq>) -> Result<Option<Entry>> {
        let sql = "SELECT line FROM entries WHERE kind = ?1 AND seq < coalesce(?2, 1 << 62)
            ORDER BY seq DESC LIMIT 1";
        Ok(self.read(sql, params![kind, before])?.pop())
    }

    /// Visits the entries of those kinds, oldest first, until `visit` has found something.
    pub fn find_among<T>(
        &self,
        kinds: &[&str],
        mut visit: impl FnMut(Entry) -> Option<T>,
    ) -> Result<Option<T>> {
        let kinds = serde_json::json!(kinds).to_string();
        let sql =
            "SELECT seq FROM entries WHERE kind IN (SELECT value FROM json_each(?1)) ORDER BY seq";
        for seq in self.column(sql, [kinds])? {
            if let Some(found) = self.get(seq)?.and_then(&mut visit) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    pub fn next_of_kind(&self, kind: &str, after: Seq) -> Result<Option<Entry>> {
        let sql = "SELECT line FROM entries WHERE kind = ?1 AND seq > ?2 ORDER BY seq LIMIT 1";
        Ok(self.read(sql, params![kind, after])?.pop())
    }

    /// The person's latest decision on the verdict or request `gate`.
    pub fn decision_on(&self, gate: Seq) -> Result<Option<Choice>> {
        let sql = "SELECT line FROM entries WHERE kind = 'override' AND seq > ?1
            AND iif(json_valid(line), line ->> 'gate', 0) = ?1 ORDER BY seq DESC LIMIT 1";
        Ok(match self.read(sql, [gate])?.pop().map(|entry| entry.body) {
            Some(Body::Override { choice, .. }) => Some(choice),
            _ => None,
        })
    }

    /// The first entry of `kind` whose `field` names the entry `seq`.
    pub(crate) fn naming(&self, kind: &str, field: &str, seq: Seq) -> Result<Option<Entry>> {
        self.naming_after(kind, field, seq, seq)
    }

    fn naming_after(&self, kind: &str, field: &str, seq: Seq, after: Seq) -> Result<Option<Entry>> {
        let sql = "SELECT line FROM entries WHERE kind = ?1 AND seq > ?4
            AND iif(json_valid(line), line ->> ?2, 0) = ?3 ORDER BY seq LIMIT 1";
        Ok(self.read(sql, params![kind, field, seq, after])?.pop())
    }

    /// The stretches of entries that are not on the current branch, newest first.
    pub fn left_behind(&self) -> Result<Vec<Range<Seq>>> {
        let mut on_branch = self.db.read(head)?.seq;
        self.db.read(|db| {
            let mut jumps = db.prepare(
                "SELECT seq, coalesce(parent, 0) AS after FROM entries WHERE after != seq - 1 ORDER BY seq DESC",
            )?;
            let mut stretches = Vec::new();
            for jump in jumps.query_map([], |row| <(Seq, Seq)>::try_from(row))? {
                let (seq, parent) = jump?;
                if seq <= on_branch {
                    stretches.push(parent + 1..seq);
                    on_branch = parent;
                }
            }
            Ok(stretches)
        })
    }

    fn read(&self, sql: &str, params: impl Params) -> Result<Vec<Entry>> {
        self.column::<String>(sql, params)?
            .iter()
            .map(|line| {
                json::read(line).or_else(|cause| self.db.read(|db| stand_in(db, line, &cause)))
            })
            .collect()
    }

    fn column<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        params: impl Params,
    ) -> Result<Vec<T>> {
        Ok(self.db.read(|db| {
            db.prepare_cached(sql)?
                .query_map(params, |row| row.get(0))?
                .collect::<rusqlite::Result<_>>()
        })?)
    }
}
