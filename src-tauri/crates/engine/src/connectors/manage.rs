//! Adding, checking and removing connectors, and the person's standing permissions for their tools.

use futures_util::future::join_all;
use pidesk_connector::{Server, read_pasted};
use pidesk_protocol::{api::Event, connectors::ConnectorStatus};
use pidesk_settings::{ConnectorSettings, Settings};

use crate::{Error, Result, parts::Journal, services::Services};

pub(crate) fn server(services: &Services, settings: &Settings, name: &str) -> Result<Server> {
    Ok(services
        .connectors
        .server(name, settings.mcp.get(name).ok_or_else(|| unknown(settings, name))?))
}

/// Under the settings, with no session's choice.
pub(crate) fn as_saved(services: &Services, name: &str) -> Result<Server> {
    server(services, &services.config.settings_file.read()?, name)
}

pub(crate) fn statuses(services: &Services, settings: &Settings) -> Vec<ConnectorStatus> {
    services.connectors.all(&settings.mcp).iter().map(Server::status).collect()
}

/// Starts it anew. What goes wrong is in its status.
pub(crate) async fn check(services: &Services, name: &str) -> Result<ConnectorStatus> {
    services.connectors.stop(name).await;
    let server = as_saved(services, name)?;
    Ok(server.checked().await)
}

/// One that is turned off is not started.
pub(crate) async fn check_all(services: &Services, settings: &Settings) -> Vec<ConnectorStatus> {
    let check = async |server: Server| {
        if server.is_on() { server.checked().await } else { server.status() }
    };
    join_all(services.connectors.all(&settings.mcp).into_iter().map(check)).await
}

pub(crate) async fn add(services: &Services, json: &str, replace: bool) -> Result<Vec<String>> {
    let (pasted, before) =
        (read_pasted(json).map_err(Error::Refused)?, services.config.settings_file.read()?.mcp);
    if let Some(taken) = pasted.iter().find(|it| before.contains_key(&it.name) && !replace) {
        return Err(Error::refused(format!(
            "there is a connector named {} already; edit it in Settings, or add it with --replace",
            taken.name
        )));
    }
    for server in &pasted {
        services.connectors.save_values(server).await.map_err(Error::connector(&server.name))?;
    }
    change(services, |settings| {
        for server in &pasted {
            let mut new = server.settings.clone();
            if let Some(old) = settings.mcp.remove(&server.name) {
                (new.allow, new.enabled, new.timeout_seconds) =
                    (old.allow, old.enabled, old.timeout_seconds);
            }
            settings.mcp.insert(server.name.clone(), new);
        }
        Ok(())
    })?;
    for server in &pasted {
        if let Some(old) = before.get(&server.name) {
            services
                .connectors
                .forget(&server.name, old, Some(&server.settings))
                .await
                .map_err(Error::connector(&server.name))?;
        }
    }
    Ok(pasted.into_iter().map(|server| server.name).collect())
}

pub(crate) async fn remove(services: &Services, name: &str) -> Result<()> {
    let old = change(services, |settings| {
        settings.mcp.remove(name).ok_or_else(|| unknown(settings, name))
    })?;
    services.connectors.forget(name, &old, None).await.map_err(Error::connector(name))
}

pub(crate) async fn switch_by_default(services: &Services, name: &str, on: bool) -> Result<()> {
    change_one(services, name, |connector| connector.enabled = on)?;
    if !on {
        services.connectors.stop(name).await;
    }
    Ok(())
}

pub(crate) fn switch_in_session(
    services: &Services,
    journal: &Journal,
    name: String,
    on: bool,
) -> Result<()> {
    as_saved(services, &name)?;
    journal.change_info(|info| _ = info.connectors.insert(name, on))
}

/// Allows the version of a tool that has this digest, or with `None` asks about it again.
pub(crate) fn set_permission(
    services: &Services,
    name: &str,
    tool: &str,
    digest: Option<&str>,
) -> Result<()> {
    let server = as_saved(services, name)?;
    let note = || server.allow_version(tool, digest).map_err(Error::connector(name));
    // A name in `allow` must never be without the version that was seen, should this stop halfway.
    if digest.is_some() {
        note()?;
        change_one(services, name, |connector| {
            if !connector.allows(tool) {
                connector.allow.push(tool.to_owned());
            }
        })
    } else {
        change_one(services, name, |connector| connector.allow.retain(|allowed| allowed != tool))?;
        note()
    }
}

fn change_one(
    services: &Services,
    name: &str,
    edit: impl FnOnce(&mut ConnectorSettings),
) -> Result<()> {
    change(services, |settings| {
        settings.mcp.get_mut(name).map(edit).ok_or_else(|| unknown(settings, name))
    })
}

fn change<T>(services: &Services, edit: impl FnOnce(&mut Settings) -> Result<T>) -> Result<T> {
    let mut settings = services.config.settings_file.read()?;
    let value = edit(&mut settings)?;
    services.config.settings_file.save(&settings)?;
    services.announce(Event::Settings);
    Ok(value)
}

fn unknown(settings: &Settings, name: &str) -> Error {
    let known: Vec<_> = settings.mcp.keys().map(String::as_str).collect();
    let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    Error::refused(format!("there is no connector named {name}; the settings have {known}"))
}
