//! Sign in with OpenRouter: OAuth with PKCE, in the person's browser, which ends in an ordinary key.

use std::{collections::HashMap, time::Duration};

use axum::{Router, http::Uri, routing::get};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use pidesk_conversation::{ErrorKind, ModelError};
use pidesk_http::{Complaint, cause, join, read_up_to};
use pidesk_record::provider::Provider;
use pidesk_settings::ModelSettings;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
    time::timeout,
};
use url::Url;
use uuid::Uuid;

use crate::endpoint::base_of;
use crate::error::bad_setting;

/// Long enough to make an account on the way.
const PATIENCE: Duration = Duration::from_secs(15 * 60);
const EXCHANGE_TIME: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: usize = 64 << 10;
const BACK_TO_PIDESK: &str = "You can close this tab and go back to PiDesk.";

/// A sign-in that waits for the browser. Dropping it closes its port.
pub struct SignIn {
    page: Url,
    keys_url: Url,
    verifier: SecretString,
    /// `None` when the person declined.
    codes: mpsc::Receiver<Option<String>>,
    _serving: oneshot::Sender<()>,
}

impl SignIn {
    /// `settings` are OpenRouter's.
    pub async fn begin(settings: &ModelSettings) -> Result<Self, ModelError> {
        let base = base_of(Provider::Openrouter, settings).map_err(bad_setting)?;
        let no_port = |error| failed(format!("no port could be opened for the browser: {error}"));
        let listener = TcpListener::bind("127.0.0.1:0").await.map_err(no_port)?;
        // No `state` comes back, so only the unguessable path keeps other pages from answering.
        let path = format!("/{}", Uuid::new_v4().simple());
        let callback = format!("http://{}{path}", listener.local_addr().map_err(no_port)?);
        let verifier = format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        let mut page = base.clone();
        page.set_path("/auth");
        page.query_pairs_mut()
            .append_pair("callback_url", &callback)
            .append_pair("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)))
            .append_pair("code_challenge_method", "S256");

        let ((sender, codes), (_serving, dropped)) = (mpsc::channel(1), oneshot::channel());
        let receive = async move |uri: Uri| {
            let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
            // Only the first answer counts.
            let _ = sender.try_send(HashMap::<_, _>::from_iter(query.into_owned()).remove("code"));
            BACK_TO_PIDESK
        };
        let server = axum::serve(listener, Router::new().route(&path, get(receive)));
        tokio::spawn(server.with_graceful_shutdown(async { _ = dropped.await }).into_future());
        let (keys_url, verifier) = (join(&base, "/auth/keys"), verifier.into());
        Ok(Self { page, keys_url, verifier, codes, _serving })
    }

    /// The page to open in the browser.
    pub fn page(&self) -> &str {
        self.page.as_str()
    }

    /// Waits for the person, and returns the key.
    pub async fn finish(mut self) -> Result<SecretString, ModelError> {
        let answer = timeout(PATIENCE, self.codes.recv()).await;
        let code = (answer.map_err(|_| failed("nothing came back from the browser in time"))?)
            .flatten()
            .ok_or_else(|| failed("it was declined in the browser"))?;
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
