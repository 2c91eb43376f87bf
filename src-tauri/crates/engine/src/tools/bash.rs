//! The `bash` tool: a verdict, perhaps the person's decision, and then the sandbox.

use std::{fs, path::Path, pin::pin, sync::Arc, time::Duration};

use pidesk_gate::{Judgement, Permit};
use pidesk_protocol::{
    entry::{Body, Call, CallResult, CallStatus, Choice, Details, Seq},
    gate::{GateCheck, Verdict},
    sandbox::CommandEnd,
    session::SessionInfo,
    settings::{Limits, Settings},
    workspace::{MOUNTS_ROOT, OWN_MOUNT},
};
use pidesk_sandbox::{CommandOutput, Deadline, RunControl, Sandbox, Spill};
use pidesk_store::{Channel, Commit, StoreError};
use pidesk_workspace::Workspace;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::{Outcome, Request};
use crate::{
    Client, Error, Result,
    runner::{Batch, OpenGate, Runner},
};

pub(super) const DESCRIPTION: &str = "Run a shell command in the sandbox, which has no network. Each call is a fresh shell in the \
    working directory with no stdin; files and background processes carry over. A gate judges the command first and may block it. \
    Returns stdout and stderr together; long output is cut in the middle and saved in full under /mnt/pidesk.";

/// One command's saved output, and all of a session's together.
const SPILL_BYTES: u64 = 32 << 20;
const ALL_SPILLS_BYTES: u64 = 256 << 20;
const SPILL_PREFIX: &str = "output-";

pub(super) fn schema() -> Value {
    json!({
        "type": "object",
        "properties": {
            "command": { "type": "string", "description": "The command to run" },
            "timeout": { "type": "number", "description": "Seconds to allow, for a command that needs longer than the default" },
        },
        "required": ["command"],
    })
}

/// A verdict, and how it gets into the record.
enum Ruling {
    Fresh(Box<GateCheck>),
    /// The `gate` entry exists, and the person has decided on it.
    Decided(Seq, Choice),
}

impl Ruling {
    fn append(self, commit: &mut Commit, call: &Call) -> pidesk_store::Result<Option<Seq>> {
        Ok(Some(match self {
            Self::Fresh(check) => commit.append(gate_entry(call, *check))?.seq,
            Self::Decided(gate, choice) => {
                commit.append(Body::Override { gate, choice })?;
                commit.update(|info: &mut SessionInfo| {
                    info.builtin_only |= choice == Choice::BuiltinOnly
                })?;
                gate
            }
        }))
    }
}

/// A ruling with the line that the result begins with, and either a permit or how the call ends.
struct Ruled {
    ruling: Ruling,
    line: String,
    leave: std::result::Result<Permit, CallStatus>,
}

impl Runner {
    pub(super) async fn run_command(&mut self, request: Request) -> Result<CallResult> {
        let ready = async {
            let (settings, workspace) =
                (self.session.settings()?, Arc::new(self.session.workspace()?));
            let timeout =
                timeout(&request, &settings.limits, self.session.info()?.project.is_some())?;
            let ruled = self.rule_on(&request, &settings, &workspace).await?;
            Ok((settings, workspace, timeout, ruled))
        };
        let (settings, workspace, timeout, Ruled { ruling, line, leave }) = match ready.await {
            Ok(ready) => ready,
            Err(error @ (Error::Store(_) | Error::Closing)) => return Err(error),
            Err(error) => {
                return self.skip_call(&request, format!("The command was not run: {error}."));
            }
        };
        let verdict = |commit: &mut Commit| ruling.append(commit, &request.call);
        let permit = match leave {
            Ok(permit) => permit,
            Err(status) => return self.end_unrun(&request, verdict, Outcome::new(status, line)),
        };
        let (sandbox, permit) = match self.ready_for(permit, &settings, &workspace).await {
            Ok(ready) => ready,
            Err(error) => return self.end_unrun(&request, verdict, not_started(&line, &error)),
        };
        sandbox.hail().await;
        let [seq] = self.record(|commit| {
            verdict(commit).and_then(|gate| Ok([request.append_intent(commit, gate)?]))
        })?;

        let (batch, deadline) = (Arc::new(Batch::default()), Deadline::new(timeout));
        let (folder, name) = (self.session.layout.own_mount()?, format!("{SPILL_PREFIX}{seq}.txt"));
        let live = batch.clone();
        let control = RunControl {
            deadline: deadline.clone(),
            cancel: self.cancel.clone(),
            live: Some(Arc::new(move |text| live.push(Channel::Output, text))),
            spill: Some(Spill { path: folder.join(&name), max_bytes: SPILL_BYTES }),
            max_chars: settings.limits.output_chars,
        };
        self.session
            .change_live(|live| live.deadline = Some((deadline, crate::unix_ms_after(timeout))));
        let mut running = pin!(sandbox.run(permit, control));
        let ran = match batch.commit_during(&self.session, &mut running).await {
            // Only live output is lost: the sandbox makes room for the result when the command ends.
            Err(Error::Store(StoreError::DiskFull)) => Ok(running.await),
            ran => ran,
        };
        self.session.change_live(|live| live.deadline = None);
        if self.state.branch.open_calls.len() > 1 {
            sandbox.rearm().await;
        }
        match ran.inspect_err(|_| self.state.distrust())? {
            Ok(output) => {
                if output.spilled {
                    drop_old_spills(&folder, ALL_SPILLS_BYTES);
                }
                let (duration, end) = (output.duration, output.end);
                let outcome = finished(line, output, &name);
                let result = self.settle(seq, &request.call, outcome, duration)?;
                if end == CommandEnd::DiskFull {
                    // Until it fails, the checkpoint takes the room that the next reply needs.
                    self.finish_saving().await?;
                }
                Ok(result)
            }
            Err(error) => {
                self.settle(seq, &request.call, not_started(&line, &error.into()), Duration::ZERO)
            }
        }
    }

    /// Waiting for Jev and the sandbox takes time, in which a background process can change a script.
    async fn ready_for(
        &mut self,
        permit: Permit,
        settings: &Settings,
        workspace: &Arc<Workspace>,
    ) -> Result<(Sandbox, Permit)> {
        let sandbox = self.ready_sandbox(settings, workspace).await?;
        if !permit.covers_scripts() {
            return Ok((sandbox, permit));
        }
        let facts = self.facts_for(permit.command(), workspace).await?;
        Ok((
            sandbox,
            permit.renewed(&*facts).map_err(|changed| Error::refused(changed.to_string()))?,
        ))
    }

    async fn rule_on(
        &mut self,
        request: &Request,
        settings: &Settings,
        workspace: &Arc<Workspace>,
    ) -> Result<Ruled> {
        let command = request.call.command().filter(|command| !command.trim().is_empty());
        let command = command.ok_or_else(|| {
            Error::refused(format!(
                "the arguments need a string `command`, and were {}",
                request.call.arguments
            ))
        })?;
        if let Some(gate) = request.overrides
            && let Some(Body::Gate { check, .. }) =
                self.session.store.entry(gate)?.map(|entry| entry.body)
        {
            let permit = Permit::overridden(&check, &*self.facts_for(command, workspace).await?)
                .map_err(|changed| Error::refused(changed.to_string()))?;
            return Ok(overridden(gate, Choice::Run, permit));
        }
        let can_wait = self.session.services.config.client == Client::Window;
        let mut held = self.open_gate_of(request).filter(|_| can_wait);
        loop {
            if let Some(OpenGate { seq, check, .. }) = held.take() {
                let choice = self.wait_for_decision(seq).await?;
                if choice == Choice::Refuse {
                    let line = format!("{} The person refused it.", check.line());
                    return Ok(Ruled {
                        ruling: Ruling::Decided(seq, choice),
                        line,
                        leave: Err(CallStatus::Held),
                    });
                }
                // They decided on scripts that have changed since, so it is judged again.
                let facts = self.facts_for(command, workspace).await?;
                if let Ok(permit) = Permit::overridden(&check, &*facts) {
                    return Ok(overridden(seq, choice, permit));
                }
            }
            let facts = self.facts_for(command, workspace).await?;
            let Judgement { check, permit, calls } = self
                .unless_stopped(self.session.services.judge(settings, command, facts))
                .await??;
            if !calls.is_empty() {
                self.session.commit(|commit| commit.record_calls(&calls))?;
            }
            if check.verdict != Verdict::Hold || !can_wait {
                let refusal = if check.verdict == Verdict::Hold {
                    CallStatus::Held
                } else {
                    CallStatus::Blocked
                };
                return Ok(Ruled {
                    line: check.line(),
                    ruling: Ruling::Fresh(Box::new(check)),
                    leave: permit.ok_or(refusal),
                });
            }
            self.append(gate_entry(&request.call, check))?;
            held = self.open_gate_of(request);
        }
    }

    /// The hold that this call is waiting on, perhaps since before a restart.
    pub(super) fn open_gate_of(&self, request: &Request) -> Option<OpenGate> {
        self.state.branch.open_gate.clone().filter(|open| open.call_id == request.call.call_id)
    }

    async fn wait_for_decision(&self, gate: Seq) -> Result<Choice> {
        let (decide, decision) = oneshot::channel();
        self.session.change_live(|live| live.held = Some((gate, decide)));
        self.session.call_attention("A command is waiting for your decision.".to_owned())?;
        let choice = self.unless_stopped(decision).await;
        let closing = self.session.change_live(|live| {
            live.held = None;
            live.closing
        });
        self.session.services.announce(pidesk_protocol::api::Event::Sessions);
        match choice {
            Ok(Ok(choice)) => Ok(choice),
            _ if closing => Err(Error::Closing),
            _ => Err(Error::Cancelled),
        }
    }
}

fn gate_entry(call: &Call, check: GateCheck) -> Body {
    Body::Gate { call_id: call.call_id.clone(), origin: call.origin, check: Box::new(check) }
}

fn overridden(gate: Seq, choice: Choice, permit: Permit) -> Ruled {
    let line = match choice {
        Choice::BuiltinOnly => "GATE passed (built-in rules)",
        Choice::Run | Choice::Refuse => "GATE overridden: the person chose to run this command.",
    };
    Ruled { ruling: Ruling::Decided(gate, choice), line: line.to_owned(), leave: Ok(permit) }
}

fn timeout(request: &Request, limits: &Limits, has_project: bool) -> Result<Duration> {
    let (usual, most) = match request.command_seconds {
        Some(seconds) => (seconds, seconds),
        None if has_project => (limits.project_command_seconds, limits.project_command_max_seconds),
        None => (limits.command_seconds, limits.command_max_seconds),
    };
    let Some(asked) = request.call.arguments.get("timeout").filter(|asked| !asked.is_null()) else {
        return Ok(Duration::from_secs(usual));
    };
    let seconds = asked
        .as_f64()
        .or_else(|| asked.as_str()?.trim().parse().ok())
        .filter(|seconds| *seconds > 0.0);
    let seconds = seconds.ok_or_else(|| {
        Error::refused(format!("`timeout` must be a number of seconds above 0, and was {asked}"))
    })?;
    Ok(Duration::try_from_secs_f64(seconds)
        .unwrap_or(Duration::MAX)
        .min(Duration::from_secs(most.max(usual))))
}

fn not_started(line: &str, error: &Error) -> Outcome {
    Outcome::new(CallStatus::NotRun, format!("{line}\nThe command was not run: {error}"))
}

fn finished(line: String, output: CommandOutput, spill_name: &str) -> Outcome {
    let mut text = line + "\n";
    let output_start = text.len();
    text += &output.text;
    let output_end = text.len();
    let full_output = output.spilled.then(|| format!("{MOUNTS_ROOT}/{OWN_MOUNT}/{spill_name}"));
    let remarks = [
        output.text.is_empty().then(|| "(no output)".to_owned()),
        full_output
            .as_ref()
            .map(|path| format!("[The full output is in {path}; page through it with read.]")),
        output.restarted.then(|| {
            "[The sandbox had restarted: earlier background processes and /tmp are gone.]"
                .to_owned()
        }),
        output.overfilled.then(|| {
            "[It was stopped because a background process was filling the workspace or its disk.]"
                .to_owned()
        }),
        (!output.changed_mounts.is_empty()).then(|| {
            format!(
                "[{} changed while this command ran, so it may have seen old names there: a new \
                 file as missing, or a replaced or removed one as it was. The next command sees \
                 them as they are. To wait for a file, list its folder, or look once in each command.]",
                output.changed_mounts.join(" and ")
            )
        }),
        (!output.end.is_success()).then(|| output.end.to_string()),
    ];
    for remark in remarks.into_iter().flatten() {
        if !text.ends_with('\n') {
            text.push('\n');
        }
        text += &remark;
    }
    let status = if output.end.is_success() { CallStatus::Ok } else { CallStatus::Error };
    let details = Some(Details::Command { end: output.end, output_start, output_end, full_output });
    Outcome { details, ..Outcome::new(status, text).after_changes() }
}

/// Removes saved outputs, oldest first, until the rest fit in `keep_bytes`.
pub(crate) fn drop_old_spills(folder: &Path, keep_bytes: u64) {
    let spill = |entry: fs::DirEntry| {
        let seq: Seq =
            entry.path().file_stem()?.to_str()?.strip_prefix(SPILL_PREFIX)?.parse().ok()?;
        Some((seq, entry.metadata().ok()?.len(), entry.path()))
    };
    let mut spills: Vec<_> =
        fs::read_dir(folder).into_iter().flatten().flatten().filter_map(spill).collect();
    spills.sort();
    let mut kept = 0;
    for (_, bytes, path) in spills.into_iter().rev() {
        kept += bytes;
        if kept > keep_bytes {
            // One that stays is tried again after the next long output.
            let _ = fs::remove_file(path);
        }
    }
}
