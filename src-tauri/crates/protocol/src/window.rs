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
    Storage,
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

impl Action {
    /// Each is pressed with Command on macOS, and with Ctrl elsewhere.
    const SHORTCUTS: [(Self, &str); 18] = [
        (Self::Settings, ","),
        (Self::NewSession, "N"),
        (Self::NewEphemeralSession, "Shift+N"),
        (Self::OpenProject, "O"),
        (Self::Attach, "Shift+O"),
        (Self::ImportSession, "Shift+I"),
        (Self::Export, "E"),
        (Self::Find, "F"),
        (Self::Search, "K"),
        (Self::FocusComposer, "L"),
        (Self::Review, "R"),
        (Self::ShowChanges, "1"),
        (Self::ShowFiles, "2"),
        (Self::ShowBoard, "3"),
        (Self::ToggleSidebar, "B"),
        (Self::TogglePanel, "Shift+B"),
        (Self::Stop, "."),
        (Self::GateLog, "G"),
    ];

    pub fn shortcut(self) -> Option<&'static str> {
        Self::SHORTCUTS.iter().find(|(action, _)| *action == self).map(|(_, keys)| *keys)
    }

    /// `key` is the character, and `code` the key's place, for layouts that have no Latin letters.
    pub fn for_key(key: &str, code: &str, with_shift: bool) -> Option<Self> {
        let place = code.strip_prefix("Key").or(code.strip_prefix("Digit"));
        let key = match code {
            _ if key.is_ascii() && !code.starts_with("Digit") => key.to_ascii_uppercase(),
            "Period" => ".".to_owned(),
            "Comma" => ",".to_owned(),
            _ => place?.to_owned(),
        };
        // Some layouts need Shift for a digit or a full stop.
        let is_shifted = with_shift && key.starts_with(|it: char| it.is_ascii_alphabetic());
        let keys = if is_shifted { format!("Shift+{key}") } else { key };
        Self::SHORTCUTS.iter().find(|(_, known)| *known == keys).map(|(action, _)| *action)
    }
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
    use super::{Action, is_web_link};

    #[test]
    fn a_shortcut_is_found_on_any_layout() {
        assert_eq!(Action::for_key("n", "KeyN", false), Some(Action::NewSession));
        assert_eq!(Action::for_key("Т", "KeyN", true), Some(Action::NewEphemeralSession));
        assert_eq!(Action::for_key(".", "Comma", true), Some(Action::Stop));
        assert_eq!(Action::for_key("&", "Digit1", false), Some(Action::ShowChanges));
        assert_eq!(Action::for_key("c", "KeyC", false), None);
    }

    #[test]
    fn only_web_links_may_be_opened() {
        assert!(is_web_link("HTTPS://example.com/a"));
        for link in ["file:///etc/passwd", "javascript:f('http://')", "vscode://x", "/bin/sh", ""] {
            assert!(!is_web_link(link), "{link}");
        }
    }
}
