//! The address on this computer to which a browser comes back from a sign-in.

use std::time::Duration;

use axum::{Router, http::Uri, routing::get};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
    time::timeout,
};
use url::Url;
use uuid::Uuid;

/// Long enough to make an account on the way.
const PATIENCE: Duration = Duration::from_secs(15 * 60);
const BACK_TO_PIDESK: &str = "You can close this tab and go back to PiDesk.";

/// Dropping it closes its port.
pub struct Callback {
    address: Url,
    queries: mpsc::Receiver<String>,
    _serving: oneshot::Sender<()>,
}

impl Callback {
    /// The error, here and below, is a cause in words.
    pub async fn open() -> Result<Self, String> {
        let no_port = |error| format!("no port could be opened for the browser: {error}");
        let listener = TcpListener::bind("127.0.0.1:0").await.map_err(no_port)?;
        // Not every service sends a `state` back, so the unguessable path keeps other pages from answering.
        let path = format!("/{}", Uuid::new_v4().simple());
        let address = format!("http://{}{path}", listener.local_addr().map_err(no_port)?);
        let ((sender, queries), (_serving, dropped)) = (mpsc::channel(1), oneshot::channel());
        let receive = async move |uri: Uri| {
            // Only the first answer counts.
            let _ = sender.try_send(uri.query().unwrap_or_default().to_owned());
            BACK_TO_PIDESK
        };
        let server = axum::serve(listener, Router::new().route(&path, get(receive)));
        tokio::spawn(server.with_graceful_shutdown(async { _ = dropped.await }).into_future());
        let address = Url::parse(&address).map_err(|error| error.to_string())?;
        Ok(Self { address, queries, _serving })
    }

    pub fn address(&self) -> &str {
        self.address.as_str()
    }

    /// Waits for the person. Returns the code, and the whole address that brought it.
    pub async fn visited(&mut self) -> Result<(String, Url), String> {
        let query = timeout(PATIENCE, self.queries.recv()).await.ok().flatten();
        let mut address = self.address.clone();
        address.set_query(Some(&query.ok_or("nothing came back from the browser in time")?));
        let code =
            address.query_pairs().find(|(name, _)| name == "code").map(|it| it.1.into_owned());
        Ok((code.ok_or("it was declined in the browser")?, address))
    }
}
