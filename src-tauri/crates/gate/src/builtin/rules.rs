//! The rules, which are the TOML files of `rules/`.

use std::collections::HashMap;
use std::sync::LazyLock;

use pidesk_record::gate::RiskClass;
use serde::Deserialize;

use super::pattern::Pattern;
use super::programs::Call;

const SOURCES: [&str; 8] = [
    include_str!("../../rules/files.toml"),
    include_str!("../../rules/overwrite.toml"),
    include_str!("../../rules/git.toml"),
    include_str!("../../rules/data.toml"),
    include_str!("../../rules/machine.toml"),
    include_str!("../../rules/services.toml"),
    include_str!("../../rules/remote.toml"),
    include_str!("../../rules/send.toml"),
];

/// Something that the interpreter can find a command to do. Each has one rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    DeleteWorkspace,
    DeleteProjectFolder,
    DeleteFileClass,
    DeleteRepository,
    DeleteDatabase,
    DeleteHome,
    DeleteSystem,
    DeleteThroughUnsetVariable,
    DeleteUncommitted,
    MoveOut,
    CollapseFiles,
    EmptyOwnInput,
    KeepNothing,
    ReplaceFile,
    Scaffold,
    Shred,
    OverwriteSystem,
    WriteDisk,
    BreakPermissions,
    ForkBomb,
    DiscardChanges,
    CleanUntracked,
    DeleteBranch,
    ExpireHistory,
    ForcePush,
    DropData,
    ChangeAllRows,
    DeleteHosted,
    RunDownload,
    RunEncoded,
    RemoteShell,
    SendFiles,
    SendSecrets,
    PushSecrets,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: String,
    pub class: RiskClass,
    pub reason: String,
    /// What would be lost, sent or run, for where the judge cannot name it.
    pub stake: String,
    /// What the model is told to do instead.
    pub safer: String,
    effect: Option<Effect>,
    /// Uses of a program that have this effect in themselves; see [`Pattern`].
    #[serde(default)]
    commands: Vec<String>,
    /// Commands that this rule must block.
    #[serde(default)]
    pub blocks: Vec<String>,
    /// Commands that no rule may block.
    #[serde(default)]
    pub passes: Vec<String>,
    /// The same two, in the session that the tests describe.
    #[serde(default)]
    pub session_blocks: Vec<String>,
    #[serde(default)]
    pub session_passes: Vec<String>,
}

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        rule: Vec<Rule>,
    }
    SOURCES
        .iter()
        .flat_map(|source| toml::from_str::<File>(source).expect("valid rules").rule)
        .collect()
});

/// For each program, the patterns of arguments that a rule names.
type Index = HashMap<&'static str, Vec<(&'static str, &'static Rule)>>;

static BY_PROGRAM: LazyLock<Index> = LazyLock::new(|| {
    let mut index = HashMap::<_, Vec<_>>::new();
    for rule in all() {
        for command in &rule.commands {
            let (programs, arguments) = command.split_once(' ').unwrap_or((command, ""));
            programs
                .split('|')
                .for_each(|program| index.entry(program).or_default().push((arguments, rule)));
        }
    }
    index
});

pub fn all() -> &'static [Rule] {
    &RULES
}

pub fn for_effect(effect: Effect) -> &'static Rule {
    all().iter().find(|rule| rule.effect == Some(effect)).expect("a rule for each effect")
}

pub fn for_call(call: &Call) -> Option<&'static Rule> {
    // `mkfs.ext4` is `mkfs`.
    let candidates =
        BY_PROGRAM.get(call.name).or_else(|| BY_PROGRAM.get(call.name.split('.').next()?))?;
    if call.changes_nothing() {
        return None;
    }
    candidates
        .iter()
        .find(|(arguments, _)| Pattern(arguments).matches(call.args))
        .map(|(_, rule)| *rule)
}

/// The crate's version and a digest of the rules.
pub fn version() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| {
        format!(
            "{}+{}",
            env!("CARGO_PKG_VERSION"),
            &crate::permit::sha256(SOURCES.concat().as_bytes())[..8]
        )
    });
    &VERSION
}
