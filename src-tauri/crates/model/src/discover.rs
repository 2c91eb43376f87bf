//! Finds the model servers that run on this computer.

use std::time::Duration;

use futures_util::future::join_all;
use pidesk_protocol::offers::ModelSource;
use pidesk_record::provider::Provider;
use pidesk_settings::ModelSettings;
use tokio::time::timeout;

use crate::{
    Secrets,
    catalogue::Entry,
    endpoint::Endpoint,
    listing::{self, Listing, Make},
};

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// Where Ollama, LM Studio and llama.cpp listen unless told otherwise.
pub const USUAL_LOCAL_SERVERS: [&str; 3] =
    ["http://127.0.0.1:11434/v1", "http://127.0.0.1:1234/v1", "http://127.0.0.1:8080/v1"];

/// The addresses that answer with a list of models, which may be empty. No key is sent.
pub async fn find_local_servers(addresses: &[&str]) -> Vec<ModelSource> {
    join_all(addresses.iter().copied().map(probe)).await.into_iter().flatten().collect()
}

async fn probe(address: &str) -> Option<ModelSource> {
    let (provider, base_url) = (Some(Provider::OpenaiCompatible), address.to_owned());
    let settings = ModelSettings { provider, base_url, ..ModelSettings::default() };
    let endpoint = Endpoint::new(&settings, Secrets::default()).ok()?;
    let Listing { make, entries } =
        timeout(PROBE_TIMEOUT, listing::read(&endpoint)).await.ok()?.ok()?;
    let (name, provider) = match make {
        Some(Make::Ollama) => ("Ollama", Provider::Ollama),
        Some(Make::LmStudio) => ("LM Studio", Provider::OpenaiCompatible),
        Some(Make::LlamaCpp) => ("llama.cpp", Provider::OpenaiCompatible),
        None => ("A server", Provider::OpenaiCompatible),
    };
    Some(ModelSource {
        name: format!("{name} at {}", endpoint.base.authority()),
        provider,
        base_url: Some(settings.base_url),
        models: entries.into_iter().map(Entry::into_info).collect(),
        problem: None,
    })
}
