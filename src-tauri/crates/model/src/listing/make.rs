//! Which server a list of models came from.

use pidesk_record::provider::Provider;
use pidesk_settings::provider::Wire;

use crate::{catalogue::Entry, endpoint::Endpoint};

const OLLAMA_PORT: u16 = 11_434;

/// The make of a server, where it can be told.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Make {
    Ollama,
    LmStudio,
    LlamaCpp,
}

pub(crate) struct Listing {
    pub make: Option<Make>,
    /// Without the models that cannot chat or call tools, where the list tells.
    pub entries: Vec<Entry>,
}

/// For a server that has not said what it is, such as one that is still starting.
pub(crate) fn wire_by_port(endpoint: &Endpoint) -> Option<Wire> {
    let is_unknown = endpoint.provider == Provider::OpenaiCompatible;
    (is_unknown && endpoint.base.port() == Some(OLLAMA_PORT)).then_some(Wire::Ollama)
}
