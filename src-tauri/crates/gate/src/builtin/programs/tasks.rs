//! Task runners, package managers and compilers, which run what a project's files say.

use std::collections::{HashMap, HashSet};

use super::{Call, deliver, made_from, owned};
use crate::builtin::code::Dialect;
use crate::builtin::options::Options;
use crate::builtin::paths::is_remote_url;
use crate::builtin::rules::Effect;
use crate::builtin::shell::{Language, Shell};
use crate::builtin::text::{Origin, listed, quote, unknown};

const PYTHON: Language = Language::Code(Dialect::Python);
const RUNNER_OPTIONS: &str = "-n -p -C -w -F --name --prefix --with --python --package --project \
    --directory --extra --group --from --spec --env-file --filter --cwd --workspace --dir";

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    match call.name {
        "make" | "gmake" => make(shell, call),
        "npm" | "pnpm" | "yarn" | "bun" => return Some(node_packages(shell, call)),
        "npx" | "pnpx" | "bunx" | "uvx" => return Some(tool(shell, call.args, call.stdin)),
        "uv" | "poetry" | "pipenv" | "pdm" | "hatch" | "rye" | "pixi" | "pipx" | "conda"
        | "mamba" | "micromamba" | "bundle" | "coverage" | "pyenv" | "rbenv" | "asdf" => {
            let (verb, rest) = Options::leading(call.args, RUNNER_OPTIONS).rest.split_first()?;
            return listed("run exec", verb).then(|| tool(shell, rest, call.stdin));
        }
        "pytest" | "py.test" | "unittest" => {
            for test in Options::parse(call.args, "-k -m -p").operands {
                let file = test.split("::").next().unwrap_or(test);
                if file.ends_with(".py") {
                    shell.follow_if_own(PYTHON, file);
                }
            }
            shell.follow_if_own(PYTHON, "conftest.py");
        }
        "django-admin" if call.args.first().is_some_and(|verb| verb == "shell") => {
            let code = Options::parse(call.args, "-c --command").value("-c --command");
            shell.spawn(PYTHON, code.unwrap_or(call.stdin), &[], "");
        }
        "flask" if call.args.iter().any(|verb| verb == "shell") => {
            drop(shell.spawn(PYTHON, call.stdin, &[], ""))
        }
        "rails" if call.args.first().is_some_and(|verb| listed("runner r console c", verb)) => {
            let code = Options::parse(&call.args[1..], "-e --environment").operands.join("\n");
            shell.spawn(Language::Code(Dialect::Ruby), &(code + call.stdin), &[], "");
        }
        "artisan" if call.args.first().is_some_and(|verb| verb == "tinker") => {
            let code = Options::parse(call.args, "--execute").value("--execute");
            shell.spawn(Language::Code(Dialect::Php), code.unwrap_or(call.stdin), &[], "");
        }
        "cc" | "gcc" | "g++" | "clang" | "clang++" | "rustc" | "tcc" => {
            let program = made_from(shell, call);
            if Origin::of(&program).any(Origin::REMOTE) {
                let options = Options::parse(call.args, "-o");
                deliver(shell, options.value("-o").or(Some("a.out")), program);
            }
        }
        "go" | "java" => {
            let runs = call.name != "go" || call.args.first().is_some_and(|verb| verb == "run");
            let fetched = |arg: &String| shell.written(arg).map(Origin::of);
            let downloaded = call.args.iter().filter_map(fetched).any(|o| o.any(Origin::REMOTE));
            if runs && downloaded {
                shell.note(Effect::RunDownload);
            }
        }
        _ => return None,
    }
    Some(made_from(shell, call))
}

/// What follows `npx` or `uv run`.
fn tool(shell: &mut Shell, args: &[String], stdin: &str) -> String {
    let options = Options::leading(args, &format!("{RUNNER_OPTIONS} -c --call"));
    if let Some(code) = options.value("-c --call") {
        return shell.spawn_shell(code, stdin);
    }
    let mut command = options.rest.to_vec();
    let Some(first) = command.first_mut() else {
        return unknown();
    };
    if is_remote_url(first) || first.starts_with("github:") || first.starts_with("gist:") {
        shell.note(Effect::RunDownload);
    }
    if first.ends_with(".py") || first == "-" {
        command.insert(0, "python".to_owned());
    } else if let Some(version) = first.rfind('@').filter(|&at| at > 0) {
        first.truncate(version);
    }
    shell.run(&command, stdin)
}

fn node_packages(shell: &mut Shell, call: &Call) -> String {
    let options = Options::leading(call.args, RUNNER_OPTIONS);
    let Some((verb, rest)) = options.rest.split_first() else {
        return unknown();
    };
    let (script, arguments) = match verb.as_str() {
        "exec" | "dlx" | "x" => return tool(shell, rest, call.stdin),
        "create" | "init" if rest.first().is_some_and(|name| !name.starts_with('-')) => {
            let name = format!("create-{}", rest[0].trim_start_matches('@').replace('/', "-"));
            return tool(shell, &[&[name], &rest[1..]].concat(), call.stdin);
        }
        "run" | "run-script" => match Options::leading(rest, RUNNER_OPTIONS).rest.split_first() {
            Some((script, arguments)) => (script.as_str(), arguments),
            None => return unknown(),
        },
        "t" => ("test", rest),
        "i" | "ci" => ("install", rest),
        verb => (verb, rest),
    };
    shell.subshell(|shell| {
        let folder = options.value("-C --prefix --cwd --dir");
        folder.into_iter().for_each(|folder| shell.change_directory(folder));
        let manifest = shell.peek("package.json").and_then(|text| serde_json::from_str(&text).ok());
        let manifest: serde_json::Value = manifest.unwrap_or_default();
        let arguments = arguments.iter().filter(|arg| *arg != "--").map(|arg| quote(arg));
        let arguments = arguments.collect::<Vec<_>>().join(" ");
        for (stage, arguments) in [("pre", ""), ("", arguments.as_str()), ("post", "")] {
            if let Some(code) = manifest["scripts"][format!("{stage}{script}")].as_str() {
                shell.run_excerpt("package.json", &format!("{code} {arguments}"));
            }
        }
        if call.name != "npm" && manifest["scripts"][script].is_null() && script.len() > 4 {
            // `yarn prisma` runs an installed tool.
            let own = listed("install remove update upgrade", script);
            shell.run(if own { &[] } else { options.rest }, call.stdin);
        }
    });
    made_from(shell, call)
}

fn make(shell: &mut Shell, call: &Call) {
    let options = Options::parse(call.args, "-C -f -I -o --directory --file --makefile");
    if options.has("-n -q --dry-run --just-print --version") {
        return;
    }
    shell.subshell(|shell| {
        options.values("-C --directory").iter().for_each(|folder| shell.change_directory(folder));
        let named = options.values("-f --file --makefile");
        if named.iter().any(|file| Origin::of(&call.read(shell, file)).any(Origin::REMOTE)) {
            shell.note(Effect::RunDownload);
        }
        let usual = ["GNUmakefile", "makefile", "Makefile"];
        let found = named.iter().chain(&usual).find_map(|&file| match file {
            "-" => Some((file, call.stdin.to_owned())),
            _ => Some((file, shell.peek(file)?)),
        });
        let Some((file, text)) = found else { return };
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        let mut makefile = Makefile::read(&text);
        makefile.variables.extend(options.operands.iter().filter_map(|word| word.split_once('=')));
        let mut goals = owned(&options.operands);
        goals.retain(|goal| !goal.contains('='));
        goals.extend(makefile.first.filter(|_| goals.is_empty()).map(str::to_owned));
        let mut made = HashSet::new();
        while let Some(goal) = goals.pop() {
            let target = makefile.targets.get(goal.as_str());
            let Some(target) = target.filter(|_| made.insert(goal.clone())) else {
                continue;
            };
            for needs in &target.needs {
                let needs = makefile.expand(shell, needs, 0);
                goals.extend(needs.split_whitespace().map(str::to_owned));
            }
            for line in &target.recipe {
                let code = makefile.expand(shell, line, 0);
                shell.run_excerpt(file, code.trim_start_matches(['@', '-', '+', ' ', '\t']));
            }
        }
    });
}

/// The plain rules and variables of a makefile. Functions and patterns are left unknown.
#[derive(Default)]
struct Makefile<'a> {
    variables: HashMap<&'a str, &'a str>,
    targets: HashMap<&'a str, Target<'a>>,
    first: Option<&'a str>,
}

#[derive(Default)]
struct Target<'a> {
    needs: Vec<&'a str>,
    recipe: Vec<&'a str>,
}

impl<'a> Makefile<'a> {
    /// How many targets of one rule are remembered, and how deeply variables may nest.
    const MOST: usize = 16;

    fn read(text: &'a str) -> Self {
        let mut makefile = Self::default();
        makefile.variables.extend([("RM", "rm -f"), ("MAKE", "make"), ("CURDIR", ".")]);
        let mut current = Vec::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let (mut needs, mut recipe) = (None, line.strip_prefix('\t'));
            if recipe.is_none() {
                let line = line.split(" #").next().unwrap_or(line);
                let assignment = line.split_once('=').map(|(name, value)| {
                    (name.trim_start_matches("export ").trim_end_matches([':', '?', '+']), value)
                });
                if let Some((name, value)) = assignment.filter(|(name, _)| !name.contains(':')) {
                    makefile.variables.insert(name.trim(), value.trim());
                } else if let Some((names, rest)) = line.split_once(':') {
                    current = names.split_whitespace().take(Self::MOST).collect();
                    let goal = current.first().copied().filter(|name| !name.starts_with('.'));
                    makefile.first = makefile.first.or(goal);
                    let mut parts = rest.splitn(2, ';');
                    (needs, recipe) = (parts.next(), parts.next());
                }
            }
            for name in &current {
                let target = makefile.targets.entry(name).or_default();
                target.needs.extend(needs);
                target.recipe.extend(recipe);
            }
        }
        makefile
    }

    fn expand(&self, shell: &mut Shell, mut text: &str, depth: usize) -> String {
        let mut expanded = String::new();
        while let Some((before, after)) = text.split_once('$').filter(|_| shell.spend(text.len())) {
            expanded += before;
            let mut open = 0;
            let end = after.char_indices().find(|(_, c)| {
                open += i32::from("({".contains(*c)) - i32::from(")}".contains(*c));
                open <= 0
            });
            let (reference, rest) = after.split_at(end.map_or(0, |(at, c)| at + c.len_utf8()));
            expanded += &match self.variables.get(reference.trim_matches(['(', ')', '{', '}'])) {
                _ if reference == "$" => "$".to_owned(),
                Some(value) if depth < Self::MOST => self.expand(shell, value, depth + 1),
                _ => unknown(),
            };
            text = rest;
        }
        expanded + text
    }
}
