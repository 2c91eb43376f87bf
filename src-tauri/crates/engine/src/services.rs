//! What every session of a process shares: configuration, keys, connections and the event channel.

use parking_lot::Mutex;
use pidesk_gate::{Gate, Judgement, WorkspaceFacts};
use pidesk_jev::JevClient;
use pidesk_model::ChatClient;
use pidesk_protocol::{
    api::Event,
    gate::{JevReading, Verdict},
    jev::JevSettings,
    model::ModelSettings,
    settings::{KeyName, Settings},
};
use secrecy::SecretString;
use tokio::sync::broadcast;

use crate::{Config, Error, Result, keys::Keys};

/// Events are hints: a subscriber that falls this far behind loses nothing by reading everything again.
const EVENT_BACKLOG: usize = 1024;

pub(crate) struct Services {
    pub config: Config,
    pub keys: Keys,
    pub events: broadcast::Sender<Event>,
    /// Kept with the settings they were made for, so that their connections are reused.
    chat: Mutex<Option<(ModelSettings, ChatClient)>>,
    jev: Mutex<Option<(JevSettings, JevClient)>>,
}

impl Services {
    pub fn new(config: Config) -> Self {
        let events = broadcast::Sender::new(EVENT_BACKLOG);
        Self {
            config,
            keys: Keys::default(),
            events,
            chat: Mutex::default(),
            jev: Mutex::default(),
        }
    }

    pub fn announce(&self, event: Event) {
        // Having no subscriber is normal.
        let _ = self.events.send(event);
    }

    /// After a key changed.
    pub fn drop_clients(&self) {
        self.chat.lock().take();
        self.jev.lock().take();
    }

    pub async fn chat(&self, settings: &ModelSettings) -> Result<ChatClient> {
        if let Some((_, client)) =
            self.chat.lock().as_ref().filter(|(made_for, _)| made_for == settings)
        {
            return Ok(client.clone());
        }
        let provider =
            settings.provider.ok_or_else(|| Error::NoModel("no provider is chosen".into()))?;
        let key = self.key(KeyName::Model(provider), provider.needs_key(), "PI_BASE_URL").await?;
        let client =
            ChatClient::new(settings, key).map_err(|error| Error::NoModel(error.to_string()))?;
        *self.chat.lock() = Some((settings.clone(), client.clone()));
        Ok(client)
    }

    /// Whether `prompt` can be sent at all, so that one which cannot is refused before it is stored.
    pub async fn check_prompt(&self, prompt: &str) -> Result<()> {
        let settings = self.config.settings()?;
        match (prompt.chars().count(), settings.limits.prompt_chars) {
            (0, _) => Err(Error::refused("the prompt is empty")),
            (length, limit) if length > limit => Err(Error::PromptTooLong { length, limit }),
            _ => self.chat(&settings.model).await.map(drop),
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
        let key = self.key(KeyName::Jev(route), route.needs_key(), "TYPESAFE_BASE_URL").await?;
        let client = JevClient::new(settings, key)?;
        *self.jev.lock() = Some((settings.clone(), client.clone()));
        Ok(Some(client))
    }

    pub async fn key(
        &self,
        name: KeyName,
        needed: bool,
        address_variable: &str,
    ) -> Result<Option<SecretString>> {
        if !needed && self.config.variable(address_variable).is_some() {
            // A saved key belongs to the saved server, not to the one that the environment names.
            return Ok(self.config.key(name));
        }
        match self.keys.get(&self.config, name).await {
            Err(Error::NoKeyring(_)) if !needed => Ok(None),
            found => Ok(found?.map(|(key, _)| key)),
        }
    }

    /// Jev that is chosen but cannot be called, for want of a key say, holds the command.
    pub async fn judge(
        &self,
        settings: &Settings,
        command: &str,
        facts: &dyn WorkspaceFacts,
    ) -> Judgement {
        let (jev, problem) = match settings.gate.builtin_only {
            true => (None, None),
            false => self
                .jev(&settings.jev)
                .await
                .map_or_else(|error| (None, Some(error)), |jev| (jev, None)),
        };
        let mut judgement = Gate::new(settings.gate.clone(), jev).check(command, facts).await;
        if let Some(problem) = problem
            && judgement.check.verdict == Verdict::Pass
            && !judgement.check.builtin.allowed_by_person()
        {
            judgement.check.jev = Some(JevReading::Unavailable {
                cause: problem.to_string(),
                latency_ms: 0,
                request_id: None,
            });
            judgement.check.verdict = Verdict::Hold;
            judgement.permit = None;
        }
        judgement
    }
}
