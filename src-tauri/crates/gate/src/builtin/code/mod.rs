//! Code in other languages. It is read from top to bottom with every branch and function body
//! taken once, which is enough to see which paths, commands and data reach which calls.

mod calls;
mod expressions;
mod files;
mod network;
mod reader;
mod tokens;
mod value;
mod wipes;

use self::reader::Reader;
use self::tokens::Tokenizer;
use super::shell::Shell;
use crate::limits::Unreadable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Python,
    JavaScript,
    Perl,
    Ruby,
    Php,
    Awk,
    /// Calls and strings as most languages write them: Lua, R and Julia.
    Plain,
}

/// Follows `code`, and returns what it prints.
pub fn follow(shell: &mut Shell, dialect: Dialect, code: &str, stdin: &str) -> String {
    if !shell.spend(code.len() * 4) {
        return String::new();
    }
    let mut tokenizer = Tokenizer::new(dialect, code);
    let tokens = tokenizer.tokens(None);
    if tokenizer.too_deep {
        shell.give_up(Unreadable::TooDeep);
        return String::new();
    }
    let uses_real_database = wipes::uses_real_database(shell, code);
    if uses_real_database {
        wipes::judge(shell, &tokens);
    }
    let mut reader = Reader::new(shell, dialect, stdin);
    reader.connections.is_unseen_database_kept = uses_real_database;
    reader.program(&tokens)
}

pub fn without_comments(dialect: Dialect, code: &str) -> String {
    let mut tokenizer = Tokenizer::new(dialect, code);
    tokenizer.tokens(None);
    let (mut kept, mut from) = (String::new(), 0);
    for comment in tokenizer.comments {
        let before = code[from..comment.start].trim_end_matches([' ', '\t']);
        // Outside Python, a `#` or `//` later in a line may be within a regular expression.
        if dialect == Dialect::Python || comment.start == 0 || before.ends_with('\n') {
            kept += before;
            from = comment.end;
        }
    }
    (kept + &code[from..]).trim().to_owned()
}
