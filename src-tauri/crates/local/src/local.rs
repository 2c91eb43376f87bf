//! The way in: gets a model with what it needs, and starts it.

use std::{path::PathBuf, sync::Arc, time::Duration};

use pidesk_protocol::offers::Download;
use pidesk_settings::ModelSettings;

use crate::{BuiltInModel, Library, Progress, Result, lease::Leases, runtime::Runtime};

/// Where downloads come from, when not from the usual places.
#[derive(Clone, Debug, Default)]
pub struct Mirrors {
    /// In place of Hugging Face.
    pub hub: Option<String>,
    /// The address that `conda-forge` lies beneath.
    pub channels: Option<String>,
}

/// Dropping the future of any method cancels it. What was downloaded is kept, to go on from.
pub struct Local {
    pub library: Library,
    runtime: Runtime,
    leases: Arc<Leases>,
}

impl Local {
    pub fn new(folder: PathBuf, mirrors: Mirrors) -> Self {
        Self {
            library: Library::new(folder.join("models"), mirrors.hub),
            leases: Arc::new(Leases::new(folder.join("servers"))),
            runtime: Runtime::new(folder, mirrors.channels),
        }
    }

    /// About what llama.cpp adds to a download, in bytes: 0 once it is installed.
    pub fn runtime_bytes(&self) -> u64 {
        self.runtime.bytes_to_download()
    }

    /// Gets all that the catalogue's model `name` needs to run. A file that is already there is
    /// checked against the hub, and replaced if it differs.
    pub async fn pull(&self, name: &str, progress: Progress<'_>) -> Result<()> {
        self.library.pull(name, progress).await?;
        self.runtime.install(progress).await.map(drop)
    }

    /// Loads the model that `settings` name. Its server ends when it has been `idle` that long.
    pub async fn start(
        &self,
        settings: &ModelSettings,
        idle: Duration,
        progress: Progress<'_>,
    ) -> Result<BuiltInModel> {
        let weights = self.library.weights(settings.model_id())?;
        let program = self.runtime.install(progress).await?;
        progress(Download { label: format!("Loading {}", weights.name), ..Download::default() });
        BuiltInModel::start(self.leases.clone(), program, weights, settings, idle).await
    }
}
