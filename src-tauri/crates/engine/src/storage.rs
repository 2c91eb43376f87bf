//! What PiDesk takes on disk and on an engine, and removing what is unused.

use std::{cmp::Reverse, fmt::Write, fs, sync::Arc};

use pidesk_protocol::{
    api::Event,
    storage::{Storage, Stored, StoredKind},
};
use pidesk_record::{provider::Provider, session::SessionId};
use pidesk_sandbox::{Needs, Sandboxes};

use crate::{Config, Result, folders::folder_size, sessions::Sessions, tasks::blocking};

pub(crate) async fn list(sessions: &Arc<Sessions>, engine: Option<String>) -> Result<Storage> {
    let all = sessions.clone();
    let (mut items, needs) = blocking(move || on_this_computer(&all)).await?;
    let on_engine = sandboxes(&sessions.services.config, engine)?.stored(&needs).await;
    let problem = on_engine.map(|stored| items.extend(stored)).err().map(|error| error.to_string());
    items.sort_by_key(|item| (item.kind, Reverse(item.bytes)));
    Ok(Storage { items, problem })
}

/// The person agreed to `offered`. What has come into use since then stays.
pub(crate) async fn remove_unused(
    sessions: &Arc<Sessions>,
    engine: Option<String>,
    offered: Vec<Stored>,
) -> Result<()> {
    let (services, mut items) = (&sessions.services, list(sessions, engine.clone()).await?.items);
    items.retain(|now| {
        now.is_unused && offered.iter().any(|it| (it.kind, &it.name) == (now.kind, &now.name))
    });
    for model in items.extract_if(.., |item| item.kind == StoredKind::Model) {
        services.models.local.library.remove(&model.name)?;
        services.announce(Event::BuiltIn);
    }
    // Of sessions whose folders were removed by hand.
    let (pool, folder) = (services.config.content_folder(), services.config.sessions_folder());
    blocking(move || {
        Ok(pidesk_history::release(&pool, |id| {
            folder.join(id).try_exists().is_ok_and(|is_there| !is_there)
        })?)
    })
    .await?;
    if !items.is_empty() {
        sandboxes(&services.config, engine)?.remove_stored(&items).await?;
    }
    Ok(())
}

fn sandboxes(config: &Config, engine: Option<String>) -> Result<Sandboxes> {
    Ok(engine.into_iter().fold(config.sandboxes()?.impatient(), Sandboxes::on))
}

fn on_this_computer(sessions: &Sessions) -> Result<(Vec<Stored>, Needs)> {
    let config = &sessions.services.config;
    let folders = fs::read_dir(config.sessions_folder()).into_iter().flatten().flatten();
    let ids: Vec<SessionId> =
        folders.filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
    let mut mentions = fs::read_to_string(&config.projects.file).unwrap_or_default();
    let mut models = Vec::from_iter([config.settings()?.model, config.settings_file.read()?.model]);
    // One that cannot be opened keeps its own volumes, and can build the rest again.
    for session in ids.iter().filter_map(|id| sessions.peek(id).ok()) {
        let (record, info) = (session.journal.store(), session.journal.info()?);
        let changes = record.entries().environment_changes(record.head()?.seq)?;
        let _ = write!(mentions, "{info:?}{changes:?}");
        models.push(session.files.settings()?.model);
    }
    let data = |name: &str, what: String, folder| Stored {
        kind: StoredKind::Data,
        name: name.to_owned(),
        what,
        bytes: folder_size(folder),
        is_unused: false,
    };
    let (own, shared) = (config.sessions_folder(), config.content_folder());
    let mut items = vec![
        data("sessions", format!("Workspaces and records ({})", ids.len()), &own),
        data("content", "Checkpoints, shared by all sessions".to_owned(), &shared),
    ];
    for model in sessions.services.models.local.library.models() {
        let is_chosen =
            models.iter().any(|it| it.provider == Some(Provider::Local) && it.model == model.name);
        let (bytes, what) = match model.is_downloaded {
            true => (model.bytes, "Built-in model"),
            false => (model.partial_bytes, "Unfinished download"),
        };
        if bytes > 0 {
            let is_unused = !is_chosen && sessions.services.pull.progress().is_none();
            items.push(Stored {
                kind: StoredKind::Model,
                name: model.name,
                what: what.to_owned(),
                bytes,
                is_unused,
            });
        }
    }
    Ok((items, Needs { sessions: ids.iter().map(ToString::to_string).collect(), mentions }))
}
