//! The model lists of hosted providers, each in a shape of its own.

use jiff::civil::Date;
use pidesk_conversation::ModelError;
use pidesk_record::provider::Provider;
use pidesk_settings::Prices;
use serde::Deserialize;
use serde_json::Value;

use super::fetch::{get, has, list};
use crate::{
    catalogue::Entry,
    endpoint::Endpoint,
    json::{items, text},
    thinking::{Control, Effort, Thinking},
};

/// OpenAI and Google list every kind of model, and only the name tells them apart.
const NOT_FOR_CHAT: &[&str] = &[
    "audio",
    "babbage",
    "dall-e",
    "davinci",
    "embedding",
    "image",
    "moderation",
    "realtime",
    "sora",
    "transcribe",
    "tts",
    "whisper",
];
const WINDOW_FIELDS: &[&str] =
    &["/context_length", "/context_window", "/max_model_len", "/max_input_tokens", "/meta/n_ctx"];

pub(super) async fn read(endpoint: &Endpoint) -> Result<Vec<Entry>, ModelError> {
    let mut url = endpoint.url("/models");
    let workers_ai = endpoint.base.path().strip_suffix("/ai/v1");
    let (field, query, entry): (_, _, fn(&Value) -> Option<Entry>) =
        match (endpoint.provider, workers_ai) {
            (Provider::Anthropic, _) => ("data", Some("limit=1000"), anthropic),
            (Provider::Gemini, _) => ("models", Some("pageSize=1000"), gemini),
            (Provider::Openrouter, _) => ("data", None, openrouter),
            (Provider::Cloudflare, Some(account)) => {
                url.set_path(&format!("{account}/ai/models/search"));
                ("result", Some("task=Text%20Generation&per_page=100"), cloudflare)
            }
            _ => ("data", None, plain),
        };
    url.set_query(query);
    Ok(list(endpoint, &get(endpoint, url).await?, field)?.iter().filter_map(entry).collect())
}

/// OpenAI's shape, with the fields that compatible servers add.
pub(super) fn plain(model: &Value) -> Option<Entry> {
    Some(Entry {
        id: chat_id(model["id"].as_str()?)?,
        window: WINDOW_FIELDS.iter().find_map(|path| model.pointer(path)?.as_u64()),
        retires: day(&model["shutdown_date"]),
        ..Entry::default()
    })
}

fn anthropic(model: &Value) -> Option<Entry> {
    let supports =
        |path: &str| model.pointer(&format!("/capabilities/{path}/supported"))?.as_bool();
    let thinking = supports("thinking/types/adaptive").map(|is_adaptive| {
        let thinks = is_adaptive || supports("thinking/types/enabled") == Some(true);
        let takes = |effort: &Effort| match effort {
            Effort::None => supports("thinking/types/disabled").unwrap_or(!is_adaptive),
            Effort::Minimal => false,
            _ => true,
        };
        Thinking {
            control: if is_adaptive { Control::Level } else { Control::Budget },
            efforts: Effort::ALL.into_iter().filter(|effort| thinks && takes(effort)).collect(),
        }
    });
    let entry = Entry {
        max_output: model["max_tokens"].as_u64(),
        images: supports("image_input"),
        thinking,
        retires: day(&model["retires_at"]),
        ..plain(model)?
    };
    (model["lifecycle"] != "retired").then_some(entry)
}

fn gemini(model: &Value) -> Option<Entry> {
    let entry = Entry {
        id: chat_id(model["name"].as_str()?.trim_start_matches("models/"))?,
        window: model["inputTokenLimit"].as_u64(),
        max_output: model["outputTokenLimit"].as_u64(),
        ..Entry::default()
    };
    has(&model["supportedGenerationMethods"], "generateContent").unwrap_or(true).then_some(entry)
}

fn openrouter(model: &Value) -> Option<Entry> {
    // Dollars for each token, as text. A negative price varies.
    let price = |name: &str| {
        let dollars: f64 = model["pricing"][name].as_str()?.parse().ok()?;
        Some((dollars * 1e12).round() / 1e6).filter(|price| price.is_finite() && *price >= 0.0)
    };
    let prices = price("prompt").zip(price("completion")).map(|(input, output)| Prices {
        input,
        output,
        cache_read: price("input_cache_read"),
        cache_write: price("input_cache_write"),
    });
    let entry = Entry {
        id: model["id"].as_str()?.into(),
        window: model["context_length"].as_u64(),
        max_output: model["top_provider"]["max_completion_tokens"].as_u64(),
        images: has(&model["architecture"]["input_modalities"], "image"),
        prices,
        thinking: efforts(&model["reasoning"]),
        retires: day(&model["expiration_date"]),
        ..Entry::default()
    };
    has(&model["supported_parameters"], "tools").unwrap_or(true).then_some(entry)
}

fn efforts(reasoning: &Value) -> Option<Thinking> {
    let can_stop = !reasoning["mandatory"].as_bool()?;
    let named = items(&reasoning["supported_efforts"]);
    let named: Vec<_> = named.filter_map(|effort| Effort::deserialize(effort).ok()).collect();
    let takes = |effort: &Effort| match effort {
        Effort::None => can_stop,
        _ if named.is_empty() => *effort != Effort::Minimal,
        _ => named.contains(effort),
    };
    Some(Thinking::levels(&Vec::from_iter(Effort::ALL.into_iter().filter(takes))))
}

fn cloudflare(model: &Value) -> Option<Entry> {
    let property = |name: &str| {
        let found = items(&model["properties"]).find(|it| it["property_id"] == name);
        found.map_or(&Value::Null, |it| &it["value"])
    };
    let holds = |name: &str| *property(name) == "true" || *property(name) == true;
    let price = |unit: &str| {
        items(property("price")).find(|it| it["unit"] == format!("per M {unit} tokens"))?["price"]
            .as_f64()
    };
    let prices = price("input").zip(price("output")).map(|(input, output)| Prices {
        input,
        output,
        cache_read: price("cached input"),
        cache_write: None,
    });
    let entry = Entry {
        // Its `id` is a UUID.
        id: model["name"].as_str()?.into(),
        window: text(property("context_window")).parse().ok(),
        images: holds("vision").then_some(true),
        prices,
        needs_paid_plan: holds("require_workers_paid"),
        ..Entry::default()
    };
    holds("function_calling").then_some(entry)
}

fn chat_id(id: &str) -> Option<String> {
    (!NOT_FOR_CHAT.iter().any(|kind| id.contains(kind))).then(|| id.into())
}

/// The day of a date or a time in RFC 3339.
fn day(value: &Value) -> Option<Date> {
    value.as_str()?.get(..10)?.parse().ok()
}
