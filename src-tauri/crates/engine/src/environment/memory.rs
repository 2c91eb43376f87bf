//! What a project's next session takes up from the last. Nothing is built or fetched for it.

use std::path::Path;

use pidesk_confined::{FolderIdentity, open_root};
use pidesk_environment::{ProjectFiles, Survey, hash_of_inputs, sha256, survey};
use pidesk_record::{sandbox::Environment, stack::Stack};
use pidesk_sandbox::{Ledger, Prepared, SandboxError, project_files};

use super::{
    generated,
    record::{record_environment, record_prepare},
    site::{Ground, Setting},
};
use crate::{
    Error, Result,
    parts::{Files, Journal},
    projects::{Kept, NO_PROJECT, ProjectMemory},
    tasks::blocking,
};

const OUTDATED: &str = "The project's manifests or lockfiles, its image or PiDesk have changed since it was prepared. \
    Run Prepare again to install its dependencies.";

/// The project as a set-up sees it.
pub(super) struct Reading {
    pub files: ProjectFiles,
    pub survey: Survey,
    /// The steps as one script.
    pub command: String,
    /// A hash of the project's identity, its steps and the files that decide what they install.
    pub inputs: String,
}

/// With the person's `own` command in place of the suggested steps, if they have one.
pub(super) async fn read(project: &str, own: Option<String>) -> Result<Reading> {
    let project = project.to_owned();
    blocking(move || {
        let files = project_files(Path::new(&project))?;
        let mut survey = survey(&files);
        if let Some(own) = &own {
            survey.run_instead(own);
        }
        let command = own.unwrap_or_else(|| survey.script());
        // A set-up can copy any file, so no other folder gets its result, even at the same path.
        let folder = open_root(project.as_ref())
            .and_then(|it| FolderIdentity::of(&it))
            .map_err(Error::io(format!("read {project}")))?;
        let identity = serde_json::json!([project, folder, command, survey.summary()]);
        let inputs =
            sha256(format!("{identity}{}", hash_of_inputs(&files, &survey, &command)).as_bytes());
        Ok(Reading { files, survey, command, inputs })
    })
    .await
}

/// Takes up the environment that was made for this project before. Returns why it could not be,
/// which is also noted.
pub(crate) async fn adopt(setting: Setting<'_>, project: &str) -> Result<Option<String>> {
    let Setting { journal, files, live, .. } = setting;
    let (memory, info) = (files.config.projects.recall(project)?, journal.info()?);
    if memory == Default::default()
        || info.environment != Environment::Default
        || info.stack.is_some()
    {
        return Ok(None);
    }
    let _showing = live.show("Looking for the project's environment");
    let sandboxes = files.sandboxes()?.attended(live.log(), live.cancel());
    let base = match memory.image {
        Some(image) => sandboxes.has_image(&image).await.map(|is_there| is_there.then_some(image)),
        None => sandboxes.find_image(&Environment::Default).await,
    };
    let obstacle = match base {
        Ok(Some(base)) => {
            record_environment(journal, memory.environment.clone(), base.clone(), None)?;
            return adopt_prepared(setting, project, &setting.ground(memory.environment, base)?)
                .await;
        }
        Ok(None) => {
            "The image that this project used is no longer in Docker. Choose its environment again."
        }
        Err(SandboxError::NoEngine(_) | SandboxError::Cancelled) => {
            "Docker did not answer, so the project's environment was not taken up. Choose it again once Docker runs."
        }
        Err(SandboxError::NotAgreed(_)) => {
            "The engine is on another computer, so the project's environment was not taken up. Choose it again once you have agreed to that engine."
        }
        Err(error) => return Err(error.into()),
    };
    journal.note(obstacle).map(Some)
}

/// Sessions without a project share one choice: whether to have the data environment.
pub(super) fn follow_choice_without_project(files: &Files, ground: &Ground) -> Result<()> {
    let memory = match ground.environment {
        Environment::Data => ProjectMemory {
            environment: Environment::Data,
            image: Some(ground.base.clone()),
            ..Default::default()
        },
        _ => ProjectMemory::default(),
    };
    let projects = &files.config.projects;
    if projects.recall(NO_PROJECT)? == memory {
        Ok(())
    } else {
        projects.remember(NO_PROJECT, &memory)
    }
}

/// For such a session that has run nothing yet. If the image is gone, it is offered again instead.
pub(crate) async fn adopt_data(journal: &Journal, files: &Files) -> Result<()> {
    let info = journal.info()?;
    if info.project.is_some() || info.image.is_some() || info.stack.is_some() {
        return Ok(());
    }
    let Some(image) = files.config.projects.recall(NO_PROJECT).ok().and_then(|it| it.image) else {
        return Ok(());
    };
    if files.sandboxes()?.impatient().has_image(&image).await.unwrap_or(false) {
        record_environment(journal, Environment::Data, image, None)?;
    }
    Ok(())
}

/// Remembers a newly chosen image. `stack` is what the session kept on top of it.
pub(super) async fn follow_choice(
    setting: Setting<'_>,
    project: &str,
    ground: &Ground,
    stack: Option<Stack>,
) -> Result<()> {
    let mut memory = setting.files.config.projects.recall(project)?;
    if let Some((kept, stack)) = memory.kept.as_mut().zip(stack.as_ref())
        && kept.prepared.stack.prepared.dependencies == stack.prepared.dependencies
    {
        let shared = &mut kept.prepared.stack;
        kept.base = ground.base.digest.clone();
        (shared.prepared.image, shared.current.image) =
            (stack.prepared.image.clone(), stack.prepared.image.clone());
        // What the agent asked for stays with its session.
        if stack.added.is_empty() {
            shared.current.dependencies = stack.current.dependencies.clone();
        }
    }
    remember(setting, project, ground, memory).await?;
    if stack.is_none() {
        adopt_prepared(setting, project, ground).await?;
    }
    Ok(())
}

/// The project's last set-up, if it was made from these inputs on this image and is still there.
pub(super) async fn recall(
    setting: Setting<'_>,
    project: &str,
    inputs: &str,
    ground: &Ground,
) -> Result<Option<Prepared>> {
    let config = &setting.files.config;
    let fits = |kept: &Kept| kept.inputs == inputs && kept.base == ground.base.digest;
    let Some(kept) = config.projects.recall(project)?.kept.filter(fits) else { return Ok(None) };
    hold(&Ledger::of(&config.home), &kept.prepared.stack, setting.journal.id().as_str())?;
    Ok(setting.files.sandboxes()?.has_stack(&kept.prepared.stack).await?.then_some(kept.prepared))
}

pub(super) async fn remember(
    setting: Setting<'_>,
    project: &str,
    ground: &Ground,
    memory: ProjectMemory,
) -> Result<()> {
    let config = &setting.files.config;
    let memory = ProjectMemory {
        image: Some(ground.base.clone()).filter(|_| ground.environment != Environment::Default),
        environment: ground.environment.clone(),
        ..memory
    };
    let (ledger, holder) =
        (Ledger::of(&config.home), format!("project-{}", &sha256(project.as_bytes())[..16]));
    let stack = memory.kept.as_ref().map(|kept| &kept.prepared.stack);
    // The session holds them meanwhile, so that only the project's earlier layers go.
    stack.map(|stack| hold(&ledger, stack, setting.journal.id().as_str())).transpose()?;
    let _ = setting.files.sandboxes()?.release_layers(&holder).await;
    stack.map(|stack| hold(&ledger, stack, &holder)).transpose()?;
    config.projects.remember(project, &memory)
}

fn hold(ledger: &Ledger, stack: &Stack, holder: &str) -> Result<()> {
    let mut layers = stack.prepared.dependencies.iter().chain(&stack.current.dependencies);
    Ok(layers.try_for_each(|layer| ledger.hold(&layer.id, holder))?)
}

/// For a project that was prepared before: takes up the result if it still fits, or says so.
async fn adopt_prepared(
    setting: Setting<'_>,
    project: &str,
    ground: &Ground,
) -> Result<Option<String>> {
    let Setting { journal, files, checkpointer, .. } = setting;
    let memory = files.config.projects.recall(project)?;
    if memory.kept.is_none() && memory.prepare_command.is_none() {
        return Ok(None);
    }
    let Reading { command, inputs, .. } = read(project, memory.prepare_command).await?;
    let Some(Prepared { stack, .. }) = recall(setting, project, &inputs, ground).await? else {
        return journal.note(OUTDATED).map(Some);
    };
    let wrote = generated::deliver(setting, ground, &stack).await?;
    let seq = record_prepare(journal, command, Ok((ground.base.clone(), stack)))?;
    if wrote {
        checkpointer.take_now(seq).await?;
    }
    Ok(None)
}
