use encoding_rs::Encoding;
use pidesk_record::{entry::Effect, workspace::FileToolDetails};
use pidesk_tool::{About, BadArguments};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    call::{Context, OnFiles, ToolError, ToolOutput, without_mention},
    splice::{Replacement, splice},
    write::{diff, remove_draft, replace},
};
use crate::{
    Cancel, Fingerprints,
    error::At,
    fingerprints::{MAX_LOADED_BYTES, sha256},
    resolve::{Namespace, Spelling},
};

const MAX_EDITS: usize = 1000;

#[derive(Debug, Deserialize, JsonSchema)]
#[schemars(extend("required" = ["path", "edits"]))]
pub(super) struct Edit {
    /// The file: absolute, or relative to the working directory
    path: String,
    /// One or more replacements
    #[serde(default)]
    edits: Vec<Pair>,
    /// Models also send a single edit beside the path.
    #[serde(rename = "oldText")]
    #[schemars(skip)]
    old_text: Option<String>,
    #[serde(rename = "newText")]
    #[schemars(skip)]
    new_text: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Pair {
    /// Exact text that occurs once
    old_text: String,
    /// What replaces it
    new_text: String,
}

impl OnFiles for Edit {
    fn about() -> About {
        About {
            names: &["edit"],
            description: "Replace exact text in one file. Each oldText must occur once in the file \
                          as it is before the call, and edits must not overlap. Put all changes to \
                          a file in one call, and keep each oldText short.",
            effect: Effect::ChangesWorkspace,
        }
    }

    fn only_reads(&self) -> bool {
        false
    }

    fn path(&self) -> &str {
        &self.path
    }

    fn run(
        &self,
        context: &Context,
        seen: &mut Fingerprints,
        _: &Cancel,
    ) -> Result<ToolOutput, ToolError> {
        let edits = self.replacements()?;
        let place = context
            .namespace
            .resolve(without_mention(context.namespace, &self.path), Spelling::Forgiving)?;
        place.check_writable()?;
        let path = place.path.clone();
        let old = place.read(MAX_LOADED_BYTES)?;
        let current = sha256(&old);
        let protected = context.stale_write_protection;
        if protected && seen.get(&path).is_some_and(|seen| seen != current) {
            return Err(ToolError::Stale { path });
        }
        let new = match context.choices.of(&path, &place.open()?.0).at(&path)? {
            Some(chosen) => splice_as(chosen, &old, &edits),
            None => splice(&old, &edits),
        };
        let new = new.map_err(|cause| ToolError::Edit { path: path.clone(), cause })?;
        replace(&place, &new, protected.then_some(&*current))?;
        seen.record(&path, sha256(&new));
        let blocks = edits.len() as u64;
        let text =
            format!("Replaced {blocks} block{} in {path}", if blocks == 1 { "" } else { "s" });
        let diff = diff(&path, &old, &new);
        Ok(ToolOutput::new(text, FileToolDetails::Edit { path, blocks, diff }))
    }

    fn tidy_after_crash(&self, namespace: &Namespace) {
        remove_draft(namespace, &self.path, Spelling::Forgiving);
    }
}

impl Edit {
    fn replacements(&self) -> Result<Vec<Replacement>, BadArguments> {
        let mut edits: Vec<_> =
            self.edits.iter().map(|it| Replacement::new(&it.old_text, &it.new_text)).collect();
        match (&self.old_text, &self.new_text) {
            (Some(old), Some(new)) => edits.push(Replacement::new(old, new)),
            (Some(_), None) => return Err(BadArguments("`newText` is required".into())),
            (None, _) => {}
        }
        if !(1..=MAX_EDITS).contains(&edits.len()) {
            let cause = format!("`edits` must hold 1 to {MAX_EDITS} of {{oldText, newText}}");
            return Err(BadArguments(cause));
        }
        Ok(edits)
    }
}

/// The file stays in the encoding that the person chose for it.
fn splice_as(
    encoding: &'static Encoding,
    file: &[u8],
    edits: &[Replacement],
) -> Result<Vec<u8>, String> {
    let (name, (text, _)) = (encoding.name(), encoding.decode_without_bom_handling(file));
    if *encoding.encode(&text).0 != *file {
        return Err(format!("writing it as {name} would change other bytes too. Use bash"));
    }
    let edited =
        String::from_utf8(splice(text.as_bytes(), edits)?).map_err(|error| error.to_string())?;
    match encoding.encode(&edited) {
        (_, _, true) => Err(format!("it is in {name}, which lacks a character of the new text")),
        (bytes, ..) => Ok(bytes.into_owned()),
    }
}
