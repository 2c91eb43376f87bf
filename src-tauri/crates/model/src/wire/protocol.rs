//! What every protocol does, and the parts of a request that it is given.

use std::borrow::Cow;

use pidesk_conversation::{Emit, Tool};
use pidesk_record::model::Image;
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

    fn user(&self, text: &str, images: &[Image]) -> Value;

    fn exchange(&self, target: &Target, exchange: &Exchange<'_>) -> Vec<Value>;

    /// Changes the end of the last message, which later requests have without the change.
    fn mark_end(&self, _body: &mut Vec<u8>) {}

    fn read(&self, draft: &mut Draft, event: &Value, emit: Emit<'_>) -> Result<(), Fault>;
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
    pub(super) fn tools_as(&self, shape: impl Fn(&Tool) -> Value) -> Option<Value> {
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

pub(super) fn data_url(Image { mime, data }: &Image) -> String {
    format!("data:{mime};base64,{data}")
}
