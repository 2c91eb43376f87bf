//! One loose tokenizer for several languages. It tells code from strings and comments, and pairs
//! brackets; it accepts anything.

use std::ops::Range;

use super::Dialect;
use crate::builtin::text::{is_hole, unescape};
use crate::limits::MAX_DEPTH;

#[derive(Clone, Debug, PartialEq)]
pub enum Token<'a> {
    Name(&'a str),
    Text(String),
    /// An operator. Member access is always `.`, joining is `+` and a statement ends with `;`.
    Symbol(&'a str),
    /// Brackets; or `"` for a string with code in it, and a backquote for a shell command.
    Group(char, Vec<Token<'a>>),
}

pub struct Tokenizer<'a> {
    dialect: Dialect,
    source: &'a str,
    at: usize,
    depth: usize,
    pub too_deep: bool,
    pub comments: Vec<Range<usize>>,
}

fn closer(open: char) -> char {
    match open {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        '<' => '>',
        other => other,
    }
}

/// The length of `text` up to the `}` that closes a `{` before it.
fn until_closed(text: &str) -> usize {
    let mut open = 1;
    let end = text.find(|c| {
        open += i32::from(c == '{') - i32::from(c == '}');
        open == 0
    });
    end.unwrap_or(text.len())
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl<'a> Tokenizer<'a> {
    pub fn new(dialect: Dialect, source: &'a str) -> Self {
        Self { dialect, source, at: 0, depth: 0, too_deep: false, comments: Vec::new() }
    }

    fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken = &self.rest()[..length];
        self.at += length;
        taken
    }

    /// Takes the text before `end`, passing over escaped characters, and then `end` itself.
    fn take_until(&mut self, end: &str, one_line: bool) -> &'a str {
        let (rest, mut escaped) = (self.rest(), false);
        for (at, c) in rest.char_indices() {
            if !escaped && (rest[at..].starts_with(end) || one_line && c == '\n') {
                self.at += at + if c == '\n' { 0 } else { end.len() };
                return &rest[..at];
            }
            escaped = c == '\\' && !escaped;
        }
        self.take(rest.len())
    }

    /// The tokens up to the end of the source, or of the group that `open` began.
    pub fn tokens(&mut self, open: Option<char>) -> Vec<Token<'a>> {
        let mut tokens = Vec::new();
        self.too_deep |= self.depth >= MAX_DEPTH;
        self.depth += 1;
        while let Some(next) = self.rest().chars().next().filter(|_| !self.too_deep) {
            if self.comment(next) {
                continue;
            }
            let start = self.at;
            self.at += next.len_utf8();
            match next {
                '\n' if !matches!(open, Some('(' | '[')) => tokens.push(Token::Symbol(";")),
                '\\' if self.rest().starts_with('\n') => self.at += 1,
                _ if next.is_whitespace() => {}
                '(' | '[' | '{' => tokens.push(Token::Group(next, self.tokens(Some(next)))),
                ')' | ']' | '}' if open.is_some() => break,
                '\'' | '"' | '`' => tokens.push(self.string(next, "")),
                '/' if self.starts_regex(tokens.last()) => {
                    self.take_until("/", true);
                    tokens.push(Token::Name("regex"));
                }
                '<' if self.dialect == Dialect::Perl && self.rest().starts_with('*') => {
                    tokens.push(Token::Text(self.take_until(">", true).to_owned()));
                }
                _ if is_hole(next) => tokens.push(Token::Text(next.into())),
                _ if is_name(next) || next == '$' || next == '@' || self.starts_literal(next) => {
                    self.at += usize::from(next == '$' && self.rest().starts_with('#'));
                    self.take(self.rest().find(|c| !is_name(c)).unwrap_or(self.rest().len()));
                    tokens.extend(self.word(&self.source[start..self.at]));
                }
                _ => {
                    self.at = start;
                    let symbol = self.symbol(next);
                    while symbol == "." && tokens.last() == Some(&Token::Symbol(";")) {
                        tokens.pop();
                    }
                    tokens.push(Token::Symbol(symbol));
                }
            }
        }
        self.depth -= 1;
        tokens
    }

    fn comment(&mut self, next: char) -> bool {
        let rest = self.rest();
        let slashes = matches!(self.dialect, Dialect::JavaScript | Dialect::Php);
        let length = match next {
            '#' if self.dialect != Dialect::JavaScript || self.at == 0 => rest.find('\n'),
            '/' if slashes && rest.starts_with("//") => rest.find('\n'),
            '/' if slashes && rest.starts_with("/*") => rest.find("*/").map(|end| end + 2),
            _ => return false,
        };
        let start = self.at;
        self.at += length.unwrap_or(rest.len());
        self.comments.push(start..self.at);
        true
    }

    fn starts_regex(&self, previous: Option<&Token>) -> bool {
        !matches!(self.dialect, Dialect::Python | Dialect::Php | Dialect::Plain)
            && matches!(previous, None | Some(Token::Symbol(_) | Token::Name("if" | "split")))
    }

    /// Ruby's `%x(...)` and its like.
    fn starts_literal(&self, next: char) -> bool {
        next == '%'
            && self.dialect == Dialect::Ruby
            && self.rest().starts_with(['x', 'w', 'q', 'Q'])
    }

    /// A name, or the string that it is a prefix of.
    fn word(&mut self, word: &'a str) -> Option<Token<'a>> {
        let next = self.rest().chars().next().unwrap_or(' ');
        let is_prefix = word.len() < 3 && word.chars().all(|c| "rbfuRBFU".contains(c));
        let quoting = match self.dialect {
            Dialect::Python if is_prefix && matches!(next, '\'' | '"') => {
                self.at += 1;
                return Some(self.string(next, word));
            }
            Dialect::JavaScript if word == "$" && next == '`' => {
                self.at += 1;
                let command = self.take_until("`", false);
                return Some(Token::Group('`', self.pieces(command)));
            }
            Dialect::Perl => matches!(word, "q" | "qq" | "qx" | "qw"),
            Dialect::Ruby => word.starts_with('%'),
            _ => false,
        };
        if quoting && "([{</|!".contains(next) {
            self.at += 1;
            let text = self.take_until(&closer(next).to_string(), false);
            let words = text.split_whitespace().map(|word| Token::Text(word.to_owned()));
            return Some(match word.chars().last() {
                Some('x') => Token::Group('`', self.pieces(text)),
                Some('w') => {
                    let list = words.flat_map(|word| [word, Token::Symbol(",")]).collect();
                    Token::Group('(', vec![Token::Group('[', list)])
                }
                _ => Token::Group('"', self.pieces(text)),
            });
        }
        match word {
            "const" | "let" | "var" | "my" | "our" | "local" | "await" | "async" | "yield" => None,
            "new" if self.dialect != Dialect::Ruby && self.dialect != Dialect::Perl => None,
            "and" | "or" | "else" | "do" | "then" | "end" | "return" | "with" | "while"
                if !self.source[..self.at - word.len()].ends_with(['.', '>']) =>
            {
                Some(Token::Symbol(";"))
            }
            _ => Some(Token::Name(word)),
        }
    }

    fn symbol(&mut self, next: char) -> &'a str {
        const PAIRS: [&str; 13] =
            ["==", "!=", "<=", ">=", "=>", "+=", ".=", "->", "::", "..", "&&", "||", "=~"];
        let pair = PAIRS.iter().any(|pair| self.rest().starts_with(pair));
        let dot_joins = matches!(self.dialect, Dialect::Perl | Dialect::Php);
        match self.take(if pair { 2 } else { next.len_utf8() }) {
            "->" | "::" => ".",
            "." if dot_joins => "+",
            ".." => "+",
            ".=" => "+=",
            "&&" | "||" => ";",
            other => other,
        }
    }

    /// What follows an opening quote.
    fn string(&mut self, quote: char, prefix: &str) -> Token<'a> {
        let single = quote.to_string();
        let triple = self.dialect == Dialect::Python && self.rest().starts_with(&single.repeat(2));
        self.at += if triple { 2 } else { 0 };
        let is_script = matches!(self.dialect, Dialect::Perl | Dialect::Ruby | Dialect::Php);
        let one_line = !triple && !is_script && quote != '`';
        let text = self.take_until(&single.repeat(if triple { 3 } else { 1 }), one_line);
        match quote {
            '`' if self.dialect == Dialect::JavaScript => Token::Group('"', self.pieces(text)),
            '`' => Token::Group('`', self.pieces(text)),
            '"' if is_script => Token::Group('"', self.pieces(text)),
            _ if prefix.contains(['f', 'F']) => Token::Group('"', self.pieces(text)),
            _ if is_script || prefix.contains(['r', 'R']) => Token::Text(text.to_owned()),
            _ => Token::Text(unescape(text)),
        }
    }

    /// A string's text, and the code that is spliced into it.
    fn pieces(&mut self, mut text: &'a str) -> Vec<Token<'a>> {
        let opening = match self.dialect {
            Dialect::Python => "{",
            Dialect::JavaScript => "${",
            Dialect::Ruby => "#{",
            _ => "$",
        };
        let mut pieces = Vec::new();
        while let Some((before, after)) = text.split_once(opening) {
            pieces.push(Token::Text(unescape(before)));
            let length = match opening {
                "$" => after.find(|c| !is_name(c)).unwrap_or(after.len()),
                _ => until_closed(after),
            };
            if opening == "$" {
                let name = &text[before.len()..=before.len() + length];
                pieces.push(if length == 0 { Token::Text("$".into()) } else { Token::Name(name) });
                text = &after[length..];
            } else {
                let mut inner =
                    Self { depth: self.depth, ..Self::new(self.dialect, &after[..length]) };
                pieces.push(Token::Group('(', inner.tokens(None)));
                self.too_deep |= inner.too_deep;
                text = after.get(length + 1..).unwrap_or_default();
            }
        }
        pieces.push(Token::Text(unescape(text)));
        pieces
    }
}
