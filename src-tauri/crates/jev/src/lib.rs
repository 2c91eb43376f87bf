//! The Jev decision client. A call gives a checked answer to every question, or an error.

mod answers;
mod error;
mod limits;
mod route;

use std::{sync::Arc, time::Duration};

use pidesk_http::{Key, backoff, cause, first_header, read_up_to};
use pidesk_record::{
    jev::{Decision, Question, Questions},
    ledger::{CallRecord, is_possible_cost},
};
use pidesk_settings::JevSettings;
use reqwest::RequestBuilder;
use secrecy::SecretString;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout};

pub use error::JevError;
pub use limits::{Limits, estimate_tokens, parse_questions};
use route::{REQUEST_ID_HEADERS, Route};

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);
const MAX_REPLY_BYTES: usize = 16 << 20;

/// Clones share one pool of connections.
#[derive(Clone, Debug)]
pub struct JevClient {
    http: reqwest::Client,
    route: Arc<Route>,
    key: Key,
}

/// How long to keep trying. The default is that of Jev's official SDK.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    /// For all attempts and the waits between them.
    pub deadline: Duration,
    pub attempt_timeout: Duration,
    pub retries: u32,
}

impl Default for Policy {
    fn default() -> Self {
        Self::within(Duration::from_secs(30))
    }
}

impl Policy {
    /// The SDK's rules, given up at `deadline`.
    pub const fn within(deadline: Duration) -> Self {
        Self { deadline, attempt_timeout: Duration::from_secs(10), retries: 2 }
    }
}

#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Outcome {
    pub result: Result<Decision, JevError>,
    /// One for each request sent, oldest first.
    pub calls: Vec<CallRecord>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub tokens: u64,
    pub cost_usd: f64,
}

impl JevClient {
    /// Checks the settings; sends nothing.
    pub fn new(settings: &JevSettings, key: Option<SecretString>) -> Result<Self, JevError> {
        let key = Key::new(key)?;
        let route = Route::new(settings, &key)?;
        Ok(Self { http: pidesk_http::client(&route.url)?, route: Arc::new(route), key })
    }

    /// The model that is asked for. [`Decision::model`] names the one that answered.
    pub fn model(&self) -> &str {
        &self.route.model
    }

    /// Checks a request against this route's limits, as [`Self::decide`] does first.
    pub fn validate(&self, state: &Value, questions: &Questions) -> Result<(), JevError> {
        self.route.limits().validate(state, questions)
    }

    pub fn estimate(&self, state: &Value, questions: &Questions) -> Estimate {
        let tokens = estimate_tokens(state, questions);
        Estimate { tokens, cost_usd: self.route.cost_usd(tokens) }
    }

    /// Asks every question about `state` in one call. Dropping the future abandons the call.
    pub async fn decide(
        &self,
        consumer: &str,
        state: &Value,
        questions: &Questions,
        policy: Policy,
    ) -> Outcome {
        let mut calls = Vec::new();
        let result = self.retry(consumer, state, questions, policy, &mut calls).await;
        Outcome { result, calls }
    }

    /// As [`Self::decide`], but gives up once `stop` is ready, and still reports every request sent.
    pub async fn decide_until(
        &self,
        consumer: &str,
        state: &Value,
        questions: &Questions,
        policy: Policy,
        stop: impl Future<Output = ()>,
    ) -> Outcome {
        let mut calls = Vec::new();
        let result = tokio::select! {
            biased;
            () = stop => Err(JevError::Stopped),
            result = self.retry(consumer, state, questions, policy, &mut calls) => result,
        };
        Outcome { result, calls }
    }

    /// Asks one tiny question, to prove the address, key, model and credit.
    pub async fn test_connection(&self) -> Outcome {
        let questions = [("greeting", Question::noul("Is the text a greeting?"))].into();
        let once = Policy { retries: 0, ..Policy::default() };
        self.decide("pidesk-test", &"Hello".into(), &questions, once).await
    }

    async fn retry(
        &self,
        consumer: &str,
        state: &Value,
        questions: &Questions,
        policy: Policy,
        calls: &mut Vec<CallRecord>,
    ) -> Result<Decision, JevError> {
        self.validate(state, questions)?;
        let headers = self.route.headers(consumer)?;
        let body = self.route.body(state, questions);
        let began = Instant::now();
        let time_left = || policy.deadline.saturating_sub(began.elapsed());
        let mut retries = 0;
        loop {
            let mut request =
                self.http.post(self.route.url.clone()).headers(headers.clone()).body(body.clone());
            if retries > 0 {
                request = request.header("x-typesafe-retry-count", retries);
            }
            // Listed before it is sent, so that a request that is cut off still counts.
            let call = calls.push_mut(CallRecord {
                consumer: consumer.into(),
                model: self.route.model.clone(),
                error: Some(JevError::Stopped.to_string()),
                ..CallRecord::default()
            });
            let sent = Instant::now();
            let allowed = policy.attempt_timeout.min(time_left());
            let result = timeout(allowed, self.attempt(request, questions, call))
                .await
                .unwrap_or_else(|_| Err(JevError::Timeout(began.elapsed().min(policy.deadline))));
            call.latency_ms = sent.elapsed().as_millis() as u64;
            call.error = result.as_ref().err().map(ToString::to_string);

            let wait = match &result {
                Err(error) if error.is_transient() && retries < policy.retries => error
                    .retry_after()
                    .unwrap_or_else(|| backoff(retries, FIRST_BACKOFF, LONGEST_BACKOFF)),
                _ => return result,
            };
            if wait >= time_left() {
                return result;
            }
            sleep(wait).await;
            retries += 1;
        }
    }

    /// Fills in `call` as facts arrive, so that a timeout keeps those known by then.
    async fn attempt(
        &self,
        request: RequestBuilder,
        questions: &Questions,
        call: &mut CallRecord,
    ) -> Result<Decision, JevError> {
        let quote = |text: &str| self.key.quote(text);
        let unreachable = |error| JevError::Unreachable {
            host: self.route.url.authority().into(),
            cause: quote(&cause(&error)),
        };
        let response = request.send().await.map_err(unreachable)?;
        let (status, headers) = (response.status(), response.headers().clone());
        call.status = Some(status.as_u16());
        let logged_as = first_header(&headers, REQUEST_ID_HEADERS);
        call.request_id = logged_as.or(first_header(&headers, &["cf-ray"])).map(quote);
        let body = read_up_to(response, MAX_REPLY_BYTES).await.map_err(unreachable)?;
        if !status.is_success() {
            return Err(JevError::from_response(status.as_u16(), &headers, &body, &self.key));
        }

        let reply: Value = serde_json::from_slice(&body)
            .map_err(|_| JevError::Malformed("it is not JSON; check the base URL".into()))?;
        let reply =
            self.route.unwrap_reply(&reply).map_err(|fault| JevError::Malformed(quote(&fault)))?;
        if let Some(model) = reply["served_model"].as_str().or(reply["model"].as_str()) {
            call.model = quote(model);
        }
        if let (None, Some(id)) = (logged_as, reply["id"].as_str()) {
            call.request_id = Some(quote(id));
        }
        let usage = &reply["usage"];
        let input_tokens = usage["input_tokens"].as_u64();
        call.input_tokens = input_tokens.unwrap_or(0);
        call.output_tokens = usage["output_tokens"].as_u64().unwrap_or(0);
        let costs = [usage["cost"].as_f64(), input_tokens.map(|n| self.route.cost_usd(n))];
        call.cost_usd = costs.into_iter().flatten().find(is_possible_cost);
        let answers = answers::read(questions, &reply["answers"])?;
        Ok(Decision { model: call.model.clone(), answers })
    }
}
