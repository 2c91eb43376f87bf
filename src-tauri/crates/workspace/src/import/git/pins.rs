//! Attribute lines that make git give each file the line ends that it has.
//!
//! Git matches every line against every path, so they must be few: an extension or a folder takes
//! the place of its files where it can. That also serves a file that is renamed or added there.

use std::collections::BTreeMap;

use bstr::{BStr, BString, ByteSlice};

/// How many lines a folder's line must save, since it overrides the project's own attributes.
const MIN_SAVED_BY_FOLDER: isize = 8;

/// What a checkout does to a file's line ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Ends {
    Lf,
    Crlf,
    AsStored,
}

impl Ends {
    fn attributes(self) -> &'static str {
        match self {
            Self::Lf => "text=auto eol=lf",
            Self::Crlf => "text=auto eol=crlf",
            Self::AsStored => "-text",
        }
    }
}

pub(super) struct Pinned<'a> {
    pub path: &'a BStr,
    /// What it gets from the lines so far.
    pub given: Ends,
    pub wanted: Ends,
}

/// Broadest first, since the last line that matches wins.
pub(super) fn line_ends(mut files: Vec<Pinned>, ignores_case: bool) -> Vec<u8> {
    let mut lines = Vec::new();
    if files.iter().all(|file| file.given == file.wanted) {
        return lines;
    }
    let mut groups = BTreeMap::<_, Vec<usize>>::new();
    for (at, file) in files.iter().enumerate() {
        let path = if ignores_case { file.path.to_ascii_lowercase() } else { file.path.to_vec() };
        for group in Group::all_of(&path) {
            groups.entry(group).or_default().push(at);
        }
    }
    for (group, members) in groups {
        let count = |is_right: &dyn Fn(&Pinned) -> bool| {
            members.iter().filter(|at| is_right(&files[**at])).count().cast_signed()
        };
        let right = count(&|file| file.given == file.wanted);
        let saved = |ends: &Ends| count(&|file| file.wanted == *ends) - right;
        let best = [Ends::AsStored, Ends::Crlf, Ends::Lf].into_iter().max_by_key(saved);
        if let Some(ends) = best.filter(|ends| saved(ends) >= group.min_saved()) {
            lines.extend(line(&group.pattern(), ends.attributes()));
            members.iter().for_each(|at| files[*at].given = ends);
        }
    }
    let rest = files.iter().filter(|file| file.given != file.wanted);
    lines.extend(rest.flat_map(|file| for_file(file.path, file.wanted.attributes())));
    lines
}

pub(super) fn for_file(path: &BStr, attributes: &str) -> Vec<u8> {
    line(&[b"/", &*escaped(path)].concat(), attributes)
}

/// The files at any depth in a folder. It sorts before the groups inside it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Group {
    /// Empty, or ends with a slash.
    folder: BString,
    /// Empty, or starts with a dot.
    extension: BString,
}

impl Group {
    fn all_of(path: &[u8]) -> impl Iterator<Item = Self> {
        let name = path.rsplit_str("/").next().unwrap_or(path);
        let extension = name.rfind_byte(b'.').map(|at| &name[at..]);
        let folders = [0].into_iter().chain(path.find_iter("/").map(|at| at + 1));
        folders.flat_map(move |end| {
            let extensions = [b"".as_slice()].into_iter().chain(extension);
            extensions.map(move |it| Self { folder: path[..end].into(), extension: it.into() })
        })
    }

    fn min_saved(&self) -> isize {
        if self.folder.is_empty() && !self.extension.is_empty() { 1 } else { MIN_SAVED_BY_FOLDER }
    }

    fn pattern(&self) -> Vec<u8> {
        let name = [b"*", &*escaped(&self.extension)].concat();
        if self.folder.is_empty() {
            return name;
        }
        [b"/", &*escaped(&self.folder), b"**/", &name].concat()
    }
}

fn escaped(text: &[u8]) -> Vec<u8> {
    let escape = |byte| b"*?[\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
    text.iter().copied().flat_map(escape).collect()
}

fn line(pattern: &[u8], attributes: &str) -> Vec<u8> {
    let mut line = b"\"".to_vec();
    for &byte in pattern {
        match byte {
            b'"' | b'\\' | ..b' ' => line.extend(format!("\\{byte:03o}").bytes()),
            _ => line.push(byte),
        }
    }
    [&line, b"\" ".as_slice(), attributes.as_bytes(), b"\n"].concat()
}
