//! `board`.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use clap::{Args, Subcommand};
use pidesk_engine::Desk;
use pidesk_protocol::{
    api::{
        EstimateRun, ExportBoard, ImportBoard, ReadBoard, ReadCards, RunBoard, SaveQuestions,
        Settle, WithholdColumns,
    },
    board::{BoardFormat, BoardImport, CardQuery, Filter, ImportOptions, NO_BOARD},
};
use pidesk_record::{
    board::{self, Card, RunEnding},
    jev::Answer,
    session::SessionId,
};

use crate::{
    output::{self, Exit},
    work,
};

#[derive(Subcommand)]
pub enum Board {
    /// Make each row of a CSV, TSV, XLSX, XLS, ODS or JSON file a card, in place of the present board
    Import(Import),
    /// Print the questions as JSON, or replace them with those in FILE
    Questions { id: SessionId, file: Option<PathBuf> },
    /// Print the columns that go to Jev, or choose them
    Columns {
        id: SessionId,
        /// Send all columns but this one; may be repeated
        #[arg(long, value_name = "COLUMN")]
        leave_out: Vec<String>,
        /// Send every column
        #[arg(long, conflicts_with = "leave_out")]
        all: bool,
    },
    /// Have Jev score the cards that have no answers yet, and retry those that failed
    Run {
        id: SessionId,
        /// Only print what the run would cost
        #[arg(long)]
        estimate: bool,
    },
    /// Print the cards with their answers
    Show(Show),
}

#[derive(Args)]
pub struct Import {
    id: SessionId,
    #[arg(required_unless_present = "sample")]
    file: Option<PathBuf>,
    /// Load 25 fictional sales deals
    #[arg(long, conflicts_with = "file")]
    sample: bool,
    /// The workbook's sheet, or the list in a JSON object
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The row of column names, counted from 1
    #[arg(long, value_name = "N")]
    header_row: Option<usize>,
    /// For text that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// Also take a workbook's hidden rows and columns
    #[arg(long)]
    include_hidden: bool,
}

#[derive(Args)]
pub struct Show {
    id: SessionId,
    #[arg(long)]
    json: bool,
    /// Write CSV for a spreadsheet to this file
    #[arg(long, value_name = "FILE", conflicts_with = "json")]
    csv: Option<PathBuf>,
    /// Write a workbook to this file
    #[arg(long, value_name = "FILE", conflicts_with_all = ["json", "csv"])]
    xlsx: Option<PathBuf>,
    /// Such as "jev.closes >= 0.5"; may be repeated
    #[arg(long, value_name = "COLUMN OP VALUE")]
    filter: Vec<Filter>,
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,
    #[arg(long, requires = "sort")]
    descending: bool,
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl Board {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        match self {
            Self::Import(import) => import.run(desk).await?,
            Self::Questions { id, file } => questions(desk, &id, file).await?,
            Self::Columns { id, leave_out, all } => {
                if all || !leave_out.is_empty() {
                    desk.query(WithholdColumns { session: id.clone(), columns: leave_out }).await?;
                }
                read(desk, &id).await?.sent_columns().try_for_each(output::line)?
            }
            Self::Run { id, estimate: true } => {
                output::line(desk.query(EstimateRun { session: id }).await?)?
            }
            Self::Run { id, estimate: false } => return score(desk, &id).await,
            Self::Show(show) => show.run(desk).await?,
        }
        Ok(Exit::Done)
    }
}

impl Import {
    async fn run(self, desk: &Desk) -> Result<()> {
        let Self { id, file, sheet, header_row, encoding, include_hidden, .. } = self;
        let options = ImportOptions { sheet, header_row, encoding, include_hidden };
        let imported =
            work::attend(desk, &id, ImportBoard { session: id.clone(), file, options }).await?;
        if let BoardImport::ChooseSheet(sheets) = imported {
            bail!("the file holds several tables; choose one with --sheet: {}", sheets.join(", "));
        }
        let board = read(desk, &id).await?;
        board.notes.iter().for_each(output::remark);
        if board.lacks_hidden {
            output::remark("To take what is hidden too, import with --include-hidden.");
        }
        let sent: Vec<_> = board.sent_columns().map(String::as_str).collect();
        output::remark(format!(
            "A run sends Jev these columns: {}. `board columns` leaves any out.",
            sent.join(", ")
        ));
        Ok(output::line(board)?)
    }
}

async fn read(desk: &Desk, id: &SessionId) -> Result<board::Board> {
    desk.query(ReadBoard { session: id.clone() }).await?.context(NO_BOARD)
}

async fn questions(desk: &Desk, id: &SessionId, file: Option<PathBuf>) -> Result<()> {
    if let Some(file) = file {
        let unreadable = |cause: &dyn std::fmt::Display| anyhow!("{}: {cause}", file.display());
        let bytes = fs::read(&file).map_err(|error| unreadable(&error))?;
        let questions = serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0);
        let questions = questions.map_err(|error| unreadable(&error))?;
        desk.query(SaveQuestions { session: id.clone(), questions }).await?;
    }
    Ok(output::line(serde_json::to_string_pretty(&read(desk, id).await?.questions)?)?)
}

async fn score(desk: &Desk, id: &SessionId) -> Result<Exit> {
    output::remark(desk.query(EstimateRun { session: id.clone() }).await?);
    let run = async {
        desk.query(RunBoard { session: id.clone() }).await?;
        desk.query(Settle { session: id.clone() }).await
    };
    work::attend_all(desk, id, run).await?;
    let board = read(desk, id).await?;
    output::line(&board)?;
    let run = board.run.context("the run did not start")?;
    match run.ending {
        Some(RunEnding::Finished) if run.failed == 0 => Ok(Exit::Done),
        Some(RunEnding::Finished) => {
            bail!("some cards failed: `board show` says why, and `board run` retries them")
        }
        Some(RunEnding::Failed(cause)) => bail!(cause),
        Some(RunEnding::Stopped) | None => {
            bail!("the run was stopped; `board run` goes on with it")
        }
    }
}

impl Show {
    async fn run(self, desk: &Desk) -> Result<()> {
        let Self { id, json, csv, xlsx, filter: filters, sort, descending, limit } = self;
        let query = CardQuery { filters, sort, descending, limit, ..CardQuery::default() };
        let file = csv.map(|it| (BoardFormat::Csv, it)).or(xlsx.map(|it| (BoardFormat::Xlsx, it)));
        if let Some((format, destination)) = file {
            return Ok(desk.query(ExportBoard { session: id, query, format, destination }).await?);
        }
        let board = read(desk, &id).await?;
        let page = desk.query(ReadCards { session: id, board: board.clone(), query }).await?;
        page.notes.iter().for_each(output::remark);
        if json {
            return Ok(output::line(serde_json::to_string(&page.cards)?)?);
        }
        output::line(board)?;
        Ok(page.cards.iter().try_for_each(|card| output::line(describe(card)))?)
    }
}

fn describe(card: &Card) -> String {
    let fields = card.displayed().map(|(name, text)| (name.to_owned(), text.to_owned()));
    let answers =
        card.answers.iter().map(|(name, answer)| (format!("jev.{name}"), reading(answer)));
    let failure = card.error.iter().map(|cause| ("failed".to_owned(), cause.clone()));
    let lines = fields.chain(answers).chain(failure).filter(|(_, text)| !text.is_empty());
    lines.fold(format!("\n#{}", card.card), |all, (name, text)| {
        format!("{all}\n  {name}: {}", text.replace('\n', "\n    "))
    })
}

fn reading(answer: &Answer) -> String {
    let (lead, probabilities) = match answer {
        Answer::Noul { noul } => return noul.to_string(),
        Answer::Choice { choice, probabilities, .. } => (choice.clone(), probabilities),
        Answer::Score { score, probabilities, .. } => (score.to_string(), probabilities),
    };
    probabilities.iter().fold(lead, |all, (option, chance)| format!("{all} · {option}: {chance}"))
}
