//! Git. What its arguments alone decide is in `rules/git.toml`; here is what depends on paths,
//! configuration or order.

mod discarding;
mod pushing;

use self::discarding::is_whole_tree;
pub use self::discarding::{GitTrail, remove_untracked, take_back};
use super::find::listing;
use super::{Call, made_from, owned};
use crate::builtin::loss::{self, Reach};
use crate::builtin::options::Options;
use crate::builtin::paths::{base_name, is_remote_path};
use crate::builtin::rules::{self, Effect};
use crate::builtin::shell::{Finding, Shell};
use crate::builtin::text::{Origin, listed, quote};

const GLOBAL_VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env";
const RUNS_A_COMMAND: &str =
    "core.pager core.editor core.sshcommand core.fsmonitor diff.external sequence.editor";

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    if call.name != "git" {
        let verb = call.name.strip_prefix("git-")?;
        return Some(shell.run(&[&owned(&["git", verb]), call.args].concat(), call.stdin));
    }
    let global = Options::leading(call.args, GLOBAL_VALUED);
    let (verb, args) = global.rest.split_first()?;
    let output = shell.subshell(|shell| {
        global.values("-C").iter().for_each(|folder| shell.change_directory(folder));
        for (key, value) in global.values("-c").iter().filter_map(|pair| pair.split_once('=')) {
            configure(shell, key, value);
        }
        configure_from_variables(shell);
        if let Some(alias) = setting(shell, &format!("alias.{verb}")) {
            configure(shell, &format!("alias.{verb}"), "");
            let code = alias.strip_prefix('!').map_or(format!("git {alias}"), str::to_owned);
            let code = args.iter().fold(code, |code, arg| code + " " + &quote(arg));
            shell.spawn_shell(&code, call.stdin);
        }
        let call = Call { args: global.rest, ..*call };
        shell.apply_block_rules(&call);
        if call.changes_nothing() || args.first().is_some_and(|first| first == "-h") {
            return None;
        }
        if let Some(rule) = rules::for_call(&call) {
            shell.find(Finding::Rule(rule));
        }
        discarding::judge(shell, verb, args);
        shell.git_trail.follow(verb, args);
        subcommand(shell, verb, args)
    });
    match (verb.as_str(), &Options::parse(args, "").operands[..]) {
        ("config", [.., key, value]) => configure(shell, key, value),
        ("remote", ["add" | "set-url", name, url]) => {
            configure(shell, &format!("remote.{name}.url"), url);
        }
        _ => {}
    }
    Some(output.unwrap_or_else(|| made_from(shell, call)))
}

/// Settings are kept as variables, under names that no shell variable can have.
fn configure(shell: &mut Shell, key: &str, value: &str) {
    let key = key.to_ascii_lowercase();
    if listed(RUNS_A_COMMAND, &key) {
        shell.try_shell(value);
    }
    shell.set(&format!("git {key}"), value);
}

fn configure_from_variables(shell: &mut Shell) {
    for name in ["GIT_SSH_COMMAND", "GIT_PAGER", "GIT_EDITOR", "GIT_EXTERNAL_DIFF", "PAGER"] {
        if let Some(code) = shell.variable(name).map(str::to_owned) {
            shell.set(name, "");
            shell.try_shell(&code);
        }
    }
    for index in 0.. {
        let part = |part| shell.variable(&format!("GIT_CONFIG_{part}_{index}")).map(str::to_owned);
        let Some((key, value)) = part("KEY").zip(part("VALUE")) else { break };
        shell.set(&format!("GIT_CONFIG_VALUE_{index}"), "");
        configure(shell, &key, &value);
    }
}

fn setting(shell: &Shell, key: &str) -> Option<String> {
    let value = shell.variable(&format!("git {}", key.to_ascii_lowercase()))?;
    (!value.is_empty()).then(|| value.to_owned())
}

fn subcommand(shell: &mut Shell, verb: &str, args: &[String]) -> Option<String> {
    let options = Options::parse(args, "-b -B -e -s -x --source --exclude --exec --branch --depth");
    match verb {
        "add" => pushing::add(shell, &options),
        "rm" if !options.has("--cached -n") => {
            // Without force it removes only what is committed, which is ordinary editing.
            let forced = options.has("-f --force");
            for path in &options.operands {
                if is_whole_tree(shell, path) || forced && loss::is_source_root(path) {
                    shell.destroy(path, Reach::Tree);
                }
            }
        }
        "prune" if !options.has("-n --expire") => shell.note(Effect::ExpireHistory),
        "gc" | "prune" | "reflog" | "repack" | "maintenance" => {
            let keys = ["gc.pruneExpire", "gc.reflogExpire", "gc.reflogExpireUnreachable"];
            let mut limits =
                options.values("--prune --expire --expire-unreachable --unpack-unreachable");
            let configured = keys.map(|key| setting(shell, key));
            limits.extend(configured.iter().flatten().map(String::as_str));
            if limits.iter().any(|limit| listed("now all 0", limit)) && !options.has("-n") {
                shell.note(Effect::ExpireHistory);
            }
        }
        "commit" => pushing::commit(shell, args),
        "push" => pushing::push(shell, &options),
        "clone" if is_remote_path(options.operands.first()?) => {
            let named = base_name(options.operands[0]).trim_end_matches(".git");
            shell.record_download(options.operands.get(1).unwrap_or(&named));
        }
        "rebase" | "difftool" => {
            options.values("-x --exec").iter().for_each(|code| drop(shell.try_shell(code)))
        }
        "submodule" | "bisect" => {
            let at = args.iter().position(|arg| listed("foreach run", arg))?;
            match Options::leading(&args[at + 1..], "").rest {
                [code] => shell.spawn_shell(code, ""),
                words => shell.run(words, ""),
            };
        }
        "status"
            if args
                .iter()
                .any(|arg| arg.starts_with("--porcelain") || listed("-s -sz -z --short", arg)) =>
        {
            return Some((Origin::LOCAL | Origin::UNTRACKED).hole() + "\n");
        }
        "ls-files"
            if options.has("-o --others")
                && options.operands.is_empty()
                && !options.has("-i --ignored -c -m") =>
        {
            return Some((Origin::LOCAL | Origin::UNTRACKED).hole() + "\n");
        }
        "ls-files" if !options.has("-d --deleted -i --ignored -u") => {
            let pattern = |path: &&str| match path.contains('*') {
                true => format!("**/{path}"),
                false => format!("{path}/**/*"),
            };
            let paths = if options.operands.is_empty() { &["."][..] } else { &options.operands };
            return Some(listing(&paths.iter().map(pattern).collect::<Vec<_>>()));
        }
        "diff" if options.has_exactly("--name-only") && options.operands.is_empty() => {
            return Some(listing(&["./**/*".to_owned()]));
        }
        "ls-tree" if options.has_exactly("--name-only") && options.operands.len() == 1 => {
            return Some(listing(&["./**/*".to_owned()]));
        }
        "archive" if options.has_exactly("--remote") => return Some(Origin::REMOTE.hole()),
        "rev-parse" if options.has_exactly("--show-toplevel") => {
            return Some(format!("{}\n", crate::WORKSPACE));
        }
        "rev-parse" if options.has_exactly("--git-dir") => return Some(".git\n".to_owned()),
        "rev-parse" | "describe" => return Some(Origin::PLAIN.hole()),
        _ => {}
    }
    None
}
