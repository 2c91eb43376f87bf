use std::{borrow::Cow, ffi::OsStr, fmt, path::Path};

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

/// The bytes of a path under a root, with `/` between names and no `.` or `..`. Empty is the root.
///
/// A folder sorts before everything in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RelPath(Vec<u8>);

impl RelPath {
    /// `None` for a path that is absolute or holds a `..`.
    pub fn parse(text: &str) -> Option<Self> {
        let names = text.split(std::path::is_separator).filter(|name| !matches!(*name, "" | "."));
        let names: Vec<_> = names.collect();
        let is_inside = !text.starts_with('/') && !names.contains(&"..");
        is_inside.then(|| Self(names.join("/").into_bytes()))
    }

    /// Takes back what [`Self::bytes`] gave.
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self(bytes)
    }

    pub fn from_relative(path: &Path) -> Self {
        path.iter().fold(Self::default(), |parent, name| parent.join(name))
    }

    pub fn join(&self, name: &OsStr) -> Self {
        let name = name.as_encoded_bytes();
        Self(if self.0.is_empty() { name.to_vec() } else { [&self.0, &b"/"[..], name].concat() })
    }

    pub fn with_suffix(&self, suffix: &str) -> Self {
        Self([&self.0, suffix.as_bytes()].concat())
    }

    /// With each `\xNN` as the byte that it stands for.
    pub fn unescaped(&self) -> Self {
        let mut pieces = self.0.split_str("\\x");
        let mut bytes = pieces.next().unwrap_or_default().to_vec();
        for piece in pieces {
            match piece.get(..2).and_then(|digits| hex::decode(digits).ok()).as_deref() {
                Some(&[byte]) if !byte.is_ascii_graphic() => {
                    bytes.extend([&[byte], &piece[2..]].concat())
                }
                _ => bytes.extend([b"\\x", piece].concat()),
            }
        }
        Self(bytes)
    }

    pub fn without_suffix(&self, suffix: &str) -> Option<Self> {
        let rest = self.0.strip_suffix(suffix.as_bytes())?;
        rest.last().is_some_and(|&last| last != b'/').then(|| Self(rest.to_vec()))
    }

    pub fn parent(&self) -> Self {
        self.ancestors().next_back().unwrap_or_default()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn names(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'/')
    }

    pub fn name(&self) -> Cow<'_, OsStr> {
        self.names().next_back().unwrap_or_default().to_os_str_lossy()
    }

    pub fn to_path(&self) -> Cow<'_, Path> {
        self.0.to_path_lossy()
    }

    /// The folders above this path, outermost first, without the root.
    pub fn ancestors(&self) -> impl DoubleEndedIterator<Item = Self> {
        (0..self.0.len())
            .filter(|&index| self.0[index] == b'/')
            .map(|end| Self(self.0[..end].to_vec()))
    }

    pub fn is_at_or_under(&self, folder: &Self) -> bool {
        folder.is_root()
            || self
                .0
                .strip_prefix(folder.bytes())
                .is_some_and(|rest| matches!(rest, [] | [b'/', ..]))
    }

    pub fn to_lowercase(&self) -> Self {
        Self(self.0.to_lowercase())
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for chunk in <[u8]>::utf8_chunks(&self.0) {
            f.write_str(chunk.valid())?;
            chunk.invalid().iter().try_for_each(|byte| write!(f, "\\x{byte:02X}"))?;
        }
        Ok(())
    }
}
