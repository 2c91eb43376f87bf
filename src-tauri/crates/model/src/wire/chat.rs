//! Chat completion requests, and how each provider departs from them.

use pidesk_conversation::{Emit, Tool};
use pidesk_record::{model::Image, provider::Provider};
use serde_json::{Map, Value, json};
use url::Url;

use super::{
    Ask, Exchange, Wire, anthropic::Anthropic, chat_chunks, gemini::NO_SIGNATURE,
    protocol::data_url,
};
use crate::{
    draft::{Draft, Fault},
    endpoint::Endpoint,
    json::without_nulls,
    target::Target,
    thinking::{Control, Effort},
};

/// A processor writes a few tokens a second, so the built-in model gets a part of the usual budget.
const BUILT_IN_BUDGET_DIVISOR: u64 = 4;

pub(super) struct ChatCompletions;

impl Wire for ChatCompletions {
    fn url(&self, endpoint: &Endpoint, _model: &str) -> Url {
        endpoint.url("/chat/completions")
    }

    /// `temperature` and `top_p` stay out: Kimi rejects most values.
    fn fields(&self, ask: &Ask<'_>) -> Value {
        let target = ask.target;
        let mut fields = json!({"model": target.model, "stream": true, "stream_options": {"include_usage": true}});
        let is_resold = target.provider == Provider::Cloudflare && !target.is_named("@cf/");
        let limit = if is_resold { "max_completion_tokens" } else { "max_tokens" };
        fields[limit] = target.facts.max_output_tokens.into();
        if let Some((name, value)) = ask.effort.and_then(|effort| thinking(target, effort)) {
            fields[name] = value;
        }
        if target.provider == Provider::Openrouter && target.is_named("anthropic/") {
            // Claude caches nothing unless asked to.
            fields["cache_control"] = json!({"type": "ephemeral"});
        }
        fields["tools"] = ask.tools_as(tool).into();
        without_nulls(fields)
    }

    fn system(&self, ask: &Ask<'_>) -> Option<Value> {
        Some(json!({"role": "system", "content": ask.system}))
    }

    fn user(&self, text: &str, images: &[Image]) -> Value {
        if images.is_empty() {
            return json!({"role": "user", "content": text});
        }
        let image = |image| json!({"type": "image_url", "image_url": {"url": data_url(image)}});
        let parts =
            [json!({"type": "text", "text": text})].into_iter().chain(images.iter().map(image));
        json!({"role": "user", "content": parts.collect::<Value>()})
    }

    fn exchange(&self, target: &Target, exchange: &Exchange<'_>) -> Vec<Value> {
        let mut messages = vec![assistant(target, exchange)];
        messages.extend(
            exchange.calls.iter().map(
                |call| json!({"role": "tool", "tool_call_id": call.id, "content": call.result}),
            ),
        );
        // A tool message holds only text, so its images follow the last result.
        let images: Vec<_> = exchange.calls.iter().flat_map(|call| call.images).cloned().collect();
        if !images.is_empty() {
            messages.push(self.user("The images that the tools above returned:", &images));
        }
        messages
    }

    fn read(&self, draft: &mut Draft, event: &Value, emit: Emit<'_>) -> Result<(), Fault> {
        // Claude behind a gateway's chat route may still answer in Anthropic's form.
        if event["type"].is_string() && event["choices"].is_null() {
            return Anthropic.read(draft, event, emit);
        }
        chat_chunks::read(draft, event, emit)
    }
}

pub(super) fn tool(Tool { name, description, parameters }: &Tool) -> Value {
    let function = json!({"name": name, "description": description, "parameters": parameters});
    json!({"type": "function", "function": function})
}

fn thinking(target: &Target, effort: Effort) -> Option<(&'static str, Value)> {
    Some(match (target.provider, target.control, effort) {
        (Provider::Openrouter, ..) => ("reasoning", json!({"effort": effort.as_str()})),
        (_, Control::Level | Control::Budget, _) => ("reasoning_effort", effort.as_str().into()),
        (_, Control::Switch, Effort::None) => ("thinking", json!({"type": "disabled"})),
        (_, Control::Template, Effort::None) => {
            ("chat_template_kwargs", json!({"enable_thinking": false}))
        }
        (Provider::Local, Control::Template, _) => {
            let most = target.facts.max_output_tokens;
            let budget = (effort.budget(u64::MAX) / BUILT_IN_BUDGET_DIVISOR).min(most / 2);
            ("thinking_budget_tokens", budget.into())
        }
        (_, Control::Switch | Control::Template, _) => return None,
    })
}

fn assistant(target: &Target, exchange: &Exchange<'_>) -> Value {
    let replay = &exchange.replay;
    let mut message = replay.message_fields.clone();
    message.insert("role".into(), "assistant".into());
    message.insert("content".into(), exchange.text.into());
    message.extend(reasoning(target, exchange));
    if !replay.proxied_blocks.is_empty() {
        message.insert("thinking_blocks".into(), replay.proxied_blocks.clone().into());
    }
    let mut calls: Vec<Map<_, _>> = Vec::new();
    for (number, call) in exchange.calls.iter().enumerate() {
        let mut fields = replay.call_fields.get(number).cloned().unwrap_or_default();
        fields.insert("id".into(), call.id.as_str().into());
        fields.insert("type".into(), "function".into());
        fields.insert("function".into(), json!({"name": call.name, "arguments": call.arguments}));
        calls.push(fields);
    }
    if let Some(first) = calls.first_mut() {
        let is_gemini = target.provider == Provider::OpenaiCompatible && target.is_named("gemini");
        if is_gemini && replay.call_fields.is_empty() && replay.reasoning_details.is_empty() {
            let unsigned = json!({"google": {"thought_signature": NO_SIGNATURE}});
            first.insert("extra_content".into(), unsigned);
        }
        message.insert("tool_calls".into(), calls.into());
    }
    message.into()
}

/// Reasoning goes back only in the field it came in, so a strict server never meets one.
fn reasoning(target: &Target, exchange: &Exchange<'_>) -> Option<(String, Value)> {
    const USUAL_FIELD: &str = "reasoning_content";
    let replay = &exchange.replay;
    if !replay.reasoning_details.is_empty() {
        return Some(("reasoning_details".into(), replay.reasoning_details.clone().into()));
    }
    if !exchange.thinking.is_empty() {
        let field =
            replay.reasoning_field.clone().filter(|_| target.provider != Provider::Cloudflare);
        return Some((field.unwrap_or(USUAL_FIELD.into()), exchange.thinking.into()));
    }
    // These two answer 400 when a message with calls has no reasoning; to Kimi, "" is none.
    let is_kimi = target.provider == Provider::Moonshot || target.is_named("kimi");
    if is_kimi && !exchange.calls.is_empty() {
        Some((USUAL_FIELD.into(), " ".into()))
    } else {
        target.is_named("deepseek").then(|| (USUAL_FIELD.into(), "".into()))
    }
}
