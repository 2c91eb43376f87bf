//! Moving a session to another engine.

use pidesk_protocol::sandbox::DockerStatus;
use pidesk_record::sandbox::Environment;

use super::{choice::choose, site::Setting};
use crate::{Error, Result};

/// The files follow with the next command. An image is built there now, and dependencies by Prepare.
pub(crate) async fn move_to(setting: Setting<'_>, engine: Option<String>) -> Result<()> {
    let Setting { journal, files, live, lease, .. } = setting;
    let (engine, info) =
        (engine.map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()), journal.info()?);
    if engine == info.engine {
        return Ok(());
    }
    let showing = live.show("Reaching the engine");
    let (old, mut new) = (files.sandboxes()?.impatient(), files.config.sandboxes()?.impatient());
    if let Some(engine) = &engine {
        new = new.on(engine.clone());
    }
    let endpoint = match live.unless_stopped(new.status()).await? {
        DockerStatus::Ready { endpoint, .. } => endpoint,
        status => return Err(Error::refused(status.to_string())),
    };
    lease.stop().await?;
    let has_been_used = info.image.is_some();
    if has_been_used {
        // What cannot be removed now is tried again when the session is deleted.
        let _ = live.unless_stopped(old.remove_session(journal.id().as_str())).await?;
    }
    let noted = engine.as_deref().map(|engine| files.traces().note_engine(engine));
    noted.transpose().map_err(Error::io("note the session's engine"))?;
    journal.change_info(|info| info.engine = engine)?;
    journal.note(format!("Commands now run on the engine at {endpoint}."))?;
    drop(showing);
    if info.environment != Environment::Default
        || info.chosen_image().is_some()
        || info.stack.is_some()
    {
        choose(setting, info.environment).await?;
    }
    if info.stack.is_some() && info.project.is_some() && journal.info()?.stack.is_none() {
        journal.note("The project's dependencies are not on this engine yet. Run Prepare.")?;
    }
    Ok(())
}
