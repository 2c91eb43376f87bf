//! Which names a disk takes, and which it takes for the same.

use std::ffi::OsStr;

use unicode_normalization::UnicodeNormalization;

/// Whether this system's usual disks take names that differ only in case for one name.
pub const CASE_BLIND: bool = cfg!(any(windows, target_vendor = "apple"));

/// The same for all the spellings that a case-blind disk takes for one path.
pub fn folded(path: &str) -> String {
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
