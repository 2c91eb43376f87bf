//! Sends a request, reads its stream and retries what may pass.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pidesk_conversation::{Emit, ErrorKind, Event, Facts, Model, ModelError, Request};
use pidesk_http::{backoff, cause, first_header};
use pidesk_record::{ledger::CallRecord, model::Reply, provider::Provider};
use pidesk_settings::provider::Specified;
use reqwest::{
    Method, RequestBuilder, Response,
    header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue},
};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    draft::Fault,
    encode::{Encoder, Variant},
    endpoint::Endpoint,
    error::bad_setting,
    frames::Decoder,
    target::Target,
    wire,
};

const HOSTED_STALL: Duration = Duration::from_secs(120);
/// A model on a CPU can take minutes to read a long prompt.
const SERVER_STALL: Duration = Duration::from_secs(300);
/// The built-in model answers one session at a time, and the others wait in silence.
const BUILT_IN_STALL: Duration = Duration::from_secs(1_800);
/// Heartbeats alone keep a request alive for this many stall timeouts.
const HEARTBEAT_PATIENCE: u32 = 5;
/// How long to wait for the usage, or the end of the body, once the reply is whole.
const TRAILER_WAIT: Duration = Duration::from_secs(5);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// Rate limits are counted by the minute, so their waits have to add up to about one.
const RATE_LIMIT_BACKOFF_FACTOR: u32 = 8;
/// A longer `Retry-After` fails the request, so that the person can decide.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);

const REQUEST_ID_HEADERS: &[&str] = &[
    "cf-aig-log-id",
    "cf-aig-request-id",
    "x-generation-id",
    "x-request-id",
    "request-id",
    "cf-ray",
];

/// A [`Model`] behind HTTP. Made by [`crate::Connection::client`].
#[derive(Debug)]
pub struct Client {
    endpoint: Arc<Endpoint>,
    target: Target,
    policy: Policy,
    encoder: Mutex<Encoder>,
    /// How many of the target's efforts the provider has refused.
    refused_efforts: AtomicUsize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    pub retries: u32,
    /// Doubles with each retry. `Retry-After` wins over it.
    pub first_backoff: Duration,
    /// The longest silence before or inside a reply.
    pub stall_timeout: Duration,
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

impl Model for Client {
    fn name(&self) -> &str {
        &self.target.model
    }

    fn facts(&self) -> Facts {
        self.target.facts
    }

    fn reply<'a>(
        &'a self,
        request: Request<'a>,
        on_event: Emit<'a>,
    ) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(self.retry(request, on_event))
    }
}

impl Client {
    pub(crate) fn new(endpoint: Arc<Endpoint>, target: Target, stall_seconds: Option<u32>) -> Self {
        let stall_timeout = match (stall_seconds, target.provider) {
            (Some(seconds @ 1..), _) => Duration::from_secs(seconds.into()),
            (_, Provider::Local) => BUILT_IN_STALL,
            (_, provider) if provider.spec().is_hosted => HOSTED_STALL,
            _ => SERVER_STALL,
        };
        let policy =
            Policy { retries: 4, first_backoff: Duration::from_millis(500), stall_timeout };
        let (encoder, refused_efforts) = Default::default();
        Self { endpoint, target, policy, encoder, refused_efforts }
    }

    pub fn with_policy(self, policy: Policy) -> Self {
        Self { policy, ..self }
    }

    /// For a test of the connection, which should name its first failure.
    pub fn without_retries(self) -> Self {
        let policy = Policy { retries: 0, ..self.policy };
        self.with_policy(policy)
    }

    async fn retry(&self, request: Request<'_>, on_event: Emit<'_>) -> Result<Reply, ModelError> {
        let (mut retries, mut fresh_start) = (0, false);
        loop {
            let refused = self.refused_efforts.load(Ordering::Relaxed);
            let variant = Variant { effort: self.target.ladder.get(refused).copied(), fresh_start };
            let error = match self.attempt(&request, variant, retries > 0, on_event).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let wait = match error.kind {
                ErrorKind::StaleReasoning if !fresh_start => {
                    fresh_start = true;
                    continue;
                }
                ErrorKind::ThinkingRefused if variant.effort.is_some() => {
                    self.refused_efforts.store(refused + 1, Ordering::Relaxed);
                    continue;
                }
                _ => self.policy.wait(&error, retries),
            };
            let Some(wait) = wait else { return Err(error) };
            retries += 1;
            on_event(Event::Retrying { attempt: retries, wait, cause: error.message });
            sleep(wait).await;
        }
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        variant: Variant,
        is_retry: bool,
        on_event: Emit<'_>,
    ) -> Result<Reply, ModelError> {
        let body = Bytes::from(self.encoder.lock().body(&self.target, request, variant));
        let http = self.http(request, variant)?.body(body);
        let began = Instant::now();
        let mut call = CallRecord { consumer: request.consumer.into(), ..CallRecord::default() };
        let mut decoder = Decoder::new(self.target.wire);
        let received = self.exchange(http, &mut call, &mut decoder, on_event).await;

        // A failed attempt is billed too, as far as it got.
        let mut draft = decoder.draft;
        draft.model = self.endpoint.quote(&draft.model);
        draft.replay.fresh_start = variant.fresh_start;
        call.model = if draft.model.is_empty() { self.name() } else { &draft.model }.into();
        (call.input_tokens, call.output_tokens) = (draft.usage.prompt(), draft.usage.output);
        call.cost_usd = draft.cost_usd(&self.target);
        call.latency_ms = began.elapsed().as_millis() as u64;
        let is_silent = draft.pieces == 0;
        let reply = received.and_then(|()| {
            draft.into_reply(&self.target).map_err(|Fault(kind, detail)| {
                let overflowed = is_retry && is_silent && self.may_overflow_in_silence(request);
                self.endpoint.error(if overflowed { ErrorKind::Overflow } else { kind }, &detail)
            })
        });
        call.error = reply.as_ref().err().map(ToString::to_string);
        on_event(Event::Attempt(call));
        reply
    }

    /// LM Studio can answer a prompt that does not fit with HTTP 200 and nothing else.
    fn may_overflow_in_silence(&self, request: &Request<'_>) -> bool {
        self.target.provider == Provider::OpenaiCompatible
            && request.conversation.tokens() > self.target.facts.context_window / 3
    }

    fn http(&self, request: &Request<'_>, variant: Variant) -> Result<RequestBuilder, ModelError> {
        let wire = wire::of(self.target.wire);
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        wire.add_headers(&self.target, variant.effort, &mut headers);
        self.endpoint
            .tag(&mut headers, request.consumer, request.session_id)
            .map_err(bad_setting)?;
        Ok(self.endpoint.request(Method::POST, wire.url(&self.endpoint, self.name()), headers))
    }

    async fn exchange(
        &self,
        http: RequestBuilder,
        call: &mut CallRecord,
        decoder: &mut Decoder,
        on_event: Emit<'_>,
    ) -> Result<(), ModelError> {
        let stall = self.policy.stall_timeout;
        let stalled = |_| self.fail(silence(stall));
        let sent = timeout(stall, http.send()).await.map_err(stalled)?;
        let response = sent.map_err(|error| self.endpoint.unreachable(&error))?;
        call.status = Some(response.status().as_u16());
        let id = first_header(response.headers(), REQUEST_ID_HEADERS);
        call.request_id = id.map(|id| self.endpoint.quote(id));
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
    on_event: Emit<'_>,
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
