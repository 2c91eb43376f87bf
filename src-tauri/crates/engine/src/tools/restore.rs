//! `restore`: brings back what the loss check reported.

use async_trait::async_trait;
use pidesk_record::{
    changes::Capped,
    entry::{CallStatus, Effect, Seq},
    loss::in_words,
};
use pidesk_tool::About;
use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::{Context, Entry, Leave, Outcome, Tool};
use crate::{Result, losses, parts::Parts, tasks::blocking};

#[derive(Deserialize, JsonSchema)]
struct Restore {
    /// The step that the notice names. Without it, every loss
    step: Option<Seq>,
    /// Only these files or folders
    paths: Option<Vec<String>>,
}

pub(super) fn entry() -> Entry {
    let about = About {
        names: &["restore"],
        description: "Bring back the files that a LOSS notice named, as they were just before that \
            step. Other files stay as they are, and later edits of these are merged in or kept beside them.",
        effect: Effect::ChangesWorkspace,
    };
    Entry::new::<Restore>(about, |offer| offer.has_loss)
}

#[async_trait]
impl Tool for Restore {
    async fn run(&self, context: &Context<'_>, intent: Seq, _: Option<Leave>) -> Result<Outcome> {
        let Parts { journal, files, live, lease, .. } = context.parts;
        // Restoring needs no engine.
        let _ = live.unless_stopped(lease.catch_up()).await?;
        let (history, mut wanted) = (files.required_history()?, losses::recorded(journal)?);
        wanted.retain(|(step, _)| self.step.is_none_or(|asked| asked == *step));
        let named = self.paths.clone().unwrap_or_default();
        let restored: Capped<_> = blocking(move || {
            let mut restored = Vec::new();
            // Newest first: an older loss of the same file may then turn out to be settled.
            for (step, lost) in wanted.into_iter().rev() {
                // What is replaced must be saved, also if a background process has just written it.
                history.checkpoint(intent)?;
                restored.extend(history.bring_back(step, &losses::at_risk(&lost), &named)?);
            }
            Ok(restored.into_iter().collect())
        })
        .await?;
        Ok(match restored.is_empty() {
            true => Outcome::new(
                CallStatus::Error,
                "Nothing was restored: no such loss is outstanding.",
            ),
            false => Outcome::new(
                CallStatus::Ok,
                format!("Restored {}.", in_words(&restored, ToString::to_string)),
            ),
        })
    }
}
