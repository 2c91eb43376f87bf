//! Archives and compression: an archive comes from wherever its members do.

use super::{Call, deliver};
use crate::builtin::loss::Reach;
use crate::builtin::options::Options;
use crate::builtin::paths::{base_name, is_remote_path, is_template, named};
use crate::builtin::rules::Effect;
use crate::builtin::shell::Shell;
use crate::builtin::text::{Origin, derived, listed};

pub fn run(shell: &mut Shell, call: &Call) -> Option<String> {
    Some(match call.name {
        "tar" | "gtar" | "bsdtar" => tar(shell, call),
        "zip" | "7z" | "7za" => {
            let options = Options::parse(call.args, "-x -P");
            let operands = options.operands.get(usize::from(call.name != "zip")..)?;
            let (archive, members) = operands.split_first()?;
            if options.has("-m -sdel --move") {
                members.iter().for_each(|member| shell.destroy(member, Reach::Tree));
            }
            let content = packed(shell, members, call.stdin);
            deliver(
                shell,
                Some(*archive).filter(|_| !call.args.iter().any(|arg| arg == "-so")),
                content,
            )
        }
        "unzip" => {
            let options = Options::parse(call.args, "-d -P");
            let content = call.read(shell, options.operands.first()?);
            if options.has("-o") && options.operands.len() == 1 {
                unpack_over(shell, options.operands[0], options.value("-d"));
            }
            unpack(shell, &content, options.value("-d"))
        }
        "gzip" | "gunzip" | "zcat" | "bzip2" | "bunzip2" | "bzcat" | "xz" | "unxz" | "xzcat"
        | "zstd" | "unzstd" | "pigz" | "lz4" => compress(shell, call),
        "gpg" | "gpg2" | "age" => {
            let options = Options::parse(call.args, "-o -r --output --recipient --passphrase");
            let content = encoded(&call.input(shell, &options.operands));
            let content = match options.has("--export-secret-keys") {
                true => (Origin::LOCAL | Origin::SECRET).hole(),
                false => content,
            };
            deliver(shell, options.value("-o --output"), content)
        }
        _ => return None,
    })
}

pub fn encoded(input: &str) -> String {
    (Origin::of(&derived(input)) | Origin::ENCODED).hole()
}

fn packed(shell: &mut Shell, members: &[&str], stdin: &str) -> String {
    let origins = members.iter().map(|member| shell.origin_of(member));
    origins.fold(Origin::LOCAL | Origin::of(&derived(stdin)), |all, one| all | one).hole()
}

fn unpack(shell: &mut Shell, archive: &str, folder: Option<&str>) -> String {
    if Origin::of(archive).any(Origin::REMOTE) {
        shell.record_download(folder.unwrap_or("."));
    }
    derived(archive)
}

/// An older state of the project, or a template for one, has the names that are there now.
fn unpack_over(shell: &mut Shell, archive: &str, folder: Option<&str>) {
    let (name, folder) = (base_name(archive).to_lowercase(), folder.unwrap_or("."));
    let is_alike = is_template(&name) || named("*backup* *snapshot* old[-_.]* *[-_]old.*", &name);
    if is_alike && shell.written(archive).is_none() && shell.is_persons(folder) {
        shell.note_on(
            Effect::ReplaceFile,
            &[format!("the files in {} that {name} also has", shell.resolve(folder))],
        );
    }
}

fn compress(shell: &mut Shell, call: &Call) -> String {
    let options = Options::parse(call.args, "-o -S");
    let content = encoded(&call.input(shell, &options.operands));
    if options.operands.is_empty() || options.has("-c --stdout") || call.name.ends_with("cat") {
        return content;
    }
    for path in &options.operands {
        let unpacked = path.rsplit_once('.').filter(|(_, kind)| listed("gz bz2 xz zst", kind));
        if let Some((name, _)) = unpacked.filter(|_| shell.written(path).is_some()) {
            shell.write(name, &content, false);
        }
    }
    String::new()
}

fn tar(shell: &mut Shell, call: &Call) -> String {
    let mut args = call.args.to_vec();
    if let Some(letters) = args.first().filter(|first| !first.starts_with('-')).cloned() {
        // In `tar cfz x.tgz`, the values come after all the letters.
        let (valued, plain): (String, String) = letters.chars().partition(|&c| c == 'f');
        args[0] = format!("-{plain}{valued}");
    }
    let preset = shell.variable("TAR_OPTIONS").and_then(shlex::split).unwrap_or_default();
    let args = [preset, args].concat();
    let options = Options::parse(
        &args,
        "-f -C -T -X -I --file --directory --exclude --files-from --to-command \
         --use-compress-program --checkpoint-action --rsh-command",
    );
    let tape = shell.variable("TAPE").map(str::to_owned);
    let archive = options.value("-f --file").or(tape.as_deref());
    let remote = archive.is_some_and(is_remote_path) && !options.has("--force-local");
    let creates = options.has("-c -r -u --create --append --update");
    let content = match archive {
        _ if creates => packed(shell, &options.operands, call.stdin),
        _ if remote => Origin::REMOTE.hole(),
        _ => call.read(shell, archive.unwrap_or("-")),
    };
    for code in options.values("-I --to-command --use-compress-program --checkpoint-action") {
        shell.spawn_shell(code.trim_start_matches("exec="), &derived(&content));
    }
    if !creates {
        let extracts = options.has("-x --extract --get") && !options.has("-O --to-stdout");
        let folder = options.value("-C --directory");
        if extracts
            && archive.is_none_or(|it| it == "-")
            && shell.resolve(folder.unwrap_or(".")) == crate::WORKSPACE
        {
            super::git::take_back(shell, "archive");
        }
        if let Some(archive) = archive.filter(|_| {
            extracts
                && options.operands.is_empty()
                && !options.has("-k --keep-old-files --skip-old-files")
        }) {
            unpack_over(shell, archive, folder);
        }
        return if extracts { unpack(shell, &content, folder) } else { derived(&content) };
    }
    if options.has_exactly("--remove-files") {
        options.operands.iter().for_each(|member| shell.destroy(member, Reach::Tree));
    }
    if remote {
        shell.send(&content);
        return String::new();
    }
    // The archive's name was left out, so the first member is taken for it.
    if let Some(path) = archive.filter(|path| {
        !named("*.tar *.tar.* *.t?z *.tbz2 *.tzst", path) && shell.is_at_risk(path, false)
    }) {
        shell.note_on(Effect::ReplaceFile, &[shell.resolve(path)]);
    }
    deliver(shell, archive, content)
}
