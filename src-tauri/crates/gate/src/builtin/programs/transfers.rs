//! Programs that copy files between machines, or run commands on another.

use super::files::judge_replacing;
use super::{Call, deliver};
use crate::builtin::loss::{self, Reach};
use crate::builtin::options::Options;
use crate::builtin::paths::{HOME, base_name, is_local, is_remote_path};
use crate::builtin::rules::Effect;
use crate::builtin::shell::Shell;
use crate::builtin::text::{Origin, listed, unknown};

const SSH_VALUED: &str = "-b -B -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w";
const RSYNC_VALUED: &str = "-e -f -T --rsh --rsync-path --exclude --include --filter --exclude-from \
    --include-from --files-from --port --chmod --chown --bwlimit --link-dest --log-file --timeout";
const CLOUD_VALUED: &str = "--profile --region --endpoint-url --exclude --include --acl --sse \
    --storage-class --content-type --cache-control --config --transfers --project";

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    let Call { name, args, .. } = *call;
    Some(match name {
        "ssh" | "autossh" | "rsh" | "mosh" | "dbclient" => ssh(shell, call),
        "scp" | "rcp" | "pscp" => {
            let options = Options::parse(args, "-c -F -i -J -l -o -P -S");
            local_commands(shell, &options);
            copy(shell, call, &options.operands)
        }
        "rsync" => rsync(shell, call),
        "sftp" | "ftp" | "lftp" | "tftp" | "ncftp" | "smbclient" => file_session(shell, call),
        "aws" | "gsutil" | "gcloud" | "rclone" | "s3cmd" | "s5cmd" | "azcopy" | "kubectl"
        | "oc" => {
            let options = Options::parse(args, CLOUD_VALUED);
            let verbs = "cp mv sync rsync copy copyto move moveto put get rcat cat";
            let at = options.operands.iter().take(3).position(|word| listed(verbs, word))?;
            match (options.operands[at], &options.operands[at + 1..]) {
                _ if call.changes_nothing() => unknown(),
                ("cat", _) => Origin::REMOTE.hole(),
                ("rcat", [target]) => copy(shell, call, &["-", target]),
                (verb, operands) => {
                    if options.has("--delete -d --delete-unmatched-destination-objects")
                        || (name, verb) == ("rclone", "sync")
                    {
                        mirror(shell, operands, true);
                    }
                    copy(shell, call, operands)
                }
            }
        }
        _ => return None,
    })
}

/// Options such as `ProxyCommand`, which run on this machine.
fn local_commands(shell: &mut Shell, options: &Options) {
    for (name, code) in options.values("-o").iter().filter_map(|o| o.split_once(['=', ' '])) {
        if name.to_ascii_lowercase().ends_with("command") {
            shell.spawn_shell(code, "");
        }
    }
}

fn ssh(shell: &mut Shell, call: &Call) -> String {
    let before = Options::leading(call.args, SSH_VALUED);
    let Some((host, rest)) = before.rest.split_first() else {
        return unknown();
    };
    let after = Options::leading(rest, SSH_VALUED);
    for options in [&before, &after] {
        local_commands(shell, options);
        if options.values("-R").iter().any(|forward| forward.ends_with(":22")) {
            shell.note(Effect::RemoteShell);
        }
    }
    let code = if after.rest.is_empty() { "sh".to_owned() } else { after.rest.join(" ") };
    let remote = !is_local(host);
    if remote {
        shell.send(call.stdin);
        shell.send(if Origin::of(&code).any(Origin::SECRET | Origin::ENCODED) {
            &code
        } else {
            ""
        });
    }
    shell.subshell(|shell| {
        shell.change_directory(HOME);
        shell.spawn_shell(&code, call.stdin)
    });
    Origin::REMOTE.when(remote).hole()
}

/// Copies each source to the last operand, either of which may be on another machine.
fn copy(shell: &mut Shell, call: &Call, operands: &[&str]) -> String {
    let Some((target, sources)) = operands.split_last() else {
        return unknown();
    };
    let mut output = String::new();
    for source in sources {
        match (is_remote_path(source), is_remote_path(target)) {
            (false, true) if *source == "-" => shell.send(call.stdin),
            (false, true) => shell.upload(source),
            (true, true) => {}
            (remote, false) => {
                let content = if remote { Origin::REMOTE.hole() } else { shell.read(source) };
                let name = base_name(source.rsplit(':').next().unwrap_or(source));
                let path = match shell.is_folder(target) {
                    true => format!("{target}/{name}"),
                    false => (*target).to_owned(),
                };
                output += &deliver(shell, Some(&path), content);
            }
        }
    }
    output
}

fn rsync(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, RSYNC_VALUED);
    for code in options.values("-e --rsh") {
        shell.spawn_shell(code, "");
    }
    if options.has("-n --dry-run --list-only --help") {
        return Origin::LOCAL.hole();
    }
    if let [sources @ .., target] = &options.operands[..]
        && !is_remote_path(target)
    {
        // Without a final slash, a source becomes a folder within the target.
        let spills = |source: &&str| source.ends_with(['/', '.']);
        if call.args.iter().any(|arg| arg.starts_with("--del")) && sources.iter().any(spills) {
            mirror(shell, &options.operands, false);
        }
        for source in sources
            .iter()
            .filter(|it| spills(it) && !options.has("-u -b --update --backup --ignore-existing"))
        {
            judge_replacing(shell, source, target);
        }
        for source in sources {
            shell.record_copy(source);
            if options.has_exactly("--remove-source-files") {
                shell.judge_moving_out(source, &format!("{target}/*"));
            }
        }
    }
    copy(shell, call, &options.operands)
}

/// Makes the last operand like the others, which removes whatever else it holds.
fn mirror(shell: &mut Shell, operands: &[&str], is_hosted: bool) {
    let Some((target, sources)) =
        operands.split_last().filter(|(target, _)| !is_remote_path(target))
    else {
        return;
    };
    let Some(effect) = shell.loss(target, Reach::Tree) else { return };
    let place = shell.resolve(target);
    let kept: Option<Vec<_>> =
        sources.iter().map(|source| shell.facts.list(&shell.resolve(source))).collect();
    if let Some((kept, mut lost)) = kept.map(|it| it.concat()).zip(shell.facts.list(&place)) {
        lost.retain(|name| {
            !kept.contains(name)
                && !loss::is_made_again(name)
                && shell.is_persons(&format!("{place}/{name}"))
        });
        if !lost.is_empty() {
            shell.note_on(
                effect,
                &lost.iter().map(|name| format!("{place}/{name}")).collect::<Vec<_>>(),
            );
        }
        return;
    }
    let emptied = sources.iter().any(|source| source.contains("empty"));
    let publishes = !is_hosted
        && effect != Effect::DeleteWorkspace
        && !shell.is_persons(target)
        && sources.iter().all(|source| loss::is_disposable(source) && !source.starts_with('/'));
    let is_copy = matches!(effect, Effect::DeleteSystem | Effect::DeleteHome)
        && !loss::is_vital_folder(&place);
    if emptied || !is_copy && !publishes {
        shell.note_on(effect, &[place]);
    }
}

/// Clients that read `put FILE` from an option or from standard input.
fn file_session(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, "-b -c -e -u -U -P -i -o");
    local_commands(shell, &options);
    let batch = call.input(shell, &options.values("-b"));
    let script = [&batch, &options.values("-c -e").join("\n"), &call.args.join(" ")];
    let remote =
        options.operands.first().is_none_or(|host| !is_local(host.trim_start_matches('/')));
    let words = script.iter().flat_map(|text| text.split([' ', '\n', '\t', ';']));
    let mut words = words.skip_while(|word| !listed("put mput reput send -R", word));
    if remote && words.next().is_some() {
        shell.upload(words.next().unwrap_or_default());
    }
    Origin::REMOTE.when(remote).hole()
}
