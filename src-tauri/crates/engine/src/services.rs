//! What every session of a process shares: configuration, keys, connections and the event channel.

use std::sync::Arc;

use parking_lot::Mutex;
use pidesk_connector::Connectors;
use pidesk_gate::Gate;
use pidesk_jev::JevClient;
use pidesk_protocol::{api::Event, settings::KeyName};
use pidesk_record::{model::Image, pending::Clips};
use pidesk_settings::{JevRoute, JevSettings, Settings};
use secrecy::SecretString;
use tokio::sync::broadcast;

use crate::{
    Config, Error, Result,
    key_variables::key_for,
    keys::{Keys, bind_unbound},
    models::{Models, Pull, SignIns},
    vault::KeyringVault,
};

/// Events are hints: a subscriber that falls this far behind loses nothing by reading everything again.
const EVENT_BACKLOG: usize = 1024;
/// For one prompt, in base64. A provider that refuses a request for its size refuses every later one.
const MAX_IMAGE_BYTES: usize = 12 << 20;

pub(crate) struct Services {
    pub config: Arc<Config>,
    pub keys: Arc<Keys>,
    pub events: broadcast::Sender<Event>,
    pub models: Models,
    pub connectors: Connectors,
    pub pull: Pull,
    pub sign_ins: SignIns,
    /// Kept with the settings it was made for, so that its connections are reused.
    jev: Mutex<Option<(JevSettings, JevClient)>>,
}

impl Services {
    pub fn new(config: Config) -> Self {
        let (config, keys) = (Arc::new(config), Arc::<Keys>::default());
        Self {
            models: Models::new(config.clone(), keys.clone()),
            connectors: Connectors::new(
                config.home.join("connectors"),
                Arc::new(KeyringVault::new(config.clone())),
            ),
            config,
            keys,
            events: broadcast::Sender::new(EVENT_BACKLOG),
            pull: Pull::default(),
            sign_ins: SignIns::default(),
            jev: Mutex::default(),
        }
    }

    pub fn announce(&self, event: Event) {
        // Having no subscriber is normal.
        let _ = self.events.send(event);
    }

    /// After a key changed, or the settings that say where one may go.
    pub fn drop_clients(&self) {
        self.models.forget_connections();
        self.jev.lock().take();
    }

    pub async fn save_settings(&self, settings: &Settings) -> Result<()> {
        let before = self.config.settings_file.read()?;
        let names = [&before, settings]
            .map(|it| [it.model.provider.map(KeyName::Model), it.jev.route.map(KeyName::Jev)]);
        for name in names.iter().flatten().flatten() {
            // A key must not follow its name to a new address. Without a keyring there is none to.
            let _ = bind_unbound(&before, name).await;
        }
        self.config.settings_file.save(settings)?;
        self.drop_clients();
        Ok(())
    }

    /// Whether `prompt` can be sent at all, so that one which cannot is refused before it is stored.
    pub async fn check_prompt(
        &self,
        prompt: &str,
        images: &[Image],
        settings: &Settings,
    ) -> Result<()> {
        match (prompt.chars().count(), settings.limits.prompt_chars) {
            (0, _) if images.is_empty() => Err(Error::refused("the prompt is empty")),
            _ if images.len() > Clips::MAX_IMAGES => {
                Err(Error::refused(format!("a prompt can have up to {} images", Clips::MAX_IMAGES)))
            }
            _ if images.iter().map(|image| image.data.len()).sum::<usize>() > MAX_IMAGE_BYTES => {
                Err(Error::refused(
                    "these images are too large to send together; remove some of them",
                ))
            }
            (length, limit) if length > limit => Err(Error::PromptTooLong { length, limit }),
            _ => self.models.check(&settings.model).await,
        }
    }

    /// `None` when no route is chosen.
    pub async fn jev(&self, settings: &JevSettings) -> Result<Option<JevClient>> {
        let Some(route) = settings.route else { return Ok(None) };
        if let Some((_, client)) =
            self.jev.lock().as_ref().filter(|(made_for, _)| made_for == settings)
        {
            return Ok(Some(client.clone()));
        }
        let key = self.jev_key(route, settings.address()).await?;
        let client = JevClient::new(settings, key)?;
        *self.jev.lock() = Some((settings.clone(), client.clone()));
        Ok(Some(client))
    }

    async fn jev_key(
        &self,
        route: JevRoute,
        address: Option<&str>,
    ) -> Result<Option<SecretString>> {
        let name = KeyName::Jev(route);
        if let Some(key) = key_for(&self.config, &name) {
            return Ok(Some(key));
        }
        match self.keys.saved(&self.config, &name, address).await {
            Err(Error::NoKeyring(_)) if !route.needs_key() => Ok(None),
            found => Ok(found?.map(|(key, _)| key)),
        }
    }

    /// Jev that is chosen but cannot be called, for want of a key say, holds the command.
    pub async fn gate(&self, settings: &Settings) -> Gate {
        let jev = match settings.gate.builtin_only {
            true => Ok(None),
            false => self.jev(&settings.jev).await,
        };
        match jev {
            Ok(jev) => Gate::new(settings.gate.clone(), jev),
            Err(problem) => Gate::lacking_jev(settings.gate.clone(), problem.to_string()),
        }
    }
}
