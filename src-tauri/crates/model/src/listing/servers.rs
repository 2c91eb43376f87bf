//! Servers that people run themselves. What counts there is the window that a model is loaded with.

use pidesk_conversation::ModelError;
use reqwest::{Method, header::HeaderMap};
use serde_json::{Value, json};

use super::{
    Listing, Make,
    fetch::{fetch, get, has, list},
    hosted, wire_by_port,
};
use crate::{
    catalogue::Entry,
    endpoint::Endpoint,
    json::{items, text},
    target::OLLAMA_WINDOW,
    thinking::{Effort, Thinking},
};

/// What Ollama and LM Studio load a model with when nobody has chosen.
const SMALL_DEFAULT_WINDOW: u64 = 4_096;

/// A server of unknown make.
pub(super) async fn any(endpoint: &Endpoint) -> Result<Listing, ModelError> {
    let json = get(endpoint, endpoint.url("/models")).await?;
    let models = list(endpoint, &json, "data")?;
    let owned_by = |owner: &str| models.iter().any(|model| model["owned_by"] == owner);
    let entries = models.iter().filter_map(hosted::plain);
    let mut entries: Vec<_> = entries.map(|it| Entry { ceiling: it.window, ..it }).collect();
    if owned_by("llamacpp") {
        entries.iter_mut().for_each(|entry| entry.thinking = Some(Thinking::by_template()));
        return Ok(Listing { make: Some(Make::LlamaCpp), entries });
    }
    if (owned_by("library") || wire_by_port(endpoint).is_some())
        && let Ok(listing) = ollama(endpoint).await
    {
        return Ok(listing);
    }
    if entries.iter().all(|entry| entry.window.is_none())
        && let Some(listing) = lm_studio(endpoint).await
    {
        return Ok(listing);
    }
    Ok(Listing { make: None, entries })
}

async fn lm_studio(endpoint: &Endpoint) -> Option<Listing> {
    let json = get(endpoint, endpoint.native_url("/api/v1/models")).await.ok()?;
    let mut entries = Vec::new();
    for model in json["models"].as_array()?.iter().filter(|model| model["type"] == "llm") {
        let entry = |id: &Value, loaded: Option<u64>| Entry {
            id: text(id).into(),
            window: loaded.or(Some(SMALL_DEFAULT_WINDOW)),
            ceiling: loaded.or(model["max_context_length"].as_u64()),
            images: model["capabilities"]["vision"].as_bool(),
            ..Entry::default()
        };
        let instances = || items(&model["loaded_instances"]);
        let loaded = |instance: &Value| instance["config"]["context_length"].as_u64();
        entries.push(entry(&model["key"], instances().filter_map(loaded).min()));
        // An instance can be loaded under a name of its own.
        let named = instances().filter(|it| it["id"].is_string() && it["id"] != model["key"]);
        entries.extend(named.map(|instance| entry(&instance["id"], loaded(instance))));
    }
    Some(Listing { make: Some(Make::LmStudio), entries })
}

pub(super) async fn ollama(endpoint: &Endpoint) -> Result<Listing, ModelError> {
    let [tags, running] =
        ["/api/tags", "/api/ps"].map(|path| get(endpoint, endpoint.native_url(path)));
    let (tags, running) = tokio::join!(tags, running);
    let (tags, running) = (tags?, running.unwrap_or_default());
    let entry = |model: &Value| {
        let loaded = items(&running["models"]).find(|it| it["name"] == model["name"]);
        // Asking for the window that it has spares a reload, unless that is the unusable default.
        let chosen = loaded.and_then(|it| it["context_length"].as_u64());
        let window = chosen.filter(|window| *window > SMALL_DEFAULT_WINDOW);
        let entry = Entry { id: model["name"].as_str()?.into(), window, ..Entry::default() };
        let can_work = has(&model["capabilities"], "tools").unwrap_or(true);
        can_work.then(|| described(entry, model, model["details"]["context_length"].as_u64()))
    };
    let entries = list(endpoint, &tags, "models")?.iter().filter_map(entry).collect();
    Ok(Listing { make: Some(Make::Ollama), entries })
}

/// Older versions of Ollama describe a model only when asked about it alone.
pub(super) async fn ollama_in_full(endpoint: &Endpoint, entry: Entry) -> Entry {
    if entry.ceiling.is_some() && entry.thinking.is_some() {
        return entry;
    }
    let request =
        endpoint.request(Method::POST, endpoint.native_url("/api/show"), HeaderMap::new());
    let Ok(shown) = fetch(endpoint, request.json(&json!({"model": entry.id}))).await else {
        return entry;
    };
    let info = &shown["model_info"];
    let largest = info[format!("{}.context_length", text(&info["general.architecture"]))].as_u64();
    described(entry, &shown, largest)
}

fn described(entry: Entry, model: &Value, largest: Option<u64>) -> Entry {
    use Effort::{High, Low, Medium, None};
    // GPT-OSS ignores `think: false`, and then thinks more than at `low`.
    let cannot_stop = model["details"]["family"] == "gptoss" || entry.id.contains("gpt-oss");
    let thinking = has(&model["capabilities"], "thinking").map(|thinks| match thinks {
        true if cannot_stop => Thinking::levels(&[Low, Medium, High]),
        true => Thinking::levels(&[None, Low, Medium, High]),
        false => Thinking::default(),
    });
    let ceiling = largest.or(entry.ceiling);
    Entry {
        window: Some(entry.window.unwrap_or(OLLAMA_WINDOW).min(ceiling.unwrap_or(u64::MAX))),
        ceiling,
        images: has(&model["capabilities"], "vision").or(entry.images),
        thinking: thinking.or(entry.thinking),
        ..entry
    }
}
