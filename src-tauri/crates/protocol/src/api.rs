//! The requests that a client sends to the engine, each with the type of its reply.

use std::path::PathBuf;

use pidesk_record::{
    answer::AnswerFiles,
    board::{Board, Card},
    changes::{ApplyReport, Capped},
    entry::{CallResult, Choice, Entry, Seq},
    gate::{Remembered, Thresholds, Verdict},
    jev::Questions,
    ledger::LedgerRow,
    model::{Image, ModelChoice},
    pending::{Clips, TurnLimits},
    review::{Comment, CommitReport, Discarded, Marks},
    sandbox::Environment,
    session::{Checked, Delivery, GateFilter, Page, SessionId, SessionOptions},
    workspace::{ImportPlan, ImportReport},
};
use pidesk_settings::{JevSettings, ModelSettings, Settings};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    board::{BoardFormat, BoardImport, CardPage, CardQuery, ImportOptions, RunEstimate, Selection},
    changes::{ApplyChoice, NewBranch, Revision, RewindPreview},
    changes::{Recovered, Refreshed, Rewound},
    connectors::ConnectorStatus,
    input::{ImageSource, Input},
    losses::Loss,
    offers::{BuiltIn, ModelInfo, ModelSource},
    preview::{FileRef, Preview, PreviewCursor},
    review::{Comparison, Detail, FileDiff, Outline, Scope, Stretch, Subject, TestRun},
    sandbox::{DockerStatus, MountCopy, PreparePlan},
    session::{Lines, Progress, SessionImported, Unsaved, Verified, WorkDone},
    session::{SessionSummary, SessionView, Surroundings},
    settings::{Diagnosis, KeyName, KeyStatus, Readiness, SettingsView, TypedKey, TypedSecrets},
    storage::{Storage, Stored},
    workspace::{FolderPage, Sample, SlashCommand},
    workspace::{Included, ProjectCopied},
};

/// A request whose reply is `Reply` as JSON.
pub trait Query: Serialize {
    /// Of its variant of [`Request`].
    const NAME: &str;
    type Reply: Serialize + DeserializeOwned;
}

macro_rules! requests {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* } -> $reply:ty;)*) => {
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub enum Request {
            $($name(Box<$name>),)*
        }

        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
            pub struct $name { $(pub $field: $type),* }

            impl Query for $name {
                const NAME: &str = stringify!($name);
                type Reply = $reply;
            }

            impl From<$name> for Request {
                fn from(request: $name) -> Self {
                    Self::$name(Box::new(request))
                }
            }
        )*
    };
}

requests! {
    /// Newest first. A search looks through titles, transcripts and the names of files.
    ListSessions { search: Option<String> } -> Vec<SessionSummary>;
    /// That of `last`, or else of the newest session.
    ReadFirstSession { last: Option<SessionId> } -> Option<SessionView>;
    NewSession { ephemeral: bool } -> SessionId;
    /// This and the next make a session that other processes do not see until `FinishSession`. One
    /// that is never finished is deleted.
    BeginSession { ephemeral: bool } -> SessionId;
    BeginImport { file: PathBuf } -> SessionImported;
    FinishSession { session: SessionId } -> ();
    /// A new session with the files and conversation as they were after the step holding `seq`.
    ForkSession { session: SessionId, seq: Seq } -> SessionId;
    RenameSession { session: SessionId, title: String } -> ();
    SetOptions { session: SessionId, options: SessionOptions } -> ();
    DeleteSession { session: SessionId } -> ();
    /// In bytes.
    DiskUse { session: SessionId } -> u64;
    /// Frees what can be made again: the container and saved command output.
    CleanUp { session: SessionId } -> ();

    ReadSession { session: SessionId } -> SessionView;
    /// Up to `limit` entries that end at `until`, or at the newest, without what was rewound.
    ReadPage { session: SessionId, until: Option<Seq>, limit: u32 } -> Page;
    /// The page that has the entry `seq` in its middle, unless that was rewound.
    ReadAround { session: SessionId, seq: Seq, limit: u32 } -> Option<Surroundings>;
    /// The prompts, answers and calls that hold `text`, oldest first.
    FindInTranscript { session: SessionId, text: String } -> Vec<Seq>;
    /// The present state and, with `after`, the entries committed since.
    Watch { session: SessionId, after: Option<Seq> } -> Update;
    /// Needs no reading of the store, so it can be asked at every event.
    ReadProgress { session: SessionId } -> Progress;
    /// The next few entries, as they are stored.
    ReadLines { session: SessionId, after: Seq } -> Lines;
    /// How the last piece of work after an entry ended, or else the first turn.
    ReadWorkDone { session: SessionId, after: Seq, first_turn_only: bool } -> WorkDone;
    /// Waits for the checkpoint of the call `step`.
    ReadUnsaved { session: SessionId, step: Seq } -> Option<Unsaved>;
    /// The entry after which the ask with this id began, if there was one.
    FindRequest { session: SessionId, request_id: String } -> Option<Seq>;
    /// Fails as `Ask` would for this prompt, without a session being made for it.
    CheckPrompt { prompt: String } -> ();
    /// Returns once the input is committed. A `request_id` seen before changes nothing.
    Ask { session: SessionId, input: Input, images: Vec<Image>, request_id: Option<String>, delivery: Delivery, limits: Option<TurnLimits> } -> ();
    /// The last prompt at or before an entry.
    ReadPrompt { session: SessionId, seq: Seq } -> Entry;
    /// Rewinds to before the entry `prompt`, and asks `text` with that prompt's images.
    Resend { session: SessionId, prompt: Seq, text: String } -> ();
    /// Finishes what a process that died left undone, if anything.
    Resume { session: SessionId } -> ();
    /// Goes on after a turn that was interrupted, failed, was stopped or met a limit.
    Continue { session: SessionId, limits: Option<TurnLimits> } -> ();
    /// Replies once no work is left. An error is one that kept the work from being recorded.
    Settle { session: SessionId } -> ();
    /// Runs one command outside any turn, and replies with its result.
    RunCommand { session: SessionId, command: String, private: bool, seconds: Option<u64> } -> CallResult;
    /// Ends the turn or the activity, and hands back what was queued.
    Stop { session: SessionId } -> Vec<Input>;
    /// Lifts the running command's timeout.
    KeepRunning { session: SessionId } -> ();
    /// Settles a held command or request, or with `run` runs a blocked command anyway.
    Decide { session: SessionId, gate: Seq, choice: Choice } -> ();
    /// Lets the blocked command pass in this session's project from now on, while its scripts stay as they are.
    RememberCommand { session: SessionId, gate: Seq } -> ();
    ListRemembered {} -> Vec<Remembered>;
    ForgetCommand { command: Remembered } -> ();
    /// Takes back "built-in rules only for this session".
    UseJevAgain { session: SessionId } -> ();
    /// Takes back "allow for this session".
    AskBeforeInstalls { session: SessionId } -> ();
    /// With no choice, the session follows the settings again.
    PickModel { session: SessionId, choice: Option<ModelChoice> } -> ();
    ReadDraft { session: SessionId } -> String;
    SaveDraft { session: SessionId, text: String } -> ();
    ReadClips { session: SessionId } -> Clips;
    SaveClips { session: SessionId, clips: Clips } -> ();
    /// Makes an image small enough for a model.
    FitImage { source: ImageSource } -> Image;
    /// Whether the model that is asked next can see images.
    SeesImages { session: SessionId } -> bool;
    ListSlashCommands { session: SessionId } -> Vec<SlashCommand>;

    /// Newest first.
    ReadGateLog { session: SessionId, filter: GateFilter, limit: u32 } -> Vec<Checked>;
    /// The past commands of every session whose verdict `thresholds` would change.
    PreviewThresholds { thresholds: Thresholds } -> Vec<VerdictChange>;
    /// Newest first.
    ReadLedger { session: SessionId, before: Option<u64>, limit: u32 } -> Vec<LedgerRow>;
    Export { session: SessionId, format: ExportFormat, destination: PathBuf } -> ();
    /// Checks the chain of a JSONL export or an audit bundle, and that it ends in `head`.
    Verify { file: PathBuf, head: Option<String> } -> Verified;
    /// A new session, without files, from a JSONL export, an audit bundle or a Pi session.
    ImportSession { file: PathBuf } -> SessionId;

    /// Measures a folder and lists what an import would leave out.
    PlanImport { project: PathBuf, include: Vec<String> } -> ImportPlan;
    /// This and the next five reply when done, and show as the session's activity meanwhile.
    ImportProject { session: SessionId, project: PathBuf, include: Vec<String> } -> ProjectCopied;
    /// Copies in paths of the project that the import left out.
    IncludePaths { session: SessionId, paths: Vec<String> } -> ();
    /// The same, by globs.
    IncludeMatching { session: SessionId, globs: Vec<String> } -> Included;
    /// Replies with the files' paths in the workspace.
    AttachFiles { session: SessionId, files: Vec<PathBuf> } -> Vec<String>;
    /// While the session is at work, the files come in after the present step.
    AttachWhenFree { session: SessionId, files: Vec<PathBuf> } -> ();
    /// `mount` is `NAME=FOLDER` or `NAME=s3://bucket/prefix`. Replies with what was left out, in words.
    AddMount { session: SessionId, mount: String } -> Option<String>;
    /// Saves a long paste as a file, and replies with its path in the workspace.
    AttachText { session: SessionId, text: String } -> String;
    /// Attaches the invented files of an example, unless they are there.
    AttachSample { session: SessionId, sample: Sample } -> ();

    /// Paths are as the shell sees them.
    ListFolder { session: SessionId, path: String, offset: u64 } -> FolderPage;
    PreviewFile { session: SessionId, file: FileRef, cursor: PreviewCursor } -> Preview;
    /// For a file that is not UTF-8. It holds for the file tools too. Without `encoding`, forgets the choice.
    ChooseEncoding { session: SessionId, path: String, encoding: Option<String> } -> ();
    CompletePath { session: SessionId, typed: String } -> Vec<String>;
    /// All that a command printed, by the path in its result.
    ReadOutput { session: SessionId, path: String } -> String;
    SaveAs { session: SessionId, file: FileRef, destination: PathBuf } -> ImportReport;
    /// Of the turn that holds the entry `seq`.
    ListAnswerFiles { session: SessionId, seq: Seq } -> AnswerFiles;
    /// Writes the files that this turn made, or the last, to a new folder in `parent`, and replies with that folder.
    SaveAnswerFiles { session: SessionId, seq: Option<Seq>, parent: PathBuf } -> PathBuf;

    ListChanges { session: SessionId, scope: Scope, include_ignored: bool } -> Outline;
    /// One for each of `files`.
    ReadDiffs { session: SessionId, comparison: Comparison, files: Vec<Subject>, detail: Detail } -> Vec<FileDiff>;
    /// Lines of a file's newer version.
    ReadContext { session: SessionId, comparison: Comparison, file: Subject, lines: Stretch } -> Vec<String>;
    /// A call in a few words: its command, or its tool.
    DescribeStep { session: SessionId, seq: Seq } -> String;
    ReadLastTest { session: SessionId } -> Option<TestRun>;
    ReadMarks { session: SessionId } -> Marks;
    SaveMarks { session: SessionId, marks: Marks } -> ();
    /// Asks the model to act on them, and takes them out of the marks.
    SendComments { session: SessionId, comments: Vec<Comment> } -> ();
    Revise { session: SessionId, revision: Revision } -> Revised;
    /// Of the steps after an entry, oldest first, without those that a rewind took back.
    ListLosses { session: SessionId, after: Seq } -> Vec<Loss>;
    /// Returns once it is committed. While the session is at work, it follows the present step.
    Restore { session: SessionId, step: Option<Seq>, paths: Vec<String> } -> ();
    CompareProject { session: SessionId } -> ProjectState;
    Apply { session: SessionId, choice: ApplyChoice } -> ApplyReport;
    ApplyToBranch { session: SessionId, choice: ApplyChoice, branch: NewBranch } -> CommitReport;
    /// The `apply` entries that can be undone.
    ListStandingApplies { session: SessionId } -> Vec<Seq>;
    /// The project has moved to `folder`.
    Relocate { session: SessionId, folder: PathBuf } -> ();
    /// `apply` is the `apply` entry; without it, the last that still stands.
    UndoApply { session: SessionId, apply: Option<Seq> } -> ApplyReport;
    /// The last Apply or undo, if a crash cut it and nobody has asked since.
    TakeRecoveredApply { session: SessionId } -> Option<Recovered>;
    Refresh { session: SessionId } -> Refreshed;
    PreviewRewind { session: SessionId, seq: Seq } -> RewindPreview;
    Rewind { session: SessionId, seq: Seq } -> Rewound;

    ReadBoard { session: SessionId } -> Option<Board>;
    /// The board that the answer at entry `seq` spoke of.
    ReadBoardAt { session: SessionId, seq: Seq } -> Option<Board>;
    /// With no file, loads the sample.
    ImportBoard { session: SessionId, file: Option<PathBuf>, options: ImportOptions } -> BoardImport;
    SaveQuestions { session: SessionId, questions: Questions } -> ();
    EstimateRun { session: SessionId } -> RunEstimate;
    /// Returns once the run is committed. It shows as the session's activity, and `Stop` ends it.
    RunBoard { session: SessionId } -> ();
    ReadCards { session: SessionId, board: Board, query: CardQuery } -> CardPage;
    SelectCards { session: SessionId, board: Board, query: CardQuery } -> Selection;
    ReadNumberedCards { session: SessionId, board: Board, numbers: Vec<u64> } -> Vec<Card>;
    /// Jev is shown all other columns.
    WithholdColumns { session: SessionId, columns: Vec<String> } -> ();
    /// Writes the cards that `query` selects.
    ExportBoard { session: SessionId, query: CardQuery, format: BoardFormat, destination: PathBuf } -> ();

    StopSandbox { session: SessionId } -> ();
    RestartSandbox { session: SessionId } -> ();
    /// Builds or pulls the image as the session's activity, and replies when done.
    SetEnvironment { session: SessionId, environment: Environment } -> ();
    /// Moves the session to an address or a context, or with `None` to the settings' engine.
    /// Naming one is the person's agreement that the session's files go there.
    SetEngine { session: SessionId, engine: Option<String> } -> ();
    /// The state of the engine that the session uses.
    ReadEngine { session: SessionId } -> DockerStatus;
    ListMountCopies { session: SessionId } -> Vec<MountCopy>;
    /// The names of the person's Docker contexts.
    ListEngines {} -> Vec<String>;
    /// The person agrees that files go to the engine at this address, for all sessions.
    AgreeToEngine { endpoint: String } -> ();
    /// With the engine that is named, or else the settings'.
    ReadStorage { engine: Option<String> } -> Storage;
    /// Removes those of `items` that are still unused.
    RemoveUnused { engine: Option<String>, items: Vec<Stored> } -> ();
    PlanPrepare { session: SessionId } -> PrepareOffer;
    /// With no `command`, the suggested steps are run.
    Prepare { session: SessionId, command: Option<String> } -> ();

    ReadSettings {} -> SettingsView;
    ReadReadiness {} -> Readiness;
    /// All but the connectors, which have requests of their own.
    SaveSettings { settings: Settings } -> SettingsView;
    ReadKeyStatus { name: KeyName } -> KeyStatus;
    /// With no key, forgets the saved one.
    SaveKey { name: KeyName, key: Option<TypedKey>, this_run_only: bool } -> KeyStatus;
    Diagnose {} -> Diagnosis;
    ReadDockerStatus {} -> DockerStatus;
    StartDocker {} -> DockerStatus;
    /// This and the next two try what was typed without saving it, or else use what is saved.
    /// The tests reply with the model that answered.
    TestModel { settings: ModelSettings, typed: TypedSecrets } -> String;
    TestJev { settings: JevSettings, key: Option<TypedKey> } -> String;
    ListModels { settings: ModelSettings, typed: TypedSecrets } -> Vec<ModelInfo>;
    FindLocalServers {} -> Vec<ModelSource>;
    /// Every provider and server that can be asked now, the one in the settings first.
    ListModelSources {} -> Vec<ModelSource>;
    /// Makes `choice` the model in the settings.
    UseModel { choice: ModelChoice } -> SettingsView;

    /// Replies with the page to open in the browser.
    BeginSignIn {} -> String;
    /// Replies once OpenRouter's key is kept and the settings use it.
    FinishSignIn {} -> KeyStatus;
    CancelSignIn {} -> ();

    /// Starts nothing.
    ListConnectors { session: Option<SessionId> } -> Vec<ConnectorStatus>;
    /// `json` is the usual `mcpServers`. With `replace`, a name that is there keeps its permissions
    /// and takes the rest. Replies with the names.
    AddConnectors { json: TypedKey, replace: bool } -> Vec<String>;
    /// With its saved values, its sign-in and its permissions.
    RemoveConnector { name: String } -> ();
    /// Starts it anew and lists its tools. What goes wrong is in the reply.
    CheckConnector { name: String } -> ConnectorStatus;
    /// For one session, or else for all that have made no choice.
    SwitchConnector { session: Option<SessionId>, name: String, on: bool } -> ();
    /// Adds a tool to the connector's `allow`, in the version that was shown. With no `digest`, takes it out.
    AllowTool { name: String, tool: String, digest: Option<String> } -> ();
    /// Takes back "allow for this session".
    AskBeforeCalls { session: SessionId, name: String, tool: String } -> ();
    /// Replies with the page to open in the browser.
    BeginConnectorSignIn { name: String } -> String;
    FinishConnectorSignIn { name: String } -> ();
    CancelConnectorSignIn { name: String } -> ();
    SignOutConnector { name: String } -> ();

    ReadBuiltIn {} -> BuiltIn;
    /// Replies when the model is ready to run. `Event::BuiltIn` follows its progress.
    PullModel { name: String } -> ();
    CancelPull {} -> ();
    RemoveModel { name: String } -> ();
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub view: SessionView,
    pub entries: Vec<Entry>,
    /// There was a rewind, or too much to send: drop what is shown and read the newest page.
    pub reload: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VerdictChange {
    pub session: SessionId,
    pub command: String,
    pub was: Verdict,
    pub would_be: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    Jsonl,
    Markdown,
    Html,
    Pi,
    GateLogCsv,
    GateLogJsonl,
    LedgerCsv,
    LedgerJsonl,
    /// The audit bundle, a zip file.
    Bundle,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revised {
    pub files: Capped<Discarded>,
    /// The entry to rewind to in order to undo it.
    pub undo: Seq,
}

/// Since it was copied in or refreshed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProjectState {
    Unchanged,
    MovedOn,
    /// Its path leads nowhere, or to another folder.
    Elsewhere,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PrepareOffer {
    pub plan: PreparePlan,
    /// Files changed since the import. Prepare has network, so the person is warned of them first.
    pub changed: Vec<String>,
}

/// A hint that there is more to read.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// `Watch` has something new.
    Session(SessionId),
    /// `ListSessions` has something new.
    Sessions,
    /// `ReadBuiltIn` has something new.
    BuiltIn,
    /// `ReadSettings` has something new.
    Settings,
    /// A turn ended or a command is held: worth a notification when the window is not in front.
    Attention { session: SessionId, title: String, message: String },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiError {
    /// The cause and what to do, for the person.
    pub message: String,
    pub code: Option<ErrorCode>,
}

impl std::fmt::Display for ApiError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}

/// The failures that a client handles in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    NoModel,
    NoKeyring,
    PromptTooLong,
    Cancelled,
}
