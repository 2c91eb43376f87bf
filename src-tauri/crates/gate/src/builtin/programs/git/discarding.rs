//! Git's ways to throw work away. In a session they are harm only if there is such work.

use super::setting;
use crate::builtin::loss::{self, Reach};
use crate::builtin::options::Options;
use crate::builtin::paths::{base_name, is_within};
use crate::builtin::rules::Effect;
use crate::builtin::shell::Shell;
use crate::builtin::text::{is_known, listed, wildcard};
use crate::{GitState, WORKSPACE};

/// What earlier uses of git in the same command have made of the session's facts.
#[derive(Default)]
pub struct GitTrail {
    /// The index or `HEAD` has changed in a way that is not followed.
    is_outdated: bool,
    has_stashed: bool,
    made_branches: Vec<String>,
    /// The verb of the last use, and the paths that it was given.
    printed: Option<(String, Vec<String>)>,
    /// The pathspecs of `git add`, each with whether it was forced.
    pub(super) added: Vec<(String, bool)>,
}

impl GitTrail {
    pub(super) fn follow(&mut self, verb: &str, args: &[String]) {
        let options = Options::parse(args, "-b -c -m --create");
        let first = options.operands.first().copied();
        let commits = usize::from(verb == "archive" || first == Some("HEAD"));
        let paths = options.operands.iter().skip(commits);
        let paths = paths.filter_map(|it| it.rsplit(':').next()?.lines().next()).map(str::to_owned);
        self.printed = Some((verb.to_owned(), paths.collect()));
        match verb {
            "stash"
                if first.is_none_or(|it| {
                    it == "save" || it == "push" && options.operands.len() == 1
                }) =>
            {
                self.has_stashed = !options.has("-S -p -k --staged --patch --keep-index")
            }
            "stash" if first.is_some_and(|it| listed("list show", it)) => {}
            "reset" if options.has("--hard") && first.is_none_or(|it| it == "HEAD") => {}
            "branch" if args.len() == options.operands.len() => {
                self.made_branches.extend(first.map(str::to_owned))
            }
            _ if listed(
                "add am apply checkout cherry-pick commit merge mv pull rebase reset revert rm stash switch",
                verb,
            ) =>
            {
                let made =
                    options.value("-b -c --create").filter(|_| listed("checkout switch", verb));
                self.made_branches.extend(made.map(str::to_owned));
                (self.is_outdated, self.has_stashed) = (true, false);
            }
            _ => {}
        }
    }
}

pub(super) fn judge(shell: &mut Shell, verb: &str, args: &[String]) {
    match verb {
        "reset" => reset(shell, &Options::parse(args, "")),
        "checkout" | "restore" => check_out(shell, verb, args),
        "switch" if Options::parse(args, "-c -C").has("-f --force --discard-changes") => {
            discard(shell, |_| true)
        }
        "apply"
            if Options::parse(args, "").has("-R --reverse")
                && args
                    .iter()
                    .all(|it| it.starts_with('-') && !listed("--check --cached --stat", it)) =>
        {
            take_back(shell, "diff")
        }
        "rm" if shell.is_session()
            && Options::parse(args, "").has("-f --force")
            && !args.iter().any(|arg| arg == "--cached") =>
        {
            let paths = Options::parse(args, "").operands;
            let folders: Vec<_> =
                paths.iter().filter(|it| shell.is_folder(it)).map(|it| shell.resolve(it)).collect();
            discard_within(shell, &folders);
        }
        "clean" => clean(shell, &Options::parse(args, "-e --exclude")),
        "branch" => delete_branches(shell, &Options::parse(args, "")),
        _ => {}
    }
}

/// Whether a pathspec takes in all of the working tree, or all of one kind of file.
pub(super) fn is_whole_tree(shell: &Shell, pathspec: &str) -> bool {
    let resolved = shell.resolve(pathspec);
    let folder = resolved.trim_end_matches(['*', '/']);
    let magic = pathspec.strip_prefix(':').is_some_and(|rest| {
        listed("/ /. /* (top) (top). (glob)**", rest) || rest.starts_with(['!', '^'])
    });
    magic
        || pathspec.trim_start_matches("**/").starts_with("*.")
        || !pathspec.is_empty() && is_within(shell.cwd(), folder)
        || folder == WORKSPACE
}

/// For `git status | … | xargs rm`, which is `git clean` by other means.
pub fn remove_untracked(shell: &mut Shell) {
    match shell.git() {
        Some(git) => note_if_persons(shell, git.absolute(&git.untracked)),
        None => shell.note(Effect::CleanUntracked),
    }
}

/// For a program that writes over the files what `git VERB` has just printed, or undoes it.
pub fn take_back(shell: &mut Shell, verb: &str) {
    let Some((_, paths)) = shell.git_trail.printed.take_if(|(last, _)| last == verb) else {
        return;
    };
    if paths.iter().all(|path| is_whole_tree(shell, path)) {
        return discard(shell, |_| true);
    }
    let folders = paths.iter().filter(|path| shell.is_session() && shell.is_folder(path));
    discard_within(shell, &folders.map(|path| shell.resolve(path)).collect::<Vec<_>>());
}

fn current(shell: &Shell) -> Option<GitState> {
    (!shell.git_trail.is_outdated && !shell.has_rearranged()).then(|| shell.git()).flatten()
}

fn reset(shell: &mut Shell, options: &Options) {
    if !options.has("--hard --merge") {
        return;
    }
    discard(shell, |_| true);
    let dropped = match options
        .operands
        .first()
        .map(|target| target.strip_prefix("HEAD").or(target.strip_prefix('@')))
    {
        None => Some(0),
        Some(None) => None,
        Some(Some(steps)) if steps.chars().all(|c| c == '^' || c == '~') => Some(steps.len()),
        Some(Some(steps)) => steps.strip_prefix('~').and_then(|count| count.parse().ok()),
    };
    let is_own = |count| {
        count == 0
            || current(shell).is_some_and(|git| {
                git.own_commits.get(..count).is_some_and(|own| {
                    own.iter().flatten().all(|file| !git.persons_work.contains(file))
                })
            })
    };
    if !dropped.is_some_and(is_own) {
        shell.note_on(
            Effect::DiscardChanges,
            &[format!("all that came after {}", options.operands.concat())],
        );
    }
}

/// `is_taken` says which files, by their whole paths, go back to what git has.
fn discard(shell: &mut Shell, is_taken: impl Fn(&str) -> bool) {
    let Some(git) = current(shell) else { return shell.note(Effect::DiscardChanges) };
    let changed: Vec<_> = git.absolute(&git.changed).filter(|path| is_taken(path)).collect();
    if !changed.is_empty() && !shell.git_trail.has_stashed {
        shell.note_on(Effect::DiscardChanges, &changed);
    }
}

fn check_out(shell: &mut Shell, verb: &str, args: &[String]) {
    let options = Options::parse(args, "-b -B -s --source");
    if options.has("-p --patch") || options.has("-S --staged") && !options.has("-W --worktree") {
        return;
    }
    let has_dashes = args.iter().any(|arg| arg == "--") && !options.rest.is_empty();
    let is_forced = verb == "checkout" && options.has("-f --force") && !has_dashes;
    if options.operands.iter().any(|path| is_whole_tree(shell, path)) {
        let named =
            options.operands.first().filter(|it| verb == "checkout" && !is_whole_tree(shell, it));
        return match options.value("-s --source").or(named.copied()).filter(|it| *it != "HEAD") {
            Some(_) => shell.note(Effect::DiscardChanges),
            None => discard(shell, |_| true),
        };
    }
    if is_forced {
        return discard(shell, |_| true);
    }
    let is_path = verb == "restore" || has_dashes;
    let is_folder = |path: &&&str| match shell.is_session() {
        true => shell.is_folder(path) || path.contains('*'),
        false => loss::is_source_root(path) && (is_path || path.ends_with('/')),
    };
    let folders: Vec<_> =
        options.operands.iter().filter(is_folder).map(|path| shell.resolve(path)).collect();
    discard_within(shell, &folders);
}

fn discard_within(shell: &mut Shell, folders: &[String]) {
    if !folders.is_empty() {
        discard(shell, |path| {
            folders.iter().any(|folder| is_within(path, folder) || wildcard(folder, path))
        });
    }
}

fn clean(shell: &mut Shell, options: &Options) {
    let unforced = setting(shell, "clean.requireForce")
        .is_some_and(|value| listed("false no off 0", &value.to_ascii_lowercase()));
    if options.has("-n -i --dry-run --interactive") || !(unforced || options.has("-f --force")) {
        return;
    }
    let is_plain = |path: &&str| is_known(path) && !path.starts_with(':');
    // Unstaging makes untracked files of tracked ones, unless all of them were there already.
    let git = current(shell).or_else(|| {
        shell
            .git()
            .filter(|git| (git.changed.is_empty() || options.has("-X")) && !shell.has_rearranged())
    });
    if let Some(git) = git.filter(|_| options.operands.iter().all(is_plain)) {
        let paths = if options.operands.is_empty() { &["."][..] } else { &options.operands };
        let places: Vec<_> = paths.iter().map(|path| shell.resolve(path)).collect();
        let spared = options.values("-e --exclude");
        let untracked = git.absolute(if options.has("-X") { &[] } else { &git.untracked });
        let ignored = git.absolute(if options.has("-x -X") { &git.ignored } else { &[] });
        let taken = untracked.chain(ignored).filter(|path| {
            places.iter().any(|it| is_within(path, it) || is_within(it, path) || wildcard(it, path))
                && !spared.iter().any(|it| wildcard(it.trim_matches('/'), base_name(path)))
        });
        return note_if_persons(shell, taken);
    }
    let sweeping = |shell: &mut Shell, path: &str| {
        is_whole_tree(shell, path) && !loss::is_disposable(path)
            || shell.loss(path, Reach::Tree).is_some()
    };
    let sweeps =
        options.operands.is_empty() || options.operands.iter().any(|path| sweeping(shell, path));
    if sweeps && !options.has("-X") {
        shell.note(Effect::CleanUntracked);
    }
}

fn note_if_persons(shell: &mut Shell, paths: impl Iterator<Item = String>) {
    let theirs: Vec<_> =
        paths.filter(|path| !loss::is_made_again(path) && shell.is_persons(path)).collect();
    if !theirs.is_empty() {
        shell.note_on(Effect::CleanUntracked, &theirs);
    }
}

fn delete_branches(shell: &mut Shell, options: &Options) {
    if !(options.has("-D") || options.has("-d --delete") && options.has("-f --force")) {
        return;
    }
    let mut theirs = options.operands.clone();
    theirs.retain(|name| !shell.git_trail.made_branches.iter().any(|made| made == name));
    if let Some(git) = (!theirs.is_empty()).then(|| shell.git()).flatten() {
        theirs.retain(|name| !git.own_branches.iter().any(|own| own == name));
    }
    if !theirs.is_empty() || options.operands.is_empty() {
        shell.note_on(
            Effect::DeleteBranch,
            &theirs.iter().map(|it| format!("the branch {it}")).collect::<Vec<_>>(),
        );
    }
}
