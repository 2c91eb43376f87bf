//! What works on this machine, what does not, and what to do about it.

use pidesk_jev::JevClient;
use pidesk_local::Progress;
use pidesk_protocol::{
    jev::JevSettings,
    sandbox::Environment,
    settings::{Check, Diagnosis, Health, Part, Settings, SettingsView, TypedKey, TypedSecrets},
};
use pidesk_sandbox::Docker;

use crate::{Desk, Error, Result, keys::keyring_problem, models::throttled};

impl Desk {
    /// Like [`Self::diagnose`], and a model that is set up has to make a tool round trip.
    pub async fn diagnose_with_trial(&self, progress: Progress<'_>) -> Result<Diagnosis> {
        let (mut diagnosis, settings) = (self.diagnose().await?, self.config().settings()?);
        let is_set_up = |it: &&mut Check| it.part == Part::Model && it.health == Health::Ready;
        if let Some(model) = diagnosis.checks.iter_mut().find(is_set_up) {
            let (models, progress) = (&self.0.services.models, throttled(progress));
            match models.test(&settings.model, TypedSecrets::default(), &progress).await {
                Ok(_) => model.detail += ": it called a tool and answered",
                Err(error) => *model = check(Part::Model, Health::Missing, error.to_string(), None),
            }
        }
        Ok(diagnosis)
    }

    /// Contacts Docker and the keyring, but no provider.
    pub async fn diagnose(&self) -> Result<Diagnosis> {
        let settings = self.config().settings()?;
        let (docker, model, jev, keyring) = tokio::join!(
            check_docker(&settings),
            self.check_model(&settings),
            self.check_jev(&settings),
            keyring_problem()
        );
        let keyring = match keyring {
            None => check(Part::Keyring, Health::Ready, "Keys are kept in the OS keyring.", None),
            Some(problem) => check(Part::Keyring, Health::Optional, problem, None),
        };
        Ok(Diagnosis {
            model_configured: model.health == Health::Ready,
            jev_configured: jev.health == Health::Ready,
            checks: docker.into_iter().chain([model, jev, keyring]).collect(),
        })
    }

    async fn check_model(&self, settings: &Settings) -> Check {
        let model = &settings.model;
        match self.0.services.models.check(model).await {
            Ok(()) => {
                let provider = model.provider.unwrap_or_default().label();
                check(
                    Part::Model,
                    Health::Ready,
                    format!("{} ({provider})", model.model_id()),
                    None,
                )
            }
            Err(error) => {
                let detail =
                    if let Error::NoModel(cause) = error { cause } else { error.to_string() };
                check(
                    Part::Model,
                    Health::Missing,
                    detail,
                    Some("Commands after ! work without one."),
                )
            }
        }
    }

    async fn check_jev(&self, settings: &Settings) -> Check {
        match self.0.services.jev(&settings.jev).await {
            Ok(Some(client)) => {
                let route = settings.jev.route.map(|route| route.label()).unwrap_or_default();
                check(Part::Jev, Health::Ready, format!("{} on {route}", client.model()), None)
            }
            Ok(None) => {
                let next =
                    "For a second judge, choose a Jev route in Settings or set TYPESAFE_API_KEY.";
                check(
                    Part::Jev,
                    Health::Optional,
                    "The built-in rules judge commands alone.",
                    Some(next),
                )
            }
            Err(error) => check(
                Part::Jev,
                Health::Missing,
                error.to_string(),
                Some("Commands are held until this is mended or Jev is turned off."),
            ),
        }
    }

    pub(crate) async fn settings_view(&self) -> Result<SettingsView> {
        let (config, services) = (self.config(), &self.0.services);
        let effective = config.settings()?;
        Ok(SettingsView {
            saved: config.saved_settings()?,
            overridden_by: config.overriding_variables(),
            model_configured: services.models.check(&effective.model).await.is_ok(),
            jev_configured: matches!(services.jev(&effective.jev).await, Ok(Some(_))),
            data_folder: config.home.display().to_string(),
            effective,
        })
    }

    /// Makes one small request, and returns the model that answered.
    pub(crate) async fn test_jev(
        &self,
        settings: &JevSettings,
        typed: Option<TypedKey>,
    ) -> Result<String> {
        let client = match typed {
            Some(key) => Some(JevClient::new(settings, Some(key.0.into()))?),
            None => self.0.services.jev(settings).await?,
        };
        let client = client.ok_or_else(|| Error::refused("no Jev route is chosen"))?;
        Ok(client.test_connection().await.result?.model)
    }
}

async fn check_docker(settings: &Settings) -> [Check; 2] {
    let docker = match Docker::probe(&settings.sandbox).await {
        Ok(docker) => docker,
        Err(error) => {
            let image = check(
                Part::Image,
                Health::Optional,
                "It can be looked for once Docker works.",
                None,
            );
            return [check(Part::Docker, Health::Missing, error.to_string(), None), image];
        }
    };
    let image = match docker.find_image(&Environment::Default).await {
        Ok(Some(image)) => check(Part::Image, Health::Ready, image.name, None),
        Ok(None) => check(
            Part::Image,
            Health::Optional,
            "Not built yet.",
            Some("It is built when the first command needs it, which takes a few minutes."),
        ),
        Err(error) => check(Part::Image, Health::Missing, error.to_string(), None),
    };
    [check(Part::Docker, Health::Ready, docker.status().to_string(), None), image]
}

fn check(part: Part, health: Health, detail: impl Into<String>, next_step: Option<&str>) -> Check {
    Check { part, health, detail: detail.into(), next_step: next_step.map(Into::into) }
}
