//! What the judge asks about files, and the ways to follow code that may not be there.

use super::{Language, Shell};
use crate::builtin::paths::{HOME, is_secret, is_within};
use crate::builtin::text::{Origin, derived, is_known, listed, literal};
use crate::builtin::{loss, syntax};
use crate::limits::{MAX_SCRIPT_BYTES, STEP_WORK, Unreadable};
use crate::{FileContent, GitState, Ownership, WORKSPACE};

/// Kept as a variable, under a name that no real one can have.
const FOLLOWED: &str = "an import or a test";

impl Shell<'_> {
    pub fn arguments(&self) -> &[String] {
        &self.scope.arguments
    }

    pub fn is_session(&self) -> bool {
        self.facts.ownership(WORKSPACE) != Ownership::Unknown
    }

    /// Whether the command has changed which files git would take for untracked.
    pub fn has_rearranged(&self) -> bool {
        !self.moved.is_empty()
            || self
                .removed
                .iter()
                .chain(self.written.keys())
                .any(|path| path.ends_with("/.gitignore"))
    }

    pub fn git(&self) -> Option<GitState> {
        is_known(self.cwd()).then(|| self.facts.git(self.cwd())).flatten()
    }

    /// Whether the code that is being followed is a test or an experiment, or is only imported.
    pub fn is_in_test(&self) -> bool {
        self.variable(FOLLOWED).is_some()
            || self.variable("0").is_some_and(loss::is_test_or_scratch)
    }

    pub(super) fn ownership(&self, path: &str) -> Option<Ownership> {
        let path = self.resolve(path);
        (is_known(&path) && is_within(&path, WORKSPACE)).then(|| self.facts.ownership(&path))
    }

    /// Whether a path in the workspace may be of the agent's making.
    pub fn is_own(&self, path: &str) -> bool {
        matches!(self.ownership(path), Some(Ownership::Agent | Ownership::Unknown))
    }

    /// Whether a path in the workspace is not there, and this command has not made it.
    pub fn is_absent(&self, path: &str) -> bool {
        self.ownership(path) == Some(Ownership::Absent) && self.made_folders.is_empty()
    }

    pub fn is_persons(&self, path: &str) -> bool {
        matches!(self.ownership(path), Some(Ownership::PersonFile | Ownership::PersonFolder))
    }

    pub fn exists(&mut self, path: &str) -> bool {
        self.spend(STEP_WORK)
            && (self.written(path).is_some()
                || self.facts.read(&self.resolve(path), 0) != FileContent::Missing)
    }

    pub fn is_folder(&self, path: &str) -> bool {
        let resolved = self.resolve(path);
        path.ends_with(['/', '.'])
            || resolved == HOME
            || listed("/tmp /workspace /opt /usr/bin /usr/local/bin /var/tmp /dev/shm", &resolved)
            || self.made_folders.iter().any(|made| is_within(made, &resolved))
            || self.facts.list(&resolved).is_some()
    }

    /// Where an operand's text comes from and, if it names a file, where that file's content does.
    pub fn origin_of(&self, operand: &str) -> Origin {
        let content =
            self.written(operand).map_or(Origin::PLAIN, |text| Origin::of(&derived(text)));
        let is_path = operand.len() < 256 && operand.contains(['/', '.']) && !operand.contains(' ');
        content | Origin::of(&derived(operand)) | Origin::SECRET.when(is_path && is_secret(operand))
    }

    /// A file's text, without taking it for a script.
    pub fn peek(&mut self, path: &str) -> Option<String> {
        if let Some(text) = self.written(path).filter(|text| is_known(text)) {
            return Some(text.to_owned());
        }
        match self.facts.read(&self.resolve(path), MAX_SCRIPT_BYTES) {
            FileContent::Whole(bytes) => {
                let text = literal(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'));
                self.spend(text.len()).then_some(text)
            }
            FileContent::Truncated(_) => {
                self.give_up(Unreadable::TooLong);
                None
            }
            FileContent::Missing => None,
        }
    }

    pub fn follow_if_present(&mut self, language: Language, path: &str) {
        if self.exists(path) {
            self.spawn_file(language, path, &[], "");
        }
    }

    /// For imports and tests, which are followed once, and only if the agent made them.
    pub fn follow_if_own(&mut self, language: Language, path: &str) {
        let resolved = self.resolve(path);
        let seen = self.outcome.scripts.iter().any(|script| script.path == resolved);
        if self.written(path).is_some() || !seen && self.is_own(path) && self.exists(path) {
            self.subshell(|shell| {
                shell.set(FOLLOWED, "");
                shell.spawn_file(language, path, &[], "")
            });
        }
    }

    /// Follows shell code that is one part of `file`, such as a recipe of a makefile.
    pub fn run_excerpt(&mut self, file: &str, code: &str) {
        let path = self.resolve(file);
        if self.written(file).is_none_or(|text| !is_known(text)) && file != "-" {
            self.load(Language::Other, &path);
        }
        for script in self.outcome.scripts.iter_mut().filter(|script| script.path == path) {
            *script.excerpt.get_or_insert_default() += &format!("{}\n", code.trim());
        }
        let key = format!("{path}: {code}");
        if !self.running.contains(&key) {
            self.while_running(&key, |shell| shell.try_shell(code));
        }
    }

    pub fn try_shell(&mut self, code: &str) -> String {
        self.try_shell_with(code, "")
    }

    /// Follows text that is probably shell code, but that the judge has had to piece together.
    pub fn try_shell_with(&mut self, code: &str, stdin: &str) -> String {
        self.spawn(Language::OtherShell, code, &[], stdin)
    }

    /// Follows `code` whole if it is bash, and else each of its commands that is.
    pub(super) fn eval_leniently(&mut self, code: &str, stdin: &str) -> String {
        let is_bash = |shell: &mut Self, code: &str| {
            shell.spend(code.len() * 4 + STEP_WORK)
                && !matches!(syntax::parse(code, 0), Err(Unreadable::Syntax))
        };
        if is_bash(self, code) {
            return self.eval(code, stdin);
        }
        let mut output = String::new();
        for piece in code.split(['\n', ';', '(', ')']) {
            if is_bash(self, piece) {
                output += &self.eval(piece, stdin);
            }
        }
        output
    }
}
