//! The workspace's share of the system prompt, and slash commands. Nothing is read from the host's
//! home folder or from above the project.

pub(crate) mod commands;
mod template;

use pidesk_confined::{Kind, read_up_to};
use pidesk_record::workspace::WORKSPACE_ROOT;
use pidesk_settings::WorkspaceSettings;

use crate::{
    resolve::{Namespace, Resolved, Spelling},
    text,
};

/// In each folder, the first of these that exists.
const CONTEXT_FILES: [&str; 5] =
    ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];
const MAX_PROMPT_FILE_BYTES: u64 = 64 * 1024;

pub(crate) fn mounts(namespace: &Namespace, settings: &WorkspaceSettings) -> String {
    let replacement = settings.mount_prompt_replace.clone();
    let mut prompt = replacement.unwrap_or_else(|| describe_mounts(namespace));
    if let Some(appended) = &settings.mount_prompt_append {
        prompt = format!("{prompt}\n\n{appended}");
    }
    prompt.trim().to_owned()
}

fn describe_mounts(namespace: &Namespace) -> String {
    let mounts = namespace.mounts();
    let mounts: String =
        mounts.map(|it| format!("- {} (read-only): {}\n", it.path(), it.description)).collect();
    format!(
        "The file tools and the shell see the same tree:\n\
         - {WORKSPACE_ROOT} (read and write): this session's own copy of the user's files\n\
         {mounts}\
         Relative paths start in {}. The file tools refuse any other place, and any path with \
         `..` in it. To change a read-only file, copy it into {WORKSPACE_ROOT} first.",
        namespace.working_directory()
    )
}

pub(crate) fn context(namespace: &Namespace) -> Option<String> {
    let mut files: Vec<(String, String)> = Vec::new();
    for folder in project_folders(namespace).iter().rev() {
        let read = |name: &&str| read_prompt_file(namespace, &format!("{folder}/{name}"));
        let found = CONTEXT_FILES.iter().find_map(read);
        files.extend(found.filter(|(path, _)| files.iter().all(|(known, _)| known != path)));
    }
    let sections = files.iter().map(|(path, text)| format!("## {path}\n\n{}\n", text.trim()));
    let sections = sections.collect::<Vec<_>>().join("\n");
    (!files.is_empty()).then(|| format!("<project_context>\n{sections}</project_context>"))
}

/// The working directory, then each folder above it up to `/workspace`.
fn project_folders(namespace: &Namespace) -> Vec<&str> {
    let start = Some(namespace.working_directory()).filter(|it| it.starts_with(WORKSPACE_ROOT));
    let start = start.unwrap_or(WORKSPACE_ROOT);
    let folders = std::iter::successors(Some(start), |it| Some(it.rsplit_once('/')?.0));
    folders.take_while(|folder| !folder.is_empty()).collect()
}

/// A text file's resolved path and content, cut with a notice if it is very long.
fn read_prompt_file(namespace: &Namespace, path: &str) -> Option<(String, String)> {
    let is_project_file = |it: &Resolved| it.writable && it.kind() == Some(Kind::File);
    let place = namespace.resolve(path, Spelling::Exact).ok().filter(is_project_file)?;
    let (file, metadata) = place.open().ok()?;
    let bytes = read_up_to(&file, &metadata, MAX_PROMPT_FILE_BYTES).ok()?;
    let mut content = text::decode(&bytes).replace("\r\n", "\n");
    if metadata.len() > MAX_PROMPT_FILE_BYTES {
        content += &format!("\n\n[Cut here. Read {} for the rest.]", place.path);
    }
    (!text::is_binary(&bytes)).then_some((place.path, content))
}
