//! Sends a request, reads its stream and retries what may pass.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use pidesk_http::{BadSetting, backoff, cause, first_header};
use pidesk_protocol::{
    ledger::CallRecord,
    model::{ModelSettings, Provider, Reply},
};
use reqwest::{RequestBuilder, Response};
use secrecy::SecretString;
use tokio::time::{Instant, sleep, timeout};

use crate::{
    ErrorKind, Event, Facts, History, Message, ModelError, Request,
    decode::{Decoder, Fault},
    encode::Target,
    endpoint::Endpoint,
};

const HOSTED_STALL: Duration = Duration::from_secs(120);
/// A model on a CPU can take minutes to read a long prompt.
const LOCAL_STALL: Duration = Duration::from_secs(300);
/// Heartbeats alone keep a request alive for this many stall timeouts.
const HEARTBEAT_PATIENCE: u32 = 5;
/// How long to wait for the usage, or the end of the body, once the reply is whole.
const TRAILER_WAIT: Duration = Duration::from_secs(5);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// Rate limits are counted by the minute, so their waits have to add up to about one.
const RATE_LIMIT_BACKOFF_FACTOR: u32 = 8;
/// A longer `Retry-After` fails the request, so that the person can decide.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);
/// The fewest that every provider accepts.
const TEST_TOKENS: u64 = 16;

const REQUEST_ID_HEADERS: &[&str] = &[
    "cf-aig-log-id",
    "cf-aig-request-id",
    "x-generation-id",
    "x-request-id",
    "request-id",
    "cf-ray",
];

/// Clones share one pool of connections.
#[derive(Clone, Debug)]
pub struct ChatClient {
    endpoint: Arc<Endpoint>,
    target: Arc<Target>,
    policy: Policy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    pub retries: u32,
    /// Doubles with each retry. `Retry-After` wins over it.
    pub first_backoff: Duration,
    /// The longest silence before or inside a reply.
    pub stall_timeout: Duration,
}

impl Default for Policy {
    fn default() -> Self {
        Self { retries: 4, first_backoff: Duration::from_millis(500), stall_timeout: HOSTED_STALL }
    }
}

impl Policy {
    fn wait(&self, error: &ModelError, earlier_retries: u32) -> Option<Duration> {
        if !error.kind.is_transient() || earlier_retries >= self.retries {
            return None;
        }
        let factor =
            if error.kind == ErrorKind::RateLimited { RATE_LIMIT_BACKOFF_FACTOR } else { 1 };
        let usual = || backoff(earlier_retries, self.first_backoff * factor, LONGEST_BACKOFF);
        Some(error.retry_after.unwrap_or_else(usual)).filter(|wait| *wait <= LONGEST_RETRY_AFTER)
    }
}

impl ChatClient {
    /// Checks the settings; sends nothing.
    pub fn new(settings: &ModelSettings, key: Option<SecretString>) -> Result<Self, ModelError> {
        let endpoint = Endpoint::new(settings, key)?;
        let (provider, model) = (endpoint.provider, settings.model_id().to_owned());
        if model.is_empty() {
            return Err(
                BadSetting("no model; choose one in Settings or set PI_MODEL".into()).into()
            );
        }
        let is_local = matches!(provider, Provider::Ollama | Provider::OpenaiCompatible);
        let stall_timeout = match settings.stall_timeout_seconds {
            Some(seconds @ 1..) => Duration::from_secs(seconds.into()),
            _ if is_local => LOCAL_STALL,
            _ => HOSTED_STALL,
        };
        let (thinking, facts) = (settings.thinking, Facts::of(settings));
        Ok(Self {
            endpoint: Arc::new(endpoint),
            target: Arc::new(Target { provider, model, thinking, facts }),
            policy: Policy { stall_timeout, ..Policy::default() },
        })
    }

    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    pub fn provider(&self) -> Provider {
        self.target.provider
    }

    /// The model that is asked for. [`Reply::model`] names the one that answered.
    pub fn model(&self) -> &str {
        &self.target.model
    }

    pub fn facts(&self) -> Facts {
        self.target.facts
    }

    /// An empty conversation with this client's model.
    pub fn history(&self) -> History {
        History::new(Arc::clone(&self.target))
    }

    /// Whether `history` was made for this model. If not, it has to be built again.
    pub fn accepts(&self, history: &History) -> bool {
        self.target.reads_like(history.target())
    }

    /// Gets one whole reply, reporting its progress to `on_event`.
    /// Dropping the future closes the request and leaves nothing behind.
    pub async fn stream(
        &self,
        request: Request<'_>,
        on_event: impl FnMut(Event),
    ) -> Result<Reply, ModelError> {
        self.retry(request, self.target.facts.max_output_tokens, on_event).await
    }

    /// Asks for a few tokens, once, to prove the address, key, model and credit.
    /// Returns the name of the model that answered.
    pub async fn test_connection(&self) -> Result<String, ModelError> {
        let mut history = self.history();
        history.push(Message::user("Reply with OK."));
        let id = "pidesk-test";
        let request =
            Request { system: "", tools: &[], history: &history, session_id: id, consumer: id };
        let once = self.clone().with_policy(Policy { retries: 0, ..self.policy });
        Ok(once.retry(request, TEST_TOKENS, drop).await?.model)
    }

    async fn retry(
        &self,
        request: Request<'_>,
        max_tokens: u64,
        mut on_event: impl FnMut(Event),
    ) -> Result<Reply, ModelError> {
        if !self.accepts(request.history) {
            return Err(BadSetting("the conversation was prepared for another model".into()).into());
        }
        let body = Bytes::from(self.target.body(&request, max_tokens));
        let mut retries = 0;
        loop {
            let http = self.endpoint.chat(request.consumer, request.session_id)?.body(body.clone());
            let error = match self.attempt(http, request.consumer, &mut on_event).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let Some(wait) = self.policy.wait(&error, retries) else { return Err(error) };
            retries += 1;
            on_event(Event::Retrying { attempt: retries, wait, cause: error.message });
            sleep(wait).await;
        }
    }

    async fn attempt(
        &self,
        http: RequestBuilder,
        consumer: &str,
        on_event: &mut impl FnMut(Event),
    ) -> Result<Reply, ModelError> {
        let began = Instant::now();
        let mut call = CallRecord { consumer: consumer.into(), ..CallRecord::default() };
        let mut decoder = Decoder::default();
        let received = self.exchange(http, &mut call, &mut decoder, on_event).await;

        // A failed attempt is billed too, as far as it got.
        let mut draft = decoder.draft;
        draft.model = self.endpoint.key.quote(&draft.model);
        call.model = if draft.model.is_empty() { self.model() } else { &draft.model }.into();
        (call.input_tokens, call.output_tokens) = (draft.usage.prompt(), draft.usage.output);
        call.cost_usd = draft.cost_usd(&self.target);
        call.latency_ms = began.elapsed().as_millis() as u64;
        let reply =
            received.and_then(|()| draft.into_reply(&self.target).map_err(|f| self.fail(f)));
        call.error = reply.as_ref().err().map(ToString::to_string);
        on_event(Event::Attempt(call));
        reply
    }

    async fn exchange(
        &self,
        http: RequestBuilder,
        call: &mut CallRecord,
        decoder: &mut Decoder,
        on_event: &mut impl FnMut(Event),
    ) -> Result<(), ModelError> {
        let stall = self.policy.stall_timeout;
        let stalled = |_| self.fail(silence(stall));
        let sent = timeout(stall, http.send()).await.map_err(stalled)?;
        let response = sent.map_err(|error| self.endpoint.unreachable(&error))?;
        call.status = Some(response.status().as_u16());
        let id = first_header(response.headers(), REQUEST_ID_HEADERS);
        call.request_id = id.map(|id| self.endpoint.key.quote(id));
        if !response.status().is_success() {
            return Err(timeout(stall, self.endpoint.refusal(response)).await.map_err(stalled)?);
        }
        read_body(response, stall, decoder, on_event).await.map_err(|fault| self.fail(fault))
    }

    fn fail(&self, Fault(kind, detail): Fault) -> ModelError {
        self.endpoint.error(kind, &detail)
    }
}

async fn read_body(
    mut response: Response,
    stall: Duration,
    decoder: &mut Decoder,
    on_event: &mut impl FnMut(Event),
) -> Result<(), Fault> {
    let mut last_piece = Instant::now();
    while !decoder.draft.is_done {
        let is_whole = decoder.draft.stop.is_some();
        let patience = if is_whole { stall.min(TRAILER_WAIT) } else { stall * HEARTBEAT_PATIENCE };
        let wait = stall.min(patience.saturating_sub(last_piece.elapsed()));
        let bytes = match timeout(wait, response.chunk()).await {
            Ok(Ok(Some(bytes))) => bytes,
            Ok(Ok(None)) => return decoder.end(on_event),
            _ if is_whole => return Ok(()),
            Ok(Err(error)) => return Err(Fault(ErrorKind::Cut, cause(&error))),
            Err(_) => return Err(silence(last_piece.elapsed())),
        };
        let pieces = decoder.draft.pieces;
        decoder.feed(&bytes, on_event)?;
        if decoder.draft.pieces > pieces || !is_whole && decoder.draft.stop.is_some() {
            last_piece = Instant::now();
        }
    }
    // A connection returns to the pool only once its body has been read to the end.
    tokio::spawn(timeout(TRAILER_WAIT, async move {
        while let Ok(Some(_)) = response.chunk().await {}
    }));
    Ok(())
}

fn silence(time: Duration) -> Fault {
    Fault(ErrorKind::Stalled, format!("nothing came for {} s", time.as_secs()))
}
