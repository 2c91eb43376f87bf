use std::time::Duration;

use object_store::{
    ClientOptions, RetryConfig,
    aws::{AmazonS3, AmazonS3Builder, resolve_bucket_region},
};
use secrecy::{ExposeSecret, SecretString};

use super::profile::Profile;
use crate::error::{Error, Result};

const DEFAULT_REGION: &str = "us-east-1";
const MAX_RETRIES: usize = 3;
/// A download may take any time, as long as it keeps moving.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);

/// Everything that decides where requests go. No metadata service or role is consulted.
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
    /// `variable` gives the person's variables, and through `HOME` or `USERPROFILE` their profiles.
    /// `profile` is the settings', for an app that was started without `AWS_PROFILE`.
    pub fn read(variable: impl Fn(&str) -> Option<String>, profile: Option<&str>) -> Result<Self> {
        let first = |names: &[&str]| {
            let values = names.iter().filter_map(|name| variable(name));
            values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
        };
        let chosen = first(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]).or(profile.map(str::to_owned));
        let profile = Profile::read(&first, chosen.as_deref())?;
        let credentials = match (first(&["AWS_ACCESS_KEY_ID"]), first(&["AWS_SECRET_ACCESS_KEY"])) {
            (None, None) => match (
                profile.get("aws_access_key_id"),
                profile.get("aws_secret_access_key"),
                chosen,
            ) {
                (Some(key_id), Some(secret), _) => {
                    let session_token = profile.get("aws_session_token").map(SecretString::from);
                    Some(Credentials { key_id, secret: secret.into(), session_token })
                }
                (.., Some(name)) => {
                    return Err(Error::Invalid(format!(
                        "the AWS profile {name} is missing or has no keys. For one that signs in with SSO, a role \
                         or a program, `aws configure export-credentials --format env` prints keys"
                    )));
                }
                _ => None,
            },
            (Some(key_id), Some(secret)) => {
                let session_token = first(&["AWS_SESSION_TOKEN"]).map(SecretString::from);
                Some(Credentials { key_id, secret: secret.into(), session_token })
            }
            _ => {
                let cause = "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither";
                return Err(Error::Invalid(cause.into()));
            }
        };
        let endpoint = first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"])
            .or(profile.get("endpoint_url"));
        let is_web_address = |text: &String| {
            url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        };
        if !endpoint.iter().all(is_web_address) {
            return Err(Error::Invalid("AWS_ENDPOINT_URL is not an http or https address".into()));
        }
        let region = first(&["AWS_REGION", "AWS_DEFAULT_REGION"])
            .or(profile.get("region"))
            .unwrap_or(DEFAULT_REGION.into());
        if !is_region(&region) {
            return Err(Error::Invalid(format!("AWS_REGION is {region:?}, which is not a region")));
        }
        Ok(Self { endpoint, region, credentials })
    }

    pub(super) fn is_anonymous(&self) -> bool {
        self.credentials.is_none()
    }

    pub(super) async fn connect(&self, bucket: &str) -> object_store::Result<AmazonS3> {
        let options = ClientOptions::new()
            .with_timeout_disabled()
            .with_read_timeout(SILENCE_LIMIT)
            .with_allow_http(self.endpoint.as_ref().is_some_and(|it| it.starts_with("http://")));
        // Amazon redirects a request to the wrong region in a way that the library does not follow.
        let found = match &self.endpoint {
            None if !self.region.starts_with("cn-") && !self.region.starts_with("us-gov-") => {
                resolve_bucket_region(bucket, &options).await.ok().filter(|it| is_region(it))
            }
            _ => None,
        };
        let mut builder = AmazonS3Builder::new()
            .with_client_options(options)
            .with_retry(RetryConfig { max_retries: MAX_RETRIES, ..RetryConfig::default() })
            .with_bucket_name(bucket)
            .with_region(found.as_ref().unwrap_or(&self.region));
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

/// It becomes part of a host's name.
fn is_region(name: &str) -> bool {
    name.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
}
