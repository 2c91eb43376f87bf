//! The built-in model as a [`Model`]. Each request finds its server running, or starts it again.

use std::{ffi::OsString, path::PathBuf, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pidesk_conversation::{Emit, ErrorKind, Facts, Model, ModelError, Request};
use pidesk_model::{Client, Connection, Secrets};
use pidesk_record::model::Reply;
use pidesk_settings::ModelSettings;

use crate::{
    LocalError, Result, catalogue,
    keeper::{self, Address},
    lease::{Launch, Lease, Leases},
    library::Weights,
    lock,
};

/// The catalogue's models need little memory for each token. Others can need several times as much.
const CATALOGUE_WINDOW: u64 = 32_768;
const OWN_FILE_WINDOW: u64 = 16_384;
/// llama.cpp's own default suits stories, and garbles the calls of a small model.
const OWN_FILE_SAMPLING: [&str; 2] = ["--temp", "0.2"];
/// One conversation has the whole window. Those that wait keep their place in a small cache.
const FLAGS: [&str; 9] = [
    "--parallel",
    "1",
    "--cache-ram",
    "512",
    "--jinja",
    "--no-context-shift",
    "--no-ui",
    "--no-slots",
    "--offline",
];
/// A large file on a slow disk takes minutes.
const LOAD_TIME: Duration = Duration::from_secs(15 * 60);

pub struct BuiltInModel {
    server: Server,
    facts: Facts,
}

struct Server {
    leases: Arc<Leases>,
    launch: Launch,
    weights: Weights,
    settings: ModelSettings,
    idle: Duration,
    last: Mutex<Option<(Address, Arc<Client>)>>,
}

/// A server that has loaded its model. Its idle time begins when this is dropped.
struct InUse<'a> {
    server: &'a Server,
    lease: Option<Lease>,
    address: Address,
    client: Arc<Client>,
}

impl BuiltInModel {
    pub(crate) async fn start(
        leases: Arc<Leases>,
        program: PathBuf,
        weights: Weights,
        settings: &ModelSettings,
        idle: Duration,
    ) -> Result<Self> {
        let (window, sampling) = match weights.is_from_catalogue {
            true => (CATALOGUE_WINDOW, &catalogue::SAMPLING[..]),
            false => (OWN_FILE_WINDOW, &OWN_FILE_SAMPLING[..]),
        };
        let window = settings.context_window.filter(|tokens| *tokens > 0).unwrap_or(window);
        let mut command: Vec<OsString> =
            vec![program.into(), "--model".into(), (&weights.file).into()];
        command
            .extend(["--alias", &weights.name, "--ctx-size", &window.to_string()].map(Into::into));
        command.extend(FLAGS.iter().chain(sampling).map(Into::into));
        let launch = leases.launch(command, &weights.file);
        // It is loaded without the part that sees, so an image would be refused.
        let (context_window, images) = (Some(window), Some(false));
        let settings = ModelSettings { context_window, images, ..settings.clone() };
        let server = Server { leases, launch, weights, settings, idle, last: Mutex::default() };
        let facts = server.ready().await?.client.facts();
        Ok(Self { server, facts })
    }
}

impl Model for BuiltInModel {
    fn name(&self) -> &str {
        self.server.settings.model_id()
    }

    fn facts(&self) -> Facts {
        self.facts
    }

    fn reply<'a>(
        &'a self,
        request: Request<'a>,
        on_event: Emit<'a>,
    ) -> BoxFuture<'a, std::result::Result<Reply, ModelError>> {
        let unavailable = |error: LocalError| ModelError {
            kind: ErrorKind::Unavailable,
            message: error.to_string(),
            retry_after: None,
        };
        Box::pin(async move {
            let in_use = self.server.ready().await.map_err(unavailable)?;
            tokio::select! {
                reply = in_use.client.reply(request, on_event) => reply,
                () = in_use.stopped() => Err(unavailable(self.server.stopped())),
            }
        })
    }
}

impl Server {
    async fn ready(&self) -> Result<InUse<'_>> {
        let mut lease = self.leases.take(&self.launch).await?;
        let loading = async {
            loop {
                let address = lease.address(&self.launch).await?.ok_or_else(|| self.stopped())?;
                if let Some(client) = self.client_if_loaded(&address).await? {
                    return Ok::<_, LocalError>((address, client));
                }
                tokio::time::sleep(lock::POLL).await;
            }
        };
        let loaded = tokio::time::timeout(LOAD_TIME, loading).await;
        let (address, client) = loaded.map_err(|_| self.stopped())??;
        Ok(InUse { server: self, lease: Some(lease), address, client })
    }

    async fn client_if_loaded(&self, address: &Address) -> Result<Option<Arc<Client>>> {
        if let Some((_, client)) = self.last.lock().as_ref().filter(|(last, _)| last == address) {
            return Ok(Some(client.clone()));
        }
        let base_url = format!("http://127.0.0.1:{}/v1", address.port);
        let secrets = Secrets { key: Some(address.key.as_str().into()), headers: Vec::new() };
        let connection =
            Connection::new(&ModelSettings { base_url, ..self.settings.clone() }, secrets)?;
        if connection.models().await.is_err() {
            return Ok(None);
        }
        let client = Arc::new(connection.client().await?);
        *self.last.lock() = Some((address.clone(), client.clone()));
        Ok(Some(client))
    }

    fn stopped(&self) -> LocalError {
        let name = self.weights.name.clone();
        let if_damaged = match self.weights.is_from_catalogue {
            true => format!("damaged, which `pidesk-cli models pull {name}` mends"),
            false => "damaged or too new for this llama.cpp".into(),
        };
        let advice = format!("Memory may have run out, or the file may be {if_damaged}.");
        let (said, log) = (self.launch.first_error(), self.launch.log().display().to_string());
        LocalError::Stopped { name, said, advice, log }
    }
}

impl InUse<'_> {
    async fn stopped(&self) {
        while keeper::address(&self.server.launch.folder).as_ref() == Some(&self.address) {
            tokio::time::sleep(lock::POLL).await;
        }
    }
}

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        if let Some(lease) = self.lease.take() {
            self.server.leases.linger(&self.server.launch, lease, self.server.idle);
        }
    }
}
