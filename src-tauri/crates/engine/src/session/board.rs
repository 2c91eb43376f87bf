//! What the person does with a session's board. Reading it needs no ownership.

use std::{fs, io, path::PathBuf, sync::Arc};

use pidesk_board::{export, run::Unscored, stored};
use pidesk_jev::JevClient;
use pidesk_protocol::{
    board::{Board, BoardImport, CardPage, CardQuery, ImportOptions, RunEstimate},
    jev::Questions,
    session::Spend,
};

use super::{Job, Session};
use crate::{Error, Result, blocking, files::replace_file, runner::Runner};

/// In `/mnt/pidesk`.
const FILE_NAME: &str = "board.json";

/// A run that is ready to start.
pub(crate) struct RunPlan {
    pub board: Board,
    pub jev: JevClient,
    pub cards: Vec<Unscored>,
    pub estimate: RunEstimate,
}

impl Session {
    pub fn board(&self) -> Result<Option<Board>> {
        Ok(stored::latest(&self.store)?)
    }

    pub fn required_board(&self) -> Result<Board> {
        self.board()?.ok_or_else(|| Error::refused("this session has no board; import a table"))
    }

    /// With no file, loads the sample. A file that is refused leaves the present board as it is.
    pub async fn import_board(
        self: &Arc<Self>,
        file: Option<PathBuf>,
        options: ImportOptions,
    ) -> Result<BoardImport> {
        Runner::take_idle(self).await?.import_board(file, options).await
    }

    pub fn set_board_questions(&self, questions: &Questions) -> Result<()> {
        pidesk_board::questions::check(questions)?;
        let (_claim, board) = (self.claim()?, self.required_board()?);
        self.commit(|commit| stored::set_questions(commit, board.id, questions))
    }

    pub async fn estimate_run(self: &Arc<Self>) -> Result<RunEstimate> {
        Ok(self.plan_run().await?.estimate)
    }

    /// Commits the wish for a run and returns; [`Self::settled`] waits for its end.
    pub async fn run_board(self: &Arc<Self>) -> Result<()> {
        self.check_budget(self.estimate_run().await?, None)?;
        if self.store.inbox::<Job>()?.iter().any(|(_, job)| *job == Job::RunBoard) {
            return self.resume();
        }
        self.enqueue(&Job::RunBoard)
    }

    pub async fn cards(self: &Arc<Self>, board: Board, query: CardQuery) -> Result<CardPage> {
        let store = self.store.clone();
        blocking(move || Ok(pidesk_board::select(&store, &board, &query)?)).await
    }

    /// Writes the cards that `query` selects as CSV.
    pub async fn export_board(self: &Arc<Self>, query: CardQuery, path: PathBuf) -> Result<()> {
        let board = self.required_board()?;
        let cards = self.cards(board.clone(), query).await?.cards;
        let config = self.services.config.clone();
        blocking(move || config.export_file(&path, |file| Ok(export::csv(&board, &cards, file)?)))
            .await
    }

    pub(crate) async fn plan_run(self: &Arc<Self>) -> Result<RunPlan> {
        let (store, board) = (self.store.clone(), self.required_board()?);
        let jev = self.services.jev(&self.settings()?.jev).await?.ok_or_else(|| {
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
    pub(crate) fn check_budget(&self, run: RunEstimate, turn_usd: Option<f64>) -> Result<()> {
        let spent = self.store.get::<Spend>()?.cost_usd;
        let session_usd = self.settings()?.limits.session_cost_usd.map(|most| most - spent);
        match turn_usd.into_iter().chain(session_usd).reduce(f64::min).map(|left| left.max(0.0)) {
            Some(left) if run.cost_usd > left => Err(Error::refused(format!(
                "the run would cost about ${:.4}, and ${left:.4} of the budget is left",
                run.cost_usd
            ))),
            _ => Ok(()),
        }
    }

    /// Called before the board changes, so that the file is never older than the board.
    pub(crate) fn remove_board_file(&self) -> Result<()> {
        match fs::remove_file(self.layout.own_mount()?.join(FILE_NAME)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.map_err(Error::io("replace the board's file")),
        }
    }

    /// Puts the board where the sandbox can read it, unless it is there.
    pub(crate) async fn write_board_file(self: &Arc<Self>, board: Board) -> Result<()> {
        let path = self.layout.own_mount()?.join(FILE_NAME);
        if path.exists() {
            return Ok(());
        }
        let cards = self.cards(board, CardQuery::default()).await?.cards;
        blocking(move || replace_file(&path, |file| Ok(export::json(&cards, file)?))).await
    }
}
