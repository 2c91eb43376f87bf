//! What the window's contents and its native frame say to each other, besides the engine's API.

use serde::{Deserialize, Serialize};

use crate::api::Event;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Notice {
    Engine(Event),
    /// Engine events were lost, so anything may have changed.
    Lagged,
    Menu(Action),
    /// Whether files are being dragged over the window.
    Dragging(bool),
    Dropped {
        files: Vec<String>,
        folders: Vec<String>,
    },
}

/// Something that the menu, a shortcut or a button asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    NewSession,
    NewEphemeralSession,
    OpenProject,
    Attach,
    Mount,
    ImportSession,
    Export,
    Settings,
    Setup,
    Search,
    FocusComposer,
    Stop,
    Environment,
    GateLog,
    Ledger,
    Find,
    Review,
    ShowChanges,
    ShowFiles,
    ShowBoard,
    ToggleSidebar,
    TogglePanel,
}

/// One of the system's file dialogs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Picker {
    File,
    Files,
    Folder,
    Save { name: String },
}

/// Whether a link may be handed to the system. Any other scheme could start a program.
pub fn is_web_link(link: &str) -> bool {
    link.split_once("://").is_some_and(|(scheme, _)| {
        ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web))
    })
}

#[cfg(test)]
mod tests {
    use super::is_web_link;

    #[test]
    fn only_web_links_may_be_opened() {
        assert!(is_web_link("HTTPS://example.com/a"));
        for link in ["file:///etc/passwd", "javascript:f('http://')", "vscode://x", "/bin/sh", ""] {
            assert!(!is_web_link(link), "{link}");
        }
    }
}
