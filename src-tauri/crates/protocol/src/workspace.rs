//! Folders, images and slash commands.

use pidesk_record::workspace::ImportReport;
/// What a workspace is opened with.
pub use pidesk_settings::WorkspaceSettings;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    pub files_done: u64,
    pub files_total: u64,
    pub bytes_done: u64,
    pub bytes_total: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageData {
    pub mime_type: String,
    pub base64: String,
    pub width: u32,
    pub height: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileNode {
    pub name: String,
    /// Absolute, in the sandbox.
    pub path: String,
    /// For a link that can be followed, the kind of its target.
    pub kind: FileKind,
    pub bytes: u64,
    pub link_target: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    File,
    Folder,
    Link,
    /// A FIFO, socket or device.
    Special,
}

/// A page of one folder: folders first, then by name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FolderPage {
    pub nodes: Vec<FileNode>,
    pub total: u64,
    /// The offset of the next page.
    pub next: Option<u64>,
}

/// A skill or prompt template, as offered after `/` in the composer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlashCommand {
    /// Without the slash: `review`, or `skill:pdf`.
    pub name: String,
    pub description: String,
    pub argument_hint: Option<String>,
    pub kind: SlashCommandKind,
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SlashCommandKind {
    Skill,
    Template,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProjectCopied {
    pub report: ImportReport,
    /// Why the environment that the project had before was not taken up.
    pub remark: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Included {
    /// In the workspace.
    pub paths: Vec<String>,
    /// What was left out of them, in words.
    pub remarks: Vec<String>,
}

/// The files that an example prompt needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sample {
    Sales,
    Invoices,
    FailingTest,
}
