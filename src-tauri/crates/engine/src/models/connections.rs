//! From model settings to a [`Model`] that can be asked.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use pidesk_conversation::Model;
use pidesk_local::{Local, Progress};
use pidesk_model::Connection;
use pidesk_protocol::{
    offers::{BuiltIn, ModelInfo},
    settings::{TypedKey, TypedSecrets},
};
use pidesk_record::provider::Provider;
use pidesk_settings::ModelSettings;

use super::secrets;
use crate::{Config, Error, Result, keys::Keys};

/// Sessions can each have a model of their own.
const KEPT_CONNECTIONS: usize = 8;

pub(crate) struct Models {
    pub config: Arc<Config>,
    keys: Arc<Keys>,
    pub local: Local,
    /// Kept with the settings they were made for, so that their connections are reused.
    connections: Mutex<Vec<(ModelSettings, Arc<Connection>)>>,
}

impl Models {
    pub fn new(config: Arc<Config>, keys: Arc<Keys>) -> Self {
        Self { local: config.local(), config, keys, connections: Mutex::default() }
    }

    /// After a change to a secret, or to the settings that say where one may go.
    pub fn forget_connections(&self) {
        self.connections.lock().clear();
    }

    /// Whether the settings are enough to ask a model. Sends nothing.
    pub async fn check(&self, settings: &ModelSettings) -> Result<()> {
        if settings.provider == Some(Provider::Local) {
            return self.local.library.check(settings.model_id()).map_err(no_model);
        }
        self.connection(settings).await?.model_id().map(drop).map_err(no_model)
    }

    /// For the built-in model this can take minutes, of which `progress` hears.
    pub async fn open(
        &self,
        settings: &ModelSettings,
        progress: Progress<'_>,
    ) -> Result<Box<dyn Model>> {
        if settings.provider != Some(Provider::Local) {
            return Ok(Box::new(self.connection(settings).await?.client().await?));
        }
        let idle = Duration::from_secs(self.config.settings()?.local.idle_seconds);
        Ok(Box::new(self.local.start(settings, idle, progress).await?))
    }

    /// The built-in runner is given no projector, so none of its models can.
    pub async fn sees_images(&self, settings: &ModelSettings) -> Result<bool> {
        Ok(settings.provider != Some(Provider::Local)
            && self.connection(settings).await?.client().await?.facts().images)
    }

    /// Makes a tool round trip, and returns the model that answered.
    pub async fn test(
        &self,
        settings: &ModelSettings,
        typed: TypedSecrets,
        progress: Progress<'_>,
    ) -> Result<String> {
        let mut settings = settings.clone();
        let model = if settings.provider == Some(Provider::Local) {
            self.config.default_built_in(&mut settings);
            self.open(&settings, progress).await?
        } else {
            Box::new(self.connect_form(&settings, typed).await?.client().await?.without_retries())
        };
        Ok(pidesk_model::try_tool_round_trip(&*model).await?)
    }

    /// The provider's own list.
    pub async fn list(
        &self,
        settings: &ModelSettings,
        typed: TypedSecrets,
    ) -> Result<Vec<ModelInfo>> {
        Ok(self.connect_form(settings, typed).await?.models().await?)
    }

    pub fn built_in(&self) -> BuiltIn {
        let (models, runtime_bytes) = (self.local.library.models(), self.local.runtime_bytes());
        BuiltIn { models, runtime_bytes, download: None }
    }

    async fn connection(&self, settings: &ModelSettings) -> Result<Arc<Connection>> {
        if let Some((_, kept)) = self.connections.lock().iter().find(|(made, _)| made == settings) {
            return Ok(kept.clone());
        }
        let connection = Arc::new(self.connect(settings, TypedSecrets::default()).await?);
        let mut connections = self.connections.lock();
        connections.insert(0, (settings.clone(), connection.clone()));
        connections.truncate(KEPT_CONNECTIONS);
        Ok(connection)
    }

    /// `PI_API_KEY` is for the provider that is being chosen, if none has been yet.
    async fn connect_form(
        &self,
        settings: &ModelSettings,
        mut typed: TypedSecrets,
    ) -> Result<Connection> {
        if typed.key.is_none() && self.config.settings()?.model.provider.is_none() {
            typed.key = self.config.variables.get("PI_API_KEY").map(|key| TypedKey(key.into()));
        }
        self.connect(settings, typed).await
    }

    async fn connect(&self, settings: &ModelSettings, typed: TypedSecrets) -> Result<Connection> {
        let secrets = secrets::gather(&self.config, &self.keys, settings, typed).await?;
        Connection::new(settings, secrets).map_err(no_model)
    }
}

fn no_model(cause: impl ToString) -> Error {
    Error::NoModel(cause.to_string())
}
