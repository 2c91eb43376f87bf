//! A command past any of these limits is blocked as unreadable, never passed unread.

pub const MAX_SCRIPT_BYTES: usize = 1 << 20;
