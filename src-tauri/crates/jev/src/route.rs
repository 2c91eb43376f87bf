//! How the hosts of Jev's protocol differ.

use pidesk_http::{BadSetting, Key, base_url, cloudflare, header_value, join};
use pidesk_record::jev::Questions;
use pidesk_settings::{JevRoute, JevSettings};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::{Value, json};
use url::Url;

use crate::Limits;

/// Response headers that hold the id under which a call was logged, nearest gateway first.
pub(crate) const REQUEST_ID_HEADERS: &[&str] = &[
    "x-jev-gateway-request-id",
    "cf-aig-log-id",
    "cf-aig-request-id",
    "x-typesafe-request-id",
    "x-request-id",
    "x-vercel-id",
];

#[derive(Debug)]
pub(crate) struct Route {
    kind: JevRoute,
    pub url: Url,
    pub model: String,
    headers: HeaderMap,
}

impl Route {
    pub fn new(settings: &JevSettings, key: &Key) -> Result<Self, BadSetting> {
        let missing = |what: &str| BadSetting(format!("{what}; enter it in Settings"));
        let kind = settings.route.ok_or_else(|| BadSetting("choose a route in Settings".into()))?;
        let base = settings
            .address()
            .ok_or_else(|| missing("a jev-gateway needs its URL (JEV_GATEWAY_URL)"))?;
        let base = base_url(base, &["/v1/systemone", "/v1/decide", "/v1"])?;
        if kind.needs_key() && !key.is_set() {
            return Err(missing(&format!("{} needs a key", kind.label())));
        }

        let mut headers = HeaderMap::new();
        let url = match kind {
            JevRoute::Cloudflare => {
                headers = cloudflare::gateway_headers(&settings.cloudflare_gateway_id)?;
                let account = cloudflare::account_id(&settings.cloudflare_account_id)?;
                join(&base, &format!("/client/v4/accounts/{account}/ai/run"))
            }
            // A gateway's own `/v1/systemone` speaks another protocol.
            JevRoute::JevGateway => join(&base, "/v1/decide"),
            JevRoute::Typesafe | JevRoute::Openrouter | JevRoute::Vercel | JevRoute::Local => {
                join(&base, "/v1/systemone")
            }
        };
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.extend(key.header("Bearer ").map(|value| (AUTHORIZATION, value)));
        Ok(Self { kind, url, model: settings.model_id().into(), headers })
    }

    pub fn headers(&self, consumer: &str) -> Result<HeaderMap, BadSetting> {
        let mut headers = self.headers.clone();
        match self.kind {
            JevRoute::Cloudflare => cloudflare::tag(&mut headers, consumer, None)?,
            JevRoute::JevGateway => {
                headers.insert("x-jev-consumer", header_value("consumer name", consumer)?);
            }
            JevRoute::Typesafe | JevRoute::Openrouter | JevRoute::Vercel | JevRoute::Local => {}
        }
        Ok(headers)
    }

    pub fn body(&self, state: &Value, questions: &Questions) -> String {
        let model = &self.model;
        if self.kind == JevRoute::Cloudflare {
            json!({"model": model, "input": {"state": state, "questions": questions}}).to_string()
        } else {
            json!({"model": model, "state": state, "questions": questions}).to_string()
        }
    }

    /// The object that holds `answers`. Cloudflare wraps Clef's once and Jev's twice.
    pub fn unwrap_reply<'a>(&self, reply: &'a Value) -> Result<&'a Value, String> {
        if reply["success"] == false || !reply["error"].is_null() {
            return Err(pidesk_http::Complaint::from_json(reply).message);
        }
        if self.kind != JevRoute::Cloudflare {
            return Ok(reply);
        }
        let run = &reply["result"];
        match run.get("state") {
            None if run.get("answers").is_some() => Ok(run),
            Some(state) if state == "Completed" => Ok(&run["result"]),
            _ => Err(format!("the run's state is {}, not \"Completed\"", run["state"])),
        }
    }

    pub fn limits(&self) -> Limits {
        let tokens = |total| Limits { total_tokens: total, ..Limits::JEV };
        match (self.kind, self.model.as_str()) {
            (JevRoute::Local, _) => Limits::PORTABLE,
            (_, CLEF) => Limits { max_questions: 64, question_tokens: 64_000, ..Limits::JEV },
            (_, CLEF_FLASH) => Limits { max_questions: 64, ..tokens(24_000) },
            (JevRoute::Cloudflare | JevRoute::Vercel, _) => tokens(32_000),
            (JevRoute::Typesafe | JevRoute::Openrouter | JevRoute::JevGateway, _) => Limits::JEV,
        }
    }

    /// Output is free on every route.
    pub fn cost_usd(&self, input_tokens: u64) -> f64 {
        let per_million = match (self.kind, self.model.as_str()) {
            (JevRoute::Local, _) => 0.0,
            (_, CLEF) => 0.24,
            (_, CLEF_FLASH) => 0.038,
            _ => 0.042,
        };
        input_tokens as f64 * per_million / 1e6
    }
}

const CLEF: &str = "@cf/cloudflare/clef";
const CLEF_FLASH: &str = "@cf/cloudflare/clef-flash";
