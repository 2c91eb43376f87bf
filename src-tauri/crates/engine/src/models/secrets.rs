//! The secrets for a chat provider: as typed, else from the environment, else as saved.

use pidesk_model::{Secrets, origin_of};
use pidesk_protocol::settings::{KeyName, TypedKey, TypedSecrets, header_variable};
use pidesk_record::provider::Provider;
use pidesk_settings::{ModelSettings, provider::Specified};
use secrecy::SecretString;

use crate::{
    Config, Error, Result,
    key_variables::{key_for, key_variable, model_key, withheld_variable},
    keys::Keys,
};

pub(super) async fn gather(
    config: &Config,
    keys: &Keys,
    settings: &ModelSettings,
    typed: TypedSecrets,
) -> Result<Secrets> {
    let Some(provider) = settings.provider else {
        return Err(Error::NoModel(
            "none is chosen. Choose one in Settings, set PI_PROVIDER and its key, or get a built-in one with `pidesk-cli models pull`".into(),
        ));
    };
    let key = match typed.key.map(secret).or_else(|| model_key(config, settings)) {
        None => match (
            saved_key(config, keys, provider, settings).await,
            withheld_variable(config, settings),
        ) {
            (Ok(None) | Err(Error::NoModel(_)), Some(variable)) => {
                return Err(Error::NoModel(format!(
                    "{} needs a key, and {variable} is not sent to another address than its own; enter one in Settings or set PI_API_KEY",
                    provider.label()
                )));
            }
            (saved, _) => saved?,
        },
        given => given,
    };
    let mut headers = Vec::new();
    // Without an address, the connection names that as what is missing.
    for name in settings.headers.iter().filter(|_| origin_of(settings.address()).is_some()) {
        let typed = typed.headers.iter().find(|(header, _)| header == name);
        let value = match typed.map(|(_, value)| secret(value.clone())) {
            None => header_value(config, keys, settings, name).await?,
            Some(value) => value,
        };
        headers.push((name.clone(), value));
    }
    Ok(Secrets { key, headers })
}

fn secret(typed: TypedKey) -> SecretString {
    typed.0.into()
}

async fn saved_key(
    config: &Config,
    keys: &Keys,
    provider: Provider,
    settings: &ModelSettings,
) -> Result<Option<SecretString>> {
    match keys.saved(config, &KeyName::Model(provider), settings.address()).await {
        Err(Error::NoKeyring(_)) if !provider.spec().is_hosted => Ok(None),
        Err(Error::NoKeyring(cause)) => Err(Error::NoModel(format!(
            "{} needs a key, and the OS keyring cannot be used ({cause}); set {}",
            provider.label(),
            key_variable(config, settings).unwrap_or("PI_API_KEY")
        ))),
        found => Ok(found?.map(|(key, _)| key)),
    }
}

async fn header_value(
    config: &Config,
    keys: &Keys,
    settings: &ModelSettings,
    name: &str,
) -> Result<SecretString> {
    let address = settings.address().unwrap_or_default().to_owned();
    let key_name = KeyName::Header { address, name: name.into() };
    if let Some(value) = key_for(config, &key_name) {
        return Ok(value);
    }
    match keys.saved(config, &key_name, settings.address()).await {
        Ok(Some((value, _))) => Ok(value),
        Ok(None) | Err(Error::NoKeyring(_)) => Err(Error::NoModel(format!(
            "the header {name} has no value; enter one in Settings or set {}",
            header_variable(name)
        ))),
        Err(error) => Err(error),
    }
}
