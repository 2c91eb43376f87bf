//! `ask` and `resume`.

use std::io::{self, Read};

use anyhow::{Result, anyhow, ensure};
use clap::{Args, value_parser};
use pidesk_engine::Desk;
use pidesk_protocol::{api, input::Input};
use pidesk_record::{
    pending::TurnLimits,
    session::{Delivery, SessionId},
};

use crate::{
    engine::EngineFlag,
    output::{self, Exit},
    report::{Report, Start},
};

/// Far above any prompt limit, so that a stream with no end is refused and not read.
const MAX_STDIN_BYTES: u64 = 16 << 20;

#[derive(Args)]
pub struct Ask {
    /// What to ask, or `!COMMAND`; `-` reads a prompt from stdin, which is never run
    prompt: String,
    /// The session to ask in; without it a new one is made
    #[arg(long, value_name = "ID")]
    session: Option<SessionId>,
    /// Print each committed entry as a JSON line, then a summary line
    #[arg(long)]
    json: bool,
    /// Makes a repeated ask count once: the repeat finishes and prints the first
    #[arg(long, value_name = "TEXT", requires = "session")]
    request_id: Option<String>,
    #[command(flatten)]
    engine: EngineFlag,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Args)]
pub struct Resume {
    id: SessionId,
    /// Print each committed entry as a JSON line, then a summary line
    #[arg(long)]
    json: bool,
    /// Also go on after a turn that failed, was stopped or met a limit
    #[arg(long = "continue")]
    go_on: bool,
    #[command(flatten)]
    limits: Limits,
}

#[derive(Args)]
struct Limits {
    /// Seconds that each command may take
    #[arg(long, value_name = "S", value_parser = value_parser!(u64).range(1..))]
    command_timeout: Option<u64>,
    /// Stop after this many replies of the model
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_steps: Option<u32>,
    /// Stop once the turn has cost this much
    #[arg(long, value_name = "USD", value_parser = amount)]
    max_cost: Option<f64>,
    /// Stop with exit code 3 at the first command or request that is blocked or held
    #[arg(long)]
    fail_on_block: bool,
    /// Stop with exit code 3 at the first step that loses content of yours
    #[arg(long)]
    fail_on_loss: bool,
    /// Grant the agent's requests for packages, which are otherwise held
    #[arg(long)]
    allow_install: bool,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    let dollars = text.parse().ok().filter(|dollars: &f64| dollars.is_finite() && *dollars >= 0.0);
    dollars.ok_or("give an amount in US dollars, such as 0.50")
}

impl From<Limits> for TurnLimits {
    fn from(limits: Limits) -> Self {
        Self {
            command_seconds: limits.command_timeout,
            max_steps: limits.max_steps,
            max_cost_usd: limits.max_cost,
            fail_on_block: limits.fail_on_block,
            fail_on_loss: limits.fail_on_loss,
            allow_install: limits.allow_install,
        }
    }
}

impl Ask {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let input = match self.prompt.as_str() {
            "-" => Input::Prompt(prompt_from_stdin()?),
            typed => Input::from_typed(typed),
        };
        let (session, start) = match (self.session, self.request_id.clone()) {
            (Some(session), None) => (session, Start::Now),
            (Some(session), Some(request_id)) => {
                let first =
                    desk.query(api::FindRequest { session: session.clone(), request_id }).await?;
                (session, first.map_or(Start::Now, Start::RepeatOf))
            }
            (None, _) => {
                if let Input::Prompt(prompt) = &input {
                    desk.query(api::CheckPrompt { prompt: prompt.clone() }).await?;
                }
                let session = desk.query(api::NewSession { ephemeral: false }).await?;
                if !self.json {
                    output::remark(format!("Session {session}"));
                }
                (session, Start::FirstEntry)
            }
        };
        self.engine.apply(desk, &session).await?;
        let ask = api::Ask {
            session: session.clone(),
            input,
            images: Vec::new(),
            request_id: self.request_id,
            delivery: Delivery::FollowUp,
            limits: Some(self.limits.into()),
        };
        let exit = Report { session: &session, json: self.json, start }.follow(desk, ask).await?;
        crate::changes::remark_if_moved_on(desk, &session).await;
        Ok(exit)
    }
}

impl Resume {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let limits = TurnLimits::from(self.limits);
        ensure!(
            self.go_on || limits == TurnLimits::default(),
            "an interrupted turn keeps the limits it was asked with; new ones need --continue"
        );
        let (report, session) =
            (Report { session: &self.id, json: self.json, start: Start::Now }, self.id.clone());
        match self.go_on {
            true => report.follow(desk, api::Continue { session, limits: Some(limits) }).await,
            false => report.follow(desk, api::Resume { session }).await,
        }
    }
}

fn prompt_from_stdin() -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_STDIN_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() as u64 <= MAX_STDIN_BYTES,
        "the prompt on stdin is over {} MiB; attach it as a file",
        MAX_STDIN_BYTES >> 20
    );
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.replace("\r\n", "\n")),
        (_, encoding, true) => Err(anyhow!("the prompt on stdin is not {} text", encoding.name())),
    }
}
