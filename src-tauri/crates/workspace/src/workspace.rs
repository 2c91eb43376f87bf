use std::path::Path;

use encoding_rs::Encoding;
use pidesk_confined::read_up_to;
use pidesk_protocol::{
    preview::{Preview, PreviewCursor},
    workspace::{FileKind, FolderPage, SlashCommand},
};
use pidesk_record::workspace::ImportReport;
use pidesk_settings::WorkspaceSettings;

use crate::{
    Cancel, OnProgress, browse,
    error::{At, Result},
    fingerprints::Fingerprints,
    import::attach::Destination,
    mounts::HostMount,
    preview,
    prompt::{self, commands},
    resolve::{Namespace, Resolved, Spelling},
    save,
    text::Choices,
    tools::{Context, FileCall, MAX_OUTPUT_BYTES, ToolError, ToolOutput},
};

const MIN_OUTPUT_BYTES: usize = 4 * 1024;

/// `/workspace` and the mounts under `/mnt`, as the sandbox's shell sees them.
#[derive(Debug)]
pub struct Workspace {
    namespace: Namespace,
    root_path: Box<Path>,
    settings: WorkspaceSettings,
    /// Where a file tool's text stops.
    output_bytes: usize,
    choices: Choices,
}

impl Workspace {
    /// `root` is the host folder that appears as `/workspace`.
    ///
    /// Mounts are opened on use, so an unplugged disk does not keep a session from opening.
    pub fn open(root: &Path, mounts: &[HostMount], settings: &WorkspaceSettings) -> Result<Self> {
        Ok(Self {
            namespace: Namespace::open(root, mounts, &settings.working_directory)?,
            root_path: root.into(),
            settings: settings.clone(),
            output_bytes: MAX_OUTPUT_BYTES,
            choices: Choices::default(),
        })
    }

    /// Shortens the file tools' text for a reader that has room for only about `bytes` at a time.
    pub fn with_output_for(self, bytes: usize) -> Self {
        Self { output_bytes: bytes.clamp(MIN_OUTPUT_BYTES, MAX_OUTPUT_BYTES), ..self }
    }

    /// Each is the absolute path of a file that is not UTF-8, and the name of its encoding.
    pub fn with_encodings(self, chosen: impl IntoIterator<Item = (String, String)>) -> Self {
        let known = chosen
            .into_iter()
            .filter_map(|(path, name)| Some((path, Encoding::for_label(name.as_bytes())?)));
        Self { choices: Choices(known.collect()), ..self }
    }

    /// An absolute sandbox path. It may not exist: see [`Self::check_working_directory`].
    pub fn working_directory(&self) -> &str {
        self.namespace.working_directory()
    }

    pub fn check_working_directory(&self) -> Result<()> {
        self.find(self.working_directory())?.folder().map(drop)
    }

    /// A whole regular file, or [`TooLarge`](crate::Error::TooLarge) if it is longer than `limit`.
    pub fn read_bytes(&self, path: &str, limit: u64) -> Result<Vec<u8>> {
        self.find(path)?.read(limit)
    }

    /// The first `limit` bytes of a regular file.
    pub fn read_start(&self, path: &str, limit: u64) -> Result<Vec<u8>> {
        let (file, metadata) = self.find(path)?.open()?;
        read_up_to(&file, &metadata, limit).at(path)
    }

    /// A regular file, to be read.
    pub fn open_file(&self, path: &str) -> Result<std::fs::File> {
        Ok(self.find(path)?.open()?.0)
    }

    /// Where `path` leads once links are followed, and what is there, if anything.
    pub fn locate(&self, path: &str) -> Result<(String, Option<FileKind>)> {
        let found = self.find(path)?;
        let kind = found.kind().map(browse::shown_kind);
        Ok((found.path, kind))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.namespace.exists(path)
    }

    pub fn mounts(&self) -> impl Iterator<Item = &HostMount> {
        self.namespace.mounts()
    }

    /// Runs one call. A failed call can update `seen` too.
    pub fn run(
        &self,
        call: &FileCall,
        seen: &mut Fingerprints,
        cancel: &Cancel,
    ) -> Result<ToolOutput, ToolError> {
        let context = Context {
            namespace: &self.namespace,
            output_bytes: self.output_bytes,
            choices: &self.choices,
            stale_write_protection: self.settings.stale_write_protection,
        };
        call.run(&context, seen, cancel)
    }

    /// Removes the half-written copy that `call` leaves beside its file if the process dies.
    pub fn tidy_after_crash(&self, call: &FileCall) {
        call.tidy_after_crash(&self.namespace);
    }

    /// A page of a folder. `/mnt` lists the mounts.
    pub fn list_folder(&self, path: &str, offset: u64) -> Result<FolderPage> {
        browse::list_folder(&self.namespace, path, offset)
    }

    /// Paths for what was typed after `@`, best first: relative to the working directory, or
    /// absolute in a mount. Folders end in `/`.
    pub fn complete_path(&self, query: &str) -> Vec<String> {
        browse::complete_path(&self.namespace, query)
    }

    /// The files in `/workspace` that were written after `time`, without what `.gitignore` ignores.
    pub fn written_since(&self, time: std::time::SystemTime) -> Result<Vec<String>> {
        crate::tools::written_since(&self.namespace, time)
    }

    /// HTML and SVG come as text, so that they stay inert.
    pub fn preview(&self, path: &str, cursor: PreviewCursor) -> Result<Preview> {
        preview::preview(&self.find(path)?, &self.choices, cursor)
    }

    /// A file replaces `destination` in one step. A folder needs a new or empty `destination`, and
    /// is saved without any `.git`, whose hooks the host would run, or links that lead out of it.
    /// A database takes its journals along. All is first written to `draft`, a free path beside
    /// `destination`, which only a crash leaves behind.
    pub fn save_as(&self, path: &str, destination: &Path, draft: &Path) -> Result<ImportReport> {
        save::save_as(&self.find(path)?, destination, draft)
    }

    /// Copies a host file into `/workspace` and returns its path there. If the name is taken,
    /// `data.csv` becomes `data-2.csv`. A database brings its [journals](crate::database::journals).
    pub fn attach(
        &self,
        file: &Path,
        progress: &OnProgress<'_>,
        cancel: &Cancel,
    ) -> Result<String> {
        self.destination().attach(file, progress, cancel)
    }

    /// Copies what matches `glob` and is not here yet, as if the import had been asked for it.
    /// Returns the outermost matches and their journals, relative to the project. In a folder,
    /// files that exist stay.
    pub fn include(
        &self,
        project: &Path,
        glob: &str,
        progress: &OnProgress<'_>,
        cancel: &Cancel,
    ) -> Result<(Vec<String>, ImportReport)> {
        self.destination().include(project, glob, progress, cancel)
    }

    /// Describes the tree to the model, with the settings' text in place of it or after it.
    pub fn mount_prompt(&self) -> String {
        prompt::mounts(&self.namespace, &self.settings)
    }

    /// The project's instructions, from `/workspace` down to the working directory.
    pub fn context_prompt(&self) -> Option<String> {
        self.settings.context_files.then(|| prompt::context(&self.namespace))?
    }

    /// Lists the skills for the model, which reads one when it needs it.
    pub fn skills_prompt(&self) -> Option<String> {
        commands::skills(&self.namespace)
    }

    /// Sorted by name.
    pub fn slash_commands(&self) -> Vec<SlashCommand> {
        commands::listed(&self.namespace)
    }

    /// What `/name arguments` stands for, or `None` if the prompt names no skill or template.
    pub fn expand_slash_command(&self, prompt: &str) -> Option<String> {
        commands::expand(&self.namespace, prompt)
    }

    fn find(&self, path: &str) -> Result<Resolved> {
        self.namespace.resolve(path, Spelling::Exact)
    }

    fn destination(&self) -> Destination<'_> {
        Destination {
            root: self.namespace.root(),
            root_path: &self.root_path,
            limit_bytes: self.settings.import_limit_bytes(),
        }
    }
}
