//! Code in other languages. Only where it comes from is judged.

use super::shell::Shell;
use super::text::unknown;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Python,
}

pub fn follow(_shell: &mut Shell, _dialect: Dialect, _code: &str, _stdin: &str) -> String {
    unknown()
}

pub fn without_comments(_dialect: Dialect, code: &str) -> String {
    code.to_owned()
}
