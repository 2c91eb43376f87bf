//! Saved keys: in memory or in the OS keyring, never in a file, and each for one origin.

use std::collections::HashMap;

use parking_lot::Mutex;
use pidesk_model::origin_of;
use pidesk_protocol::settings::{KeyName, KeySource, KeyStatus};
use pidesk_settings::{Settings, provider::Specified};
use secrecy::{ExposeSecret, SecretString};

use crate::{
    Config, Error, Result,
    key_variables::{is_in, key_for},
    tasks::blocking,
};

const KEYRING_SERVICE: &str = "pidesk";

type Found = Option<(SecretString, KeySource)>;

#[derive(Default)]
pub(crate) struct Keys {
    /// Keyring keys are remembered too: macOS may ask the person at every read.
    known: Mutex<HashMap<String, (SecretString, KeySource)>>,
}

impl Keys {
    /// The key that was saved as `name` for the server at `address`.
    pub async fn saved(
        &self,
        config: &Config,
        name: &KeyName,
        address: Option<&str>,
    ) -> Result<Found> {
        let account = account(name, address);
        if let Some(known) = self.known.lock().get(&account) {
            return Ok(Some(known.clone()));
        }
        bind_unbound(&config.settings_file.read()?, name).await?;
        let found = with_keyring(account.clone(), |entry| entry.get_password()).await?;
        let found = found.map(|key| (SecretString::from(key), KeySource::Keyring));
        self.known.lock().extend(found.clone().map(|found| (account, found)));
        Ok(found)
    }

    /// Of those that this process has used.
    pub fn is_any_in(&self, text: &str) -> bool {
        self.known.lock().values().any(|(key, _)| is_in(key.expose_secret(), text))
    }

    pub async fn status(&self, config: &Config, name: &KeyName) -> Result<KeyStatus> {
        let settings = config.settings_file.read()?;
        let source = match key_for(config, name) {
            Some(_) => Some(KeySource::Environment),
            None => {
                let saved = self.saved(config, name, addresses(&settings, name)[0]).await;
                saved.ok().flatten().map(|(_, source)| source)
            }
        };
        Ok(KeyStatus { source, keyring_problem: keyring_problem().await })
    }

    /// For the addresses that the saved settings give for `name`.
    pub async fn save(
        &self,
        config: &Config,
        name: &KeyName,
        key: SecretString,
        this_run_only: bool,
    ) -> Result<()> {
        let source = if this_run_only { KeySource::ThisRun } else { KeySource::Keyring };
        for account in accounts(&config.settings_file.read()?, name) {
            if !this_run_only {
                store(account.clone(), key.clone()).await?;
            }
            self.known.lock().insert(account, (key.clone(), source));
        }
        Ok(())
    }

    pub async fn forget(&self, config: &Config, name: &KeyName) -> Result<()> {
        for account in accounts(&config.settings_file.read()?, name) {
            let known = self.known.lock().remove(&account);
            if !matches!(known, Some((_, KeySource::ThisRun))) {
                with_keyring(account, |entry| entry.delete_credential()).await?;
            }
        }
        Ok(())
    }
}

/// Moves a key that was stored under its bare name to the addresses that `saved` gives for it.
pub(crate) async fn bind_unbound(saved: &Settings, name: &KeyName) -> Result<()> {
    if matches!(name, KeyName::Header { .. }) {
        return Ok(());
    }
    if let Some(key) = with_keyring(bare(name), |entry| entry.get_password()).await? {
        for account in accounts(saved, name) {
            store(account, key.as_str().into()).await?;
        }
        with_keyring(bare(name), |entry| entry.delete_credential()).await?;
    }
    Ok(())
}

async fn store(account: String, key: SecretString) -> Result<()> {
    with_keyring(account, move |entry| entry.set_password(key.expose_secret())).await.map(drop)
}

pub(crate) async fn keyring_problem() -> Option<String> {
    with_keyring("probe".into(), |entry| entry.get_password())
        .await
        .err()
        .map(|error| error.to_string())
}

/// `None` when the keyring has no such key.
pub(crate) async fn with_keyring<T: Send + 'static>(
    account: String,
    act: impl FnOnce(keyring::Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<Option<T>> {
    blocking(move || match keyring::Entry::new(KEYRING_SERVICE, &account).and_then(act) {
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
fn bare(name: &KeyName) -> String {
    match name {
        KeyName::Model(provider) => provider.as_str().into(),
        KeyName::Jev(route) => route.as_str().into(),
        KeyName::Header { name, .. } => format!("header {}", name.to_lowercase()),
    }
}

fn account(name: &KeyName, address: Option<&str>) -> String {
    format!("{} for {}", bare(name), origin_of(address).as_deref().unwrap_or("no address"))
}

fn accounts(saved: &Settings, name: &KeyName) -> Vec<String> {
    let mut accounts: Vec<_> =
        addresses(saved, name).into_iter().map(|it| account(name, it)).collect();
    accounts.dedup();
    accounts
}

/// Where the settings use `name`, its own kind of use first, or else its default address. Never empty.
fn addresses<'a>(saved: &'a Settings, name: &'a KeyName) -> Vec<Option<&'a str>> {
    let is_named = |service: Option<&str>| service == Some(&bare(name));
    let chat = is_named(saved.model.provider.map(|it| it.as_str())).then(|| saved.model.address());
    let jev = is_named(saved.jev.route.map(|it| it.as_str())).then(|| saved.jev.address());
    let (uses, default) = match name {
        KeyName::Model(provider) => ([chat, jev], provider.spec().address),
        KeyName::Jev(route) => ([jev, chat], route.default_base_url()),
        KeyName::Header { address, .. } => return vec![Some(address)],
    };
    let uses: Vec<_> = uses.into_iter().flatten().collect();
    if uses.is_empty() { vec![default] } else { uses }
}
