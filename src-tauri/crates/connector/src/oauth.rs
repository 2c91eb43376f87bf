//! Signing in to a server in the person's browser, and the tokens that come of it.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pidesk_http::Callback;
use rmcp::transport::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession,
    CredentialRefreshGuard, CredentialStore, StoredCredentials,
};
use secrecy::ExposeSecret;
use serde_json::json;
use url::Url;

use crate::{Fault, Vault, secrets::Secrets};

/// One server's tokens, in the vault.
#[derive(Clone)]
pub(crate) struct Tokens {
    vault: Arc<dyn Vault>,
    account: String,
    secrets: Secrets,
    /// Every request asks for them.
    last_read: Arc<Mutex<Option<StoredCredentials>>>,
}

impl Tokens {
    pub fn new(vault: Arc<dyn Vault>, account: String, secrets: Secrets) -> Self {
        Self { vault, account, secrets, last_read: Arc::default() }
    }

    /// What signs the requests to `url`, if the person has signed in.
    pub async fn signed_in(&self, url: &Url) -> Result<Option<AuthorizationManager>, Fault> {
        self.last_read.lock().take();
        // With no keyring there is no sign-in, and the server may need none.
        if self.load().await.ok().flatten().is_none() {
            return Ok(None);
        }
        let mut manager = self.manager(url).await?;
        let is_signed_in = Box::pin(manager.initialize_from_store()).await.map_err(failed)?;
        Ok(is_signed_in.then_some(manager))
    }

    async fn manager(&self, url: &Url) -> Result<AuthorizationManager, Fault> {
        // A company's own sign-in page is often on its own network.
        let mut manager = AuthorizationManager::new_allowing_private_addresses(url.clone())
            .await
            .map_err(failed)?;
        manager.set_credential_store(self.clone());
        Ok(manager)
    }

    fn keep(&self, credentials: Option<StoredCredentials>) -> Option<StoredCredentials> {
        let tokens = json!(credentials.as_ref().map(|it| &it.token_response));
        for name in ["access_token", "refresh_token"] {
            tokens[name].as_str().inspect(|token| self.secrets.learn(name, &[token]));
        }
        self.last_read.lock().clone_from(&credentials);
        credentials
    }
}

#[async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        if let Some(credentials) = self.last_read.lock().clone() {
            return Ok(Some(credentials));
        }
        let saved =
            self.vault.read(&self.account).await.map_err(AuthError::CredentialStoreError)?;
        // What cannot be read is replaced by the next sign-in.
        Ok(self.keep(saved.and_then(|json| serde_json::from_str(json.expose_secret()).ok())))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let json = json!(self.keep(Some(credentials))).to_string();
        self.vault
            .write(&self.account, Some(json.into()))
            .await
            .map_err(AuthError::CredentialStoreError)
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.keep(None);
        self.vault.write(&self.account, None).await.map_err(AuthError::CredentialStoreError)
    }

    /// Another process may have renewed them, which used up the refresh token that this one has read.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        self.last_read.lock().take();
        Ok(None)
    }
}

/// A sign-in that waits for the browser.
pub(crate) struct SignIn {
    session: AuthorizationSession,
    callback: Callback,
}

impl SignIn {
    pub async fn begin(url: &Url, tokens: &Tokens) -> Result<Self, Fault> {
        let mut manager = tokens.manager(url).await?;
        manager.set_metadata(Box::pin(manager.resolve_metadata()).await.map_err(failed)?.metadata);
        let callback = Callback::open().await.map_err(failed)?;
        let request = AuthorizationRequest::new(callback.address()).with_client_name("PiDesk");
        let session = Box::pin(AuthorizationSession::new(manager, request)).await.map_err(|(_, error)| match error {
            AuthError::RegistrationFailed(cause) => {
                Fault::of(format!("it does not let PiDesk register for a sign-in, so give it a token instead ({cause})"))
            }
            error => failed(error),
        })?;
        // The server chose this address, and the system would open one of any scheme.
        if !pidesk_protocol::window::is_web_link(session.get_authorization_url()) {
            return Err(failed("its page is not a web address"));
        }
        Ok(Self { session, callback })
    }

    pub fn page(&self) -> &str {
        self.session.get_authorization_url()
    }

    pub async fn finish(mut self) -> Result<(), Fault> {
        let (_, address) = self.callback.visited().await.map_err(failed)?;
        Box::pin(self.session.handle_callback_url(address.as_str())).await.map(drop).map_err(failed)
    }
}

fn failed(cause: impl std::fmt::Display) -> Fault {
    Fault::of(format!("its sign-in failed: {cause}"))
}
