//! Gemini's own API.

use pidesk_conversation::Emit;
use pidesk_record::model::{Image, StopReason, Usage};
use serde_json::{Value, json};
use url::Url;

use super::{Ask, Call, Exchange, Wire};
use crate::{
    draft::{Draft, Fault},
    endpoint::Endpoint,
    json::{append, count, items, text, without_nulls},
    target::Target,
    thinking::{Control, Effort},
};

/// Google's stand-in for the signature of a call that another model made.
pub(super) const NO_SIGNATURE: &str = "skip_thought_signature_validator";
const SIGNATURE: &str = "thoughtSignature";
/// Reasons for stopping that the same request would meet again.
const REFUSALS: &[&str] = &[
    "SAFETY",
    "RECITATION",
    "BLOCKLIST",
    "PROHIBITED_CONTENT",
    "SPII",
    "IMAGE_SAFETY",
    "LANGUAGE",
];

pub(super) struct Gemini;

impl Wire for Gemini {
    fn url(&self, endpoint: &Endpoint, model: &str) -> Url {
        let mut url = endpoint.url("/models");
        if let Ok(mut path) = url.path_segments_mut() {
            path.push(&format!("{}:streamGenerateContent", model.trim_start_matches("models/")));
        }
        url.set_query(Some("alt=sse"));
        url
    }

    fn fields(&self, ask: &Ask<'_>) -> Value {
        let most = ask.target.facts.max_output_tokens;
        let thinking = ask.effort.map(|effort| match (ask.target.control, effort) {
            (_, Effort::None) => json!({"thinkingBudget": 0}),
            (Control::Budget, _) => {
                json!({"includeThoughts": true, "thinkingBudget": effort.budget(most)})
            }
            _ => json!({"includeThoughts": true, "thinkingLevel": effort.as_str().to_uppercase()}),
        });
        let tools = ask.tools_as(|tool| {
            json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters})
        });
        let system = (!ask.system.is_empty()).then(|| json!({"parts": [{"text": ask.system}]}));
        without_nulls(json!({
            "generationConfig":
                without_nulls(json!({"maxOutputTokens": most, "thinkingConfig": thinking})),
            "systemInstruction": system,
            "tools": tools.map(|tools| json!([{"functionDeclarations": tools}])),
        }))
    }

    fn list_name(&self) -> &'static str {
        "contents"
    }

    fn user(&self, text: &str, images: &[Image]) -> Value {
        let parts = [json!({"text": text})].into_iter().chain(images.iter().map(image));
        json!({"role": "user", "parts": parts.collect::<Value>()})
    }

    fn exchange(&self, target: &Target, exchange: &Exchange<'_>) -> Vec<Value> {
        let mut parts = exchange.replay.parts.clone();
        if parts.is_empty() {
            parts
                .extend((!exchange.text.trim().is_empty()).then(|| json!({"text": exchange.text})));
            let calls = exchange.calls.iter().enumerate();
            parts.extend(calls.map(|(number, call)| {
                let signature = (number == 0).then_some(NO_SIGNATURE);
                without_nulls(json!({"functionCall": {"id": call.id}, SIGNATURE: signature}))
            }));
        }
        // Before Gemini 3, a result holds no images.
        let holds_images = !target.is_named("gemini-2");
        let (mut results, mut images_after) = (Vec::new(), Vec::new());
        let call_parts = parts.iter_mut().filter_map(|it| it.get_mut("functionCall"));
        for (part, call) in call_parts.filter(|part| part.is_object()).zip(&exchange.calls) {
            part["name"] = call.name.as_str().into();
            part["args"] = call.input.clone();
            let mut images: Vec<_> = call.images.iter().map(image).collect();
            if !holds_images {
                images_after.append(&mut images);
            }
            results.push(result(call, &part["id"], images));
        }
        let replies = [results, images_after].into_iter().filter(|parts| !parts.is_empty());
        let replies = replies.map(|parts| json!({"role": "user", "parts": parts}));
        [json!({"role": "model", "parts": parts})].into_iter().chain(replies).collect()
    }

    fn read(&self, draft: &mut Draft, chunk: &Value, emit: Emit<'_>) -> Result<(), Fault> {
        let (candidate, usage) = (&chunk["candidates"][0], &chunk["usageMetadata"]);
        draft.set_model(&chunk["modelVersion"]);
        if usage.is_object() {
            let cache_read = count(usage, "/cachedContentTokenCount");
            draft.usage = Usage {
                input: count(usage, "/promptTokenCount").saturating_sub(cache_read),
                output: count(usage, "/candidatesTokenCount")
                    .saturating_add(count(usage, "/thoughtsTokenCount")),
                cache_read,
                cache_write: 0,
            };
        }
        items(&candidate["content"]["parts"]).for_each(|part| read_part(draft, part, emit));
        draft.stop = match text(&candidate["finishReason"]) {
            "" if chunk["promptFeedback"]["blockReason"].is_string() => Some(StopReason::Refusal),
            "" => draft.stop,
            "STOP" => Some(StopReason::End),
            "MAX_TOKENS" => Some(StopReason::Length),
            reason if REFUSALS.contains(&reason) => Some(StopReason::Refusal),
            reason => return Err(Fault::ended_with(reason)),
        };
        Ok(())
    }
}

fn image(Image { mime, data }: &Image) -> Value {
    json!({"inlineData": {"mimeType": mime, "data": data}})
}

/// `id` is the one that the call goes back with, if it has one.
fn result(call: &Call<'_>, id: &Value, images: Vec<Value>) -> Value {
    let response = json!({if call.failed { "error" } else { "output" }: call.result});
    let images = Some(images).filter(|images| !images.is_empty());
    let result = json!({"id": id, "name": call.name, "response": response, "parts": images});
    json!({"functionResponse": without_nulls(result)})
}

fn read_part(draft: &mut Draft, part: &Value, emit: Emit<'_>) {
    let (call, words) = (&part["functionCall"], text(&part["text"]));
    let mut kept = part.clone();
    if call.is_object() {
        draft.add_call(None, &call["id"], &call["name"], &call["args"]);
        kept["functionCall"]["args"] = Value::Null;
        return draft.replay.parts.push(kept);
    }
    if part["thought"] == true {
        draft.add_thinking(words, emit)
    } else {
        draft.add_text(words, emit)
    }

    // A signed part has to go back as it came. The pieces of unsigned text can be one part.
    let is_plain_text = |part: &Value| part["text"].is_string() && part[SIGNATURE].is_null();
    match draft.replay.parts.last_mut() {
        _ if part[SIGNATURE].is_string() => draft.replay.parts.push(kept),
        _ if words.is_empty() => {}
        Some(last) if is_plain_text(last) && last["thought"] == part["thought"] => {
            append(last, "text", words);
        }
        _ => draft.replay.parts.push(kept),
    }
}
