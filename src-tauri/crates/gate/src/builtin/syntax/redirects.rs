//! Redirections and here-documents, which the grammar hangs in other places than bash does.

use tree_sitter::Node;

use super::heredocs::Heredoc;
use super::lower::{Lowered, Lowering, empty, fields, named};
use super::{Part, Redirect, RedirectKind, Statement, Word};
use crate::limits::Unreadable;

impl<'a> Lowering<'a> {
    /// Applies a redirection to the end of `chain`.
    pub fn redirect(&mut self, node: Node<'a>, chain: &mut [Statement]) -> Lowered<()> {
        let descriptor = node.child_by_field_name("descriptor");
        let operator =
            self.slice(descriptor.map_or(node.start_byte(), |fd| fd.end_byte())..node.end_byte());
        let children = named(node);
        // Where the grammar has still run on into the next line, that line would pass for arguments.
        let end_of_previous =
            [node.start_byte()].into_iter().chain(children.iter().map(Node::end_byte));
        for (end, child) in end_of_previous.zip(&children) {
            let blank = self.text(*child).len() - self.text(*child).trim_start().len();
            if self.slice(end..child.start_byte() + blank).replace("\\\n", "").contains('\n') {
                return Err(Unreadable::Syntax);
            }
        }
        let (kind, mut words) = match node.kind() {
            "heredoc_redirect" => return Err(Unreadable::Syntax),
            _ if let Some(heredoc) =
                self.heredoc_at(node.end_byte() - operator.trim_start().len()) =>
            {
                let mut words = vec![match heredoc.literal {
                    true => vec![Part::Text(self.slice(heredoc.body.clone()).to_owned())],
                    false => self.heredoc_text(heredoc.body.clone())?,
                }];
                words.extend(
                    self.words_of(fields(node, "destination").get(1..).unwrap_or_default())?,
                );
                (RedirectKind::Text, words)
            }
            "herestring_redirect" => {
                (RedirectKind::Text, self.words_of(&children[usize::from(descriptor.is_some())..])?)
            }
            _ => {
                let mut words = self.words_of(&fields(node, "destination"))?;
                let kind = match operator.trim_start().as_bytes() {
                    [b'<' | b'>', b'&', b'-', ..] => {
                        words.insert(0, vec![Part::Text("-".to_owned())]);
                        RedirectKind::CopyInput
                    }
                    [b'<', b'&', ..] => RedirectKind::CopyInput,
                    [b'>', b'&', ..] => RedirectKind::CopyOutput,
                    [b'<', ..] => RedirectKind::Read,
                    [b'>', b'>', ..] | [b'&', b'>', b'>', ..] => RedirectKind::Append,
                    _ => RedirectKind::Write,
                };
                (kind, words)
            }
        };
        let target = if words.is_empty() { Word::new() } else { words.remove(0) };
        let descriptor = descriptor.map(|fd| self.text(fd).to_owned());
        attach(
            chain,
            Redirect { descriptor, kind, target, span: self.span(node.byte_range()) },
            words,
            self.touches_word(node),
        )
    }

    fn touches_word(&self, redirect: Node) -> bool {
        !self.slice(0..redirect.start_byte()).ends_with([' ', '\t'])
    }

    fn heredoc_at(&self, operator: usize) -> Option<&'a Heredoc> {
        let found = self.heredocs.binary_search_by_key(&operator, |heredoc| heredoc.operator.start);
        self.heredocs.get(found.ok()?)
    }
}

/// The grammar hangs a redirection on a whole list or pipeline; bash, on its last command.
fn last_command(statement: &mut Statement) -> &mut Statement {
    match statement {
        Statement::Branch(inner) => last_command(inner),
        Statement::Pipeline(_) => match statement {
            Statement::Pipeline(stages) => {
                last_command(stages.last_mut().expect("two stages or more"))
            }
            _ => unreachable!("matched above"),
        },
        other => other,
    }
}

/// `arguments` are the words after the redirection's target, which belong to the command.
fn attach(
    chain: &mut [Statement],
    mut redirect: Redirect,
    arguments: Vec<Word>,
    touches_word: bool,
) -> Lowered<()> {
    let command = last_command(chain.last_mut().ok_or(Unreadable::Syntax)?);
    if !matches!(command, Statement::Redirected(..)) {
        *command = Statement::Redirected(Box::new(std::mem::replace(command, empty())), Vec::new());
    }
    if let Statement::Redirected(body, redirects) = command {
        if let Statement::Simple { words, .. } = body.as_mut() {
            if touches_word && redirect.descriptor.is_none() {
                redirect.descriptor = words.last().and_then(descriptor_word);
                words.truncate(words.len() - usize::from(redirect.descriptor.is_some()));
            }
            words.extend(arguments);
        } else if !arguments.is_empty() {
            let rest = Statement::Simple {
                assignments: Vec::new(),
                words: arguments,
                span: redirect.span.clone(),
            };
            **body = Statement::Sequence(vec![std::mem::replace(body, empty()), rest]);
        }
        redirects.push(redirect);
    }
    Ok(())
}

/// The grammar takes the `{name}` of `{name}>file`, and some digits, for arguments.
fn descriptor_word(word: &Word) -> Option<String> {
    match word.as_slice() {
        [Part::Brace('{'), Part::Text(name), Part::Brace('}')] => Some(name.clone()),
        [Part::Text(digits)] if digits.parse::<u8>().is_ok() => Some(digits.clone()),
        _ => None,
    }
}
