//! The commands that a script spells out, for a reader that judges nothing.

use super::{Part, Statement, Word, parse};

/// The words of each, in the order of the text. A word that needs expanding is empty.
pub fn commands_in(source: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    parse(source, 0).iter().for_each(|script| list(script, &mut commands));
    commands
}

fn list(statement: &Statement, commands: &mut Vec<Vec<String>>) {
    match statement {
        Statement::Simple { words, .. } if !words.is_empty() => {
            commands.push(words.iter().map(|word| literal(word).unwrap_or_default()).collect())
        }
        Statement::Sequence(parts) | Statement::Pipeline(parts) => {
            parts.iter().for_each(|part| list(part, commands))
        }
        Statement::Subshell(body)
        | Statement::Branch(body)
        | Statement::Loop(body)
        | Statement::For { body, .. }
        | Statement::Redirected(body, _) => list(body, commands),
        Statement::Case { arms, .. } => arms.iter().for_each(|(_, arm)| list(arm, commands)),
        Statement::Simple { .. } | Statement::Function { .. } | Statement::Expansion(_) => {}
    }
}

fn literal(word: &Word) -> Option<String> {
    word.iter().map(|part| if let Part::Text(text) = part { Some(&**text) } else { None }).collect()
}
