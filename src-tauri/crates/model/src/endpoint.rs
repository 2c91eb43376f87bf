//! Where a provider is, and how a request to it is signed and tagged.

use pidesk_conversation::{ErrorKind, ModelError};
use pidesk_http::{
    BadSetting, Complaint, Key, base_url, cause, cloudflare, header_value, hide, join, read_up_to,
    retry_after,
};
use pidesk_record::provider::Provider;
use pidesk_settings::{
    ModelSettings,
    provider::{Specified, Wire},
};
use reqwest::{
    Client, Method, RequestBuilder, Response,
    header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue},
};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::error::{explain, kind_of};

pub(crate) const ANTHROPIC_VERSION: &str = "2023-06-01";
const MAX_ERROR_BYTES: usize = 64 << 10;
const BETAS: &str = "anthropic-beta";
/// What people paste along with an address.
const PASTED_ENDINGS: &[&str] =
    &["/chat/completions", "/messages", "/responses", "/api/chat", "/models"];

#[derive(Clone, Debug, Default)]
pub struct Secrets {
    pub key: Option<SecretString>,
    /// The names and values of extra headers.
    pub headers: Vec<(String, SecretString)>,
}

#[derive(Debug)]
pub(crate) struct Endpoint {
    pub provider: Provider,
    pub base: Url,
    key: Key,
    header_values: Vec<SecretString>,
    http: Client,
    headers: HeaderMap,
    model: String,
}

/// The scheme, host and port of an address.
pub fn origin_of(address: Option<&str>) -> Option<String> {
    Some(Url::parse(address?).ok()?.origin().ascii_serialization())
}

pub(crate) fn base_of(provider: Provider, settings: &ModelSettings) -> Result<Url, BadSetting> {
    let mut base =
        settings.address().ok_or(missing("the server has no base URL", "PI_BASE_URL"))?;
    let with_account;
    if base.contains("{account}") {
        let account = cloudflare::account_id(&settings.cloudflare_account_id)?;
        with_account = base.replace("{account}", account);
        base = &with_account;
    }
    // Google's guides also give the address of its compatible route, which lies beneath its own.
    let endings =
        if provider == Provider::Gemini { &["/openai", "/models"] } else { PASTED_ENDINGS };
    let mut base = base_url(base, endings)?;
    if base.path() == "/" {
        base.set_path(provider.spec().root);
    }
    Ok(base)
}

fn missing(what: &str, variable: &str) -> BadSetting {
    BadSetting(format!("{what}; enter one in Settings or set {variable}"))
}

impl Endpoint {
    pub fn new(settings: &ModelSettings, secrets: Secrets) -> Result<Self, BadSetting> {
        let provider = settings.provider.ok_or_else(|| missing("no provider", "PI_PROVIDER"))?;
        let (spec, base) = (provider.spec(), base_of(provider, settings)?);
        let key = Key::new(secrets.key)?;
        if spec.is_hosted && !key.is_set() {
            return Err(missing(&format!("{} needs a key", spec.label), "PI_API_KEY"));
        }

        let mut headers = HeaderMap::new();
        let mut sign = |name, prefix| headers.extend(key.header(prefix).map(|key| (name, key)));
        // The gateway's own addresses want the token in a header of their own.
        let is_gateway = |end| provider == Provider::Cloudflare && base.path().ends_with(end);
        if is_gateway("/compat") || is_gateway("/workers-ai/v1") {
            sign(HeaderName::from_static("cf-aig-authorization"), "Bearer ");
        }
        match spec.key_header {
            Some(name) => sign(HeaderName::from_static(name), ""),
            None if is_gateway("/compat") => {}
            None => sign(AUTHORIZATION, "Bearer "),
        }
        if provider == Provider::Cloudflare {
            headers.extend(cloudflare::gateway_headers(&settings.cloudflare_gateway_id)?);
        }
        if spec.wire == Wire::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        let mut header_values = Vec::new();
        for (name, value) in secrets.headers {
            let text = value.expose_secret().trim();
            let mut sent = header_value(&format!("value of the header {name}"), text)?;
            sent.set_sensitive(true);
            let unusable = |_| BadSetting("an extra header's name cannot be sent".into());
            headers.insert(HeaderName::try_from(name).map_err(unusable)?, sent);
            header_values.push(text.into());
        }
        let (http, model) = (pidesk_http::client(&base)?, settings.model_id().into());
        Ok(Self { provider, base, key, header_values, http, headers, model })
    }

    /// The wire that this provider serves `model` on.
    pub fn wire(&self, model: &str) -> Wire {
        let spec = self.provider.spec();
        let other = spec.other_wires.iter().find(|(start, _)| model.starts_with(start));
        let has_one_wire = self.base.path().ends_with("/compat");
        other.filter(|_| !has_one_wire).map_or(spec.wire, |(_, wire)| *wire)
    }

    pub fn url(&self, path: &str) -> Url {
        join(&self.base, path)
    }

    /// An address of the server's own API, which lies beside the compatible one at `/v1`.
    pub fn native_url(&self, path: &str) -> Url {
        let mut root = self.base.clone();
        root.set_path(self.base.path().trim_end_matches("/v1").trim_end_matches("/api"));
        join(&root, path)
    }

    /// `usual` are headers of the wire, which the person's own replace, or add to.
    pub fn request(&self, method: Method, url: Url, mut usual: HeaderMap) -> RequestBuilder {
        let betas = usual.get(BETAS).zip(self.headers.get(BETAS));
        let betas = betas.map(|(ours, theirs)| [ours.as_bytes(), theirs.as_bytes()].join(&b','));
        usual.extend(self.headers.clone());
        if let Some(Ok(both)) = betas.as_deref().map(HeaderValue::from_bytes) {
            usual.insert(BETAS, both);
        }
        self.http.request(method, url).headers(usual)
    }

    pub fn tag(
        &self,
        headers: &mut HeaderMap,
        consumer: &str,
        session: &str,
    ) -> Result<(), BadSetting> {
        if let Some(name) = self.provider.spec().session_header {
            headers.insert(name, header_value("session id", session)?);
        }
        if self.provider == Provider::Cloudflare {
            cloudflare::tag(headers, consumer, Some(session))?;
        }
        Ok(())
    }

    /// Makes a server's words fit to store and show: one short line, without any secret.
    pub fn quote(&self, text: &str) -> String {
        let values = self.header_values.iter().map(ExposeSecret::expose_secret);
        // A server may repeat only the token of `Bearer TOKEN`.
        let secrets = values.flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)]);
        self.key.quote(&secrets.fold(text.to_owned(), |text, it| hide(&text, it, "[header]")))
    }

    pub fn error(&self, kind: ErrorKind, detail: &str) -> ModelError {
        let service = match self.provider {
            Provider::Local => "The built-in model's server".into(),
            Provider::Ollama => format!("Ollama at {}", self.base.authority()),
            Provider::OpenaiCompatible => format!("The server at {}", self.base.authority()),
            hosted => hosted.label().into(),
        };
        let model = if self.model.is_empty() { "the model list" } else { &self.model };
        explain(kind, &service, model, &self.quote(detail))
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
        let kind = kind_of(Some(status), &complaint);
        ModelError { retry_after: wait, ..self.error(kind, &detail) }
    }
}
