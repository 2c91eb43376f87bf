//! One provider, under one set of settings and secrets.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pidesk_conversation::ModelError;
use pidesk_http::BadSetting;
use pidesk_protocol::offers::ModelInfo;
use pidesk_settings::{
    ModelSettings,
    provider::{Specified, Wire},
};
use tokio::time::timeout;

use crate::{
    Client, Secrets, catalogue::Entry, endpoint::Endpoint, error::bad_setting, listing,
    target::Target,
};

/// A turn waits this long for a hosted provider's list, and then goes by the catalogue.
const HOSTED_LOOK_UP_TIME: Duration = Duration::from_secs(5);
/// A server of the person's own is asked before every turn, as its window changes with each load.
const HOSTED_LIST_LIFE: Duration = Duration::from_secs(3_600);

/// Its clients share one pool of connections.
#[derive(Debug)]
pub struct Connection {
    endpoint: Arc<Endpoint>,
    settings: ModelSettings,
    looked_up: Mutex<Option<(Instant, Target)>>,
}

impl Connection {
    /// Checks the settings, which need not name a model. Sends nothing.
    pub fn new(settings: &ModelSettings, secrets: Secrets) -> Result<Self, ModelError> {
        let endpoint = Arc::new(Endpoint::new(settings, secrets).map_err(bad_setting)?);
        Ok(Self { endpoint, settings: settings.clone(), looked_up: Mutex::default() })
    }

    pub fn model_id(&self) -> Result<&str, ModelError> {
        match self.settings.model_id() {
            "" => Err(bad_setting(BadSetting(
                "the provider has no default model; choose one in Settings or set PI_MODEL".into(),
            ))),
            id => Ok(id),
        }
    }

    /// The chat models on the provider's own list that are not retired, sorted by id.
    pub async fn models(&self) -> Result<Vec<ModelInfo>, ModelError> {
        let listed = listing::read(&self.endpoint).await?.entries.into_iter();
        let entries = listed.map(|entry| entry.completed(self.endpoint.provider));
        let mut models: Vec<_> =
            entries.filter(|entry| !entry.is_retired()).map(Entry::into_info).collect();
        models.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(models)
    }

    /// A client of the model that the settings name, as its provider describes it now.
    pub async fn client(&self) -> Result<Client, ModelError> {
        let target = self.look_up(self.model_id()?).await;
        Ok(Client::new(self.endpoint.clone(), target, self.settings.stall_timeout_seconds))
    }

    async fn look_up(&self, id: &str) -> Target {
        let (is_hosted, known) =
            (self.endpoint.provider.spec().is_hosted, self.looked_up.lock().clone());
        if let Some((_, fresh)) =
            known.clone().filter(|(at, _)| is_hosted && at.elapsed() < HOSTED_LIST_LIFE)
        {
            return fresh;
        }
        let patience = if is_hosted { HOSTED_LOOK_UP_TIME } else { Duration::MAX };
        let Ok(Ok((wire, entry))) = timeout(patience, listing::look_up(&self.endpoint, id)).await
        else {
            let unlisted = || {
                self.target(
                    listing::wire_by_port(&self.endpoint),
                    Entry { id: id.into(), ..Entry::default() },
                )
            };
            return known.map_or_else(unlisted, |(_, as_before)| as_before);
        };
        let target = self.target(wire, Entry { id: id.into(), ..entry });
        *self.looked_up.lock() = Some((Instant::now(), target.clone()));
        target
    }

    fn target(&self, wire: Option<Wire>, entry: Entry) -> Target {
        let provider = self.endpoint.provider;
        let wire = wire.unwrap_or_else(|| self.endpoint.wire(&entry.id));
        Target::new(provider, wire, &self.settings, entry.completed(provider))
    }
}
