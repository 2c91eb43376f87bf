//! What each file tool implements, and what a call comes to.

use std::{fmt::Debug, sync::Arc};

use pidesk_protocol::workspace::ImageData;
use pidesk_record::workspace::FileToolDetails;
use pidesk_tool::{About, BadArguments};

use crate::{Cancel, Error, Fingerprints, error::check_cancel, resolve::Namespace, text::Choices};

pub(crate) const MAX_OUTPUT_BYTES: usize = 50 * 1024;

/// What a call runs in.
pub(crate) struct Context<'a> {
    pub namespace: &'a Namespace,
    /// Where its text stops.
    pub output_bytes: usize,
    pub choices: &'a Choices,
    pub stale_write_protection: bool,
}

/// A tool that needs nothing but the files. A value is the arguments of one call.
pub(super) trait OnFiles: Debug + Send + Sync {
    fn about() -> About
    where
        Self: Sized;

    fn path(&self) -> &str;

    fn only_reads(&self) -> bool {
        true
    }

    fn run(
        &self,
        context: &Context,
        seen: &mut Fingerprints,
        cancel: &Cancel,
    ) -> Result<ToolOutput, ToolError>;

    fn tidy_after_crash(&self, _: &Namespace) {}
}

/// A call whose arguments have been read.
#[derive(Clone, Debug)]
pub struct FileCall(pub(super) Arc<dyn OnFiles>);

impl FileCall {
    /// The file or folder that it is about, as the caller wrote it.
    pub fn path(&self) -> &str {
        self.0.path()
    }

    pub fn only_reads(&self) -> bool {
        self.0.only_reads()
    }

    pub(crate) fn run(
        &self,
        context: &Context,
        seen: &mut Fingerprints,
        cancel: &Cancel,
    ) -> Result<ToolOutput, ToolError> {
        check_cancel(cancel)?;
        self.0.run(context, seen, cancel)
    }

    pub(crate) fn tidy_after_crash(&self, namespace: &Namespace) {
        self.0.tidy_after_crash(namespace);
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
pub(super) fn without_mention<'a>(namespace: &Namespace, path: &'a str) -> &'a str {
    let is_name = || path.split('/').next().is_some_and(|first| namespace.exists(first));
    path.strip_prefix('@').filter(|_| !is_name()).unwrap_or(path)
}
