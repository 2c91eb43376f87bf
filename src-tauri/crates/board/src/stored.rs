//! The board's tables in a session's store.

use std::collections::HashSet;

use pidesk_record::{
    board::{Board, BoardId, Card, Run, RunEnding, RunId},
    entry::Seq,
    jev::{Decision, Named, Questions},
};
use pidesk_store::{Commit, Result, Store, StoreError};
use rusqlite::{Connection, OptionalExtension, Row, params, params_from_iter, types};
use serde::de::DeserializeOwned;
use serde_json::{Value, json, to_string};
use sha2::{Digest, Sha256};

use crate::{
    import::Table,
    run::{Batch, Unscored},
};

/// Each card of board ?1 with its score under rubric ?2. A failure counts only in its own run, ?3.
const SCORED_CARDS: &str = "board_cards AS card LEFT JOIN board_scores AS score
    ON score.rubric = ?2 AND score.content = card.content
        AND (score.decision IS NOT NULL OR score.run = ?3)
    WHERE card.board = ?1";

/// The session's board, with its latest run.
pub fn latest(store: &Store) -> Result<Option<Board>> {
    store.db().read(read_latest)
}

/// The board as it stood at entry `seq`. An imported session has such entries but not their cards.
pub fn at(store: &Store, seq: Seq) -> Result<Option<Board>> {
    let select = "SELECT line -> 'board' FROM
            (SELECT line FROM entries WHERE kind = 'board' AND seq <= ?1 ORDER BY seq DESC LIMIT 1)
        JOIN boards ON id = line ->> '$.board.id' AND added_after < ?1";
    Ok(store.db().read(|db| db.query_row(select, [seq], |row| parsed(row, 0)).optional())?)
}

/// Makes `table` the session's board. Earlier ones stay, for the turns that read them.
/// A column is withheld from Jev if it was on the last board that had one of its name.
pub fn add(commit: &mut Commit, table: &Table, questions: &Questions) -> Result<Board> {
    let plain = |name: &str| name.trim().to_lowercase();
    let mut kept_back = HashSet::new();
    let mut select = commit.db().prepare("SELECT columns, withheld FROM boards ORDER BY id")?;
    for board in select.query_map([], |row| Ok([parsed(row, 0)?, parsed(row, 1)?]))? {
        let [columns, withheld]: [Vec<String>; 2] = board?;
        for name in columns {
            kept_back.remove(&plain(&name));
        }
        kept_back.extend(withheld.iter().map(|name| plain(name)));
    }
    drop(select);
    let withheld =
        table.columns.iter().filter(|name| kept_back.contains(&plain(name))).cloned().collect();
    insert(commit, table, questions, withheld)
}

/// Jev then sees other cards, so this makes a new board of the same table, without a run.
pub fn withhold(commit: &mut Commit, board: &Board, withheld: Vec<String>) -> Result<Board> {
    let mut select = commit
        .db()
        .prepare("SELECT cells, shown FROM board_cards WHERE board = ?1 ORDER BY number")?;
    let cards = select.query_map([board.id], |row| Ok((parsed(row, 0)?, parsed(row, 1)?)))?;
    let (rows, shown) =
        cards.collect::<rusqlite::Result<(Vec<Vec<String>>, Vec<Vec<(usize, String)>>)>>()?;
    drop(select);
    let Board { source, fictional, columns, notes, lacks_hidden, merged, questions, .. } =
        board.clone();
    insert(
        commit,
        &Table { source, fictional, columns, rows, shown, notes, lacks_hidden, merged },
        &questions,
        withheld,
    )
}

fn insert(
    commit: &mut Commit,
    table: &Table,
    questions: &Questions,
    mut withheld: Vec<String>,
) -> Result<Board> {
    let (db, Table { source, fictional, columns, rows, shown, notes, lacks_hidden, merged }) =
        (commit.db(), table);
    withheld.retain(|name| columns.contains(name));
    let [named, noted, kept_back] = [to_string(columns)?, to_string(notes)?, to_string(&withheld)?];
    db.execute(
        "INSERT INTO boards (added_after, source, fictional, columns, notes, questions, withheld, lacks_hidden, merged)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
        params![commit.head()?.seq, source, fictional, named, noted, to_string(questions)?, kept_back, lacks_hidden, to_string(merged)?],
    )?;
    let id = db.last_insert_rowid();
    let mut insert = db.prepare("INSERT INTO board_cards VALUES (?1, ?2, ?3, ?4, ?5)")?;
    for (at, cells) in rows.iter().enumerate() {
        let mut sent = state(columns, &withheld, cells);
        // Moving a column changes no card.
        sent.sort_all_objects();
        let shown = to_string(shown.get(at).map_or(&[][..], Vec::as_slice))?;
        insert.execute(params![id, at + 1, hash(&sent), to_string(cells)?, shown])?;
    }
    current(db)
}

pub fn set_questions(commit: &mut Commit, board: BoardId, questions: &Questions) -> Result<()> {
    let update = "UPDATE boards SET questions = ?2 WHERE id = ?1";
    Ok(commit.db().execute(update, params![board, to_string(questions)?]).map(drop)?)
}

/// Starts a run of the board's questions, or goes on with the same one if a crash cut it short.
pub fn begin_run(commit: &mut Commit, board: &Board, model: &str) -> Result<RunId> {
    if let Some(run) = open_run(board, model) {
        return Ok(run);
    }
    commit.db().execute(
        "INSERT INTO board_runs (board, model, questions, rubric) VALUES (?1, ?2, ?3, ?4)",
        params![board.id, model, to_string(&board.questions)?, rubric(model, &board.questions)],
    )?;
    Ok(commit.db().last_insert_rowid() as RunId)
}

/// The scores and the calls that paid for them become durable together.
pub fn save(commit: &mut Commit, run: RunId, batch: &Batch) -> Result<()> {
    commit.record_calls(&batch.calls)?;
    let cost_usd: f64 = batch.calls.iter().filter_map(|call| call.cost_usd).sum();
    let db = commit.db();
    db.prepare_cached("UPDATE board_runs SET cost_usd = cost_usd + ?2 WHERE id = ?1")?
        .execute(params![run, cost_usd])?;
    let mut insert = db.prepare_cached(
        "REPLACE INTO board_scores SELECT rubric, ?2, id, ?3, ?4 FROM board_runs WHERE id = ?1",
    )?;
    for (content, score) in &batch.scores {
        let decision = score.as_ref().ok().map(to_string).transpose()?;
        insert.execute(params![run, content, decision, score.as_ref().err()])?;
    }
    Ok(())
}

pub fn end_run(commit: &mut Commit, run: RunId, ending: &RunEnding) -> Result<Board> {
    let update = "UPDATE board_runs SET ending = ?2 WHERE id = ?1";
    commit.db().execute(update, params![run, to_string(ending)?])?;
    current(commit.db())
}

/// What a run would send now: each different card that has no answers to the board's questions
/// from `model`. Those that failed before come last, so that they cannot hold up the others.
pub fn unscored(store: &Store, board: &Board, model: &str) -> Result<Vec<Unscored>> {
    let select = "SELECT card.content, cells FROM board_cards AS card
        LEFT JOIN board_scores AS score ON score.rubric = ?2 AND score.content = card.content
        WHERE board = ?1 AND decision IS NULL AND (run IS NULL OR run IS NOT ?3)
        GROUP BY card.content ORDER BY error IS NOT NULL, min(number)";
    let keys = params![board.id, rubric(model, &board.questions), open_run(board, model)];
    let rows: Vec<(String, String)> = store.db().read(|db| {
        db.prepare(select)?.query_map(keys, |row| row.try_into())?.collect::<rusqlite::Result<_>>()
    })?;
    let unscored = |(content, cells): (String, String)| {
        let cells: Vec<String> = serde_json::from_str(&cells)?;
        Ok(Unscored { content, state: state(&board.columns, &board.withheld, &cells) })
    };
    rows.into_iter().map(unscored).collect()
}

/// Gives a fork the board, and every answer that was paid for.
pub fn copy(from: &Store, to: &mut Commit) -> Result<()> {
    let head = to.head()?.seq;
    from.db().read(|db| {
        for table in ["boards", "board_cards", "board_runs", "board_scores"] {
            let mut select = db.prepare(&format!("SELECT * FROM {table}"))?;
            let width = select.column_count();
            let places = vec!["?"; width].join(", ");
            let mut insert = to.db().prepare(&format!("INSERT INTO {table} VALUES ({places})"))?;
            let mut rows = select.query([])?;
            while let Some(row) = rows.next()? {
                let values = (0..width).map(|at| row.get::<_, types::Value>(at));
                insert.execute(params_from_iter(values.collect::<rusqlite::Result<Vec<_>>>()?))?;
            }
        }
        // A fork from before an import has fewer entries than the import's place.
        to.db().execute("UPDATE boards SET added_after = min(added_after, ?1)", [head])?;
        Ok(())
    })
}

pub(crate) fn cards(store: &Store, board: &Board, skip: usize, limit: usize) -> Result<Vec<Card>> {
    type Stored = (u64, String, String, Option<String>, Option<String>);
    let select = format!(
        "SELECT number, cells, shown, decision, error FROM {SCORED_CARDS} AND number > ?4
         ORDER BY number LIMIT ?5"
    );
    let run = board.run.as_ref();
    let rubric = run.map(|run| rubric(&run.model, &run.questions));
    let [skip, limit] = [skip, limit].map(|count| board.cards.min(count as u64));
    let keys = params![board.id, rubric, run.map(|run| run.id), skip, limit];
    // Parsed afterwards, so that the store is not held meanwhile.
    let rows: Vec<Stored> = store.db().read(|db| {
        db.prepare_cached(&select)?
            .query_map(keys, |row| row.try_into())?
            .collect::<rusqlite::Result<_>>()
    })?;
    let card = |(card, cells, shown, decision, error): Stored| {
        let cells: Vec<String> = serde_json::from_str(&cells)?;
        let decision = decision.map(|json| serde_json::from_str::<Decision>(&json)).transpose()?;
        let fields = Named(board.columns.iter().cloned().zip(cells).collect());
        let shown: Vec<(usize, String)> = serde_json::from_str(&shown)?;
        let shown = shown
            .into_iter()
            .filter_map(|(at, text)| Some((board.columns.get(at)?, text)))
            .collect();
        Ok(Card {
            card,
            fields,
            shown,
            answers: decision.map(|d| d.answers).unwrap_or_default(),
            error,
        })
    };
    rows.into_iter().map(card).collect()
}

fn current(db: &Connection) -> Result<Board> {
    read_latest(db)?.ok_or_else(|| StoreError::Damaged("its board is missing".into()))
}

fn read_latest(db: &Connection) -> Result<Option<Board>> {
    let select = "SELECT id, source, fictional, columns, notes, questions,
            (SELECT max(number) FROM board_cards WHERE board = id), withheld, lacks_hidden, merged
        FROM boards ORDER BY id DESC LIMIT 1";
    let board = |row: &Row| {
        Ok(Board {
            id: row.get(0)?,
            source: row.get(1)?,
            fictional: row.get(2)?,
            columns: parsed(row, 3)?,
            notes: parsed(row, 4)?,
            questions: parsed(row, 5)?,
            cards: row.get(6)?,
            run: latest_run(db, row.get(0)?)?,
            withheld: parsed(row, 7)?,
            lacks_hidden: row.get(8)?,
            merged: parsed(row, 9)?,
        })
    };
    Ok(db.prepare_cached(select)?.query_row([], board).optional()?)
}

fn latest_run(db: &Connection, board: BoardId) -> rusqlite::Result<Option<Run>> {
    let select = "SELECT id, model, questions, coalesce(ending, 'null'), cost_usd, rubric
        FROM board_runs WHERE board = ?1 ORDER BY id DESC LIMIT 1";
    let run = |row: &Row| {
        let (id, rubric): (RunId, String) = (row.get(0)?, row.get(5)?);
        let (scored, failed) = db
            .prepare_cached(&format!("SELECT count(decision), count(error) FROM {SCORED_CARDS}"))?
            .query_row(params![board, rubric, id], |row| row.try_into())?;
        let (model, questions, ending) = (row.get(1)?, parsed(row, 2)?, parsed(row, 3)?);
        Ok(Run { id, model, questions, ending, scored, failed, cost_usd: row.get(4)? })
    };
    db.prepare_cached(select)?.query_row([board], run).optional()
}

fn open_run(board: &Board, model: &str) -> Option<RunId> {
    let run = board.run.as_ref()?;
    (run.ending.is_none() && run.model == model && run.questions == board.questions)
        .then_some(run.id)
}

fn parsed<T: DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?).map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, types::Type::Text, error.into())
    })
}

/// What Jev is shown of a card: its filled fields that are not withheld, and not its number.
fn state(columns: &[String], withheld: &[String], cells: &[String]) -> Value {
    let filled = columns
        .iter()
        .zip(cells)
        .filter(|(name, cell)| !cell.trim().is_empty() && !withheld.contains(name));
    filled.map(|(name, cell)| (name.as_str(), cell.as_str())).collect()
}

fn rubric(model: &str, questions: &Questions) -> String {
    hash(&json!([model, questions]))
}

fn hash(value: &Value) -> String {
    hex::encode(Sha256::digest(value.to_string()))
}
