//! A file as the window shows it, a page at a time.

use pidesk_record::entry::Seq;
use serde::{Deserialize, Serialize};

use crate::{
    documents::{Part, Unit},
    workspace::ImageData,
};

/// The encodings that are offered for text that is not UTF-8, each with what it is for.
pub const ENCODINGS: [(&str, &str); 18] = [
    ("windows-1252", "Western European"),
    ("ISO-8859-15", "Western European"),
    ("macintosh", "Western European, old Mac"),
    ("windows-1250", "Central European"),
    ("ISO-8859-2", "Central European"),
    ("windows-1257", "Baltic"),
    ("windows-1251", "Cyrillic"),
    ("KOI8-R", "Cyrillic"),
    ("windows-1253", "Greek"),
    ("windows-1254", "Turkish"),
    ("windows-1255", "Hebrew"),
    ("windows-1256", "Arabic"),
    ("windows-874", "Thai"),
    ("windows-1258", "Vietnamese"),
    ("Shift_JIS", "Japanese"),
    ("gb18030", "Simplified Chinese"),
    ("Big5", "Traditional Chinese"),
    ("EUC-KR", "Korean"),
];

/// A file, in the version that an answer spoke of or else as it is now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRef {
    /// As the shell sees it.
    pub path: String,
    /// Any entry of the answer's turn.
    pub answer: Option<Seq>,
}

impl FileRef {
    pub fn now(path: impl Into<String>) -> Self {
        Self { path: path.into(), answer: None }
    }
}

/// Where a page starts. The default is the start of the file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PreviewCursor {
    pub part: Option<Part>,
    /// Opaque: take it from [`Preview::next`].
    pub position: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preview {
    pub path: String,
    pub bytes: u64,
    pub content: PreviewContent,
    pub next: Option<PreviewCursor>,
    /// Among the pages of a PDF, or the slides.
    pub place: Option<Place>,
    pub decoding: Decoding,
    pub notes: Vec<String>,
    /// It is the copy that an answer keeps.
    pub is_kept: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub unit: Unit,
    pub number: u32,
    pub count: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decoding {
    #[default]
    Plain,
    /// And the person has not said what it is.
    NotUtf8,
    Chosen(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum PreviewContent {
    Text {
        text: String,
    },
    Markdown {
        text: String,
    },
    Image {
        image: ImageData,
    },
    Page {
        image: ImageData,
        text: String,
    },
    /// The first row of the first page is the file's first row.
    Table {
        rows: Vec<Vec<String>>,
    },
    Sheet(SheetView),
    Binary,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SheetView {
    pub tabs: Vec<Label>,
    /// Among the tabs.
    pub tab: usize,
    pub columns: Vec<Label>,
    pub rows: Vec<(Label, Vec<CellView>)>,
}

/// The name of a sheet, a column or a row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub name: String,
    pub is_hidden: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellView {
    pub shown: String,
    /// Given where it differs from what is shown.
    pub value: Option<String>,
    pub formula: Option<String>,
    pub is_number: bool,
    /// How many of the rows and columns on show it spans: none, if another cell spans it.
    pub span: (usize, usize),
}
