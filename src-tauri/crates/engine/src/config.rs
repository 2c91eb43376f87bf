//! Where a process keeps its data, who is asking, and the settings in force.

use std::{
    env, io,
    path::{Path, PathBuf},
};

use pidesk_local::{Library, Local, Mirrors};
use pidesk_record::{model::ModelChoice, provider::Provider, session::SessionInfo};
use pidesk_registries::Registries;
use pidesk_sandbox::Sandboxes;
use pidesk_settings::{ModelSettings, Settings};

use crate::{
    Error, Result,
    folders::create_private_folder,
    marks::Marks,
    projects::Projects,
    remembered::RememberedCommands,
    settings::{SettingsFile, Variables},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// A person is there to decide on held commands, and interrupted turns resume by themselves.
    Window,
    Cli,
    Mcp,
}

/// Not `Debug`: the environment holds keys.
pub struct Config {
    pub(crate) home: PathBuf,
    pub(crate) client: Client,
    pub(crate) variables: Variables,
    pub(crate) settings_file: SettingsFile,
    pub(crate) marks: Marks,
    pub(crate) projects: Projects,
    pub(crate) remembered: RememberedCommands,
}

impl Config {
    pub fn from_env(client: Client) -> Result<Self> {
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let home = match env::var_os("PIDESK_HOME").filter(|home| !home.is_empty()) {
            Some(home) => std::path::absolute(home).map_err(Error::io("find the data folder"))?,
            None => directories::ProjectDirs::from("", "", "PiDesk")
                .ok_or_else(|| Error::refused("there is no home folder; set PIDESK_HOME"))?
                .data_local_dir()
                .to_owned(),
        };
        Ok(Self::new(home, client, variables))
    }

    /// `variables` stands for the environment.
    pub fn new(
        home: PathBuf,
        client: Client,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Self {
        Self {
            client,
            variables: Variables(variables.into_iter().collect()),
            settings_file: SettingsFile::new(home.join("settings.toml")),
            marks: Marks { folder: home.join("unfinished") },
            projects: Projects { file: home.join("projects.json") },
            remembered: RememberedCommands { file: home.join("remembered-commands.json") },
            home,
        }
    }

    /// The data folder.
    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Makes the data folder if it is missing, for this user alone.
    pub fn create_home(&self) -> io::Result<()> {
        create_private_folder(&self.home)
    }

    pub fn log_folder(&self) -> PathBuf {
        self.home.join("logs")
    }

    pub(crate) fn sessions_folder(&self) -> PathBuf {
        self.home.join("sessions")
    }

    /// What the checkpoints of all sessions hold.
    pub(crate) fn content_folder(&self) -> PathBuf {
        self.home.join("content")
    }

    pub(crate) fn local(&self) -> Local {
        let [hub, channels] = ["HF_ENDPOINT", "CONDA_CHANNEL_ALIAS"]
            .map(|name| self.variables.get(name).map(Into::into));
        Local::new(self.home.join("local"), Mirrors { hub, channels })
    }

    /// How other processes are told who owns a session.
    pub(crate) fn process_name(&self) -> String {
        let program = match self.client {
            Client::Window => "the PiDesk window",
            Client::Cli => "pidesk-cli",
            Client::Mcp => "pidesk-cli mcp",
        };
        format!("{program} (pid {})", std::process::id())
    }

    /// Read afresh each time, so that an edit reaches a session that is already open.
    pub fn settings(&self) -> Result<Settings> {
        let mut settings = self.settings_file.read()?;
        self.variables.override_model(&mut settings.model, &self.local())?;
        self.default_built_in(&mut settings.model);
        self.variables.override_jev(&mut settings.jev)?;
        settings.jev.inherit_account(&settings.model);
        pidesk_sandbox::apply_env_overrides(&mut settings.sandbox, |name| {
            self.variables.get(name).map(Into::into)
        })?;
        Ok(settings)
    }

    /// With a session's own choices applied.
    pub(crate) fn settings_for(&self, session: SessionInfo) -> Result<Settings> {
        let mut settings = self.settings()?;
        if let Some(Ok(picked)) = session.model.map(|it| self.model_for(&settings.model, &it)) {
            settings.model = picked;
        }
        settings.sandbox.docker_host = session.engine.or(settings.sandbox.docker_host);
        settings.gate.builtin_only |= session.builtin_only;
        settings.workspace.apply(session.options);
        for (name, connector) in &mut settings.mcp {
            connector.enabled = session.connectors.get(name).copied().unwrap_or(connector.enabled);
        }
        Ok(settings)
    }

    pub(crate) fn sandboxes(&self) -> Result<Sandboxes> {
        Ok(Sandboxes::new(self.settings()?.sandbox, &self.home))
    }

    /// The person's mirrors, proxy and logins, with those that the project's folder has.
    pub(crate) fn registries(&self, project: Option<&str>) -> Result<Registries> {
        let (var, ca_file) = (
            |name: &str| self.variables.get(name).map(Into::into),
            self.settings()?.sandbox.build_ca_file,
        );
        let read = Registries::read(var, project.map(Path::new), ca_file.as_deref());
        read.map_err(|error| Error::refused(error.to_string()))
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
        match differs
            .into_iter()
            .find(|(name, differs)| *differs && self.variables.get(name).is_some())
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
            choice.provider != Provider::Local && self.variables.get("PI_BASE_URL").is_some();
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
}

#[cfg(test)]
mod tests;
