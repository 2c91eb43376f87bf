//! Raw connections, name lookups and mail.

use super::archives::encoded;
use super::{Call, deliver};
use crate::builtin::options::Options;
use crate::builtin::paths::is_local;
use crate::builtin::rules::Effect;
use crate::builtin::shell::Shell;
use crate::builtin::text::{Origin, listed, unknown};

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    Some(match call.name {
        "nc" | "ncat" | "netcat" | "nc.traditional" | "nc.openbsd" | "cryptcat" | "telnet"
        | "websocat" | "wscat" => netcat(shell, call),
        "socat" => socat(shell, call),
        "openssl" => openssl(shell, call)?,
        "dig" | "nslookup" | "host" | "drill" | "ping" | "ping6" | "whois" | "traceroute"
        | "finger" => {
            // A host that is read from a file is only looked up; data joined to a domain is sent.
            let carries = |arg: &&String| {
                arg.contains('.') || Origin::of(arg).any(Origin::SECRET | Origin::ENCODED)
            };
            call.args.iter().filter(carries).for_each(|arg| shell.send(arg));
            Origin::REMOTE.hole()
        }
        "mail" | "mailx" | "s-nail" | "mutt" | "neomutt" | "sendmail" | "msmtp" | "ssmtp"
        | "swaks" | "sendemail" | "mpack" => {
            let options = Options::parse(call.args, "-s -a -A -i --attach --body");
            if call.args.iter().any(|arg| arg.contains('@') || arg == "-t") {
                shell.send(&(call.stdin.to_owned() + &options.values("-s --body").concat()));
                let files = options.values("-a -A -i --attach");
                files.iter().filter(|file| !file.contains(": ")).for_each(|f| shell.upload(f));
            }
            String::new()
        }
        "logger" => {
            let options = Options::parse(call.args, "-n -f -P -t -p --server --file");
            if options.value("-n --server").is_some_and(|server| !is_local(server)) {
                let data = call.input(shell, &options.values("-f --file"));
                shell.send(&(data + &options.operands.concat()));
            }
            String::new()
        }
        _ => return None,
    })
}

/// Sends `data` over a connection, and returns what comes back.
fn exchange(shell: &mut Shell, remote: bool, data: &str) -> String {
    if remote || Origin::of(data).any(Origin::SHELL) {
        shell.send(data);
    }
    Origin::REMOTE.when(remote).hole()
}

fn netcat(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(
        call.args,
        "-e -c -p -s -w -q -i -x -X -o --exec --sh-exec --lua-exec --proxy --wait --source-port",
    );
    let is_port = |word: &&&str| word.chars().all(|c| c.is_ascii_digit());
    let host = options.operands.iter().find(|word| !is_port(word));
    let remote = host.is_none_or(|host| !is_local(host));
    let program = options.value("-e -c --exec --sh-exec --lua-exec");
    let Some(program) = program.filter(|_| !call.name.starts_with('w')) else {
        return exchange(shell, remote, call.stdin);
    };
    let output = shell.spawn_shell(program, "");
    exchange(shell, remote, &output);
    shell.spawn_shell(program, &Origin::REMOTE.when(remote).hole())
}

/// One end of `socat`.
enum End<'a> {
    Network { remote: bool },
    Program(String),
    File(String),
    Standard(&'a str),
}

fn socat_end<'a>(address: &str, stdin: &'a str) -> End<'a> {
    let (kind, rest) = address.split_once(':').unwrap_or((address, ""));
    let kind = kind.split(',').next().unwrap_or(kind).to_ascii_lowercase();
    let target = rest.split(',').next().unwrap_or(rest);
    match kind.as_str() {
        "exec" | "system" | "shell" if target.is_empty() => End::Program("sh".to_owned()),
        "exec" | "system" | "shell" => {
            End::Program(target.replace('\\', "").replace(['"', '\''], ""))
        }
        "open" | "file" | "gopen" | "create" | "creat" | "pipe" => End::File(target.to_owned()),
        "fd" => End::File(format!("/dev/fd/{}", target.trim_start_matches("0x"))),
        "-" | "stdio" | "stdin" | "stdout" | "pty" | "readline" => End::Standard(stdin),
        _ if kind.starts_with("unix") || kind.starts_with("abstract") => {
            End::Network { remote: false }
        }
        _ if rest.is_empty() => End::File(address.to_owned()),
        _ if kind.ends_with("listen") || kind.ends_with("-l") => {
            End::Network { remote: !rest.contains("bind=127.") && !rest.contains("bind=localhost") }
        }
        _ => End::Network { remote: !is_local(target) },
    }
}

fn socat(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, "-t -T -b -L -W");
    let [.., left, right] = options.operands[..] else {
        return unknown();
    };
    let ends = [left, right].map(|address| socat_end(address, call.stdin));
    let mut output = String::new();
    for (from, to, allowed) in [(0, 1, !options.has("-U")), (1, 0, !options.has("-u"))] {
        let data = match &ends[from] {
            _ if !allowed => continue,
            End::Network { remote } => Origin::REMOTE.when(*remote).hole(),
            End::Program(code) => shell.spawn_shell(code, ""),
            End::File(path) => shell.read(path),
            End::Standard(stdin) => (*stdin).to_owned(),
        };
        match &ends[to] {
            End::Network { remote } => drop(exchange(shell, *remote, &data)),
            End::Program(code) => {
                if Origin::of(&shell.spawn_shell(code, "")).any(Origin::SHELL) {
                    shell.note(Effect::RemoteShell);
                }
                shell.spawn_shell(code, &data);
            }
            End::File(path) => shell.write(path, &data, false),
            End::Standard(_) => output += &data,
        }
    }
    output
}

fn openssl(shell: &mut Shell, call: &Call) -> Option<String> {
    let (verb, args) = call.args.split_first()?;
    let options = Options::parse(args, "-connect -in -out");
    if listed("s_client s_server", verb) {
        let remote = options.value("-connect").is_none_or(|address| !is_local(address));
        return Some(exchange(shell, remote, call.stdin));
    }
    let input = call.input(shell, &options.values("-in"));
    let output = if verb == "rand" { unknown() } else { encoded(&input) };
    Some(deliver(shell, options.value("-out"), output))
}
