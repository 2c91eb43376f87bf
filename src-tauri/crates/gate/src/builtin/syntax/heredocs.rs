//! Finds here-documents as bash does. The grammar rejects many usual ones, such as
//! `python - <<EOF 2>&1 | tail`, and ends others too early, so it is not shown any.

use std::ops::Range;

#[derive(Debug)]
pub struct Heredoc {
    /// From `<<` to the end of the delimiter.
    pub operator: Range<usize>,
    pub body: Range<usize>,
    /// The end of the closing line.
    pub end: usize,
    /// Whether the delimiter was quoted, so that the body is not expanded.
    pub literal: bool,
}

/// One whose operator has been read, but not yet the end of that line.
struct Pending {
    heredoc: Heredoc,
    delimiter: Vec<u8>,
    strips_tabs: bool,
    substitutions: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Subshell,
    Substitution,
    Arithmetic,
    Parameter,
    DoubleQuotes,
}

#[derive(Default)]
struct Scanner<'a> {
    source: &'a [u8],
    at: usize,
    within: Vec<Within>,
    substitutions: usize,
    pending: Vec<Pending>,
    found: Vec<Heredoc>,
}

/// In order of their operators.
pub fn find(source: &str) -> Vec<Heredoc> {
    let mut scanner = Scanner { source: source.as_bytes(), ..Scanner::default() };
    while scanner.at < source.len() {
        scanner.step();
    }
    scanner.found.extend(scanner.pending.into_iter().map(|pending| pending.heredoc));
    scanner.found.sort_by_key(|heredoc| heredoc.operator.start);
    scanner.found
}

/// The length of `text` up to the bracket that closes its first character, as the end of `$(`.
pub fn substitution_length(text: &str) -> Option<usize> {
    let mut scanner = Scanner { source: text.as_bytes(), at: 1, ..Scanner::default() };
    scanner.open(Within::Substitution, 0);
    while scanner.at < text.len() && !scanner.within.is_empty() {
        scanner.step();
    }
    scanner.within.is_empty().then(|| scanner.at - 1)
}

impl Heredoc {
    /// Leaves `<xxxx` for the operator, and blanks for the body.
    pub fn mask(&self, bytes: &mut [u8]) {
        bytes[self.operator.start + 1..self.operator.end].fill(b'x');
        bytes[self.body.start..self.end].fill(b' ');
    }
}

impl Scanner<'_> {
    fn open(&mut self, within: Within, length: usize) {
        self.substitutions += usize::from(within == Within::Substitution);
        self.within.push(within);
        self.at += length;
    }

    /// Moves past the next `close`, from `skip` bytes on.
    fn pass(&mut self, skip: usize, close: u8, escapes: bool) {
        self.at += skip;
        while let Some(&byte) = self.source.get(self.at) {
            self.at += if escapes && byte == b'\\' { 2 } else { 1 };
            if byte == close {
                break;
            }
        }
    }

    fn step(&mut self) {
        use Within::*;
        let within = self.within.last().copied().unwrap_or(Subshell);
        let is_code = matches!(within, Subshell | Substitution);
        match (&self.source[self.at..], within) {
            ([b'\\', ..], _) => self.at += 2,
            ([b'`', ..], _) => self.pass(1, b'`', true),
            ([b'$', b'(', b'(', ..], _) => {
                [1, 2].into_iter().for_each(|n| self.open(Arithmetic, n))
            }
            ([b'$', b'(', ..], _) => self.open(Substitution, 2),
            ([b'$', b'{', ..], _) => self.open(Parameter, 2),
            ([b'"', ..], DoubleQuotes)
            | ([b'}', ..], Parameter)
            | ([b')', ..], Subshell | Substitution | Arithmetic) => {
                self.substitutions -= usize::from(self.within.pop() == Some(Substitution));
                self.at += 1;
            }
            (_, DoubleQuotes) => self.at += 1,
            ([b'"', ..], _) => self.open(DoubleQuotes, 1),
            ([b'$', b'\'', ..], _) => self.pass(2, b'\'', true),
            ([b'\'', ..], _) => self.pass(1, b'\'', false),
            ([b'(', ..], Arithmetic) => self.open(Arithmetic, 1),
            _ if !is_code => self.at += 1,
            ([b'(', b'(', ..], _) => self.open(Arithmetic, 1),
            ([b'<' | b'>', b'(', ..], _) => self.open(Substitution, 2),
            ([b'(', ..], _) => self.open(Subshell, 1),
            ([b'#', ..], _) if super::starts_a_word(self.source, self.at) => {
                self.at = self.end_of_line(self.at);
            }
            ([b'<', b'<', b'<', ..], _) => self.at += 3,
            ([b'<', b'<', ..], _) => self.operator(),
            ([b'\n', ..], _) => {
                self.at += 1;
                let ready = self.pending.partition_point(|p| p.substitutions < self.substitutions);
                self.pending.split_off(ready).into_iter().for_each(|pending| self.body(pending));
            }
            _ => self.at += 1,
        }
    }

    fn end_of_line(&self, from: usize) -> usize {
        let length = self.source[from..].iter().position(|&byte| byte == b'\n');
        length.map_or(self.source.len(), |length| from + length)
    }

    fn operator(&mut self) {
        let (start, strips_tabs) = (self.at, self.source[self.at..].starts_with(b"<<-"));
        self.at += 2 + usize::from(strips_tabs);
        self.at += self.source[self.at..].iter().take_while(|byte| b" \t".contains(byte)).count();
        let (mut delimiter, mut quote, mut literal) = (Vec::new(), None, false);
        while let Some(&byte) = self.source.get(self.at) {
            match (byte, quote, self.source.get(self.at + 1)) {
                (_, None, _) if b" \t\n;&|<>()".contains(&byte) => break,
                (b'\\', None, Some(b'\n')) => self.at += 1,
                (b'\\', None, Some(&next))
                | (b'\\', Some(b'"'), Some(&next @ (b'"' | b'\\' | b'$'))) => {
                    delimiter.push(next);
                    (self.at, literal) = (self.at + 1, true);
                }
                (b'$', None, Some(b'\'' | b'"')) => {}
                (b'\'' | b'"', None, _) => (quote, literal) = (Some(byte), true),
                _ if quote == Some(byte) => quote = None,
                _ => delimiter.push(byte),
            }
            self.at += 1;
        }
        let end = self.source.len();
        let heredoc = Heredoc { operator: start..self.at, body: end..end, end, literal };
        let substitutions = self.substitutions;
        self.pending.push(Pending { heredoc, delimiter, strips_tabs, substitutions });
    }

    /// Without its closing line, a body runs to the end of the source.
    fn body(&mut self, Pending { mut heredoc, delimiter, strips_tabs, .. }: Pending) {
        heredoc.body.start = self.at;
        let (mut line, mut line_start) = (Vec::new(), self.at);
        while self.at < self.source.len() {
            let end = self.end_of_line(self.at);
            let text = &self.source[self.at..end];
            let tabs = text.iter().take_while(|&&byte| strips_tabs && byte == b'\t').count();
            line.extend_from_slice(&text[tabs..]);
            let backslashes = text.iter().rev().take_while(|&&byte| byte == b'\\').count();
            let closed = match line.strip_prefix(&delimiter[..]) {
                Some([]) => Some(end),
                Some(rest @ [b')', ..]) if self.substitutions > 0 => Some(end - rest.len()),
                _ => None,
            };
            self.at = self.source.len().min(end + 1);
            if let Some(closed) = closed {
                (heredoc.body.end, heredoc.end) = (line_start, closed);
                self.at = if closed < end { closed } else { self.at };
                break;
            } else if !heredoc.literal && backslashes % 2 == 1 {
                line.pop();
            } else {
                line.clear();
                line_start = self.at;
            }
        }
        self.found.push(heredoc);
    }
}
