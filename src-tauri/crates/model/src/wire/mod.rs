//! The protocols. Each writes requests and reads events, and keeps no state.

mod anthropic;
mod chat;
mod chat_chunks;
mod gemini;
mod ollama;
mod responses;

use std::borrow::Cow;

pub(crate) use anthropic::VERSION as ANTHROPIC_VERSION;
use pidesk_record::model::Image;
use pidesk_settings::provider;
use reqwest::header::HeaderMap;
use serde_json::Value;
use url::Url;

use crate::{
    draft::{Draft, Fault},
    endpoint::Endpoint,
    replay::Replay,
    target::Target,
    thinking::Effort,
};
use pidesk_conversation::{Emit, Tool};

pub(crate) trait Wire: Sync {
    fn url(&self, endpoint: &Endpoint, model: &str) -> Url;

    fn add_headers(&self, _target: &Target, _effort: Option<Effort>, _headers: &mut HeaderMap) {}

    /// Everything but the list of messages.
    fn fields(&self, ask: &Ask<'_>) -> Value;

    fn list_name(&self) -> &'static str {
        "messages"
    }

    /// The system prompt, on a wire that has it as the first message.
    fn system(&self, _ask: &Ask<'_>) -> Option<Value> {
        None
    }

    fn user(&self, text: &str) -> Value;

    fn exchange(&self, target: &Target, exchange: &Exchange<'_>) -> Vec<Value>;

    /// Changes the end of the last message, which later requests have without the change.
    fn mark_end(&self, _body: &mut Vec<u8>) {}

    fn read(&self, draft: &mut Draft, event: &Value, emit: Emit<'_>) -> Result<(), Fault>;
}

pub(crate) fn of(wire: provider::Wire) -> &'static dyn Wire {
    match wire {
        provider::Wire::ChatCompletions => &chat::ChatCompletions,
        provider::Wire::Responses => &responses::Responses,
        provider::Wire::Anthropic => &anthropic::Anthropic,
        provider::Wire::Gemini => &gemini::Gemini,
        provider::Wire::Ollama => &ollama::Ollama,
    }
}

/// A request without its messages.
pub(crate) struct Ask<'a> {
    pub target: &'a Target,
    pub system: &'a str,
    pub tools: &'a [Tool],
    pub session_id: &'a str,
    /// `None` leaves it to the model.
    pub effort: Option<Effort>,
}

impl Ask<'_> {
    /// `None` when there are no tools, since some servers refuse an empty list.
    fn tools_as(&self, shape: impl Fn(&Tool) -> Value) -> Option<Value> {
        (!self.tools.is_empty()).then(|| self.tools.iter().map(shape).collect())
    }
}

/// A reply with the results of its calls. Reasoning that may not go to this model is already out.
pub(crate) struct Exchange<'a> {
    pub text: &'a str,
    pub thinking: &'a str,
    pub replay: Replay,
    pub calls: Vec<Call<'a>>,
}

/// A call in a form that every provider takes back.
pub(crate) struct Call<'a> {
    pub id: String,
    pub name: String,
    /// The text of `input`, which is an object.
    pub arguments: &'a str,
    pub input: Value,
    pub result: Cow<'a, str>,
    pub images: &'a [Image],
    pub failed: bool,
}

/// Leaves out the fields that are `null`, at the top.
fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

fn data_url(Image { mime, data }: &Image) -> String {
    format!("data:{mime};base64,{data}")
}

/// Null, absent and empty all mean that nothing was said.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn count(json: &Value, path: &str) -> u64 {
    json.pointer(path).and_then(Value::as_u64).unwrap_or(0)
}

/// Adds to the text under `name`. What a server sent may be anything, and then stays as it is.
fn append(object: &mut Value, name: &str, more: &str) {
    match object.as_object_mut().map(|fields| fields.entry(name).or_insert(Value::Null)) {
        Some(Value::String(text)) => text.push_str(more),
        Some(other) => *other = more.into(),
        None => {}
    }
}
