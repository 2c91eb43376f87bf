//! Checkpoints, changes, Apply, refresh and rewind.
//!
//! `History` is `Send + Sync`; every method takes `&self` and returns `Result<_, HistoryError>`.
//!
//! ```text
//! History::open(db: Db, objects: &Path, workspace: &Path, settings: HistorySettings) -> History   (no I/O, no Result)
//! set_origin(Origin { project: PathBuf, ignore: pidesk_workspace's ignore rules })   before or after baseline()
//! baseline() -> ()                         checkpoint 0; does nothing if it exists
//! has_baseline() -> bool
//! add_to_baseline(paths: &[String], Source::Attached | Source::Project) -> ()   then checkpoint under a new seq
//! checkpoint(seq: u64) -> CheckpointSummary
//! checkpoint_thoroughly(seq: u64) -> CheckpointSummary      re-hashes everything: before rewind and refresh
//! preview_restore(seq: u64) -> RewindPreview
//! restore(seq: u64) -> RewindPreview                        then checkpoint under a new seq
//! changes(since: Since, include_ignored: bool) -> Vec<FileChange>
//! diff(path: &str, since: Since) -> FileDiff
//! write_patch(out: &mut dyn Write) -> Vec<NotCovered>
//! apply(paths: &[String]) -> ApplyReport                    no paths: every change that is not ignored
//! undo_apply(id: u64) -> ApplyReport
//! project_moved_on() -> Capped<FileChange>                  empty if it has not, or there is no project
//! refresh() -> RefreshReport                                then checkpoint under a new seq
//! holds_only_agent_files(path: &str) -> bool                (no Result) relative to the workspace
//! fork_into(seq: u64, fork: &History) -> RewindPreview      files, baseline and origin, as the fork's checkpoint 0
//! usage() -> HistoryUsage
//! ```
