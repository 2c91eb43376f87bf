use std::time::Duration;

use pidesk_http::{BadSetting, Complaint, Key, cloudflare, first_header, retry_after};
use reqwest::header::HeaderMap;

/// Why there is no decision. Messages are clauses that fit after a colon, and never hold the key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum JevError {
    #[error("Jev is not set up: {0}")]
    Setting(#[from] BadSetting),
    /// Found before anything was sent. The message says how to mend the request.
    #[error("{0}")]
    Invalid(String),
    #[error("Jev did not answer within {} ms", .0.as_millis())]
    Timeout(Duration),
    #[error("Jev could not be reached at {host} ({cause})")]
    Unreachable { host: String, cause: String },
    #[error("Jev refused the key ({0}); check it in Settings")]
    BadKey(String),
    #[error("the account that pays for Jev has no credit left ({0})")]
    NoCredit(String),
    /// An HTML 403: the content was refused, and the key may well be good.
    #[error(
        "a firewall in front of Jev refused the request (HTTP 403, cf-ray {})",
        .cf_ray.as_deref().unwrap_or("unknown")
    )]
    Firewall { cf_ray: Option<String> },
    #[error("Jev's rate limit was reached{}", wait_advice(*.retry_after))]
    RateLimited { retry_after: Option<Duration> },
    #[error(
        "the state and questions are too long for Jev; shorten the state or ask fewer questions"
    )]
    TooLong,
    #[error("Jev rejected the request (HTTP {status}: {message})")]
    Rejected { status: u16, message: String },
    #[error("Jev is unavailable (HTTP {status}: {message})")]
    Unavailable { status: u16, message: String, retry_after: Option<Duration> },
    #[error("Jev gave no answer to `{0}`")]
    MissingAnswer(String),
    #[error("Jev answered `{question}` with {value}, which is outside 0 to {max}")]
    OutOfRange { question: String, value: f64, max: f64 },
    #[error("stopped before Jev answered")]
    Stopped,
    #[error("Jev's reply could not be used: {0}")]
    Malformed(String),
}

fn wait_advice(wait: Option<Duration>) -> String {
    wait.map_or_else(String::new, |wait| format!("; try again in {} s", wait.as_secs_f64().ceil()))
}

impl JevError {
    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(
            self,
            Self::Timeout(_)
                | Self::Unreachable { .. }
                | Self::RateLimited { .. }
                | Self::Unavailable { .. }
        )
    }

    /// The wait that the service asked for.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { retry_after } | Self::Unavailable { retry_after, .. } => {
                *retry_after
            }
            _ => None,
        }
    }

    pub(crate) fn from_response(status: u16, headers: &HeaderMap, body: &[u8], key: &Key) -> Self {
        let complaint = Complaint::from_body(body);
        let message = key.quote(&complaint.message);
        let retry_after = retry_after(headers);
        match status {
            403 if complaint.is_html => Self::Firewall {
                cf_ray: first_header(headers, &["cf-ray"]).map(|id| key.quote(id)),
            },
            401 | 403 => Self::BadKey(message),
            402 => Self::NoCredit(message),
            429 if complaint.has_code(&[cloudflare::ALLOWANCE_SPENT]) => Self::NoCredit(message),
            429 => Self::RateLimited { retry_after },
            413 => Self::TooLong,
            400 if complaint.has_code(&["max_tokens_exceeded"]) => Self::TooLong,
            408 | 500.. => Self::Unavailable { status, message, retry_after },
            _ => Self::Rejected { status, message },
        }
    }
}
