//! Calls to the person's own MCP servers, as they are asked for and allowed.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The `consumer` of their rows in the ledger.
pub const CONSUMER: &str = "pidesk-connector";
const BRIEF_CHARS: usize = 200;

/// One tool of one server, as that described it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolVersion {
    pub server: String,
    /// The server's own name for it.
    pub tool: String,
    /// Of its description, schema and hint, and its server's command or url. A permission holds for one of these.
    pub digest: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConnectorCall {
    #[serde(flatten)]
    pub version: ToolVersion,
    /// Exactly what is sent.
    pub arguments: Value,
    /// The server's claim, which permits nothing.
    pub read_only: bool,
    /// Kept where the person is asked.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
}

impl ConnectorCall {
    /// Whether a decision on `other` is one on this.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.version, &self.arguments) == (&other.version, &other.arguments)
    }

    /// With only the start of long arguments.
    pub fn in_brief(&self) -> String {
        let mut text = self.to_string();
        if let Some((end, _)) = text.char_indices().nth(BRIEF_CHARS) {
            text.replace_range(end.., "…");
        }
        text
    }
}

impl fmt::Display for ConnectorCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} {}", self.version.server, self.version.tool, self.arguments)
    }
}

/// Why a call waits for the person even if its tool is allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    Changed,
    Secret,
    Repeat,
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Changed => "the tool or its server has changed since it was allowed",
            Self::Secret => "the arguments seem to carry a secret",
            Self::Repeat => "the same call was cut off in this turn, and may have happened",
        })
    }
}
