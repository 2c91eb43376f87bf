use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::{Path, PathBuf},
    process::Command,
};

use pidesk_history::{History, HistoryError, Origin, Shelf, Writer};
use pidesk_protocol::{
    changes::{ApplyChoice, Revision, RewindPreview, Since},
    review::{Comparison, Detail, FileDiff},
};
use pidesk_record::{
    changes::{Apart, ApplyReport, ChangeStatus, FileChange, RefreshReport, RefusalCause},
    checkpoint::CheckpointSummary,
};
use pidesk_settings::HistorySettings;
use pidesk_store::{Db, Store};
use pidesk_workspace::{Cancel, import};
use tempfile::TempDir;

const NOBODY: u32 = 65534;

/// A project imported into a session, driven in the order that the engine uses.
pub struct Session {
    pub history: History,
    pub record: Store,
    pub project: PathBuf,
    pub workspace: PathBuf,
    pub seq: u64,
    pub folder: TempDir,
}

impl Session {
    /// `setup` is a shell script that fills the project.
    pub fn new(setup: &str) -> Self {
        Self::with_settings(setup, HistorySettings::default())
    }

    pub fn with_settings(setup: &str, settings: HistorySettings) -> Self {
        let session = Self::bare(settings);
        session.person(setup);
        let cancel = Cancel::new();
        let plan = import::plan(&session.project, &[], &cancel).unwrap();
        import::copy(&plan, &session.workspace, &|_| {}, &cancel).unwrap();
        let origin = Origin {
            project: session.project.clone(),
            include: vec![],
            ignore: plan.ignore_rules().clone(),
        };
        session.history.set_origin(origin).unwrap();
        session.history.baseline().unwrap();
        session
    }

    /// A bare one that shares this one's pool.
    pub fn sibling(&self) -> Self {
        let sibling = Self::bare(HistorySettings::default());
        std::os::unix::fs::symlink(pool_of(self.folder.path()), pool_of(sibling.folder.path()))
            .unwrap();
        sibling
    }

    /// No origin and no baseline yet.
    pub fn bare(settings: HistorySettings) -> Self {
        let folder = TempDir::new().unwrap();
        let [project, workspace] = ["project", "workspace"].map(|name| folder.path().join(name));
        fs::create_dir(&project).unwrap();
        fs::create_dir(&workspace).unwrap();
        let (history, record) = open(folder.path(), settings);
        Self { history, record, project, workspace, seq: 0, folder }
    }

    pub fn reopened(&self) -> History {
        open(self.folder.path(), HistorySettings::default()).0
    }

    pub fn sql(&self, script: &str) {
        Db::open(&self.folder.path().join("session.db"))
            .unwrap()
            .read(|db| db.execute_batch(script))
            .unwrap();
    }

    /// Stored content that counts against the budget.
    pub fn checkpoint_bytes(&self) -> u64 {
        self.stored_bytes("NOT protected")
    }

    /// The baseline and undo data.
    pub fn protected_bytes(&self) -> u64 {
        self.stored_bytes("protected")
    }

    fn stored_bytes(&self, condition: &str) -> u64 {
        let index = rusqlite::Connection::open(pool_of(self.folder.path()).join("index.db"));
        let query = format!("SELECT coalesce(sum(size), 0) FROM holds WHERE {condition}");
        index.unwrap().query_row(&query, [], |row| row.get(0)).unwrap()
    }

    pub fn person(&self, script: &str) {
        shell(&self.project, script);
    }

    /// One step: a command in the workspace, and its checkpoint.
    pub fn agent(&mut self, script: &str) -> CheckpointSummary {
        shell(&self.workspace, script);
        self.checkpoint()
    }

    pub fn checkpoint(&mut self) -> CheckpointSummary {
        self.seq += 10;
        self.history.checkpoint(self.seq).unwrap()
    }

    pub fn checkpoint_for(&mut self, writer: Writer) {
        self.seq += 10;
        self.history.checkpoint_by_scanning(self.seq, writer).unwrap();
    }

    pub fn rewind(&mut self, seq: u64) -> RewindPreview {
        self.history.checkpoint_thoroughly(self.seq).unwrap();
        let preview = self.history.preview_restore(seq).unwrap();
        assert_eq!(self.history.restore(seq).unwrap(), preview);
        self.checkpoint_for(Writer::Merge);
        preview
    }

    pub fn refresh(&mut self) -> RefreshReport {
        self.history.checkpoint_thoroughly(self.seq).unwrap();
        let report = self.history.refresh(&self.record).unwrap();
        self.checkpoint_for(Writer::Merge);
        report
    }

    pub fn apply(&self) -> ApplyReport {
        self.apply_only(&[]).unwrap()
    }

    pub fn apply_only(&self, paths: &[&str]) -> Result<ApplyReport, HistoryError> {
        let paths = paths.iter().map(ToString::to_string).collect();
        self.history.apply(&self.record, &ApplyChoice { paths, ..ApplyChoice::default() })
    }

    pub fn hunks(&self, path: &str) -> Vec<String> {
        diff(&self.history, path).hunks.into_iter().map(|hunk| hunk.id).collect()
    }

    pub fn apply_hunks(&self, hunks: &[String]) -> Result<ApplyReport, HistoryError> {
        let choice = ApplyChoice { hunks: hunks.to_vec(), ..ApplyChoice::default() };
        self.history.apply(&self.record, &choice)
    }

    pub fn revise(&mut self, revision: Revision) -> Result<Vec<String>, HistoryError> {
        self.history.check_revision(&revision)?;
        self.history.checkpoint_thoroughly(self.seq).unwrap();
        let files = self.history.revise(&revision)?;
        self.checkpoint_for(Writer::Merge);
        Ok(files.iter().map(ToString::to_string).collect())
    }

    pub fn discard(
        &mut self,
        paths: &[&str],
        hunks: &[String],
    ) -> Result<Vec<String>, HistoryError> {
        let paths = paths.iter().map(ToString::to_string).collect();
        self.revise(Revision::Discard { paths, hunks: hunks.to_vec() })
    }

    pub fn undo(&self, applied: &ApplyReport) -> Result<ApplyReport, HistoryError> {
        self.history.undo_apply(&self.record, applied.id.unwrap(), 1)
    }

    pub fn changes(&self) -> Vec<String> {
        listed(&changed(&self.history, Since::Baseline, false))
    }

    /// The changes that are applied only if named.
    pub fn apart(&self) -> Vec<(String, Apart)> {
        let files = changed(&self.history, Since::Baseline, false);
        files.into_iter().filter_map(|file| Some((file.path, file.apart?))).collect()
    }

    pub fn original(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    pub fn copy(&self, path: &str) -> String {
        fs::read_to_string(self.workspace.join(path)).unwrap()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Read-only folders would outlive the test.
        let _ = Command::new("chmod").args(["-Rf", "u+rwX"]).arg(self.folder.path()).status();
    }
}

pub fn open(folder: &Path, settings: HistorySettings) -> (History, Store) {
    let record = Store::create(folder).unwrap();
    let shelf =
        Shelf { pool: pool_of(folder), session: name_of(folder), own: folder.join("objects") };
    (History::open(record.db(), shelf, &folder.join("workspace"), settings), record)
}

/// A link, in a session that shares another's.
pub fn pool_of(folder: &Path) -> PathBuf {
    folder.join("content")
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap().to_string_lossy().into_owned()
}

pub fn shell(folder: &Path, script: &str) {
    let mut command = Command::new("sh");
    command.args(["-ec", &format!("umask 022\n{script}")]).current_dir(folder);
    let output = command
        .env("GIT_CONFIG_GLOBAL", "/dev/null")
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
}

pub fn changed(history: &History, since: Since, include_ignored: bool) -> Vec<FileChange> {
    let outline = history.changes(Comparison::since(since), include_ignored).unwrap();
    outline.files.into_iter().map(|file| file.change).collect()
}

/// Of a change that is not yet applied.
pub fn diff(history: &History, path: &str) -> FileDiff {
    let change = changed(history, Since::Baseline, true).into_iter().find(|it| it.path == path);
    let (comparison, files) = (Comparison::since(Since::Baseline), [(&change.unwrap()).into()]);
    history.diffs(comparison, &files, Detail::Everything).unwrap().remove(0)
}

pub fn listed(changes: &[FileChange]) -> Vec<String> {
    let letter = |status| match status {
        ChangeStatus::Added => 'A',
        ChangeStatus::Modified => 'M',
        ChangeStatus::Deleted => 'D',
    };
    changes.iter().map(|change| format!("{} {}", letter(change.status), change.path)).collect()
}

pub fn refusals(report: &ApplyReport) -> Vec<(&str, RefusalCause)> {
    report.refused.iter().map(|refusal| (refusal.path.as_str(), refusal.cause.clone())).collect()
}

/// Every path with its type and mode, and its content or target.
pub type Snapshot = BTreeMap<PathBuf, (u32, Vec<u8>)>;

pub fn snapshot(root: &Path) -> Snapshot {
    let mut found = Snapshot::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let metadata = path.symlink_metadata().unwrap();
            let content = match fs::read_link(&path) {
                Ok(target) => target.into_os_string().into_encoded_bytes(),
                Err(_) if metadata.is_file() => fs::read(&path).unwrap(),
                Err(_) => Vec::new(),
            };
            found.insert(
                path.strip_prefix(root).unwrap().to_owned(),
                (metadata.permissions().mode(), content),
            );
            folders.extend(metadata.is_dir().then_some(path));
        }
    }
    found
}

pub fn chmod(path: &Path, mode: u32) -> std::io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// Runs the calling test alone in a new process.
pub fn this_test(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]);
    command
}

/// Permissions do not bind root, so root runs the test again as an ordinary user.
pub fn unprivileged(test: impl FnOnce()) {
    if !rustix::process::geteuid().is_root() {
        return test();
    }
    let home = TempDir::new().unwrap();
    chmod(home.path(), 0o777).unwrap();
    // Copied by another process: a file that one of our threads has open for writing cannot be run.
    let program = home.path().join("tests");
    assert!(
        Command::new("cp")
            .arg(std::env::current_exe().unwrap())
            .arg(&program)
            .status()
            .unwrap()
            .success()
    );
    let mut command = this_test(&program);
    command
        .uid(NOBODY)
        .gid(NOBODY)
        .current_dir(home.path())
        .env("HOME", home.path())
        .env("TMPDIR", home.path());
    let output = command.output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("1 passed"),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
