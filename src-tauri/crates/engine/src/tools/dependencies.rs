//! Reading dependency folders with the file tools. The host has only an empty folder where they are
//! mounted, so what a call names is first copied out of the container.

use pidesk_confined::RelPath;
use pidesk_protocol::workspace::FileKind;
use pidesk_workspace::{FileCall, Workspace};
use tempfile::TempDir;

use crate::{
    Error, Result,
    parts::{Journal, Parts, relative},
};

/// A path at or in a dependency folder.
pub(super) struct Dependency {
    folder: String,
    path: RelPath,
}

impl Dependency {
    pub fn named(path: &str, journal: &Journal, workspace: &Workspace) -> Result<Option<Self>> {
        if !path.contains("node_modules") && !path.contains(".venv") {
            return Ok(None);
        }
        let layer = journal.info()?.stack.and_then(|stack| stack.current.dependencies);
        let Some((layer, (found, None | Some(FileKind::Folder)))) =
            layer.zip(workspace.locate(path).ok())
        else {
            return Ok(None);
        };
        let inside = relative(&found).map(|path| format!("{path}/")).unwrap_or_default();
        let is_mounted = |folder: &String| {
            inside.starts_with(&format!("{folder}/"))
                && workspace
                    .list_folder(&format!("/workspace/{folder}"), 0)
                    .map_or(true, |page| page.nodes.is_empty())
        };
        let folder = layer.folders.into_iter().find(is_mounted);
        Ok(folder.zip(RelPath::parse(&inside)).map(|(folder, path)| Self { folder, path }))
    }

    /// A workspace that has only the copy, which goes with the folder. Or else what the model is told.
    pub async fn copy_for(
        self,
        call: &FileCall,
        Parts { files, live, lease, .. }: &Parts,
    ) -> Result<std::result::Result<(Workspace, TempDir), String>> {
        let refusal = |why: &str| {
            Ok(Err(format!(
                "{} holds installed dependencies, {why}. Use bash there, as with cat, rg or ls.",
                self.folder
            )))
        };
        if !call.only_reads() {
            return refusal("which only commands can change");
        }
        let settings = files.settings()?;
        let Some(sandbox) = lease.running() else {
            return refusal("which can be read only while the sandbox runs");
        };
        let copy = TempDir::new().map_err(Error::io("make a temporary folder"))?;
        if !live.unless_stopped(sandbox.copy_out(&self.path, copy.path())).await?? {
            return refusal("and this is too large or too indirect to read from outside");
        }
        Ok(Ok((Workspace::open(copy.path(), &[], &settings.workspace)?, copy)))
    }
}
