//! Chat completions, and how each provider departs from them.

use pidesk_protocol::model::{Image, Provider, Reply, ThinkingLevel, ToolCall};
use serde::Serialize;
use serde_json::{Value, json};

use super::{Target, write_json};
use crate::{Request, Tool, decode::Replay};

/// Everything but the tools and messages. `temperature` and `top_p` stay out: Kimi rejects most values.
pub(super) fn fields(target: &Target, request: &Request<'_>, max_tokens: u64) -> Value {
    let mut fields =
        json!({"model": target.model, "stream": true, "stream_options": {"include_usage": true}});
    let limit = match target.provider {
        Provider::Openai => "max_completion_tokens",
        Provider::Cloudflare if !target.is_named(&["@cf/"]) => "max_completion_tokens",
        _ => "max_tokens",
    };
    fields[limit] = max_tokens.into();
    match (target.provider, effort(target)) {
        (_, None) => {}
        (Provider::Openrouter, Some(effort)) => fields["reasoning"] = json!({"effort": effort}),
        (_, Some(effort)) => fields["reasoning_effort"] = effort.into(),
    }
    if target.provider == Provider::Openai {
        fields["prompt_cache_key"] = request.session_id.into();
    } else if target.provider == Provider::Openrouter && target.is_named(&["anthropic/"]) {
        // Claude caches nothing unless asked to.
        fields["cache_control"] = json!({"type": "ephemeral"});
    }
    fields
}

/// Borrowed, since copying every schema for each request shows in the time of a step.
pub(super) fn tool(tool: &Tool) -> impl Serialize {
    #[derive(Serialize)]
    struct Function<'a> {
        name: &'a str,
        description: &'a str,
        parameters: &'a Value,
    }
    #[derive(Serialize)]
    struct Wire<'a> {
        r#type: &'a str,
        function: Function<'a>,
    }
    let Tool { name, description, parameters } = tool;
    Wire { r#type: "function", function: Function { name, description, parameters } }
}

/// The nearest effort that the model takes, or `None` to leave the matter to it.
fn effort(target: &Target) -> Option<&'static str> {
    use ThinkingLevel::{High, Low, Medium, Off};
    let named = |parts: &[&str]| target.is_named(parts);
    Some(match (target.provider, target.thinking) {
        // A server of unknown make may reject the field, so only a changed level is sent.
        (Provider::Ollama | Provider::OpenaiCompatible, Low) => return None,
        (Provider::Ollama | Provider::OpenaiCompatible, Off) => "none",
        (Provider::Openrouter, Off) if named(&["kimi", "glm-5.3", "gpt-5"]) => "low",
        (Provider::Openrouter, Off) => "none",
        (Provider::Openrouter | Provider::Ollama | Provider::OpenaiCompatible, level) => {
            level.as_str()
        }
        _ if named(&["kimi-k2", "moonshot-v1", "gpt-4", "gpt-3"]) => return None,
        (_, Off) if named(&["deepseek"]) => "none",
        // Most of the rest cannot stop thinking, and GLM reads `none` and `medium` as `max`.
        (_, Off | Low) => "low",
        (_, Medium) if !named(&["glm", "deepseek", "kimi"]) => "medium",
        (_, Medium | High) => "high",
    })
}

pub(super) fn system(prompt: &str) -> Option<Value> {
    (!prompt.is_empty()).then(|| json!({"role": "system", "content": prompt}))
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Writer {
    has_message: bool,
    /// A tool message holds only text, so its images follow the last result as a user message.
    result_images: Vec<Image>,
}

impl Writer {
    pub fn user(&mut self, out: &mut Vec<u8>, text: &str, images: &[Image]) {
        let content: Value = if images.is_empty() {
            text.into()
        } else {
            let images = images.iter().map(|Image { mime, data }| {
                json!({"type": "image_url", "image_url": {"url": format!("data:{mime};base64,{data}")}})
            });
            [json!({"type": "text", "text": text})].into_iter().chain(images).collect()
        };
        self.message(out, &json!({"role": "user", "content": content}));
    }

    pub fn assistant(&mut self, out: &mut Vec<u8>, to: &Target, reply: &Reply, calls: &[ToolCall]) {
        let mut message = json!({"role": "assistant", "content": reply.text});
        if let Some((field, reasoning)) = reasoning(to, reply) {
            message[field] = reasoning;
        }
        if !calls.is_empty() {
            let calls = calls.iter().map(|call| {
                let function = json!({"name": call.name, "arguments": call.arguments});
                json!({"id": call.id, "type": "function", "function": function})
            });
            message["tool_calls"] = calls.collect();
        }
        self.message(out, &message);
    }

    pub fn result(&mut self, out: &mut Vec<u8>, id: &str, text: &str, images: &[Image]) {
        self.message(out, &json!({"role": "tool", "tool_call_id": id, "content": text}));
        self.result_images.extend_from_slice(images);
    }

    pub fn end_results(&mut self, out: &mut Vec<u8>) {
        let images = std::mem::take(&mut self.result_images);
        if !images.is_empty() {
            self.user(out, "The images that the tools above returned:", &images);
        }
    }

    fn message(&mut self, out: &mut Vec<u8>, message: &Value) {
        if std::mem::replace(&mut self.has_message, true) {
            out.push(b',');
        }
        write_json(out, message);
    }
}

/// Reasoning goes back only in the field it came in, so a strict server never meets one.
fn reasoning(target: &Target, reply: &Reply) -> Option<(String, Value)> {
    const USUAL_FIELD: &str = "reasoning_content";
    if target.wrote(reply) && target.provider != Provider::Openai {
        let Replay { reasoning_details, reasoning_field, .. } = Replay::of(reply);
        if !reasoning_details.is_empty() {
            return Some(("reasoning_details".into(), reasoning_details.into()));
        }
        if !reply.thinking.is_empty() {
            let field = reasoning_field.filter(|_| target.provider != Provider::Cloudflare);
            return Some((field.unwrap_or(USUAL_FIELD.into()), reply.thinking.as_str().into()));
        }
    }
    // These two answer 400 when a message with calls has no reasoning; to Kimi, "" is none.
    let is_kimi = target.provider == Provider::Moonshot || target.is_named(&["kimi"]);
    if is_kimi && !reply.tool_calls.is_empty() {
        Some((USUAL_FIELD.into(), " ".into()))
    } else {
        target.is_named(&["deepseek"]).then(|| (USUAL_FIELD.into(), "".into()))
    }
}
