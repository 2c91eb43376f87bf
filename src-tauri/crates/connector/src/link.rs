//! This process's connection to one server: made on first need, and made again after it breaks.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pidesk_settings::{ConnectorSettings, Source};
use rmcp::transport::CredentialStore;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};
use tokio::{sync::OnceCell, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    CallError, Fault, Reply, Tool, Vault,
    connection::{Connection, Opening},
    launch::Values,
    log::Log,
    memory::{Memory, Tools},
    oauth::Tokens,
    secrets::Secrets,
    vault::Slot,
};

/// For starting and listing. A first `npx` or `uvx` downloads the server.
const START_TIME: Duration = Duration::from_secs(60);
/// Not every server says when its tools change, so a call after this long has them listed again.
const LIST_HOLDS_FOR: Duration = Duration::from_secs(10);
const RELIST_TIME: Duration = Duration::from_secs(5);
const MAX_CAUSE_CHARS: usize = 400;

pub(crate) struct Link {
    pub name: String,
    /// Of these, only the [`reach`] counts.
    settings: ConnectorSettings,
    pub memory: Memory,
    pub tokens: Tokens,
    vault: Arc<dyn Vault>,
    secrets: Secrets,
    values_read: OnceCell<()>,
    log: Log,
    tools: Mutex<Option<Tools>>,
    /// Held while it starts or lists, and not during a call.
    open: tokio::sync::Mutex<Option<Open>>,
    closing: CancellationToken,
}

struct Open {
    connection: Arc<Connection>,
    /// Until when `tools` are taken to hold.
    holds_until: Instant,
    tools: Tools,
}

impl Link {
    pub fn new(
        name: &str,
        settings: &ConnectorSettings,
        folder: PathBuf,
        vault: Arc<dyn Vault>,
    ) -> Self {
        let secrets = Secrets::default();
        Self {
            name: name.to_owned(),
            settings: settings.clone(),
            memory: Memory {
                folder,
                reach: hex::encode(Sha256::digest(json!(reach(settings)).to_string())),
            },
            tokens: Tokens::new(
                vault.clone(),
                Slot::SignIn.account(name, settings),
                secrets.clone(),
            ),
            vault,
            log: Log::new(secrets.clone()),
            secrets,
            values_read: OnceCell::new(),
            tools: Mutex::default(),
            open: tokio::sync::Mutex::default(),
            closing: CancellationToken::new(),
        }
    }

    pub fn is_for(&self, settings: &ConnectorSettings) -> bool {
        reach(&self.settings) == reach(settings)
    }

    /// As they were last listed, by any process.
    pub fn known_tools(&self) -> Option<Tools> {
        let mut tools = self.tools.lock();
        if tools.is_none() {
            *tools = self.memory.tools();
        }
        tools.clone()
    }

    pub fn is_starting(&self) -> bool {
        self.open.try_lock().is_err()
    }

    pub fn is_running(&self) -> bool {
        self.open
            .try_lock()
            .is_ok_and(|open| open.as_ref().is_some_and(|it| it.connection.is_open()))
    }

    pub fn has_new_tools(&self) -> bool {
        self.open
            .try_lock()
            .is_ok_and(|open| open.as_ref().is_some_and(|it| it.connection.has_new_tools()))
    }

    /// Of this process, or else of the last that ran it.
    pub fn log(&self) -> String {
        Some(self.log.text())
            .filter(|log| !log.is_empty())
            .unwrap_or_else(|| self.memory.last_run().log)
    }

    pub fn values(&self) -> Values<'_> {
        Values {
            server: &self.name,
            settings: &self.settings,
            vault: &*self.vault,
            secrets: &self.secrets,
        }
    }

    /// Whether one of the values that this server is given is in `text`.
    pub async fn has_secret_in(&self, text: &str) -> bool {
        let learn = async || {
            self.values().learn_all().await;
            if !self.settings.is_program() {
                let _ = self.tokens.load().await;
            }
        };
        self.values_read.get_or_init(learn).await;
        self.secrets.is_any_in(text)
    }

    /// The tools as they are now, which starts the server if need be.
    pub async fn current_tools(&self, allowed: &[String]) -> Result<Tools, Fault> {
        let listing = async {
            let mut open = self.open.lock().await;
            if let Some(Open { connection, holds_until, tools }) = &*open
                && connection.is_open()
                && !connection.has_new_tools()
                && Instant::now() < *holds_until
            {
                return Ok(tools.clone());
            }
            let silent = || {
                Fault::of(format!("it did not list its tools within {} s", START_TIME.as_secs()))
            };
            let listed = timeout(START_TIME, Box::pin(self.list(&mut open, allowed))).await;
            let listed = listed
                .unwrap_or_else(|_| Err(silent()))
                .map_err(|it| it.reworded(|it| self.fit_to_show(it)));
            if listed.is_err() {
                *open = None;
            }
            self.note(listed.as_ref().err().cloned());
            listed
        };
        self.closing
            .run_until_cancelled(listing)
            .await
            .unwrap_or_else(|| Err(Fault::of("it was being stopped")))
    }

    async fn list(&self, open: &mut Option<Open>, allowed: &[String]) -> Result<Tools, Fault> {
        // One that has gone stale is replaced, as when its server was restarted or is stuck in a call.
        let kept = match open.as_ref().map(|it| it.connection.clone()).filter(|it| it.is_open()) {
            Some(connection) => {
                let listed = timeout(RELIST_TIME, connection.list()).await;
                listed.ok().and_then(Result::ok).map(|listed| (connection, listed))
            }
            None => None,
        };
        let (connection, listed) = match kept {
            Some(kept) => kept,
            None => {
                *open = None;
                self.log.clear();
                let (launch, folder) =
                    (&self.values().launch().await?, &self.memory.working_folder()?);
                let connection =
                    Opening { launch, folder, log: &self.log, tokens: &self.tokens }.open().await?;
                let listed = connection.list().await?;
                (Arc::new(connection), listed)
            }
        };
        let mut tools: Vec<_> = listed
            .into_iter()
            .map(|it| Arc::new(Tool::listed(it, &self.settings, &self.secrets)))
            .collect();
        // The same bytes in every request let the provider's cache hit, whatever order a server lists in.
        tools.sort_by(|one, other| one.name.cmp(&other.name));
        tools.dedup_by(|later, earlier| later.name == earlier.name);
        let tools = Tools::from(tools);
        self.memory.keep_tools(&tools, allowed)?;
        *self.tools.lock() = Some(tools.clone());
        *open = Some(Open {
            connection,
            holds_until: Instant::now() + LIST_HOLDS_FOR,
            tools: tools.clone(),
        });
        Ok(tools)
    }

    /// Sends one call to `tool`, if the open connection listed it just so.
    pub async fn call(
        &self,
        tool: &Tool,
        arguments: Map<String, Value>,
        time: Duration,
    ) -> Result<Reply, CallError> {
        let connection = match &*self.open.lock().await {
            Some(open)
                if open.connection.is_open() && open.tools.iter().any(|it| **it == *tool) =>
            {
                open.connection.clone()
            }
            _ => {
                return Err(CallError::NotTaken(Fault::of(
                    "it ended or changed just before the call",
                )));
            }
        };
        let silent = || {
            CallError::Unanswered(format!(
                "it did not answer within {} s, its timeout_seconds",
                time.as_secs()
            ))
        };
        let error = match timeout(time, connection.call(&tool.name, arguments)).await {
            Ok(Ok(result)) => return Ok(Reply::read(result, &self.secrets)),
            Ok(Err(error @ CallError::Rejected(_))) => {
                return Err(error.reworded(|cause| self.fit_to_show(cause)));
            }
            Ok(Err(error)) => error,
            Err(_) => silent(),
        };
        // Listing shows whether the connection is still of use.
        if let Some(open) = &mut *self.open.lock().await {
            open.holds_until = Instant::now();
        }
        let error = error.reworded(|cause| self.fit_to_show(cause));
        self.note(Some(error.fault()));
        Err(error.reworded(|cause| self.with_last_words(cause)))
    }

    /// For good: whoever needs the server afterwards makes another link.
    pub async fn close(&self) {
        self.closing.cancel();
        let Some(open) = self.open.lock().await.take() else { return };
        // A call that is under way keeps it until that ends.
        if let Some(connection) = Arc::into_inner(open.connection) {
            connection.close().await;
        }
        self.memory.change_last_run(|run| run.log = self.log.text());
    }

    pub fn fit_to_show(&self, cause: String) -> String {
        let cause = self.secrets.hide(cause);
        cause
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .chars()
            .take(MAX_CAUSE_CHARS)
            .collect()
    }

    pub fn with_last_words(&self, cause: String) -> String {
        match self.log.last_words() {
            said if said.is_empty() => cause,
            said => format!("{cause}. Its log ends: {said}"),
        }
    }

    fn note(&self, fault: Option<Fault>) {
        self.memory.change_last_run(|run| {
            if fault.is_some() {
                run.log = self.log.text();
            }
            run.fault = fault;
        });
    }
}

/// The settings that say how a server is reached.
type Reach<'a> = (&'a str, &'a [String], &'a str, [&'a BTreeMap<String, Source>; 2]);

fn reach(
    ConnectorSettings { command, args, url, env, headers, .. }: &ConnectorSettings,
) -> Reach<'_> {
    (command, args, url, [env, headers])
}
