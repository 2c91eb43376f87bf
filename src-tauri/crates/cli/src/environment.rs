//! `environment` and `prepare`.

use std::path::{self, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use pidesk_engine::Desk;
use pidesk_protocol::api::{self, PlanPrepare, ReadSession, SetEnvironment};
use pidesk_record::{sandbox::Environment, session::SessionId};

use crate::{
    output::{self, Exit},
    work,
};

const PACKAGE_FLAGS: [&str; 3] = ["apt", "pip", "npm"];

#[derive(Args)]
pub struct Choose {
    id: SessionId,
    /// The default image
    #[arg(long, group = "whole", conflicts_with_all = PACKAGE_FLAGS)]
    default: bool,
    /// The default image with pandas, matplotlib, openpyxl and DuckDB
    #[arg(long, group = "whole", conflicts_with_all = PACKAGE_FLAGS)]
    data: bool,
    /// Any local or pullable image with a POSIX shell
    #[arg(long, value_name = "NAME", group = "whole", conflicts_with_all = PACKAGE_FLAGS)]
    image: Option<String>,
    /// Build this Dockerfile, with its folder as the context
    #[arg(long, value_name = "FILE", group = "whole", conflicts_with_all = PACKAGE_FLAGS)]
    dockerfile: Option<PathBuf>,
    /// Add a Debian package to the default image
    #[arg(long, value_name = "PACKAGE")]
    apt: Vec<String>,
    /// Add a Python package to the default image
    #[arg(long, value_name = "PACKAGE")]
    pip: Vec<String>,
    /// Add a Node package to the default image
    #[arg(long, value_name = "PACKAGE")]
    npm: Vec<String>,
}

impl Choose {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let session = self.id.clone();
        if let Some(environment) = self.environment()? {
            work::attend(desk, &session, SetEnvironment { session: session.clone(), environment })
                .await?;
        }
        match desk.query(ReadSession { session }).await?.info.chosen_image() {
            Some(image) => {
                output::line(format!("{} {}\n{}", image.name, image.digest, image.installed))?
            }
            None => output::line("The default image.")?,
        }
        Ok(Exit::Done)
    }

    fn environment(self) -> Result<Option<Environment>> {
        let Self { apt, pip, npm, .. } = self;
        let has_packages = [&apt, &pip, &npm].iter().any(|list| !list.is_empty());
        let dockerfile = self.dockerfile.map(path::absolute).transpose()?;
        Ok(dockerfile
            .map(|path| Environment::Dockerfile { path })
            .or(self.image.map(|name| Environment::Image { name }))
            .or(self.data.then_some(Environment::Data))
            .or(self.default.then_some(Environment::Default))
            .or(has_packages.then_some(Environment::Packages { apt, pip, npm })))
    }
}

#[derive(Args)]
pub struct Prepare {
    id: SessionId,
    /// Run this in place of the command that the lockfiles suggest
    #[arg(long)]
    command: Option<String>,
    /// Only print the command
    #[arg(long)]
    show: bool,
    /// Go ahead although files have changed since the import
    #[arg(long)]
    yes: bool,
}

impl Prepare {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let session = self.id.clone();
        let offer = desk.query(PlanPrepare { session: session.clone() }).await?;
        let command = self.command.unwrap_or(offer.plan.command);
        ensure!(!command.trim().is_empty(), "the project has no lockfile; name a --command");
        output::line(&command)?;
        if !self.show {
            ensure!(
                self.yes || offer.changed.is_empty(),
                "Prepare has network, and these files have changed since the import: {}. \
                 Review them, then add --yes",
                offer.changed.join(", ")
            );
            work::attend(desk, &self.id, api::Prepare { session, command }).await?;
        }
        Ok(Exit::Done)
    }
}
