//! A command past any of these limits is blocked as unreadable, never passed unread.

use std::time::Duration;

/// For the command, and for each script that it runs.
pub const MAX_SCRIPT_BYTES: usize = 1 << 20;
/// Of compound commands, substitutions, wrappers and scripts. Keeps the judge on its stack.
pub const MAX_DEPTH: usize = 100;
/// Pieces that the braces of one word may expand to.
pub const MAX_BRACE_PARTS: usize = 1 << 14;
/// Bytes that following a command may touch. Stops `a=$a$a` and calls that multiply.
pub const MAX_WORK: usize = 32 << 20;
/// What one step counts as, in bytes, towards [`MAX_WORK`].
pub const STEP_WORK: usize = 128;
/// For one parse, and for following one command. Some contrived input takes quadratic time.
pub const MAX_TIME: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it cannot be parsed as bash; write it more plainly")]
    Syntax,
    #[error("it, or a script it runs, is over {} MiB", MAX_SCRIPT_BYTES >> 20)]
    TooLong,
    #[error("it nests more than {MAX_DEPTH} levels deep")]
    TooDeep,
    #[error("it expands to more than the gate can follow; split it up")]
    TooComplex,
}
