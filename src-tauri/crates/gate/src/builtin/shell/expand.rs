//! Variables, and the expansion of words into arguments.

use std::rc::Rc;

use super::Shell;
use crate::builtin::syntax::{Assignment, Part, Word};
use crate::builtin::text::{Origin, derived, has_wildcard, is_known, unknown, wildcard};

/// Longer values are not searched for a `${name%pattern}`, which takes cubic time.
const MAX_TRIMMED_BYTES: usize = 256;

/// The arguments that one word becomes.
#[derive(Default)]
struct Fields {
    done: Vec<String>,
    open: Option<String>,
}

impl Fields {
    fn push(&mut self, text: &str) {
        self.open.get_or_insert_default().push_str(text);
    }

    fn close(&mut self) {
        self.done.extend(self.open.take());
    }

    /// Pushes an expansion's result, split at `separators`.
    fn push_split(&mut self, text: &str, separators: Option<&str>) {
        let Some(separators) = separators else {
            return self.push(text);
        };
        for (index, piece) in text.split(|c| separators.contains(c)).enumerate() {
            if index > 0 {
                self.close();
            }
            if !piece.is_empty() {
                self.push(piece);
            }
        }
    }
}

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    ["SECRET", "TOKEN", "PASSW", "_KEY", "APIKEY", "CREDENTIAL", "DATABASE_URL"]
        .iter()
        .any(|part| name.contains(part))
}

impl Shell<'_> {
    pub fn set(&mut self, name: &str, value: &str) {
        self.set_array(name, vec![value.to_owned()]);
    }

    pub fn set_array(&mut self, name: &str, values: Vec<String>) {
        self.restore(name, Some(Rc::new(values)));
    }

    pub(super) fn restore(&mut self, name: &str, values: Option<Rc<Vec<String>>>) {
        if Rc::strong_count(&self.scope.variables) > 1 {
            self.spend(self.scope.variables.len() * 8);
        }
        let variables = Rc::make_mut(&mut self.scope.variables);
        match values {
            Some(values) => variables.insert(name.to_owned(), values),
            None => variables.remove(name),
        };
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.scope.variables.get(name)?.first().map(String::as_str)
    }

    pub(super) fn assign(&mut self, assignment: &Assignment, stdin: &str) {
        let old = self.scope.variables.get(&assignment.name).filter(|_| assignment.append);
        let mut values = old.map(|old| old.to_vec()).unwrap_or_default();
        self.spend(values.iter().map(|value| value.len() + 8).sum());
        if assignment.array {
            values.extend(self.expand_all(&assignment.words, stdin));
        } else {
            values = vec![values.concat() + &self.expand_whole(&assignment.words.concat(), stdin)];
        }
        self.set_array(&assignment.name, values);
    }

    pub(super) fn expand_all(&mut self, words: &[Word], stdin: &str) -> Vec<String> {
        words.iter().flat_map(|word| self.expand(word, true, stdin)).collect()
    }

    /// Expands a word without splitting it.
    pub(super) fn expand_whole(&mut self, word: &Word, stdin: &str) -> String {
        self.expand(word, false, stdin).join(" ")
    }

    fn expand(&mut self, word: &Word, split: bool, stdin: &str) -> Vec<String> {
        let mut fields = Fields::default();
        for part in word {
            let (values, quoted) = match part {
                Part::Text(text) => (vec![text.clone()], true),
                Part::Brace(brace) => (vec![brace.to_string()], true),
                _ => self.nested(|shell| shell.expand_part(part, stdin)),
            };
            if !self.spend(values.iter().map(|value| value.len() + 1).sum()) {
                return Vec::new();
            }
            let separators = (split && !quoted).then(|| self.variable("IFS").unwrap_or(" \t\n"));
            for (index, value) in values.iter().enumerate() {
                if index > 0 {
                    fields.close();
                }
                fields.push_split(value, separators);
            }
        }
        fields.close();
        fields.done
    }

    /// The part's values, and whether they are safe from splitting.
    fn expand_part(&mut self, part: &Part, stdin: &str) -> (Vec<String>, bool) {
        let value = match part {
            Part::Text(text) => text.clone(),
            Part::Brace(brace) => brace.to_string(),
            Part::Home => self.variable("HOME").unwrap_or(crate::builtin::paths::HOME).to_owned(),
            Part::Parameter { name, index, operator, operand, quoted } => {
                let operand = self.expand_whole(operand, stdin);
                return (self.parameter(name, index.as_deref(), operator, operand), *quoted);
            }
            Part::Command { body, quoted } => {
                let output = self.subshell(|shell| shell.statement(body, stdin));
                return (vec![output.trim_end_matches('\n').to_owned()], *quoted);
            }
            Part::Arithmetic(inner) => {
                let arithmetic = self.expand_whole(inner, stdin);
                self.forget_counters(&arithmetic);
                unknown()
            }
            Part::ProcessInput(body) => {
                let output = self.subshell(|shell| shell.statement(body, stdin));
                let path = format!("/dev/fd/{}", self.new_descriptor());
                self.written.insert(path.clone(), output);
                path
            }
            Part::ProcessOutput(body) => {
                self.subshell(|shell| shell.statement(body, &Origin::LOCAL.hole()));
                let path = format!("/dev/fd/{}", self.new_descriptor());
                self.process_outputs.insert(path.clone(), Rc::clone(body));
                path
            }
        };
        (vec![value], true)
    }

    /// `None` when the parameter is not set.
    fn lookup(&self, name: &str, index: Option<&str>) -> Option<Vec<String>> {
        let one = |value: &str| Some(vec![value.to_owned()]);
        if let Ok(position @ 1..) = name.parse::<usize>() {
            return one(self.scope.arguments.get(position - 1)?);
        }
        match name {
            "@" | "*" => Some(self.scope.arguments.to_vec()),
            "PWD" => one(&self.scope.cwd),
            "0" | "BASH_SOURCE" => one(self.variable("0").unwrap_or("bash")),
            "?" | "$" | "!" | "-" | "RANDOM" | "UID" | "USER" => one(&unknown()),
            _ if name.starts_with('#') => one(&unknown()),
            _ => {
                let name =
                    name.strip_prefix('!').map_or(Some(name), |pointer| self.variable(pointer))?;
                let values = self.scope.variables.get(name)?;
                match index.unwrap_or("0").parse::<usize>() {
                    Ok(position) => one(values.get(position).or(values.last())?),
                    Err(_) => Some(values.to_vec()),
                }
            }
        }
    }

    fn parameter(
        &mut self,
        name: &str,
        index: Option<&str>,
        operator: &str,
        operand: String,
    ) -> Vec<String> {
        let found = self.lookup(name, index);
        let counts = found
            .as_ref()
            .is_some_and(|values| !operator.starts_with(':') || !values.concat().is_empty());
        let secret = Origin::SECRET.when(is_secret_name(name));
        match operator {
            ":-" | "-" if !counts => return vec![operand],
            ":=" | "=" if !counts => {
                self.set(name, &operand);
                return vec![operand];
            }
            ":+" | "+" => return vec![if counts { operand } else { String::new() }],
            ":?" | "?" if !counts => return vec![secret.hole()],
            _ => {}
        }
        let Some(values) = found else {
            return vec![(Origin::UNSET | secret).hole()];
        };
        if let ("@" | "*", ":", Ok(first @ 1..)) = (name, operator, operand.parse::<usize>()) {
            return values.into_iter().skip(first - 1).collect();
        }
        let edited =
            |value: String| edit(&value, operator, &operand).unwrap_or_else(|| derived(&value));
        values.into_iter().map(edited).collect()
    }
}

/// Applies the operator of `${name%pattern}` and its like, where the result can be known.
fn edit(value: &str, operator: &str, operand: &str) -> Option<String> {
    match operator {
        "" if operand.is_empty() => return Some(value.to_owned()),
        ":-" | "-" | ":=" | "=" | ":?" | "?" => return Some(value.to_owned()),
        _ if !is_known(value)
            || has_wildcard(value)
            || value.len().max(operand.len()) > MAX_TRIMMED_BYTES =>
        {
            return None;
        }
        _ => {}
    }
    let mut cuts: Vec<_> = value.char_indices().map(|(at, _)| at).chain([value.len()]).collect();
    if matches!(operator, "##" | "%") {
        cuts.reverse();
    }
    let (from, to) = operand.split_once(['/', ':']).unwrap_or((operand, ""));
    Some(match operator {
        "#" | "##" => value
            [cuts.into_iter().find(|&at| wildcard(operand, &value[..at])).unwrap_or(0)..]
            .to_owned(),
        "%" | "%%" => value
            [..cuts.into_iter().find(|&at| wildcard(operand, &value[at..])).unwrap_or(value.len())]
            .to_owned(),
        "/" if !has_wildcard(from) => value.replacen(from, to, 1),
        "//" if !has_wildcard(from) => value.replace(from, to),
        ":" => {
            value.chars().skip(from.parse().ok()?).take(to.parse().unwrap_or(usize::MAX)).collect()
        }
        "" if operand.starts_with(',') => value.to_lowercase(),
        _ => return None,
    })
}
