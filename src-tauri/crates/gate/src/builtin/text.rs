//! Text that is only partly known.
//!
//! What cannot be known without running a command is one private-use character, a *hole*, which
//! says where that text comes from. Values are therefore plain strings, and origins survive
//! splitting, quoting, `eval` and being pasted into another language.

use std::ops::BitOr;

const FIRST_HOLE: u32 = 0x10_0000;
const ORIGIN_BITS: u32 = 7;
/// How many files the bits left in a hole can tell apart.
pub const MAX_FILES: usize = (1 << (16 - ORIGIN_BITS)) - 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(u32);

impl Origin {
    pub const PLAIN: Self = Self(0);
    pub const REMOTE: Self = Self(1);
    /// Read from this machine's files or programs.
    pub const LOCAL: Self = Self(2);
    pub const SECRET: Self = Self(4);
    pub const ENCODED: Self = Self(8);
    /// The output of a shell that is waiting for commands.
    pub const SHELL: Self = Self(16);
    /// A variable that nothing has set.
    pub const UNSET: Self = Self(32);
    /// The names of the files that git does not track.
    pub const UNTRACKED: Self = Self(64);

    pub fn of(text: &str) -> Self {
        Self(holes(text).fold(0, |all, hole| all | hole) & ((1 << ORIGIN_BITS) - 1))
    }

    pub fn any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::PLAIN }
    }

    pub fn hole(self) -> String {
        char::from_u32(FIRST_HOLE | self.0).into_iter().collect()
    }

    /// A hole that stands for the content of the numbered file.
    pub fn file_hole(self, file: usize) -> String {
        Self(self.0 | (file as u32 + 1) << ORIGIN_BITS).hole()
    }
}

impl BitOr for Origin {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

pub fn unknown() -> String {
    Origin::PLAIN.hole()
}

pub fn is_hole(c: char) -> bool {
    c as u32 >= FIRST_HOLE
}

pub fn is_known(text: &str) -> bool {
    holes(text).next().is_none()
}

fn holes(text: &str) -> impl Iterator<Item = u32> {
    let text = if text.is_ascii() { "" } else { text };
    text.chars().filter_map(|c| (c as u32).checked_sub(FIRST_HOLE))
}

/// The numbers of the files whose content `text` holds.
pub fn files_in(text: &str) -> impl Iterator<Item = usize> {
    holes(text).filter_map(|hole| ((hole >> ORIGIN_BITS) as usize).checked_sub(1))
}

/// Something unknown that was made from `text`.
pub fn derived(text: &str) -> String {
    Origin::of(text).without(Origin::UNSET).hole()
}

/// `text` as it is if its unset variables are empty.
pub fn without_unset(text: &str) -> String {
    text.replace(|c| is_hole(c) && c as u32 & Origin::UNSET.0 != 0, "")
}

/// Outside text, which must not pose as holes.
pub fn literal(text: &str) -> String {
    text.replace(is_hole, "\u{fffd}")
}

/// Whether `word` is in a list of words with white space between them.
pub fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry == word)
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// Matches a shell pattern. A bracket expression is taken to match any one character.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern, text);
    let mut last_star = None;
    while let Some(next) = text.chars().next() {
        let rest = match pattern.chars().next() {
            Some('*') => {
                pattern = &pattern[1..];
                last_star = Some((pattern, text));
                continue;
            }
            Some('?') => Some(&pattern[1..]),
            Some('[') if pattern.contains(']') => pattern.split_once(']').map(|(_, rest)| rest),
            _ => pattern.strip_prefix(next),
        };
        match (rest, last_star) {
            (Some(rest), _) => (pattern, text) = (rest, &text[next.len_utf8()..]),
            (None, Some((after_star, tried))) => {
                let mut remaining = tried.chars();
                remaining.next();
                (pattern, text) = (after_star, remaining.as_str());
                last_star = Some((pattern, text));
            }
            (None, None) => return false,
        }
    }
    pattern.chars().all(|c| c == '*')
}

/// Resolves backslash escapes as `printf` and `$'...'` do.
pub fn unescape(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_str(before);
        let mut chars = after.chars();
        let Some(kind) = chars.next() else {
            return out + "\\";
        };
        rest = chars.as_str();
        let (digits, radix, most) = match kind {
            'x' => (rest, 16, 2),
            'u' => (rest, 16, 4),
            'U' => (rest, 16, 8),
            '0' => (after, 8, if after.starts_with("01") { 4 } else { 3 }),
            '1'..='7' => (after, 8, 3),
            _ => ("", 8, 0),
        };
        let count = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        if let Ok(code) = u32::from_str_radix(&digits[..count], radix) {
            // NUL separates names wherever it is printed, as a new line does.
            out.push(char::from_u32(code).filter(|&c| c != '\0' && !is_hole(c)).unwrap_or('\n'));
            rest = &digits[count..];
            continue;
        }
        match kind {
            'n' => out.push('\n'),
            't' => out.push('\t'),
            'r' => out.push('\r'),
            '\\' | '\'' | '"' => out.push(kind),
            _ => out.extend(['\\', kind]),
        }
    }
    out + rest
}

pub fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
