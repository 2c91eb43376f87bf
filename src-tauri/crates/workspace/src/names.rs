//! How file names are shown, and how globs match them.

use std::{
    borrow::Cow,
    ffi::OsStr,
    fmt::Write,
    path::{Path, PathBuf},
};

use bstr::{BStr, ByteSlice};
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

/// A relative path as the index and the patterns have it.
pub(crate) fn spelled_by_git(path: &Path) -> Cow<'_, BStr> {
    let bytes = path.as_os_str().as_encoded_bytes();
    match path.to_str() {
        _ if cfg!(windows) => Cow::Owned(bytes.replace("\\", "/").into()),
        Some(text) if cfg!(target_vendor = "apple") && !text.is_ascii() => {
            Cow::Owned(text.nfc().collect::<String>().into())
        }
        _ => Cow::Borrowed(bytes.as_bstr()),
    }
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
