//! Where secrets are kept, and under which names. Each name holds the place that its value may go to.

use async_trait::async_trait;
use pidesk_settings::{ConnectorSettings, Source};
use secrecy::SecretString;

/// An error is a cause in words.
#[async_trait]
pub trait Vault: Send + Sync {
    /// A variable of PiDesk's own environment, unless it is one that no server may have.
    fn variable(&self, name: &str) -> Result<Option<String>, String>;

    async fn read(&self, account: &str) -> Result<Option<SecretString>, String>;

    /// With no value, forgets it.
    async fn write(&self, account: &str, value: Option<SecretString>) -> Result<(), String>;
}

#[derive(Clone, Copy)]
pub(crate) enum Slot<'a> {
    Variable(&'a str),
    Header(&'a str),
    SignIn,
}

impl Slot<'_> {
    pub fn account(self, server: &str, settings: &ConnectorSettings) -> String {
        let slot = match self {
            Self::Variable(name) => format!("variable {name}"),
            Self::Header(name) => format!("header {}", name.to_lowercase()),
            Self::SignIn => "sign-in".to_owned(),
        };
        format!("connector {server:?} {slot} for {}", settings.place())
    }
}

/// Every account that these settings could read.
pub(crate) fn accounts(server: &str, settings: &ConnectorSettings) -> Vec<String> {
    let is_saved = |(_, source): &(&String, &Source)| **source == Source::Keyring;
    let variables = settings.env.iter().filter(is_saved).map(|(name, _)| Slot::Variable(name));
    let headers = settings.headers.iter().filter(is_saved).map(|(name, _)| Slot::Header(name));
    let sign_in = (!settings.is_program()).then_some(Slot::SignIn);
    variables.chain(headers).chain(sign_in).map(|slot| slot.account(server, settings)).collect()
}
