//! Statements for a database.

use super::rules::Effect;
use super::shell::Shell;

pub fn follow(shell: &mut Shell, code: &str) -> String {
    if code.split(';').any(|statement| statement.trim().to_lowercase().starts_with("drop table")) {
        shell.note(Effect::DropData);
    }
    super::text::unknown()
}
