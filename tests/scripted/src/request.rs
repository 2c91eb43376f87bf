//! A chat request, read the same way whether it is in OpenAI's form or Anthropic's.

use std::{ops::Deref, sync::OnceLock};

use serde_json::Value;

use crate::HttpRequest;

/// Dereferences to [`HttpRequest`] for the headers, raw body and arrival time.
#[derive(Clone, Debug)]
pub struct Request {
    http: HttpRequest,
    json: OnceLock<Value>,
    messages: OnceLock<Vec<Message>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    /// `user`, `assistant` or `tool`.
    pub role: String,
    pub text: String,
    pub tool_calls: Vec<Call>,
    /// The call that a `tool` message answers.
    pub tool_call_id: String,
    pub images: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub arguments: String,
}

impl Deref for Request {
    type Target = HttpRequest;

    fn deref(&self) -> &HttpRequest {
        &self.http
    }
}

impl Request {
    pub(crate) fn new(http: HttpRequest) -> Self {
        Self { http, json: OnceLock::new(), messages: OnceLock::new() }
    }

    pub(crate) fn is_anthropic(&self) -> bool {
        self.path.ends_with("/messages")
    }

    /// The body, parsed on first use; `null` if it is not JSON.
    pub fn json(&self) -> &Value {
        self.json.get_or_init(|| serde_json::from_slice(&self.body).unwrap_or_default())
    }

    pub fn model(&self) -> &str {
        self.json()["model"].as_str().unwrap_or_default()
    }

    pub fn system(&self) -> String {
        let message = items(&self.json()["messages"]).find(|message| is_system(message));
        text_of(message.map_or(&self.json()["system"], |message| &message["content"]))
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        let tools = items(&self.json()["tools"]);
        tools.filter_map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str()).collect()
    }

    /// The conversation without the system prompt. Each tool result is a message of its own.
    pub fn messages(&self) -> &[Message] {
        self.messages.get_or_init(|| {
            let mut messages = Vec::new();
            for message in items(&self.json()["messages"]).filter(|message| !is_system(message)) {
                read_message(message, &mut messages);
            }
            messages
        })
    }

    /// Empty if there is none.
    pub fn last_user_text(&self) -> &str {
        let last = self.messages().iter().rfind(|message| message.role == "user");
        last.map_or("", |message| &message.text)
    }

    /// The tool results since the last user message, oldest first.
    pub fn tool_results(&self) -> Vec<&str> {
        let results = self.since_last_user().iter().filter(|message| message.role == "tool");
        results.map(|message| message.text.as_str()).collect()
    }

    /// The newest tool result since the last user message.
    pub fn last_tool_result(&self) -> Option<&str> {
        self.tool_results().pop()
    }

    pub fn results_since_user(&self) -> usize {
        self.tool_results().len()
    }

    /// How many replies the model has given since the last user message.
    pub fn step(&self) -> usize {
        replies(self.since_last_user())
    }

    /// How many replies the model has given in the whole conversation.
    pub fn position(&self) -> usize {
        replies(self.messages())
    }

    fn since_last_user(&self) -> &[Message] {
        self.messages().rsplit(|message| message.role == "user").next().unwrap_or_default()
    }

    /// What every real provider insists on: each call is followed at once by its one result.
    pub(crate) fn check(&self) -> Result<(), String> {
        if self.model().is_empty() || self.messages().is_empty() {
            return Err("the body must be JSON with `model` and `messages`".into());
        }
        let mut open: Vec<&str> = Vec::new();
        for message in self.messages() {
            if message.role == "tool" {
                let id = &message.tool_call_id;
                let call = open.iter().position(|open| open == id);
                open.remove(call.ok_or(format!("tool result {id} answers no open call"))?);
            } else if open.is_empty() {
                open.extend(message.tool_calls.iter().map(|call| call.id.as_str()));
            } else {
                break;
            }
        }
        open.first().map_or(Ok(()), |id| Err(format!("tool call {id} has no result next to it")))
    }
}

fn read_message(json: &Value, messages: &mut Vec<Message>) {
    let content = &json["content"];
    let blocks = |kind: &'static str| items(content).filter(move |block| block["type"] == kind);
    let earlier = messages.len();
    messages.extend(blocks("tool_result").map(|block| Message {
        role: "tool".into(),
        text: text_of(&block["content"]),
        tool_call_id: text_of(&block["tool_use_id"]),
        images: images_in(&block["content"]),
        ..Message::default()
    }));
    let call = |id, name, arguments| Call { id: text_of(id), name: text_of(name), arguments };
    let openai_calls = items(&json["tool_calls"]).map(|json| {
        call(&json["id"], &json["function"]["name"], text_of(&json["function"]["arguments"]))
    });
    let anthropic_calls =
        blocks("tool_use").map(|json| call(&json["id"], &json["name"], json["input"].to_string()));
    let message = Message {
        role: text_of(&json["role"]),
        text: text_of(content),
        tool_calls: openai_calls.chain(anthropic_calls).collect(),
        tool_call_id: text_of(&json["tool_call_id"]),
        images: images_in(content),
    };
    if messages.len() > earlier && message.text.is_empty() {
        return;
    }
    match messages.last_mut() {
        // OpenAI's form has no images in tool results, so they follow as a user message.
        Some(result) if result.role == "tool" && message.images > 0 => {
            result.images += message.images;
        }
        _ => messages.push(message),
    }
}

fn is_system(message: &Value) -> bool {
    message["role"] == "system" || message["role"] == "developer"
}

fn replies(messages: &[Message]) -> usize {
    messages.iter().filter(|message| message.role == "assistant").count()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn images_in(content: &Value) -> usize {
    items(content).filter(|block| block["type"] == "image" || block["type"] == "image_url").count()
}

fn text_of(content: &Value) -> String {
    let blocks = items(content).filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
}
