//! What a provider or server says of its own models.

mod hosted;
mod servers;

use std::time::Duration;

use pidesk_conversation::{ErrorKind, ModelError};
use pidesk_http::read_up_to;
use pidesk_record::provider::Provider;
use pidesk_settings::provider::Wire;
use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::Value;
use url::Url;

use crate::{catalogue::Entry, endpoint::Endpoint};

const TIMEOUT: Duration = Duration::from_secs(20);
const OLLAMA_PORT: u16 = 11_434;
const MAX_BYTES: usize = 16 << 20;

/// The make of a server, where it can be told.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Make {
    Ollama,
    LmStudio,
    LlamaCpp,
}

pub(crate) struct Listing {
    pub make: Option<Make>,
    /// Without the models that cannot chat or call tools, where the list tells.
    pub entries: Vec<Entry>,
}

pub(crate) async fn read(endpoint: &Endpoint) -> Result<Listing, ModelError> {
    match endpoint.provider {
        Provider::Ollama => servers::ollama(endpoint).await,
        Provider::OpenaiCompatible | Provider::Local => servers::any(endpoint).await,
        _ => Ok(Listing { make: None, entries: hosted::read(endpoint).await? }),
    }
}

/// What is said of one model, and the wire if the server needs another than its provider's.
pub(crate) async fn look_up(
    endpoint: &Endpoint,
    id: &str,
) -> Result<(Option<Wire>, Entry), ModelError> {
    let Listing { make, mut entries } = read(endpoint).await?;
    // Ollama adds a tag to a bare name, and llama.cpp serves its one model under any name.
    let serves_any = make == Some(Make::LlamaCpp) && entries.len() == 1;
    entries.retain(|entry| {
        serves_any || entry.id == id || entry.id.strip_suffix(":latest") == Some(id)
    });
    let entry = entries.pop().unwrap_or_else(|| Entry { id: id.into(), ..Entry::default() });
    Ok(match make {
        // Ollama's compatible route drops the start of a long conversation without a word.
        Some(Make::Ollama) => (Some(Wire::Ollama), servers::ollama_in_full(endpoint, entry).await),
        _ => (None, entry),
    })
}

/// For a server that has not said what it is, such as one that is still starting.
pub(crate) fn wire_by_port(endpoint: &Endpoint) -> Option<Wire> {
    let is_unknown = endpoint.provider == Provider::OpenaiCompatible;
    (is_unknown && endpoint.base.port() == Some(OLLAMA_PORT)).then_some(Wire::Ollama)
}

async fn get(endpoint: &Endpoint, url: Url) -> Result<Value, ModelError> {
    fetch(endpoint, endpoint.request(Method::GET, url, HeaderMap::new())).await
}

/// `null` if the body is not JSON.
async fn fetch(endpoint: &Endpoint, request: RequestBuilder) -> Result<Value, ModelError> {
    let unreachable = |error| endpoint.unreachable(&error);
    let response = request.timeout(TIMEOUT).send().await.map_err(unreachable)?;
    if !response.status().is_success() {
        return Err(endpoint.refusal(response).await);
    }
    let body = read_up_to(response, MAX_BYTES).await.map_err(unreachable)?;
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}

/// The list under `field`. Ollama has `null` there until a model is pulled.
fn list<'a>(endpoint: &Endpoint, json: &'a Value, field: &str) -> Result<&'a [Value], ModelError> {
    match json.get(field) {
        Some(Value::Array(list)) => Ok(list),
        Some(Value::Null) => Ok(&[]),
        _ => Err(endpoint.error(ErrorKind::Malformed, "no list of models")),
    }
}

/// Whether a list of names has `name`. `None` if there is no list.
fn has(list: &Value, name: &str) -> Option<bool> {
    Some(list.as_array()?.iter().any(|item| item == name))
}
