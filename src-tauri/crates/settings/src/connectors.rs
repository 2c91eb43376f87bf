//! `[mcp.NAME]`: the person's own MCP servers.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

const MAX_NAME_CHARS: usize = 64;
const DEFAULT_TIMEOUT_SECONDS: u64 = 120;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConnectorSettings {
    /// A program to start on this computer. A server has this or `url`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub command: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub url: String,
    /// The tools that are called without asking, by the server's own names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    /// In a session that has made no choice of its own.
    #[serde(skip_serializing_if = "Clone::clone")]
    pub enabled: bool,
    /// For one call.
    #[serde(skip_serializing_if = "is_default_timeout")]
    pub timeout_seconds: u64,
    /// The program's variables, which `args` and `url` can also use as `${NAME}`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, Source>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, Source>,
}

fn is_default_timeout(seconds: &u64) -> bool {
    *seconds == DEFAULT_TIMEOUT_SECONDS
}

impl Default for ConnectorSettings {
    fn default() -> Self {
        let (command, args, url, allow, env, headers) = Default::default();
        let timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
        Self { command, args, url, allow, enabled: true, timeout_seconds, env, headers }
    }
}

impl ConnectorSettings {
    pub fn is_program(&self) -> bool {
        !self.command.is_empty()
    }

    /// The command, or the origin of the address. Arguments, a path or a query could hold a secret.
    pub fn place(&self) -> &str {
        if self.is_program() {
            return &self.command;
        }
        let host = self.url.find("://").map_or(0, |at| at + "://".len());
        let end =
            self.url[host..].find(['/', '?', '#', '\\']).map_or(self.url.len(), |at| host + at);
        &self.url[..end]
    }

    pub fn allows(&self, tool: &str) -> bool {
        self.allow.iter().any(|allowed| allowed == tool)
    }

    /// No value is quoted, since a secret may have been typed in the wrong place.
    pub fn check(&self, name: &str) -> Result<(), String> {
        let is_header = |name: &String| {
            !name.is_empty()
                && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
        };
        let is_web = ["http://", "https://"].iter().any(|start| self.url.starts_with(start));
        let problem = match () {
            _ if !(1..=MAX_NAME_CHARS).contains(&name.trim().chars().count())
                || name.contains(char::is_control) =>
            {
                return Err(format!(
                    "a connector's name has 1 to {MAX_NAME_CHARS} characters, on one line"
                ));
            }
            _ if self.command.is_empty() == self.url.is_empty() => {
                "needs either a command or a url"
            }
            _ if self.is_program() && !self.headers.is_empty() => {
                "has headers, which go with a url"
            }
            _ if !self.is_program() && !self.args.is_empty() => "has args, which go with a command",
            _ if !self.is_program() && !is_web => {
                "needs a url that starts with http:// or https://"
            }
            _ if !self.is_program() && self.place().contains(['@', '$']) => {
                "has a login or a variable in its url's host. Write the host out, and give a secret as a header"
            }
            _ if !self.env.keys().all(|name| is_variable(name)) => {
                "has a variable whose name is not letters, digits and _"
            }
            _ if !self.headers.keys().all(is_header) => {
                "has a header whose name is not letters, digits and -"
            }
            _ if self.timeout_seconds == 0 => "needs a timeout_seconds of at least 1",
            _ => return Ok(()),
        };
        Err(format!("mcp.{name} {problem}"))
    }
}

/// Where the value of a header or of a server's variable is. The value itself cannot be written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Source {
    Keyring,
    /// One of PiDesk's own environment, after a word such as `Bearer ` or after nothing.
    Variable {
        scheme: String,
        name: String,
    },
}

impl TryFrom<String> for Source {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const SCHEMES: [&str; 4] = ["", "bearer ", "basic ", "token "];
        if text == "keyring" {
            return Ok(Self::Keyring);
        }
        let named = text.strip_suffix('}').and_then(|text| text.split_once("${"));
        match named {
            Some((scheme, name))
                if SCHEMES.contains(&&*scheme.to_lowercase()) && is_variable(name) =>
            {
                Ok(Self::Variable { scheme: scheme.into(), name: name.into() })
            }
            _ => Err(
                "a connector's value is not written in this file. Name a variable, as \"${NAME}\" or \
                \"Bearer ${NAME}\", or write \"keyring\" and enter the value in Settings",
            ),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Keyring => f.write_str("keyring"),
            Self::Variable { scheme, name } => write!(f, "{scheme}${{{name}}}"),
        }
    }
}

impl From<Source> for String {
    fn from(source: Source) -> Self {
        source.to_string()
    }
}

fn is_variable(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
