//! Connectors' values and sign-ins: in the OS keyring, or in the window's memory where there is none.

use std::{collections::HashMap, sync::Arc};

use async_trait::async_trait;
use parking_lot::Mutex;
use pidesk_connector::Vault;
use secrecy::{ExposeSecret, SecretString};

use crate::{Client, Config, Error, Result, key_variables::is_key_variable, keys::with_keyring};

/// Windows keeps 2,560 bytes in an entry, and tokens are often longer. So a value is kept in parts,
/// each of which begins by saying whether another follows.
const PART_CHARS: usize = 600;
const MORE: &str = "+";
const LAST: &str = ".";

pub(crate) struct KeyringVault {
    config: Arc<Config>,
    for_this_run: Mutex<HashMap<String, SecretString>>,
}

impl KeyringVault {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, for_this_run: Mutex::default() }
    }
}

#[async_trait]
impl Vault for KeyringVault {
    fn variable(&self, name: &str) -> std::result::Result<Option<String>, String> {
        if is_key_variable(name) {
            return Err(format!(
                "it names {name}, where PiDesk looks for a model's key, and no connector gets that. Give it a value or a variable of its own"
            ));
        }
        Ok(self.config.variables.get(name).map(Into::into))
    }

    async fn read(&self, account: &str) -> std::result::Result<Option<SecretString>, String> {
        if let Some(value) = self.for_this_run.lock().get(account) {
            return Ok(Some(value.clone()));
        }
        read_parts(account).await.map_err(in_words)
    }

    async fn write(
        &self,
        account: &str,
        value: Option<SecretString>,
    ) -> std::result::Result<(), String> {
        self.for_this_run.lock().remove(account);
        match (write_parts(account, value.as_ref()).await, value) {
            (Err(Error::NoKeyring(_)), None) => Ok(()),
            (Err(Error::NoKeyring(_)), Some(value)) if self.config.client == Client::Window => {
                self.for_this_run.lock().insert(account.to_owned(), value);
                Ok(())
            }
            (written, _) => written.map_err(in_words),
        }
    }
}

fn in_words(error: Error) -> String {
    match error {
        Error::NoKeyring(cause) => {
            format!(
                "the OS keyring cannot be used ({cause}), so name a variable, as \"${{NAME}}\", in place of each value"
            )
        }
        error => error.to_string(),
    }
}

fn part(account: &str, number: usize) -> String {
    format!("{account}, part {number}")
}

async fn read_parts(account: &str) -> Result<Option<SecretString>> {
    let (mut value, mut number) = (String::new(), 1);
    while let Some(text) = with_keyring(part(account, number), |entry| entry.get_password()).await?
    {
        match text.strip_prefix(MORE) {
            Some(more) => value += more,
            None => return Ok(text.strip_prefix(LAST).map(|last| (value + last).into())),
        }
        number += 1;
    }
    Ok(None)
}

async fn write_parts(account: &str, value: Option<&SecretString>) -> Result<()> {
    let (mut rest, mut number) = (value.map(ExposeSecret::expose_secret), 1);
    while let Some(text) = rest {
        let (now, later) =
            text.split_at(text.char_indices().nth(PART_CHARS).map_or(text.len(), |(at, _)| at));
        rest = Some(later).filter(|later| !later.is_empty());
        let text = format!("{}{now}", if rest.is_some() { MORE } else { LAST });
        with_keyring(part(account, number), move |entry| entry.set_password(&text)).await?;
        number += 1;
    }
    while with_keyring(part(account, number), |entry| entry.delete_credential()).await?.is_some() {
        number += 1;
    }
    Ok(())
}
