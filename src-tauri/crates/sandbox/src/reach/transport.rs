//! HTTP to an engine. bollard's own transports leave the API version out of each path, and its
//! models refuse what Podman says of a container.

use std::error::Error;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bollard::errors::Error as ClientError;
use bollard::{API_DEFAULT_VERSION, BollardRequest, ClientVersion};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited, combinators::UnsyncBoxBody};
use hyper::body::Incoming;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper::{Request, Response, Uri};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::{TokioExecutor, TokioIo};
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::ServerName;
use tower::util::BoxCloneSyncService;

use super::address::Address;
use super::ssh::Complaint;
use super::tls;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_ANSWER_BYTES: usize = 64 << 20;
/// A connection to another computer that has been silent this long is probed, and ended if it is dead.
const KEEP_ALIVE: Duration = Duration::from_secs(10);
const COMPLAINT_WAIT: Duration = Duration::from_secs(2);
const ORIGIN: &str = "http://localhost";

type Body = UnsyncBoxBody<Bytes, Box<dyn Error + Send + Sync>>;

#[derive(Clone, Debug)]
pub(crate) struct Transport {
    client: Client<BoxCloneSyncService<Uri, Stream, io::Error>, Body>,
    /// `None` until the engine has said which it speaks.
    version: Option<ClientVersion>,
    complaint: Option<Complaint>,
}

/// Why no request can get through, and what to do about it.
pub(crate) struct Unreachable(pub String);

impl Transport {
    /// Connects only when a request is made.
    pub fn to(address: &Address) -> Result<Self, Unreachable> {
        let tls = match address {
            Address::Tcp { tls: Some(folder), .. } => {
                Some(tls::connector(folder).map_err(Unreachable)?)
            }
            _ => None,
        };
        let complaint = matches!(address, Address::Ssh(_)).then(Complaint::default);
        let is_costly = matches!(address, Address::Ssh(_) | Address::Tcp { .. });
        let (address, heard) = (address.clone(), complaint.clone().unwrap_or_default());
        let dial = move |_| dial(address.clone(), tls.clone(), heard.clone());
        let client = Client::builder(TokioExecutor::new())
            .pool_max_idle_per_host(if is_costly { 2 } else { 0 })
            .build(BoxCloneSyncService::new(tower::service_fn(dial)));
        Ok(Self { client, version: None, complaint })
    }

    /// With a version of the API that is no newer than this one.
    pub fn speaking(self, newest: &str) -> Self {
        let parsed = newest.split_once('.').and_then(|(major, minor)| {
            Some(ClientVersion {
                major_version: major.parse().ok()?,
                minor_version: minor.parse().ok()?,
            })
        });
        let ours = self.version.unwrap_or(*API_DEFAULT_VERSION);
        Self { version: parsed.filter(|version| *version < ours).or(Some(ours)), ..self }
    }

    pub fn api(&self) -> Result<bollard::Docker, ClientError> {
        let transport = self.clone();
        let send = move |request: BollardRequest| {
            transport.clone().send(request.map(|body| body.map_err(Into::into).boxed_unsync()))
        };
        let version = self.version.as_ref().unwrap_or(API_DEFAULT_VERSION);
        bollard::Docker::connect_with_custom_transport(
            send,
            Some(ORIGIN),
            REQUEST_TIMEOUT.as_secs(),
            version,
        )
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ClientError> {
        let asking = async {
            let response = self.clone().send(Request::get(path).body(Body::default())?).await?;
            let status = response.status();
            let body = Limited::new(response.into_body(), MAX_ANSWER_BYTES).collect().await;
            let body = body.map_err(io::Error::other)?.to_bytes();
            if status.is_success() {
                return Ok(serde_json::from_slice(&body)?);
            }
            let message = String::from_utf8_lossy(&body).into_owned();
            Err(ClientError::DockerResponseServerError { status_code: status.as_u16(), message })
        };
        timeout(REQUEST_TIMEOUT, asking).await.unwrap_or(Err(ClientError::RequestTimeoutError))
    }

    /// After a request has failed: what `ssh` had to say, if that is the way.
    pub async fn complaint(&self) -> Option<Unreachable> {
        let mut complaint = self.complaint.as_ref()?.subscribe();
        let said = timeout(COMPLAINT_WAIT, complaint.wait_for(Option::is_some)).await;
        said.ok()?.ok()?.clone().map(Unreachable)
    }

    async fn send(self, mut request: Request<Body>) -> Result<Response<Incoming>, ClientError> {
        let prefix = self.version.map(|version| format!("/v{version}")).unwrap_or_default();
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let is_versioned =
            path.strip_prefix("/v").is_some_and(|rest| rest.starts_with(char::is_numeric));
        *request.uri_mut() =
            format!("{ORIGIN}{}{path}", if is_versioned { "" } else { &prefix }).parse()?;
        Ok(self.client.request(request).await?)
    }
}

async fn dial(
    address: Address,
    tls: Option<TlsConnector>,
    complaint: Complaint,
) -> io::Result<Stream> {
    let io: Box<dyn Duplex> = match address {
        #[cfg(unix)]
        Address::Socket(path) => Box::new(tokio::net::UnixStream::connect(path).await?),
        #[cfg(windows)]
        Address::Socket(name) => Box::new(open_pipe(&name).await?),
        Address::Tcp { host, port, .. } => {
            let stream = TcpStream::connect((host.as_str(), port)).await?;
            stream.set_nodelay(true)?;
            let probes =
                socket2::TcpKeepalive::new().with_time(KEEP_ALIVE).with_interval(KEEP_ALIVE / 3);
            socket2::SockRef::from(&stream).set_tcp_keepalive(&probes)?;
            match tls {
                Some(tls) => {
                    let name = ServerName::try_from(host).map_err(io::Error::other)?;
                    Box::new(tls.connect(name, stream).await?)
                }
                None => Box::new(stream),
            }
        }
        Address::Ssh(destination) => Box::new(destination.dial(complaint)?),
    };
    Ok(Stream(TokioIo::new(io)))
}

/// A pipe is busy between one caller and the engine's readiness for the next.
#[cfg(windows)]
async fn open_pipe(
    name: &std::path::Path,
) -> io::Result<tokio::net::windows::named_pipe::NamedPipeClient> {
    const ERROR_PIPE_BUSY: i32 = 231;
    loop {
        match tokio::net::windows::named_pipe::ClientOptions::new().open(name) {
            Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY) => {
                tokio::time::sleep(Duration::from_millis(10)).await
            }
            opened => return opened,
        }
    }
}

trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

struct Stream(TokioIo<Box<dyn Duplex>>);

impl Connection for Stream {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl Read for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        to: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(cx, to)
    }
}

impl Write for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}
