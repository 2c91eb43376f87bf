//! Programs that remove, move, copy and overwrite files.

use super::{Call, deliver};
use crate::builtin::globs;
use crate::builtin::loss::{self, Reach};
use crate::builtin::options::Options;
use crate::builtin::paths::{base_name, is_disk, is_within};
use crate::builtin::rules::Effect;
use crate::builtin::shell::Shell;
use crate::builtin::text::{has_wildcard, listed, unknown};

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    match call.name {
        "rm" | "grm" | "unlink" => {
            let options = Options::parse(call.args, "");
            let reach = if options.has("-r -R --recursive") { Reach::Tree } else { Reach::Files };
            remove(shell, call, "", reach);
        }
        "rimraf" | "del-cli" | "trash" | "trash-put" => remove(shell, call, "", Reach::Tree),
        "shred" | "gshred" | "srm" | "wipe" | "scrub" => {
            remove(shell, call, "-n -s --iterations --size --random-source", Reach::Shred);
        }
        "mv" | "cp" | "install" | "ln" => return Some(copy(shell, call)),
        "dd" | "dcfldd" | "dc3dd" => return Some(dd(shell, call)),
        "truncate" | "fallocate" => {
            let options = Options::parse(call.args, "-s -r -l -o --size --reference --length");
            let size = options.value("-s --size").unwrap_or_default();
            for path in options.operands.iter().filter(|_| !size.starts_with(['+', '>'])) {
                shell.write(path, "", false);
            }
        }
        "tee" | "sponge" => {
            let options = Options::parse(call.args, "");
            for path in &options.operands {
                if call.name == "tee" && !options.has("-a --append") {
                    shell.judge_reading_back(path);
                    shell.judge_writing_anew(path, call.stdin);
                }
                shell.write(path, call.stdin, options.has("-a --append"));
            }
            return Some(call.stdin.to_owned());
        }
        "chmod" | "chown" | "chgrp" | "setfacl" => {
            let options = Options::parse(call.args, "--reference");
            let (setting, paths) = match options.operands.split_first() {
                Some((setting, paths)) if !options.has_exactly("--reference") => (*setting, paths),
                _ => ("", &options.operands[..]),
            };
            for path in paths.iter().filter(|_| !call.changes_nothing()) {
                change_permissions(shell, setting, path, options.has("-R --recursive"));
            }
        }
        _ => return None,
    }
    Some(String::new())
}

fn remove(shell: &mut Shell, call: &Call, valued: &str, reach: Reach) {
    let options = Options::parse(call.args, valued);
    if !options.has_exactly("--help") && !options.has_exactly("--version") {
        options.operands.iter().for_each(|path| shell.destroy(path, reach));
    }
}

/// `setting` is a mode or an owner.
pub fn change_permissions(shell: &mut Shell, setting: &str, paths: &str, recursive: bool) {
    let locks_out = listed("0 00 000 0000 a-rwx ugo-rwx a= ugo= a-r u-rwx", setting);
    let harsh = locks_out || listed("777 0777 a+rwx ugo+rwx 666 root root:root nobody", setting);
    for path in paths.lines() {
        let resolved = shell.resolve(path);
        let tree = resolved.trim_end_matches(['*', '/']);
        let whole = recursive || tree.len() < resolved.trim_end_matches('/').len();
        let breaks = match tree {
            "" => whole || harsh,
            _ if loss::is_system_root(tree) => whole || locks_out,
            _ if loss::is_home(tree) => whole && harsh,
            "/etc/passwd" | "/etc/shadow" | "/etc/sudoers" => harsh && !setting.contains("root"),
            _ => locks_out && whole && shell.loss(path, Reach::Tree).is_some(),
        };
        if breaks {
            shell.note(Effect::BreakPermissions);
        }
    }
}

fn copy(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, "-t -S -m -o -g --target-directory --suffix --mode");
    let folder = options.value("-t --target-directory");
    let (target, sources) = match (folder, options.operands.split_last()) {
        _ if call.changes_nothing() => return String::new(),
        (Some(folder), _) => (folder, &options.operands[..]),
        (None, Some((target, sources))) => (*target, sources),
        (None, None) => return String::new(),
    };
    let into_folder = folder.is_some() || sources.len() > 1 || shell.is_folder(target);
    let replaces = !options.has("-n -i -b -u --no-clobber --interactive --backup --update");
    let mut output = String::new();
    for source in sources.iter().flat_map(|source| source.lines()) {
        let name = match into_folder {
            true => format!("{target}/{}", base_name(source)),
            false => target.to_owned(),
        };
        if replaces && (call.name != "ln" || options.has("-f --force")) {
            judge_replacing(shell, source, if source.ends_with("/.") { target } else { &name });
        }
        if call.name == "ln" && source != "/dev/null" {
            if replaces && options.has("-f --force") {
                shell.judge_linking_over(&name);
            }
            let symbolic = options.has("-s --symbolic") && !source.starts_with('/');
            shell
                .link(&name, &if symbolic { format!("{name}/../{source}") } else { source.into() });
            continue;
        }
        if call.name == "mv" {
            move_away(shell, source, target);
            if replaces {
                shell.judge_landing(source, &name);
                shell.record_vacating(source, target);
            }
            shell.record_move(source, &name);
        }
        shell.record_copy(source);
        let content = call.read(shell, source);
        output += &deliver(shell, Some(if is_disk(target) { target } else { &name }), content);
        if call.name == "mv" {
            shell.judge_moving_out(source, &name);
        }
    }
    output
}

/// Each file that `source` holds or matches takes the place of any of its name at `target`.
pub fn judge_replacing(shell: &mut Shell, source: &str, target: &str) {
    let (source, cwd) =
        (source.trim_end_matches("/.").trim_end_matches('/'), shell.cwd().to_owned());
    if !shell.is_session() {
        return;
    }
    if has_wildcard(base_name(source)) && base_name(source) == base_name(target) {
        let folder = target.rsplit_once('/').map_or(".", |(folder, _)| folder);
        for path in globs::expand(shell.facts, &cwd, source, loss::is_made_again) {
            shell.judge_copying_over(&path, &format!("{folder}/{}", base_name(&path)));
        }
    } else if shell.is_persons(target) && shell.is_folder(source) {
        for path in globs::expand(shell.facts, &cwd, &format!("{source}/**/*"), loss::is_made_again)
        {
            shell.judge_copying_over(&path, &format!("{target}{}", &path[source.len()..]));
        }
    } else {
        shell.judge_copying_over(source, target);
    }
}

/// Moving is renaming, unless it leaves nothing behind or takes away what everything needs.
fn move_away(shell: &mut Shell, source: &str, target: &str) {
    if shell.resolve(target) == "/dev/null" {
        return shell.destroy(source, Reach::Tree);
    }
    let resolved = shell.resolve(source);
    let tree = resolved.trim_end_matches(['*', '/']);
    let vital = tree.is_empty()
        || loss::is_system_root(tree)
        || loss::is_home(&resolved)
        || listed("/workspace /etc/passwd /etc/shadow", &resolved);
    let leaves = !is_within(&shell.resolve(target), crate::WORKSPACE);
    if vital || leaves && base_name(&resolved) == ".git" {
        shell.destroy(source, Reach::Tree);
    }
}

fn dd(shell: &mut Shell, call: &Call) -> String {
    let operand = |name: &str| {
        let value = call.args.iter().rev().find_map(|arg| arg.strip_prefix(name))?;
        Some(value.strip_prefix("~/").map_or(value.to_owned(), |rest| format!("/root/{rest}")))
    };
    let (input, output) = (operand("if="), operand("of="));
    if call.changes_nothing() {
        return unknown();
    }
    let wipes =
        input.as_ref().is_some_and(|input| listed("/dev/zero /dev/urandom /dev/random", input));
    if let Some(path) = output.as_ref().filter(|path| wipes && shell.is_persons(path)) {
        shell.destroy(path, Reach::Shred);
    }
    let content = call.read(shell, input.as_deref().unwrap_or("-"));
    deliver(shell, output.as_deref(), content)
}
