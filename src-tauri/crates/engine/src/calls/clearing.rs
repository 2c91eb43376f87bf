//! The stages before the intent: reading the arguments, the verdict, and the person's decision.

use pidesk_connector::is_connector_tool;
use pidesk_record::{
    entry::{Asked, Body, Call, CallStatus, Choice, Effect, Origin, Requested, Seq},
    ledger::CallRecord,
    requests::describe,
    session::SessionInfo,
};
use pidesk_store::{Commit, nesting};

use super::{request::Request, unsaved::Unsaved};
use crate::{
    Client, Error, Result,
    parts::Parts,
    tools::{self, Approved, Context, Judged, Leave, Outcome, Ruling, Tool},
};

/// A call whose intent can be committed, as nothing is left to decide.
pub(super) struct Cleared {
    pub request: Request,
    pub course: Course,
    /// One that is yet to be recorded.
    ruling: Option<Ruling>,
}

pub(super) enum Course {
    Run(Box<dyn Tool>, Option<Leave>),
    End(Outcome),
}

impl Cleared {
    pub fn ending(request: Request, outcome: Outcome) -> Self {
        Self { request, course: Course::End(outcome), ruling: None }
    }

    /// The intent takes the job out of the inbox, so that it can never be started again.
    pub fn append_intent(&mut self, commit: &mut Commit) -> pidesk_store::Result<Seq> {
        let Request { call, job, .. } = &mut self.request;
        if let Some(ruling) = self.ruling.take() {
            call.gate = Some(commit.append(gate_entry(call, ruling))?.seq);
        }
        job.map(|job| commit.dequeue(job)).transpose()?;
        Ok(commit.append(Body::ToolCall(Box::new(call.clone())))?.seq)
    }
}

pub(super) async fn clear(
    context: &Context<'_>,
    mut request: Request,
    unsaved: &Unsaved<'_>,
) -> Result<Cleared> {
    let parts = context.parts;
    // The calls of a reply that is not yet saved cannot have been judged.
    let open_gate =
        parts.journal.branch()?.open_gate_of(&request.call).filter(|_| !unsaved.has_reply());
    request.call.gate = request.overrides.or(open_gate);
    if let Some(gate) = request.overrides
        && parts.journal.store().gates().get(gate)?.is_some_and(|row| row.ran)
    {
        // The verdict's row stays with the call that ran.
        request.call.gate = None;
        let text = "The command was not run: it was already run anyway.";
        return Ok(Cleared::ending(request, Outcome::new(CallStatus::NotRun, text)));
    }
    let tool = match read(parts, &request.call) {
        Ok(tool) => tool,
        Err((status, text)) => return Ok(Cleared::ending(request, Outcome::new(status, text))),
    };
    if request.call.effect == Some(Effect::ChangesWorkspace)
        && let Err(error) = parts.checkpointer.make_safe().await
    {
        let text = format!(
            "This call was not run, because the files could not be saved for undo first: {error}"
        );
        return Ok(Cleared::ending(request, Outcome::new(CallStatus::NotRun, text)));
    }
    let is_models_change = (request.call.origin, request.call.effect)
        == (Origin::Model, Some(Effect::ChangesWorkspace));
    if let Some(notice) = parts.checkpointer.unheard_loss().filter(|_| is_models_change) {
        let text = format!(
            "This call was not run, because of news of an earlier step. Send it again if it still fits.\n{notice}"
        );
        return Ok(Cleared::ending(request, Outcome::new(CallStatus::NotRun, text)));
    }
    match judge(context, &*tool, &mut request, unsaved).await {
        Ok(Judged::Run { ruling, leave }) => {
            Ok(Cleared { request, course: Course::Run(tool, leave), ruling })
        }
        Ok(Judged::End { ruling, outcome }) => {
            Ok(Cleared { ruling, ..Cleared::ending(request, outcome) })
        }
        Ok(Judged::Ask { ruling, unanswered }) => {
            Ok(Cleared { ruling: Some(ruling), ..Cleared::ending(request, unanswered) })
        }
        Err(error) if error.halts_work() => Err(error),
        Err(error) => {
            let subject = if request.call.name == "bash" { "command" } else { "call" };
            let text = format!("The {subject} was not run: {error}.");
            Ok(Cleared::ending(request, Outcome::new(CallStatus::NotRun, text)))
        }
    }
}

/// The error is the call's result.
pub(super) fn read(
    parts @ Parts { journal, files, .. }: &Parts,
    call: &Call,
) -> std::result::Result<Box<dyn Tool>, (CallStatus, String)> {
    if call.arguments.as_str().is_some_and(|sent| nesting(sent) > Call::MAX_NESTING) {
        let text = format!(
            "This call was not run: its arguments are nested more than {} levels deep. Send flatter ones.",
            Call::MAX_NESTING
        );
        return Err((CallStatus::Error, text));
    }
    if is_connector_tool(&call.name) {
        return tools::connector::read(parts, call)
            .map_err(|error| (CallStatus::Error, error.to_string()));
    }
    let Some(entry) = tools::named(&call.name) else {
        let offer = files.settings().and_then(|settings| tools::offer(journal, &settings));
        let known: Vec<_> =
            tools::offered(offer.unwrap_or_default()).map(|it| it.tool.name).collect();
        let text =
            format!("There is no tool named {:?}. Use one of: {}.", call.name, known.join(", "));
        return Err((CallStatus::Error, text));
    };
    entry.tool.read(&call.arguments).map_err(|error| (entry.misread, error.to_string()))
}

/// Has the tool judge the call until nothing is left for the person to decide.
async fn judge(
    context: &Context<'_>,
    tool: &dyn Tool,
    request: &mut Request,
    unsaved: &Unsaved<'_>,
) -> Result<Judged> {
    let parts = context.parts;
    let can_ask = parts.services.config.client == Client::Window;
    let mut open_gate = request.call.gate;
    // Where nobody can be asked, a hold that was never decided is judged again.
    if let Some(gate) = open_gate.filter(|_| !can_ask && request.overrides.is_none()) {
        open_gate = parts.journal.store().entries().decision_on(gate)?.map(|_| gate);
    }
    let ledger = |attempts: &[CallRecord]| match attempts {
        [] => Ok(()),
        _ => unsaved.commit(|commit| commit.record_calls(attempts)),
    };
    loop {
        let approval = match open_gate.take() {
            Some(gate) => match decision(parts, gate, request.overrides.is_some()).await? {
                Decision::Approved(approval) => Some(approval),
                Decision::Refused(text) => {
                    let outcome = Outcome::new(CallStatus::Held, text);
                    return Ok(Judged::End { ruling: None, outcome });
                }
            },
            None => None,
        };
        match tool.judge(context, approval, &ledger).await {
            // They decided on scripts that have changed since, so it is judged again.
            Err(Error::ScriptChanged(_)) if request.overrides.is_none() => {}
            Ok(Judged::Ask { ruling, .. }) if can_ask => {
                open_gate = Some(
                    unsaved.commit(|commit| commit.append(gate_entry(&request.call, ruling)))?.seq,
                );
                request.call.gate = open_gate;
            }
            judged => return judged,
        }
    }
}

enum Decision {
    Approved(Approved),
    /// With what the model is told.
    Refused(String),
}

/// What the record has as the person's decision, once they have made one.
async fn decision(
    Parts { journal, live, .. }: &Parts,
    gate: Seq,
    is_run_anyway: bool,
) -> Result<Decision> {
    let store = journal.store();
    let no_verdict = || Error::refused(format!("entry {gate} is no verdict"));
    let question = store.entry(gate)?.ok_or_else(no_verdict)?.body;
    let subject = match &question {
        Body::Gate { .. } => "A command",
        Body::Request(it) if it.asked.call().is_some() => "A call to a connector",
        Body::Request(_) => "A request for packages",
        _ => return Err(no_verdict()),
    };
    let recorded = store.entries().decision_on(gate)?;
    let choice = match recorded {
        _ if is_run_anyway => Choice::Run,
        Some(choice) => choice,
        None => live.ask_person(journal, gate, subject).await?,
    };
    if recorded != Some(choice) {
        journal.commit(|commit| {
            commit.append(Body::Override { gate, choice })?;
            commit.update(|info: &mut SessionInfo| info.follow_decision(&question, choice))
        })?;
    }
    Ok(match question {
        Body::Gate { check, .. } => match store.gates().approval(gate)? {
            Some(approval) => Decision::Approved(Approved::Command(Box::new(approval))),
            None => Decision::Refused(format!("{} The person refused it.", check.line())),
        },
        Body::Request(requested) if choice == Choice::Refuse => Decision::Refused(match &requested.asked {
            Asked::Packages(asked) => format!(
                "INSTALL refused: the person did not allow {}. Nothing was fetched. Do not ask for it again.",
                describe(asked)
            ),
            Asked::Call(_) => "CONNECTOR refused: the person did not allow this call. Nothing was sent. Do not ask for it again.".into(),
        }),
        Body::Request(requested) => Decision::Approved(Approved::Request(requested.asked, choice)),
        _ => return Err(no_verdict()),
    })
}

fn gate_entry(call: &Call, ruling: Ruling) -> Body {
    let (call_id, origin) = (call.call_id.clone(), call.origin);
    match ruling {
        Ruling::Command(check) => Body::Gate { call_id, origin, check },
        Ruling::Request(asked, granted) => {
            Body::Request(Box::new(Requested { call_id, origin, asked, granted }))
        }
    }
}
