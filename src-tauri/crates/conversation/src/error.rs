use std::time::Duration;

/// Why there is no reply. The message says what to do about it, and never holds the key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub kind: ErrorKind,
    pub message: String,
    /// The wait that the provider asked for.
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The settings are incomplete; nothing was sent.
    Setting,
    /// The conversation does not fit the context window. Compact it and ask again.
    Overflow,
    BadKey,
    NoCredit,
    /// The model is not part of the account's plan.
    PaidPlan,
    /// The key needs an extra header.
    NoWorkspace,
    RetiredModel,
    /// No such model, or no such address.
    NotFound,
    RateLimited,
    Unavailable,
    Unreachable,
    /// The provider fell silent.
    Stalled,
    /// The stream ended before the reply did.
    Cut,
    /// The reply had neither text nor a call.
    Empty,
    /// The provider no longer accepts reasoning that it was sent back.
    StaleReasoning,
    /// The model does not take the thinking level that was asked for.
    ThinkingRefused,
    /// The model cannot call tools.
    NoTools,
    Rejected,
    /// What came back is not a chat stream.
    Malformed,
}

impl ErrorKind {
    /// Whether sending the same request again soon may work. A stall has waited long enough.
    pub fn is_transient(self) -> bool {
        use ErrorKind::{Cut, Empty, RateLimited, Unavailable, Unreachable};
        matches!(self, RateLimited | Unavailable | Unreachable | Cut | Empty)
    }
}
