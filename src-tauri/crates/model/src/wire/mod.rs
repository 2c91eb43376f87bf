//! The protocols. Each writes requests and reads events, and keeps no state.

mod anthropic;
mod chat;
mod chat_chunks;
mod gemini;
mod ollama;
mod protocol;
mod responses;

use pidesk_settings::provider;
pub(crate) use protocol::{Ask, Call, Exchange, Wire};

pub(crate) fn of(wire: provider::Wire) -> &'static dyn Wire {
    match wire {
        provider::Wire::ChatCompletions => &chat::ChatCompletions,
        provider::Wire::Responses => &responses::Responses,
        provider::Wire::Anthropic => &anthropic::Anthropic,
        provider::Wire::Gemini => &gemini::Gemini,
        provider::Wire::Ollama => &ollama::Ollama,
    }
}
