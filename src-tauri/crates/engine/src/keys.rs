//! API keys: from the environment, from memory or from the OS keyring, and never from a file.

use std::collections::HashMap;

use parking_lot::Mutex;
use pidesk_protocol::{
    jev::JevRoute,
    model::Provider,
    settings::{KeyName, KeySource, KeyStatus},
};
use secrecy::{ExposeSecret, SecretString};

use crate::{Config, Error, Result, blocking};

const KEYRING_SERVICE: &str = "pidesk";

#[derive(Default)]
pub(crate) struct Keys {
    /// Keyring keys are remembered too: macOS may ask the person at every read.
    known: Mutex<HashMap<&'static str, (SecretString, KeySource)>>,
}

impl Keys {
    pub async fn get(
        &self,
        config: &Config,
        name: KeyName,
    ) -> Result<Option<(SecretString, KeySource)>> {
        if let Some(key) = config.key(name) {
            return Ok(Some((key, KeySource::Environment)));
        }
        let account = account(name);
        if let Some(known) = self.known.lock().get(account) {
            return Ok(Some(known.clone()));
        }
        let found = with_keyring(account, |entry| entry.get_password()).await?;
        let found = found.map(|key| (SecretString::from(key), KeySource::Keyring));
        self.known.lock().extend(found.clone().map(|found| (account, found)));
        Ok(found)
    }

    pub async fn status(&self, config: &Config, name: KeyName) -> KeyStatus {
        let source = self.get(config, name).await.ok().flatten().map(|(_, source)| source);
        KeyStatus { source, keyring_problem: keyring_problem().await }
    }

    pub async fn save(&self, name: KeyName, key: SecretString, this_run_only: bool) -> Result<()> {
        let source = if this_run_only { KeySource::ThisRun } else { KeySource::Keyring };
        if !this_run_only {
            let key = key.clone();
            with_keyring(account(name), move |entry| entry.set_password(key.expose_secret()))
                .await?;
        }
        self.known.lock().insert(account(name), (key, source));
        Ok(())
    }

    pub async fn forget(&self, name: KeyName) -> Result<()> {
        let known = self.known.lock().remove(account(name));
        if !matches!(known, Some((_, KeySource::ThisRun))) {
            with_keyring(account(name), |entry| entry.delete_credential()).await?;
        }
        Ok(())
    }
}

impl Config {
    /// The key that the environment holds for `name`.
    pub(crate) fn key(&self, name: KeyName) -> Option<SecretString> {
        variables(name).iter().find_map(|variable| self.variable(variable)).map(Into::into)
    }
}

pub(crate) async fn keyring_problem() -> Option<String> {
    with_keyring("probe", |entry| entry.get_password()).await.err().map(|error| error.to_string())
}

/// `None` when the keyring has no such key.
async fn with_keyring<T: Send + 'static>(
    account: &'static str,
    act: impl FnOnce(keyring::Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<Option<T>> {
    blocking(move || match keyring::Entry::new(KEYRING_SERVICE, account).and_then(act) {
        Ok(value) => Ok(Some(value)),
        Err(keyring::Error::NoEntry) => Ok(None),
        Err(keyring::Error::TooLong(..)) => Err(Error::refused(
            "this key is too long for the OS keyring; use it for this run only, or set an environment variable",
        )),
        Err(keyring::Error::NoDefaultStore) => Err(Error::NoKeyring("no keyring service is running".into())),
        Err(error) => Err(Error::NoKeyring(error.to_string())),
    })
    .await
}

/// Cloudflare and OpenRouter have one name for chat and for Jev, so one key serves both.
fn account(name: KeyName) -> &'static str {
    match name {
        KeyName::Model(provider) => provider.as_str(),
        KeyName::Jev(route) => route.as_str(),
    }
}

fn variables(name: KeyName) -> &'static [&'static str] {
    match name {
        KeyName::Model(Provider::Cloudflare) => &["PI_API_KEY", "CLOUDFLARE_API_TOKEN"],
        KeyName::Model(Provider::Openrouter) => &["PI_API_KEY", "OPENROUTER_API_KEY"],
        KeyName::Model(_) => &["PI_API_KEY"],
        KeyName::Jev(JevRoute::Typesafe) => &["TYPESAFE_API_KEY"],
        KeyName::Jev(JevRoute::Cloudflare) => &["CLOUDFLARE_API_TOKEN"],
        KeyName::Jev(JevRoute::Openrouter) => &["OPENROUTER_API_KEY"],
        KeyName::Jev(JevRoute::Vercel) => &["AI_GATEWAY_API_KEY"],
        KeyName::Jev(JevRoute::JevGateway) => &["JEV_GATEWAY_TOKEN"],
        KeyName::Jev(JevRoute::Local) => &[],
    }
}
