//! Asking a server for JSON, and finding the lists in it.

use std::time::Duration;

use pidesk_conversation::{ErrorKind, ModelError};
use pidesk_http::read_up_to;
use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::Value;
use url::Url;

use crate::endpoint::Endpoint;

const TIMEOUT: Duration = Duration::from_secs(20);
const MAX_BYTES: usize = 16 << 20;

pub(super) async fn get(endpoint: &Endpoint, url: Url) -> Result<Value, ModelError> {
    fetch(endpoint, endpoint.request(Method::GET, url, HeaderMap::new())).await
}

/// `null` if the body is not JSON.
pub(super) async fn fetch(
    endpoint: &Endpoint,
    request: RequestBuilder,
) -> Result<Value, ModelError> {
    let unreachable = |error| endpoint.unreachable(&error);
    let response = request.timeout(TIMEOUT).send().await.map_err(unreachable)?;
    if !response.status().is_success() {
        return Err(endpoint.refusal(response).await);
    }
    let body = read_up_to(response, MAX_BYTES).await.map_err(unreachable)?;
    Ok(serde_json::from_slice(&body).unwrap_or_default())
}

/// The list under `field`. Ollama has `null` there until a model is pulled.
pub(super) fn list<'a>(
    endpoint: &Endpoint,
    json: &'a Value,
    field: &str,
) -> Result<&'a [Value], ModelError> {
    match json.get(field) {
        Some(Value::Array(list)) => Ok(list),
        Some(Value::Null) => Ok(&[]),
        _ => Err(endpoint.error(ErrorKind::Malformed, "no list of models")),
    }
}

/// Whether a list of names has `name`. `None` if there is no list.
pub(super) fn has(list: &Value, name: &str) -> Option<bool> {
    Some(list.as_array()?.iter().any(|item| item == name))
}
