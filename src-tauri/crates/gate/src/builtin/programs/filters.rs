//! Programs that pass text on, and what their output is made from.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::find::{listing, name_from_regex};
use super::{Call, deliver, made_from};
use crate::builtin::options::Options;
use crate::builtin::paths::base_name;
use crate::builtin::shell::{Shell, is_secret_name};
use crate::builtin::text::{
    Origin, derived, has_wildcard, is_hole, is_known, listed, literal, unescape, unknown,
};

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    let Call { name, args, .. } = *call;
    let operands = |valued| Options::parse(args, valued).operands;
    Some(match name {
        "cat" | "tac" | "pv" | "uniq" | "envsubst" | "dos2unix" | "less" | "more" | "expand" => {
            call.input(shell, &operands(""))
        }
        "sort" | "iconv" => call.input(shell, &operands("-k -t -f -o -S")),
        "head" | "tail" | "shuf" | "cut" => {
            let input = call.input(shell, &operands("-n -c -d -f -b --lines --bytes"));
            narrowed(&input, &unknown())
        }
        "grep" | "egrep" | "fgrep" | "rg" | "ag" => grep(shell, call),
        "sed" | "gsed" => sed(shell, call),
        "tr" => translate(call),
        "rev" => transformed(&call.input(shell, &operands("")), |text| {
            Some(text.lines().flat_map(|line| line.chars().rev().chain(['\n'])).collect())
        }),
        "base64" | "base32" | "basenc" | "xxd" | "uudecode" | "uuencode" => recode(shell, call),
        "dirname" | "basename" | "realpath" | "readlink" => {
            let path = operands("").first().copied().unwrap_or_default();
            let result = match (name, path.trim_end_matches('/').rsplit_once('/')) {
                ("dirname", Some(("", _))) => "/".to_owned(),
                ("dirname", Some((folder, _))) => folder.to_owned(),
                ("dirname", None) if is_known(path) => ".".to_owned(),
                ("basename", _) if args.len() == 1 => base_name(path).to_owned(),
                ("basename", _)
                    if args.len() == 2
                        && is_known(path)
                        && !has_wildcard(path)
                        && path == args[0] =>
                {
                    base_name(path).trim_end_matches(args[1].as_str()).to_owned()
                }
                ("realpath" | "readlink", _) => shell.resolve(path),
                _ => derived(path),
            };
            result + "\n"
        }
        "which" | "type" => operands("").join("\n"),
        "mktemp" => format!("/tmp/tmp.{}\n", shell.new_descriptor()),
        "printenv" => match operands("").first() {
            Some(name) if shell.variable(name).is_some() => shell.variable(name)?.to_owned(),
            Some(name) => Origin::SECRET.when(is_secret_name(name)).hole(),
            None => (Origin::LOCAL | Origin::SECRET).hole(),
        },
        "mkdir" => {
            let made: Vec<_> = operands("-m").iter().map(|path| shell.resolve(path)).collect();
            shell.made_folders.extend(made);
            String::new()
        }
        "mkfifo" | "mknod" => {
            shell.made_pipe = true;
            String::new()
        }
        // It is the same from one turn of a loop to the next.
        "date" if args.len() == 1 && args[0].starts_with('+') && !args[0].contains('N') => {
            args[0].replace(['+', '%'], "") + "\n"
        }
        "jq" if operands("").first().is_some_and(|filter| listed("env $ENV", filter)) => {
            (Origin::LOCAL | Origin::SECRET).hole()
        }
        "yes" if args.is_empty() => "y\n".to_owned(),
        "yes" => args.join(" ") + "\n",
        "jq" | "yq" if Options::parse(args, "").has("-n --null-input") => derived(&args.concat()),
        // What it selects from a download is still the network's data, not this machine's.
        "jq" | "yq" if operands("").len() < 2 => derived(call.stdin),
        "date" | "seq" | "uuidgen" | "uname" | "arch" | "nproc" | "expr" | "bc" | "wc" | "tput"
        | "hostname" | "lsb_release" | "touch" | "rmdir" => unknown(),
        _ => return None,
    })
}

/// Some of the lines of `input`: a pattern that stood for many files now stands for `name`.
fn narrowed(input: &str, name: &str) -> String {
    let narrow = |line: &str| match line.strip_suffix('*') {
        _ if line.contains(' ') || !has_wildcard(line) => format!("{line}\n"),
        Some(folder) => name.lines().take(16).map(|name| format!("{folder}{name}\n")).collect(),
        None => unknown() + "\n",
    };
    input.lines().map(narrow).collect()
}

/// Applies `change` to known text. Text that was reshaped in an unknown way counts as encoded.
fn transformed(input: &str, change: impl FnOnce(&str) -> Option<String>) -> String {
    let changed = is_known(input).then(|| change(input)).flatten();
    changed.unwrap_or_else(|| (Origin::of(&derived(input)) | Origin::ENCODED).hole())
}

fn grep(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, "-e -f -m -A -B -C -g -t --regexp --include --exclude");
    let (pattern, files) = match (options.value("-e -f --regexp"), options.operands.split_first()) {
        (Some(pattern), _) => (pattern, &options.operands[..]),
        (None, Some((pattern, files))) => (*pattern, files),
        (None, None) if options.has_exactly("--files") => return listing(&["**/*".to_owned()]),
        (None, None) => return unknown(),
    };
    if options.has("-l --files-with-matches") && name_from_regex(pattern) == "*" {
        let within = |path: &&str| format!("{path}/**/*");
        return listing(
            &files.iter().chain(files.is_empty().then_some(&".")).map(within).collect::<Vec<_>>(),
        );
    }
    if !files.is_empty() || call.stdin.is_empty() || options.has("-o -c -q") {
        let filtered = matches!(files, [file] if file.ends_with(".sh")) && options.has("-v");
        return if filtered { call.input(shell, files) } else { made_from(shell, call) };
    }
    match options.has("-v --invert-match") {
        true => call.stdin.to_owned(),
        // A pattern with a name in it picks a few of the untracked files.
        false
            if Origin::of(call.stdin).any(Origin::UNTRACKED)
                && pattern.contains(char::is_alphanumeric) =>
        {
            Origin::of(call.stdin).without(Origin::UNTRACKED).hole()
        }
        false => narrowed(call.stdin, &name_from_regex(pattern)),
    }
}

fn sed(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, "-e -f --expression --file");
    let (scripts, files) = match (options.values("-e --expression"), options.operands.split_first())
    {
        (none, Some((script, files))) if none.is_empty() => (vec![*script], files),
        (scripts, _) => (scripts, &options.operands[..]),
    };
    if options.has("-i --in-place") {
        for file in files {
            if let Some(text) = shell.written(file).map(str::to_owned) {
                let edited = scripts.iter().fold(text, |text, script| edit(shell, script, text));
                shell.write(file, &edited, false);
            }
        }
        return String::new();
    }
    let input = call.input(shell, files);
    scripts.iter().fold(input, |text, script| edit(shell, script, text))
}

/// Applies one `s` command with a plain pattern, or `e`. Any other leaves the text as it is.
fn edit(shell: &mut Shell, script: &str, text: String) -> String {
    if let Some(code) = script.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix('e') {
        return shell.try_shell(if code.is_empty() { &text } else { code });
    }
    if let Some((first, rest)) = script.split_once("/;s").filter(|_| shell.spend(script.len())) {
        let text = edit(shell, &format!("{first}/"), text);
        return shell.nested(|shell| edit(shell, &format!("s{rest}"), text));
    }
    let mut chars = script.chars();
    let (Some('s'), Some(delimiter)) = (chars.next(), chars.next()) else {
        return narrowed(&text, &unknown());
    };
    let [from, to, flags] = chars.as_str().split(delimiter).collect::<Vec<_>>()[..] else {
        return narrowed(&text, &unknown());
    };
    if !shell.spend(text.len().saturating_mul(to.len() + 1)) {
        return String::new();
    }
    let substitute = |line: &str| match from {
        "^" => format!("{to}{line}\n"),
        "$" => format!("{line}{to}\n"),
        ".*" | "^.*$" => to.replace('&', line) + "\n",
        _ if from.is_empty() || from.contains(['\\', '*', '[']) => narrowed(line, &unknown()),
        _ if has_wildcard(line) && !line.contains(from) => derived(line) + "\n",
        _ if flags.contains('g') => line.replace(from, to) + "\n",
        _ => line.replacen(from, to, 1) + "\n",
    };
    let edited: String = text.lines().map(substitute).collect();
    if flags.contains('e') { shell.try_shell(&edited) } else { edited }
}

fn translate(call: &Call) -> String {
    let options = Options::parse(call.args, "");
    let set = |at: usize| {
        let text: Vec<_> = unescape(options.operands.get(at).unwrap_or(&"")).chars().collect();
        let expand = |(at, &c): (usize, &char)| match (at.checked_sub(1), text.get(at + 1)) {
            (Some(before), Some(&last)) if c == '-' && last.is_ascii() => {
                (text[before]..last).skip(1).collect()
            }
            _ => vec![c],
        };
        text.iter().enumerate().take(256).flat_map(expand).collect::<Vec<_>>()
    };
    let (from, to) = (set(0), set(1));
    if options.has("-c -C") || options.operands.concat().contains("[:") {
        return derived(call.stdin);
    }
    let map = |c: char| match from.iter().position(|&known| known == c).filter(|_| !is_hole(c)) {
        Some(_) if options.has("-d") => None,
        Some(at) => to.get(at).or(to.last()).copied().or(Some(c)),
        None => Some(c),
    };
    call.stdin.chars().filter_map(map).collect()
}

fn recode(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, "-w -o -c -l --wrap");
    let input = call.input(shell, options.operands.get(..1).unwrap_or_default());
    let input = input + &derived(call.stdin).repeat(usize::from(call.name == "uuencode"));
    let output = match call.name {
        "base64" if options.has("-d -D --decode") => transformed(&input, from_base64),
        "xxd" if options.has("-r") => transformed(&input, from_hex),
        _ if is_known(&input) && call.name == "base64" => STANDARD_NO_PAD.encode(input) + "\n",
        _ => transformed(&input, |_| None),
    };
    deliver(shell, options.value("-o"), output)
}

pub fn from_base64(text: &str) -> Option<String> {
    let bytes = STANDARD_NO_PAD.decode(text.replace(['\n', ' ', '='], "")).ok()?;
    String::from_utf8(bytes).ok().map(|text| literal(&text))
}

pub fn from_hex(text: &str) -> Option<String> {
    let bytes = hex::decode(text.replace(['\n', ' '], "")).ok()?;
    String::from_utf8(bytes).ok().map(|text| literal(&text))
}
