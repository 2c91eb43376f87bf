//! What `ask` and `resume` print: each entry as it is committed, or the answer at the end.

use anyhow::Result;
use pidesk_engine::{Answered, Desk};
use pidesk_protocol::{
    api::{ReadLines, ReadSession, ReadWorkDone, Settle, StopSandbox},
    losses::Loss,
    session::{Ending, Lines, WorkDone},
};
use pidesk_record::{
    connectors::{ConnectorCall, Doubt, ToolVersion},
    entry::{Asked, CallStatus, Choice, Outcome, Seq, TurnEnd},
    requests::{RequestRow, describe},
    session::{Head, SessionId, summary_line},
};
use serde_json::json;

use crate::{
    changes::remark_unsaved,
    losses,
    output::{self, Exit},
    shell, work,
};

/// Where in the record a report begins.
#[derive(Clone, Copy)]
pub enum Start {
    FirstEntry,
    Now,
    /// An earlier ask with the same request id began after this entry.
    RepeatOf(Seq),
}

pub struct Report<'a> {
    pub session: &'a SessionId,
    pub json: bool,
    pub start: Start,
}

impl Report<'_> {
    pub async fn follow(self, desk: &Desk, begin: impl Answered<Reply = ()>) -> Result<Exit> {
        let session = || self.session.clone();
        let after = match self.start {
            Start::FirstEntry => 0,
            Start::Now => desk.query(ReadSession { session: session() }).await?.head.seq,
            Start::RepeatOf(seq) => seq,
        };
        let work = async {
            desk.query(begin).await?;
            desk.query(Settle { session: session() }).await?;
            // Background processes can leave a last checkpoint, which the summary line must count.
            if self.json { desk.query(StopSandbox { session: session() }).await } else { Ok(()) }
        };
        let mut printed = after;
        let print_entries = async || {
            while self.json
                && let Lines { lines, until } =
                    desk.query(ReadLines { session: session(), after: printed }).await?
                && until > printed
            {
                lines.iter().try_for_each(output::line)?;
                printed = until;
            }
            Ok(())
        };
        work::follow(desk, self.session, work, print_entries).await?;
        let first_turn_only = matches!(self.start, Start::RepeatOf(_));
        let WorkDone { ending, unsaved, requests, unavailable, head } =
            desk.query(ReadWorkDone { session: session(), after, first_turn_only }).await?;
        let lost = losses::since(desk, self.session, after).await?;
        losses::remark_unrestored(self.session, &lost);
        unsaved.iter().for_each(remark_unsaved);
        for (server, cause) in unavailable {
            output::remark(format!("The connector {server} was left out: {cause}"));
        }
        requests.iter().filter_map(what_came_of).for_each(output::remark);
        if self.json {
            self.print_summary(&head, ending.as_ref(), &requests, &lost)?;
        }
        match ending {
            None => Ok(Exit::Done),
            Some(Ending::Command(result)) if self.json => Ok(shell::exit_of(&result)),
            Some(Ending::Command(result)) => shell::print(desk, self.session, &result).await,
            Some(Ending::Turn { end, answer }) => {
                if !self.json && !answer.is_empty() {
                    output::line(answer.trim_end())?;
                }
                Ok(exit_of(&end))
            }
        }
    }

    fn print_summary(
        &self,
        head: &Head,
        ending: Option<&Ending>,
        requests: &[RequestRow],
        losses: &[Loss],
    ) -> Result<()> {
        let mut summary = summary_line(self.session, head);
        let (outcome, blocks, cost_usd) = match ending {
            Some(Ending::Turn { end, .. }) => (end.outcome, end.blocks, end.cost_usd),
            Some(Ending::Command(result)) => match shell::exit_of(result) {
                Exit::Done => (Outcome::Done, 0, 0.0),
                Exit::Failed => (Outcome::Failed, 0, 0.0),
                Exit::Blocked => (Outcome::Blocked, 1, 0.0),
            },
            None => (Outcome::Done, 0, 0.0),
        };
        summary["outcome"] = json!(outcome);
        summary["blocks"] = json!(blocks);
        summary["cost_usd"] = json!(cost_usd);
        summary["unpriced_calls"] = match ending {
            Some(Ending::Turn { end, .. }) => json!(end.unpriced_calls),
            Some(Ending::Command(_)) | None => json!(0),
        };
        summary["requests"] = json!(requests);
        summary["losses"] = json!(losses);
        Ok(output::line(summary)?)
    }
}

fn what_came_of(request: &RequestRow) -> Option<String> {
    let asked = match &request.asked {
        Asked::Packages(asked) => describe(asked),
        Asked::Call(call) => return what_came_of_call(call, request),
    };
    let listed = |label: &str, items: &[String]| match items {
        [] => String::new(),
        _ => format!(" {label}: {}.", items.join(", ")),
    };
    Some(match request.outcome? {
        CallStatus::Ok => {
            let packages = listed("Packages", &request.installed);
            format!("Installed {asked}.{packages}{}", listed("Updated", &request.files_changed))
        }
        CallStatus::Held if request.choice == Some(Choice::Refuse) => format!("Refused: {asked}."),
        CallStatus::Held => {
            format!(
                "Held: the agent asked for {asked}. To grant it, ask again with --allow-install."
            )
        }
        _ => format!("Not installed: {asked}."),
    })
}

/// Only what the person has to act on: the answer and the record have the rest.
fn what_came_of_call(call: &ConnectorCall, request: &RequestRow) -> Option<String> {
    let (ToolVersion { server, tool, .. }, brief) = (&call.version, call.in_brief());
    Some(match (request.outcome?, call.doubt) {
        (CallStatus::Held, _) if request.choice == Some(Choice::Refuse) => {
            format!("Refused: {brief}")
        }
        (CallStatus::Held, None) => format!(
            "Held: {brief}\nTo allow that tool, run `pidesk-cli connectors allow {server} {tool}`."
        ),
        (CallStatus::Held, Some(Doubt::Changed)) => format!(
            "Held, as {}: {brief}\nRead it with `pidesk-cli connectors check {server}`, then allow it again.",
            Doubt::Changed
        ),
        (CallStatus::Held, Some(doubt)) => format!(
            "Held, as {doubt}: {tool} on {server}. Only the window can let such a call through."
        ),
        (CallStatus::Interrupted, _) => {
            format!("No answer came, so this may have happened: {brief}")
        }
        (CallStatus::NotRun, _) if request.granted.is_some() => {
            format!("Not sent: {brief}\n`pidesk-cli connectors check {server}` says why.")
        }
        _ => return None,
    })
}

fn exit_of(end: &TurnEnd) -> Exit {
    if let Some(cause) = &end.cause {
        output::remark(format!("pidesk-cli: {cause}"));
    }
    match end.outcome {
        Outcome::Done => Exit::Done,
        Outcome::Blocked | Outcome::Lost => Exit::Blocked,
        Outcome::Failed | Outcome::Aborted | Outcome::OverBudget | Outcome::StepLimit => {
            Exit::Failed
        }
    }
}
