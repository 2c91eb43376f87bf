//! All the servers of a process, which its sessions share.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
};

use futures_util::future::join_all;
use parking_lot::Mutex;
use pidesk_settings::ConnectorSettings;
use rmcp::transport::CredentialStore;

use tokio_util::sync::CancellationToken;

use crate::{
    Fault, Pasted, Server, Vault, launch::Launch, link::Link, names::folder_name, oauth::SignIn,
    vault::accounts,
};

pub struct Connectors {
    folder: PathBuf,
    vault: Arc<dyn Vault>,
    links: Mutex<HashMap<String, Arc<Link>>>,
    /// By server. Each is taken by whoever waits for it, who can be told to give up.
    sign_ins: Mutex<HashMap<String, (Option<SignIn>, CancellationToken)>>,
}

impl Connectors {
    /// Reads and starts nothing.
    pub fn new(folder: PathBuf, vault: Arc<dyn Vault>) -> Self {
        Self { folder, vault, links: Mutex::default(), sign_ins: Mutex::default() }
    }

    /// Lets go of any that the settings no longer have, which ends its program.
    pub fn all(&self, settings: &BTreeMap<String, ConnectorSettings>) -> Vec<Server> {
        self.links.lock().retain(|name, _| settings.contains_key(name));
        settings.iter().map(|(name, settings)| self.server(name, settings)).collect()
    }

    pub fn server(&self, name: &str, settings: &ConnectorSettings) -> Server {
        let mut links = self.links.lock();
        let link =
            links.get(name).filter(|link| link.is_for(settings)).cloned().unwrap_or_else(|| {
                let folder = self.folder.join(folder_name(name));
                let link = Arc::new(Link::new(name, settings, folder, self.vault.clone()));
                links.insert(name.to_owned(), link.clone());
                link
            });
        Server { settings: settings.clone(), link }
    }

    /// Whether any server has said that its tools changed.
    pub fn has_news(&self) -> bool {
        self.links.lock().values().any(|link| link.has_new_tools())
    }

    /// Its next use starts it anew, with its values read again.
    pub async fn stop(&self, name: &str) {
        let link = self.links.lock().remove(name);
        if let Some(link) = link {
            link.close().await;
        }
    }

    pub async fn stop_all(&self) {
        let links = std::mem::take(&mut *self.links.lock());
        join_all(links.values().map(|link| link.close())).await;
    }

    pub async fn save_values(&self, pasted: &Pasted) -> Result<(), Fault> {
        for (account, value) in &pasted.values {
            self.vault.write(account, Some(value.clone())).await.map_err(Fault::Failed)?;
        }
        Ok(())
    }

    /// Forgets what was kept for `before` and is of no use to `after`.
    pub async fn forget(
        &self,
        name: &str,
        before: &ConnectorSettings,
        after: Option<&ConnectorSettings>,
    ) -> Result<(), Fault> {
        let link = self.server(name, before).link;
        self.stop(name).await;
        let kept = after.map(|after| accounts(name, after)).unwrap_or_default();
        for account in accounts(name, before).iter().filter(|account| !kept.contains(account)) {
            self.vault.write(account, None).await.map_err(Fault::Failed)?;
        }
        if after.is_none() { link.memory.erase() } else { Ok(()) }
    }

    /// Returns the page to open in the browser.
    pub async fn begin_sign_in(&self, Server { link, .. }: &Server) -> Result<String, Fault> {
        let Launch::Web { url, .. } = link.values().launch().await? else {
            return Err(Fault::of("it is a program, and only a server with a url has a sign-in"));
        };
        let sign_in = SignIn::begin(&url, &link.tokens)
            .await
            .map_err(|it| it.reworded(|it| link.fit_to_show(it)))?;
        let page = sign_in.page().to_owned();
        self.give_up_sign_in(&link.name);
        self.sign_ins.lock().insert(link.name.clone(), (Some(sign_in), CancellationToken::new()));
        Ok(page)
    }

    /// Waits for the person. `None` if it was given up.
    pub async fn finish_sign_in(&self, Server { link, .. }: &Server) -> Option<Result<(), Fault>> {
        let (sign_in, cancel) =
            self.sign_ins.lock().get_mut(&link.name).map(|it| (it.0.take(), it.1.clone()))?;
        let finished = cancel.run_until_cancelled(sign_in?.finish()).await?;
        self.stop(&link.name).await;
        Some(finished.map_err(|it| it.reworded(|it| link.fit_to_show(it))))
    }

    pub async fn sign_out(&self, Server { link, .. }: &Server) -> Result<(), Fault> {
        self.give_up_sign_in(&link.name);
        self.stop(&link.name).await;
        link.tokens.clear().await.map_err(Fault::of)
    }

    pub fn give_up_sign_in(&self, name: &str) {
        self.sign_ins.lock().remove(name).inspect(|(_, cancel)| cancel.cancel());
    }
}
