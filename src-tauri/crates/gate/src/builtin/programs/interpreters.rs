//! Programs that run code given as an argument, as a file or on standard input.

use super::{Call, made_from};
use crate::builtin::code::Dialect;
use crate::builtin::options::Options;
use crate::builtin::paths::is_remote_url;
use crate::builtin::rules::Effect;
use crate::builtin::shell::{Language, Shell};
use crate::builtin::text::{Origin, is_hole, listed};

pub fn language_of(program: &str) -> Option<Language> {
    Some(match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "sh" | "bash" | "dash" | "zsh" | "ksh" | "ash" | "mksh" | "pdksh" | "oksh" | "yash"
        | "posh" | "rbash" | "hush" => Language::Shell,
        "fish" | "csh" | "tcsh" | "nu" | "elvish" | "xonsh" => Language::OtherShell,
        "python" | "pypy" | "ipython" | "micropython" | "jython" => Language::Code(Dialect::Python),
        "node" | "nodejs" | "deno" | "bun" | "tsx" | "ts-node" | "zx" => {
            Language::Code(Dialect::JavaScript)
        }
        "perl" => Language::Code(Dialect::Perl),
        "ruby" | "jruby" | "irb" => Language::Code(Dialect::Ruby),
        "php" => Language::Code(Dialect::Php),
        "lua" | "luajit" | "rscript" | "r" | "julia" => Language::Code(Dialect::Plain),
        "awk" | "gawk" | "mawk" | "nawk" => Language::Code(Dialect::Awk),
        "pwsh" | "powershell" | "tclsh" | "wish" | "expect" | "osascript" | "groovy" | "guile"
        | "jshell" | "elixir" | "escript" | "runghc" | "racket" | "swift" => Language::Other,
        _ => return None,
    })
}

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    let language = language_of(call.name)?;
    Some(match language {
        Language::Shell | Language::OtherShell => shell_program(shell, call, language),
        Language::Code(Dialect::Awk) => awk(shell, call, language),
        _ => return interpreter(shell, call, language),
    })
}

fn shell_program(shell: &mut Shell, call: &Call, language: Language) -> String {
    let minus = |arg: &String| match arg.strip_prefix('+') {
        // `+n` and `+c` are not worth telling from `-x`.
        Some("o" | "O") => "-o".to_owned(),
        Some(letters) if letters.chars().all(|c| c.is_ascii_alphabetic()) => "-x".to_owned(),
        _ => arg.clone(),
    };
    let args: Vec<_> = call.args.iter().map(minus).collect();
    let options = Options::leading(&args, "-o -O --rcfile --init-file");
    if options.has("-n --version --help") && args == call.args {
        return Origin::PLAIN.hole();
    }
    let mut startup = options.values("--rcfile --init-file");
    let from_variable = shell.variable("BASH_ENV").map(str::to_owned);
    startup.extend(from_variable.as_deref());
    for file in startup {
        shell.spawn_file(language, file, &[], "");
    }
    match options.rest.split_first() {
        Some((code, arguments)) if options.has("-c --command") => shell.subshell(|shell| {
            arguments.first().into_iter().for_each(|name| shell.set("0", name));
            shell.spawn(language, code, arguments.get(1..).unwrap_or_default(), call.stdin)
        }),
        Some((path, arguments)) if !options.has("-s") => {
            shell.spawn_file(language, path, arguments, call.stdin)
        }
        _ => from_stdin(shell, language, options.rest, call.stdin),
    }
}

/// With input that is not known text, it waits for commands from whoever can write to it.
fn from_stdin(shell: &mut Shell, language: Language, arguments: &[String], stdin: &str) -> String {
    let waits = stdin.trim().chars().all(is_hole);
    shell.waiting_shells += usize::from(waits);
    shell.spawn(language, stdin, arguments, "") + &Origin::SHELL.when(waits).hole()
}

fn awk(shell: &mut Shell, call: &Call, language: Language) -> String {
    let options = Options::leading(call.args, "-F -v -f -i -e --file --assign --source");
    let files = options.values("-f --file");
    let own = usize::from(files.is_empty()).min(options.rest.len());
    let (code, inputs) = options.rest.split_at(own);
    let inputs: Vec<_> = inputs.iter().map(String::as_str).filter(|f| !f.contains('=')).collect();
    let input = call.input(shell, &inputs);
    let mut output = shell.spawn(language, &code.concat(), &[], &input);
    for file in files {
        output += &shell.spawn_file(language, file, &[], &input);
    }
    output
}

/// The options whose value is code, and the others that take a value.
fn options_of(language: Language) -> (&'static str, &'static str) {
    match language {
        Language::Code(Dialect::Python) => ("-c", "-m -W -X -Q"),
        Language::Code(Dialect::JavaScript) => {
            ("-e -p --eval --print", "-r --require --import --loader --input-type")
        }
        Language::Code(Dialect::Perl) => ("-e -E", "-I -M -m -F"),
        Language::Code(Dialect::Ruby) => ("-e", "-r -I -C -F"),
        Language::Code(Dialect::Php) => ("-r", "-d -c -S -t"),
        Language::Code(_) => ("-e --eval", "-l"),
        _ => ("-c -e -Command -command", ""),
    }
}

fn interpreter(shell: &mut Shell, call: &Call, language: Language) -> Option<String> {
    let (code_options, valued) = options_of(language);
    let is_python = language == Language::Code(Dialect::Python);
    let mut args = call.args;
    if listed("deno bun", call.name) {
        match args.split_first() {
            Some((verb, code)) if verb == "eval" => {
                return Some(shell.spawn(language, code.last()?, &[], call.stdin));
            }
            Some((verb, rest)) if verb == "run" => args = rest,
            _ => {}
        }
        let target = Options::leading(args, "").rest.first();
        if call.name == "bun" && target.is_some_and(|target| !target.contains(['.', '(', '-'])) {
            return None;
        }
    }
    if is_python && let Some(at) = args.iter().take(4).position(|arg| arg.starts_with("-m")) {
        let mut words = args[at..].to_vec();
        words[0].drain(..2);
        words.drain(..usize::from(words[0].is_empty()));
        if args[..at].iter().all(|arg| arg.starts_with('-') && arg != "-c" || arg.len() < 8) {
            return Some(module(shell, &words, call.stdin) + &made_from(shell, call));
        }
    }
    let args: Vec<_> = args.iter().map(|arg| without_quirks(arg, language)).collect();
    let options = Options::leading(&args, &format!("{code_options} {valued}"));
    if options.has("--version --help") || options.has("-c --check") && !listed(code_options, "-c") {
        return Some(Origin::PLAIN.hole());
    }
    for preloaded in options.values("-r --require --import").iter().filter(|f| f.contains('/')) {
        if language != Language::Code(Dialect::Php) {
            run_file(shell, language, preloaded, &[], "");
        }
    }
    let code = options.values(code_options).join("\n");
    let output = match options.rest.split_first() {
        _ if !code.is_empty() => {
            let files = options.rest.iter().filter(|_| options.has("-n -p") && !is_python);
            let input = call.input(shell, &files.map(String::as_str).collect::<Vec<_>>());
            shell.spawn(language, &code, options.rest, &input)
        }
        Some((path, arguments)) => run_file(shell, language, path, arguments, call.stdin),
        None => from_stdin(shell, language, &[], call.stdin),
    };
    Some(output + "\n" + &made_from(shell, call))
}

/// Node's `-pe` is one option, and Perl's `-i.bak` does not hold the letters `b`, `a` and `k`.
fn without_quirks(arg: &str, language: Language) -> String {
    match language {
        Language::Code(Dialect::JavaScript) if arg == "-pe" => "-p",
        Language::Code(Dialect::Perl | Dialect::Ruby) if arg.starts_with('-') => {
            let cut = arg.split_once("i.").filter(|(flags, _)| flags.len() < 5);
            cut.map_or(arg, |(flags, _)| if flags == "-" { "-w" } else { flags })
        }
        _ => arg,
    }
    .to_owned()
}

fn run_file(
    shell: &mut Shell,
    language: Language,
    path: &str,
    arguments: &[String],
    stdin: &str,
) -> String {
    if is_remote_url(path) {
        shell.note(Effect::RunDownload);
    }
    match language {
        Language::Code(Dialect::Python) if path.ends_with("manage.py") => {
            shell.run(&[&["django-admin".to_owned()], arguments].concat(), stdin);
        }
        Language::Code(Dialect::Python) if !path.ends_with(".py") => {
            shell.follow_if_present(language, &format!("{path}/__main__.py"));
        }
        Language::Code(Dialect::JavaScript) if !path.ends_with("js") => {
            shell.follow_if_present(language, &format!("{path}.js"));
        }
        Language::Code(Dialect::Php) if path == "artisan" => {
            shell.run(&[&[path.to_owned()], arguments].concat(), stdin);
        }
        _ => {}
    }
    shell.spawn_file(language, path, arguments, stdin)
}

/// `python -m`: a module of the workspace, or else the program of that name.
fn module(shell: &mut Shell, words: &[String], stdin: &str) -> String {
    let language = Language::Code(Dialect::Python);
    let Some((name, arguments)) = words.split_first() else {
        return String::new();
    };
    let path = name.replace('.', "/");
    for file in [format!("{path}.py"), format!("{path}/__main__.py")] {
        if shell.exists(&file) {
            return shell.spawn_file(language, &file, arguments, stdin);
        }
    }
    let script = arguments.iter().position(|arg| arg.ends_with(".py"));
    match (name.as_str(), script) {
        ("pdb" | "cProfile" | "profile" | "trace", Some(at)) => {
            shell.spawn_file(language, &arguments[at], &arguments[at + 1..], stdin)
        }
        ("code" | "asyncio", _) => shell.spawn(language, stdin, &[], ""),
        ("django", _) => shell.run(&[&["django-admin".to_owned()], arguments].concat(), stdin),
        ("http.server", _) => String::new(),
        _ => shell.run(words, stdin),
    }
}
