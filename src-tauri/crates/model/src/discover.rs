//! Finds out which models there are, for the first run and for Settings.

use std::time::Duration;

use futures_util::future::join_all;
use pidesk_http::read_up_to;
use pidesk_protocol::model::{LocalServer, ModelInfo, ModelSettings, Provider};
use secrecy::SecretString;
use serde_json::Value;
use tokio::time::timeout;

use crate::{ErrorKind, ModelError, endpoint::Endpoint};

const LIST_TIMEOUT: Duration = Duration::from_secs(20);
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const MAX_LIST_BYTES: usize = 16 << 20;
const WINDOW_FIELDS: &[&str] =
    &["/context_length", "/context_window", "/max_model_len", "/max_input_tokens", "/meta/n_ctx"];

/// An address at which a local server may be listening.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Candidate<'a> {
    pub name: &'a str,
    pub provider: Provider,
    pub base_url: &'a str,
}

/// Where the common servers listen unless told otherwise.
pub const USUAL_LOCAL_SERVERS: &[Candidate<'static>] = &[
    Candidate { name: "Ollama", provider: Provider::Ollama, base_url: "http://127.0.0.1:11434/v1" },
    Candidate {
        name: "LM Studio",
        provider: Provider::OpenaiCompatible,
        base_url: "http://127.0.0.1:1234/v1",
    },
    Candidate {
        name: "llama.cpp",
        provider: Provider::OpenaiCompatible,
        base_url: "http://127.0.0.1:8080/v1",
    },
];

/// The candidates that answer with a list of models, which may be empty. No key is sent.
pub async fn find_local_servers(candidates: &[Candidate<'_>]) -> Vec<LocalServer> {
    join_all(candidates.iter().map(probe)).await.into_iter().flatten().collect()
}

async fn probe(candidate: &Candidate<'_>) -> Option<LocalServer> {
    let (provider, base_url) = (candidate.provider, candidate.base_url.to_owned());
    let settings = ModelSettings { provider: Some(provider), base_url, ..ModelSettings::default() };
    let models = timeout(PROBE_TIMEOUT, list_models(&settings, None)).await.ok()?.ok()?;
    Some(LocalServer { name: candidate.name.into(), provider, base_url: settings.base_url, models })
}

/// The models that a provider offers, sorted by id. The settings need not name a model.
pub async fn list_models(
    settings: &ModelSettings,
    key: Option<SecretString>,
) -> Result<Vec<ModelInfo>, ModelError> {
    let endpoint = Endpoint::new(settings, key)?;
    let unreachable = |error| endpoint.unreachable(&error);
    let response = endpoint.models().timeout(LIST_TIMEOUT).send().await.map_err(unreachable)?;
    if !response.status().is_success() {
        return Err(endpoint.refusal(response).await);
    }
    let body = read_up_to(response, MAX_LIST_BYTES).await.map_err(unreachable)?;
    let json: Value = serde_json::from_slice(&body).unwrap_or_default();
    let (list, id_field) = match (json.get("data"), &json["result"]) {
        (Some(Value::Array(list)), _) => (&list[..], "id"),
        // Ollama, before any model has been pulled.
        (Some(Value::Null), _) => (&[][..], "id"),
        // Cloudflare, whose `id` is a UUID.
        (None, Value::Array(list)) => (&list[..], "name"),
        _ => return Err(endpoint.error(ErrorKind::Malformed, "no list of models")),
    };
    let info = |model: &Value| {
        let context_window = WINDOW_FIELDS.iter().find_map(|path| model.pointer(path)?.as_u64());
        Some(ModelInfo { id: model[id_field].as_str()?.into(), context_window })
    };
    let mut models: Vec<_> = list.iter().filter_map(info).collect();
    models.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(models)
}
