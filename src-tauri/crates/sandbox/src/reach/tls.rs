//! TLS to an engine, with the files that the `docker` command uses.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, crypto};

/// A folder with `ca.pem`, and with `cert.pem` and `key.pem` if the engine asks who is calling.
#[derive(Clone, Debug, Default)]
pub(crate) enum Certificates {
    #[default]
    None,
    /// For an address that implies TLS.
    AtHand(PathBuf),
    Required(PathBuf),
    /// A context that would take any computer for its engine.
    Unchecked,
}

impl Certificates {
    /// `None` for a connection without TLS.
    pub(super) fn folder_if(&self, is_implied: bool) -> Result<Option<PathBuf>, String> {
        match self {
            Self::Unchecked => Err("Its context has skip-tls-verify, and PiDesk sends files only \
                to an engine whose certificate it has checked. Give the context a `ca`."
                .to_owned()),
            Self::Required(folder) => Ok(Some(folder.clone())),
            _ if !is_implied => Ok(None),
            Self::AtHand(folder) => Ok(Some(folder.clone())),
            Self::None => {
                Err("It needs TLS. Give its context a `ca`, `cert` and `key`.".to_owned())
            }
        }
    }
}

/// The error names the file.
pub(super) fn connector(folder: &Path) -> Result<TlsConnector, String> {
    let [authority, own, key] = ["ca.pem", "cert.pem", "key.pem"].map(|name| folder.join(name));
    let unusable =
        |file: &Path, error: &dyn Error| format!("TLS needs {}: {error}.", file.display());
    let chain = |file: &Path| {
        let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
        read.map_err(|error| unusable(file, &error)) as Result<Vec<_>, _>
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(chain(&authority)?);
    let config =
        ClientConfig::builder_with_provider(Arc::new(crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .with_root_certificates(roots);
    let config = if own.exists() {
        let secret = PrivateKeyDer::from_pem_file(&key).map_err(|error| unusable(&key, &error))?;
        config
            .with_client_auth_cert(chain(&own)?, secret)
            .map_err(|error| unusable(&own, &error))?
    } else {
        config.with_no_client_auth()
    };
    Ok(Arc::new(config).into())
}
