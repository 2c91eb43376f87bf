//! The calls by which ORMs empty a table. Their connection is in the application's settings, out of
//! sight, so it is taken for the real one unless the code is a test or makes a database of its own.

use super::tokens::Token::{self, Group, Name, Symbol, Text};
use crate::builtin::rules::Effect;
use crate::builtin::shell::Shell;

const HINTS: [&str; 11] = [
    "DELETE", "DROP", "TRUNCATE", "delete", "destroy", "drop", "force", "truncate", "flush",
    ".del(", "remove(",
];
const OWN_DATABASE: [&str; 6] = [
    ":memory:",
    "settings.configure",
    "\"sqlite://\"",
    "'sqlite://'",
    "mongomock",
    "MongoMemoryServer",
];
/// Without spaces, and with `_` for each string.
const WIPES: &str = ".objects.all().delete() .query.delete() .deleteMany() .deleteMany({}) .deleteMany({where:{}}) .delete_many({})
    .remove({}) .drop_all( .dropDatabase( .dropAllTables( .drop_tables( .sync({force:true .destroy({where:{} .destroy({truncate:true
    .synchronize(true) .truncate({ .query().delete() .table(_).delete() .table(_).truncate() knex(_).del() knex(_).truncate()
    .all.destroy_all .all.delete_all .flushall() .flushdb()";
/// The same, after the name of a model.
const OF_A_MODEL: [&str; 4] = [".destroy_all", ".delete_all", ".truncate()", ").delete()"];

/// Whether a database that the code does not open itself is the person's.
pub fn uses_real_database(shell: &Shell, code: &str) -> bool {
    HINTS.iter().any(|hint| code.contains(hint))
        && !OWN_DATABASE.iter().any(|it| code.contains(it))
        && !shell.is_in_test()
}

pub fn judge(shell: &mut Shell, tokens: &[Token]) {
    let mut text = String::new();
    write(tokens, &mut text);
    let is_on_model = |call: &&str| {
        text.match_indices(call).any(|(at, _)| {
            let start = text[..at].trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
            text[start.len()..].starts_with(char::is_uppercase)
                && (!call.starts_with(')') || start.ends_with("query("))
        })
    };
    let found = WIPES.split_ascii_whitespace().find(|call| text.contains(call));
    if found.or_else(|| OF_A_MODEL.into_iter().find(is_on_model)).is_some() {
        shell.note(Effect::DropData);
    }
}

/// The code without its comments, strings and spaces.
fn write(tokens: &[Token], text: &mut String) {
    for token in tokens {
        match token {
            Name(word) if text.ends_with(char::is_alphanumeric) => *text += &format!(" {word}"),
            Name(word) | Symbol(word) => *text += word,
            Text(_) | Group('"' | '`', _) => text.push('_'),
            Group(open, inner) => {
                text.push(*open);
                write(inner, text);
                text.push(match open {
                    '(' => ')',
                    '[' => ']',
                    _ => '}',
                });
            }
        }
    }
}
