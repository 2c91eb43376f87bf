//! The paths in a git index, versions 2 to 4, split or whole (see `gitformat-index`).

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

const STAT_BYTES: usize = 40;
const EXTENDED_FLAG: u16 = 0x4000;

/// Sorted, with `/` between names.
#[derive(Default)]
pub(super) struct Tracked {
    top: PathBuf,
    paths: Vec<Vec<u8>>,
}

impl Tracked {
    pub fn new(top: &Path, mut paths: Vec<Vec<u8>>) -> Self {
        paths.sort_unstable();
        Self { top: top.into(), paths }
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.paths.binary_search(&self.key(path)).is_ok()
    }

    pub fn has_any_below(&self, folder: &Path) -> bool {
        let mut start = self.key(folder);
        start.push(b'/');
        let next = self.paths.partition_point(|path| *path < start);
        self.paths.get(next).is_some_and(|path| path.starts_with(&start))
    }

    fn key(&self, path: &Path) -> Vec<u8> {
        let names = path.strip_prefix(&self.top).unwrap_or(path).iter();
        bstr::join("/", names.map(|name| name.as_encoded_bytes()))
    }
}

/// `read` gives a file of the git folder. `None` if the index is absent or damaged.
pub(super) fn read_index(
    read: &dyn Fn(&str) -> Option<Vec<u8>>,
    hash_bytes: usize,
) -> Option<Vec<Vec<u8>>> {
    let index = read("index")?;
    let mut input = Input(&index);
    let mut paths = input.paths(hash_bytes)?;
    while input.0.len() > hash_bytes {
        let (signature, length) = (input.take(4)?, input.number()?);
        let mut extension = Input(input.take(length)?);
        if signature == b"link" {
            let shared =
                read(&format!("sharedindex.{}", hex::encode(extension.take(hash_bytes)?)))?;
            let shared = Input(&shared).paths(hash_bytes)?;
            let deleted = extension.bitmap(shared.len()).unwrap_or_default();
            let is_live =
                |at: usize| deleted.get(at / 64).is_none_or(|it| it >> (at % 64) & 1 == 0);
            paths.extend(shared.into_iter().enumerate().filter(|it| is_live(it.0)).map(|it| it.1));
        }
    }
    Some(paths)
}

struct Input<'a>(&'a [u8]);

impl<'a> Input<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    fn number(&mut self) -> Option<usize> {
        Some(u32::from_be_bytes(self.array()?) as usize)
    }

    fn varint(&mut self) -> Option<usize> {
        let mut value = 0usize;
        loop {
            let [byte] = self.array()?;
            value |= usize::from(byte & 0x7F);
            if byte & 0x80 == 0 {
                return Some(value);
            }
            value = value.checked_add(1)?.checked_mul(128)?;
        }
    }

    fn paths(&mut self, hash_bytes: usize) -> Option<Vec<Vec<u8>>> {
        self.take(4).filter(|signature| *signature == b"DIRC")?;
        let (version, count) = (self.number()?, self.number()?);
        let (mut paths, mut path) = (Vec::new(), Vec::new());
        for _ in 0..count {
            let start = self.0.len();
            self.take(STAT_BYTES + hash_bytes)?;
            if u16::from_be_bytes(self.array()?) & EXTENDED_FLAG != 0 {
                self.take(2)?;
            }
            // Version 4 stores how much of the previous path to drop, and has no padding.
            let dropped = if version == 4 { self.varint()? } else { path.len() };
            path.truncate(path.len().checked_sub(dropped)?);
            path.extend(self.take(self.0.find_byte(0)?)?);
            self.take(if version == 4 { 1 } else { 8 - (start - self.0.len()) % 8 })?;
            paths.push(path.clone());
        }
        Some(paths)
    }

    /// Unpacks an EWAH bitmap of at most `bits` bits into words.
    fn bitmap(&mut self, bits: usize) -> Option<Vec<u64>> {
        let (_, stored_words) = (self.number()?, self.number()?);
        let mut packed = Input(self.take(stored_words.checked_mul(8)?)?);
        let mut words = Vec::new();
        while let Some(marker) = packed.array().map(u64::from_be_bytes)
            && words.len() <= bits / 64
        {
            let run = ((marker >> 1) as u32 as usize).min(bits / 64 + 1);
            words.extend(std::iter::repeat_n(if marker & 1 == 1 { u64::MAX } else { 0 }, run));
            for _ in 0..marker >> 33 {
                words.push(u64::from_be_bytes(packed.array()?));
            }
        }
        Some(words)
    }
}
