//! An engine's address, and whether it leads to another computer.

use std::net::IpAddr;
use std::path::PathBuf;

use url::{Host, Url};

use super::ssh::Destination;
use super::tls::Certificates;

const PLAIN_PORT: u16 = 2375;
const TLS_PORT: u16 = 2376;
const SCHEMES: &str = "Name an engine with unix://, npipe://, tcp:// or ssh://.";

/// An address as it was written, with the certificates that go with it.
#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub text: String,
    pub certificates: Certificates,
}

#[derive(Clone, Debug)]
pub(crate) enum Address {
    /// On Windows, a named pipe.
    Socket(PathBuf),
    Tcp {
        host: String,
        port: u16,
        tls: Option<PathBuf>,
    },
    Ssh(Destination),
}

impl Endpoint {
    /// The error says what to do.
    pub fn address(&self) -> Result<Address, String> {
        let (scheme, rest) = self.text.split_once("://").ok_or(SCHEMES)?;
        let url = || Url::parse(&self.text).map_err(|error| format!("{error}. {SCHEMES}"));
        match scheme {
            "unix" if cfg!(unix) => Ok(Address::Socket(rest.into())),
            "npipe" if cfg!(windows) => Ok(Address::Socket(rest.replace('/', "\\").into())),
            "ssh" => Destination::of(host_of(&url()?)?, &url()?).map(Address::Ssh),
            "tcp" | "http" | "https" => {
                let url = url()?;
                let is_implied = scheme == "https" || url.port() == Some(TLS_PORT);
                let tls = self.certificates.folder_if(is_implied)?;
                let usual = if tls.is_some() { TLS_PORT } else { PLAIN_PORT };
                let port = url.port_or_known_default().unwrap_or(usual);
                Ok(Address::Tcp { host: host_of(&url)?, port, tls })
            }
            _ => Err(SCHEMES.to_owned()),
        }
    }
}

impl Address {
    /// The other computer's name. Where `ssh` leads, only its configuration knows.
    pub fn machine(&self) -> Option<&str> {
        let is_loopback = |host: &str| {
            host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        };
        match self {
            Self::Ssh(destination) => Some(&destination.host),
            Self::Tcp { host, .. } if !is_loopback(host) => Some(host),
            _ => None,
        }
    }
}

fn host_of(url: &Url) -> Result<String, String> {
    match url.host() {
        Some(Host::Ipv6(address)) => Ok(address.to_string()),
        Some(host) => Ok(host.to_string()),
        None => Err("The address names no computer.".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine(text: &str) -> Result<Option<String>, String> {
        let endpoint = Endpoint { text: text.into(), certificates: Certificates::default() };
        endpoint.address().map(|address| address.machine().map(Into::into))
    }

    #[test]
    fn all_of_ssh_and_tcp_beyond_loopback_lead_to_another_computer() {
        for here in ["tcp://localhost:2375", "tcp://127.0.0.2", "http://[::1]:1"] {
            assert_eq!(machine(here), Ok(None), "{here}");
        }
        for (there, name) in [
            ("ssh://localhost", "localhost"),
            ("ssh://me@[2001:db8::1]:22", "2001:db8::1"),
            ("tcp://localhost.example:2375", "localhost.example"),
        ] {
            assert_eq!(machine(there), Ok(Some(name.into())), "{there}");
        }
        assert!(machine("ssh://me:secret@big").unwrap_err().contains("password"));
        assert!(machine("tcp://").is_err());
    }
}
