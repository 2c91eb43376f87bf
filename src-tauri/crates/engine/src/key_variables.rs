//! Keys in the environment, and where each may go. A session or a form can name another provider or
//! address than the settings do.

use pidesk_gate::names_secret;
use pidesk_model::origin_of;
use pidesk_protocol::settings::{KeyName, header_variable};
use pidesk_record::{model::ModelChoice, provider::Provider};
use pidesk_settings::{JevRoute, ModelSettings, provider::Specified};
use secrecy::SecretString;

use crate::Config;

/// Anything shorter is a placeholder, and turns up by chance.
const SHORTEST_KEY: usize = 8;

/// Whether PiDesk would take a key for a model or for Jev from this variable.
pub(crate) fn is_key_variable(name: &str) -> bool {
    let providers = Provider::ALL.into_iter().filter_map(|it| Some(it.spec().key_variable?.name));
    let mut known = providers.chain(JevRoute::ALL.into_iter().filter_map(jev_variable));
    name == "PI_API_KEY" || name.starts_with(&header_variable("")) || known.any(|it| it == name)
}

/// Whether `text` has the value of one of those, or of any variable whose name says that it is a secret.
pub(crate) fn has_key_in(config: &Config, text: &str) -> bool {
    let mut given = config.variables.0.iter().filter(|(_, value)| is_in(value.trim(), text));
    given.any(|(name, _)| names_secret(name) || is_key_variable(name))
}

pub(crate) fn is_in(key: &str, text: &str) -> bool {
    key.len() >= SHORTEST_KEY && text.contains(key)
}

/// The key that the environment holds for `name`.
pub(crate) fn key_for(config: &Config, name: &KeyName) -> Option<SecretString> {
    let in_force = || config.settings().ok().map(|settings| settings.model);
    match name {
        KeyName::Model(provider) => {
            let choice = ModelChoice { provider: *provider, ..ModelChoice::default() };
            model_key(config, &in_force()?.for_choice(&choice))
        }
        KeyName::Jev(route) => config.variables.get(jev_variable(*route)?).map(Into::into),
        KeyName::Header { address, name } => {
            let is_for_it = origin_of(in_force()?.address()) == origin_of(Some(address));
            config.variables.get(&header_variable(name)).filter(|_| is_for_it).map(Into::into)
        }
    }
}

/// The key that the environment holds for requests under `model`.
pub(crate) fn model_key(config: &Config, model: &ModelSettings) -> Option<SecretString> {
    let general = config.variables.get("PI_API_KEY").filter(|_| is_in_force(config, model));
    general.or_else(|| config.variables.get(key_variable(config, model)?)).map(Into::into)
}

/// The provider's own variable, if its key may go to the address in `model`. Other programs
/// read the same variable, so a saved address is no sign that the key is meant for it.
pub(crate) fn key_variable(config: &Config, model: &ModelSettings) -> Option<&'static str> {
    let variable = model.provider?.spec().key_variable?;
    let is_from_environment = config.variables.get("PI_BASE_URL") == Some(model.base_url.as_str());
    (variable.follows_saved_address || is_own_address(model) || is_from_environment)
        .then_some(variable.name)
}

/// The provider's own variable, if it is set and its key may not go to the address in `model`.
pub(crate) fn withheld_variable(config: &Config, model: &ModelSettings) -> Option<&'static str> {
    let name = model.provider?.spec().key_variable?.name;
    config.variables.get(name).filter(|_| key_variable(config, model).is_none()).map(|_| name)
}

/// Whether `model` goes to the server that the settings and the environment together name.
fn is_in_force(config: &Config, model: &ModelSettings) -> bool {
    config.settings().is_ok_and(|settings| is_same_server(model, &settings.model))
}

fn is_same_server(one: &ModelSettings, other: &ModelSettings) -> bool {
    one.provider == other.provider && origin_of(one.address()) == origin_of(other.address())
}

fn is_own_address(model: &ModelSettings) -> bool {
    is_same_server(model, &ModelSettings { provider: model.provider, ..ModelSettings::default() })
}

fn jev_variable(route: JevRoute) -> Option<&'static str> {
    match route {
        JevRoute::Typesafe => Some("TYPESAFE_API_KEY"),
        JevRoute::Cloudflare => Some("CLOUDFLARE_API_TOKEN"),
        JevRoute::Openrouter => Some("OPENROUTER_API_KEY"),
        JevRoute::Vercel => Some("AI_GATEWAY_API_KEY"),
        JevRoute::JevGateway => Some("JEV_GATEWAY_TOKEN"),
        JevRoute::Local => None,
    }
}
