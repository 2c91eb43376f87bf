//! `bash`: a command, which the gate judges and the sandbox runs.

use std::{pin::pin, sync::Arc, time::Duration};

use async_trait::async_trait;
use pidesk_gate::{Gate, Judgement, Permit};
use pidesk_record::{
    entry::{CallStatus, Choice, Details, Effect, Seq},
    gate::{GateCheck, Verdict},
    sandbox::NOT_SYNCED,
};
use pidesk_sandbox::{CommandOutput, Deadline, RunControl, Spill};
use pidesk_settings::{Limits, Settings};
use pidesk_store::StoreError;
use pidesk_tool::About;
use pidesk_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    facts::examine,
    spills,
    tool::{Approved, Context, Entry, Judged, Leave, Ledger, Outcome, Tool},
};
use crate::{
    Error, Result,
    environment::hints::{self, Manifests},
    parts::{Files, Parts, push_keeping_end},
};

/// Of a command that prints faster than anyone reads, only the end of each batch is shown live.
const LIVE_OUTPUT_BYTES: usize = 4 * 1024;

#[derive(Deserialize, JsonSchema)]
struct Bash {
    /// The command to run
    command: String,
    /// Seconds to allow, for a command that needs longer than the default
    timeout: Option<f64>,
}

pub(super) fn entry() -> Entry {
    let about = About {
        names: &["bash", "sandbox_bash"],
        description: "Run a shell command in the sandbox, which has no network. Each call is a fresh \
            shell in the working directory with no stdin; files and background processes carry over. \
            A gate judges the command first and may block it. Returns stdout and stderr together; \
            long output is cut in the middle and saved in full under /mnt/pidesk.",
        effect: Effect::ChangesWorkspace,
    };
    Entry { misread: CallStatus::NotRun, ..Entry::new::<Bash>(about, |_| true) }
}

#[async_trait]
impl Tool for Bash {
    async fn judge(
        &self,
        context: &Context<'_>,
        approval: Option<Approved>,
        ledger: Ledger<'_>,
    ) -> Result<Judged> {
        self.check()?;
        let parts = context.parts;
        let settings = parts.files.settings()?;
        let workspace = Arc::new(parts.files.workspace_under(&settings.workspace)?);
        let gate = parts.live.unless_stopped(parts.services.gate(&settings)).await?;
        let gate = gate.remembering(
            parts.files.config.remembered.of(parts.journal.info()?.project.as_deref())?,
        );
        let (examined, facts) = examine(parts, &gate, &self.command, &workspace).await?;
        let (ruling, permit, line) = match approval {
            Some(Approved::Command(approval)) if approval.check().command == self.command => {
                let line = match approval.choice() {
                    Choice::BuiltinOnly => "GATE passed (built-in rules)",
                    _ => "GATE overridden: the person chose to run this command.",
                };
                (None, Permit::overridden(*approval, &*facts)?, line.to_owned())
            }
            _ => {
                let Judgement { check, permit, calls } =
                    parts.live.unless_stopped(examined.judge()).await?;
                ledger(&calls)?;
                let line = check.in_full();
                let Some(permit) = permit else { return Ok(withheld(check, line)) };
                (Some(check.into()), permit, line)
            }
        };
        Ok(match make_ready(parts, permit, &settings, &workspace).await {
            Ok(permit) => Judged::Run { ruling, leave: Some(Leave::Command { permit, line }) },
            Err(error) => Judged::End { ruling, outcome: not_started(&line, &error) },
        })
    }

    async fn run(&self, context: &Context<'_>, step: Seq, leave: Option<Leave>) -> Result<Outcome> {
        let Parts { journal, files, live, lease, .. } = context.parts;
        let (Some(Leave::Command { permit, line }), Some(sandbox)) = (leave, lease.sandbox())
        else {
            return Err(Error::refused("the command has no verdict"));
        };
        let limits = files.config.settings_file.read()?.limits;
        let deadline = Deadline::new(self.allowed_time(context, &limits)?);
        let (folder, name, drafts) =
            (files.layout.own_mount()?, spills::name(step, "txt"), journal.clone());
        let control = RunControl {
            deadline: deadline.clone(),
            cancel: live.cancel(),
            live: Some(Arc::new(move |text| {
                drafts.draft(|draft| push_keeping_end(&mut draft.output, text, LIVE_OUTPUT_BYTES))
            })),
            spill: Some(Spill { path: folder.join(&name), max_bytes: spills::ONE_BYTES }),
            max_chars: limits.output_chars,
            has_next: context.has_next,
        };
        let manifests = Manifests::named_in(&self.command, journal, files)?;
        live.show_deadline(Some(deadline));
        let mut running = pin!(sandbox.run(permit, control));
        let ran = match journal.saving_drafts(&mut running).await {
            // Only live output is lost: the sandbox makes room for the result when the command ends.
            Err(Error::Store(StoreError::DiskFull)) => Ok(running.await),
            ran => ran,
        };
        live.show_deadline(None);
        Ok(match ran? {
            Ok(output) => {
                if output.spilled {
                    spills::drop_old_spills(&folder, spills::ALL_BYTES);
                }
                finished(line, output, &name, manifests.hint())
            }
            Err(error) => not_started(&line, &error.into()),
        })
    }

    fn after_crash(&self, _: &Files) -> Result<Option<&'static str>> {
        Ok(Some("The sandbox has restarted: background processes and /tmp are gone."))
    }
}

impl Bash {
    fn check(&self) -> Result<()> {
        match self.timeout {
            _ if self.command.trim().is_empty() => Err(Error::refused("`command` is empty")),
            Some(seconds) if seconds <= 0.0 => Err(Error::refused(format!(
                "`timeout` must be a number of seconds above 0, and was {seconds}"
            ))),
            _ => Ok(()),
        }
    }

    fn allowed_time(&self, context: &Context<'_>, limits: &Limits) -> Result<Duration> {
        let (usual, most) = match context.command_seconds {
            Some(seconds) => (seconds, seconds),
            None if context.parts.journal.info()?.project.is_some() => {
                (limits.project_command_seconds, limits.project_command_max_seconds)
            }
            None => (limits.command_seconds, limits.command_max_seconds),
        };
        let Some(asked) = self.timeout else { return Ok(Duration::from_secs(usual)) };
        let asked = Duration::try_from_secs_f64(asked).unwrap_or(Duration::MAX);
        Ok(asked.min(Duration::from_secs(most.max(usual))))
    }
}

/// Waiting for Jev and the sandbox takes time, in which a background process can change a script.
async fn make_ready(
    parts: &Parts,
    mut permit: Permit,
    settings: &Settings,
    workspace: &Arc<Workspace>,
) -> Result<Permit> {
    let sandbox = parts.lease.ready(settings, workspace).await?;
    sandbox.hail().await;
    parts.live.unless_stopped(parts.lease.catch_up()).await??;
    if permit.covers_scripts() {
        let gate = Gate::new(settings.gate.clone(), None);
        let (_, facts) = examine(parts, &gate, permit.command(), workspace).await?;
        permit = permit.renewed(&*facts)?;
    }
    Ok(permit)
}

fn withheld(check: GateCheck, line: String) -> Judged {
    let (verdict, ruling) = (check.verdict, check.into());
    match verdict {
        Verdict::Hold => Judged::Ask { ruling, unanswered: Outcome::new(CallStatus::Held, line) },
        _ => Judged::End { ruling: Some(ruling), outcome: Outcome::new(CallStatus::Blocked, line) },
    }
}

fn not_started(line: &str, error: &Error) -> Outcome {
    Outcome::new(CallStatus::NotRun, format!("{line}\nThe command was not run: {error}"))
}

fn finished(
    line: String,
    output: CommandOutput,
    spill_name: &str,
    hint: Option<String>,
) -> Outcome {
    let mut text = line + "\n";
    let output_start = text.len();
    text += &output.text;
    let output_end = text.len();
    let full_output = output.spilled.then(|| spills::in_sandbox(spill_name));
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
        hint.or_else(|| hints::for_failure(&output.text).filter(|_| !output.end.is_success())),
    ];
    let status = if output.end.is_success() { CallStatus::Ok } else { CallStatus::Error };
    let details = Some(Details::Command { end: output.end, output_start, output_end, full_output });
    let mut outcome = Outcome { details, duration: output.duration, ..Outcome::new(status, text) };
    let unsynced = output.unsynced.iter().map(|remark| format!("{NOT_SYNCED} {remark}]"));
    remarks.into_iter().flatten().chain(unsynced).for_each(|remark| outcome.add_line(&remark));
    outcome
}
