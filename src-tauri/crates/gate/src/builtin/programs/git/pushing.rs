//! What a push takes with it.

use super::setting;
use crate::builtin::options::Options;
use crate::builtin::paths::{is_remote_path, is_within};
use crate::builtin::rules::Effect;
use crate::builtin::secrets::is_secrets_file;
use crate::builtin::shell::Shell;

pub(super) fn add(shell: &mut Shell, options: &Options) {
    let all =
        options.has("-A --all").then_some(crate::WORKSPACE).filter(|_| options.operands.is_empty());
    let paths: Vec<_> =
        options.operands.iter().copied().chain(all).map(|path| shell.resolve(path)).collect();
    shell.git_trail.added.extend(paths.into_iter().map(|path| (path, options.has("-f --force"))));
}

/// With `-a` it takes the tracked files that the command has written.
pub(super) fn commit(shell: &mut Shell, args: &[String]) {
    if Options::parse(args, "-m -F").has("-a --all") {
        let tracked: Vec<_> = shell
            .files_given_secrets()
            .filter(|path| shell.is_persons(path) && !is_secrets_file(path))
            .cloned()
            .collect();
        shell.git_trail.added.extend(tracked.into_iter().map(|path| (path, false)));
    }
}

pub(super) fn push(shell: &mut Shell, options: &Options) {
    let remote = options.operands.first().unwrap_or(&"origin");
    let preset = |key| setting(shell, &format!("remote.{remote}.{key}")).unwrap_or_default();
    if preset("mirror") == "true" || preset("push").starts_with(['+', ':']) {
        shell.note(Effect::ForcePush);
    }
    let added = setting(shell, &format!("remote.{remote}.url"));
    if is_remote_path(added.as_deref().filter(|_| *remote != "origin").unwrap_or(remote)) {
        shell.upload(".");
    }
    let mut secrets = committed_by_the_agent(shell);
    secrets.retain(|path| is_secrets_file(path));
    let is_added = |path: &&String| {
        !is_secrets_file(path) && shell.git_trail.added.iter().any(|it| is_within(path, &it.0))
    };
    secrets.extend(shell.files_given_secrets().filter(is_added).cloned());
    if !secrets.is_empty() && !options.has("-n") {
        shell.note_on(Effect::PushSecrets, &secrets);
    }
}

/// In this command, or in an earlier step.
fn committed_by_the_agent(shell: &Shell) -> Vec<String> {
    let added = &shell.git_trail.added;
    let mut files: Vec<_> = added.iter().map(|(path, _)| path.clone()).collect();
    if let Some(git) = shell.git() {
        let is_added = |path: &String, is_ignored: bool| {
            added.iter().any(|(it, forced)| is_within(path, it) && (*forced || !is_ignored))
        };
        files.extend(git.absolute(&git.untracked).filter(|path| is_added(path, false)));
        files.extend(git.absolute(&git.ignored).filter(|path| is_added(path, true)));
        files.extend(git.own_commits.iter().flat_map(|commit| git.absolute(commit)));
    }
    files.sort();
    files.dedup();
    files
}
