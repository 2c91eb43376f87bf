//! The file tools, with Pi's parameters and limits.

mod call;
mod edit;
mod find;
mod grep;
mod hunt;
mod ls;
mod output;
mod read;
mod read_document;
mod search;
mod skipped;
mod splice;
mod write;

use std::sync::{Arc, LazyLock};

use call::OnFiles;
pub(crate) use call::{Context, MAX_OUTPUT_BYTES};
pub use call::{FileCall, ToolError, ToolOutput};
pub(crate) use find::{each_path, written_since};
use pidesk_tool::Listed;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The list of file tools.
pub struct FileTool;

impl FileTool {
    pub fn all() -> Vec<Listed<FileCall>> {
        vec![
            listed::<read::Read>(),
            listed::<write::Write>(),
            listed::<edit::Edit>(),
            listed::<grep::Grep>(),
            listed::<find::Find>(),
            listed::<ls::Ls>(),
        ]
    }

    pub fn parse(name: &str, arguments: &Value) -> Result<FileCall, ToolError> {
        static ALL: LazyLock<Vec<Listed<FileCall>>> = LazyLock::new(FileTool::all);
        let tool = ALL.iter().find(|tool| tool.answers_to(name));
        Ok(tool.ok_or_else(|| ToolError::UnknownTool(name.to_owned()))?.read(arguments)?)
    }
}

fn listed<T: OnFiles + DeserializeOwned + JsonSchema + 'static>() -> Listed<FileCall> {
    Listed::new(T::about(), |arguments: T| FileCall(Arc::new(arguments)))
}
