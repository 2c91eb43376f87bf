//! Operators, members, calls and literals.

use super::Dialect;
use super::reader::{Reader, is_separator, take_until};
use super::tokens::Token::{self, Group, Name, Symbol, Text};
use super::value::Value;
use crate::builtin::text::unknown;

impl Reader<'_, '_> {
    pub fn expression(&mut self, rest: &mut &[Token]) -> Value {
        let (mut value, mut operator) = (None::<Value>, "");
        while let Some(next) = rest.first().filter(|next| !is_separator(next)) {
            match next {
                // A block after a call, and its parameter, are statements of their own.
                Symbol("|") if matches!(rest, [_, Name(_), Symbol("|"), ..]) => break,
                Symbol("<") if matches!(rest, [_, Symbol(">"), ..] | [_, Name("STDIN"), ..]) => {
                    (value, *rest) = (Some(self.stdin.to_owned().into()), &rest[2..]);
                }
                Symbol(symbol) => (operator, *rest) = (symbol, &rest[1..]),
                _ => {
                    let term = self.term(rest);
                    let joined = match (value, std::mem::take(&mut operator)) {
                        (None, _) => term,
                        (Some(left), "+" | "") => left.plus(&term),
                        (Some(left), "/") => left.join_path(&term),
                        (Some(left), "%") => left.fill("%s", &term.texts),
                        (Some(left), "|") if self.dialect == Dialect::Awk => {
                            match term.name == "getline" {
                                true => self.shell.try_shell(&left.text()).into(),
                                false => {
                                    self.shell.try_shell_with(&term.text(), &left.text()).into()
                                }
                            }
                        }
                        (Some(left), _) => Value::made_from([&left, &term]),
                    };
                    if !self.shell.spend(joined.size()) {
                        *rest = &[];
                    }
                    value = Some(joined);
                }
            }
        }
        value.unwrap_or_else(|| unknown().into())
    }

    /// A value with the members, calls and subscripts that follow it.
    fn term(&mut self, rest: &mut &[Token]) -> Value {
        let mut value = match rest.split_off_first() {
            Some(Name(name)) => self.variable(name),
            Some(Text(text)) => self.literal(text),
            Some(Group(kind, inner)) => self.group(*kind, inner),
            _ => Value::default(),
        };
        let mut receiver = Value::default();
        let is_terse = matches!(self.dialect, Dialect::Perl | Dialect::Ruby | Dialect::Awk);
        // Whether the last step named something that may be called without brackets.
        let mut callable =
            is_terse && !value.name.is_empty() && !value.name.starts_with(['$', '@']);
        while self.shell.spend(value.size()) {
            let tokens = *rest;
            let takes_arguments = std::mem::take(&mut callable);
            match tokens {
                [Group('(', inner), after @ ..] => {
                    *rest = after;
                    self.subject = receiver.clone().element();
                    let arguments = self.items(inner, false);
                    value = self.call(&value.name, std::mem::take(&mut receiver), &arguments);
                }
                [Text(_) | Name(_) | Group('"' | '`', _), ..] | [Symbol("<"), ..]
                    if takes_arguments && !is_separator(&tokens[0]) =>
                {
                    let ends = |t: &Token| matches!(t, Symbol(";") | Name("if" | "unless" | "for"));
                    let arguments = self.items(take_until(rest, ends), false);
                    return self.call(&value.name, receiver, &arguments);
                }
                // In Ruby, `file.read` is a call.
                _ if takes_arguments && !receiver.texts.is_empty() && !value.is_module() => {
                    self.subject = receiver.clone().element();
                    value = self.call(&value.name, std::mem::take(&mut receiver), &[]);
                }
                [Symbol("."), Name(member), after @ ..] => {
                    (*rest, callable) = (after, is_terse);
                    receiver = value;
                    value = self.member(&receiver, member);
                }
                [Group(bracket @ ('[' | '{'), inner), after @ ..]
                    if *bracket == '[' || value.name == "$ENV" =>
                {
                    *rest = after;
                    let index = self.group('(', inner);
                    receiver = value;
                    value = match &inner[..] {
                        [Text(_) | Group('"', _)] => self.member(&receiver, &index.text()),
                        [Name(key)] if !receiver.is_list => self.member(&receiver, key),
                        [Name(_)] => receiver.clone().element(),
                        _ => Value::made_from([&receiver]),
                    };
                }
                _ => break,
            }
        }
        value
    }

    fn variable(&mut self, name: &str) -> Value {
        let bound = self.variables.get(name).cloned();
        bound.or_else(|| self.special(name)).unwrap_or_else(|| Value::named(name))
    }

    pub fn group(&mut self, kind: char, inner: &[Token]) -> Value {
        if matches!(kind, '"' | '`') {
            let mut text = Value::from(String::new());
            for piece in inner {
                text = text.plus(&self.term(&mut std::slice::from_ref(piece)).element());
                if !self.shell.spend(text.size()) {
                    break;
                }
            }
            return if kind == '`' { self.shell.try_shell(&text.text()).into() } else { text };
        }
        let is_block = kind == '{' && self.dialect != Dialect::Python;
        let mut items = self.items(inner, is_block);
        match items.pop_if(|_| kind == '(') {
            Some((_, only)) if items.is_empty() => only,
            last => {
                Value::list(super::network::payload(&[items, last.into_iter().collect()].concat()))
            }
        }
    }
}
