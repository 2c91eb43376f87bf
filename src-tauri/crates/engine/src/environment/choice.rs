//! Choosing the image that a session's commands run in.

use pidesk_record::{sandbox::Environment, stack::Stack};
use pidesk_sandbox::is_built_on_default;

use super::{
    memory, packages,
    record::record_environment,
    site::{Ground, Setting},
};
use crate::Result;

/// Builds or pulls the environment's image and switches to it. Files and conversation stay, and so
/// do toolchains and dependencies wherever they fit the new image.
pub(crate) async fn choose(setting: Setting<'_>, environment: Environment) -> Result<()> {
    let Setting { journal, live, lease, .. } = setting;
    let _showing = live.show("Getting the environment's image");
    let had_stack = journal.info()?.stack.is_some();
    let (ground, stack) = match build(setting, environment).await {
        Ok(built) => built,
        Err(error) => {
            let message = error.to_string();
            let cause = message.lines().next().unwrap_or_default();
            journal.note(format!("The environment was not changed. {cause}"))?;
            return Err(error);
        }
    };
    lease.stop().await?;
    record_environment(journal, ground.environment.clone(), ground.base.clone(), stack.clone())?;
    if let Some(project) = journal.info()?.project {
        return memory::follow_choice(setting, &project, &ground, stack).await;
    }
    if had_stack && stack.is_none() {
        journal.note("The packages that were added do not fit this image, and are gone.")?;
    }
    memory::follow_choice_without_project(setting.files, &ground)
}

async fn build(setting: Setting<'_>, environment: Environment) -> Result<(Ground, Option<Stack>)> {
    let (sandboxes, info) = (setting.sandboxes()?, setting.journal.info()?);
    let base = sandboxes.ensure_image(&environment).await?;
    let settings = setting.files.settings()?.sandbox;
    let is_alike = is_built_on_default(&environment, &settings)
        && is_built_on_default(&info.environment, &settings);
    let is_same =
        [&info.image, &info.prepared].into_iter().flatten().any(|it| it.digest == base.digest)
            || environment == info.environment && info.image.is_none();
    let ground = setting.ground(environment, base)?;
    let stack = match info.stack {
        Some(stack) if !sandboxes.has_stack(&stack).await? => None,
        Some(stack) if is_same => Some(stack),
        Some(stack) if is_alike && !stack.is_custom => {
            let stack = sandboxes.rebase(ground.site(), stack).await?;
            Some(packages::add_those_of_the_image(setting, &ground, stack).await?)
        }
        _ => None,
    };
    Ok((ground, stack))
}
