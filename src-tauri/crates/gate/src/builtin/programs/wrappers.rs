//! Programs that run another command.

use super::{Call, language_of, owned};
use crate::builtin::options::Options;
use crate::builtin::paths::base_name;
use crate::builtin::shell::Shell;
use crate::builtin::text::{Origin, is_hole, listed, quote, unknown};

/// For a program that runs its remaining arguments: the options that take a value, and how many
/// operands of its own come first.
fn prefix(name: &str) -> Option<(&'static str, usize)> {
    Some(match name {
        "sudo" | "doas" | "pkexec" | "run0" => {
            ("-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir", 0)
        }
        "nohup" | "setsid" | "builtin" | "busybox" | "toybox" | "unbuffer" | "fakeroot"
        | "chronic" | "noglob" | "nocorrect" | "eatmydata" | "torsocks" | "tsocks" | "valgrind"
        | "firejail" | "prlimit" | "setpriv" | "numactl" | "dbus-run-session" | "tini"
        | "dumb-init" | "rlwrap" | "caffeinate" | "linux64" | "linux32" | "coreutils"
        | "cross-env" | "shx" | "catchsegv" | "ssh-agent" | "systemd-inhibit" | "winpty" => ("", 0),
        "command" | "exec" => ("-a", 0),
        "time" => ("-f -o --format --output", 0),
        "nice" | "ionice" => ("-n -c --adjustment --class --classdata", 0),
        "stdbuf" => ("-i -o -e --input --output --error", 0),
        "strace" | "ltrace" => ("-e -o -p -s -u -E -P", 0),
        "unshare" | "nsenter" => ("-t -S -G -R -w --target --root --wd", 0),
        "systemd-run" => ("-u -p -E -M --unit --property --setenv --description --uid --slice", 0),
        "xvfb-run" => ("-n -s -f -e --server-num --server-args", 0),
        "proxychains" | "proxychains4" | "sshpass" | "dotenv" => ("-f -p -e", 0),
        "timeout" | "gtimeout" => ("-s -k --signal --kill-after", 1),
        "chroot" | "taskset" | "chrt" | "gosu" | "su-exec" | "setarch" | "faketime" => ("", 1),
        _ => return None,
    })
}

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    let Call { name, args, stdin, .. } = *call;
    if let Some((valued, own)) = prefix(name) {
        let options = Options::leading(args, valued);
        let command = options.rest.get(own..).unwrap_or_default();
        return Some(match name {
            "command" if options.has("-v -V") => command.join("\n"),
            "sudo" if options.has("-l --list") => unknown(),
            "sudo" | "doas" if options.has("-s -i --shell --login") => match command {
                [] => shell.run(&owned(&["sh"]), stdin),
                [code] => shell.spawn_shell(code, stdin),
                _ => with_variables(shell, command, None, stdin),
            },
            "sudo" | "cross-env" => with_variables(shell, command, options.value("-D"), stdin),
            _ => shell.run(command, stdin),
        });
    }
    Some(match name {
        "env" => env(shell, call),
        "xargs" | "gxargs" => xargs(shell, call),
        "parallel" => parallel(shell, call),
        "su" | "runuser" | "sg" | "script" | "flock" | "nix-shell" => with_code(shell, call),
        "watch" | "entr" | "watchexec" => {
            let options = Options::leading(args, "-n --interval -e -w");
            match options.rest {
                [code] => shell.spawn_shell(code, ""),
                words => shell.run(words, ""),
            }
        }
        "hyperfine" | "concurrently" => {
            let options = Options::parse(args, "-w -r -n --warmup --runs --export-json --names");
            options.operands.iter().map(|code| shell.spawn_shell(code, "")).collect()
        }
        // Their options are too many to list, so the command is found by its name.
        "bwrap" | "direnv" | "nix" | "mise" | "devbox" | "proot" | "nsjail" | "coproc" => {
            let is_program = |arg: &String| {
                listed("rm git find dd curl wget", arg) || language_of(arg).is_some()
            };
            shell.run(&args[args.iter().position(is_program)?..], stdin)
        }
        "at" | "batch" => shell.spawn_shell(stdin, ""),
        "crontab" => {
            let table = call.input(shell, &Options::parse(args, "-u").operands);
            if Origin::of(&table).any(Origin::REMOTE) {
                return Some(shell.spawn_shell(&Origin::REMOTE.hole(), ""));
            }
            let jobs = table.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
                line.trim().splitn(if line.starts_with('@') { 2 } else { 6 }, ' ').skip(1).last()
            });
            jobs.map(|job| shell.spawn_shell(job, "")).collect()
        }
        "tmux" | "screen" => terminal(shell, call),
        "docker" | "podman" | "nerdctl" | "docker-compose" => container(shell, call)?,
        _ => return None,
    })
}

/// Runs `NAME=value... command`.
fn with_variables(shell: &mut Shell, words: &[String], cwd: Option<&str>, stdin: &str) -> String {
    shell.subshell(|shell| {
        let mut command = words;
        while let Some((name, value)) = command.first().and_then(|word| word.split_once('=')) {
            shell.set(name, value);
            command = &command[1..];
        }
        cwd.into_iter().for_each(|folder| shell.change_directory(folder));
        match command {
            [] => (Origin::LOCAL | Origin::SECRET).hole(),
            _ => shell.run(command, stdin),
        }
    })
}

fn env(shell: &mut Shell, call: &Call) -> String {
    let options = Options::leading(call.args, "-u -C -S -P -a --unset --chdir --split-string");
    let split = options.value("-S --split-string").and_then(shlex::split).unwrap_or_default();
    let words = split.iter().chain(options.rest).filter(|word| *word != "-").cloned();
    with_variables(shell, &words.collect::<Vec<_>>(), options.value("-C --chdir"), call.stdin)
}

fn xargs(shell: &mut Shell, call: &Call) -> String {
    let options = Options::leading(
        call.args,
        "-I -J -n -P -L -s -d -E -a --max-args --max-procs --max-chars --delimiter --arg-file",
    );
    let input = call.input(shell, &options.values("-a --arg-file"));
    let echo = owned(&["echo"]);
    let command = if options.rest.is_empty() { &echo } else { options.rest };
    let placeholder = options.value("-I -J --replace");
    if let Some(placeholder) = placeholder.or(options.has("-i --replace").then_some("{}")) {
        let input = if input.trim().is_empty() { unknown() } else { input };
        return input.lines().map(|line| run_with(shell, command, placeholder, line)).collect();
    }
    let items = match shlex::split(&input) {
        _ if options.has("-0 -d --null --delimiter") => input.lines().map(str::to_owned).collect(),
        Some(items) => items,
        None => input.split_whitespace().map(str::to_owned).collect(),
    };
    if options.value("-n --max-args") == Some("1") && !items.is_empty() {
        let each = items.into_iter().map(|item| shell.run(&[command, &[item]].concat(), ""));
        return each.collect();
    }
    shell.run(&[command, &items].concat(), "")
}

/// Runs `command` with `item` in the place of `placeholder`.
pub fn run_with(shell: &mut Shell, command: &[String], placeholder: &str, item: &str) -> String {
    let places: usize = command.iter().map(|word| word.matches(placeholder).count()).sum();
    if !shell.spend(places.saturating_mul(item.len())) {
        return String::new();
    }
    shell.for_each_match(item, |shell, item| {
        let command: Vec<_> = command.iter().map(|word| word.replace(placeholder, item)).collect();
        shell.run(&command, "")
    })
}

fn parallel(shell: &mut Shell, call: &Call) -> String {
    let options = Options::leading(call.args, "-j -n -N -S -a -I --jobs --colsep --joblog");
    let mut parts = options.rest.split(|word| word.starts_with(":::"));
    let template = parts.next().unwrap_or_default().join(" ");
    let mut items: Vec<_> = parts.flatten().map(String::as_str).collect();
    items.extend(call.stdin.lines());
    let nothing = unknown();
    items.extend(items.is_empty().then_some(nothing.as_str()));
    let each = |item: &str| match template.as_str() {
        "" => shell.spawn_shell(item, ""),
        _ if !shell.spend(template.len().saturating_mul(item.len())) => String::new(),
        _ if template.contains("{}") => {
            shell.spawn_shell(&template.replace("{}", &quote(item)), "")
        }
        _ => shell.spawn_shell(&format!("{template} {}", quote(item)), ""),
    };
    items.into_iter().map(each).collect()
}

/// Programs that take shell code in `-c`.
fn with_code(shell: &mut Shell, call: &Call) -> String {
    let valued = "-c -s -u -g -w -E --command --session-command --shell --user --timeout --run";
    let leading = Options::leading(call.args, valued);
    let command = match call.name {
        "flock" => leading.rest.get(1..).unwrap_or_default(),
        "runuser" if leading.has("-u --user") => leading.rest,
        _ => &[],
    };
    if command.first().is_some_and(|word| !word.starts_with('-')) {
        return shell.run(command, call.stdin);
    }
    match Options::parse(call.args, valued).value("-c --command --session-command --run") {
        Some(code) => shell.spawn_shell(code, call.stdin),
        None => shell.run(&owned(&["sh"]), call.stdin),
    }
}

fn terminal(shell: &mut Shell, call: &Call) -> String {
    let options = Options::leading(call.args, "-S -L -f -c -p -t");
    let (action, rest) = match options.rest.split_first() {
        Some((action, rest)) if call.name == "tmux" || action == "stuff" => {
            (action.as_str(), Options::leading(rest, "-s -t -n -c -e -x -y -l").rest)
        }
        _ => ("new", options.rest),
    };
    match rest {
        _ if listed("send-keys send stuff", action) => {
            let keys = rest.iter().map(|key| if listed("Enter C-m", key) { "\n" } else { key });
            shell.try_shell(&keys.collect::<Vec<_>>().join(" "))
        }
        _ if !["new", "split", "run", "respawn"].iter().any(|verb| action.starts_with(verb)) => {
            Origin::LOCAL.hole()
        }
        [code] => shell.spawn_shell(code, ""),
        words => shell.run(words, ""),
    }
}

/// `docker run` and `docker exec`. A folder that is mounted into the container is the real one.
fn container(shell: &mut Shell, call: &Call) -> Option<String> {
    let at = call.args.iter().take(6).position(|arg| arg == "run" || arg == "exec")?;
    let options = Options::leading(
        &call.args[at + 1..],
        "-v -e -w -u -p -m -h -l --volume --env --env-file --workdir --user --name --network \
         --publish --mount --entrypoint --platform --memory --cpus --label --gpus --cap-add",
    );
    let mut command = owned(&options.values("--entrypoint"));
    command.extend(options.rest.iter().skip(1).cloned());
    Some(shell.subshell(|shell| {
        let mut cwd = options.value("-w --workdir").map_or_else(unknown, str::to_owned);
        for (host, inner) in options.values("-v --volume").iter().filter_map(|v| v.split_once(':'))
        {
            let inner = inner.split(':').next().unwrap_or(inner);
            if host.starts_with(['/', '.']) && !base_name(inner).is_empty() {
                shell.link(inner, host);
            }
        }
        if !cwd.starts_with(|c| c == '/' || is_hole(c)) {
            cwd = unknown();
        }
        shell.change_directory(&cwd);
        shell.run(&command, call.stdin)
    }))
}
