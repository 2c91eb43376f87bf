//! Changing the board: imports, runs, and fixing the run that a turn reads.

use std::path::PathBuf;

use pidesk_board::{
    import::{self, Imported},
    questions,
    run::{Batch, Scoring},
    stored,
};
use pidesk_protocol::{
    board::{Board, BoardEvent, BoardImport, ImportOptions, RunEnding},
    entry::{Body, Entry},
    session::Spend,
};
use pidesk_store::{Commit, JobId};

use super::{Runner, activity::Showing};
use crate::{
    Error, Result, blocking,
    session::{RunPlan, Turn},
};

impl Runner {
    pub async fn import_board(
        &mut self,
        file: Option<PathBuf>,
        options: ImportOptions,
    ) -> Result<BoardImport> {
        let _showing = Showing::new(&self.session, "Importing the board");
        let read = blocking(move || match file {
            Some(file) => Ok(import::read(&file, &options)?),
            None => Ok(Imported::Table(import::sample()?)),
        });
        let table = match self.unless_stopped(read).await?? {
            Imported::Table(table) => table,
            Imported::ChooseSheet(sheets) => return Ok(BoardImport::ChooseSheet(sheets)),
        };
        let questions = questions::first(&table, self.session.board()?);
        self.change_board(BoardEvent::Imported, |commit| stored::add(commit, &table, &questions))
            .await?;
        Ok(BoardImport::Done)
    }

    /// The job stays in the inbox until its run has ended, which is how a crash is found.
    pub(super) async fn run_board_job(&mut self, job: JobId) -> Result<()> {
        let scored = self.score_board(None).await?;
        if self.session.live.borrow().closing {
            return Ok(());
        }
        self.session.commit(|commit| commit.dequeue(job))?;
        match scored {
            Some(board) if !self.cancel.is_cancelled() => {
                self.session.call_attention(board.to_string())
            }
            _ => Ok(()),
        }
    }

    /// Records the board and run that the turn reads, after a run if there are no answers yet.
    pub(super) async fn pin_board(&mut self, turn: &Turn) -> Result<()> {
        let Some(mut board) = self.session.board()? else { return Ok(()) };
        let was_cut_short = board.run.as_ref().is_some_and(|run| run.ending.is_none());
        if self.state.branch.board.is_none()
            && (board.scored() == 0 || was_cut_short)
            && self.session.settings()?.jev.route.is_some()
        {
            let spent = self.session.store.get::<Spend>()?.cost_usd - turn.cost_before;
            let left = turn.limits.max_cost_usd.map(|most| most - spent);
            board = self.score_board(left).await?.unwrap_or(board);
        }
        if self.cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        if self.state.branch.board.as_ref() != Some(&board) {
            self.record(|commit| entry(commit, BoardEvent::Asked, board.clone()))?;
        }
        self.session.write_board_file(board).await
    }

    /// `None` if the run could not start, for a cause that is noted, or is left for the next start.
    async fn score_board(&mut self, turn_usd: Option<f64>) -> Result<Option<Board>> {
        let session = self.session.clone();
        let showing = Showing::new(&session, "Scoring the board");
        let affordable =
            |plan: RunPlan| session.check_budget(plan.estimate, turn_usd).map(|()| plan);
        let RunPlan { board, jev, cards, .. } = match session.plan_run().await.and_then(affordable)
        {
            Ok(plan) => plan,
            Err(error @ Error::Store(_)) => return Err(error),
            Err(error) => return self.note(format!("No run started: {error}.")).map(|()| None),
        };
        session.remove_board_file()?;
        let run = session.commit(|commit| stored::begin_run(commit, &board, jev.model()))?;
        let concurrency = session.settings()?.limits.board_concurrency;
        let scoring =
            Scoring { jev: &jev, questions: &board.questions, concurrency, stop: &self.cancel };
        let save = |batch: Batch| {
            let saved = session.store.commit(|commit| stored::save(commit, run, &batch));
            saved.map(|()| showing.reporter().fraction(Some(batch.progress)))
        };
        let ending = scoring.score(cards, save).await?;
        if ending == RunEnding::Stopped && session.live.borrow().closing {
            return Ok(None);
        }
        let end = |commit: &mut Commit| stored::end_run(commit, run, &ending);
        self.change_board(BoardEvent::RunEnded, end).await.map(Some)
    }

    async fn change_board(
        &mut self,
        event: BoardEvent,
        change: impl FnOnce(&mut Commit) -> pidesk_store::Result<Board>,
    ) -> Result<Board> {
        self.session.remove_board_file()?;
        self.record(|commit| change(commit).and_then(|board| entry(commit, event, board)))?;
        let board = self.session.required_board()?;
        self.session.write_board_file(board.clone()).await?;
        Ok(board)
    }
}

fn entry(commit: &mut Commit, event: BoardEvent, board: Board) -> pidesk_store::Result<[Entry; 1]> {
    Ok([commit.append(Body::Board { event, board: Box::new(board) })?])
}
