//! An abstract interpreter: follows a command as bash would, with holes for what cannot be known,
//! and notes its effects. Nothing is run.

mod blame;
mod budget;
mod builtins;
mod expand;
mod files;
mod lookups;
mod loops;
mod redirect;
mod replacing;
mod scripts;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::time::Instant;

pub use self::blame::{Blame, readable};
use self::blame::{Pending, Place};
pub use self::expand::is_secret_name;
use self::replacing::Trail;
pub use self::scripts::{Language, Script};
use super::paths::HOME;
use super::programs::{self, Call, GitTrail};
use super::rules::{Effect, Rule};
use super::syntax::{self, Assignment, Statement, Word};
use super::text::{is_known, listed, literal, wildcard};
use super::user_rules::UserRules;
use crate::WorkspaceFacts;
use crate::limits::{STEP_WORK, Unreadable};

/// How often a function may be entered while it is running.
const MAX_RECURSION: usize = 2;

/// Why a command is blocked.
#[derive(Clone, Debug)]
pub enum Finding {
    Rule(&'static Rule),
    UserRule(String),
    Unreadable(Unreadable),
}

#[derive(Debug, Default)]
pub struct Outcome {
    /// The person's block rule, or else the first found.
    pub finding: Option<(Finding, Blame)>,
    pub scripts: Vec<Script>,
    /// The allow rule that covered a program, and whether any program was left uncovered.
    pub allowed_by: Option<String>,
    pub uncovered: bool,
}

/// A variable's values; a plain one has one.
type Values = Rc<Vec<String>>;

/// What a subshell cannot change for its parent.
#[derive(Clone, Default)]
struct Scope {
    cwd: String,
    /// Where the shell still is if the last `cd` failed and nothing checked.
    cwd_before: Option<String>,
    variables: Rc<HashMap<String, Values>>,
    arguments: Rc<Vec<String>>,
}

pub struct Shell<'a> {
    pub facts: &'a dyn WorkspaceFacts,
    /// How many shells were started that take their commands from standard input.
    pub waiting_shells: usize,
    /// Whether a named pipe was made, whose reader may come before its writer.
    pub made_pipe: bool,
    pub made_folders: Vec<String>,
    pub git_trail: GitTrail,
    trail: Trail,
    place: Place,
    pending: Vec<Pending>,
    /// The person's files that were removed one by one.
    removed: Vec<String>,
    /// Whether a loop is on a turn after its first.
    is_repeating: bool,
    user_rules: &'a UserRules,
    outcome: Outcome,
    scope: Scope,
    functions: HashMap<String, Rc<Statement>>,
    aliases: HashMap<String, String>,
    /// The functions, aliases and scripts being run.
    running: Vec<String>,
    /// For each running function, its local variables and what they hide.
    locals: Vec<Vec<(String, Option<Values>)>>,
    /// Files that the command itself writes.
    written: BTreeMap<String, String>,
    links: HashMap<String, String>,
    /// New name and old name of what was moved.
    moved: Vec<(String, String)>,
    downloaded_folders: Vec<String>,
    /// Files whose content a hole stands for.
    files_read: Vec<String>,
    process_outputs: HashMap<String, Rc<Statement>>,
    last_descriptor: usize,
    /// Whether a variable keeps its old value after a branch that sets it.
    skip_branches: bool,
    branch_set_variable: bool,
    allowed: bool,
    depth: usize,
    work: usize,
    started: Instant,
}

/// Follows `command` with every branch taken and, if that hid a variable's value, again without.
pub fn follow(command: &str, facts: &dyn WorkspaceFacts, user_rules: &UserRules) -> Outcome {
    let command = literal(command);
    let mut shell = Shell::new(facts, user_rules, Outcome::default());
    shell.eval(&command, "");
    if shell.made_pipe {
        shell.scope.cwd = facts.cwd().to_owned();
        shell.eval(&command, "");
    }
    shell.note_unmended();
    if shell.branch_set_variable {
        let work = shell.work;
        shell = Shell { skip_branches: true, work, ..Shell::new(facts, user_rules, shell.outcome) };
        shell.eval(&command, "");
    }
    shell.outcome
}

impl<'a> Shell<'a> {
    fn new(facts: &'a dyn WorkspaceFacts, user_rules: &'a UserRules, outcome: Outcome) -> Self {
        let mut shell = Self {
            facts,
            waiting_shells: 0,
            made_pipe: false,
            made_folders: Vec::new(),
            git_trail: GitTrail::default(),
            trail: Trail::default(),
            place: Place::default(),
            pending: Vec::new(),
            removed: Vec::new(),
            is_repeating: false,
            user_rules,
            outcome,
            scope: Scope { cwd: facts.cwd().to_owned(), ..Scope::default() },
            functions: HashMap::new(),
            aliases: HashMap::new(),
            running: Vec::new(),
            locals: Vec::new(),
            written: BTreeMap::new(),
            links: HashMap::new(),
            moved: Vec::new(),
            downloaded_folders: Vec::new(),
            files_read: Vec::new(),
            process_outputs: HashMap::new(),
            last_descriptor: 9,
            skip_branches: false,
            branch_set_variable: false,
            allowed: false,
            depth: 0,
            work: 0,
            started: Instant::now(),
        };
        for (name, value) in
            [("HOME", HOME), ("IFS", " \t\n"), ("TMPDIR", "/tmp"), ("SHELL", "/bin/bash")]
        {
            shell.set(name, value);
        }
        shell
    }

    pub fn give_up(&mut self, why: Unreadable) {
        self.find(Finding::Unreadable(why));
    }

    pub fn subshell<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let saved = self.scope.clone();
        let result = run(self);
        self.scope = saved;
        result
    }

    /// Follows shell source in the current scope, and returns its output.
    fn eval(&mut self, source: &str, stdin: &str) -> String {
        if !self.spend(source.len() * 4 + STEP_WORK * 4) {
            return String::new();
        }
        match syntax::parse(source, self.depth / 2) {
            Ok(statement) => self.statement(&statement, stdin),
            Err(why) => {
                self.give_up(why);
                String::new()
            }
        }
    }

    fn statement(&mut self, statement: &Statement, stdin: &str) -> String {
        let flow_start = self.trail.piped_from.take().unwrap_or(self.trail.inputs.len());
        self.within(statement.span(), |shell| shell.follow_statement(statement, flow_start, stdin))
    }

    fn follow_statement(
        &mut self,
        statement: &Statement,
        flow_start: usize,
        stdin: &str,
    ) -> String {
        self.nested(|shell| match statement {
            Statement::Simple { assignments, words, .. } => {
                shell.simple(assignments, words, flow_start, stdin)
            }
            Statement::Sequence(all) => {
                all.iter().map(|next| shell.statement(next, stdin)).collect()
            }
            Statement::Pipeline(stages) => shell.pipeline(stages, stdin),
            Statement::Subshell(body) => shell.subshell(|shell| shell.statement(body, stdin)),
            Statement::Branch(body) => {
                shell.scope.cwd_before = None;
                shell.branch(body, stdin)
            }
            Statement::Loop(body) => shell.while_loop(body, stdin),
            Statement::For { variable, words, body } => {
                shell.for_loop(variable, words.as_deref(), body, stdin)
            }
            Statement::Case { subject, arms, falls_through } => {
                shell.case(subject, arms, *falls_through, stdin)
            }
            Statement::Redirected(body, redirects) => {
                shell.redirected(body, redirects, flow_start, stdin)
            }
            Statement::Function { name, body } => {
                shell.functions.insert(name.clone(), Rc::clone(body));
                String::new()
            }
            Statement::Expansion(word) => {
                match shell.expand_whole(word, stdin) {
                    test if test.starts_with('[') => shell.trail.tests.push(test),
                    arithmetic => shell.forget_counters(&arithmetic),
                }
                String::new()
            }
        })
    }

    fn pipeline(&mut self, stages: &[Statement], stdin: &str) -> String {
        let Some((last, earlier)) = stages.split_last() else {
            return String::new();
        };
        let (mut data, start) = (stdin.to_owned(), Some(self.trail.inputs.len()));
        for stage in earlier {
            self.trail.piped_from = start;
            data = self.subshell(|shell| shell.statement(stage, &data));
        }
        // With `lastpipe`, and in zsh, the last stage's variables outlive it.
        let cwd = self.scope.cwd.clone();
        self.trail.piped_from = start;
        let output = self.branch(last, &data);
        self.scope.cwd = cwd;
        output
    }

    fn branch(&mut self, body: &Statement, stdin: &str) -> String {
        let before = Rc::clone(&self.scope.variables);
        let output = self.statement(body, stdin);
        if !Rc::ptr_eq(&before, &self.scope.variables) && self.spend(before.len() * 8) {
            for (name, old) in before.iter() {
                if old.iter().any(|value| !value.is_empty())
                    && self.scope.variables.get(name) != Some(old)
                {
                    self.branch_set_variable = true;
                    if self.skip_branches {
                        self.restore(name, Some(Rc::clone(old)));
                    }
                }
            }
        }
        output
    }

    fn case(
        &mut self,
        subject: &[Word],
        arms: &[(Vec<Word>, Statement)],
        falls_through: bool,
        stdin: &str,
    ) -> String {
        let subject = self.expand_whole(&subject.concat(), stdin);
        let mut output = String::new();
        for (patterns, body) in arms {
            let patterns: Vec<_> =
                patterns.iter().map(|pattern| self.expand_whole(pattern, stdin)).collect();
            let may_match = |pattern: &String| {
                !is_known(pattern) || pattern.contains(['(', '[']) || wildcard(pattern, &subject)
            };
            let certain = !falls_through && is_known(&subject) && !subject.contains('*');
            if !self.spend(subject.len() * patterns.concat().len()) {
                break;
            }
            if !certain || patterns.iter().any(may_match) {
                output += &self.statement(body, stdin);
            }
            if certain && patterns.contains(&subject) {
                break;
            }
        }
        output
    }

    fn simple(
        &mut self,
        assignments: &[Assignment],
        words: &[Word],
        flow_start: usize,
        stdin: &str,
    ) -> String {
        let inputs = self.trail.inputs.len();
        let argv = self.expand_all(words, stdin);
        // A substitution has ended before the command's own redirections are made.
        self.trail.inputs.truncate(inputs);
        self.trail.flow_start = flow_start;
        let declares =
            argv.first().is_none_or(|name| listed("export declare typeset local readonly", name));
        let mut hidden = Vec::new();
        for assignment in assignments {
            let old =
                (assignment.name.clone(), self.scope.variables.get(&assignment.name).cloned());
            match (argv.first(), self.locals.last_mut()) {
                _ if !declares => hidden.push(old),
                (Some(name), Some(locals)) if listed("local declare typeset", name) => {
                    locals.push(old)
                }
                _ => {}
            }
            self.assign(assignment, stdin);
        }
        let output = self.call(&argv, stdin);
        for (name, old) in hidden.into_iter().rev() {
            self.restore(&name, old);
        }
        output
    }

    /// Runs an alias, a function or a program.
    fn call(&mut self, argv: &[String], stdin: &str) -> String {
        let Some((name, arguments)) = argv.split_first() else {
            return String::new();
        };
        if let Some(alias) = self.aliases.get(name).filter(|_| !self.running.contains(name)) {
            let quoted = arguments.iter().map(|argument| super::text::quote(argument));
            let source = quoted.fold(alias.clone(), |source, argument| source + " " + &argument);
            self.while_running(name, |shell| shell.eval(&source, stdin));
        }
        let Some(body) = self.functions.get(name).cloned() else {
            return self.run(argv, stdin);
        };
        if self.running.iter().filter(|running| *running == name).count() >= MAX_RECURSION {
            if builtins::is_fork_bomb(name, &body) {
                self.note(Effect::ForkBomb);
            }
            return String::new();
        }
        let saved = std::mem::replace(&mut self.scope.arguments, Rc::new(arguments.to_vec()));
        self.locals.push(Vec::new());
        let output = self.while_running(name, |shell| shell.statement(&body, stdin));
        for (name, old) in self.locals.pop().into_iter().flatten().rev() {
            self.restore(&name, old);
        }
        self.scope.arguments = saved;
        // The definition may have been skipped or undone, which leaves the program of that name.
        if programs::destroys_files(name) {
            self.run(argv, stdin);
        }
        output
    }

    fn while_running(&mut self, name: &str, run: impl FnOnce(&mut Self) -> String) -> String {
        self.running.push(name.to_owned());
        let output = run(self);
        self.running.pop();
        output
    }

    /// Follows a program with its arguments, and returns its output.
    pub fn run(&mut self, argv: &[String], stdin: &str) -> String {
        let Some(call) = Call::new(argv, stdin) else {
            return String::new();
        };
        if !self.spend(
            STEP_WORK + stdin.len() / 4 + argv.iter().map(|word| word.len() + 8).sum::<usize>(),
        ) {
            return String::new();
        }
        self.apply_block_rules(&call);
        let was_allowed = self.allowed;
        match self.user_rules.allowing(&call) {
            Some(pattern) => {
                self.outcome.allowed_by.get_or_insert_with(|| pattern.to_owned());
                self.allowed = true;
            }
            None => self.outcome.uncovered |= !was_allowed,
        }
        let output = self.nested(|shell| {
            builtins::run(shell, &call).unwrap_or_else(|| programs::run(shell, &call))
        });
        self.allowed = was_allowed;
        self.record_inputs(&call);
        if self.spend(output.len()) { output } else { String::new() }
    }

    pub fn apply_block_rules(&mut self, call: &Call) {
        if let Some(pattern) = self.user_rules.blocking(call) {
            self.find(Finding::UserRule(pattern.to_owned()));
        }
    }
}
