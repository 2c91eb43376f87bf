//! Lending a session's tools to another program's agent.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use pidesk_protocol::{
    entry::{Body, CallResult, Origin, Setup},
    session::SessionInfo,
    settings::Settings,
};
use pidesk_store::StoreError;
use pidesk_workspace::Fingerprints;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::Session;
use crate::{Error, Result, Tool, prompt, runner::Runner};

const MAX_NAME_CHARS: usize = 60;
/// A window that is watching owns the session for a moment whenever it lists the changes.
const WAIT_FOR_OWNER: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(50);

/// An agent that is connected over MCP.
pub struct Guest {
    /// What the client calls itself.
    pub name: String,
    /// What it was told when it connected.
    pub instructions: String,
    pub seen: Seen,
}

/// What one connection last saw of each file, so that two clients cannot overwrite each other.
/// It begins with what the record holds, for a client that connects again.
#[derive(Clone, Default)]
pub struct Seen(Arc<Mutex<Option<Fingerprints>>>);

impl Session {
    pub fn guest_instructions(&self) -> Result<String> {
        Ok(prompt::for_guest(&self.workspace()?, &self.info()?, &self.settings()?))
    }

    /// Like [`Self::call_tool`], and records who is calling and under which settings.
    pub async fn call_for_guest(
        self: &Arc<Self>,
        guest: Guest,
        tool: Tool,
        arguments: Value,
        cancel: CancellationToken,
    ) -> Result<CallResult> {
        let patience = Instant::now() + WAIT_FOR_OWNER;
        let mut runner = loop {
            match Runner::take(self).await {
                Err(Error::Store(StoreError::Owned(_))) if Instant::now() < patience => {
                    cancel.run_until_cancelled(sleep(PAUSE)).await.ok_or(Error::Cancelled)?
                }
                taken => break taken?,
            }
        };
        if cancel.is_cancelled() {
            return Err(Error::Cancelled);
        }
        runner.stop_with(cancel);
        let setup = Setup {
            provider: "mcp".to_owned(),
            model: guest.name.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect(),
            system_prompt: guest.instructions,
            tools: Tool::of_workspace().map(|tool| tool.name().to_owned()).collect(),
            settings: json!(Settings { model: Default::default(), ..self.settings()? }),
        };
        if runner.state.branch.setup.as_ref() != Some(&setup) {
            let title = format!("{} over MCP", setup.model);
            runner.record(|commit| {
                commit.update(|info: &mut SessionInfo| _ = info.title.get_or_insert(title))?;
                Ok([commit.append(Body::Setup(Box::new(setup)))?])
            })?;
        }
        if let Some(seen) = guest.seen.0.lock().take() {
            *runner.state.branch.seen_by(Origin::Mcp) = seen;
        }
        let result = runner.call_directly(tool.name(), arguments, Origin::Mcp).await;
        *guest.seen.0.lock() = Some(runner.state.branch.seen_by(Origin::Mcp).clone());
        result
    }
}
