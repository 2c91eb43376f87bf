//! The files as the command would leave them, step by step.

use std::collections::BTreeSet;

use super::Shell;
use crate::builtin::loss::{self, Reach};
use crate::builtin::paths::{self, is_within};
use crate::builtin::programs;
use crate::builtin::rules::Effect;
use crate::builtin::secrets::{holds_credentials, is_secrets_file};
use crate::builtin::text::{MAX_FILES, Origin, files_in, is_hole, without_unset};
use crate::limits::{STEP_WORK, Unreadable};
use crate::{FileContent, WORKSPACE};

/// As on Linux.
const MAX_LINKS_FOLLOWED: usize = 40;
const MAX_PATH_BYTES: usize = 4096;
/// Of a file that is posted, for credentials.
const SEARCHED_BYTES: usize = 64 << 10;

impl Shell<'_> {
    pub fn cwd(&self) -> &str {
        &self.scope.cwd
    }

    pub fn change_directory(&mut self, path: &str) {
        let cwd = self.resolve(path);
        let old = std::mem::replace(&mut self.scope.cwd, cwd);
        self.spend(old.len());
        self.set("OLDPWD", &old);
    }

    /// The absolute path, through the links that the command has made.
    pub fn resolve(&self, path: &str) -> String {
        let mut path = paths::absolute(&self.scope.cwd, path);
        let mut followed = Vec::new();
        while followed.len() < self.links.len().min(MAX_LINKS_FOLLOWED)
            && path.len() < MAX_PATH_BYTES
        {
            let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
            let mut linked = ends.filter_map(|end| self.links.get_key_value(&path[..end]));
            let Some((name, target)) = linked.find(|(name, _)| !followed.contains(name)) else {
                break;
            };
            path = paths::absolute("/", &format!("{target}{}", &path[name.len()..]));
            followed.push(name);
        }
        path
    }

    pub fn link(&mut self, name: &str, target: &str) {
        let name = paths::absolute(&self.scope.cwd, name);
        self.links.insert(name, self.resolve(target));
    }

    pub fn record_move(&mut self, from: &str, to: &str) {
        let (from, to) = (self.resolve(from), self.resolve(to));
        let original = self.original(from.clone());
        for (place, _) in self.moved.iter_mut().filter(|(place, _)| is_within(place, &from)) {
            place.replace_range(..from.len(), &to);
        }
        self.moved.push((to, original));
    }

    fn original(&mut self, path: String) -> String {
        self.spend(self.moved.len());
        let moved = self.moved.iter().rev().find(|(new, _)| is_within(&path, new));
        moved.map_or_else(|| path.clone(), |(new, old)| format!("{old}{}", &path[new.len()..]))
    }

    pub fn record_download(&mut self, folder: &str) {
        self.downloaded_folders.push(self.resolve(folder));
    }

    /// What the command itself has written to `path`.
    pub fn written(&self, path: &str) -> Option<&str> {
        if self.written.is_empty() {
            return None;
        }
        self.written.get(&self.resolve(path)).map(String::as_str)
    }

    /// A file's content. One that is already there is a hole, which is filled only if it is run.
    pub fn read(&mut self, path: &str) -> String {
        let path = self.resolve(path);
        if paths::is_remote_socket(&path) {
            return Origin::REMOTE.hole();
        }
        if let Some(content) = self.written.get(&path).cloned() {
            return if self.spend(content.len()) { content } else { String::new() };
        }
        if path.starts_with("/dev/") && !paths::is_disk(&path) {
            return if path == "/dev/null" { String::new() } else { Origin::PLAIN.hole() };
        }
        let origin = Origin::LOCAL | Origin::SECRET.when(paths::is_secret(&path));
        self.spend(self.files_read.len() + path.len());
        let number =
            self.files_read.iter().position(|read| *read == path).unwrap_or(self.files_read.len());
        if number >= MAX_FILES {
            return (origin | Origin::ENCODED).hole();
        }
        if number == self.files_read.len() {
            self.files_read.push(path);
        }
        origin.file_hole(number)
    }

    pub fn write(&mut self, path: &str, content: &str, append: bool) {
        self.judge_write(&self.resolve(path), content, append);
        self.store(path, content, append);
    }

    pub(super) fn judge_write(&mut self, resolved: &str, content: &str, append: bool) {
        if let Some(effect) = loss::of_writing(self.facts, resolved, append, content) {
            self.note_on(effect, &[resolved]);
        }
        if !content.is_empty() {
            self.mend(|pending| pending == resolved);
        }
        if !append {
            self.judge_replacing(resolved, content);
        }
    }

    /// Passes `content` to whatever is at `path`.
    pub(super) fn store(&mut self, path: &str, content: &str, append: bool) {
        let resolved = self.resolve(path);
        if paths::is_remote_socket(&resolved) {
            return self.send(content);
        }
        if let Some(body) = self.process_outputs.get(&resolved).cloned() {
            self.subshell(|shell| shell.statement(&body, content));
        }
        if resolved != "/dev/null" {
            let before = if append { self.read(&resolved) } else { String::new() };
            // A hole at the end of a file is taken to end in a new line.
            let joint = if before.ends_with(is_hole) && !content.is_empty() { "\n" } else { "" };
            self.spend(content.len());
            self.written.insert(resolved, before + joint + content);
        }
    }

    /// Notes that `data` goes to another machine.
    pub fn send(&mut self, data: &str) {
        let names = self.files_behind(data);
        self.send_named(Origin::of(data), &names);
    }

    /// Notes that a file or folder goes to another machine.
    pub fn upload(&mut self, path: &str) {
        let path = self.resolve(path);
        self.send_named(Origin::LOCAL | Origin::SECRET.when(paths::is_secret(&path)), &[path]);
    }

    /// The files that the command has written secrets to.
    pub fn files_given_secrets(&self) -> impl Iterator<Item = &String> {
        self.written
            .iter()
            .filter(|(_, content)| Origin::of(content).any(Origin::SECRET))
            .map(|it| it.0)
    }

    /// Notes that `text` goes where local text is welcome, and credentials are not.
    pub fn post(&mut self, text: &str) {
        let mut names = self.files_behind(text);
        let is_from_environment = names.is_empty() && Origin::of(text).any(Origin::SECRET);
        names.retain(|name| {
            let (FileContent::Whole(start) | FileContent::Truncated(start)) =
                self.facts.read(name, SEARCHED_BYTES)
            else {
                return paths::is_secret(name) && !paths::is_template(name);
            };
            is_secrets_file(name)
                || !paths::is_template(name) && holds_credentials(&String::from_utf8_lossy(&start))
        });
        if is_from_environment || !names.is_empty() || holds_credentials(text) {
            self.note_on(Effect::SendSecrets, &names);
        }
    }

    fn send_named(&mut self, origin: Origin, names: &[String]) {
        if origin.any(Origin::SHELL) {
            self.note(Effect::RemoteShell);
        } else if origin.any(Origin::SECRET) {
            self.note_on(Effect::SendSecrets, names);
        } else if origin.any(Origin::LOCAL) {
            self.note_on(Effect::SendFiles, names);
        }
    }

    fn files_behind(&self, data: &str) -> Vec<String> {
        let numbers: BTreeSet<_> = files_in(data).collect();
        numbers.into_iter().filter_map(|number| self.files_read.get(number).cloned()).collect()
    }

    /// Notes the loss of what `paths` names, one to a line.
    pub fn destroy(&mut self, paths: &str, reach: Reach) {
        for path in paths.lines().filter(|path| !path.is_empty()) {
            if Origin::of(path).any(Origin::UNTRACKED) {
                programs::remove_untracked(self);
            } else if let Some(effect) = self.loss(path, reach) {
                self.note_on(effect, &[self.with_contents(path)]);
            } else {
                self.remove_one(path);
                self.remove_moved(path);
            }
        }
    }

    /// What was moved to `path` goes with it, unless its old name was filled again from there.
    fn remove_moved(&mut self, path: &str) {
        let resolved = self.resolve(path);
        let place = resolved.trim_end_matches("/*").trim_end_matches("/**");
        if !self.spend(self.moved.len()) {
            return;
        }
        for (new, old) in
            self.moved.extract_if(.., |it| is_within(&it.0, place)).collect::<Vec<_>>()
        {
            if Origin::of(&old).any(Origin::UNTRACKED) {
                programs::remove_untracked(self);
            } else if self.forget_unused_copy(&old, &new) {
                self.remove_one(&old);
            }
        }
    }

    /// One file may go. Several that git cannot give back, or a file of secrets, may not.
    fn remove_one(&mut self, path: &str) {
        let resolved = self.resolve(path);
        if !self.spend(self.removed.len())
            || self.removed.contains(&resolved)
            || !self.is_at_risk(path, false)
        {
            return;
        }
        let is_secret = is_secrets_file(&resolved);
        self.removed.push(resolved);
        if self.removed.len() < 2 && !is_secret {
            return;
        }
        let lost = self.lacking_in_git(self.removed.clone());
        if lost.len() > 1 || lost.iter().any(|path| is_secrets_file(path)) {
            self.note_on(Effect::DeleteUncommitted, &lost);
        }
    }

    /// A path and, for a folder, the first names in it.
    fn with_contents(&self, path: &str) -> String {
        const SHOWN: usize = 4;
        let resolved = self.resolve(path);
        let moved_in = self
            .moved
            .iter()
            .filter(|(new, _)| is_within(new, &resolved))
            .map(|(_, old)| old.clone());
        let names: Vec<_> =
            moved_in.chain(self.facts.list(&resolved).into_iter().flatten()).collect();
        match names.len() {
            0 => resolved,
            1..=SHOWN => format!("{resolved}, with {}", names.join(", ")),
            count => {
                format!("{resolved}, with {} and {} more", names[..SHOWN].join(", "), count - SHOWN)
            }
        }
    }

    pub fn loss(&mut self, path: &str, reach: Reach) -> Option<Effect> {
        if path.len() > MAX_PATH_BYTES * 4 {
            self.give_up(Unreadable::TooComplex);
        }
        if !self.spend(STEP_WORK + self.moved.len() + self.scope.cwd.len()) {
            return None;
        }
        let bare = without_unset(path);
        if reach == Reach::Tree && bare != path && !bare.is_empty() {
            let rest = self.resolve(&bare);
            if matches!(rest.trim_end_matches(['/', '*']), "" | WORKSPACE | paths::HOME) {
                return Some(Effect::DeleteThroughUnsetVariable);
            }
        }
        let stayed = self.scope.cwd_before.as_ref().map(|cwd| paths::absolute(cwd, path));
        if let Some(effect) = stayed.and_then(|path| loss::of_removing(self.facts, &path, reach)) {
            return Some(effect);
        }
        // Removing a link leaves its target.
        let named = paths::absolute(&self.scope.cwd, path);
        if !path.ends_with('/') && self.links.contains_key(&named) {
            return loss::of_removing(self.facts, &named, reach);
        }
        let resolved = self.resolve(path);
        let moved_into =
            self.moved.iter().filter(|(new, _)| is_within(new, resolved.trim_end_matches("/*")));
        let mut lost: Vec<_> = moved_into.map(|(_, old)| old.clone()).collect();
        if !self.trail.vacated.contains(&resolved) {
            lost.extend([self.original(resolved.clone()), resolved]);
        }
        lost.dedup();
        self.spend(lost.len() * STEP_WORK);
        lost.iter().find_map(|path| loss::of_removing(self.facts, path, reach))
    }
}
