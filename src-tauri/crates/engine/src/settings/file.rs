//! Reading, checking and saving `settings.toml`.

use std::{fs, io, path::PathBuf};

use parking_lot::Mutex;
use pidesk_record::gate::RiskClass;
use pidesk_settings::Settings;

use super::rewrite::rewritten;
use crate::{Error, Result, drafts::replace_file, folders::create_private_folder};

pub(crate) struct SettingsFile {
    path: PathBuf,
    /// The text as last read, and what it says. Every step asks.
    parsed: Mutex<Option<(String, Settings)>>,
}

impl SettingsFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, parsed: Mutex::default() }
    }

    /// Empty if there is no file.
    fn text(&self) -> Result<String> {
        let path = &self.path;
        match fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            read => read.map_err(Error::io(format!("read {}", path.display()))),
        }
    }

    pub fn read(&self) -> Result<Settings> {
        let (path, text) = (&self.path, self.text()?);
        if let Some((_, settings)) = self.parsed.lock().as_ref().filter(|(known, _)| *known == text)
        {
            return Ok(settings.clone());
        }
        let in_file = |problem: String| Error::refused(format!("{}: {problem}", path.display()));
        let settings = parse(&text).map_err(in_file)?;
        validate(&settings).map_err(in_file)?;
        *self.parsed.lock() = Some((text, settings.clone()));
        Ok(settings)
    }

    pub fn save(&self, settings: &Settings) -> Result<()> {
        validate(settings).map_err(Error::Refused)?;
        let text = rewritten(&self.text()?, &self.read()?, settings).map_err(Error::Refused)?;
        self.path
            .parent()
            .map_or(Ok(()), create_private_folder)
            .map_err(Error::io("create the data folder"))?;
        replace_file(&self.path, |file| {
            io::Write::write_all(file, text.as_bytes()).map_err(Error::io("save the settings"))
        })
    }
}

/// A misspelt budget or rule would otherwise protect nothing, and say nothing.
fn parse(text: &str) -> std::result::Result<Settings, String> {
    let mut unknown = None;
    let settings = toml::Deserializer::parse(text)
        .and_then(|file| serde_ignored::deserialize(file, |key| unknown = Some(key.to_string())))
        .map_err(|error| {
            // The line itself is not quoted, as someone may have typed a secret into it.
            let before = error.span().and_then(|span| text.get(..span.start));
            let line = before.map(|before| format!("line {}: ", before.split('\n').count()));
            format!("{}{}", line.unwrap_or_default(), error.message())
        })?;
    match unknown {
        None => Ok(settings),
        Some(key) if key.ends_with("key") => Err(format!(
            "{key} is not a setting. A key is a secret: enter it in Settings, or use a variable such as PI_API_KEY"
        )),
        Some(key) => Err(format!("{key} is not a setting; check its spelling")),
    }
}

fn validate(settings: &Settings) -> std::result::Result<(), String> {
    for class in RiskClass::ALL {
        let threshold = settings.gate.thresholds.of(class);
        if !(threshold > 0.0 && threshold <= 1.0) {
            return Err(format!(
                "gate.thresholds.{class} is {threshold}; use a probability above 0 and up to 1, such as 0.8"
            ));
        }
    }
    let is_name = |name: &String| {
        !name.is_empty()
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    if !settings.model.headers.iter().all(is_name) {
        return Err("model.headers holds names alone, such as \"anthropic-workspace-id\". A value is a secret: enter it in Settings, or set PI_HEADER_NAME".into());
    }
    settings.mcp.iter().try_for_each(|(name, connector)| connector.check(name))?;
    let limits = &settings.limits;
    let counts = [
        ("prompt_chars", limits.prompt_chars as u64),
        ("output_chars", limits.output_chars as u64),
        ("command_seconds", limits.command_seconds),
        ("command_max_seconds", limits.command_max_seconds),
        ("project_command_seconds", limits.project_command_seconds),
        ("project_command_max_seconds", limits.project_command_max_seconds),
    ];
    if let Some((name, _)) = counts.iter().find(|(_, count)| *count == 0) {
        return Err(format!("limits.{name} must be at least 1"));
    }
    let cpus = settings.sandbox.cpus;
    if !cpus.is_finite() {
        return Err(format!("sandbox.cpus is {cpus}, which is not a number of CPUs"));
    }
    let prices = settings.model.prices.unwrap_or_default();
    let amounts = [
        ("limits.session_cost_usd", limits.session_cost_usd),
        ("model.prices.input", Some(prices.input)),
        ("model.prices.output", Some(prices.output)),
        ("model.prices.cache_read", prices.cache_read),
        ("model.prices.cache_write", prices.cache_write),
    ];
    amounts.into_iter().try_for_each(|(name, amount)| match amount {
        Some(usd) if !(usd.is_finite() && usd >= 0.0) => {
            Err(format!("{name} is {usd}, which is not an amount"))
        }
        _ => Ok(()),
    })
}
