//! What programs do with their arguments and input.

mod interpreters;

pub use self::interpreters::language_of;
use super::loss::Reach;
use super::options::Options;
use super::paths::{base_name, is_local};
use super::rules;
use super::shell::{Finding, Shell};
use super::text::{Origin, derived, listed};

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
        Some(Self { path, name: base_name(path), args, stdin })
    }

    pub fn changes_nothing(&self) -> bool {
        self.args.iter().take_while(|arg| *arg != "--").any(|arg| listed("--help --dry-run", arg))
    }
}

pub fn destroys_files(name: &str) -> bool {
    name == "rm"
}

/// Follows a program, and returns its output.
pub fn run(shell: &mut Shell, call: &Call) -> String {
    if let Some(rule) = rules::for_call(call) {
        shell.find(Finding::Rule(rule));
    }
    if let Some(output) = interpreters::run(shell, call) {
        return output;
    }
    let options = Options::parse(call.args, "");
    match call.name {
        "rm" => {
            let reach = if options.has("-r -R --recursive") { Reach::Tree } else { Reach::Files };
            options.operands.iter().for_each(|path| shell.destroy(path, reach));
            String::new()
        }
        "curl" | "wget" => {
            Origin::REMOTE.when(!options.operands.iter().all(|url| is_local(url))).hole()
        }
        "sudo" | "env" | "nohup" => shell.run(Options::leading(call.args, "-u").rest, call.stdin),
        "cat" if !options.operands.is_empty() => {
            options.operands.iter().map(|path| shell.read(path)).collect()
        }
        _ if call.path.contains('/') => shell.spawn_program(call.path, call.args, call.stdin),
        _ => derived(call.stdin),
    }
}
