//! What the HTTP clients share: connections, keys, sign-ins, retries and error bodies.

mod callback;
pub mod cloudflare;
mod complaint;
mod key;
mod retry;

use std::{error::Error, time::Duration};

use reqwest::{
    Client, ClientBuilder, Response,
    header::{HeaderMap, HeaderValue},
    redirect,
};
use url::{Host, Url};

pub use callback::Callback;
pub use complaint::Complaint;
pub use key::{Key, hide};
pub use retry::{backoff, retry_after};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const DOWNLOAD_STALL: Duration = Duration::from_secs(120);

/// A setting that cannot be used. The message says what to change.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct BadSetting(pub String);

/// A pooling client for the server at `url`.
pub fn client(url: &Url) -> Result<Client, BadSetting> {
    // A redirect would carry the key and the conversation to a host that nobody chose.
    let mut builder = Client::builder().redirect(redirect::Policy::none());
    if url.scheme() == "http" {
        // Reading the system's certificates would be most of the start-up time.
        builder = builder.tls_certs_only([]);
    }
    build(builder, url)
}

/// A client for public files at `url`. It is to be given no secret, as it follows redirects.
pub fn download_client(url: &Url) -> Result<Client, BadSetting> {
    build(Client::builder().read_timeout(DOWNLOAD_STALL), url)
}

fn build(builder: ClientBuilder, url: &Url) -> Result<Client, BadSetting> {
    let mut builder = builder
        .user_agent(concat!("pidesk/", env!("CARGO_PKG_VERSION")))
        .tcp_nodelay(true)
        .connect_timeout(CONNECT_TIMEOUT);
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| BadSetting(format!("HTTPS is unavailable: {}", cause(&error))))
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Reads a base URL as people paste it: spaces, a last slash and any one of `endings` are dropped.
pub fn base_url(text: &str, endings: &[&str]) -> Result<Url, BadSetting> {
    // The text is not quoted back, since a key pasted into the wrong field would then be logged.
    let mut url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| {
            BadSetting(
                "the base URL must be an address that starts with http:// or https://".into(),
            )
        })?;
    if !url.username().is_empty() || url.password().is_some() {
        let advice = "the base URL holds a user name or password; enter the secret as the key";
        return Err(BadSetting(advice.into()));
    }
    let path = url.path().trim_end_matches('/');
    let path = endings.iter().find_map(|end| path.strip_suffix(end)).unwrap_or(path).to_owned();
    url.set_path(&path);
    Ok(url)
}

/// `base` with `path`, which starts with a slash, added to its own.
pub fn join(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    url
}

/// A header value for a name or id that comes from settings or from the caller.
pub fn header_value(what: &str, text: &str) -> Result<HeaderValue, BadSetting> {
    HeaderValue::from_str(text)
        .map_err(|_| BadSetting(format!("the {what} holds a character that cannot be sent")))
}

/// The value of the first of `names` that the response has.
pub fn first_header<'a>(headers: &'a HeaderMap, names: &[&str]) -> Option<&'a str> {
    names.iter().find_map(|name| headers.get(*name)?.to_str().ok())
}

/// The start of a body: reading stops once `limit` bytes have arrived.
pub async fn read_up_to(mut response: Response, limit: usize) -> reqwest::Result<Vec<u8>> {
    let mut body = Vec::new();
    while body.len() < limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The innermost reason for a failure, such as "Connection refused".
pub fn cause(error: &dyn Error) -> String {
    let chain = std::iter::successors(error.source(), |&error| error.source());
    chain.last().map_or_else(|| "the request failed".into(), ToString::to_string)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pasted_base_urls_give_the_same_endpoint() {
        for text in ["http://h:1/v1", " http://h:1/v1/\n", "http://h:1/v1/chat/completions"] {
            let base = base_url(text, &["/chat/completions"]).unwrap();
            assert_eq!(join(&base, "/models").as_str(), "http://h:1/v1/models");
        }
    }

    #[test]
    fn unusable_base_urls_are_refused_without_being_quoted() {
        for text in ["sk-123", "localhost:123", "ftp://h/123", "https://me:123@h/v1"] {
            assert!(!base_url(text, &[]).unwrap_err().0.contains("123"), "{text}");
        }
    }
}
