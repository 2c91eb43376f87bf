//! The call ledger: one row for each request to a model, to Jev or to a connector.

use serde::{Deserialize, Serialize};

/// One HTTP attempt, successful or not, as the client that made it saw it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallRecord {
    /// `pidesk-agent`, `pidesk-compaction`, `pidesk-gate`, `pidesk-tool`, `pidesk-board` or `pidesk-connector`.
    pub consumer: String,
    /// The model that answered, or else the one that was asked for. For a connector, `NAME__TOOL`.
    pub model: String,
    /// Absent when no response arrived.
    pub status: Option<u16>,
    pub error: Option<String>,
    pub latency_ms: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Absent when the model's price is unknown.
    pub cost_usd: Option<f64>,
    /// The id under which the service or gateway logged the call.
    pub request_id: Option<String>,
}

/// A cost that no call can have counts as unknown. Sums of the others stay finite.
pub fn is_possible_cost(usd: &f64) -> bool {
    (0.0..=1e9).contains(usd)
}

impl CallRecord {
    /// The service took the request, so it may have charged, and nobody knows how much.
    pub fn is_unpriced(&self) -> bool {
        self.cost_usd.is_none() && self.status.is_some_and(|status| (200..300).contains(&status))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LedgerRow {
    pub id: u64,
    pub time: String,
    /// The newest entry when the call ended.
    pub after_seq: u64,
    #[serde(flatten)]
    pub call: CallRecord,
}
