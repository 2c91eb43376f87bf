//! Ollama's own chat API. Only here can the window be set, and its silent truncation be turned off.

use pidesk_conversation::Emit;
use pidesk_record::model::{Image, StopReason, Usage};
use serde_json::{Value, json};
use url::Url;

use super::{Ask, Call, Exchange, Wire, chat};
use crate::{
    draft::{Draft, Fault},
    endpoint::Endpoint,
    json::{count, items, text, without_nulls},
    target::Target,
    thinking::Effort,
};

pub(super) struct Ollama;

impl Wire for Ollama {
    fn url(&self, endpoint: &Endpoint, _model: &str) -> Url {
        endpoint.native_url("/api/chat")
    }

    fn fields(&self, ask: &Ask<'_>) -> Value {
        let facts = ask.target.facts;
        let think = ask.effort.map(|effort| match effort {
            Effort::None => json!(false),
            _ => json!(effort.max(Effort::Low).as_str()),
        });
        without_nulls(json!({
            "model": ask.target.model,
            "stream": true,
            "truncate": false,
            "shift": false,
            "options": {"num_ctx": facts.context_window, "num_predict": facts.max_output_tokens},
            "think": think,
            "tools": ask.tools_as(chat::tool),
        }))
    }

    fn system(&self, ask: &Ask<'_>) -> Option<Value> {
        chat::ChatCompletions.system(ask)
    }

    fn user(&self, text: &str, images: &[Image]) -> Value {
        let images = Some(images).filter(|images| !images.is_empty());
        let images = images.map(|images| images.iter().map(|it| &it.data).collect::<Vec<_>>());
        without_nulls(json!({"role": "user", "content": text, "images": images}))
    }

    fn exchange(&self, _target: &Target, exchange: &Exchange<'_>) -> Vec<Value> {
        let call = |call: &Call<'_>| json!({"id": call.id, "function": {"name": call.name, "arguments": call.input}});
        let calls: Vec<_> = exchange.calls.iter().map(call).collect();
        let assistant = json!({
            "role": "assistant",
            "content": exchange.text,
            "thinking": Some(exchange.thinking).filter(|thinking| !thinking.is_empty()),
            "tool_calls": Some(calls).filter(|calls| !calls.is_empty()),
        });
        let results = exchange.calls.iter().map(|call| {
            let images: Vec<_> = call.images.iter().map(|image| &image.data).collect();
            json!({
                "role": "tool",
                "content": call.result,
                "tool_name": call.name,
                "tool_call_id": call.id,
                "images": Some(images).filter(|images| !images.is_empty()),
            })
        });
        [assistant].into_iter().chain(results).map(without_nulls).collect()
    }

    fn read(&self, draft: &mut Draft, line: &Value, emit: Emit<'_>) -> Result<(), Fault> {
        let message = &line["message"];
        draft.set_model(&line["model"]);
        draft.add_thinking(text(&message["thinking"]), emit);
        draft.add_text(text(&message["content"]), emit);
        for call in items(&message["tool_calls"]) {
            let function = &call["function"];
            draft.add_call(None, &call["id"], &function["name"], &function["arguments"]);
        }
        if line["done"] == true {
            let (input, output) = (count(line, "/prompt_eval_count"), count(line, "/eval_count"));
            draft.usage = Usage { input, output, ..Usage::default() };
            let is_cut = line["done_reason"] == "length";
            draft.stop = Some(if is_cut { StopReason::Length } else { StopReason::End });
            draft.is_done = true;
        }
        Ok(())
    }
}
