//! `storage`.

use anyhow::Result;
use clap::Args;
use pidesk_engine::Desk;
use pidesk_protocol::{
    api::{ReadStorage, RemoveUnused},
    sizes::format_size,
    storage::{Storage, Stored, StoredKind},
};
use serde_json::json;

use crate::output::{self, Exit};

#[derive(Args)]
pub struct Show {
    /// Print a JSON object
    #[arg(long)]
    json: bool,
    /// Remove the images, volumes and models that are listed as unused
    #[arg(long)]
    remove_unused: bool,
    /// Look at this address or Docker context, in place of the settings' engine
    #[arg(long)]
    engine: Option<String>,
}

impl Show {
    pub async fn run(self, desk: &Desk) -> Result<Exit> {
        let read = || desk.query(ReadStorage { engine: self.engine.clone() });
        let mut storage = read().await?;
        if self.remove_unused {
            let items: Vec<_> = storage.unused().cloned().collect();
            desk.query(RemoveUnused { engine: self.engine.clone(), items: items.clone() }).await?;
            storage = read().await?;
            let is_gone = |old: &&Stored| !storage.items.iter().any(|it| it.name == old.name);
            items
                .iter()
                .filter(is_gone)
                .for_each(|it| output::remark(format!("Removed {}", it.name)));
        }
        if self.json {
            output::line(json!(storage))?;
        } else {
            print(&storage)?;
        }
        storage.problem.iter().for_each(output::remark);
        Ok(if storage.problem.is_some() { Exit::Failed } else { Exit::Done })
    }
}

fn print(storage: &Storage) -> Result<()> {
    for (kind, title) in StoredKind::ALL {
        let items: Vec<_> = storage.items.iter().filter(|item| item.kind == kind).collect();
        if !items.is_empty() {
            output::line(title)?;
        }
        for Stored { name, what, bytes, is_unused, .. } in items {
            let state = if *is_unused { "unused" } else { "" };
            output::line(format!("{:>9}  {state:6}  {what}: {name}", format_size(*bytes)))?;
        }
    }
    if storage.items.iter().any(|item| item.kind == StoredKind::Image) {
        output::remark(Storage::IMAGES_SHARE);
    }
    if storage.unused().next().is_some() {
        output::remark("--remove-unused removes what is unused.");
    }
    Ok(())
}
