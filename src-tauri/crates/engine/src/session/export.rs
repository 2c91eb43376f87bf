//! Exports, which need no ownership and so work while a turn runs.

use std::{
    io::{self, Write},
    path::PathBuf,
    sync::Arc,
};

use pidesk_export::{Files, Record};
use pidesk_protocol::{
    api::ExportFormat,
    changes::NotCovered,
    model::Image,
    workspace::{PreviewContent, PreviewCursor, WORKSPACE_ROOT},
};

use super::{Pending, Session};
use crate::{Result, blocking};

impl Session {
    pub fn export(&self, format: ExportFormat, out: &mut dyn Write) -> Result<()> {
        Ok(pidesk_export::write(&Record::take(&self.id, &self.store, self)?, format, out)?)
    }

    /// After a crash, finds out what the last command changed, for the formats that tell.
    pub async fn ready_for_export(self: &Arc<Self>, format: ExportFormat) {
        use ExportFormat::{Bundle, GateLogCsv, GateLogJsonl, Html, Markdown};
        let was_at_work = |pending: Pending| pending.container || pending.checkpoint.is_some();
        if matches!(format, Markdown | Html | Bundle | GateLogCsv | GateLogJsonl)
            && self.store.get().is_ok_and(was_at_work)
        {
            // A record that cannot be written to, as on a full disk, is still exported as it is.
            let _ = self.catch_up_on_checkpoints().await;
        }
    }

    /// The file appears whole or not at all.
    pub async fn export_to(self: &Arc<Self>, format: ExportFormat, path: PathBuf) -> Result<()> {
        self.ready_for_export(format).await;
        let session = self.clone();
        blocking(move || {
            session.services.config.export_file(&path, |file| session.export(format, file))
        })
        .await
    }
}

impl Files for Session {
    fn write_patch(&self, out: &mut dyn Write) -> io::Result<Vec<NotCovered>> {
        let Some(history) = &self.history else { return Ok(Vec::new()) };
        history.write_patch(out).map_err(io::Error::other)
    }

    fn picture(&self, path: &str) -> Option<Image> {
        let path = format!("{WORKSPACE_ROOT}/{path}");
        match self.workspace().ok()?.preview(&path, PreviewCursor::default()).ok()?.content {
            PreviewContent::Image { image } => {
                Some(Image { mime: image.mime_type, data: image.base64 })
            }
            _ => None,
        }
    }

    fn folder(&self) -> PathBuf {
        let project = self.info().ok().and_then(|info| info.project).map(PathBuf::from);
        let lasting_workspace = || self.history.as_ref().and_then(|_| self.layout.workspace().ok());
        project
            .filter(|project| project.is_dir())
            .or_else(lasting_workspace)
            .unwrap_or_else(std::env::temp_dir)
    }
}
