//! Lending a session's tools to another program's agent.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use pidesk_record::{
    entry::{Body, CallResult, Effect, Origin, Setup},
    sandbox::Environment,
    session::SessionInfo,
};
use pidesk_settings::Settings;
use pidesk_store::StoreError;
use pidesk_workspace::Fingerprints;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    Error, Result, Session, calls, prompt,
    session::Locked,
    tools::{self, Context, Offer},
};

const MAX_NAME_CHARS: usize = 60;
/// A window that is watching owns the session for a moment whenever it lists the changes.
const WAIT_FOR_OWNER: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(50);

/// One connection of an agent over MCP.
pub struct Guest {
    session: Arc<Session>,
    instructions: String,
    /// Its requests for packages are granted.
    allow_install: bool,
    /// What it last saw of each file, so that two clients cannot overwrite each other. It begins
    /// with what the record holds, for a client that connects again.
    seen: Mutex<Option<Fingerprints>>,
}

pub struct GuestTool {
    pub name: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    pub schema: &'static Value,
}

impl Guest {
    pub fn new(session: Arc<Session>, allow_install: bool) -> Result<Self> {
        let Session { journal, files, .. } = &*session;
        let instructions =
            prompt::for_guest(&files.workspace()?, &journal.info()?, &files.settings()?);
        Ok(Self { session, instructions, allow_install, seen: Mutex::default() })
    }

    /// What it is told when it connects.
    pub fn instructions(&self) -> &str {
        &self.instructions
    }

    /// Builds the default image if it is missing, which can take longer than a client waits for a call.
    pub async fn warm_up(&self) -> Result<()> {
        if self.session.journal.info()?.chosen_image().is_none() {
            let (files, default) = (&self.session.files, &Environment::Default);
            let sandboxes = files.sandboxes()?.with_registries(files.config.registries(None)?);
            Box::pin(sandboxes.ensure_image(default)).await?;
        }
        Ok(())
    }

    /// What the session is busy with, besides a call itself.
    pub fn activity(&self) -> Option<String> {
        self.session.live.now().activity.as_ref().map(|activity| activity.label.clone())
    }

    pub fn tools() -> impl Iterator<Item = GuestTool> {
        // A client asks for the list once, before there is anything to restore.
        tools::offered(Offer { has_loss: true, ..Offer::default() }).map(
            |tools::Entry { tool, .. }| GuestTool {
                name: tool.name,
                description: tool.about.description,
                effect: tool.about.effect,
                schema: &tool.schema,
            },
        )
    }

    /// Runs one call through the same gate, sandbox and checkpoints as the model's, and records who
    /// is calling. Calls wait for each other.
    pub async fn call(
        &self,
        client: &str,
        tool: GuestTool,
        arguments: Value,
        cancel: CancellationToken,
    ) -> Result<CallResult> {
        let parts = self.lock(&cancel).await?;
        parts.live.stop_with(cancel);
        self.introduce(client)?;
        let seen = self.seen.lock().clone();
        let seen = seen.map_or_else(|| parts.journal.seen_by(Origin::Mcp), Ok)?;
        *self.seen.lock() = Some(seen.clone());
        let context = Context { allow_install: self.allow_install, ..Context::plain(&parts, seen) };
        let result = calls::run_directly(&context, tool.name, arguments, Origin::Mcp).await?;
        self.seen.lock().get_or_insert_default().extend(result.fingerprints.iter().cloned());
        Ok(result)
    }

    async fn lock(&self, cancel: &CancellationToken) -> Result<Locked> {
        let patience = Instant::now() + WAIT_FOR_OWNER;
        loop {
            match self.session.lock().await {
                Err(Error::Store(StoreError::Owned(_))) if Instant::now() < patience => {
                    cancel.run_until_cancelled(sleep(PAUSE)).await.ok_or(Error::Cancelled)?
                }
                Ok(_) if cancel.is_cancelled() => return Err(Error::Cancelled),
                locked => return locked,
            }
        }
    }

    fn introduce(&self, client: &str) -> Result<()> {
        let Session { journal, files, .. } = &*self.session;
        let setup = Setup {
            provider: "mcp".to_owned(),
            model: client.chars().filter(|c| !c.is_control()).take(MAX_NAME_CHARS).collect(),
            system_prompt: self.instructions.clone(),
            tools: Self::tools().map(|tool| tool.name.to_owned()).collect(),
            settings: json!(Settings {
                model: Default::default(),
                mcp: Default::default(),
                ..files.settings()?
            }),
        };
        if journal.branch()?.setup.as_ref() == Some(&setup) {
            return Ok(());
        }
        journal.commit(|commit| {
            let title = format!("{} over MCP", setup.model);
            commit.update(|info: &mut SessionInfo| _ = info.title.get_or_insert(title))?;
            commit.append(Body::Setup(Box::new(setup))).map(drop)
        })
    }
}
