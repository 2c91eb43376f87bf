//! Requests as they are reported: in words, and with what came of each.

use serde::{Deserialize, Serialize};

use crate::{
    entry::{Asked, CallStatus, Choice, Grant, Origin, Seq},
    gate::Verdict,
    stack::PackageRequest,
};

/// A `request` entry, and what the entries after it say of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestRow {
    pub seq: Seq,
    pub time: String,
    pub origin: Origin,
    #[serde(flatten)]
    pub asked: Asked,
    pub granted: Option<Grant>,
    #[serde(rename = "override")]
    pub choice: Option<Choice>,
    /// Whether it was let through, to the fetch or to the connector.
    pub ran: bool,
    /// Absent while it waits or runs.
    pub outcome: Option<CallStatus>,
    /// Each is `name version`.
    pub installed: Vec<String>,
    /// The manifests and lockfiles that were updated.
    pub files_changed: Vec<String>,
}

/// What stands for a request where a log has a command.
pub fn as_command(asked: &Asked) -> String {
    match asked {
        Asked::Packages(asked) => format!("install {}", describe(asked)),
        Asked::Call(call) => call.to_string(),
    }
}

/// What stands for a request's grant where a log has a verdict.
pub fn verdict(granted: Option<Grant>) -> Verdict {
    if granted.is_some() { Verdict::Pass } else { Verdict::Hold }
}

/// All that is to be fetched, whether the call or a manifest names it.
pub fn names(asked: &PackageRequest) -> String {
    let names: Vec<_> = asked.packages.iter().chain(&asked.from_manifests).cloned().collect();
    if names.is_empty() { "what the manifest lists".to_owned() } else { names.join(", ") }
}

/// As in `left-pad (Node.js, in web, for development)`.
pub fn describe(asked: &PackageRequest) -> String {
    let folder = (!asked.folder.is_empty()).then(|| format!(", in {}", asked.folder));
    let purpose = if asked.dev { ", for development" } else { "" };
    format!("{} ({}{}{purpose})", names(asked), asked.manager, folder.unwrap_or_default())
}
