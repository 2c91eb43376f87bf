//! What the model is told about each tool.

use serde_json::{Value, json};

use super::FileTool;

impl FileTool {
    pub fn description(self) -> &'static str {
        match self {
            Self::Read => {
                "Read a text file or an image (PNG, JPEG, GIF, WebP, BMP). Text stops at 2000 \
                 lines or 50KB; use offset and limit to page through the rest."
            }
            Self::Write => {
                "Create a file or replace its whole content. Missing folders are created. To \
                 change part of a file, use edit."
            }
            Self::Edit => {
                "Replace exact text in one file. Each oldText must occur once in the file as it \
                 is before the call, and edits must not overlap. Put all changes to a file in \
                 one call, and keep each oldText short."
            }
            Self::Grep => {
                "Search file contents. Gives path:line: text, with paths relative to the \
                 searched folder. Skips .git, links, binary files and what .gitignore ignores. Stops at \
                 100 matches or 50KB; lines are cut at 500 characters."
            }
            Self::Find => {
                "Find files and folders by glob. Gives paths relative to the searched folder. \
                 Skips .git and what .gitignore ignores. Stops at 1000 results or 50KB."
            }
            Self::Ls => {
                "List one folder, dotfiles included. Folders end in /. Stops at 500 entries or \
                 50KB."
            }
        }
    }

    /// The JSON Schema of the arguments.
    pub fn schema(self) -> Value {
        let file = field("string", "The file: absolute, or relative to the working directory");
        let folder = field("string", "The folder (default: the working directory)");
        let (required, properties): (&[&str], _) = match self {
            Self::Read => (
                &["path"],
                json!({
                    "path": file,
                    "offset": field("number", "The first line to read, counted from 1"),
                    "limit": field("number", "The most lines to read"),
                }),
            ),
            Self::Write => (
                &["path", "content"],
                json!({"path": file, "content": field("string", "The file's whole new content")}),
            ),
            Self::Edit => (
                &["path", "edits"],
                json!({
                    "path": file,
                    "edits": {
                        "type": "array",
                        "description": "One or more replacements",
                        "items": {
                            "type": "object",
                            "properties": {
                                "oldText": field("string", "Exact text that occurs once"),
                                "newText": field("string", "What replaces it"),
                            },
                            "required": ["oldText", "newText"],
                        },
                    },
                }),
            ),
            Self::Grep => (
                &["pattern"],
                json!({
                    "pattern": field("string", "A regular expression, in ripgrep's syntax"),
                    "path": field("string", "A folder or file (default: the working directory)"),
                    "glob": field("string", "Only files that match, such as *.rs or src/**/*.py"),
                    "ignoreCase": field("boolean", "Ignore letter case (default: false)"),
                    "literal": field("boolean", "Take the pattern as plain text (default: false)"),
                    "context": field("number", "Lines to show around each match (default: 0)"),
                    "limit": field("number", "The most matches (default: 100)"),
                }),
            ),
            Self::Find => (
                &["pattern"],
                json!({
                    "pattern": field("string", "A glob, such as *.csv or src/**/test_*.py"),
                    "path": folder,
                    "limit": field("number", "The most results (default: 1000)"),
                }),
            ),
            Self::Ls => (
                &[],
                json!({"path": folder, "limit": field("number", "The most entries (default: 500)")}),
            ),
        };
        json!({"type": "object", "properties": properties, "required": required})
    }
}

fn field(json_type: &str, description: &str) -> Value {
    json!({"type": json_type, "description": description})
}
