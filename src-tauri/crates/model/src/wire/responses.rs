//! OpenAI's Responses API, which Azure also serves. Nothing is stored there: each request brings
//! the earlier output items back.

use pidesk_conversation::Emit;
use pidesk_record::model::{Image, StopReason, Usage};
use serde_json::{Value, json};
use url::Url;

use super::{Ask, Call, Exchange, Wire, protocol::data_url};
use crate::{
    draft::{Draft, Fault},
    endpoint::Endpoint,
    json::{count, items, text, without_nulls},
    target::Target,
    thinking::Effort,
};

const FEWEST_OUTPUT_TOKENS: u64 = 16;

pub(super) struct Responses;

impl Wire for Responses {
    fn url(&self, endpoint: &Endpoint, _model: &str) -> Url {
        endpoint.url("/responses")
    }

    fn fields(&self, ask: &Ask<'_>) -> Value {
        let reasoning = ask.effort.map(|effort| match effort {
            Effort::None => json!({"effort": effort.as_str()}),
            _ => json!({"effort": effort.as_str(), "summary": "auto"}),
        });
        // `strict` is stated because the schemas have optional and open fields.
        let tools = ask.tools_as(|tool| {
            let (name, about, schema) = (&tool.name, &tool.description, &tool.parameters);
            json!({"type": "function", "name": name, "description": about, "parameters": schema, "strict": false})
        });
        without_nulls(json!({
            "model": ask.target.model,
            "stream": true,
            "store": false,
            "max_output_tokens": ask.target.facts.max_output_tokens.max(FEWEST_OUTPUT_TOKENS),
            "prompt_cache_key": ask.session_id,
            "reasoning": reasoning,
            "include": ask.effort.map(|_| ["reasoning.encrypted_content"]),
            "tools": tools,
        }))
    }

    fn list_name(&self) -> &'static str {
        "input"
    }

    fn system(&self, ask: &Ask<'_>) -> Option<Value> {
        Some(json!({"role": "developer", "content": ask.system}))
    }

    fn user(&self, text: &str, images: &[Image]) -> Value {
        json!({"role": "user", "content": content(text, images)})
    }

    fn exchange(&self, _target: &Target, exchange: &Exchange<'_>) -> Vec<Value> {
        let mut list = exchange.replay.items.clone();
        if list.is_empty() {
            // Without ids, these items claim no reasoning that is not there.
            if !exchange.text.trim().is_empty() {
                let part = json!({"type": "output_text", "text": exchange.text, "annotations": []});
                list.push(json!({"type": "message", "role": "assistant", "content": [part]}));
            }
            let calls = exchange.calls.iter();
            list.extend(
                calls.map(|it| json!({"type": "function_call", "arguments": it.arguments})),
            );
        }
        let call_items = list.iter_mut().filter(|item| item["type"] == "function_call");
        for (item, call) in call_items.zip(&exchange.calls) {
            item["call_id"] = call.id.as_str().into();
            item["name"] = call.name.as_str().into();
        }
        list.extend(exchange.calls.iter().map(result));
        list
    }

    fn read(&self, draft: &mut Draft, event: &Value, emit: Emit<'_>) -> Result<(), Fault> {
        let (response, delta) = (&event["response"], text(&event["delta"]));
        draft.set_model(&response["model"]);
        match text(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" | "refusal.delta" => draft.add_text(delta, emit),
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                draft.add_thinking(delta, emit)
            }
            "reasoning_summary_part.added" if !draft.thinking.is_empty() => {
                draft.add_thinking("\n\n", emit);
            }
            "function_call_arguments.delta" | "output_item.added" => draft.pieces += 1,
            "output_item.done" => draft.replay.items.push(event["item"].clone()),
            "completed" => finish(draft, response, StopReason::End, emit),
            "incomplete" if response["incomplete_details"]["reason"] == "content_filter" => {
                finish(draft, response, StopReason::Refusal, emit);
            }
            "incomplete" => finish(draft, response, StopReason::Length, emit),
            "failed" => return Err(Fault::reported(response)),
            _ => {}
        }
        Ok(())
    }
}

fn result(call: &Call<'_>) -> Value {
    let output = match call.images {
        [] => call.result.as_ref().into(),
        images => content(&call.result, images),
    };
    json!({"type": "function_call_output", "call_id": call.id, "output": output})
}

fn content(text: &str, images: &[Image]) -> Value {
    let image =
        |image| json!({"type": "input_image", "image_url": data_url(image), "detail": "auto"});
    [json!({"type": "input_text", "text": text})]
        .into_iter()
        .chain(images.iter().map(image))
        .collect()
}

fn finish(draft: &mut Draft, response: &Value, stop: StopReason, emit: Emit<'_>) {
    let usage = &response["usage"];
    let cache_read = count(usage, "/input_tokens_details/cached_tokens");
    let cache_write = count(usage, "/input_tokens_details/cache_write_tokens");
    let input =
        count(usage, "/input_tokens").saturating_sub(cache_read).saturating_sub(cache_write);
    draft.usage = Usage { input, output: count(usage, "/output_tokens"), cache_read, cache_write };
    (draft.stop, draft.is_done) = (Some(stop), true);

    let mut finished = std::mem::take(&mut draft.replay.items);
    if finished.is_empty() {
        finished.extend(items(&response["output"]).cloned());
    }
    let lacks_reasoning =
        |item: &Value| item["type"] == "reasoning" && text(&item["encrypted_content"]).is_empty();
    let was_streamed = !draft.text.is_empty();
    for item in &mut finished {
        // Azure may give the encrypted reasoning only here.
        if lacks_reasoning(item)
            && let Some(whole) = items(&response["output"]).find(|it| it["id"] == item["id"])
        {
            *item = whole.clone();
        }
        if item["type"] == "function_call" {
            draft.add_call(None, &item["call_id"], &item["name"], &item["arguments"]);
        } else if item["type"] == "message" && !was_streamed {
            items(&item["content"]).for_each(|part| draft.add_text(text(&part["text"]), emit));
        }
    }
    // An id whose reasoning is neither stored nor sent would be refused, and so would those after it.
    if !finished.iter().any(lacks_reasoning) {
        draft.replay.items = finished;
    }
}
