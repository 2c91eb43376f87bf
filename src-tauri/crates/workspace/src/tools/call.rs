//! What each file tool implements, and what a call comes to.

use std::{fmt::Debug, sync::Arc};

use pidesk_protocol::workspace::ImageData;
use pidesk_record::workspace::FileToolDetails;
use pidesk_tool::{About, BadArguments};

use crate::{Cancel, Error, Fingerprints, Workspace, error::check_cancel};

/// A tool that needs nothing but the files. A value is the arguments of one call.
pub(super) trait OnFiles: Debug + Send + Sync {
    fn about() -> About
    where
        Self: Sized;

    fn run(
        &self,
        workspace: &Workspace,
        seen: &mut Fingerprints,
        cancel: &Cancel,
    ) -> Result<ToolOutput, ToolError>;

    fn tidy_after_crash(&self, _workspace: &Workspace) {}
}

/// A call whose arguments have been read.
#[derive(Clone, Debug)]
pub struct FileCall(pub(super) Arc<dyn OnFiles>);

impl FileCall {
    /// Removes the half-written copy that the call leaves beside its file if the process dies.
    pub fn tidy_after_crash(&self, workspace: &Workspace) {
        self.0.tidy_after_crash(workspace);
    }
}

impl Workspace {
    /// Runs one call. A failed call can update `seen` too.
    pub fn run(
        &self,
        call: &FileCall,
        seen: &mut Fingerprints,
        cancel: &Cancel,
    ) -> Result<ToolOutput, ToolError> {
        check_cancel(cancel)?;
        call.0.run(self, seen, cancel)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolOutput {
    /// For the model.
    pub text: String,
    pub images: Vec<ImageData>,
    /// For the window.
    pub details: FileToolDetails,
}

/// The message is the tool result that the model gets.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("there is no file tool named {0:?}")]
    UnknownTool(String),
    #[error(transparent)]
    Arguments(#[from] BadArguments),
    #[error("Stale file: {path} has changed since you last read it. Read it again, then retry.")]
    Stale { path: String },
    #[error("{path} was not edited: {cause}")]
    Edit { path: String, cause: String },
    #[error(transparent)]
    File(#[from] Error),
}

impl ToolOutput {
    pub(super) fn new(text: String, details: FileToolDetails) -> Self {
        Self { text, images: Vec::new(), details }
    }
}

/// Drops the `@` of a mention, unless it is part of a name such as `@types`.
pub(super) fn without_mention<'a>(workspace: &Workspace, path: &'a str) -> &'a str {
    let is_name = || path.split('/').next().is_some_and(|first| workspace.exists(first));
    path.strip_prefix('@').filter(|_| !is_name()).unwrap_or(path)
}
