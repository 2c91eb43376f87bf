//! Repairing what a process left undone when it died.

use std::time::Duration;

use pidesk_protocol::{
    entry::{Body, Call, CallStatus, Origin, Seq},
    sandbox::DockerStatus,
};
use pidesk_sandbox::Docker;

use super::Runner;
use crate::{
    Result,
    session::{Pending, Session, Turn},
    tools::{Outcome, Tool},
};

impl Runner {
    pub(super) async fn recover(&mut self) -> Result<()> {
        self.wait_for_saving().await?;
        let pending = self.session.store.get::<Pending>()?;
        let unsettled = self.state.branch.unsettled.clone();
        let crashes = self.count_crash(pending.turn)?;
        if pending.checkpoint.is_some()
            || unsettled.as_ref().is_some_and(|(_, call)| call.gate.is_some())
        {
            self.remove_old_container().await?;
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

    /// The container dies with its owner, but not in the same instant, and could still be writing.
    async fn remove_old_container(&mut self) -> Result<()> {
        self.drop_sandbox().await;
        let settings = self.session.settings()?.sandbox;
        // With no engine there is no container, and the file tools must go on working.
        if matches!(pidesk_sandbox::status(&settings).await, DockerStatus::Ready { .. }) {
            let docker = Docker::connect(&settings).await?;
            docker
                .remove_containers(&self.session.services.config.home, self.session.id.as_str())
                .await?;
        }
        Ok(())
    }

    async fn settle_interrupted(&mut self, seq: Seq, call: &Call) -> Result<()> {
        let mut text = "PiDesk stopped while this call was running. It may have run in part or in full, and it was not \
                        run again. Check the state of the files before you repeat it."
            .to_owned();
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
