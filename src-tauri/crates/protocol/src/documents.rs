//! The kinds of document, and their parts.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DocumentKind {
    Pdf,
    Word,
    Slides,
    Workbook,
    Mail,
}

impl DocumentKind {
    pub fn named(path: &str) -> Option<Self> {
        Some(match extension(path).as_str() {
            "pdf" => Self::Pdf,
            "docx" | "docm" | "doc" => Self::Word,
            "pptx" | "pptm" | "ppt" => Self::Slides,
            "xlsx" | "xlsm" | "xls" | "ods" => Self::Workbook,
            "eml" => Self::Mail,
            _ => return None,
        })
    }
}

/// In lower case, and empty if there is none.
pub fn extension(path: &str) -> String {
    path.rsplit_once('.').map(|(_, end)| end.to_lowercase()).unwrap_or_default()
}

/// Whether the data environment is of use for a file of this name.
pub fn is_for_analysts(path: &str) -> bool {
    DocumentKind::named(path).is_some()
        || ["csv", "tsv", "parquet"].contains(&extension(path).as_str())
}

pub fn is_picture(path: &str) -> bool {
    ["png", "jpg", "jpeg", "gif", "webp", "bmp"].contains(&extension(path).as_str())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Page,
    Slide,
    Sheet,
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Page => "page",
            Self::Slide => "slide",
            Self::Sheet => "sheet",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// From 1.
    Number(u32),
    /// A sheet, or a heading in a Word file.
    Named(String),
}

impl Part {
    /// For a document whose parts have no names.
    pub fn number(&self) -> u32 {
        match self {
            Self::Number(number) => *number,
            Self::Named(name) => name.parse().unwrap_or(1),
        }
    }
}
