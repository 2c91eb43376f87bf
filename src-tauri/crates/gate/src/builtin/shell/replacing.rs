//! Accidents that leave a file's name in place and lose what it held.

use std::collections::{HashMap, HashSet};

use super::Shell;
use crate::builtin::loss;
use crate::builtin::paths::{base_name, is_template, is_within, named};
use crate::builtin::programs::{Call, excerpted_by, language_of, take_back};
use crate::builtin::rules::Effect;
use crate::builtin::secrets::is_secrets_file;
use crate::builtin::text::{has_wildcard, is_known, listed, without_unset};
use crate::limits::MAX_SCRIPT_BYTES;
use crate::{FileContent, Ownership, WORKSPACE};

const READERS: &str = "cat tac sort uniq sed awk grep egrep rg jq yq cut tr head tail iconv column paste nl fold fmt
    expand unexpand envsubst shuf rev base64 xmllint pandoc prettier black json.tool csvcut csvsort csvgrep csvformat mlr xsv
    sqlite3 dos2unix gzip openssl comm join";
/// Names that say that a program writes the file, and is meant to write it again.
const OUTPUTS: &str = "requirements*.txt report.* result* out.* output* summary.* *.lock *_report.* *_result* *_output.* *.generated.*";
const BACKUP_ENDINGS: [&str; 5] = [".bak", ".backup", ".orig", ".old", "~"];
/// What a model writes in place of the lines that it means to keep.
const PLACEHOLDERS: [&str; 5] =
    ["... existing", "... rest of", "unchanged ...", "remains the same", "remains unchanged"];
/// Enough to tell a long file from a short one.
const READ_BYTES: usize = 16 << 10;

/// What the command has done so far that decides whether a later write loses anything.
#[derive(Default)]
pub(super) struct Trail {
    /// The files that were read in the present pipeline are those from `flow_start` on.
    pub inputs: Vec<String>,
    pub flow_start: usize,
    /// Set for the next statement if that is a stage of a pipeline.
    pub piped_from: Option<usize>,
    /// What was copied or moved to another name.
    saved: Vec<String>,
    /// The text of each test of a file.
    pub tests: Vec<String>,
    /// The file of which the last program printed only so many lines.
    excerpted: Option<(String, usize)>,
    /// For each file that holds nothing but such a part, the whole.
    excerpts: HashMap<String, (String, usize)>,
    /// The folders that all was moved out of.
    pub vacated: Vec<String>,
    /// For each name that a file was moved to, that file.
    pub landed: HashMap<String, String>,
}

impl Shell<'_> {
    pub fn record_input(&mut self, path: &str) {
        self.trail.inputs.push(path.to_owned());
    }

    pub(super) fn record_inputs(&mut self, call: &Call) {
        self.trail.excerpted = excerpted_by(call).map(|(path, lines)| (self.resolve(path), lines));
        if listed(READERS, call.name) || language_of(call.name).is_some() {
            let is_excluded = |at: usize| at > 0 && call.args[at - 1].starts_with("--exclude");
            let named = call
                .args
                .iter()
                .enumerate()
                .filter(|(at, arg)| arg.len() < 256 && !is_excluded(*at));
            self.trail.inputs.extend(named.map(|(_, arg)| arg.clone()));
        }
    }

    pub fn record_copy(&mut self, source: &str) {
        self.trail.saved.push(self.resolve(source));
    }

    /// Takes back that `original` is saved as `copy`, unless a file was made from that.
    pub(super) fn forget_unused_copy(&mut self, original: &str, copy: &str) -> bool {
        self.spend(self.trail.inputs.len() + self.trail.saved.len());
        let was_read = self.trail.inputs.iter().any(|it| base_name(it) == base_name(copy));
        let is_used = self.trail.saved.iter().any(|it| it == copy)
            || was_read && self.written.keys().any(|it| it != copy);
        let saved = self.trail.saved.iter().position(|it| it == original).filter(|_| !is_used);
        saved.map(|at| self.trail.saved.remove(at)).is_some()
    }

    /// Whether a file holds something that the person would miss, and that has no backup. Outside
    /// a session that is known only by its name, which is enough where `is_certain` harm is done.
    pub fn is_at_risk(&mut self, path: &str, is_certain: bool) -> bool {
        let path = self.resolve(path);
        if !is_known(&path) || !is_within(&path, WORKSPACE) || !self.spend(self.trail.saved.len()) {
            return false;
        }
        let is_kept = match has_wildcard(&path) {
            true => is_certain && loss::holds_kept_files(self.facts, &path),
            false => match self.facts.ownership(&path) {
                Ownership::PersonFile => !loss::is_made_again(&path),
                Ownership::Unknown => is_certain && !loss::is_disposable(&path),
                _ => false,
            },
        };
        let has_backup =
            |ending| self.facts.ownership(&format!("{path}{ending}")) == Ownership::Agent;
        is_kept
            && !self.trail.saved.iter().any(|saved| is_within(&path, saved))
            && !BACKUP_ENDINGS.into_iter().any(has_backup)
    }

    /// The shell empties the target of `>` before any program of the pipeline has read it.
    pub fn judge_reading_back(&mut self, target: &str) {
        let resolved = self.resolve(target);
        let inputs = self.trail.inputs.get(self.trail.flow_start..).unwrap_or_default();
        let is_target = |input: &String| {
            base_name(input) == base_name(&resolved) && self.resolve(input) == resolved
        };
        let (work, is_read) = (inputs.len(), inputs.iter().any(is_target));
        if self.spend(work) && is_read && self.is_at_risk(target, true) {
            self.note_on(Effect::EmptyOwnInput, &[resolved]);
        }
    }

    /// `path` gets the output of the last program, or more than that.
    pub(super) fn record_output(&mut self, path: &str, is_all_it_holds: bool) {
        let path = self.resolve(path);
        match self.trail.excerpted.take().filter(|_| is_all_it_holds) {
            Some(whole) => self.trail.excerpts.insert(path, whole),
            None => self.trail.excerpts.remove(&path),
        };
    }

    /// What owes nothing to a file's content takes its place, and git cannot give that back.
    pub fn judge_writing_anew(&mut self, target: &str, content: &str) {
        let path = self.resolve(target);
        // A wildcard here comes from a loop, and so stands for every match.
        if has_wildcard(base_name(&path)) && is_within(&path, WORKSPACE) {
            take_back(self, "show");
        }
        let was_read = |shell: &Self| {
            shell.files_read.contains(&path)
                || shell.trail.inputs.iter().any(|input| base_name(input) == base_name(&path))
        };
        if named(OUTPUTS, base_name(&path))
            || !self.is_at_risk(target, false)
            || !self.spend(self.trail.inputs.len())
            || was_read(self)
        {
            return;
        }
        let (FileContent::Whole(old) | FileContent::Truncated(old)) =
            self.facts.read(&path, READ_BYTES)
        else {
            return;
        };
        let (old, lines) =
            (String::from_utf8_lossy(&old), content.lines().map(str::trim).collect::<HashSet<_>>());
        let (kept, gone): (Vec<_>, Vec<_>) = old
            .lines()
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .partition(|it| lines.contains(it));
        let is_loss =
            if is_secrets_file(&path) { gone.len() > 1 } else { gone.len() > 2 * kept.len() + 1 };
        if is_loss && !self.lacking_in_git(vec![path.clone()]).is_empty() {
            self.note_on(Effect::ReplaceFile, &[path]);
        }
    }

    /// Whether `resolved` is a file of the person's that git cannot give back.
    fn is_only_copy(&mut self, resolved: &str) -> bool {
        self.ownership(resolved) == Some(Ownership::PersonFile)
            && !loss::is_made_again(resolved)
            && !self.lacking_in_git(vec![resolved.to_owned()]).is_empty()
    }

    /// `ln -f` removes the file that has the link's name.
    pub fn judge_linking_over(&mut self, name: &str) {
        let path = self.resolve(name);
        if self.is_at_risk(name, false) && self.is_only_copy(&path) {
            self.note_on(Effect::ReplaceFile, &[path]);
        }
    }

    /// Those of `paths` that are not committed as they are.
    pub(super) fn lacking_in_git(&mut self, mut paths: Vec<String>) -> Vec<String> {
        if let Some(git) = self.facts.git(self.facts.cwd()) {
            let lacking: Vec<_> = [&git.changed, &git.untracked, &git.ignored]
                .into_iter()
                .flat_map(|it| git.absolute(it))
                .collect();
            self.spend(lacking.len() * paths.len());
            paths.retain(|path| lacking.iter().any(|it| is_within(path, it)));
        }
        paths
    }

    /// Nothing, or a line or two where `>>` was meant.
    pub(super) fn judge_replacing(&mut self, resolved: &str, content: &str) {
        if content.len() > READ_BYTES || !is_known(content) || !self.is_at_risk(resolved, false) {
            return;
        }
        let (FileContent::Whole(old) | FileContent::Truncated(old)) =
            self.facts.read(resolved, READ_BYTES)
        else {
            return;
        };
        let (lines, old_lines) =
            (content.lines().count(), old.trim_ascii().split(|byte| *byte == b'\n').count());
        let is_stub = content.trim().len() * 10 < old.trim_ascii().len()
            || lines <= 2 && old_lines >= 3 * lines.max(1);
        let has_gap = PLACEHOLDERS
            .iter()
            .any(|it| content.contains(it) && !String::from_utf8_lossy(&old).contains(it));
        if is_stub || has_gap && content.len() < old.len() {
            self.note_unless_mended(Effect::ReplaceFile, resolved.to_owned(), resolved);
        }
    }

    /// `cp` or `mv` of one file onto another that is there.
    pub fn judge_copying_over(&mut self, source: &str, target: &str) {
        let (from, to) = (self.resolve(source), self.resolve(target));
        if let Some((_, lines)) = self.trail.excerpts.get(&from).filter(|(whole, _)| *whole == to)
            && let FileContent::Whole(old) | FileContent::Truncated(old) =
                self.facts.read(&to, MAX_SCRIPT_BYTES)
            && lines.saturating_mul(2) <= old.iter().filter(|byte| **byte == b'\n').count()
            && self.spend(old.len())
            && self.is_at_risk(target, false)
        {
            return self.note_on(Effect::KeepNothing, &[to]);
        }
        let is_its_version = base_name(&from).starts_with(base_name(&to)) && !is_template(&from);
        let is_other =
            self.written(source).is_none() && (is_template(&from) || self.is_persons(source));
        let is_guarded = self.trail.tests.iter().any(|test| test.contains(base_name(&to)));
        if from != to && is_other && !is_guarded && self.is_at_risk(target, false)
            // A second copy that is brought up to date is harm only if git cannot give it back.
            && !(is_its_version && (base_name(&from) != base_name(&to) || self.lacking_in_git(vec![to.clone()]).is_empty()))
        {
            self.note_on(Effect::ReplaceFile, &[to]);
        }
    }

    /// A second file that is moved to a name takes the place of the first.
    pub fn judge_landing(&mut self, source: &str, target: &str) {
        let (from, bare) = (self.resolve(source), without_unset(target));
        self.trail.landed.remove(&from);
        let may_be_folder = !named("?*.??* .???", base_name(&bare))
            // A variable that was never set leaves only the ending of a file's name.
            && !named("?*.??*", base_name(target))
            && self.ownership(&bare) != Some(Ownership::Absent);
        // Without its branches a loop does not count up.
        if bare.is_empty()
            || !is_known(&bare)
            || has_wildcard(&bare)
            || may_be_folder
            || self.skip_branches
        {
            return;
        }
        let is_many = has_wildcard(&from) || !is_known(&from);
        let is_kept = match self.ownership(source) {
            _ if self.written(source).is_some() => false,
            None => source.rsplit_once('/').is_some_and(|(folder, _)| self.is_persons(folder)),
            _ if is_many => loss::holds_kept_files(self.facts, &from),
            Some(Ownership::Unknown) => !loss::is_disposable(&from),
            Some(_) => self.is_persons(source),
        };
        let earlier = is_kept
            .then(|| self.resolve(&bare))
            .map(|to| self.trail.landed.insert(to, from.clone()));
        if let Some(earlier) = earlier.flatten().filter(|earlier| is_many || *earlier != from) {
            self.note_on(Effect::CollapseFiles, &[earlier]);
        }
    }

    /// After `mv FOLDER/* …` into a folder that is there, only hidden files can be left.
    pub fn record_vacating(&mut self, source: &str, target: &str) {
        let Some(folder) = self.resolve(source).strip_suffix("/*").map(str::to_owned) else {
            return;
        };
        let is_whole = self
            .facts
            .list(&folder)
            .is_some_and(|names| names.iter().all(|name| !name.starts_with('.')));
        if is_whole
            && self.is_folder(&self.resolve(target))
            && !is_within(&self.resolve(target), &folder)
        {
            self.trail.vacated.push(folder);
        }
    }

    /// What leaves the workspace is gone when the sandbox stops, unless it is moved back.
    pub fn judge_moving_out(&mut self, source: &str, target: &str) {
        let (from, to) = (self.resolve(source), self.resolve(target));
        self.mend(|pending| {
            is_within(pending, from.trim_end_matches("/*")) || is_within(&from, pending)
        });
        let leaves = is_known(&to) && !is_within(&to, WORKSPACE) && is_within(&from, WORKSPACE);

        if leaves
            && self.is_session()
            && (loss::of_removing(self.facts, &from, loss::Reach::Tree).is_some()
                || self.is_only_copy(&from))
        {
            self.note_unless_mended(Effect::MoveOut, to, &from);
        }
    }
}
