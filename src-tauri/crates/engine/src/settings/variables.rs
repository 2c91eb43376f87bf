//! The environment, as it was when the process began.

use std::collections::BTreeMap;

use pidesk_local::Local;
use pidesk_record::provider::Provider;
use pidesk_settings::{JevRoute, JevSettings, ModelSettings};

use crate::{Error, Result};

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
    "PIDESK_FILES",
    "PIDESK_IMAGE",
    "PIDESK_BUILD_NETWORK",
    "PIDESK_BUILD_CA_FILE",
];

/// Not `Debug`: it holds keys.
pub(crate) struct Variables(pub BTreeMap<String, String>);

impl Variables {
    /// An empty variable counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn overriding(&self) -> Vec<String> {
        VARIABLES
            .iter()
            .filter(|name| self.get(name).is_some())
            .map(|&name| name.to_owned())
            .collect()
    }

    pub fn override_model(&self, model: &mut ModelSettings, local: &Local) -> Result<()> {
        let named = self.parsed::<Provider>("PI_PROVIDER")?;
        if named.is_some() && model.provider.is_some() && named != model.provider {
            // The saved model, address and prices belong to the other provider.
            *model = model.for_provider(named);
        }
        let has_cloudflare =
            self.get("CLOUDFLARE_ACCOUNT_ID").and(self.get("CLOUDFLARE_API_TOKEN"));
        model.provider = named
            .or(model.provider)
            .or(self.get("PI_BASE_URL").map(|_| Provider::OpenaiCompatible))
            .or(self.get("PI_MODEL").filter(|it| it.ends_with(".gguf")).map(|_| Provider::Local))
            .or(has_cloudflare.map(|_| Provider::Cloudflare))
            .or_else(|| local.library.downloaded().map(|_| Provider::Local));
        self.override_text("PI_MODEL", &mut model.model);
        self.override_text("PI_BASE_URL", &mut model.base_url);
        self.override_text("CLOUDFLARE_ACCOUNT_ID", &mut model.cloudflare_account_id);
        self.override_text("CLOUDFLARE_GATEWAY_ID", &mut model.cloudflare_gateway_id);
        Ok(())
    }

    pub fn override_jev(&self, jev: &mut JevSettings) -> Result<()> {
        let named = self
            .parsed::<JevRoute>("PIDESK_JEV_ROUTE")?
            .or(self.get("JEV_GATEWAY_URL").map(|_| JevRoute::JevGateway))
            .or(self.get("TYPESAFE_API_KEY").map(|_| JevRoute::Typesafe));
        if named.is_some() && jev.route.is_some() && named != jev.route {
            *jev = JevSettings::default();
        }
        jev.route = named.or(jev.route).or(self.get("TYPESAFE_BASE_URL").map(|_| JevRoute::Local));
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
        if let Some(value) = self.get(name) {
            value.clone_into(setting);
        }
    }

    fn parsed<T: std::str::FromStr<Err = String>>(&self, name: &str) -> Result<Option<T>> {
        let value = self.get(name).map(str::parse).transpose();
        value.map_err(|problem| Error::refused(format!("{name}: {problem}")))
    }
}
