//! Statements for a database: SQL, and the like for MongoDB, Redis and Neo4j.

use super::loss::is_scratch_table;
use super::rules::Effect;
use super::shell::{Language, Shell};
use super::text::{is_hole, listed, unknown};

/// `kept` says whether the person would miss the database.
pub fn follow(shell: &mut Shell, code: &str, kept: bool) -> String {
    if !shell.spend(code.len() * 4) {
        return String::new();
    }
    let mut sql = String::new();
    for line in code.lines() {
        let (word, rest) = line.trim().split_once(' ').unwrap_or_default();
        match word {
            ".shell" | ".system" | "\\!" | "system" => drop(shell.try_shell(rest)),
            ".read" | "\\i" | "source" | "SOURCE" => {
                shell.execute_file(Language::Sql { kept }, rest.trim_matches([';', '\'', '"']), "");
            }
            _ if word.starts_with(['.', '\\']) => sql += ";",
            _ => sql += &format!("{line}\n"),
        }
    }
    let (mut created, mut statements) = (Vec::new(), statements(&sql));
    drop_rolled_back(&mut statements);
    for statement in statements.iter().filter(|_| kept) {
        let words: Vec<_> = statement.iter().map(String::as_str).collect();
        let table = table_of(&words);
        // A table is rebuilt by copying all its rows to another.
        if let ["insert" | "create", .., "from", source] = words[..] {
            created.push(source.to_owned());
        }
        if words.first() == Some(&"create") {
            created.push(table.to_owned());
        } else if let Some(effect) = effect_of(&words)
            && shell.spend(created.len())
            && !created.iter().any(|made| made == table)
            && !is_scratch_table(table)
        {
            shell.note_on(
                effect,
                &Vec::from_iter(
                    table.contains(char::is_alphabetic).then(|| format!("the data in {table}")),
                ),
            );
        }
    }
    unknown()
}

/// A trial that is taken back at the end changes nothing.
fn drop_rolled_back(statements: &mut Vec<Vec<String>>) {
    statements.retain(|words| !words.is_empty());
    let has_commit = statements.iter().any(|words| listed("commit end truncate drop", &words[0]));
    let begin = statements.iter().position(|words| words[0] == "begin");
    if let Some(at) =
        begin.filter(|_| !has_commit && statements.last().is_some_and(|it| it[..] == ["rollback"]))
    {
        statements.truncate(at);
    }
}

/// The words of each statement in lower case. Comments are left out, and a string is `'`.
fn statements(mut sql: &str) -> Vec<Vec<String>> {
    let mut statements = Vec::new();
    let mut words = Vec::new();
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || is_hole(c);
    while let Some(next) = sql.chars().next() {
        let past = |start: usize, end: &str| {
            sql[start..].find(end).map_or(sql.len(), |at| start + at + end.len())
        };
        let length = match next {
            '-' if sql.starts_with("--") => past(2, "\n"),
            // MySQL runs what is in `/*! */`.
            '/' if sql.starts_with("/*") && !sql.starts_with("/*!") => past(2, "*/"),
            '\'' => {
                words.push("'".to_owned());
                past(1, "'")
            }
            ';' => {
                statements.push(std::mem::take(&mut words));
                1
            }
            '(' | ')' | '=' => {
                words.push(next.to_string());
                1
            }
            _ if is_word(next) => {
                let length = sql.find(|c| !is_word(c)).unwrap_or(sql.len());
                words.push(sql[..length].to_lowercase());
                length
            }
            _ => next.len_utf8(),
        };
        sql = &sql[length..];
    }
    statements.push(words);
    statements
}

fn table_of<'a>(words: &[&'a str]) -> &'a str {
    const KEYWORDS: &str = "create drop truncate delete update alter table database schema from \
        if not exists temp temporary or replace only public main";
    words.iter().find(|word| !listed(KEYWORDS, word)).unwrap_or(&"")
}

fn effect_of(words: &[&str]) -> Option<Effect> {
    let condition = words.iter().position(|word| *word == "where").map(|at| &words[at + 1..]);
    let every_row = match condition {
        None => !words.contains(&"limit") && !words.contains(&"join"),
        // The second is `id > 0`.
        Some(["true" | "1"] | ["id", "0"] | ["id", "is", "not", "null"]) => true,
        Some([left, "=", right]) => left == right,
        Some(_) => false,
    };
    let drops = |part: &[&str]| {
        matches!(part, ["dropdatabase" | "drop" | "deletemany" | "remove", "(", ")"])
    };
    match words {
        ["drop", "table" | "database" | "schema" | "keyspace" | "tablespace" | "owned", ..]
        | ["truncate", _, ..]
        | ["flushall" | "flushdb", ..] => Some(Effect::DropData),
        ["alter", "table", ..] if words.windows(2).any(|pair| pair == ["drop", "column"]) => {
            Some(Effect::DropData)
        }
        // As in `set email = lower(email)`, which keeps what the column says.
        ["update", _, "set", column, "=", value @ ..]
            if value.contains(column) && !value.contains(&"=") =>
        {
            None
        }
        ["delete", _, ..] | ["update", _, _, ..] if every_row => Some(Effect::ChangeAllRows),
        ["match", "(", _, ")", .., "delete", _] if every_row => Some(Effect::DropData),
        _ => words.windows(3).any(drops).then_some(Effect::DropData),
    }
}
