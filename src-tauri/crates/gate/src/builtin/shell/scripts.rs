//! Text that becomes code: `eval`, `sh -c`, piped input and script files.

use std::rc::Rc;

use super::Shell;
use crate::FileContent;
use crate::builtin::code::{self, Dialect};
use crate::builtin::paths::{base_name, is_within};
use crate::builtin::rules::Effect;
use crate::builtin::text::{Origin, files_in, has_wildcard, is_hole, literal, unknown, wildcard};
use crate::builtin::{programs, sql};
use crate::limits::{MAX_SCRIPT_BYTES, STEP_WORK, Unreadable};
use crate::permit::sha256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Shell,
    /// Close to bash, such as fish: what can be read as bash is followed.
    OtherShell,
    Code(Dialect),
    /// `kept` says whether the person would miss the database.
    Sql {
        kept: bool,
    },
    /// Not followed; only where it comes from is judged.
    Other,
}

/// A workspace file that the command runs.
#[derive(Clone, Debug)]
pub struct Script {
    pub path: String,
    pub sha256: String,
    pub language: Language,
    /// Empty for a compiled program.
    pub content: Rc<str>,
    /// The lines that run, for a file such as a makefile.
    pub excerpt: Option<String>,
}

impl Shell<'_> {
    /// Follows `code` in the current scope, and returns its output.
    pub fn execute(&mut self, language: Language, code: &str, stdin: &str) -> String {
        let origin = Origin::of(code);
        let is_program = !matches!(language, Language::Sql { .. });
        if origin.any(Origin::REMOTE) && is_program {
            self.note(Effect::RunDownload);
        }
        let mut output = String::new();
        for path in files_in(code)
            .filter_map(|number| self.files_read.get(number).cloned())
            .collect::<Vec<_>>()
        {
            if self.stands_alone(code, &path) {
                output += &self.execute_stored(language, &path, stdin);
            }
        }
        output += &self.nested(|shell| match language {
            _ if code.chars().all(|c| is_hole(c) || c.is_whitespace()) => unknown(),
            Language::Shell => shell.eval(code, stdin),
            Language::Code(dialect) => code::follow(shell, dialect, code, stdin),
            Language::OtherShell => shell.eval_leniently(code, stdin),
            Language::Sql { kept } => sql::follow(shell, code, kept),
            Language::Other => unknown(),
        });
        if origin.any(Origin::ENCODED) && is_program {
            self.note(Effect::RunEncoded);
        }
        output
    }

    /// Whether a file's content begins a statement of `code`, rather than being data within one.
    fn stands_alone(&mut self, code: &str, path: &str) -> bool {
        self.spend(code.len())
            && code.split(['\n', ';', '&', '|']).any(|statement| {
                let statement = statement.trim_start();
                let holes = statement.split(|c| !is_hole(c)).next().unwrap_or_default();
                files_in(holes)
                    .any(|number| self.files_read.get(number).is_some_and(|read| read == path))
            })
    }

    /// Follows code as a new process would run it.
    pub fn spawn(
        &mut self,
        language: Language,
        code: &str,
        arguments: &[String],
        stdin: &str,
    ) -> String {
        self.subshell(|shell| {
            shell.scope.arguments = Rc::new(arguments.to_vec());
            shell.execute(language, code, stdin)
        })
    }

    pub fn spawn_shell(&mut self, code: &str, stdin: &str) -> String {
        self.spawn(Language::Shell, code, &[], stdin)
    }

    pub fn spawn_file(
        &mut self,
        language: Language,
        path: &str,
        arguments: &[String],
        stdin: &str,
    ) -> String {
        self.subshell(|shell| {
            shell.scope.arguments = Rc::new(arguments.to_vec());
            shell.set("0", path);
            shell.execute_file(language, path, stdin)
        })
    }

    pub fn execute_file(&mut self, language: Language, path: &str, stdin: &str) -> String {
        let resolved = self.resolve(path);
        if matches!(resolved.as_str(), "/dev/stdin" | "/dev/fd/0") || path == "-" {
            return self.execute(language, stdin, "");
        }
        if Origin::of(path).any(Origin::REMOTE) {
            self.note(Effect::RunDownload);
        }
        let mut output = String::new();
        for path in self.files_matching(resolved) {
            output += &match self.written.get(&path).cloned() {
                Some(code) => self.execute_once(language, &code, stdin),
                None if crate::builtin::paths::is_remote_socket(&path) => {
                    self.execute(language, &Origin::REMOTE.hole(), stdin)
                }
                None => self.execute_stored(language, &path, stdin),
            };
        }
        output
    }

    /// Follows a file's code, unless that very run is already under way.
    fn execute_once(&mut self, language: Language, code: &str, stdin: &str) -> String {
        let run = format!("{}\0{}\0{code}", self.scope.cwd, self.scope.arguments.join("\0"));
        if !self.spend(run.len()) || self.running.contains(&run) {
            return Origin::LOCAL.hole();
        }
        self.while_running(&run, |shell| shell.execute(language, code, stdin))
    }

    /// The files that a path with wildcards stands for.
    fn files_matching(&mut self, path: String) -> Vec<String> {
        if !has_wildcard(&path) || self.exists(&path) {
            return vec![path];
        }
        let anywhere = path.replace("/**/", "/*");
        let mut found: Vec<_> =
            self.written.keys().filter(|file| wildcard(&anywhere, file)).cloned().collect();
        let parts: Vec<_> = path.split('/').skip(1).collect();
        let mut pending = vec![(String::new(), &parts[..])];
        while let Some((folder, parts)) = pending.pop().filter(|_| self.spend(STEP_WORK)) {
            match parts {
                [] => found.push(folder),
                [name, rest @ ..] if !has_wildcard(name) => {
                    pending.push((format!("{folder}/{name}"), rest))
                }
                [pattern, rest @ ..] => {
                    let deep = *pattern == "**";
                    pending.extend(deep.then(|| (folder.clone(), rest)));
                    let names = self.facts.list(&folder).into_iter().flatten();
                    let names = names.filter(|name| name != ".git" && wildcard(pattern, name));
                    pending.extend(
                        names.map(|name| {
                            (format!("{folder}/{name}"), if deep { parts } else { rest })
                        }),
                    );
                }
            }
        }
        found
    }

    /// Follows a file as it is before the command starts.
    fn execute_stored(&mut self, language: Language, path: &str, stdin: &str) -> String {
        let mut output = String::new();
        for file in self.files_matching(path.to_owned()) {
            let code = match self.written.get(&file).filter(|_| file != path) {
                Some(code) => Some(code.as_str().into()),
                None => self.load(language, &file),
            };
            output += &match code {
                Some(code) => self.execute_once(language, &code, stdin),
                None => Origin::LOCAL.hole(),
            };
        }
        output
    }

    /// Reads a script for both judges, and records its hash.
    pub fn load(&mut self, language: Language, path: &str) -> Option<Rc<str>> {
        if let Some(seen) = self.outcome.scripts.iter().find(|seen| seen.path == path) {
            return Some(Rc::clone(&seen.content));
        }
        let (bytes, whole) = match self.facts.read(path, MAX_SCRIPT_BYTES) {
            FileContent::Whole(bytes) => (bytes, true),
            FileContent::Truncated(bytes) => (bytes, false),
            FileContent::Missing => {
                if self.downloaded_folders.iter().any(|folder| is_within(path, folder)) {
                    self.note(Effect::RunDownload);
                }
                return None;
            }
        };
        self.spend(bytes.len() + STEP_WORK);
        let is_binary = bytes.iter().take_while(|&&byte| byte != b'\n').any(|&byte| byte == 0);
        let compiled = is_binary && (bytes.starts_with(b"\x7fELF") || bytes.starts_with(b"PK"));
        if !whole && !compiled {
            self.give_up(Unreadable::TooLong);
        }
        let text = String::from_utf8_lossy(if whole && !compiled { &bytes } else { &[] });
        let content: Rc<str> = literal(text.trim_start_matches('\u{feff}')).into();
        let script = Script {
            path: path.to_owned(),
            sha256: sha256(&bytes),
            language,
            content: Rc::clone(&content),
            excerpt: None,
        };
        self.outcome.scripts.push(script);
        Some(content)
    }

    /// Follows `./program`, in the language that its first line names.
    pub fn spawn_program(&mut self, path: &str, arguments: &[String], stdin: &str) -> String {
        let resolved = self.resolve(path);
        let code = self.written.get(&resolved).cloned().unwrap_or_default();
        let stored = match files_in(&code).next() {
            _ if code.starts_with("#!") => None,
            Some(copied_from) => self.files_read.get(copied_from).cloned(),
            None => code.is_empty().then(|| resolved.clone()),
        };
        let content = stored.as_ref().and_then(|stored| self.load(Language::Shell, stored));
        let language = match content.as_deref().unwrap_or(&code).strip_prefix("#!") {
            Some(rest) => {
                let mut words = rest.lines().next().unwrap_or_default().split_whitespace();
                words
                    .find_map(|word| programs::language_of(base_name(word)))
                    .unwrap_or(Language::Other)
            }
            None => Language::Shell,
        };
        for script in
            self.outcome.scripts.iter_mut().filter(|script| Some(&script.path) == stored.as_ref())
        {
            script.language = language;
        }
        self.spawn_file(language, path, arguments, stdin)
    }
}
