//! Mounts, imports, and what the file tools did.

use std::{fmt, path::PathBuf, str::FromStr};

use serde::{Deserialize, Serialize};

/// Where the session's own folder appears, for the file tools and the shell alike.
pub const WORKSPACE_ROOT: &str = "/workspace";

/// The parent of every read-only mount.
pub const MOUNTS_ROOT: &str = "/mnt";

/// The name of the mount that PiDesk keeps for itself.
pub const OWN_MOUNT: &str = "pidesk";

const MAX_MOUNT_NAME: usize = 64;

/// Read-only data that appears at `/mnt/NAME`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    pub name: String,
    pub source: MountSource,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum MountSource {
    Folder {
        path: PathBuf,
    },
    /// `prefix` has no slash at either end, and is empty for the whole bucket.
    S3 {
        bucket: String,
        prefix: String,
    },
}

/// Why a mount's name or source was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidMount(String);

impl Mount {
    pub fn new(name: &str, source: MountSource) -> Result<Self, InvalidMount> {
        if name.eq_ignore_ascii_case(OWN_MOUNT) {
            return Err(InvalidMount(format!("the name {name:?} is reserved")));
        }
        if !is_plain_name(name) || name.len() > MAX_MOUNT_NAME {
            return Err(InvalidMount(format!(
                "{name:?} cannot be its name: use up to {MAX_MOUNT_NAME} letters, digits, \
                 '-', '_' or '.', starting with a letter or digit"
            )));
        }
        Ok(Self { name: name.to_owned(), source })
    }

    /// Where the mount appears in the sandbox.
    pub fn path(&self) -> String {
        format!("{MOUNTS_ROOT}/{}", self.name)
    }
}

fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// Parses `NAME=SOURCE`.
impl FromStr for Mount {
    type Err = InvalidMount;

    fn from_str(text: &str) -> Result<Self, InvalidMount> {
        let (name, source) = text.split_once('=').ok_or_else(|| {
            InvalidMount(format!("{text:?} is not NAME=FOLDER or NAME=s3://BUCKET/PREFIX"))
        })?;
        Self::new(name, source.parse()?)
    }
}

impl FromStr for MountSource {
    type Err = InvalidMount;

    fn from_str(text: &str) -> Result<Self, InvalidMount> {
        match text.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("s3") => {
                let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
                if !is_plain_name(bucket) {
                    return Err(InvalidMount(format!("{bucket:?} is not a bucket name")));
                }
                Ok(Self::S3 { bucket: bucket.into(), prefix: prefix.trim_matches('/').into() })
            }
            Some((scheme, _)) => {
                Err(InvalidMount(format!("{scheme}:// cannot be used: give a folder or s3://")))
            }
            None if text.is_empty() => Err(InvalidMount("it has no folder or address".into())),
            None => Ok(Self::Folder { path: text.into() }),
        }
    }
}

impl fmt::Display for MountSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder { path } => path.display().fmt(f),
            Self::S3 { bucket, prefix } => write!(f, "s3://{bucket}/{prefix}"),
        }
    }
}

impl fmt::Display for InvalidMount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for InvalidMount {}

/// What an import would copy. The counts include `.git`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ImportPlan {
    /// The folder or prefix that the files come from.
    pub source: String,
    pub files: u64,
    pub bytes: u64,
    /// Likely secrets first; cut when very long, see `left_out_total`.
    pub left_out: Vec<LeftOut>,
    pub left_out_total: u64,
    /// Copied files whose names suggest a secret, such as a `.env` that nothing ignores.
    pub copied_secrets: Vec<String>,
    pub source_commit: Option<String>,
}

impl ImportPlan {
    pub fn left_out_in_words(&self) -> Option<String> {
        const NAMED: usize = 20;
        let named = self.left_out.iter().take(NAMED);
        let named: Vec<_> = named.map(|it| format!("{} ({})", it.path, it.reason)).collect();
        let (total, source) = (self.left_out_total, &self.source);
        let more = if total > named.len() as u64 { ", …" } else { "" };
        (!named.is_empty())
            .then(|| format!("Left out {total} of {source}: {}{more}", named.join(", ")))
    }
}

/// What an import did copy.
pub type ImportReport = ImportPlan;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    /// Relative to the source, with `/` between names.
    pub path: String,
    pub is_folder: bool,
    pub reason: LeftOutReason,
    pub likely_secret: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOutReason {
    Ignored,
    /// A FIFO, socket or device, or a link that cannot be made here.
    Special,
    Unreadable,
    /// An S3 key that cannot be a file's path.
    UnusableName,
    /// What a `.git` is, under another name: a bare repository, for one.
    GitFolder,
}

impl fmt::Display for LeftOutReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ignored => "ignored",
            Self::Special => "not a regular file",
            Self::Unreadable => "could not be read",
            Self::UnusableName => "not usable as a file name",
            Self::GitFolder => "a git folder",
        })
    }
}

/// A project's ignore rules as they were at import. Paths have `/` between names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct IgnoreRules {
    /// Where the project lies in the repository around it; empty when it is the top.
    pub prefix: String,
    pub folders: Vec<IgnoreFolder>,
    /// Project paths that match a rule but were copied, because they are tracked or asked for.
    pub kept: Vec<String>,
    /// Project paths left out as [`LeftOutReason::GitFolder`]. They count as ignored, so that no
    /// hook is applied there.
    pub git_folders: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct IgnoreFolder {
    /// Relative to the top, so it starts with [`IgnoreRules::prefix`] inside the project.
    pub path: String,
    /// In `.gitignore` syntax.
    pub patterns: Vec<String>,
    /// The rules of folders above do not reach into a repository.
    pub is_repository: bool,
    pub syntax: IgnoreSyntax,
}

/// How a folder's patterns match.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum IgnoreSyntax {
    /// As search tools read a `.gitignore`, with `{a,b}`. For a folder that is in no repository.
    #[default]
    Glob,
    Git,
    /// With `core.ignoreCase`.
    GitAnyCase,
}

/// A file's content as the model last saw it. `None` forgets the path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub path: String,
    pub sha256: Option<String>,
}

/// What the window shows for a file tool. Paths are absolute sandbox paths with links resolved.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum FileToolDetails {
    Read {
        path: String,
        first_line: u64,
        lines: u64,
        total_lines: Option<u64>,
        truncated: bool,
    },
    Image {
        path: String,
        mime_type: String,
        width: u32,
        height: u32,
    },
    Binary {
        path: String,
        bytes: u64,
    },
    Write {
        path: String,
        bytes: u64,
        created: bool,
        diff: Option<TextDiff>,
    },
    Edit {
        path: String,
        blocks: u64,
        diff: Option<TextDiff>,
    },
    /// From `grep`, `find` and `ls`.
    Listing {
        path: String,
        results: u64,
        truncated: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextDiff {
    pub unified: String,
    pub added: u64,
    pub removed: u64,
    /// `unified` was cut; the counts are whole.
    pub truncated: bool,
}
