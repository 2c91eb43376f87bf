//! `settings.toml`, and the environment variables that win over it.

use std::{fs, io, path::PathBuf};

use pidesk_local::Library;
use pidesk_protocol::{
    gate::RiskClass,
    jev::{JevRoute, JevSettings},
    model::ModelSettings,
    offers::ModelChoice,
    provider::Provider,
    settings::Settings,
};

use crate::{Config, Error, Result, files::replace_file, settings_file};

const VARIABLES: &[&str] = &[
    "PI_PROVIDER",
    "PI_MODEL",
    "PI_BASE_URL",
    "PI_API_KEY",
    "TYPESAFE_API_KEY",
    "TYPESAFE_BASE_URL",
    "TYPESAFE_DEFAULT_MODEL",
    "CLOUDFLARE_ACCOUNT_ID",
    "CLOUDFLARE_API_TOKEN",
    "CLOUDFLARE_GATEWAY_ID",
    "JEV_GATEWAY_URL",
    "JEV_GATEWAY_TOKEN",
    "PIDESK_JEV_ROUTE",
    "DOCKER_HOST",
    "PIDESK_IMAGE",
    "PIDESK_BUILD_NETWORK",
    "PIDESK_BUILD_CA_FILE",
];

impl Config {
    fn settings_file(&self) -> PathBuf {
        self.home.join("settings.toml")
    }

    /// Empty if there is no file.
    fn settings_text(&self) -> Result<String> {
        let path = self.settings_file();
        match fs::read_to_string(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            read => read.map_err(Error::io(format!("read {}", path.display()))),
        }
    }

    pub(crate) fn saved_settings(&self) -> Result<Settings> {
        let (path, text) = (self.settings_file(), self.settings_text()?);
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

    pub(crate) fn save_settings(&self, settings: &Settings) -> Result<()> {
        validate(settings).map_err(Error::Refused)?;
        let text =
            settings_file::rewritten(&self.settings_text()?, &self.saved_settings()?, settings)
                .map_err(Error::Refused)?;
        self.create_home().map_err(Error::io("create the data folder"))?;
        replace_file(&self.settings_file(), |file| {
            io::Write::write_all(file, text.as_bytes()).map_err(Error::io("save the settings"))
        })
    }

    /// Read afresh each time, so that an edit reaches a session that is already open.
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = self.saved_settings()?;
        self.override_model(&mut settings.model)?;
        self.override_jev(&mut settings.jev)?;
        settings.jev.inherit_account(&settings.model);
        pidesk_sandbox::apply_env_overrides(&mut settings.sandbox, |name| {
            self.variable(name).map(Into::into)
        });
        Ok(settings)
    }

    /// The settings for a model that was picked by hand, unless the environment names another.
    pub(crate) fn model_for(
        &self,
        in_force: &ModelSettings,
        choice: &ModelChoice,
    ) -> Result<ModelSettings> {
        let is_there = in_force.reaches(choice);
        let differs = [
            ("PI_MODEL", !is_there || in_force.model_id() != choice.model),
            ("PI_PROVIDER", !is_there),
        ];
        match differs.into_iter().find(|(name, differs)| *differs && self.variable(name).is_some())
        {
            Some((name, _)) => Err(Error::refused(format!(
                "{name} is set in the environment, which wins over a model that is picked here"
            ))),
            None => Ok(in_force.for_choice(choice)),
        }
    }

    /// `PI_BASE_URL` goes with whichever provider is saved, and would take that provider's key along.
    pub(crate) fn check_not_redirected(&self, choice: &ModelChoice) -> Result<()> {
        let has_address =
            choice.provider != Provider::Local && self.variable("PI_BASE_URL").is_some();
        if has_address && !self.settings()?.model.reaches(choice) {
            return Err(Error::refused(
                "PI_BASE_URL is set in the environment and names another server; unset it first",
            ));
        }
        Ok(())
    }

    /// Names the built-in model where none is named: the best that is downloaded, or that could be.
    pub(crate) fn default_built_in(&self, model: &mut ModelSettings) {
        if model.provider == Some(Provider::Local) && model.model.trim().is_empty() {
            model.model =
                self.local().library.downloaded().unwrap_or_else(Library::recommended).into();
        }
    }

    pub(crate) fn overriding_variables(&self) -> Vec<String> {
        VARIABLES
            .iter()
            .filter(|name| self.variable(name).is_some())
            .map(|&name| name.to_owned())
            .collect()
    }

    fn override_model(&self, model: &mut ModelSettings) -> Result<()> {
        let named = self.parsed::<Provider>("PI_PROVIDER")?;
        if named.is_some() && model.provider.is_some() && named != model.provider {
            // The saved model, address and prices belong to the other provider.
            *model = model.for_provider(named);
        }
        let has_cloudflare =
            self.variable("CLOUDFLARE_ACCOUNT_ID").and(self.variable("CLOUDFLARE_API_TOKEN"));
        model.provider = named
            .or(model.provider)
            .or(self.variable("PI_BASE_URL").map(|_| Provider::OpenaiCompatible))
            .or(self
                .variable("PI_MODEL")
                .filter(|it| it.ends_with(".gguf"))
                .map(|_| Provider::Local))
            .or(has_cloudflare.map(|_| Provider::Cloudflare))
            .or_else(|| self.local().library.downloaded().map(|_| Provider::Local));
        self.override_text("PI_MODEL", &mut model.model);
        self.default_built_in(model);
        self.override_text("PI_BASE_URL", &mut model.base_url);
        self.override_text("CLOUDFLARE_ACCOUNT_ID", &mut model.cloudflare_account_id);
        self.override_text("CLOUDFLARE_GATEWAY_ID", &mut model.cloudflare_gateway_id);
        Ok(())
    }

    fn override_jev(&self, jev: &mut JevSettings) -> Result<()> {
        let named = self
            .parsed::<JevRoute>("PIDESK_JEV_ROUTE")?
            .or(self.variable("JEV_GATEWAY_URL").map(|_| JevRoute::JevGateway))
            .or(self.variable("TYPESAFE_API_KEY").map(|_| JevRoute::Typesafe));
        if named.is_some() && jev.route.is_some() && named != jev.route {
            *jev = JevSettings::default();
        }
        jev.route =
            named.or(jev.route).or(self.variable("TYPESAFE_BASE_URL").map(|_| JevRoute::Local));
        match jev.route {
            Some(JevRoute::JevGateway) => self.override_text("JEV_GATEWAY_URL", &mut jev.base_url),
            Some(JevRoute::Typesafe | JevRoute::Local) => {
                self.override_text("TYPESAFE_BASE_URL", &mut jev.base_url);
                self.override_text("TYPESAFE_DEFAULT_MODEL", &mut jev.model);
            }
            Some(JevRoute::Cloudflare) => {
                self.override_text("CLOUDFLARE_ACCOUNT_ID", &mut jev.cloudflare_account_id);
                self.override_text("CLOUDFLARE_GATEWAY_ID", &mut jev.cloudflare_gateway_id);
            }
            Some(JevRoute::Openrouter | JevRoute::Vercel) | None => {}
        }
        Ok(())
    }

    fn override_text(&self, name: &str, setting: &mut String) {
        if let Some(value) = self.variable(name) {
            value.clone_into(setting);
        }
    }

    fn parsed<T: std::str::FromStr<Err = String>>(&self, name: &str) -> Result<Option<T>> {
        let value = self.variable(name).map(str::parse).transpose();
        value.map_err(|problem| Error::refused(format!("{name}: {problem}")))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Client;

    fn settings(file: &str, variables: &[(&str, &str)]) -> Result<Settings> {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join("settings.toml"), file).unwrap();
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        Config::new(home.path().into(), Client::Cli, variables).settings()
    }

    const SAVED: &str = "[model]\nprovider = 'openai-compatible'\nmodel = 'mine'\nbase_url = 'http://127.0.0.1:1/v1'";

    #[test]
    fn another_provider_inherits_neither_address_nor_model() {
        let model = settings(SAVED, &[("PI_PROVIDER", "moonshot")]).unwrap().model;
        assert_eq!((model.model_id(), model.base_url.as_str()), ("kimi-k2.7-code", ""));
    }

    #[test]
    fn the_environment_wins_unless_it_is_empty() {
        let model =
            settings(SAVED, &[("PI_MODEL", " theirs "), ("PI_BASE_URL", "")]).unwrap().model;
        assert_eq!(
            (model.model_id(), model.base_url.as_str()),
            ("theirs", "http://127.0.0.1:1/v1")
        );
    }

    #[test]
    fn a_gguf_file_chooses_the_built_in_runner_unless_a_server_is_named() {
        let provider = |file| settings(file, &[("PI_MODEL", "a.gguf")]).unwrap().model.provider;
        assert_eq!(
            ["", SAVED].map(provider),
            [Provider::Local, Provider::OpenaiCompatible].map(Some)
        );
    }

    #[test]
    fn a_cloudflare_token_alone_does_not_turn_jev_on() {
        let both =
            settings("", &[("CLOUDFLARE_ACCOUNT_ID", "a"), ("CLOUDFLARE_API_TOKEN", "t")]).unwrap();
        assert_eq!((both.model.provider, both.jev.route), (Some(Provider::Cloudflare), None));
    }

    #[test]
    fn no_other_provider_is_saved_beneath_an_address_from_the_environment() {
        let home = tempfile::tempdir().unwrap();
        let address = [("PI_BASE_URL".into(), "http://127.0.0.1:1/v1".into())];
        let config = Config::new(home.path().into(), Client::Cli, address);
        let is_allowed = |provider| {
            config.check_not_redirected(&ModelChoice { provider, ..Default::default() }).is_ok()
        };
        assert_eq!(
            [Provider::Anthropic, Provider::OpenaiCompatible, Provider::Local].map(is_allowed),
            [false, true, true]
        );
    }

    #[test]
    fn jev_uses_the_models_cloudflare_account() {
        let file = "[model]\nprovider = 'cloudflare'\ncloudflare_account_id = 'a'\n[jev]\nroute = 'cloudflare'";
        assert_eq!(settings(file, &[]).unwrap().jev.cloudflare_account_id, "a");
        assert_eq!(
            settings(file, &[("PI_PROVIDER", "gemini")]).unwrap().jev.cloudflare_account_id,
            "a"
        );
    }

    #[test]
    fn a_header_value_in_the_file_is_refused_and_not_repeated() {
        for headers in ["['x-team: s3cret']", "{ x-team = 's3cret' }", "'x-team: s3cret'"] {
            let problem = settings(&format!("[model]\nheaders = {headers}"), &[]).unwrap_err();
            assert!(!problem.to_string().contains("s3cret"), "{problem}");
        }
    }

    #[test]
    fn a_file_from_notepad_reads_like_a_clean_one() {
        let notepad = format!("\u{feff}{}", SAVED.replace('\n', "\r\n"));
        assert_eq!(settings(&notepad, &[]).unwrap(), settings(SAVED, &[]).unwrap());
    }

    #[test]
    fn bad_settings_name_their_cause() {
        let problem = |file, variables| settings(file, variables).unwrap_err().to_string();
        assert!(
            problem("[gate.thresholds]\ndestructive = 80", &[])
                .contains("gate.thresholds.destructive is 80")
        );
        assert!(problem("[limits]\nprompt_chars = 'many'", &[]).contains("line 2"));
        for price in ["input = nan", "output = -1", "cache_read = inf", "cache_write = -0.5"] {
            let name = price.split(' ').next().unwrap();
            let said = settings(&format!("[model.prices]\n{price}"), &[]).unwrap_err().to_string();
            assert!(said.contains(&format!("model.prices.{name} is")), "{said}");
        }
        let said = problem("[model]\napi_key = 's3cret'", &[]);
        assert!(said.contains("PI_API_KEY") && !said.contains("s3cret"), "{said}");
        assert!(
            problem("", &[("PI_PROVIDER", "nobody")]).contains("PI_PROVIDER: unknown provider")
        );
    }
}
