//! The six file tools, with Pi's parameters and limits.

mod arguments;
mod edit;
mod find;
mod grep;
mod ls;
mod output;
mod read;
mod schema;
mod search;
mod skipped;
mod splice;
mod write;

use pidesk_protocol::workspace::{FileToolDetails, ImageData};
use serde_json::Value;

use self::arguments::Arguments;
use crate::{Cancel, Error, Fingerprints, Workspace, error::check_cancel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileTool {
    Read,
    Write,
    Edit,
    Grep,
    Find,
    Ls,
}

/// A call whose arguments have been checked.
#[derive(Clone, Debug)]
pub struct FileCall(Call);

#[derive(Clone, Debug)]
enum Call {
    Read(read::Read),
    Write(write::Write),
    Edit(edit::Edit),
    Grep(grep::Grep),
    Find(find::Find),
    Ls(ls::Ls),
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
    #[error("invalid arguments: {0}")]
    Arguments(String),
    #[error("Stale file: {path} has changed since you last read it. Read it again, then retry.")]
    Stale { path: String },
    #[error("{path} was not edited: {cause}")]
    Edit { path: String, cause: String },
    #[error(transparent)]
    File(#[from] Error),
}

impl FileTool {
    pub const ALL: [Self; 6] =
        [Self::Read, Self::Write, Self::Edit, Self::Grep, Self::Find, Self::Ls];

    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Edit => "edit",
            Self::Grep => "grep",
            Self::Find => "find",
            Self::Ls => "ls",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "sandbox_read_file" => Some(Self::Read),
            "sandbox_write_file" => Some(Self::Write),
            _ => Self::ALL.into_iter().find(|tool| tool.name() == name),
        }
    }

    /// The others are safe to run again after a crash.
    pub fn changes_files(self) -> bool {
        matches!(self, Self::Write | Self::Edit)
    }

    pub fn parse(name: &str, arguments: &Value) -> Result<FileCall, ToolError> {
        let tool = Self::named(name).ok_or_else(|| ToolError::UnknownTool(name.to_owned()))?;
        let arguments = Arguments::new(arguments)?;
        Ok(FileCall(match tool {
            Self::Read => Call::Read(read::Read::parse(arguments)?),
            Self::Write => Call::Write(write::Write::parse(arguments)?),
            Self::Edit => Call::Edit(edit::Edit::parse(arguments)?),
            Self::Grep => Call::Grep(grep::Grep::parse(arguments)?),
            Self::Find => Call::Find(find::Find::parse(arguments)?),
            Self::Ls => Call::Ls(ls::Ls::parse(arguments)?),
        }))
    }
}

impl FileCall {
    pub fn tool(&self) -> FileTool {
        match self.0 {
            Call::Read(_) => FileTool::Read,
            Call::Write(_) => FileTool::Write,
            Call::Edit(_) => FileTool::Edit,
            Call::Grep(_) => FileTool::Grep,
            Call::Find(_) => FileTool::Find,
            Call::Ls(_) => FileTool::Ls,
        }
    }

    pub fn changes_files(&self) -> bool {
        self.tool().changes_files()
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
        match &call.0 {
            Call::Read(read) => Ok(read.run(self, seen, cancel)?),
            Call::Write(write) => write.run(self, seen),
            Call::Edit(edit) => edit.run(self, seen),
            Call::Grep(grep) => Ok(grep.run(self, seen, cancel)?),
            Call::Find(find) => Ok(find.run(self, cancel)?),
            Call::Ls(ls) => Ok(ls.run(self)?),
        }
    }

    /// Removes the half-written copy that `call` leaves beside its file if the process dies.
    pub fn tidy_after_crash(&self, call: &FileCall) {
        let (path, spelling) = match &call.0 {
            Call::Write(write) => (&write.path, crate::resolve::Spelling::Exact),
            Call::Edit(edit) => (&edit.path, crate::resolve::Spelling::Forgiving),
            _ => return,
        };
        if let Ok(place) = self.resolve(self.without_mention(path), spelling)
            && let Some((_, folder)) = place.folders.last().filter(|_| place.writable)
        {
            crate::files::StagedFile::remove_abandoned(folder);
        }
    }

    /// Drops the `@` of a mention, unless it is part of a name such as `@types`.
    fn without_mention<'a>(&self, path: &'a str) -> &'a str {
        let is_name = || path.split('/').next().is_some_and(|first| self.exists(first));
        path.strip_prefix('@').filter(|_| !is_name()).unwrap_or(path)
    }
}

impl ToolOutput {
    fn new(text: String, details: FileToolDetails) -> Self {
        Self { text, images: Vec::new(), details }
    }
}
