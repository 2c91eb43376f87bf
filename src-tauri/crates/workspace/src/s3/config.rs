use std::time::Duration;

use object_store::{
    ClientOptions, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder},
};
use secrecy::{ExposeSecret, SecretString};

use crate::error::{Error, Result};

const DEFAULT_REGION: &str = "us-east-1";
const MAX_RETRIES: usize = 3;
/// A download may take any time, as long as it keeps moving.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);

/// Everything that decides where requests go. No profile, metadata service or role is consulted.
#[derive(Clone, Debug)]
pub struct Config {
    endpoint: Option<String>,
    region: String,
    /// Without them, requests are unsigned, which suits a public bucket.
    credentials: Option<Credentials>,
}

#[derive(Clone, Debug)]
struct Credentials {
    key_id: String,
    secret: SecretString,
    session_token: Option<SecretString>,
}

impl Config {
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| std::env::var(name).ok())
    }

    /// `variable` gives the value of an `AWS_*` variable.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let first = |names: &[&str]| {
            let values = names.iter().filter_map(|name| variable(name));
            values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
        };
        let credentials = match (first(&["AWS_ACCESS_KEY_ID"]), first(&["AWS_SECRET_ACCESS_KEY"])) {
            (None, None) => None,
            (Some(key_id), Some(secret)) => {
                let session_token = first(&["AWS_SESSION_TOKEN"]).map(SecretString::from);
                Some(Credentials { key_id, secret: secret.into(), session_token })
            }
            _ => {
                let cause = "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither";
                return Err(Error::Invalid(cause.into()));
            }
        };
        let endpoint = first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
        let is_web_address = |text: &String| {
            url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        };
        if !endpoint.iter().all(is_web_address) {
            return Err(Error::Invalid("AWS_ENDPOINT_URL is not an http or https address".into()));
        }
        let region = first(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or(DEFAULT_REGION.into());
        if !region.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it)) {
            return Err(Error::Invalid(format!("AWS_REGION is {region:?}, which is not a region")));
        }
        Ok(Self { endpoint, region, credentials })
    }

    pub(super) fn is_anonymous(&self) -> bool {
        self.credentials.is_none()
    }

    pub(super) fn connect(&self, bucket: &str) -> object_store::Result<AmazonS3> {
        let options = ClientOptions::new()
            .with_timeout_disabled()
            .with_read_timeout(SILENCE_LIMIT)
            .with_allow_http(self.endpoint.as_ref().is_some_and(|it| it.starts_with("http://")));
        let mut builder = AmazonS3Builder::new()
            .with_client_options(options)
            .with_retry(RetryConfig { max_retries: MAX_RETRIES, ..RetryConfig::default() })
            .with_bucket_name(bucket)
            .with_region(&self.region);
        if let Some(endpoint) = &self.endpoint {
            builder = builder.with_endpoint(endpoint.trim_end_matches('/'));
        }
        let Some(Credentials { key_id, secret, session_token }) = &self.credentials else {
            // Empty keys keep the library from setting up its instance metadata provider at all.
            let builder = builder.with_access_key_id("").with_secret_access_key("");
            return builder.with_skip_signature(true).build();
        };
        if let Some(token) = session_token {
            builder = builder.with_token(token.expose_secret());
        }
        builder.with_access_key_id(key_id).with_secret_access_key(secret.expose_secret()).build()
    }
}
