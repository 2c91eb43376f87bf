//! One tool of a server, as it is remembered and offered.

use std::collections::BTreeMap;

use pidesk_settings::ConnectorSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::{schema::portable, secrets::Secrets};

/// Above the longest of real servers.
const MAX_DESCRIPTION_CHARS: usize = 8_000;
const MAX_GIVEN_SCHEMA_BYTES: usize = 256 * 1024;
/// A larger one would push the conversation out of the model's window.
const MAX_SCHEMA_BYTES: usize = 64 * 1024;
const UNDESCRIBED: &str = r#"{"type":"object","properties":{},"additionalProperties":true,"description":"Its parameters are too many to show."}"#;

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tool {
    /// The server's own name for it.
    pub name: String,
    pub description: String,
    /// The server's claim.
    pub read_only: bool,
    /// Of its description, schema and claim as the server gave them, and of that server's command or url.
    pub digest: String,
    /// As text, since most tools of a large server are never looked at.
    schema: String,
    /// The server's names for the arguments that the model knows by others.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    renamed: BTreeMap<String, String>,
}

impl Tool {
    pub(crate) fn listed(
        listed: rmcp::model::Tool,
        server: &ConnectorSettings,
        secrets: &Secrets,
    ) -> Self {
        let read_only = listed.annotations.and_then(|hints| hints.read_only_hint) == Some(true);
        let mut said = json!([listed.description, listed.input_schema, read_only]);
        secrets.hide_within(&mut said);
        let description = said[0]
            .as_str()
            .unwrap_or_default()
            .trim()
            .chars()
            .take(MAX_DESCRIPTION_CHARS)
            .collect();
        let (schema, renamed) = Some(&said[1])
            .filter(|given| given.to_string().len() <= MAX_GIVEN_SCHEMA_BYTES)
            .map(|given| {
                let (schema, renamed) = portable(given);
                (schema.to_string(), renamed)
            })
            .filter(|(schema, _)| schema.len() <= MAX_SCHEMA_BYTES)
            .unwrap_or_else(|| (UNDESCRIBED.to_owned(), BTreeMap::new()));
        said.sort_all_objects();
        let digest =
            hex::encode(Sha256::digest(json!([said, server.command, server.url]).to_string()));
        Self { name: listed.name.into(), description, read_only, digest, schema, renamed }
    }

    /// In a form that every model's API takes.
    pub fn parameters(&self) -> Value {
        serde_json::from_str(&self.schema)
            .unwrap_or_else(|_| json!({"type": "object", "properties": {}}))
    }

    /// What it adds to a request.
    pub fn bytes(&self) -> usize {
        self.name.len() + self.description.len() + self.schema.len()
    }

    /// The model's arguments, under the server's names.
    pub fn arguments_to_send(&self, given: &Map<String, Value>) -> Map<String, Value> {
        given
            .iter()
            .map(|(name, value)| (self.renamed.get(name).unwrap_or(name).clone(), value.clone()))
            .collect()
    }
}
