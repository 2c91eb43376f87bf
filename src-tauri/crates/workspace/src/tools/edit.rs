use pidesk_protocol::workspace::FileToolDetails;
use serde_json::Value;

use super::{
    ToolError, ToolOutput,
    arguments::{Arguments, mismatch},
    splice::{Replacement, splice},
    write::{diff, replace},
};
use crate::{
    Fingerprints, Workspace,
    fingerprints::{MAX_LOADED_BYTES, sha256},
    resolve::Spelling,
};

const MAX_EDITS: usize = 1000;

#[derive(Clone, Debug)]
pub(super) struct Edit {
    pub path: String,
    edits: Vec<Replacement>,
}

impl Edit {
    pub fn parse(arguments: Arguments) -> Result<Self, ToolError> {
        let path = arguments.text("path")?;
        let mut edits = arguments.get("edits").map_or(Ok(Vec::new()), parse_edits)?;
        if arguments.get("oldText").is_some() {
            edits.push(parse_edit(arguments)?);
        }
        if !(1..=MAX_EDITS).contains(&edits.len()) {
            let cause = format!("`edits` must hold 1 to {MAX_EDITS} of {{oldText, newText}}");
            return Err(ToolError::Arguments(cause));
        }
        Ok(Self { path, edits })
    }

    pub fn run(
        &self,
        workspace: &Workspace,
        seen: &mut Fingerprints,
    ) -> Result<ToolOutput, ToolError> {
        let place =
            workspace.resolve(workspace.without_mention(&self.path), Spelling::Forgiving)?;
        place.check_writable()?;
        let path = place.path.clone();
        let old = place.read(MAX_LOADED_BYTES)?;
        let current = sha256(&old);
        let protected = workspace.settings.stale_write_protection;
        if protected && seen.get(&path).is_some_and(|seen| seen != current) {
            return Err(ToolError::Stale { path });
        }
        let new = splice(&old, &self.edits)
            .map_err(|cause| ToolError::Edit { path: path.clone(), cause })?;
        replace(&place, &new, protected.then_some(&*current))?;
        seen.record(&path, sha256(&new));
        let blocks = self.edits.len() as u64;
        let text =
            format!("Replaced {blocks} block{} in {path}", if blocks == 1 { "" } else { "s" });
        let diff = diff(&path, &old, &new);
        Ok(ToolOutput::new(text, FileToolDetails::Edit { path, blocks, diff }))
    }
}

/// Models also send a single edit, or the list as a string of JSON.
fn parse_edits(value: &Value) -> Result<Vec<Replacement>, ToolError> {
    let malformed = || mismatch("`edits`", "a list of {oldText, newText}", value);
    match value {
        Value::Array(edits) => edits.iter().map(|edit| parse_edit(Arguments::new(edit)?)).collect(),
        Value::Object(_) => Ok(vec![parse_edit(Arguments::new(value)?)?]),
        Value::String(json) => parse_edits(&serde_json::from_str(json).map_err(|_| malformed())?),
        _ => Err(malformed()),
    }
}

fn parse_edit(edit: Arguments) -> Result<Replacement, ToolError> {
    Ok(Replacement::new(&edit.text("oldText")?, &edit.text("newText")?))
}
