//! What the person gives a session. Whether it is a prompt or a command is settled where it enters.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// Text for the model, whatever it starts with. `/name` stands for a template or a skill.
    Prompt(String),
    /// The model is told of the command and its output, unless it is `private`.
    Command { command: String, private: bool },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ImageSource {
    File(PathBuf),
    Base64(String),
}

impl Input {
    /// Only for what the person typed: `!` or `!!` as the very first characters make a command.
    pub fn from_typed(text: &str) -> Self {
        let Some(rest) = text.strip_prefix('!') else { return Self::Prompt(text.to_owned()) };
        let private = rest.strip_prefix('!');
        Self::Command {
            command: private.unwrap_or(rest).trim().to_owned(),
            private: private.is_some(),
        }
    }

    /// What to type for this input. A space keeps a `!` of its own from changing what it is.
    pub fn to_typed(&self) -> String {
        let (mark, text) = match self {
            Self::Prompt(text) => ("", text),
            Self::Command { command, private: false } => ("!", command),
            Self::Command { command, private: true } => ("!!", command),
        };
        format!("{mark}{}{text}", if text.starts_with('!') { " " } else { "" })
    }

    pub fn is_command(&self) -> bool {
        matches!(self, Self::Command { .. })
    }
}

#[cfg(test)]
mod tests {
    use super::Input;

    #[test]
    fn what_is_handed_back_keeps_its_kind() {
        for text in ["ls", "!important", "!!twice", "! grep -q a b"] {
            let prompt = Input::from_typed(&Input::Prompt(text.into()).to_typed());
            assert!(matches!(prompt, Input::Prompt(again) if again.trim() == text));
            for private in [false, true] {
                let command = Input::Command { command: text.into(), private };
                assert_eq!(Input::from_typed(&command.to_typed()), command);
            }
        }
    }
}
