//! Bash source to a small tree. `tree-sitter-bash` finds the structure; words are read here.

mod heredocs;
mod listing;
mod lower;
mod redirects;
mod word;

use std::cell::RefCell;
use std::ops::{ControlFlow, Range};
use std::rc::Rc;
use std::time::Instant;

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use self::heredocs::Heredoc;
pub use self::listing::commands_in;
use crate::limits::{MAX_SCRIPT_BYTES, MAX_TIME, Unreadable};

/// The grammar's scanner keeps any here-documents that it sees, as within backquotes, in
/// a fixed buffer that must not fill.
const MAX_HEREDOC_DELIMITER_BYTES: usize = 700;

#[derive(Clone, Debug)]
pub enum Statement {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
        span: Span,
    },
    Sequence(Vec<Statement>),
    Pipeline(Vec<Statement>),
    Subshell(Box<Statement>),
    /// May or may not run.
    Branch(Box<Statement>),
    /// The condition and the body of a `while`.
    Loop(Box<Statement>),
    For {
        variable: String,
        words: Option<Vec<Word>>,
        body: Box<Statement>,
    },
    Case {
        subject: Vec<Word>,
        arms: Vec<(Vec<Word>, Statement)>,
        falls_through: bool,
    },
    Function {
        name: String,
        body: Rc<Statement>,
    },
    Redirected(Box<Statement>, Vec<Redirect>),
    /// A test or arithmetic: only its substitutions matter.
    Expansion(Word),
}

impl Statement {
    /// Of a command with its redirections, or of a pipeline.
    pub fn span(&self) -> Option<Span> {
        match self {
            Self::Simple { span, .. } => Some(span.clone()),
            Self::Redirected(body, redirects) if matches!(**body, Self::Simple { .. }) => {
                redirects.iter().map(|it| it.span.clone()).chain(body.span()).reduce(Span::joined)
            }
            Self::Pipeline(stages) => {
                let spans = stages.iter().map(Self::span).collect::<Option<Vec<_>>>()?;
                spans.into_iter().reduce(Span::joined)
            }
            _ => None,
        }
    }
}

/// Where something was written.
#[derive(Clone, Debug)]
pub struct Span {
    pub source: Rc<str>,
    pub range: Range<usize>,
}

impl Span {
    pub fn text(&self) -> &str {
        self.source.get(self.range.clone()).unwrap_or_default()
    }

    pub fn holds(&self, other: &Self) -> bool {
        self.text().contains(other.text())
    }

    fn joined(self, other: Self) -> Self {
        Self {
            range: self.range.start.min(other.range.start)..self.range.end.max(other.range.end),
            ..self
        }
    }
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub name: String,
    pub append: bool,
    pub array: bool,
    pub words: Vec<Word>,
}

#[derive(Clone, Debug)]
pub struct Redirect {
    /// A number, or the variable of `{name}>file`.
    pub descriptor: Option<String>,
    pub kind: RedirectKind,
    pub target: Word,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RedirectKind {
    Read,
    Write,
    Append,
    CopyInput,
    CopyOutput,
    /// A here-document or here-string.
    Text,
}

pub type Word = Vec<Part>;

#[derive(Clone, Debug)]
pub enum Part {
    Text(String),
    Home,
    /// An unquoted `{`, `,` or `}`, until braces are expanded.
    Brace(char),
    Parameter {
        name: String,
        index: Option<String>,
        operator: String,
        operand: Word,
        quoted: bool,
    },
    Command {
        body: Rc<Statement>,
        quoted: bool,
    },
    Arithmetic(Word),
    ProcessInput(Rc<Statement>),
    ProcessOutput(Rc<Statement>),
}

/// `depth` is how deeply the source is already nested.
pub fn parse(source: &str, depth: usize) -> Result<Statement, Unreadable> {
    let (tree, heredocs) = parse_tree(source)?;
    let root = tree.root_node();
    lower::Lowering { source, shared: source.into(), root, heredocs: &heredocs, depth }
        .statement(root)
}

/// `source` without its comments, or as it is if it cannot be parsed.
pub fn without_comments(source: &str) -> String {
    let Ok((tree, _)) = parse_tree(source) else {
        return source.to_owned();
    };
    let mut kept = String::new();
    let mut from = 0;
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        let before = source.get(from..node.start_byte()).unwrap_or_default();
        if node.kind() == "comment" && starts_a_word(source.as_bytes(), node.start_byte()) {
            kept.push_str(before.trim_end_matches([' ', '\t']));
            from = node.end_byte();
        }
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return (kept + source.get(from..).unwrap_or_default()).trim().to_owned();
                }
            }
        }
    }
}

/// Bash begins a comment only where a word could begin; the grammar is less strict.
fn starts_a_word(source: &[u8], at: usize) -> bool {
    let mut before = &source[..at];
    while let Some(joined) = before.strip_suffix(b"\\\n") {
        before = joined;
    }
    let escapes = before.iter().rev().skip(1).take_while(|&&byte| byte == b'\\').count();
    before.last().is_none_or(|last| b" \t\n;&|()`".contains(last) && escapes % 2 == 0)
}

fn parse_tree(source: &str) -> Result<(Tree, Vec<Heredoc>), Unreadable> {
    if source.len() > MAX_SCRIPT_BYTES {
        return Err(Unreadable::TooLong);
    }
    if source.contains('\0') {
        return Err(Unreadable::Syntax);
    }
    // Only ASCII has meaning to bash, and the grammar's scanner is not safe with the rest.
    let mut bytes: Vec<u8> = source.bytes().map(|b| if b.is_ascii() { b } else { b'x' }).collect();
    let heredocs = if source.contains("<<") { heredocs::find(source) } else { Vec::new() };
    heredocs.iter().for_each(|heredoc| heredoc.mask(&mut bytes));
    if heredoc_load(&String::from_utf8_lossy(&bytes)) > MAX_HEREDOC_DELIMITER_BYTES {
        return Err(Unreadable::TooComplex);
    }
    bytes.push(b'\n');
    mask_leading_backslashes(&mut bytes);
    let tree = run_parser(&bytes).or_else(|_| {
        mask_grammar_gaps(&mut bytes);
        run_parser(&bytes)
    })?;
    let agreed = heredocs.iter().all(|heredoc| grammar_agrees(&tree, heredoc));
    if agreed { Ok((tree, heredocs)) } else { Err(Unreadable::Syntax) }
}

/// A body is hidden from the grammar only if that too finds a redirection, and a line that ends.
fn grammar_agrees(tree: &Tree, heredoc: &Heredoc) -> bool {
    let node_at = |at: usize| tree.root_node().descendant_for_byte_range(at, at + 1);
    let redirect = node_at(heredoc.operator.start).and_then(|operator| operator.parent());
    let is_text =
        |kind: &str| ["string", "expansion", "word"].iter().any(|text| kind.contains(text));
    redirect.is_some_and(|redirect| redirect.kind() == "file_redirect")
        && (heredoc.body.is_empty()
            || node_at(heredoc.body.start - 1).is_none_or(|node| !is_text(node.kind())))
}

/// The most that one line's here-documents ask the scanner to remember.
fn heredoc_load(source: &str) -> usize {
    const OVERHEAD: usize = 8;
    let delimiter = |after: &str| {
        let after = after.trim_start_matches(['-', ' ', '\t']);
        let end = match after.chars().next() {
            Some(quote @ ('\'' | '"')) => after[1..].find(quote),
            _ => after.find(char::is_whitespace),
        };
        end.unwrap_or(after.len()) + OVERHEAD
    };
    let load = |line: &str| line.split("<<").skip(1).map(delimiter).sum();
    if source.contains("<<") { source.lines().map(load).max().unwrap_or(0) } else { 0 }
}

/// The grammar takes a line that begins with a backslash for more of the line before.
fn mask_leading_backslashes(bytes: &mut [u8]) {
    for at in 0..bytes.len() {
        if matches!(bytes[at..], [b'\n', b'\\', next, ..] if next.is_ascii_alphanumeric()) {
            bytes[at + 1] = b'x';
        }
    }
}

/// Rewrites valid bash that the grammar rejects into the same shape at the same offsets. Words are
/// read from the original, so no text is lost.
fn mask_grammar_gaps(bytes: &mut [u8]) {
    for at in 0..bytes.len() {
        let before = at.checked_sub(1).map_or(b'\n', |before| bytes[before]);
        match bytes[at..] {
            // A test is a plain command to bash.
            [b'[', b' ', ..] if b" \t\n;&|(".contains(&before) => bytes[at] = b'x',
            // As in the pattern `*' '*`.
            [b'\'', b' ', b'\'', ..] if !b"\\$<".contains(&before) => bytes[at..at + 3].fill(b'x'),
            [b'f', b'o', b'r', b' ', ..] if b" \t\n".contains(&before) => {
                let name = bytes[at + 4..].iter().take_while(|b| b.is_ascii_alphanumeric()).count();
                if name > 0 && bytes[at + 4 + name..].starts_with(b" do\n") {
                    bytes[at + 4 + name] = b';';
                }
            }
            // As in `${text: -$count}`, whose offset the grammar takes only as a plain number.
            [b'$', b'{', ..] => mask_offset(&mut bytes[at + 2..]),
            [b'<', b'>', ..] => bytes[at] = b'>',
            [b'\\', b' ', ..] if before != b'\\' => bytes[at..at + 2].fill(b'x'),
            [b'\\', b'\n'] => bytes[at] = b' ',
            [b'$', next, ..] if b" \n|;)/.,%=+:]^&<>`\\".contains(&next) => bytes[at] = b'x',
            _ => {}
        }
    }
}

/// `text` follows a `${`. Any text can stand after the operator `:-`.
fn mask_offset(text: &mut [u8]) {
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_@*[]".contains(byte);
    let name = text.iter().take(256).take_while(is_name).count();
    if let [b':', next @ b' ', ..] = &mut text[name..] {
        *next = b'-';
    }
}

fn run_parser(bytes: &[u8]) -> Result<Tree, Unreadable> {
    thread_local! {
        static PARSER: RefCell<Parser> = RefCell::new({
            let mut parser = Parser::new();
            parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("a matching grammar");
            parser
        });
    }
    let started = Instant::now();
    let mut failure = Unreadable::Syntax;
    let mut watch = |state: &ParseState| {
        if started.elapsed() > MAX_TIME {
            failure = Unreadable::TooComplex;
        } else if !state.has_error() {
            return ControlFlow::Continue(());
        }
        ControlFlow::Break(())
    };
    let tree = PARSER.with_borrow_mut(|parser| {
        parser.reset();
        let options = ParseOptions::new().progress_callback(&mut watch);
        parser.parse_with_options(
            &mut |at, _| bytes.get(at..).unwrap_or_default(),
            None,
            Some(options),
        )
    });
    tree.filter(|tree| !tree.root_node().has_error()).ok_or(failure)
}
