//! How file names are shown, and how globs match them.

use std::{
    ffi::OsStr,
    fmt::Write,
    path::{Path, PathBuf},
};

use globset::{GlobBuilder, GlobMatcher};
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};

/// Control characters and invalid bytes become `\xNN`, so that a name stays on one line.
/// The resolver accepts this spelling back.
pub fn show_name(name: &OsStr) -> String {
    let mut shown = String::with_capacity(name.len());
    for chunk in name.as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_ascii_control() {
                let _ = write!(shown, "\\x{:02X}", u32::from(character));
            } else {
                shown.push(character);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(shown, "\\x{byte:02X}");
        }
    }
    shown
}

/// A relative path with `/` between names on every system.
pub(crate) fn show_path(path: &Path) -> String {
    path.iter().map(show_name).collect::<Vec<_>>().join("/")
}

/// Erases differences that nobody can see or type, like those in the names of macOS screenshots.
pub(crate) fn plain_spelling(name: &str) -> String {
    name.nfkc().map(|character| if character == '\u{2019}' { '\'' } else { character }).collect()
}

/// Whether this system's usual disks take names that differ only in case for one name.
pub(crate) const CASE_BLIND: bool = cfg!(any(windows, target_vendor = "apple"));

/// The same for all the spellings that a case-blind disk takes for one path.
pub(crate) fn folded(path: &str) -> String {
    if path.is_ascii() { path.to_ascii_lowercase() } else { path.to_lowercase().nfc().collect() }
}

/// Whether this system can give a file exactly this name.
pub fn is_possible_name(name: &OsStr) -> bool {
    !cfg!(windows) || name.to_str().is_some_and(fits_windows)
}

fn fits_windows(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or_default().trim_end().to_ascii_uppercase();
    let is_device = matches!(
        stem.as_bytes(),
        b"CON"
            | b"PRN"
            | b"AUX"
            | b"NUL"
            | [b'C', b'O', b'M', b'1'..=b'9']
            | [b'L', b'P', b'T', b'1'..=b'9']
    );
    !is_device
        && !name.contains(|it: char| it < ' ' || r#"\:*?"<>|"#.contains(it))
        && !name.ends_with(['.', ' '])
}

/// Without a `/` it matches names at any depth; with one it is anchored at the searched folder.
#[derive(Debug)]
pub(crate) struct PathGlob {
    matcher: GlobMatcher,
    /// The leading folders that hold no wildcard. `None` when not anchored.
    anchor: Option<PathBuf>,
}

impl PathGlob {
    pub fn new(pattern: &str, ignore_case: bool) -> Result<Self> {
        let trimmed = pattern.trim_end_matches('/');
        let glob = trimmed.trim_start_matches("./").trim_start_matches('/');
        let matcher = GlobBuilder::new(glob)
            .literal_separator(true)
            .case_insensitive(ignore_case)
            .build()
            .map_err(|error| {
                Error::Invalid(format!("{pattern:?} is not a glob: {}", error.kind()))
            })?
            .compile_matcher();
        let literal = |part: &&str| !part.contains(['*', '?', '[', '{', '\\']);
        let anchor = trimmed.contains('/').then(|| glob.split('/').take_while(literal).collect());
        Ok(Self { matcher, anchor })
    }

    pub fn matches(&self, path: &Path) -> bool {
        match self.anchor {
            Some(_) => self.matcher.is_match(path),
            None => path.file_name().is_some_and(|name| self.matcher.is_match(name)),
        }
    }

    pub fn may_match_below(&self, folder: &Path) -> bool {
        self.anchor.as_ref().is_none_or(|to| to.starts_with(folder) || folder.starts_with(to))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_takes_no_device_name_and_drops_no_ending() {
        for name in ["nul", "Aux.txt", "con .tar.gz", "COM1", "a.", "a ", "a:b", "a\\b", "why?"] {
            assert!(!fits_windows(name), "{name}");
        }
        for name in ["null", "console.log", "com10", ".env", "a b.txt", "résumé"] {
            assert!(fits_windows(name), "{name}");
        }
    }

    #[test]
    fn case_and_composition_fold_away() {
        assert_eq!(folded("Docs/RE\u{301}SUME\u{301}.md"), folded("docs/résumé.MD"));
        assert_ne!(folded("resume.md"), folded("résumé.md"));
    }
}
