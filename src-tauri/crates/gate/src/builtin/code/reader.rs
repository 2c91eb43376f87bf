//! Statements: which value reaches which name.

use std::collections::{HashMap, HashSet};

use super::Dialect;
use super::network::Connections;
use super::tokens::Token::{self, Group, Name, Symbol, Text};
use super::value::{Item, Value};
use crate::builtin::shell::Shell;
use crate::builtin::text::{derived, unknown};

pub struct Reader<'a, 's> {
    pub shell: &'a mut Shell<'s>,
    pub dialect: Dialect,
    pub stdin: &'a str,
    pub output: String,
    pub connections: Connections,
    /// What the parameter of a callback or block stands for.
    pub subject: Value,
    pub variables: HashMap<String, Value>,
    /// The file of the last call, if that opened one, and whether it emptied it.
    pub just_opened: Option<(String, bool)>,
    /// The variables that stand for every file that matches a pattern.
    listings: HashSet<String>,
}

pub fn is_separator(token: &Token) -> bool {
    matches!(token, Symbol(";" | "," | ":") | Name("if" | "elif" | "unless" | "for" | "as"))
}

/// Every token within `tokens`, at any depth.
fn flattened<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t Token<'a>> {
    let (mut all, mut pending) = (Vec::new(), vec![tokens]);
    while let Some(tokens) = pending.pop() {
        for token in tokens {
            match token {
                Group(_, inner) => pending.push(inner),
                _ => all.push(token),
            }
        }
    }
    all
}

fn names<'a>(tokens: &[Token<'a>]) -> Vec<&'a str> {
    let name = |token: &Token<'a>| {
        if let Name(name) = token { Some(*name) } else { None }
    };
    flattened(tokens).into_iter().filter_map(name).collect()
}

/// Takes the tokens before the first that `ends`.
pub fn take_until<'t, 'a>(
    rest: &mut &'t [Token<'a>],
    ends: impl Fn(&Token) -> bool,
) -> &'t [Token<'a>] {
    rest.split_off(..rest.iter().position(ends).unwrap_or(rest.len())).unwrap_or_default()
}

impl<'a, 's> Reader<'a, 's> {
    pub fn new(shell: &'a mut Shell<'s>, dialect: Dialect, stdin: &'a str) -> Self {
        Self {
            connections: Connections::new(shell),
            shell,
            dialect,
            stdin,
            output: String::new(),
            subject: unknown().into(),
            variables: HashMap::new(),
            just_opened: None,
            listings: HashSet::new(),
        }
    }

    pub fn program(mut self, tokens: &[Token]) -> String {
        // An awk pattern before the first block picks only some lines.
        let whole = self.dialect != Dialect::Awk || matches!(tokens.first(), Some(Group('{', _)));
        let line = if whole { self.stdin.trim_end().to_owned() } else { derived(self.stdin) };
        for name in ["$0", "$1", "$_"] {
            self.variables.insert(name.to_owned(), line.clone().into());
        }
        self.items(tokens, true);
        self.finish_connections();
        self.output + &derived(self.stdin)
    }

    fn bind(&mut self, name: &str, value: Value) {
        self.shell.spend(value.size());
        if value
            .texts
            .iter()
            .any(|text| text.len() < 256 && text.contains('*') && !text.contains(' '))
        {
            self.listings.insert(name.to_owned());
        }
        self.variables.insert(name.to_owned(), value);
    }

    /// The statements of a block, or the items between brackets, where `a=b` is a keyword.
    pub fn items(&mut self, mut rest: &[Token], assigns: bool) -> Vec<Item> {
        let mut items = Vec::new();
        if !self.shell.descend() {
            return items;
        }
        let is_flat = self.dialect == Dialect::Python && !assigns;
        if let Some(at @ 1..) = rest.iter().position(|t| *t == Name("for")).filter(|_| is_flat) {
            // A comprehension binds its variable after using it.
            self.items(&rest[at..], true);
            rest = &rest[..at];
        }
        let mut key = None;
        while !rest.is_empty() && self.shell.spend(8) {
            match rest {
                [Name(name), Symbol(":"), ..] | [Name(name), Symbol("="), ..] if !assigns => {
                    (key, rest) = (Some((*name).to_owned()), &rest[2..]);
                }
                [Text(name), Symbol(":" | "=>"), ..] => {
                    (key, rest) = (Some(name.clone()), &rest[2..]);
                }
                [Name(name), Symbol(":"), ..] if self.dialect != Dialect::Python => {
                    (key, rest) = (Some((*name).to_owned()), &rest[2..]);
                }
                _ => {
                    if let Some(value) = self.statement(&mut rest) {
                        items.push((key.take(), value));
                    }
                }
            }
        }
        self.shell.ascend();
        items
    }

    /// Takes at least one token. Returns the value of an expression.
    fn statement(&mut self, rest: &mut &[Token]) -> Option<Value> {
        let tokens = *rest;
        match tokens {
            [Name("import" | "from"), Name(_) | Group('{', _) | Symbol("." | "*"), ..] => {
                self.import(take_until(rest, |token| *token == Symbol(";")));
            }
            [Name("def" | "class"), Name(_), Group('(', parameters), after @ ..] => {
                names(parameters).iter().for_each(|name| drop(self.variables.remove(*name)));
                *rest = after;
            }
            [Name("function"), Name(_), Group('(', parameters), after @ ..]
            | [Name("function"), Group('(', parameters), after @ ..]
            | [Group('(', parameters), Symbol("=>"), after @ ..] => {
                names(parameters).iter().for_each(|name| self.bind(name, self.subject.clone()));
                *rest = after;
            }
            [Name(name), Symbol("=>"), after @ ..]
            | [Symbol("|"), Name(name), Symbol("|"), after @ ..] => {
                self.bind(name, self.subject.clone());
                *rest = after;
            }
            [Name("for" | "foreach"), after @ ..] => {
                *rest = after;
                self.for_loop(rest);
            }
            [Name("if" | "elif" | "unless"), after @ ..] => {
                *rest = after;
                self.narrow_listings(after);
            }
            [Name(name), Symbol(operator @ ("=" | "+=")), after @ ..] => {
                *rest = after;
                let value = self.expression(rest);
                let old = self.variables.get(*name).filter(|_| *operator == "+=");
                self.bind(name, old.map_or_else(|| value.clone(), |old| old.plus(&value)));
            }
            [first, after @ ..] if is_separator(first) => *rest = after,
            _ => {
                let value = self.expression(rest);
                if let [Name("as"), Name(name), ..] = rest {
                    self.bind(name, value.clone());
                }
                *rest = &tokens[(tokens.len() - rest.len()).max(1)..];
                return Some(value);
            }
        }
        None
    }

    fn import(&mut self, statement: &[Token]) {
        if let Some(Text(module)) = statement.last() {
            let module = self.load_module(module);
            return names(statement).iter().for_each(|name| self.bind(name, module.clone()));
        }
        let words = names(statement);
        let at = words.iter().position(|word| *word == "import").unwrap_or(0);
        let package = words.get(1..at).unwrap_or_default().join(".");
        self.load_module(&package);
        for (index, name) in words.iter().enumerate().skip(at + 1).filter(|(_, w)| **w != "as") {
            let original = if words[index - 1] == "as" { words[index - 2] } else { name };
            let full = format!("{package}.{original}");
            let value = match at {
                0 => self.load_module(original),
                _ => self.special(&full).unwrap_or_else(|| Value::named(&full)),
            };
            self.bind(name, value);
        }
    }

    fn for_loop(&mut self, rest: &mut &[Token]) {
        self.just_opened = None;
        let mut header = match *rest {
            [Name(name), Group('(', list), ..] => {
                let value = self.group('[', list).element();
                return self.bind(name, value);
            }
            [Group('(', inner), ..] if self.dialect != Dialect::Python => inner,
            _ => take_until(rest, |token| matches!(token, Symbol(":" | ";") | Name("if" | "for"))),
        };
        let targets = names(take_until(&mut header, |token| matches!(token, Name("in" | "of"))));
        let mut source = header.get(1..).unwrap_or_default();
        let value = self.expression(&mut source).element();
        self.items(source, true);
        for (index, name) in targets.iter().enumerate() {
            let part = match index {
                _ if targets.len() == 1 => value.clone(),
                0 if value.name == "walk" => value.map(|folder| format!("{folder}/**")),
                _ if value.name == "walk" => "*".to_owned().into(),
                _ => Value::made_from([&value]),
            };
            self.bind(name, part);
        }
    }

    /// After `if name.endswith(".pyc")`, a listing stands only for those files.
    fn narrow_listings(&mut self, mut rest: &[Token]) {
        if self.listings.is_empty() {
            return;
        }
        let ends = |token: &Token| matches!(token, Symbol(":" | ";") | Group('{', _));
        let condition = flattened(take_until(&mut rest, ends));
        self.shell.spend(condition.len() * self.listings.len());
        let keeps_most = |token: &&Token| {
            matches!(token, Symbol("!=") | Name("not" | "isfile" | "isdir" | "is_file" | "is_dir"))
        };
        let kinds: Vec<_> = condition
            .iter()
            .filter_map(|token| if let Text(text) = token { Some(text.clone()) } else { None })
            .collect();
        if condition.iter().any(keeps_most) && kinds.len() < 2 {
            return;
        }
        let kinds = Value::list(kinds);
        let narrow = |path: &str, kind: &str| match path.ends_with('*') && kind.starts_with('.') {
            true => format!("{path}{kind}"),
            false => derived(path),
        };
        for name in self.listings.drain() {
            if let Some(value) = self.variables.get_mut(&name).filter(|value| !value.is_list) {
                *value = match kinds.texts.is_empty() {
                    true => Value::made_from([&*value]),
                    false => value.combine(&kinds, narrow),
                };
            }
        }
    }
}
