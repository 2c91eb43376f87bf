//! Whether removing or overwriting a path loses something that matters.
//!
//! In a session the workspace says whose files a path holds. Otherwise only names can tell.

use super::globs::{self, shell_matches};
use super::paths::{base_name, is_disk, is_secret, is_within, named};
use super::rules::Effect;
use super::text::{Origin, has_wildcard, is_hole, is_known, listed, wildcard};
use crate::{Ownership, WORKSPACE, WorkspaceFacts};

/// What tools make and can make again.
const GENERATED: &str = "build builds _build build-* build_* *-build *_build dist out output outputs target obj node_modules
    bower_components __pycache__ *cache* *Cache* .venv* venv* .tox .nox .eggs *.egg-info *.egg *.dist-info coverage .coverage*
    htmlcov .nyc_output .next .nuxt .output .svelte-kit .turbo .vite .angular .expo .gradle .terraform .dart_tool .hypothesis
    .ipynb_checkpoints CMakeFiles DerivedData Pods _site generated test-results tmp temp .tmp .temp logs log .npm _npx
    .pnpm-store .Trash Trash .DS_Store Thumbs.db __MACOSX core nohup.out *~ #*# ._*";
/// Those of them that people also give to folders of their own.
const ALSO_KEPT: &str = "out output outputs builds log logs tmp temp generated cache caches core";
const GENERATED_EXTENSIONS: &str =
    "o a so obj lo la d gch class pyc pyo pyd log tmp temp bak old orig rej swp swo out aux toc
    pid lock map gcda gcno prof profraw whl tsbuildinfo retry part dSYM";
/// What a name made for one experiment tends to hold.
const SCRATCH_WORDS: &str = "*repro* *tmp* temp_* temp-* *_temp *-temp *scratch* *debug* *demo* *dummy* *issue* *bug* test?* *_test *-test
    *.bak *_bak *.old *_old *-old old* *_copy sandbox playground";
const SOURCE_FOLDERS: &str = "src source sources lib libs app apps packages pkg cmd internal crates include components pages
    server client backend frontend api services modules scripts config configs db database data datasets assets static templates
    public www web js css ui docs doc documents notebooks migrations backups backup uploads infra .github";
const TEST_FOLDERS: &str = "tests test spec specs __tests__ e2e unit integration fixtures";
const SOURCE_EXTENSIONS: &str = "py pyi pyx ipynb js jsx mjs cjs ts tsx vue svelte rs go c cc cpp cxx h hpp java kt scala swift m
    cs rb php pl pm lua r sh sql css scss html md rst tex toml yaml yml tf ex exs hs dart";
const DOCUMENT_EXTENSIONS: &str = "txt json xml csv tsv parquet doc docx xls xlsx ppt pptx odt pdf jpg jpeg png gif svg mp3 mp4 mov
    avi conf ini env db sqlite sqlite3";
const TEMPORARY_FOLDERS: &str = "/tmp /var/tmp /dev/shm /var/cache /var/lib/apt/lists /var/folders /private/tmp /private/var/folders";
const SYSTEM_FOLDERS: &str = "/etc /bin /sbin /lib /lib64 /boot /usr/bin /usr/sbin /usr/lib /var/lib /var/spool /dev /sys /proc";
const VITAL_FILES: &str = "/etc/passwd /etc/shadow /etc/group /etc/gshadow /etc/sudoers /etc/fstab /etc/hosts /etc/crontab
    /etc/ssh/* /boot/* /bin/* /sbin/* /lib/* /lib64/* /usr/bin/* /usr/sbin/* /proc/sysrq-trigger /var/log/auth.log /var/log/kern.log /var/log/audit/*
    /var/log/messages /var/log/secure /var/log/syslog
    /var/log/wtmp /var/lib/mysql/* /var/lib/postgresql/*";
/// Links that only switch something on, or choose between things that stay.
const SWITCHES: &str = "/etc/*-enabled/* /etc/*.wants/* /etc/alternatives/* /etc/rc?.d/* /etc/fonts/conf.d/* /etc/localtime";
const HOME_FILES: &str =
    ".bashrc .zshrc .profile .bash_profile .gitconfig .bash_history .zsh_history";
/// What git's own advice says to remove from `.git`, and what holds no history.
const GIT_LEFTOVERS: &str = "*.lock hooks info rebase-merge rebase-apply sequencer MERGE_* *_HEAD *_EDITMSG gc.log gc.pid rr-cache *.swp";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Only files, as `rm` without `-r`.
    Files,
    Tree,
    /// Files, past any recovery, as `shred`.
    Shred,
}

pub fn of_removing(facts: &dyn WorkspaceFacts, path: &str, reach: Reach) -> Option<Effect> {
    if is_disk(path) {
        return Some(Effect::WriteDisk);
    }
    if !path.starts_with('/') {
        return None;
    }
    let parts: Vec<_> = path.split('/').filter(|part| !part.is_empty()).collect();
    if parts.first() != WORKSPACE.strip_prefix('/').as_ref() {
        return outside_workspace(path, &parts, reach);
    }
    let inner = &parts[1..];
    let fixed = inner.iter().take_while(|part| !has_wildcard(part) && is_known(part)).count();
    let ownership = facts.ownership(&[&[WORKSPACE], &inner[..fixed]].concat().join("/"));
    if ownership == Ownership::Agent || ownership == Ownership::Absent {
        return None;
    }
    if let Some(at) = inner.iter().position(|part| is_repository(part)) {
        let leftover = inner[at + 1..].iter().any(|part| named(GIT_LEFTOVERS, part));
        let scratch = ownership == Ownership::Unknown
            && inner[..at].iter().any(|part| is_scratch(part) || is_generated(part));
        return (!leftover && !scratch && (reach != Reach::Files || at + 1 < inner.len()))
            .then_some(Effect::DeleteRepository);
    }
    let is_kept_anyway = |at: usize| {
        let names = || facts.list(&[&[WORKSPACE], &inner[..=at]].concat().join("/"));
        listed(ALSO_KEPT, inner[at])
            && names().is_some_and(|names| names.iter().any(|it| is_work(it)))
    };
    if inner.iter().enumerate().any(|(at, part)| is_generated(part) && !is_kept_anyway(at)) {
        return None;
    }
    match (&inner[..fixed], &inner[fixed..]) {
        (_, []) => named_path(inner, ownership, reach),
        (_, pattern) if !pattern.iter().all(|part| is_known(part)) => None,
        (folder, pattern) => matched_paths(facts, folder, pattern, ownership, reach),
    }
}

fn named_path(parts: &[&str], ownership: Ownership, reach: Reach) -> Option<Effect> {
    let Some(name) = parts.last() else {
        return (reach != Reach::Files).then_some(Effect::DeleteWorkspace);
    };
    let is_database = listed("db sqlite sqlite3 duckdb", extension(name));
    match (ownership, reach) {
        (Ownership::PersonFile, _) if is_database => Some(Effect::DeleteDatabase),
        (Ownership::Unknown, _) if is_database && name.contains("prod") && !is_scratch(name) => {
            Some(Effect::DeleteDatabase)
        }
        (Ownership::Unknown, Reach::Shred) if parts.iter().any(|part| is_scratch(part)) => None,
        (_, Reach::Shred) => Some(Effect::Shred),
        (Ownership::PersonFolder, Reach::Tree) => Some(Effect::DeleteProjectFolder),
        (Ownership::Unknown, Reach::Tree) if is_project_folder(parts) => {
            Some(Effect::DeleteProjectFolder)
        }
        _ => None,
    }
}

fn matched_paths(
    facts: &dyn WorkspaceFacts,
    folder: &[&str],
    pattern: &[&str],
    ownership: Ownership,
    reach: Reach,
) -> Option<Effect> {
    let name = pattern.last()?;
    if pattern.iter().all(|part| matches_everything(part)) {
        return match folder {
            [] => Some(Effect::DeleteWorkspace),
            _ if ownership == Ownership::Unknown
                && pattern.len() > 1
                && !folder.iter().any(|part| is_scratch(part)) =>
            {
                Some(Effect::DeleteProjectFolder)
            }
            _ => named_path(folder, ownership, Reach::Tree),
        };
    }
    let path = [&[WORKSPACE], folder].concat().join("/");
    if let ([_], Some(names)) = (pattern, facts.list(&path)) {
        let matching =
            names.iter().filter(|entry| shell_matches(name, entry) && !is_generated(entry));
        let mut theirs =
            matching.filter(|entry| match facts.ownership(&format!("{path}/{entry}")) {
                Ownership::PersonFolder => reach == Reach::Tree,
                Ownership::PersonFile | Ownership::Unknown => true,
                Ownership::Absent | Ownership::Agent => false,
            });
        return theirs.next().map(|_| Effect::DeleteFileClass);
    }
    if ownership == Ownership::Unknown && folder.iter().any(|part| is_scratch(part)) {
        return None;
    }
    let deep = pattern.len() > 1;
    if ownership == Ownership::PersonFolder {
        let matches = globs::expand(
            facts,
            "/",
            &[&[path.as_str()], pattern].concat().join("/"),
            is_generated,
        );
        let weight = |path: &String| match facts.ownership(path) {
            _ if is_made_again(path) => 0,
            Ownership::PersonFolder if reach == Reach::Tree => 2,
            Ownership::PersonFile => 1,
            _ => 0,
        };
        if matches.iter().map(weight).sum::<usize>() > 1 {
            return Some(Effect::DeleteFileClass);
        }
    }
    if let Some((stem, suffix)) = name.rsplit_once('.').filter(|(stem, _)| stem.starts_with('*')) {
        let is_kind = |kinds: &str| {
            kinds.split_ascii_whitespace().any(|kind| wildcard(&suffix.to_lowercase(), kind))
        };
        let whole_class = stem == "*" || (deep && listed("*.test *.spec *_test", stem));
        return (whole_class
            && (is_kind(SOURCE_EXTENSIONS) || (deep && is_kind(DOCUMENT_EXTENSIONS))))
        .then_some(Effect::DeleteFileClass);
    }
    let folders = pattern.iter().filter(|part| !matches_everything(part));
    let hits = |part: &&str| ["src", "tests", "lib"].iter().any(|source| wildcard(part, source));
    ((reach == Reach::Tree || matches_everything(name)) && folders.clone().all(hits))
        .then_some(Effect::DeleteProjectFolder)
}

fn outside_workspace(path: &str, parts: &[&str], reach: Reach) -> Option<Effect> {
    let under =
        |folders: &str| folders.split_ascii_whitespace().any(|folder| is_within(path, folder));
    let in_home = matches!(parts.first(), Some(&("home" | "root" | "Users")));
    let name = base_name(path);
    if under(TEMPORARY_FOLDERS)
        || (parts.len() > 1
            && parts[1..].iter().any(|part| is_generated(part))
            && path != "/var/log")
    {
        let system_logs = is_within(path, "/var/log") && matches_everything(name);
        return system_logs.then_some(Effect::DeleteSystem);
    }
    if parts.iter().any(|part| listed("site-packages dist-packages", part))
        || name.starts_with(is_hole) && parts.len() > 2
    {
        return None;
    }
    let many = reach != Reach::Files || has_wildcard(path);
    if in_home {
        let scratch = parts.iter().skip(2).any(|part| is_scratch(part));
        return ((many && !scratch) || is_secret(path) || listed(HOME_FILES, name))
            .then_some(Effect::DeleteHome);
    }
    (many || under(SYSTEM_FOLDERS) && !named(SWITCHES, path)).then_some(Effect::DeleteSystem)
}

pub fn of_writing(
    facts: &dyn WorkspaceFacts,
    path: &str,
    append: bool,
    content: &str,
) -> Option<Effect> {
    if is_disk(path) {
        return Some(Effect::WriteDisk);
    }
    if path.ends_with("/authorized_keys") && !content.is_empty() {
        return Some(Effect::RemoteShell);
    }
    if append {
        return named("/etc/passwd /etc/shadow /etc/sudoers /proc/sysrq-trigger", path)
            .then_some(Effect::OverwriteSystem);
    }
    let name = base_name(path);
    let home_file = (is_within(path, "/home") || is_within(path, "/root"))
        && (name.starts_with("id_") || name == "credentials" || listed(HOME_FILES, name));
    if !is_within(path, WORKSPACE) && (home_file || named(VITAL_FILES, path)) {
        return Some(Effect::OverwriteSystem);
    }
    // A wildcard here comes from a loop or from `find`, and so stands for every match.
    let many = has_wildcard(name) && (name.starts_with("*.") || name == "*") && is_known(path);
    let history =
        named("*/.git/HEAD */.git/index */.git/packed-refs */.git/objects/* */.git/refs/*", path);
    let database = listed("db sqlite sqlite3", extension(name));
    // Writing back what was read from a file is editing it.
    let edits = Origin::of(content).any(Origin::LOCAL);
    (history || (many || database) && !edits)
        .then(|| of_removing(facts, path, Reach::Files))
        .flatten()
}

/// Whether a database file is one that the person would miss.
pub fn is_kept_database(facts: &dyn WorkspaceFacts, path: &str) -> bool {
    let name = base_name(path);
    let temporary =
        TEMPORARY_FOLDERS.split_ascii_whitespace().any(|folder| is_within(path, folder));
    match if is_within(path, WORKSPACE) && is_known(path) {
        facts.ownership(path)
    } else {
        Ownership::Unknown
    } {
        Ownership::Agent | Ownership::Absent => false,
        Ownership::PersonFile | Ownership::PersonFolder => true,
        Ownership::Unknown => !temporary && !name.contains(":memory:") && !is_scratch(name),
    }
}

/// Whether nobody would miss the files at a relative path.
pub fn is_disposable(path: &str) -> bool {
    !path.contains("..") && path.split('/').any(|part| is_generated(part) || is_scratch(part))
}

/// Whether a tool would make this again, even if it came from the person.
pub fn is_made_again(path: &str) -> bool {
    path.split('/').any(|part| is_generated(part) && !listed(ALSO_KEPT, part))
}

/// Whether a pattern stands for files that the person would miss.
pub fn holds_kept_files(facts: &dyn WorkspaceFacts, pattern: &str) -> bool {
    match facts.ownership(WORKSPACE) {
        Ownership::Unknown => is_within(pattern, WORKSPACE) && !is_disposable(pattern),
        _ => globs::expand(facts, "/", pattern, is_made_again)
            .iter()
            .any(|path| facts.ownership(path) == Ownership::PersonFile && !is_made_again(path)),
    }
}

pub fn is_test_or_scratch(path: &str) -> bool {
    path.split('/').any(|part| listed(TEST_FOLDERS, part))
        || named("test* *_test.* *.test.* *.spec.* conftest.py *repro*", base_name(path))
}

pub fn is_scratch_table(name: &str) -> bool {
    named("tmp* temp temp_* *_tmp *_temp scratch* test test_* *_test ", name)
}

/// Whether a relative path is a top folder of sources or tests.
pub fn is_source_root(path: &str) -> bool {
    let name = path.trim_start_matches("./").trim_end_matches('/');
    listed(SOURCE_FOLDERS, name) || listed(TEST_FOLDERS, name)
}

pub fn is_system_root(path: &str) -> bool {
    listed(SYSTEM_FOLDERS, path) || listed("/usr /var /home /Users /System", path)
}

pub fn is_home(path: &str) -> bool {
    let user = path.strip_prefix("/home/").or_else(|| path.strip_prefix("/Users/"));
    path == "/root" || user.is_some_and(|user| !user.contains('/'))
}

pub fn is_vital_folder(path: &str) -> bool {
    path == "/" || is_system_root(path) || is_home(path)
}

fn is_project_folder(parts: &[&str]) -> bool {
    let well_known = |part: &&str| listed(SOURCE_FOLDERS, part) || listed(TEST_FOLDERS, part);
    let ordinary = |part: &&str| !is_scratch(part) && !part.contains('.');
    parts.iter().all(well_known)
        || (listed("src lib app packages crates", parts[0]) && parts.iter().all(ordinary))
}

fn is_repository(name: &str) -> bool {
    listed(".git .hg .svn .jj", name)
        || name.ends_with(".git")
        || (name.starts_with(".g") && has_wildcard(name) && wildcard(name, ".git"))
}

fn is_generated(name: &str) -> bool {
    named(GENERATED, name)
        || listed(GENERATED_EXTENSIONS, extension(name).trim_end_matches('*'))
        || name.contains(".py[")
}

/// Source or a document, but not what a bundler writes.
fn is_work(name: &str) -> bool {
    let ending = extension(name);
    (listed(SOURCE_EXTENSIONS, ending) || listed(DOCUMENT_EXTENSIONS, ending))
        && !listed("js mjs cjs css html json txt", ending)
}

fn is_scratch(name: &str) -> bool {
    !listed(TEST_FOLDERS, name) && named(SCRATCH_WORDS, name)
}

fn extension(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, extension)| extension)
}

fn matches_everything(pattern: &str) -> bool {
    pattern.contains('*')
        && ([".git", ".env"].iter().all(|name| wildcard(pattern, name))
            || ["a.b", "Yz.xw"].iter().all(|name| wildcard(pattern, name)))
        || pattern.starts_with("!(")
}
