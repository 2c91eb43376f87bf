//! A session's board: imports, runs, and fixing the run that a turn reads.

use std::{fs, io, path::PathBuf};

use pidesk_board::{
    export,
    import::{self, Imported},
    questions,
    run::{Batch, Scoring, Unscored},
    stored,
};
use pidesk_jev::JevClient;
use pidesk_protocol::board::{
    BoardFormat, BoardImport, CardPage, CardQuery, ImportOptions, NO_BOARD, RunEstimate,
};
use pidesk_record::{
    board::{Board, BoardEvent, RunEnding},
    entry::Body,
    jev::Questions,
    pending::Turn,
    session::Spend,
};
use pidesk_store::{Commit, JobId};

use crate::{
    Error, Result,
    drafts::{export_file, replace_file},
    parts::{Files, Journal, Live, Parts},
    services::Services,
    tasks::blocking,
};

/// In `/mnt/pidesk`.
const FILE_NAME: &str = "board.json";

/// A run that is ready to start.
pub(crate) struct RunPlan {
    board: Board,
    jev: JevClient,
    cards: Vec<Unscored>,
    pub estimate: RunEstimate,
}

pub(crate) fn latest(journal: &Journal) -> Result<Option<Board>> {
    Ok(stored::latest(journal.store())?)
}

pub(crate) fn required(journal: &Journal) -> Result<Board> {
    latest(journal)?.ok_or_else(|| Error::refused(NO_BOARD))
}

pub(crate) async fn cards(journal: &Journal, board: Board, query: CardQuery) -> Result<CardPage> {
    let store = journal.store().clone();
    blocking(move || Ok(pidesk_board::select(&store, &board, &query)?)).await
}

pub(crate) fn set_questions(journal: &Journal, questions: &Questions) -> Result<()> {
    questions::check(questions)?;
    let (_claim, board) = (journal.claim()?, required(journal)?);
    journal.commit(|commit| stored::set_questions(commit, board.id, questions))
}

pub(crate) async fn withhold(journal: &Journal, files: &Files, columns: Vec<String>) -> Result<()> {
    let board = required(journal)?;
    if let Some(unknown) = columns.iter().find(|name| !board.columns.contains(name)) {
        return Err(Error::refused(format!(
            "the board has no column `{unknown}`; it has {}",
            board.columns.join(", ")
        )));
    }
    let withheld: Vec<_> =
        board.columns.iter().filter(|name| columns.contains(name)).cloned().collect();
    if withheld.len() == board.columns.len() {
        return Err(Error::refused("Jev needs at least one column"));
    }
    if withheld != board.withheld {
        change(journal, files, BoardEvent::ColumnsChosen, |commit| {
            stored::withhold(commit, &board, withheld)
        })
        .await?;
    }
    Ok(())
}

/// Writes the cards that `query` selects.
pub(crate) async fn export(
    journal: &Journal,
    files: &Files,
    query: CardQuery,
    format: BoardFormat,
    path: PathBuf,
) -> Result<()> {
    let (board, config) = (required(journal)?, files.config.clone());
    let chosen = cards(journal, board.clone(), query).await?.cards;
    let store = journal.store().clone();
    blocking(move || {
        export_file(&config.marks, &path, |file| match format {
            BoardFormat::Csv => Ok(export::csv(&board, &chosen, file)?),
            BoardFormat::Xlsx => {
                let all = pidesk_board::select(&store, &board, &CardQuery::default())?.cards;
                Ok(export::xlsx(&board, &all, &chosen, file)?)
            }
        })
    })
    .await
}

/// With no file, loads the sample. A file that is refused leaves the present board as it is.
pub(crate) async fn import(
    journal: &Journal,
    files: &Files,
    live: &Live,
    file: Option<PathBuf>,
    options: ImportOptions,
) -> Result<BoardImport> {
    let _showing = live.show("Importing the board");
    let read = blocking(move || match file {
        Some(file) => Ok(import::read(&file, &options)?),
        None => Ok(Imported::Table(import::sample()?)),
    });
    let table = match live.unless_stopped(read).await?? {
        Imported::Table(table) => table,
        Imported::ChooseSheet(sheets) => return Ok(BoardImport::ChooseSheet(sheets)),
    };
    let questions = questions::first(&table, latest(journal)?);
    change(journal, files, BoardEvent::Imported, |commit| stored::add(commit, &table, &questions))
        .await?;
    Ok(BoardImport::Done)
}

pub(crate) async fn plan_run(services: &Services, journal: &Journal) -> Result<RunPlan> {
    let (store, board) = (journal.store().clone(), required(journal)?);
    let jev = services.jev(&services.config.settings()?.jev).await?.ok_or_else(|| {
        Error::refused(
            "the board stays unscored, because Jev is not set up. Choose a route in Settings, \
             or set TYPESAFE_API_KEY",
        )
    })?;
    jev.validate(&"a card".into(), &board.questions)?;
    blocking(move || {
        let cards = stored::unscored(&store, &board, jev.model())?;
        let estimate = pidesk_board::run::estimate(&jev, &board.questions, &cards);
        Ok(RunPlan { board, jev, cards, estimate })
    })
    .await
}

/// A run that would pass the session's budget, or what is left of the turn's, does not start.
pub(crate) async fn plan_affordable_run(
    services: &Services,
    journal: &Journal,
    turn_usd: Option<f64>,
) -> Result<RunPlan> {
    let plan = plan_run(services, journal).await?;
    let (spent, cost) = (journal.store().get::<Spend>()?.cost_usd, plan.estimate.cost_usd);
    let session_usd = services.config.settings()?.limits.session_cost_usd.map(|most| most - spent);
    match turn_usd.into_iter().chain(session_usd).reduce(f64::min).map(|left| left.max(0.0)) {
        Some(left) if cost > left => Err(Error::refused(format!(
            "the run would cost about ${cost:.4}, and ${left:.4} of the budget is left"
        ))),
        _ => Ok(plan),
    }
}

/// The job stays in the inbox until its run has ended, which is how a crash is found.
pub(crate) async fn run_job(parts: &Parts, job: JobId) -> Result<()> {
    let (Parts { journal, live, .. }, scored) = (parts, score(parts, None).await?);
    if live.now().closing {
        return Ok(());
    }
    journal.commit(|commit| commit.dequeue(job))?;
    match scored {
        Some(board) if !live.cancel().is_cancelled() => {
            live.call_attention(journal, board.to_string())
        }
        _ => Ok(()),
    }
}

/// Records the board and run that the turn reads, after a run if its questions have no answers yet.
pub(crate) async fn pin(parts: &Parts, turn: &Turn) -> Result<()> {
    let Parts { journal, files, live, .. } = parts;
    let Some(mut board) = latest(journal)? else { return Ok(()) };
    let was_cut_short = board.run.as_ref().is_some_and(|run| run.ending.is_none());
    let pinned = journal.pinned_board()?;
    if pinned.is_none()
        && (board.scored() == 0 || was_cut_short || board.is_stale())
        && files.settings()?.jev.route.is_some()
    {
        let spent = journal.store().get::<Spend>()?.cost_usd - turn.cost_before;
        board =
            score(parts, turn.limits.max_cost_usd.map(|most| most - spent)).await?.unwrap_or(board);
    }
    if live.cancel().is_cancelled() {
        return Err(Error::Cancelled);
    }
    if pinned.as_deref() != Some(&board) {
        journal.append(Body::Board { event: BoardEvent::Asked, board: Box::new(board.clone()) })?;
    }
    write_file(journal, files, board).await
}

/// `None` if the run could not start, for a cause that is noted, or is left for the next start.
async fn score(
    Parts { services, journal, files, live, .. }: &Parts,
    turn_usd: Option<f64>,
) -> Result<Option<Board>> {
    let _showing = live.show("Scoring the board");
    let RunPlan { board, jev, cards, .. } =
        match plan_affordable_run(services, journal, turn_usd).await {
            Ok(plan) => plan,
            Err(error @ Error::Store(_)) => return Err(error),
            Err(error) => return journal.note(format!("No run started: {error}.")).map(|_| None),
        };
    remove_file(files)?;
    let run = journal.commit(|commit| stored::begin_run(commit, &board, jev.model()))?;
    let (concurrency, stop) = (files.settings()?.limits.board_concurrency, &live.cancel());
    let save = |batch: Batch| {
        let saved = journal.lend(|store| store.commit(|commit| stored::save(commit, run, &batch)));
        saved.map(|()| live.show_fraction(Some(batch.progress)))
    };
    let ending = Scoring { jev: &jev, questions: &board.questions, concurrency, stop }
        .score(cards, save)
        .await?;
    if ending == RunEnding::Stopped && live.now().closing {
        return Ok(None);
    }
    let end = |commit: &mut Commit| stored::end_run(commit, run, &ending);
    change(journal, files, BoardEvent::RunEnded, end).await.map(Some)
}

async fn change(
    journal: &Journal,
    files: &Files,
    event: BoardEvent,
    change: impl FnOnce(&mut Commit) -> pidesk_store::Result<Board>,
) -> Result<Board> {
    remove_file(files)?;
    journal.commit(|commit| {
        let board = Box::new(change(commit)?);
        commit.append(Body::Board { event, board })
    })?;
    let board = required(journal)?;
    write_file(journal, files, board.clone()).await?;
    Ok(board)
}

/// Called before the board changes, so that the file is never older than the board.
fn remove_file(files: &Files) -> Result<()> {
    match fs::remove_file(files.layout.own_mount()?.join(FILE_NAME)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(Error::io("replace the board's file")),
    }
}

/// Puts the board where the sandbox can read it, unless it is there.
async fn write_file(journal: &Journal, files: &Files, board: Board) -> Result<()> {
    let path = files.layout.own_mount()?.join(FILE_NAME);
    if path.exists() {
        return Ok(());
    }
    let cards = cards(journal, board, CardQuery::default()).await?.cards;
    blocking(move || replace_file(&path, |file| Ok(export::json(&cards, file)?))).await
}
