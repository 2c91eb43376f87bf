//! The workspace's share of the system prompt, and slash commands. Nothing is read from the host's
//! home folder or from above the project.

mod commands;
mod template;

use pidesk_protocol::workspace::FileKind;
use pidesk_record::workspace::WORKSPACE_ROOT;

use crate::{
    Workspace,
    files::read_up_to,
    resolve::{Resolved, Spelling},
    text,
};

/// In each folder, the first of these that exists.
const CONTEXT_FILES: [&str; 5] =
    ["AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD"];
const MAX_PROMPT_FILE_BYTES: u64 = 64 * 1024;

impl Workspace {
    /// Describes the tree to the model, with the settings' text in place of it or after it.
    pub fn mount_prompt(&self) -> String {
        let replacement = self.settings.mount_prompt_replace.clone();
        let mut prompt = replacement.unwrap_or_else(|| self.describe_mounts());
        if let Some(appended) = &self.settings.mount_prompt_append {
            prompt = format!("{prompt}\n\n{appended}");
        }
        prompt.trim().to_owned()
    }

    fn describe_mounts(&self) -> String {
        let mounts = self.mounts.values();
        let mounts: String =
            mounts.map(|it| format!("- {} (read-only): {}\n", it.path(), it.description)).collect();
        format!(
            "The file tools and the shell see the same tree:\n\
             - {WORKSPACE_ROOT} (read and write): this session's own copy of the user's files\n\
             {mounts}\
             Relative paths start in {}. The file tools refuse any other place, and any path with \
             `..` in it. To change a read-only file, copy it into {WORKSPACE_ROOT} first.",
            self.working_directory()
        )
    }

    /// The project's instructions, from `/workspace` down to the working directory.
    pub fn context_prompt(&self) -> Option<String> {
        if !self.settings.context_files {
            return None;
        }
        let mut files: Vec<(String, String)> = Vec::new();
        for folder in self.project_folders().iter().rev() {
            let read = |name: &&str| self.read_prompt_file(&format!("{folder}/{name}"));
            let found = CONTEXT_FILES.iter().find_map(read);
            files.extend(found.filter(|(path, _)| files.iter().all(|(known, _)| known != path)));
        }
        let sections = files.iter().map(|(path, text)| format!("## {path}\n\n{}\n", text.trim()));
        let sections = sections.collect::<Vec<_>>().join("\n");
        (!files.is_empty()).then(|| format!("<project_context>\n{sections}</project_context>"))
    }

    /// The working directory, then each folder above it up to `/workspace`.
    fn project_folders(&self) -> Vec<&str> {
        let start = Some(self.working_directory()).filter(|it| it.starts_with(WORKSPACE_ROOT));
        let start = start.unwrap_or(WORKSPACE_ROOT);
        let folders = std::iter::successors(Some(start), |it| Some(it.rsplit_once('/')?.0));
        folders.take_while(|folder| !folder.is_empty()).collect()
    }

    /// A text file's resolved path and content, cut with a notice if it is very long.
    fn read_prompt_file(&self, path: &str) -> Option<(String, String)> {
        let is_project_file = |it: &Resolved| it.writable && it.kind() == Some(FileKind::File);
        let place = self.resolve(path, Spelling::Exact).ok().filter(is_project_file)?;
        let (file, metadata) = place.open().ok()?;
        let bytes = read_up_to(&file, &metadata, MAX_PROMPT_FILE_BYTES).ok()?;
        let mut content = text::decode(&bytes).replace("\r\n", "\n");
        if metadata.len() > MAX_PROMPT_FILE_BYTES {
            content += &format!("\n\n[Cut here. Read {} for the rest.]", place.path);
        }
        (!text::is_binary(&bytes)).then_some((place.path, content))
    }
}
