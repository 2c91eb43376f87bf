//! One server under the settings of the moment: its tools, what is allowed of them, and its state.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use pidesk_protocol::connectors::{ConnectorState, ConnectorStatus, ConnectorTool, Permission};
use pidesk_settings::ConnectorSettings;
use serde_json::{Map, Value};
use tokio::time::timeout;

use crate::{CallError, Fault, Reply, Tool, link::Link};

/// How long a turn waits for a server that was never listed.
pub const FIRST_WAIT: Duration = Duration::from_secs(10);
/// A failure that comes sooner is worth trying again before each turn.
const NO_DELAY: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Server {
    pub(crate) settings: ConnectorSettings,
    pub(crate) link: Arc<Link>,
}

impl Server {
    pub fn name(&self) -> &str {
        &self.link.name
    }

    pub fn is_on(&self) -> bool {
        self.settings.enabled
    }

    pub fn was_listed(&self) -> bool {
        self.link.known_tools().is_some()
    }

    pub fn is_running(&self) -> bool {
        self.link.is_running()
    }

    /// Whether [`Self::meet`] would wait.
    pub fn is_waited_for(&self) -> bool {
        !self.link.memory.last_run().kept_waiting
    }

    /// Has it listed for the first time. That goes on after the wait, which only one turn spends in vain.
    pub async fn meet(&self) -> Result<(), Fault> {
        let (last, started) = (self.link.memory.last_run(), Instant::now());
        let silent = format!("it did not list its tools within {} s", FIRST_WAIT.as_secs());
        let list = || {
            let server = self.clone();
            tokio::spawn(async move { server.list().await })
        };
        if last.kept_waiting {
            if !self.link.is_starting() {
                list();
            }
            let fault = last.fault.unwrap_or(Fault::Failed(silent));
            return Err(fault.reworded(|cause| format!("when it was last tried, {cause}")));
        }
        let fault = match timeout(FIRST_WAIT, list()).await {
            Ok(Ok(Ok(()))) => return Ok(()),
            Ok(Ok(Err(fault))) => fault,
            Ok(Err(error)) => Fault::of(error),
            Err(_) => Fault::Failed(silent),
        };
        let log = self.link.log();
        self.link.memory.change_last_run(|run| {
            (run.fault, run.kept_waiting, run.log) =
                (Some(fault.clone()), started.elapsed() > NO_DELAY, log)
        });
        Err(self.with_last_words(fault))
    }

    /// Its status once it has been listed, or has failed to be.
    pub async fn checked(&self) -> ConnectorStatus {
        let fault = self.list().await.err();
        self.status_after(fault)
    }

    /// If it has said that its tools changed. What goes wrong is in its status.
    pub async fn catch_up(&self) {
        if self.link.has_new_tools() {
            let _ = self.list().await;
        }
    }

    /// For a reader who is not shown its log.
    fn with_last_words(&self, fault: Fault) -> Fault {
        fault.reworded(|cause| self.link.with_last_words(cause))
    }

    async fn list(&self) -> Result<(), Fault> {
        self.link.current_tools(&self.settings.allow).await.map(drop)
    }

    /// As it was last listed. This starts nothing.
    pub fn known_tool(&self, name: &str) -> Option<Arc<Tool>> {
        self.link.known_tools()?.iter().find(|tool| tool.name == name).cloned()
    }

    /// As the running server has it.
    pub async fn current_tool(&self, name: &str) -> Result<Arc<Tool>, Fault> {
        let tools = self
            .link
            .current_tools(&self.settings.allow)
            .await
            .map_err(|it| self.with_last_words(it))?;
        tools
            .iter()
            .find(|tool| tool.name == name)
            .cloned()
            .ok_or_else(|| Fault::of("it no longer has this tool"))
    }

    pub fn permission(&self, tool: &Tool) -> Result<Permission, Fault> {
        if !self.settings.allows(&tool.name) {
            return Ok(Permission::Asks);
        }
        Ok(match self.link.memory.allowed()?.get(&tool.name) {
            Some(digest) if *digest != tool.digest => Permission::Changed,
            _ => Permission::Allowed,
        })
    }

    /// Notes which version of a tool its name in `allow` stands for, or with `None` forgets that.
    pub fn allow_version(&self, tool: &str, digest: Option<&str>) -> Result<(), Fault> {
        self.link.memory.change_allowed(|versions| match digest {
            Some(digest) => _ = versions.insert(tool.to_owned(), digest.to_owned()),
            None => _ = versions.remove(tool),
        })
    }

    pub async fn has_secret_in(&self, text: &str) -> bool {
        self.link.has_secret_in(text).await
    }

    /// `tool` is from [`Self::current_tool`]. Dropping this cancels the call.
    pub async fn call(
        &self,
        tool: &Tool,
        arguments: Map<String, Value>,
    ) -> Result<Reply, CallError> {
        self.link.call(tool, arguments, Duration::from_secs(self.settings.timeout_seconds)).await
    }

    pub fn status(&self) -> ConnectorStatus {
        self.status_after(self.link.memory.last_run().fault)
    }

    fn status_after(&self, fault: Option<Fault>) -> ConnectorStatus {
        let listed = self.link.known_tools();
        let state = match fault.or(self.link.memory.allowed().err()) {
            Some(Fault::NeedsSignIn) => ConnectorState::NeedsSignIn,
            Some(Fault::Failed(cause)) => ConnectorState::Failed(cause),
            None if self.link.is_running() => ConnectorState::Running,
            None if listed.is_some() => ConnectorState::Ready,
            None => ConnectorState::NeverListed,
        };
        let describe = |tool: &Arc<Tool>| ConnectorTool {
            name: tool.name.clone(),
            description: tool.description.clone(),
            read_only: tool.read_only,
            digest: tool.digest.clone(),
            permission: self.permission(tool).unwrap_or(Permission::Asks),
        };
        let is_unknown = |name: &&String| listed.is_some() && self.known_tool(name).is_none();
        ConnectorStatus {
            name: self.name().to_owned(),
            place: self.settings.place().to_owned(),
            is_program: self.settings.is_program(),
            is_on: self.is_on(),
            state,
            tools: listed.iter().flat_map(|tools| tools.iter().map(describe)).collect(),
            unknown_allowed: self.settings.allow.iter().filter(is_unknown).cloned().collect(),
            log: self.link.log(),
        }
    }
}
