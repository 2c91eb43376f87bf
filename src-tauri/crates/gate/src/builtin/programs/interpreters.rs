//! Programs that run code given as an argument, as a file or on standard input.

use super::Call;
use crate::builtin::code::Dialect;
use crate::builtin::options::Options;
use crate::builtin::shell::{Language, Shell};
use crate::builtin::text::listed;

pub fn language_of(program: &str) -> Option<Language> {
    match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        name if listed("sh bash dash zsh ksh ash", name) => Some(Language::Shell),
        "python" => Some(Language::Code(Dialect::Python)),
        "sqlite" => Some(Language::Sql),
        _ => None,
    }
}

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    let language = language_of(call.name)?;
    let options = Options::leading(call.args, "-o -m");
    Some(match options.rest.split_first() {
        Some((code, arguments)) if options.has("-c") => {
            shell.spawn(language, code, arguments, call.stdin)
        }
        Some((path, arguments)) => shell.spawn_file(language, path, arguments, call.stdin),
        None => shell.spawn(language, call.stdin, &[], ""),
    })
}
