//! Mounts, confined file operations and fingerprints.
//!
//! The public API, which the modules being added implement (types from `pidesk_protocol::workspace`;
//! `Cancel` = `tokio_util::sync::CancellationToken`; `OnProgress` = `dyn Fn(Progress) + Sync`):
//!
//! ```text
//! HostMount::new(&Mount, s3_root: &Path)   // a folder as it is, S3 at s3_root/NAME
//! HostMount::own(folder)                   // /mnt/pidesk
//! host_mount.path() -> String; host_mount.folder() -> &Path
//! Workspace::open(root: &Path, &[HostMount], &WorkspaceSettings) -> Result<Workspace>
//! workspace.working_directory() -> &str
//!
//! FileTool::ALL; FileTool::named(&str) -> Option<FileTool>; tool.name() / description() / schema() -> Value
//! FileTool::parse(name: &str, &Value) -> Result<FileCall, ToolError>;  call.changes_files(); call.tool()
//! workspace.run(&FileCall, &mut Fingerprints, &Cancel) -> Result<ToolOutput, ToolError>
//! ToolOutput { text: String, images: Vec<ImageData>, details: FileToolDetails };  ToolError::Stale { path }
//! Fingerprints: Default + FromIterator<Fingerprint> (replay in order); take_updates() -> Vec<Fingerprint>
//!
//! workspace.read_bytes(path: &str, limit: u64) -> Result<Vec<u8>>;  workspace.exists(path) -> bool
//! workspace.list_folder(path, offset: u64) -> Result<FolderPage>
//! workspace.preview(path, PreviewCursor) -> Result<Preview>
//! workspace.complete_path(query: &str) -> Vec<String>
//! workspace.save_as(path, destination: &Path, &OnProgress, &Cancel) -> Result<ImportReport>
//! workspace.mount_prompt() -> String;  context_prompt() -> Option<String>;  skills_prompt() -> Option<String>
//! workspace.slash_commands() -> Vec<SlashCommand>;  expand_slash_command(prompt: &str) -> Option<String>
//!
//! import::plan(project: &Path, include: &[String], &Cancel) -> Result<import::Plan>
//! plan.summary() -> &ImportPlan;  plan.ignore_rules() -> &IgnoreRules;  plan.project() -> &Path
//! plan.check_room(destination: &Path, limit_bytes: u64) -> Result<()>
//! import::copy(&Plan, destination: &Path, &OnProgress, &Cancel) -> Result<ImportReport>
//! import::select(project: &Path, include: &[String]) -> Result<Vec<import::Selected>>  // sorted; no .git
//! Selected { path: PathBuf /* relative */, kind: FileKind /* File, Folder or Link */, bytes: u64 }
//! import::IgnoreMatcher::new(&IgnoreRules);  matcher.is_ignored(relative: &Path, is_folder: bool) -> bool
//! workspace.attach(file: &Path, &OnProgress, &Cancel) -> Result<String /* /workspace/NAME */>
//! workspace.include(project: &Path, relative: &str, &OnProgress, &Cancel) -> Result<ImportReport>
//! import::exact_glob(relative: &str) -> String   // add it to the session's include list afterwards
//! check_folder_mount(folder: &Path, data_folder: &Path, &Cancel) -> Result<PathBuf /* canonical */>
//! s3::Config::from_env() -> Result<s3::Config>
//! async s3::sync(&Config, bucket, prefix, destination: &Path, limit_bytes, &OnProgress, &Cancel) -> Result<ImportReport>
//!
//! write_atomically(&cap_std::fs::Dir, name: &OsStr, bytes: &[u8], Option<cap_std::fs::Permissions>) -> io::Result<()>
//! ```
