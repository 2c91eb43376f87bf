//! What works on this machine, what does not, and what to do about it.

use pidesk_jev::JevClient;
use pidesk_local::Progress;
use pidesk_protocol::settings::{
    Check, Diagnosis, Health, Part, SettingsView, TypedKey, TypedSecrets,
};
use pidesk_record::sandbox::Environment;
use pidesk_sandbox::Sandboxes;
use pidesk_settings::{JevSettings, Settings, provider::Specified};

use crate::{
    Error, Result, connectors::manage::check_all, keys::keyring_problem, models::throttled,
    services::Services,
};

/// Like [`diagnose`], and a model that is set up has to make a tool round trip, and a connector to list its tools.
pub(crate) async fn diagnose_with_trial(
    services: &Services,
    progress: Progress<'_>,
) -> Result<Diagnosis> {
    let (mut diagnosis, settings) = (diagnose(services).await?, services.config.settings()?);
    let is_set_up = |it: &&mut Check| it.part == Part::Model && it.health == Health::Ready;
    if let Some(model) = diagnosis.checks.iter_mut().find(is_set_up) {
        let (models, progress) = (&services.models, throttled(progress));
        match models.test(&settings.model, TypedSecrets::default(), &progress).await {
            Ok(_) => model.detail += ": it called a tool and answered",
            Err(error) => *model = check(Part::Model, Health::Missing, error.to_string(), None),
        }
    }
    diagnosis.connectors = check_all(services, &settings).await;
    Ok(diagnosis)
}

/// Contacts Docker and the keyring, but no provider.
pub(crate) async fn diagnose(services: &Services) -> Result<Diagnosis> {
    let settings = services.config.settings()?;
    let sandboxes = services.config.sandboxes()?.impatient();
    let (docker, model, jev, keyring) = tokio::join!(
        check_docker(&sandboxes),
        check_model(services, &settings),
        check_jev(services, &settings),
        keyring_problem()
    );
    let keyring = match keyring {
        None => check(Part::Keyring, Health::Ready, "Keys are kept in the OS keyring.", None),
        Some(problem) => check(Part::Keyring, Health::Optional, problem, None),
    };
    Ok(Diagnosis {
        model_configured: model.health == Health::Ready,
        jev_configured: jev.health == Health::Ready,
        log_folder: services.config.log_folder().display().to_string(),
        checks: docker.into_iter().chain([model, jev, keyring]).collect(),
        connectors: Vec::new(),
    })
}

async fn check_model(services: &Services, settings: &Settings) -> Check {
    let model = &settings.model;
    match services.models.check(model).await {
        Ok(()) => {
            let provider = model.provider.unwrap_or_default().label();
            check(Part::Model, Health::Ready, format!("{} ({provider})", model.model_id()), None)
        }
        Err(error) => {
            let detail = if let Error::NoModel(cause) = error { cause } else { error.to_string() };
            check(Part::Model, Health::Missing, detail, Some("Commands after ! work without one."))
        }
    }
}

async fn check_jev(services: &Services, settings: &Settings) -> Check {
    match services.jev(&settings.jev).await {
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

pub(crate) async fn settings_view(services: &Services) -> Result<SettingsView> {
    let config = &services.config;
    let effective = config.settings()?;
    Ok(SettingsView {
        saved: config.settings_file.read()?,
        overridden_by: config.variables.overriding(),
        model_configured: services.models.check(&effective.model).await.is_ok(),
        jev_configured: matches!(services.jev(&effective.jev).await, Ok(Some(_))),
        data_folder: config.home.display().to_string(),
        effective,
    })
}

/// Makes one small request, and returns the model that answered.
pub(crate) async fn test_jev(
    services: &Services,
    settings: &JevSettings,
    typed: Option<TypedKey>,
) -> Result<String> {
    let client = match typed {
        Some(key) => Some(JevClient::new(settings, Some(key.0.into()))?),
        None => services.jev(settings).await?,
    };
    let client = client.ok_or_else(|| Error::refused("no Jev route is chosen"))?;
    Ok(client.test_connection().await.result?.model)
}

async fn check_docker(sandboxes: &Sandboxes) -> [Check; 2] {
    let status = match sandboxes.status().await {
        status if status.is_ready() && sandboxes.remote().is_none_or(|it| it.is_agreed) => status,
        status => {
            let image = check(
                Part::Image,
                Health::Optional,
                "It can be looked for once Docker works.",
                None,
            );
            return [check(Part::Docker, Health::Missing, status.to_string(), None), image];
        }
    };
    let image = match sandboxes.find_image(&Environment::Default).await {
        Ok(Some(image)) => check(Part::Image, Health::Ready, image.name, None),
        Ok(None) => check(
            Part::Image,
            Health::Optional,
            "Not built yet.",
            Some("It is built when the first command needs it, which takes a few minutes."),
        ),
        Err(error) => check(Part::Image, Health::Missing, error.to_string(), None),
    };
    [check(Part::Docker, Health::Ready, status.to_string(), None), image]
}

fn check(part: Part, health: Health, detail: impl Into<String>, next_step: Option<&str>) -> Check {
    Check { part, health, detail: detail.into(), next_step: next_step.map(Into::into) }
}
