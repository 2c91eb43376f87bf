//! Sign in with OpenRouter: OAuth with PKCE, in the person's browser, which ends in an ordinary key.

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use pidesk_conversation::{ErrorKind, ModelError};
use pidesk_http::{Callback, Complaint, cause, join, read_up_to};
use pidesk_record::provider::Provider;
use pidesk_settings::ModelSettings;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use url::Url;
use uuid::Uuid;

use crate::endpoint::base_of;
use crate::error::bad_setting;

const EXCHANGE_TIME: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: usize = 64 << 10;

/// A sign-in that waits for the browser. Dropping it closes its port.
pub struct SignIn {
    page: Url,
    keys_url: Url,
    verifier: SecretString,
    callback: Callback,
}

impl SignIn {
    /// `settings` are OpenRouter's.
    pub async fn begin(settings: &ModelSettings) -> Result<Self, ModelError> {
        let base = base_of(Provider::Openrouter, settings).map_err(bad_setting)?;
        let callback = Callback::open().await.map_err(failed)?;
        let verifier = format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        let mut page = base.clone();
        page.set_path("/auth");
        page.query_pairs_mut()
            .append_pair("callback_url", callback.address())
            .append_pair("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
            .append_pair("code_challenge_method", "S256");

        let (keys_url, verifier) = (join(&base, "/auth/keys"), verifier.into());
        Ok(Self { page, keys_url, verifier, callback })
    }

    /// The page to open in the browser.
    pub fn page(&self) -> &str {
        self.page.as_str()
    }

    /// Waits for the person, and returns the key.
    pub async fn finish(mut self) -> Result<SecretString, ModelError> {
        let (code, _) = self.callback.visited().await.map_err(failed)?;
        let verifier = self.verifier.expose_secret();
        let body =
            json!({"code": code, "code_verifier": verifier, "code_challenge_method": "S256"});
        let request = pidesk_http::client(&self.keys_url)
            .map_err(bad_setting)?
            .post(self.keys_url)
            .json(&body);
        let lost = |error| failed(format!("OpenRouter could not be reached: {}", cause(&error)));
        let response = request.timeout(EXCHANGE_TIME).send().await.map_err(lost)?;
        let status = response.status();
        let body = read_up_to(response, MAX_REPLY_BYTES).await.map_err(lost)?;
        if !status.is_success() {
            let said = pidesk_http::Key::default().quote(&Complaint::from_body(&body).message);
            return Err(failed(format!("HTTP {}: {said}", status.as_u16())));
        }
        let reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        let key = reply["key"].as_str().filter(|key| !key.is_empty());
        key.map(Into::into).ok_or_else(|| failed("the reply held no key"))
    }
}

fn failed(cause: impl std::fmt::Display) -> ModelError {
    let message = format!("Signing in with OpenRouter failed ({cause}). Try again.");
    ModelError { kind: ErrorKind::Rejected, message, retry_after: None }
}
