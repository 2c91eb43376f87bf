//! Sign in with OpenRouter, whose one key serves both chat and Jev.

use parking_lot::Mutex;
use pidesk_model::SignIn;
use pidesk_record::{model::ModelChoice, provider::Provider};
use pidesk_settings::{JevRoute, JevSettings, Settings};
use secrecy::SecretString;
use tokio_util::sync::CancellationToken;

use crate::{Config, Error, Result};

/// A new sign-in cancels the one before.
#[derive(Default)]
pub(crate) struct SignIns {
    begun: Mutex<Option<SignIn>>,
    cancel: Mutex<CancellationToken>,
}

impl SignIns {
    /// Returns the page to open in the browser.
    pub async fn begin(&self, config: &Config) -> Result<String> {
        config.check_not_redirected(&ModelChoice {
            provider: Provider::Openrouter,
            ..ModelChoice::default()
        })?;
        let sign_in = SignIn::begin(&signed_in(config.settings_file.read()?).model).await?;
        let page = sign_in.page().to_owned();
        self.cancel();
        *self.begun.lock() = Some(sign_in);
        Ok(page)
    }

    pub fn cancel(&self) {
        self.begun.lock().take();
        std::mem::take(&mut *self.cancel.lock()).cancel();
    }

    /// Waits for the person, and returns the key.
    pub async fn finish(&self) -> Result<SecretString> {
        let (sign_in, cancel) = (self.begun.lock().take(), self.cancel.lock().clone());
        let finished = cancel.run_until_cancelled(sign_in.ok_or(Error::Cancelled)?.finish()).await;
        Ok(finished.ok_or(Error::Cancelled)??)
    }
}

/// The settings that use a new key.
pub(crate) fn signed_in(mut settings: Settings) -> Settings {
    if settings.model.provider != Some(Provider::Openrouter) {
        settings.model = settings.model.for_provider(Some(Provider::Openrouter));
    }
    // Another route was chosen on purpose, and has thresholds that belong to it.
    if settings.jev.route.is_none() {
        let (route, base_url) = (Some(JevRoute::Openrouter), settings.model.base_url.clone());
        settings.jev = JevSettings { route, base_url, ..JevSettings::default() };
    }
    settings
}
