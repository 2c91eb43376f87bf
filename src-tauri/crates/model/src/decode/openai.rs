//! Chat completion chunks. Every field is optional, since every one is missing somewhere.

use pidesk_protocol::model::{StopReason, Usage};
use serde_json::Value;

use super::{Draft, Emit, Fault, PartialCall, append, is_json, text};
use crate::ErrorKind;

const REASONING_FIELDS: [&str; 3] = ["reasoning_content", "reasoning", "reasoning_text"];
const CACHE_READ_FIELDS: [&str; 3] =
    ["/prompt_tokens_details/cached_tokens", "/cached_tokens", "/prompt_cache_hit_tokens"];

impl Draft {
    pub(super) fn read_openai(&mut self, chunk: &Value, emit: Emit<'_>) -> Result<(), Fault> {
        let choice = &chunk["choices"][0];
        self.set_model(&chunk["model"]);
        self.read_usage(&choice["usage"]);
        self.read_usage(&chunk["usage"]);
        if !choice["error"].is_null() {
            return Err(Fault::reported(choice));
        }

        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        if let Some(field) = REASONING_FIELDS.into_iter().find(|f| !text(&delta[f]).is_empty()) {
            if self.thinking.is_empty() && field != REASONING_FIELDS[0] {
                self.replay.reasoning_field = Some(field.into());
            }
            self.add_thinking(text(&delta[field]), emit);
        }
        items(&delta["reasoning_details"]).for_each(|detail| self.read_detail(detail));
        self.add_text(text(&delta["content"]), emit);
        items(&delta["content"]).for_each(|part| self.add_text(text(&part["text"]), emit));
        self.add_text(text(&delta["refusal"]), emit);
        items(&delta["tool_calls"]).for_each(|call| self.read_call(call));

        match text(&choice["finish_reason"]) {
            "" => {}
            "length" | "max_tokens" | "model_length" => self.stop = Some(StopReason::Length),
            "content_filter" => self.stop = Some(StopReason::Refusal),
            reason @ ("error" | "abort" | "network_error" | "insufficient_system_resource") => {
                return Err(Fault(
                    ErrorKind::Unavailable,
                    format!("the reply ended with `{reason}`"),
                ));
            }
            // A second, routine reason never hides a first that said the reply was cut.
            _ => self.stop = self.stop.or(Some(StopReason::End)),
        }
        Ok(())
    }

    fn read_usage(&mut self, json: &Value) {
        let count = |path: &str| json.pointer(path).and_then(Value::as_u64).unwrap_or(0);
        let cache_read = CACHE_READ_FIELDS.into_iter().map(count).max().unwrap_or(0);
        let cache_write = count("/prompt_tokens_details/cache_write_tokens");
        let input = count("/prompt_tokens").saturating_sub(cache_read).saturating_sub(cache_write);
        let usage = Usage { input, output: count("/completion_tokens"), cache_read, cache_write };
        // Cloudflare follows the real figures with zeros.
        if usage.total() > 0 {
            self.usage = usage;
            self.cost_usd = json["cost"].as_f64().or(self.cost_usd);
        }
    }

    /// OpenRouter streams one detail in pieces, with its signature last, and wants it back whole.
    fn read_detail(&mut self, piece: &Value) {
        let Some(fields) = piece.as_object() else { return };
        self.pieces += 1;
        let details = &mut self.replay.reasoning_details;
        let continued = details.last_mut().filter(|last| {
            (&last["type"], &last["index"]) == (&piece["type"], &piece["index"])
                && piece["type"] != "reasoning.encrypted"
                && text(&last["signature"]).is_empty()
        });
        let Some(detail) = continued else { return details.push(piece.clone()) };
        for (name, value) in fields {
            match name.as_str() {
                "text" | "summary" => append(&mut detail[name], text(value)),
                _ if !value.is_null() => detail[name] = value.clone(),
                _ => {}
            }
        }
    }

    fn read_call(&mut self, delta: &Value) {
        let (id, name) = (text(&delta["id"]), text(&delta["function"]["name"]));
        let arguments = match &delta["function"]["arguments"] {
            object @ Value::Object(_) => object.to_string(),
            piece => text(piece).to_owned(),
        };
        if id.is_empty() && name.is_empty() && arguments.is_empty() {
            return;
        }
        self.pieces += 1;
        let index = delta["index"].as_u64();
        let at = self.continued_call(index, id, name, &arguments).unwrap_or_else(|| {
            self.calls.push(PartialCall { index, ..PartialCall::default() });
            self.calls.len() - 1
        });
        let call = &mut self.calls[at].call;
        if call.id.is_empty() {
            call.id = id.into();
        }
        if call.name.is_empty() {
            call.name = name.into();
        }
        call.arguments.push_str(&arguments);
    }

    /// Which call a delta adds to, or `None` if it opens one. Ollama, by version, sends no
    /// index, index 0 for every call, or no id.
    fn continued_call(
        &self,
        index: Option<u64>,
        id: &str,
        name: &str,
        more: &str,
    ) -> Option<usize> {
        let found = self.calls.iter().rposition(|partial| {
            (index.is_none() || partial.index.is_none() || partial.index == index)
                && (id.is_empty() || partial.call.id == id)
        });
        let Some(at) = found else {
            return self.calls.len().checked_sub(1).filter(|_| id.is_empty() && name.is_empty());
        };
        let call = &self.calls[at].call;
        let starts_again = !name.is_empty()
            && !call.name.is_empty()
            && (name != call.name || !more.trim().is_empty() && is_json(&call.arguments));
        (!starts_again).then_some(at)
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
