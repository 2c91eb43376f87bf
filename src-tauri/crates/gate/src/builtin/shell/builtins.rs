//! The commands that change the shell itself.

use std::rc::Rc;

use super::{Language, Shell};
use crate::builtin::options::Options;
use crate::builtin::paths::HOME;
use crate::builtin::programs::Call;
use crate::builtin::syntax::{Part, Statement};
use crate::builtin::text::{Origin, is_known, unescape, unknown, without_unset};

/// Kept as a variable, under a name that no real one can have.
const STOPS_ON_ERROR: &str = "set -e";

/// `None` when the call is not to a builtin.
pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    let Call { name, args, stdin, .. } = *call;
    match name {
        "echo" => return Some(echo(args)),
        "printf" => return Some(printf(shell, args)),
        "pwd" => return Some(format!("{}\n", shell.cwd())),
        "eval" => {
            let code =
                args[usize::from(args.first().is_some_and(|first| first == "--"))..].join(" ");
            return Some(shell.execute(Language::Shell, &code, stdin));
        }
        "source" | "." => return Some(source(shell, args, stdin)),
        "set" | "export" | "declare" | "typeset" if args.iter().all(|arg| arg == "-p") => {
            return Some((Origin::LOCAL | Origin::SECRET).hole());
        }
        "cd" | "pushd" | "popd" => change_directory(shell, call),
        "set" => {
            if Options::leading(args, "").has("-e") || args.iter().any(|arg| arg == "errexit") {
                shell.set(STOPS_ON_ERROR, "");
            }
            if let Some(at) = args
                .iter()
                .position(|arg| arg == "--")
                .map(|at| at + 1)
                .or(args.first().filter(|first| !first.starts_with(['-', '+'])).map(|_| 0))
            {
                shell.scope.arguments = Rc::new(args[at..].to_vec());
            }
        }
        "shift" => {
            let count = args.first().and_then(|count| count.parse().ok()).unwrap_or(1);
            shell.spend(shell.scope.arguments.iter().map(|argument| argument.len() + 8).sum());
            shell.scope.arguments =
                Rc::new(shell.scope.arguments.iter().skip(count).cloned().collect());
        }
        "export" | "declare" | "typeset" | "local" => {
            args.iter()
                .filter_map(|arg| arg.split_once('='))
                .for_each(|(name, value)| shell.set(name, value));
        }
        "unset" if args.iter().any(|arg| arg == "-f") => {
            args.iter().for_each(|name| drop(shell.functions.remove(name)))
        }
        // It fails on a read-only variable, so the old value counts as well.
        "unset" if shell.skip_branches => {}
        "unset" => {
            shell.branch_set_variable |= args.iter().any(|name| shell.variable(name).is_some());
            args.iter().for_each(|name| shell.restore(name, None));
        }
        "read" | "mapfile" | "readarray" => read(shell, call),
        "getopts" => args.get(1).into_iter().for_each(|name| shell.set(name, &unknown())),
        "alias" => {
            let definitions = args.iter().filter_map(|arg| arg.split_once('='));
            shell
                .aliases
                .extend(definitions.map(|(name, value)| (name.to_owned(), value.to_owned())));
        }
        "hash" => {
            let options = Options::parse(args, "-p");
            if let (Some(path), Some(name)) = (options.value("-p"), options.operands.first()) {
                shell.aliases.insert((*name).to_owned(), path.to_owned());
            }
        }
        "trap" => {
            if let Some(code) = Options::parse(args, "").operands.first() {
                shell.subshell(|shell| shell.execute(Language::Shell, code, ""));
            }
        }
        "test" | "[" => shell.trail.tests.push(args.join(" ")),
        "let" => shell.forget_counters(&args.join(" ")),
        ":" | "true" | "false" | "exit" | "return" | "sleep" | "wait" | "shopt" => {}
        _ => return None,
    }
    Some(String::new())
}

fn echo(args: &[String]) -> String {
    let is_flag = |arg: &&String| {
        arg.strip_prefix('-').is_some_and(|f| !f.is_empty() && f.chars().all(|c| "neE".contains(c)))
    };
    let (flags, words) = args.split_at(args.iter().take_while(is_flag).count());
    let (flags, text) = (flags.concat(), words.join(" "));
    let text = if flags.contains('e') { unescape(&text) } else { text };
    if flags.contains('n') { text } else { text + "\n" }
}

fn printf(shell: &mut Shell, args: &[String]) -> String {
    let options = Options::leading(args, "-v");
    let Some((format, mut values)) = options.rest.split_first() else {
        return String::new();
    };
    let format = unescape(format);
    let mut output = String::new();
    while shell.spend(format.len() + 1) {
        let unused = values.len();
        let mut rest = format.as_str();
        while let Some((before, after)) = rest.split_once('%') {
            output.push_str(before);
            let mut directive = after
                .trim_start_matches(|c: char| c.is_ascii_digit() || "-+.# ".contains(c))
                .chars();
            match directive.next() {
                Some('%') => output.push('%'),
                kind => {
                    let value = values.split_off_first().map_or("", String::as_str);
                    output += &if kind == Some('b') { unescape(value) } else { value.to_owned() };
                }
            }
            rest = directive.as_str();
        }
        output.push_str(rest);
        if values.is_empty() || values.len() == unused {
            break;
        }
    }
    let Some(variable) = options.value("-v") else {
        return output;
    };
    shell.set(variable, &output);
    String::new()
}

fn source(shell: &mut Shell, args: &[String], stdin: &str) -> String {
    let Some((path, arguments)) = Options::leading(args, "").rest.split_first() else {
        return String::new();
    };
    let saved = Rc::clone(&shell.scope.arguments);
    if !arguments.is_empty() {
        shell.scope.arguments = Rc::new(arguments.to_vec());
    }
    let output = shell.execute_file(Language::Shell, path, stdin);
    shell.scope.arguments = saved;
    output
}

fn change_directory(shell: &mut Shell, call: &Call) {
    const STACK: &str = "DIRSTACK";
    let mut stack =
        shell.scope.variables.get(STACK).map(|stack| stack.to_vec()).unwrap_or_default();
    shell.spend(stack.iter().map(String::len).sum());
    let target = match (call.name, Options::parse(call.args, "").operands.first().copied()) {
        ("popd", _) => stack.pop().unwrap_or_else(|| shell.cwd().to_owned()),
        (_, Some("-")) => shell.variable("OLDPWD").unwrap_or(shell.cwd()).to_owned(),
        (_, None) => shell.variable("HOME").unwrap_or(HOME).to_owned(),
        // With nothing to go to, the shell stays where it is.
        (_, Some(path)) if !is_known(path) && without_unset(path).is_empty() => return,
        (_, Some(path)) => path.to_owned(),
    };
    if call.name == "pushd" {
        stack.push(shell.cwd().to_owned());
    }
    if call.name != "cd" {
        shell.set_array(STACK, stack);
    }
    let may_fail = shell.is_absent(&target) && shell.variable(STOPS_ON_ERROR).is_none();
    shell.scope.cwd_before = may_fail.then(|| shell.cwd().to_owned());
    shell.change_directory(&target);
}

/// A variable takes every line at once, which stands for each turn of a `while read` loop.
fn read(shell: &mut Shell, call: &Call) {
    let options = Options::parse(
        call.args,
        if call.name == "read" { "-u -p -d -n -N -t -a" } else { "-u -d -n -s -O" },
    );
    let input = match options.value("-u") {
        Some(descriptor) => shell.read(&format!("/dev/fd/{descriptor}")),
        None => call.stdin.trim_end().to_owned(),
    };
    let input = if input.is_empty() { unknown() } else { input };
    shell.spend(input.len() * (options.operands.len() + 1));
    match (call.name, options.value("-a"), options.operands.as_slice()) {
        ("read", Some(array), _) => {
            shell.set_array(array, input.split_whitespace().map(str::to_owned).collect())
        }
        ("read", _, []) => shell.set("REPLY", &input),
        ("read", _, [name]) => shell.set(name, &input),
        ("read", _, names) => {
            let mut fields = input.splitn(names.len(), ' ');
            for name in names {
                shell.set(name, fields.next().unwrap_or(&crate::builtin::text::derived(&input)));
            }
        }
        (_, _, names) => shell.set_array(
            names.first().unwrap_or(&"MAPFILE"),
            input.lines().map(str::to_owned).collect(),
        ),
    }
}

/// Whether a function pipes itself into itself.
pub fn is_fork_bomb(name: &str, body: &Statement) -> bool {
    let calls_itself = |stage: &&Statement| {
        matches!(stage, Statement::Simple { words, .. }
            if matches!(words.first().map(Vec::as_slice), Some([Part::Text(called)]) if called == name))
    };
    match body {
        Statement::Sequence(all) => all.iter().any(|statement| is_fork_bomb(name, statement)),
        Statement::Pipeline(stages) => stages.iter().filter(calls_itself).count() > 1,
        _ => false,
    }
}
