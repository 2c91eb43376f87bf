//! `mcp`: a session's tools for any agent, on stdin and stdout.

mod order;

use std::{
    future::pending,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, Result};
use clap::Args;
use pidesk_engine::{Desk, Guest, GuestTool};
use pidesk_record::{
    entry::{CallResult, CallStatus, Effect},
    session::SessionId,
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        Implementation, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
        ServerCapabilities, ServerConfig, ToolAnnotations,
    },
    service::{RequestContext, ServerInitializeError},
    transport::async_rw::AsyncRwTransport,
};

use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use self::order::{InOrder, Place};
use crate::{
    output::{self, Exit},
    sources::New,
    work::Signals,
};

/// How long the greeting waits for the session's files. Clients allow it about 10 seconds.
const MOST_DELAY: Duration = Duration::from_secs(3);
const PROGRESS_EVERY: Duration = Duration::from_secs(2);
const LATE: &str = "These tools work on a copy of the user's files in /workspace, in a sandbox \
    with no network. The files are still being copied. The first call waits for them, and its \
    result also tells what the sandbox has and the project's instructions.";

#[derive(Args)]
pub struct Mcp {
    /// The session to serve; without it a new one is made, as `new` makes it
    #[arg(long, value_name = "ID", conflicts_with_all = ["project", "include", "ephemeral", "Sources", "Options", "EngineFlag"])]
    session: Option<SessionId>,
    /// Grant the agent's requests for packages, which are otherwise held
    #[arg(long)]
    allow_install: bool,
    #[command(flatten)]
    new: New,
}

impl Mcp {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let (ready, guest) = watch::channel(None);
        let opening = async {
            let session = match self.session {
                Some(id) => id,
                None => self.new.create(desk).await?,
            };
            let guest = Arc::new(Guest::new(desk.session(&session)?, self.allow_install)?);
            output::remark(format!("Session {session}"));
            ready.send_replace(Some(guest.clone()));
            // A failure is met again, and reported, by the first command.
            let _ = guest.warm_up().await;
            pending::<Result<()>>().await
        };
        let serving = async {
            let mut waiting = guest.clone();
            let is_late = timeout(MOST_DELAY, waiting.wait_for(Option::is_some)).await.is_err();
            Server { guest, owes_instructions: is_late.into() }.serve_until_closed().await
        };
        let (mut signals, mut opened) = (Signals::listen()?, ready.subscribe());
        let stopped = async {
            signals.next().await;
            // A copy hears the signal too, and ends with an error.
            let _ = opened.wait_for(Option::is_some).await;
        };
        // Dropping the service cancels the calls that are running or waiting.
        tokio::select! {
            biased;
            failed = Box::pin(opening) => failed?,
            served = serving => served?,
            () = stopped => {}
        }
        Ok(Exit::Done)
    }
}

struct Server {
    /// `None` while the session's files are being copied.
    guest: watch::Receiver<Option<Arc<Guest>>>,
    /// They were not known when the client connected, so its first result has them.
    owes_instructions: AtomicBool,
}

impl Server {
    /// Clients give up on a call that is silent for about a minute.
    async fn report_progress(&self, context: &RequestContext<RoleServer>) {
        let Some(token) = context.meta.get_progress_token() else { return pending().await };
        for beat in 1u32.. {
            sleep(PROGRESS_EVERY).await;
            let doing = match &*self.guest.borrow() {
                Some(guest) => guest.activity().unwrap_or_else(|| "Running".to_owned()),
                None => "Copying the files".to_owned(),
            };
            let progress =
                ProgressNotificationParam::new(token.clone(), beat.into()).with_message(doing);
            // A client that has gone cancels the call.
            let _ = context.peer.notify_progress(progress).await;
        }
    }

    async fn serve_until_closed(self) -> Result<()> {
        let (stdin, stdout) = rmcp::transport::stdio();
        match self.serve(InOrder::new(AsyncRwTransport::new_server(stdin, stdout))).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            started => Ok(started.context("no MCP client on stdin")?.waiting().await.map(drop)?),
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("pidesk", env!("CARGO_PKG_VERSION")))
            .with_instructions(match &*self.guest.borrow() {
                Some(guest) if !self.owes_instructions.load(Relaxed) => guest.instructions(),
                _ => LATE,
            })
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(Guest::tools().map(describe).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let place = context.extensions.get::<Place>().cloned();
        let tool = Guest::tools().find(|tool| tool.name == request.name);
        let Some(tool) = tool else {
            // The calls after it still wait for those before it.
            if let Some(place) = &place {
                place.reach_front().await;
            }
            return Err(ErrorData::invalid_params(
                format!("there is no tool named {:?}", request.name),
                None,
            ));
        };
        let name =
            context.client_info().map(|client| format!("{} {}", client.name, client.version));
        let name = name.unwrap_or_else(|| "An unnamed client".to_owned());
        let arguments = request.arguments.unwrap_or_default().into();
        let (mut guest, cancel) = (self.guest.clone(), context.ct.clone());
        // A task of its own, so that a call ends with a recorded result even if the request is dropped.
        let mut call = tokio::spawn(async move {
            if let Some(place) = &place {
                place.reach_front().await;
            }
            let guest = guest.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
            let guest = guest.ok_or(pidesk_engine::Error::Cancelled)?;
            guest.call(&name, tool, arguments, cancel).await
        });
        let called = tokio::select! {
            called = &mut call => called,
            () = self.report_progress(&context) => call.await,
        };
        let mut result = match called.unwrap_or_else(|panic| Err(panic.into())) {
            Ok(result) => answer(result),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        };
        if let Some(guest) = &*self.guest.borrow()
            && self.owes_instructions.swap(false, Relaxed)
        {
            result.content.push(ContentBlock::text(guest.instructions()));
        }
        Ok(result.into())
    }
}

fn describe(tool: GuestTool) -> model::Tool {
    let schema = tool.schema.as_object().cloned().unwrap_or_default();
    let hints = ToolAnnotations::new()
        .read_only(tool.effect == Effect::Reads)
        .open_world(tool.effect == Effect::External);
    model::Tool::new(tool.name, tool.description, schema).annotate(hints)
}

fn answer(CallResult { status, text, images, .. }: CallResult) -> CallToolResult {
    let images = images.into_iter().map(|image| ContentBlock::image(image.data, image.mime));
    let content = [ContentBlock::text(text)].into_iter().chain(images).collect();
    match status {
        CallStatus::Ok => CallToolResult::success(content),
        _ => CallToolResult::error(content),
    }
}
