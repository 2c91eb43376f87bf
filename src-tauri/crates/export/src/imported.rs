//! What an import says of the file that it read.

use pidesk_protocol::session::Verified;

#[derive(Debug, Default)]
pub struct Imported {
    /// Completes "Imported from …".
    pub source: String,
    pub title: Option<String>,
    /// Where the conversation's paths are, if that was not `/workspace`.
    pub folder: Option<String>,
    /// What could not be carried over as it was.
    pub remarks: Vec<String>,
}

impl From<Verified> for Imported {
    fn from(Verified { session, head, .. }: Verified) -> Self {
        let source = format!("session {session}, whose head hash was {}", head.hash);
        Self { source, ..Self::default() }
    }
}
