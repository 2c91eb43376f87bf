//! Everything that can be asked now.

use futures_util::future::join_all;
use pidesk_model::{USUAL_LOCAL_SERVERS, catalogue, origin_of};
use pidesk_protocol::{
    offers::{ModelInfo, ModelSource},
    settings::TypedSecrets,
};
use pidesk_record::{model::ModelChoice, provider::Provider};
use pidesk_settings::{ModelSettings, Prices, provider::Specified};

use super::Models;
use crate::{Config, Result};

/// The provider in the settings comes first, and only it is asked for its list. The others are the
/// hosted ones that have a key, the servers on this computer, and the downloaded built-in models.
pub(crate) async fn usable_sources(models: &Models) -> Result<Vec<ModelSource>> {
    let in_force = models.config.settings()?.model;
    let others = Provider::ALL.into_iter().filter(|it| Some(*it) != in_force.provider);
    let others = others.filter(|it| it.spec().is_hosted).map(async |provider| {
        let choice = ModelChoice { provider, ..ModelChoice::default() };
        let has_key = models.check(&in_force.for_choice(&choice)).await.is_ok();
        has_key.then(|| source(provider, catalogue::models(provider)))
    });
    let (own, others, mut servers) =
        tokio::join!(own_source(models, &in_force), join_all(others), find_servers(&models.config));
    let own_origin = origin_of(in_force.address()).map(|it| it.replace("localhost", "127.0.0.1"));
    servers.retain(|server| origin_of(server.base_url.as_deref()) != own_origin);
    let mut sources: Vec<_> = own.into_iter().chain(others.into_iter().flatten()).collect();
    sources.extend(servers.into_iter().chain(built_in(models, &in_force)));
    sources.sort_by_key(|source| Some(source.provider) != in_force.provider);
    Ok(sources)
}

pub(crate) async fn find_servers(config: &Config) -> Vec<ModelSource> {
    let addresses = match config.variables.get("PIDESK_LOCAL_SERVERS") {
        Some(list) => list.split(',').map(str::trim).collect(),
        None => USUAL_LOCAL_SERVERS.to_vec(),
    };
    pidesk_model::find_local_servers(&addresses).await
}

async fn own_source(models: &Models, settings: &ModelSettings) -> Option<ModelSource> {
    let provider = settings.provider.filter(|provider| *provider != Provider::Local)?;
    let mut source = source(provider, Vec::new());
    // A session that picks from here stays at this address when the settings move on.
    let saved = models.config.settings_file.read().ok()?.model.base_url;
    source.base_url =
        Some(saved.trim().to_owned()).filter(|url| Some(&**url) == settings.address());
    match models.list(settings, TypedSecrets::default()).await {
        // Azure lists models, where a request has to name one of the person's deployments.
        Ok(_) if provider == Provider::Azure => {}
        Ok(listed) => source.models = listed,
        Err(error) => source.problem = Some(error.to_string()),
    }
    if source.models.is_empty() && models.check(settings).await.is_ok() {
        source.models = catalogue::models(provider);
        include(&mut source.models, settings.model_id());
    }
    Some(source)
}

fn built_in(models: &Models, in_force: &ModelSettings) -> Option<ModelSource> {
    let library = &models.local.library;
    let mut usable = Vec::new();
    let own_file =
        in_force.provider.filter(|it| *it == Provider::Local).map(|_| in_force.model_id());
    let names = library.models().into_iter().map(|model| model.name);
    for name in names.chain(own_file.map(Into::into)).filter(|name| library.check(name).is_ok()) {
        include(&mut usable, &name);
    }
    usable.iter_mut().for_each(|model| model.prices = Some(Prices::default()));
    (!usable.is_empty()).then(|| source(Provider::Local, usable))
}

fn include(models: &mut Vec<ModelInfo>, id: &str) {
    if models.iter().all(|model| model.id != id) {
        models.push(ModelInfo { id: id.into(), ..ModelInfo::default() });
    }
}

fn source(provider: Provider, models: Vec<ModelInfo>) -> ModelSource {
    ModelSource { name: provider.label().into(), provider, base_url: None, models, problem: None }
}
