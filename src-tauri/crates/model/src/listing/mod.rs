//! What a provider or server says of its own models.

mod fetch;
mod hosted;
mod make;
mod servers;

use pidesk_conversation::ModelError;
use pidesk_record::provider::Provider;
use pidesk_settings::provider::Wire;

pub(crate) use self::make::{Listing, Make, wire_by_port};
use crate::{catalogue::Entry, endpoint::Endpoint};

pub(crate) async fn read(endpoint: &Endpoint) -> Result<Listing, ModelError> {
    match endpoint.provider {
        Provider::Ollama => servers::ollama(endpoint).await,
        Provider::OpenaiCompatible | Provider::Local => servers::any(endpoint).await,
        _ => Ok(Listing { make: None, entries: hosted::read(endpoint).await? }),
    }
}

/// What is said of one model, and the wire if the server needs another than its provider's.
pub(crate) async fn look_up(
    endpoint: &Endpoint,
    id: &str,
) -> Result<(Option<Wire>, Entry), ModelError> {
    let Listing { make, mut entries } = read(endpoint).await?;
    // Ollama adds a tag to a bare name, and llama.cpp serves its one model under any name.
    let serves_any = make == Some(Make::LlamaCpp) && entries.len() == 1;
    entries.retain(|entry| {
        serves_any || entry.id == id || entry.id.strip_suffix(":latest") == Some(id)
    });
    let entry = entries.pop().unwrap_or_else(|| Entry { id: id.into(), ..Entry::default() });
    Ok(match make {
        // Ollama's compatible route drops the start of a long conversation without a word.
        Some(Make::Ollama) => (Some(Wire::Ollama), servers::ollama_in_full(endpoint, entry).await),
        _ => (None, entry),
    })
}
