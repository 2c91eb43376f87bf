//! A server's settings, with the values that they only name.

use std::{
    collections::{BTreeMap, HashMap},
    sync::LazyLock,
};

use pidesk_settings::{ConnectorSettings, Source};
use regex::Regex;
use reqwest::header::{HeaderName, HeaderValue};
use secrecy::ExposeSecret;
use url::Url;

use crate::{
    Fault, Vault,
    secret_parts::{in_arguments, in_url, in_value},
    secrets::Secrets,
    vault::Slot,
};

/// What a program needs in order to run at all. None of it is a secret.
#[cfg(unix)]
const BASIC_VARIABLES: &[&str] = &["HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TMPDIR", "USER"];
#[cfg(windows)]
const BASIC_VARIABLES: &[&str] = &[
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATH",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
];

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}").expect("a valid pattern"));

/// Not `Debug`: it holds secrets.
pub(crate) enum Launch {
    Program(Program),
    Web { url: Url, headers: HashMap<HeaderName, HeaderValue> },
}

pub(crate) struct Program {
    pub command: String,
    pub args: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

/// Finds the values of one server, and tells `secrets` of each.
pub(crate) struct Values<'a> {
    pub server: &'a str,
    pub settings: &'a ConnectorSettings,
    pub vault: &'a dyn Vault,
    pub secrets: &'a Secrets,
}

impl Values<'_> {
    pub async fn launch(&self) -> Result<Launch, Fault> {
        let mut named = BTreeMap::new();
        for (name, source) in &self.settings.env {
            named.insert(name.clone(), self.value(name, Slot::Variable(name), source).await?);
        }
        if self.settings.is_program() {
            let args = self.settings.args.iter().map(|arg| self.expand(arg, &named));
            let args: Vec<_> = args.collect::<Result<_, _>>()?;
            self.secrets.learn("an argument", &in_arguments(&args).concat());
            let command = self.expand(&self.settings.command, &named)?;
            let mut variables = basic_variables();
            variables.extend(named);
            return Ok(Launch::Program(Program { command, args, variables }));
        }
        let url = self.expand(&self.settings.url, &named)?;
        self.secrets.learn("a part of its url", &in_url(&url));
        let url = Url::parse(&url)
            .map_err(|error| Fault::of(format!("its url cannot be read: {error}")))?;
        let mut headers = HashMap::new();
        for (name, source) in &self.settings.headers {
            let value = self.value(name, Slot::Header(name), source).await?;
            let mut value = pidesk_http::header_value(&format!("header {name}"), value.trim())
                .map_err(Fault::of)?;
            value.set_sensitive(true);
            headers.insert(name.parse().map_err(Fault::of)?, value);
        }
        Ok(Launch::Web { url, headers })
    }

    /// Goes on past a value that cannot be had.
    pub async fn learn_all(&self) {
        let ConnectorSettings { env, headers, args, url, .. } = self.settings;
        let variables = env.iter().map(|(name, source)| (name, Slot::Variable(name), source));
        let all: Vec<_> = variables
            .chain(headers.iter().map(|(name, source)| (name, Slot::Header(name), source)))
            .collect();
        for (name, slot, source) in all {
            let _ = self.value(name, slot, source).await;
        }
        self.secrets.learn("an argument", &in_arguments(args).concat());
        self.secrets.learn("a part of its url", &in_url(url));
    }

    async fn value(&self, name: &str, slot: Slot<'_>, source: &Source) -> Result<String, Fault> {
        let value = match source {
            Source::Variable { scheme, name } => format!("{scheme}{}", self.variable(name)?),
            Source::Keyring => {
                let saved = self.vault.read(&slot.account(self.server, self.settings)).await;
                let cause = match saved {
                    Ok(Some(value)) => Ok(value.expose_secret().to_owned()),
                    Ok(None) => Err("enter it in Settings, or name a variable".to_owned()),
                    Err(cause) => Err(cause),
                };
                cause
                    .map_err(|cause| Fault::of(format!("its {name} has no saved value: {cause}")))?
            }
        };
        self.secrets.learn(name, &in_value(name, &value));
        Ok(value)
    }

    fn variable(&self, name: &str) -> Result<String, Fault> {
        let value = self.vault.variable(name).map_err(Fault::Failed)?;
        let value = value
            .ok_or_else(|| Fault::of(format!("it names the variable {name}, which is not set")))?;
        self.secrets.learn(name, &in_value(name, &value));
        Ok(value)
    }

    /// Puts in each `${NAME}`: one of the server's own variables, or else one of PiDesk's.
    fn expand(&self, text: &str, named: &BTreeMap<String, String>) -> Result<String, Fault> {
        let (mut expanded, mut done) = (String::new(), 0);
        for found in REFERENCE.captures_iter(text) {
            let (whole, name) = (found.get_match(), &found[1]);
            expanded += &text[done..whole.start()];
            expanded += &named.get(name).cloned().map_or_else(|| self.variable(name), Ok)?;
            done = whole.end();
        }
        Ok(expanded + &text[done..])
    }
}

fn basic_variables() -> BTreeMap<String, String> {
    let set = BASIC_VARIABLES
        .iter()
        .filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?)));
    let mut variables: BTreeMap<_, _> = set.collect();
    if cfg!(unix) {
        // An app that the desktop starts has a PATH without the places where `npx` and `uvx` usually are.
        let own = variables.get("HOME").map(|home| format!("{home}/.local/bin"));
        let usual = ["/opt/homebrew/bin", "/usr/local/bin"].map(String::from);
        let folders: Vec<_> =
            variables.remove("PATH").into_iter().chain(usual).chain(own).collect();
        variables.insert("PATH".into(), folders.join(":"));
    }
    variables
}
