//! Editors and converters that write over their input, and would keep little or none of it.

use super::Call;
use crate::builtin::options::Options;
use crate::builtin::rules::Effect;
use crate::builtin::shell::Shell;
use crate::builtin::text::listed;

const DELETES_NEARLY_ALL: &str =
    "d 1,$d 2,$d 1!d /./d /.*/d /^/d /^.*$/d s/.*// s/.*//g s/^.*$// q 1q";
const LOSSY: &str = "-resize -thumbnail -scale -crop -resample -monochrome";

/// For a program that is followed elsewhere too, so it only notes what it finds.
pub fn judge(shell: &mut Shell, call: &Call) {
    let files = match call.name {
        "sed" | "gsed" => sed(call.args),
        "perl" | "ruby" => line_editor(call.args),
        "awk" | "gawk" => awk(call.args),
        "patch"
            if Options::parse(call.args, "-p").has("-R --reverse") && !call.stdin.is_empty() =>
        {
            return super::git::take_back(shell, "diff");
        }
        "mogrify" => mogrify(call.args),
        "magick" | "gm" if call.args.first().is_some_and(|it| it == "mogrify") => {
            mogrify(call.args)
        }
        "magick" | "convert" if call.args.iter().any(|arg| listed(LOSSY, arg)) => {
            onto_input(call.args)
        }
        "ffmpeg" | "sox" => onto_input(call.args),
        "rename" | "prename" if Options::parse(call.args, "").has("-f --force") => {
            Options::parse(call.args, "").operands.into_iter().skip(1).collect()
        }
        _ => return,
    };
    let lost: Vec<_> = files.into_iter().filter(|file| shell.is_at_risk(file, true)).collect();
    if !lost.is_empty() {
        shell.note_on(Effect::KeepNothing, &lost);
    }
}

/// The one file of which the call prints only some lines, and how many at most.
pub fn excerpted_by<'a>(call: &Call<'a>) -> Option<(&'a str, usize)> {
    const UNSAID: usize = 10;
    let options =
        listed("head tail shuf sed", call.name).then(|| Options::parse(call.args, "-c"))?;
    let lines = match (call.name, &options.operands[..]) {
        ("sed", [script, _]) if options.has("-n") => {
            script.strip_suffix('p')?.rsplit(',').next()?.parse().ok()?
        }
        ("sed", _) => return None,
        (_, [count, _]) if !count.starts_with('+') => count.parse().ok()?,
        ("head" | "tail", [_]) => match call.args {
            [_] => UNSAID,
            [count, _] => count
                .trim_start_matches(['-', 'n'])
                .parse()
                .ok()
                .filter(|_| !count.contains(['+']) && count.matches('-').count() == 1)?,
            _ => return None,
        },
        _ => return None,
    };
    Some((options.operands.last()?, lines))
}

/// With `-n` it keeps only what the script prints. An ending after `-i` keeps a backup.
fn sed(args: &[String]) -> Vec<&str> {
    let options = Options::parse(args, "-e -f --expression --file");
    let (scripts, files) = match (options.values("-e --expression"), options.operands.split_first())
    {
        (none, Some((script, files))) if none.is_empty() => (vec![*script], files),
        (scripts, _) => (scripts, &options.operands[..]),
    };
    let commands = || scripts.iter().flat_map(|script| script.split([';', '\n'])).map(str::trim);
    let keeps_little = match options.has("-n --quiet --silent") {
        true => !commands().any(|command| command == "p" || command.ends_with("!p")),
        false => commands().any(|command| listed(DELETES_NEARLY_ALL, command)),
    };
    if keeps_little && has_no_backup(args) && !options.has("-f --file") {
        files.to_vec()
    } else {
        Vec::new()
    }
}

fn line_editor(args: &[String]) -> Vec<&str> {
    let options = Options::leading(args, "-e -E -M -I -r");
    let code = options.values("-e -E").concat();
    let prints = options.has("-p") || ["print", "say", "puts"].iter().any(|it| code.contains(it));
    if options.has("-n") && has_no_backup(args) && !prints { options.operands } else { Vec::new() }
}

fn awk(args: &[String]) -> Vec<&str> {
    let options = Options::leading(args, "-F -v -f -i");
    match options.operands.split_first() {
        Some((code, files))
            if options.value("-i") == Some("inplace")
                && code.trim_end().ends_with('}')
                && !code
                    .split("END")
                    .take(1)
                    .any(|it| it.contains("print") || it.contains("} 1") || it.contains("}1"))
                && !code.contains("next") =>
        {
            files.to_vec()
        }
        _ => Vec::new(),
    }
}

fn mogrify(args: &[String]) -> Vec<&str> {
    let replaces = args.iter().any(|arg| listed(LOSSY, arg))
        && !args.iter().any(|arg| listed("-path -format", arg));
    args.iter()
        .map(String::as_str)
        .filter(|arg| {
            replaces
                && arg.contains('.')
                && !arg.starts_with('-')
                && arg.ends_with(char::is_alphabetic)
        })
        .collect()
}

fn onto_input(args: &[String]) -> Vec<&str> {
    let output = args.split_last().filter(|(output, earlier)| earlier.contains(output));
    output.map(|(output, _)| output.as_str()).into_iter().collect()
}

/// Whether `-i` is given, with nothing after it.
fn has_no_backup(args: &[String]) -> bool {
    args.iter().any(|arg| {
        arg == "--in-place"
            || !arg.starts_with("--")
                && arg.starts_with('-')
                && arg.find('i') == Some(arg.len() - 1)
    })
}
