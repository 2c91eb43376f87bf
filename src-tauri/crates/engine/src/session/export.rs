//! Exports, which need no ownership and so work while a turn runs.

use std::{io::Write, path::PathBuf, sync::Arc};

use pidesk_protocol::api::ExportFormat;

use super::Session;
use crate::{Result, blocking, files::replace_file};

impl Session {
    pub fn export(&self, format: ExportFormat, out: &mut dyn Write) -> Result<()> {
        Ok(pidesk_export::write(&self.store, &self.id, format, out)?)
    }

    /// The file appears whole or not at all.
    pub async fn export_to(self: &Arc<Self>, format: ExportFormat, path: PathBuf) -> Result<()> {
        let session = self.clone();
        blocking(move || replace_file(&path, |file| session.export(format, file))).await
    }
}
