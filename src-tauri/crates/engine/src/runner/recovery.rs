//! Repairing what a process left undone when it died.

use std::time::Duration;

use pidesk_protocol::{
    entry::{Body, Call, CallStatus, Origin, Seq},
    session::SessionId,
};
use pidesk_sandbox::Docker;
use pidesk_workspace::FileTool;

use super::Runner;
use crate::{
    Config, Result,
    session::{Pending, Session, Turn},
    tools::{Outcome, Tool},
};

impl Runner {
    pub(super) async fn recover(&mut self) -> Result<()> {
        self.wait_for_saving().await?;
        let pending = self.session.store.get::<Pending>()?;
        let unsettled = self.state.branch.unsettled.clone();
        let crashes = self.count_crash(pending.turn)?;
        let container_left = (pending.container && !self.holds_container())
            || unsettled.as_ref().is_some_and(|(_, call)| call.gate.is_some());
        if container_left || pending.prepare.is_some() {
            self.drop_sandbox().await;
            self.session.services.config.remove_containers(&self.session.id).await?;
        }
        if let Some(checkpoint) = pending.restore {
            self.finish_restore(checkpoint).await?;
        }
        if let Some(step) = pending.checkpoint {
            self.checkpoint_now(step).await?;
        }
        match unsettled {
            Some((seq, call)) if Tool::named(&call.name).is_some_and(Tool::changes_files) => {
                self.settle_interrupted(seq, &call).await?
            }
            Some((seq, call)) if crashes < Turn::MAX_CRASHES && call.origin == Origin::Model => {
                self.set_turn_running(true)?;
                self.execute(seq, &call).await?;
                self.set_turn_running(false)?;
            }
            Some((seq, call)) => {
                let text = "PiDesk stopped before this call finished. It changed nothing.";
                self.settle(
                    seq,
                    &call,
                    Outcome::new(CallStatus::Interrupted, text),
                    Duration::ZERO,
                )?;
            }
            None => self.session.keep_cut_reply("PiDesk stopped while this was being written")?,
        }
        if let Some(command) = pending.prepare {
            self.record_prepare(command, Err("PiDesk stopped before Prepare finished.".into()))?;
        }
        if container_left {
            self.finish_with_container().await?;
        }
        // A project that is out of reach must not stop other work. Apply and refresh say why it is.
        let _ = self.finish_apply().await;
        if let Some(history) = &self.session.history {
            self.state.has_baseline = history.has_baseline()?;
            if !self.state.has_baseline && self.session.info()?.project.is_some() {
                self.start_baseline();
            }
        }
        Ok(())
    }

    /// How often in a row a process has died at the step that the turn is at.
    fn count_crash(&mut self, turn: Option<Turn>) -> Result<u32> {
        let Some(turn) = turn.filter(|turn| turn.running) else { return Ok(0) };
        let branch = &self.state.branch;
        // Leaving while a command is held is no crash.
        let (position, held) = (branch.position(), branch.open_gate.is_some());
        let counted = self.change_turn(|turn| {
            turn.running = false;
            if !held {
                turn.count_crash(position);
            }
        })?;
        Ok(counted.unwrap_or(turn).crashes)
    }

    async fn settle_interrupted(&mut self, seq: Seq, call: &Call) -> Result<()> {
        let mut text = "PiDesk stopped while this call was running. It may have run in part or in full, and it was not \
                        run again. Check the state of the files before you repeat it."
            .to_owned();
        if call.gate.is_some() {
            text += " The sandbox has restarted: background processes and /tmp are gone.";
        } else if let Ok(call) = FileTool::parse(&call.name, &call.arguments) {
            self.session.workspace()?.tidy_after_crash(&call);
        }
        if let Some(history) = self.session.history.clone() {
            self.finish_saving().await?;
            // `settle` records this same checkpoint, or its failure.
            if let Ok(summary) = crate::blocking(move || Ok(history.checkpoint(seq)?)).await {
                text += &crate::prompt::changed_files(&summary.changed);
            }
        }
        let output = self.session.store.stream()?.output;
        if !output.is_empty() {
            let limit = self.session.settings()?.limits.output_chars;
            let start = output.char_indices().rev().nth(limit).map_or(0, |(at, _)| at);
            text += &format!("\n\nIts output until then:\n{}", &output[start..]);
        }
        self.settle(
            seq,
            call,
            Outcome::new(CallStatus::Interrupted, text).after_changes(),
            Duration::ZERO,
        )?;
        self.wait_for_saving().await
    }
}

impl Config {
    /// A container dies with its owner, but not in the same instant, and not if it was yet to start.
    pub(crate) async fn remove_containers(&self, session: &SessionId) -> Result<()> {
        // With no engine there is no container, and the file tools must go on working.
        if let Ok(docker) = Docker::connect(&self.settings()?.sandbox).await {
            docker.remove_containers(&self.home, session.as_str()).await?;
        }
        Ok(())
    }
}

impl Session {
    /// What was shown of an unfinished reply stays in the record.
    pub(super) fn keep_cut_reply(&self, cause: &str) -> Result<()> {
        let stream = self.store.stream()?;
        if stream == Default::default() {
            return Ok(());
        }
        self.commit(|commit| {
            commit.clear_stream()?;
            commit
                .append(Body::CutReply {
                    text: stream.text,
                    thinking: stream.thinking,
                    cause: cause.to_owned(),
                })
                .map(drop)
        })
    }
}
