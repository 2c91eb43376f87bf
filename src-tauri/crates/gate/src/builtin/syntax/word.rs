//! Reads quotes, expansions and braces in words. The grammar misses some substitutions, such as
//! backquotes in here-documents, so it is only asked where a `$(` ends.

use std::ops::Range;
use std::rc::Rc;

use super::heredocs::substitution_length;
use super::lower::{Lowered, Lowering};
use super::{Part, Statement, Word, parse};
use crate::builtin::text::unescape;
use crate::limits::{MAX_BRACE_PARTS, Unreadable};

#[derive(Clone, Copy, PartialEq)]
enum Context {
    Bare,
    DoubleQuotes,
    Heredoc,
    /// Within `${name` and its `}`.
    Operand,
}

fn push(word: &mut Word, text: &str) {
    match word.last_mut() {
        Some(Part::Text(last)) => last.push_str(text),
        _ => word.push(Part::Text(text.to_owned())),
    }
}

/// The length of `text` up to the first `close` that no backslash escapes.
fn until_unescaped(text: &str, close: char) -> Lowered<usize> {
    let mut escaped = false;
    let found = text.find(|c| {
        let closes = c == close && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    });
    found.ok_or(Unreadable::Syntax)
}

/// The length of `text` up to the bracket that closes its first character.
fn until_balanced(text: &str, open: char, close: char) -> Lowered<usize> {
    let mut depth = 0;
    let found = text.find(|c| {
        depth += i32::from(c == open) - i32::from(c == close);
        depth == 0
    });
    found.ok_or(Unreadable::Syntax)
}

fn name_length(text: &str) -> usize {
    match text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
        Some(0) => usize::from(text.starts_with(['@', '*', '#', '?', '$', '!', '-'])),
        length => length.unwrap_or(text.len()),
    }
}

impl Lowering<'_> {
    pub fn words(&mut self, mut rest: Range<usize>) -> Lowered<Vec<Word>> {
        let mut words = Vec::new();
        while !self.slice(rest.clone()).is_empty() {
            let word = self.word(&mut rest, Context::Bare)?;
            words.extend((!word.is_empty()).then_some(word));
        }
        Ok(words)
    }

    pub fn expanded_words(&mut self, range: Range<usize>) -> Lowered<Vec<Word>> {
        let mut done = Vec::new();
        let mut pending = self.words(range)?;
        pending.reverse();
        let mut parts_copied = 0;
        while let Some(word) = pending.pop() {
            let Some(cuts) = first_brace_list(&word) else {
                done.push(word);
                continue;
            };
            let (before, after) = (&word[..cuts[0]], &word[cuts[cuts.len() - 1] + 1..]);
            parts_copied += (before.len() + after.len() + 1) * (cuts.len() - 1);
            if parts_copied > MAX_BRACE_PARTS {
                return Err(Unreadable::TooComplex);
            }
            let choices = cuts.windows(2).rev().map(|cut| &word[cut[0] + 1..cut[1]]);
            pending.extend(choices.map(|choice| [before, choice, after].concat()));
        }
        Ok(done)
    }

    pub fn heredoc_text(&mut self, mut range: Range<usize>) -> Lowered<Word> {
        self.word(&mut range, Context::Heredoc)
    }

    /// Reads from the start of `rest` to whatever ends a word in `context`, and past it.
    fn word(&mut self, rest: &mut Range<usize>, context: Context) -> Lowered<Word> {
        let quoted = matches!(context, Context::DoubleQuotes | Context::Heredoc);
        let mut word = Word::new();
        while let Some(next) = self.slice(rest.clone()).chars().next() {
            rest.start += next.len_utf8();
            let after = self.slice(rest.clone());
            match (next, context) {
                (' ' | '\t' | '\n' | '\r', Context::Bare)
                | ('"', Context::DoubleQuotes)
                | ('}', Context::Operand) => break,
                ('\\', _) => match after.chars().next() {
                    Some('\n') => rest.start += 1,
                    Some(c)
                        if !quoted
                            || "$`\\".contains(c)
                            || (c, context) == ('"', Context::DoubleQuotes) =>
                    {
                        rest.start += c.len_utf8();
                        push(&mut word, &after[..c.len_utf8()]);
                    }
                    _ => push(&mut word, "\\"),
                },
                ('\'', Context::Bare | Context::Operand) if after.contains('\'') => {
                    let text = after.split('\'').next().unwrap_or_default();
                    rest.start += text.len() + 1;
                    push(&mut word, text);
                }
                ('"', Context::Bare | Context::Operand) => {
                    let inner = self.nested(|this| this.word(rest, Context::DoubleQuotes))?;
                    word.extend(inner.is_empty().then(|| Part::Text(String::new())));
                    word.extend(inner);
                }
                ('`', _) => {
                    let length = until_unescaped(after, '`')?;
                    rest.start += length + 1;
                    let source = after[..length].replace("\\`", "`").replace("\\$", "$");
                    word.push(Part::Command {
                        body: Rc::new(parse(&source, self.depth + 1)?),
                        quoted,
                    });
                }
                ('$', _) => self.nested(|this| this.dollar(rest, quoted, &mut word))?,
                ('<' | '>', Context::Bare) if after.starts_with('(') => {
                    let body = Rc::new(self.substitution(rest)?);
                    word.push(if next == '<' {
                        Part::ProcessInput(body)
                    } else {
                        Part::ProcessOutput(body)
                    });
                }
                ('~', Context::Bare | Context::Operand)
                    if matches!(word[..], [] | [.., Part::Brace(_)]) =>
                {
                    let user =
                        after.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(after.len());
                    rest.start += user;
                    word.push(Part::Home);
                }
                ('{' | ',' | '}', Context::Bare) => word.push(Part::Brace(next)),
                _ => push(&mut word, next.encode_utf8(&mut [0; 4])),
            }
        }
        Ok(word)
    }

    fn dollar(&mut self, rest: &mut Range<usize>, quoted: bool, word: &mut Word) -> Lowered<()> {
        let after = self.slice(rest.clone());
        if after.starts_with("((") && after[..until_balanced(after, '(', ')')?].ends_with(')') {
            let end = rest.start + until_balanced(after, '(', ')')?;
            word.push(Part::Arithmetic(self.heredoc_text(rest.start..end)?));
            rest.start = end + 1;
        } else if after.starts_with('(') {
            word.push(Part::Command { body: Rc::new(self.substitution(rest)?), quoted });
        } else if after.starts_with('{') {
            rest.start += 1;
            word.push(self.parameter(rest, quoted)?);
        } else if let Some(text) = after.strip_prefix('\'').filter(|_| !quoted) {
            let length = until_unescaped(text, '\'')?;
            rest.start += length + 2;
            push(word, &unescape(&text[..length]));
        } else if quoted || !after.starts_with('"') {
            let length = if after.starts_with(|c: char| c.is_ascii_digit()) {
                1
            } else {
                name_length(after)
            };
            rest.start += length;
            let name = after[..length].to_owned();
            word.push(match length {
                0 => Part::Text("$".to_owned()),
                _ => Part::Parameter {
                    name,
                    index: None,
                    operator: String::new(),
                    operand: Word::new(),
                    quoted,
                },
            });
        }
        Ok(())
    }

    /// `rest` starts after `${`.
    fn parameter(&mut self, rest: &mut Range<usize>, quoted: bool) -> Lowered<Part> {
        let whole = self.slice(rest.clone());
        let prefix = usize::from(whole.starts_with(['!', '#']) && name_length(&whole[1..]) > 0);
        let (name, mut after) = whole.split_at(prefix + name_length(&whole[prefix..]));
        let mut index = None;
        if let Some((subscript, tail)) =
            after.strip_prefix('[').and_then(|inner| inner.split_once(']'))
            && !subscript.contains(['(', '`', '{'])
        {
            (index, after) = (Some(subscript.to_owned()), tail);
        }
        let operators =
            [":-", ":=", ":+", ":?", "##", "%%", "//", "-", "=", "+", "?", "#", "%", "/", ":"];
        let operator =
            operators.into_iter().find(|operator| after.starts_with(operator)).unwrap_or_default();
        rest.start += whole.len() - after.len() + operator.len();
        let operand = self.word(rest, Context::Operand)?;
        Ok(Part::Parameter {
            name: name.to_owned(),
            index,
            operator: operator.to_owned(),
            operand,
            quoted,
        })
    }

    /// `rest` starts at the `(` of `$(`, `<(` or `>(`.
    fn substitution(&mut self, rest: &mut Range<usize>) -> Lowered<Statement> {
        let opening = rest.start - 1;
        let mut node = self.root;
        // The deepest node that holds the two opening characters and more.
        if let Some(found) = node.descendant_for_byte_range(opening, opening + 3) {
            node = found;
        }
        if node.kind().ends_with("_substitution")
            && self.slice(node.start_byte()..opening).trim().is_empty()
        {
            rest.start = node.end_byte();
            return self.nested(|this| this.block(node));
        }
        let text = self.slice(rest.clone());
        let length = substitution_length(text).ok_or(Unreadable::Syntax)?;
        rest.start += length + 1;
        parse(&text[1..length], self.depth + 1)
    }
}

/// The positions of the `{`, commas and `}` of the first list to close.
fn first_brace_list(word: &Word) -> Option<Vec<usize>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (at, part) in word.iter().enumerate() {
        match part {
            Part::Brace('{') => open.push(vec![at]),
            Part::Brace(',') => open.last_mut().into_iter().for_each(|cuts| cuts.push(at)),
            Part::Brace(_) => {
                if let Some(mut cuts) = open.pop().filter(|cuts| cuts.len() > 1) {
                    cuts.push(at);
                    return Some(cuts);
                }
            }
            _ => {}
        }
    }
    None
}
