//! Where a provider is, and how a request to it is signed and tagged.

use pidesk_http::{
    BadSetting, Complaint, Key, base_url, cause, cloudflare, header_value, join, read_up_to,
    retry_after,
};
use pidesk_protocol::model::{ModelSettings, Provider};
use reqwest::{
    Client, RequestBuilder, Response,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue},
};
use secrecy::SecretString;
use url::Url;

use crate::{ErrorKind, ModelError};

const MAX_ERROR_BYTES: usize = 64 << 10;

#[derive(Debug)]
pub(crate) struct Endpoint {
    pub provider: Provider,
    pub key: Key,
    http: Client,
    base: Url,
    headers: HeaderMap,
    model: String,
}

impl Endpoint {
    pub fn new(settings: &ModelSettings, key: Option<SecretString>) -> Result<Self, BadSetting> {
        let missing = |what: &str, variable: &str| {
            BadSetting(format!("{what}; enter one in Settings or set {variable}"))
        };
        let provider = settings.provider.ok_or_else(|| missing("no provider", "PI_PROVIDER"))?;
        let mut base = Some(settings.base_url.trim())
            .filter(|url| !url.is_empty())
            .or(provider.default_base_url())
            .ok_or_else(|| missing("the server has no base URL", "PI_BASE_URL"))?
            .to_owned();
        if base.contains("{account}") {
            let account = cloudflare::account_id(&settings.cloudflare_account_id)?;
            base = base.replace("{account}", account);
        }
        let mut base = base_url(&base, &["/chat/completions", "/messages"])?;
        if base.path() == "/" {
            base.set_path("/v1");
        }
        let key = Key::new(key)?;
        if provider.needs_key() && !key.is_set() {
            return Err(missing(&format!("{} needs a key", provider.label()), "PI_API_KEY"));
        }

        let mut headers = HeaderMap::new();
        match provider {
            Provider::Cloudflare => {
                headers = cloudflare::gateway_headers(&settings.cloudflare_gateway_id)?;
                // The gateway's own addresses want the token in a header of their own.
                let is_compat = base.path().ends_with("/compat");
                if (is_compat || base.path().ends_with("/workers-ai/v1"))
                    && let Some(token) = key.header("Bearer ")
                {
                    headers.insert("cf-aig-authorization", token);
                }
                headers.extend(bearer(&key).filter(|_| !is_compat));
            }
            Provider::Anthropic => {
                headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
                if let Some(key) = key.header("") {
                    headers.insert("x-api-key", key);
                }
            }
            _ => headers.extend(bearer(&key)),
        }
        let (http, model) = (pidesk_http::client(&base)?, settings.model_id().into());
        Ok(Self { provider, key, http, base, headers, model })
    }

    /// A chat request that lacks only its body.
    pub fn chat(&self, consumer: &str, session: &str) -> Result<RequestBuilder, BadSetting> {
        let mut headers = self.headers.clone();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        // These send a conversation to the machine that has its prefix cached.
        let affinity = header_value("session id", session)?;
        if self.provider == Provider::Cloudflare {
            cloudflare::tag(&mut headers, consumer, Some(session))?;
            headers.insert("x-session-affinity", affinity);
        } else if self.provider == Provider::Openrouter {
            headers.insert("x-session-id", affinity);
        }
        let is_anthropic = self.provider == Provider::Anthropic;
        let path = if is_anthropic { "/messages" } else { "/chat/completions" };
        Ok(self.http.post(join(&self.base, path)).headers(headers))
    }

    pub fn models(&self) -> RequestBuilder {
        let mut url = join(&self.base, "/models");
        if self.provider == Provider::Anthropic {
            url.set_query(Some("limit=1000"));
        } else if let Some(ai) = self.base.path().strip_suffix("/ai/v1")
            && self.provider == Provider::Cloudflare
        {
            url.set_path(&format!("{ai}/ai/models/search"));
            url.set_query(Some("task=Text%20Generation&per_page=100"));
        }
        self.http.get(url).headers(self.headers.clone())
    }

    pub fn error(&self, kind: ErrorKind, detail: &str) -> ModelError {
        let service = match self.provider {
            Provider::Ollama => format!("Ollama at {}", self.base.authority()),
            Provider::OpenaiCompatible => format!("The server at {}", self.base.authority()),
            hosted => hosted.label().into(),
        };
        let model = if self.model.is_empty() { "the model list" } else { &self.model };
        kind.explain(&service, model, &self.key.quote(detail))
    }

    pub fn unreachable(&self, error: &reqwest::Error) -> ModelError {
        self.error(ErrorKind::Unreachable, &cause(error))
    }

    /// Reads a response whose status is not a success.
    pub async fn refusal(&self, response: Response) -> ModelError {
        let (status, wait) = (response.status().as_u16(), retry_after(response.headers()));
        // The status alone still says enough if the body is lost.
        let body = read_up_to(response, MAX_ERROR_BYTES).await.unwrap_or_default();
        let complaint = Complaint::from_body(&body);
        let mut detail = format!("HTTP {status}");
        if let Some(wait) = wait {
            detail += &format!(", asking for a wait of {} s", wait.as_secs_f64().ceil());
        }
        if !complaint.message.is_empty() {
            detail += &format!(": {}", complaint.message);
        }
        let kind = ErrorKind::of(Some(status), &complaint);
        ModelError { retry_after: wait, ..self.error(kind, &detail) }
    }
}

fn bearer(key: &Key) -> Option<(HeaderName, HeaderValue)> {
    Some((AUTHORIZATION, key.header("Bearer ")?))
}
