//! `environment` and `prepare`.

use std::path::{self, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use pidesk_engine::Desk;
use pidesk_protocol::api::{self, PlanPrepare, PrepareOffer, ReadSession, SetEnvironment};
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
    /// The default image with what analysis, charts and office files need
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
        let info = desk.query(ReadSession { session }).await?.info;
        match info.chosen_image() {
            Some(image) => {
                output::line(format!("{} {}\n{}", image.name, image.digest, image.installed))?
            }
            None => output::line("The default image.")?,
        }
        info.stack.map(|stack| output::line(stack.to_string())).transpose()?;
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
    /// Run this in place of the suggested commands, now and the next time
    #[arg(long)]
    command: Option<String>,
    /// Go back to the suggested commands
    #[arg(long, conflicts_with = "command")]
    suggested: bool,
    /// Only say what would be set up, and print the commands
    #[arg(long)]
    show: bool,
    /// Go ahead although files have changed since the import
    #[arg(long)]
    yes: bool,
}

impl Prepare {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let session = self.id.clone();
        let PrepareOffer { plan, changed } =
            desk.query(PlanPrepare { session: session.clone() }).await?;
        let command = self.command.or(plan.own.filter(|_| !self.suggested));
        if command.is_none() && !plan.summary.is_empty() {
            output::remark(format!("With network, this sets up:\n- {}", plan.summary.join("\n- ")));
        }
        output::line(command.as_ref().unwrap_or(&plan.suggested))?;
        if self.show {
            return Ok(Exit::Done);
        }
        ensure!(
            self.yes || changed.is_empty(),
            "Prepare has network, and these files have changed since the import: {}. \
             Review them, then add --yes",
            changed.join(", ")
        );
        work::attend(desk, &self.id, api::Prepare { session: session.clone(), command }).await?;
        let stack = desk.query(ReadSession { session }).await?.info.stack;
        output::remark(format!("Prepared. {}", stack.unwrap_or_default()));
        Ok(Exit::Done)
    }
}
