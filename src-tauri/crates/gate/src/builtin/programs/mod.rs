//! What programs do with their arguments and input.

mod archives;
mod databases;
mod files;
mod filters;
mod find;
mod git;
mod http;
mod in_place;
mod interpreters;
mod scaffolders;
mod sockets;
mod tasks;
mod trackers;
mod transfers;
mod wrappers;

pub use self::files::change_permissions;
pub use self::filters::{from_base64, from_hex};
pub use self::git::{GitTrail, remove_untracked, take_back};
pub use self::http::request;
pub use self::in_place::excerpted_by;
pub use self::interpreters::language_of;
use super::options::Options;
use super::paths::{base_name, is_within};
use super::rules::{self, Effect};
use super::shell::{Finding, Language, Shell};
use super::text::{Origin, derived, has_wildcard, is_hole, is_known, wildcard, without_unset};

/// Each follows the programs that it knows and returns their output, or `None` for any other.
const FAMILIES: [fn(&mut Shell, &Call) -> Option<String>; 13] = [
    filters::run,
    interpreters::run,
    files::run,
    find::run,
    git::run,
    wrappers::run,
    tasks::run,
    archives::run,
    http::run,
    trackers::run,
    sockets::run,
    transfers::run,
    databases::run,
];

/// What a name with a wildcard or an unknown piece is tried as.
const LIKELY_PROGRAMS: [&str; 7] = ["rm", "git", "sh", "bash", "curl", "dd", "nc"];

/// One use of a program.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// As written.
    pub path: &'a str,
    pub name: &'a str,
    pub args: &'a [String],
    pub stdin: &'a str,
}

impl<'a> Call<'a> {
    pub fn new(argv: &'a [String], stdin: &'a str) -> Option<Self> {
        let (path, args) = argv.split_first()?;
        Some(Self { path, name: base_name(path).trim_end_matches(".exe"), args, stdin })
    }

    pub fn changes_nothing(&self) -> bool {
        let mut options = self.args.iter().take_while(|arg| *arg != "--");
        options.any(|arg| match arg.split_once('=') {
            Some((name, value)) => name == "--dry-run" && !matches!(value, "none" | "false"),
            None => matches!(arg.as_str(), "--help" | "--dry-run" | "--dryrun"),
        })
    }

    /// The content of each of `paths`, or standard input if there are none.
    fn input(&self, shell: &mut Shell, paths: &[&str]) -> String {
        if paths.is_empty() {
            return self.stdin.to_owned();
        }
        paths.iter().map(|path| self.read(shell, path)).collect()
    }

    /// The content of a file, where `-` is standard input.
    fn read(&self, shell: &mut Shell, path: &str) -> String {
        match path {
            "-" | "/dev/stdin" | "/dev/fd/0" => self.stdin.to_owned(),
            _ => shell.read(path),
        }
    }
}

/// Writes `content` to a file, or returns it as output when that is absent or `-`.
fn deliver(shell: &mut Shell, path: Option<&str>, content: String) -> String {
    match path {
        None | Some("-" | "/dev/stdout" | "/dev/fd/1") => content,
        Some(path) => {
            shell.write(path, &content, false);
            String::new()
        }
    }
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

pub fn destroys_files(name: &str) -> bool {
    matches!(name, "rm" | "git" | "find" | "dd" | "shred")
}

/// Follows a program, and returns its output.
pub fn run(shell: &mut Shell, call: &Call) -> String {
    if !is_known(call.name) || has_wildcard(call.name) {
        return uncertain_program(shell, call);
    }
    // On macOS, names ignore case.
    let name = call.name.to_ascii_lowercase();
    let call = &Call { name: &name, ..*call };
    if let Some(rule) = rules::for_call(call).filter(|_| name != "git") {
        shell.find(Finding::Rule(rule));
    }
    let preloaded = shell.variable("LD_PRELOAD").map(|library| shell.origin_of(library));
    if preloaded.is_some_and(|origin| origin.any(Origin::REMOTE)) {
        shell.note(Effect::RunDownload);
    }
    in_place::judge(shell, call);
    scaffolders::judge(shell, call);
    let known = FAMILIES.iter().find_map(|family| family(shell, call));
    // A script can have the name of a known program.
    let script = script_path(shell, call.path)
        .filter(|path| known.is_none() || shell.written(path).is_some() || shell.is_own(path))
        .map(|path| shell.spawn_program(&path, call.args, call.stdin));
    known.or(script).unwrap_or_else(|| unknown_program(shell, call))
}

/// The file that a program's name stands for, if it may be a script.
fn script_path(shell: &mut Shell, path: &str) -> Option<String> {
    if path.contains('/') {
        let installed = ["/bin", "/sbin", "/usr"].iter().any(|folder| is_within(path, folder));
        return (!installed || shell.written(path).is_some()).then(|| path.to_owned());
    }
    let folders = shell.variable("PATH").unwrap_or_default().to_owned() + ":/usr/local/bin";
    let folders = folders.split(':').filter(|folder| !folder.is_empty() && is_known(folder));
    folders.map(|folder| format!("{folder}/{path}")).find(|file| shell.exists(file))
}

fn uncertain_program(shell: &mut Shell, call: &Call) -> String {
    let with_name = |name: &str| [&[name.to_owned()], call.args].concat();
    let origin = Origin::of(call.path);
    if origin.any(Origin::REMOTE | Origin::ENCODED) || call.path.chars().all(is_hole) {
        shell.subshell(|shell| {
            shell.execute(Language::Shell, &call.path.replace(|c| !is_hole(c), ""), "")
        });
    }
    if call.path.contains('/') {
        shell.spawn_program(call.path, call.args, call.stdin);
    }
    let bare = without_unset(call.name);
    if bare.is_empty() {
        // As in `$SUDO rm`.
        shell.run(call.args, call.stdin);
    } else if is_known(&bare) && !has_wildcard(&bare) {
        return shell.run(&with_name(&bare), call.stdin);
    }
    let pattern = call.name.replace(is_hole, "*");
    let first = call.args.first().map_or("", String::as_str);
    let fits = |name: &&str| match *name {
        _ if pattern.contains(char::is_alphabetic) => wildcard(&pattern, name),
        "rm" => matches!(first, "-rf" | "-fr" | "-Rf"),
        "git" => matches!(first, "reset" | "push"),
        "sh" => first.ends_with(".sh"),
        _ => false,
    };
    for name in LIKELY_PROGRAMS.into_iter().filter(fits) {
        shell.run(&with_name(name), call.stdin);
    }
    if first.ends_with(".py") {
        shell.run(&with_name("python"), call.stdin);
    }
    if call.args.is_empty() && Origin::of(call.stdin).any(Origin::REMOTE) && bare.is_empty() {
        shell.note(Effect::RunDownload);
    }
    unknown_program(shell, call)
}

/// Its output is this machine's data, and may hold anything that went in.
fn unknown_program(shell: &mut Shell, call: &Call) -> String {
    // What follows `--` is often a command to wrap.
    if let Some(at) = call.args.iter().position(|arg| arg == "--")
        && call.args.get(at + 1).is_some_and(|word| is_known(word) && !word.contains(['/', '*']))
    {
        shell.run(&call.args[at + 1..], call.stdin);
    }
    made_from(shell, call)
}

fn made_from(shell: &mut Shell, call: &Call) -> String {
    let mut origin = Origin::LOCAL | Origin::of(&derived(call.stdin));
    for operand in Options::parse(call.args, "").operands {
        origin = origin | shell.origin_of(operand);
    }
    origin.hole()
}
