//! One conversation with a server, over either transport. Nothing here sends a call a second time.

use std::{error::Error, iter, path::Path, sync::Arc, time::Duration};

use pidesk_protocol::sizes::format_size;
use reqwest::header::AUTHORIZATION;
use rmcp::{
    ClientHandler, RoleClient, ServiceError,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ClientCapabilities, ClientConfig,
        Implementation, JsonObject, PaginatedRequestParams, ProtocolVersion, Tool,
    },
    service::{
        ClientInitializeError, ClientLifecycleMode, ClientServiceExt, NotificationContext,
        RunningService,
    },
    transport::{
        AuthClient, AuthError, DynamicTransportError, StreamableHttpClientTransport,
        async_rw::AsyncRwTransport,
        common::client_side_sse::ExponentialBackoff,
        streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError},
    },
};

use crate::{
    CallError, Fault, launch::Launch, log::Log, news::News, oauth::Tokens, process::Process,
};

const MAX_MESSAGE_BYTES: usize = 32 << 20;
const MAX_TOOLS: usize = 5_000;
const MAX_PAGES: usize = 1_000;
/// How often a stream that broke is picked up again, which repeats no request.
const STREAM_RESUMES: usize = 2;
const TIME_TO_END: Duration = Duration::from_secs(1);

pub(crate) struct Connection {
    service: RunningService<RoleClient, Listener>,
    process: Option<Process>,
    news: News,
}

/// What a connection is made from.
pub(crate) struct Opening<'a> {
    pub launch: &'a Launch,
    /// Where a program runs.
    pub folder: &'a Path,
    pub log: &'a Log,
    pub tokens: &'a Tokens,
}

impl Opening<'_> {
    /// The older handshake comes first: some older servers crash on the newer one, and none the other way round.
    pub async fn open(&self) -> Result<Connection, Fault> {
        let newest =
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
        let opened = match self.shake_hands(ClientLifecycleMode::Initialize).await? {
            Err(refusal @ ClientInitializeError::JsonRpcError(_)) => {
                self.shake_hands(newest).await?.or(Err(refusal))
            }
            opened => opened,
        };
        opened.map_err(|error| match error {
            ClientInitializeError::TransportError { error, .. } => {
                match of_transport(&error).fault() {
                    Fault::NeedsSignIn if self.has_token() => {
                        Fault::of("it refused the token in its Authorization header")
                    }
                    fault => fault,
                }
            }
            ClientInitializeError::ConnectionClosed(_) => Fault::of("it ended before it answered"),
            ClientInitializeError::JsonRpcError(error) => {
                Fault::of(format!("it refused to start: {}", error.message))
            }
            ClientInitializeError::ResponseTooLarge { .. } => Fault::of(too_large()),
            _ => Fault::of(
                "its first answer is not MCP, or is of a version that PiDesk does not know",
            ),
        })
    }

    fn has_token(&self) -> bool {
        matches!(self.launch, Launch::Web { headers, .. } if headers.contains_key(&AUTHORIZATION))
    }

    async fn shake_hands(
        &self,
        mode: ClientLifecycleMode,
    ) -> Result<Result<Connection, ClientInitializeError>, Fault> {
        let (listener, news) = (Listener { log: self.log.clone() }, News::default());
        let (url, headers) = match self.launch {
            Launch::Web { url, headers } => (url, headers),
            Launch::Program(program) => {
                let (process, stdout, stdin) = Process::start(program, self.folder, self.log)?;
                let pipes =
                    AsyncRwTransport::new(stdout, stdin).with_max_line_length(MAX_MESSAGE_BYTES);
                let served =
                    Box::pin(listener.serve_with_lifecycle(news.heard_on(pipes), mode)).await;
                if served.is_err() {
                    process.linger(TIME_TO_END).await;
                }
                return Ok(served.map(|service| Connection {
                    service,
                    process: Some(process),
                    news,
                }));
            }
        };
        let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(headers.clone())
            .max_sse_event_size(MAX_MESSAGE_BYTES)
            .max_json_response_size(MAX_MESSAGE_BYTES)
            // It would send the call again, to a server whose tools nobody has looked at.
            .reinit_on_expired_session(false);
        let mut resumes = ExponentialBackoff::default();
        resumes.max_times = Some(STREAM_RESUMES);
        config.retry_config = Arc::new(resumes);
        let client = pidesk_http::client(url).map_err(Fault::of)?;
        let signed_in = if self.has_token() { None } else { self.tokens.signed_in(url).await? };
        let served = match signed_in {
            Some(manager) => {
                let web = StreamableHttpClientTransport::with_client(
                    AuthClient::new(client, manager),
                    config,
                );
                Box::pin(listener.serve_with_lifecycle(news.heard_on(web), mode)).await
            }
            None => {
                let web = StreamableHttpClientTransport::with_client(client, config);
                Box::pin(listener.serve_with_lifecycle(news.heard_on(web), mode)).await
            }
        };
        Ok(served.map(|service| Connection { service, process: None, news }))
    }
}

impl Connection {
    pub fn is_open(&self) -> bool {
        !self.service.is_transport_closed()
    }

    /// Whether the server has said so since the last listing began.
    pub fn has_new_tools(&self) -> bool {
        self.news.has_come()
    }

    pub async fn list(&self) -> Result<Vec<Tool>, Fault> {
        self.news.clear();
        if self.service.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) {
            return Ok(Vec::new());
        }
        let (mut tools, mut cursor, mut bytes) = (Vec::new(), None, 0);
        for _ in 0..MAX_PAGES {
            let page = match self
                .service
                .list_tools(Some(PaginatedRequestParams::default().with_cursor(cursor)))
                .await
            {
                Ok(page) => page,
                Err(error) => return Err(self.explain(error).await.fault()),
            };
            bytes += serde_json::to_vec(&page.tools).map_or(0, |json| json.len());
            tools.extend(page.tools);
            cursor = page.next_cursor;
            if tools.len() > MAX_TOOLS || bytes > MAX_MESSAGE_BYTES {
                break;
            } else if cursor.is_none() {
                return Ok(tools);
            }
        }
        Err(Fault::of(format!(
            "its list of tools does not end within {MAX_TOOLS} tools, {MAX_PAGES} pages and {}",
            format_size(MAX_MESSAGE_BYTES as u64)
        )))
    }

    /// Dropping this tells the server that the call is cancelled.
    pub async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
    ) -> Result<CallToolResult, CallError> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        match self.service.call_tool_once(request).await {
            Ok(CallToolResponse::Complete(result)) => Ok(result),
            Ok(_) => Err(CallError::Unanswered(
                "it asked for input or began a task, which PiDesk does not follow".into(),
            )),
            Err(error) => Err(self.explain(error).await),
        }
    }

    pub async fn close(mut self) {
        let _ = self.service.close_with_timeout(TIME_TO_END).await;
        if let Some(process) = &self.process {
            process.linger(TIME_TO_END).await;
        }
    }

    async fn explain(&self, error: ServiceError) -> CallError {
        CallError::Unanswered(match (error, &self.process) {
            // The client's own words for a stream that was lost after the call was taken.
            (ServiceError::McpError(error), None)
                if error.message.starts_with("Session expired") =>
            {
                "it lost the session before it answered".to_owned()
            }
            (ServiceError::McpError(error), _) => {
                return CallError::Rejected(format!(
                    "it answered with the error {}: {}",
                    error.code.0, error.message
                ));
            }
            (ServiceError::TransportClosed | ServiceError::TransportSend(_), Some(process)) => {
                process.linger(TIME_TO_END).await;
                "it ended before it answered".to_owned()
            }
            (ServiceError::TransportSend(error), None) => return of_transport(&error),
            (ServiceError::TransportClosed, None) => {
                format!("its answer was cut off: the connection broke, or {}", too_large())
            }
            (ServiceError::ResponseTooLarge { .. }, _) => too_large(),
            (error, _) => format!("its answer is not valid MCP ({error})"),
        })
    }
}

fn too_large() -> String {
    format!("it sent more than {} in one message", format_size(MAX_MESSAGE_BYTES as u64))
}

fn of_transport(error: &DynamicTransportError) -> CallError {
    use StreamableHttpError::*;
    let not_taken = |cause: String| CallError::NotTaken(Fault::Failed(cause));
    let mut causes = iter::successors(Some(&*error.error as &dyn Error), |&error| error.source());
    CallError::Unanswered(
        match causes.find_map(|it| it.downcast_ref::<StreamableHttpError<reqwest::Error>>()) {
            Some(AuthRequired(_) | Auth(AuthError::AuthorizationRequired)) => {
                return CallError::NotTaken(Fault::NeedsSignIn);
            }
            Some(Auth(error)) => {
                return not_taken(format!("its sign-in could not be renewed: {error}"));
            }
            Some(InsufficientScope(_)) => {
                return not_taken("its token or sign-in does not cover this".into());
            }
            Some(SessionExpired) => {
                return not_taken(
                    "it had ended the connection; the next call makes a new one".into(),
                );
            }
            Some(Client(error)) if error.is_connect() => {
                return not_taken(format!(
                    "it could not be reached: {}",
                    pidesk_http::cause(error)
                ));
            }
            Some(Client(error)) => format!("the connection broke: {}", pidesk_http::cause(error)),
            Some(ResponseBodyTooLarge { .. }) => too_large(),
            Some(UnexpectedContentType(_) | Deserialize(_)) => {
                "its answer is not MCP over streamable HTTP".to_owned()
            }
            Some(UnexpectedServerResponse(said)) if said.starts_with("HTTP 3") => {
                return not_taken("it redirects, which PiDesk does not follow. Check its url, such as a slash at the end".into());
            }
            Some(UnexpectedServerResponse(said))
                if ["HTTP 404", "HTTP 405"].iter().any(|it| said.starts_with(it)) =>
            {
                return not_taken(
                    "nothing at its url takes MCP. Check the path, which often ends in /mcp".into(),
                );
            }
            Some(UnexpectedServerResponse(said)) => format!("it answered with {said}"),
            Some(error) => error.to_string(),
            None => "it ended before it answered".to_owned(),
        },
    )
}

/// PiDesk offers a server nothing: no roots, no model, and no way to ask the person.
struct Listener {
    log: Log,
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(
            ClientCapabilities::default(),
            Implementation::new("pidesk", env!("CARGO_PKG_VERSION")),
        )
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    #[expect(deprecated, reason = "it is the only log that a server on the web has")]
    async fn on_logging_message(
        &self,
        said: rmcp::model::LoggingMessageNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.log.line(&said.data.as_str().map_or_else(|| said.data.to_string(), Into::into));
    }
}
