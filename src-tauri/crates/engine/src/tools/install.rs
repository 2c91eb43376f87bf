//! `install`: a request for packages, which the person allows and `packages` fetches.

use async_trait::async_trait;
use pidesk_record::{
    entry::{Asked, CallStatus, Details, Effect, Grant, Seq},
    requests::{describe, names},
    stack::{Manager, PackageRequest},
};
use pidesk_tool::About;
use schemars::JsonSchema;
use serde::Deserialize;

use super::tool::{Approved, Context, Entry, Judged, Leave, Ledger, Outcome, Ruling, Tool};
use crate::{Client, Error, Result, environment::packages, parts::Files};

#[derive(Deserialize, JsonSchema)]
struct Install {
    /// pip and npm stand for the project's own tool; system is Debian
    #[schemars(with = "String", extend("enum" = ["pip", "npm", "cargo", "go", "system"]))]
    manager: Manager,
    /// Each is name or name@version. Empty fetches what you wrote into the manifest
    packages: Vec<String>,
    /// The manifest's folder, if not the top one
    #[serde(default)]
    folder: String,
    /// For development only
    #[serde(default)]
    dev: bool,
}

pub(super) fn entry() -> Entry {
    let about = About {
        names: &["install"],
        description: "Add packages, which commands cannot download. The person may be asked first. \
            Updates the manifest and lockfile.",
        effect: Effect::ChangesWorkspace,
    };
    Entry::new::<Install>(about, |_| true)
}

#[async_trait]
impl Tool for Install {
    async fn judge(
        &self,
        context: &Context<'_>,
        approval: Option<Approved>,
        _: Ledger<'_>,
    ) -> Result<Judged> {
        let asked = match packages::examine(context.parts, self.request()).await {
            Ok(asked) => asked,
            Err(error) if error.halts_work() || matches!(error, Error::Cancelled) => {
                return Err(error);
            }
            Err(error) => {
                let outcome = Outcome::new(CallStatus::Error, error.to_string());
                return Ok(Judged::End { ruling: None, outcome });
            }
        };
        // A manifest can change while the person decides, and they allowed only what they saw.
        if matches!(approval, Some(Approved::Request(Asked::Packages(allowed), _)) if allowed == asked)
        {
            return Ok(Judged::Run { ruling: None, leave: Some(Leave::Packages(asked)) });
        }
        Ok(match grant(context)? {
            Some(grant) => Judged::Run {
                ruling: Some(Ruling::Request(Asked::Packages(asked.clone()), Some(grant))),
                leave: Some(Leave::Packages(asked)),
            },
            None => Judged::Ask {
                unanswered: held(&asked, context.parts.services.config.client),
                ruling: Ruling::Request(Asked::Packages(asked), None),
            },
        })
    }

    async fn run(&self, context: &Context<'_>, _: Seq, leave: Option<Leave>) -> Result<Outcome> {
        let Some(Leave::Packages(asked)) = leave else {
            return Err(Error::refused("the request was not allowed"));
        };
        let _showing = context.parts.live.show(format!("Installing {}", names(&asked)));
        let (text, installed) = packages::install(context.parts, &asked).await?;
        let details = Some(Details::Install(Box::new(installed)));
        Ok(Outcome { details, ..Outcome::new(CallStatus::Ok, text) })
    }

    fn after_crash(&self, _: &Files) -> Result<Option<&'static str>> {
        Ok(Some("The packages are not installed, even if a manifest now lists them."))
    }
}

impl Install {
    fn request(&self) -> PackageRequest {
        PackageRequest {
            manager: self.manager,
            packages: self.packages.clone(),
            folder: self.folder.clone(),
            dev: self.dev,
            from_manifests: Vec::new(),
        }
    }
}

fn grant(context: &Context<'_>) -> Result<Option<Grant>> {
    let for_session = context.parts.journal.info()?.allows_installs.then_some(Grant::Session);
    Ok(context.allow_install.then_some(Grant::Flag).or(for_session))
}

fn held(asked: &PackageRequest, client: Client) -> Outcome {
    let command = if client == Client::Mcp { "mcp" } else { "ask" };
    let text = format!(
        "INSTALL held: nobody is here to allow {}. Nothing was fetched. \
         `pidesk-cli {command} --allow-install` grants such requests.\n\
         Do not ask again now. Go on without it if you can, and tell the person what you need.",
        describe(asked)
    );
    Outcome::new(CallStatus::Held, text)
}
