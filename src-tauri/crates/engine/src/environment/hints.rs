//! What a call's result adds when the way forward is the tool `install`.

use pidesk_environment::{is_manifest, is_setup_script, lacked_network, needs_fetch};
use pidesk_workspace::Workspace;

use crate::{
    Result,
    parts::{Files, Journal},
};

const MAX_MANIFEST_BYTES: u64 = 1024 * 1024;

/// The manifests that a call names, as they were before it.
pub(crate) struct Manifests(Option<(Workspace, Contents)>);
type Contents = Vec<(String, Vec<u8>)>;

impl Manifests {
    /// `text` is a command or a path. One that names no manifest costs no I/O.
    pub fn named_in(text: &str, journal: &Journal, files: &Files) -> Result<Self> {
        let words = text.split(|c: char| c.is_whitespace() || "\"'=,;()<>|&".contains(c));
        let mut named: Vec<_> = words.filter(|it| is_manifest(it) || is_setup_script(it)).collect();
        named.extend(text.contains("npm pkg ").then_some("package.json"));
        if named.is_empty() {
            return Ok(Self(None));
        }
        // A command may have gone into a folder first.
        let roots = journal.info()?.stack.unwrap_or_default().roots;
        let folders = roots
            .iter()
            .filter(|root| !root.folder.is_empty())
            .map(|root| format!("{}/", root.folder));
        let paths = folders
            .chain([String::new()])
            .flat_map(|folder| named.iter().map(move |name| format!("{folder}{name}")));
        let workspace = files.workspace()?;
        let before = paths.map(|path| (path.clone(), content(&workspace, &path))).collect();
        Ok(Self(Some((workspace, before))))
    }

    pub fn hint(&self) -> Option<String> {
        let (workspace, before) = self.0.as_ref()?;
        let (path, _) = before
            .iter()
            .find(|(path, before)| needs_fetch(path, before, &content(workspace, path)))?;
        let how = if is_setup_script(path) { "their names" } else { "empty packages" };
        Some(format!(
            "[{path} now lists dependencies that may not be installed or locked. To fetch them, call the tool install with {how}.]"
        ))
    }
}

pub(crate) fn for_failure(output: &str) -> Option<String> {
    let hint = "[The sandbox has no network. To add a package, call the tool install. Nothing else can be downloaded.]";
    lacked_network(output).then(|| hint.to_owned())
}

fn content(workspace: &Workspace, path: &str) -> Vec<u8> {
    workspace.read_bytes(path, MAX_MANIFEST_BYTES).unwrap_or_default()
}
