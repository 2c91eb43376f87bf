//! The changes in git's patch format.

use std::io::{self, BufWriter, Write};

use flate2::{Compression, write::ZlibEncoder};
use pidesk_confined::RelPath;
use pidesk_protocol::review::DiffLineKind;
use pidesk_record::changes::{FileChange, NotCovered};

use crate::{
    changes::Change,
    error::{Attempt, Result},
    line_diff::LineDiff,
    node::Node,
    objects::Objects,
    state::State,
    text::{Lines, texts},
};

const WRITING: &str = "write the patch";
const BASE85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const LINE_LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// Returns those of `changes` that it could not include.
pub(crate) fn write(
    state: &mut State,
    objects: &Objects,
    changes: &[Change],
    out: &mut dyn Write,
    mut wanted: impl FnMut(&FileChange) -> bool,
) -> Result<Vec<NotCovered>> {
    let mut out = BufWriter::new(out);
    let mut left_out = Vec::new();
    for Change { path, old, new, shown, .. } in
        changes.iter().filter(|change| !change.shown.ignored && wanted(&change.shown))
    {
        // The project has no attached file, so there a changed one is new.
        let is_attached = state.project.is_some() && state.reviewed_baseline()?.is_attached(path);
        let (old, new) = (old.as_ref().filter(|_| !is_attached), new.as_ref());
        if let Some(reason) = [new, old].into_iter().flatten().find_map(Node::uncovered_reason) {
            left_out.push(NotCovered { path: shown.path.clone(), reason });
        } else if old.zip(new).is_some_and(|(old, new)| old.is_link() != new.is_link()) {
            write_file_patch(objects, &mut out, path, old, None)?;
            write_file_patch(objects, &mut out, path, None, new)?;
        } else if old.or(new).is_some() {
            write_file_patch(objects, &mut out, path, old, new)?;
        }
    }
    out.flush().attempting(WRITING)?;
    Ok(left_out)
}

fn write_file_patch(
    objects: &Objects,
    out: &mut dyn Write,
    path: &RelPath,
    old: Option<&Node>,
    new: Option<&Node>,
) -> Result<()> {
    let (a, b) = (quoted("a/", path), quoted("b/", path));
    let (modes, same_mode) = match (old.map(git_mode), new.map(git_mode)) {
        (Some(old), Some(new)) if old == new => (String::new(), format!(" {old}")),
        (Some(old), Some(new)) => (format!("old mode {old}\nnew mode {new}\n"), String::new()),
        (Some(old), None) => (format!("deleted file mode {old}\n"), String::new()),
        (None, Some(new)) => (format!("new file mode {new}\n"), String::new()),
        (None, None) => return Ok(()),
    };
    write!(out, "diff --git {a} {b}\n{modes}").attempting(WRITING)?;
    if old.map(Node::content_hash) == new.map(Node::content_hash) {
        return Ok(());
    }
    writeln!(out, "index {}..{}{same_mode}", blob_id(objects, old)?, blob_id(objects, new)?)
        .attempting(WRITING)?;
    match texts(objects, [old, new])? {
        Ok([old_text, new_text]) if old_text == new_text => Ok(()),
        Ok([old_text, new_text]) => {
            let (a, b) = (old.map_or("/dev/null", |_| &a), new.map_or("/dev/null", |_| &b));
            writeln!(out, "--- {a}\n+++ {b}").and_then(|()| {
                write_hunks(out, &LineDiff::new([old_text, new_text].map(Lines::raw)))
            })
        }
        Err(_) => {
            let mut deflated = ZlibEncoder::new(Vec::new(), Compression::default());
            new.map_or(Ok(()), |node| objects.copy_content(node, &mut deflated))?;
            deflated
                .finish()
                .and_then(|deflated| write_literal(out, new.map_or(0, Node::size), &deflated))
        }
    }
    .attempting(WRITING)
}

/// git checks a binary patch against these.
pub(crate) fn blob_id(objects: &Objects, node: Option<&Node>) -> Result<String> {
    let Some(node) = node else { return Ok("0".repeat(40)) };
    let mut hasher = Sha1Writer(sha1_smol::Sha1::from(format!("blob {}\0", node.size())));
    objects.copy_content(node, &mut hasher)?;
    Ok(hasher.0.digest().to_string())
}

fn git_mode(node: &Node) -> &'static str {
    match node {
        Node::Link { .. } => "120000",
        _ if node.is_executable() => "100755",
        _ => "100644",
    }
}

fn quoted(prefix: &str, path: &RelPath) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
    if path.bytes().iter().copied().all(is_plain) {
        return format!("{prefix}{path}");
    }
    let escape = |&byte: &u8| match byte {
        _ if is_plain(byte) || byte == b' ' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{prefix}{}\"", path.bytes().iter().map(escape).collect::<String>())
}

fn write_hunks(out: &mut dyn Write, diff: &LineDiff) -> io::Result<()> {
    for hunk in &diff.hunks {
        writeln!(out, "{}", hunk.header())?;
        for line in hunk.lines() {
            out.write_all(match line.kind {
                DiffLineKind::Context => b" ",
                DiffLineKind::Added => b"+",
                DiffLineKind::Removed => b"-",
            })?;
            let (version, at) = diff.source(&line);
            let bytes = version.bytes(at..at + 1);
            out.write_all(bytes)?;
            if !bytes.ends_with(b"\n") {
                out.write_all(b"\n\\ No newline at end of file\n")?;
            }
        }
    }
    Ok(())
}

fn write_literal(out: &mut dyn Write, size: u64, deflated: &[u8]) -> io::Result<()> {
    writeln!(out, "GIT binary patch\nliteral {size}")?;
    for bytes in deflated.chunks(LINE_LENGTHS.len()) {
        let mut line = vec![LINE_LENGTHS[bytes.len() - 1]];
        for group in bytes.chunks(4) {
            let word = u32::from_be_bytes(std::array::from_fn(|index| {
                group.get(index).copied().unwrap_or(0)
            }));
            line.extend((0..5).rev().map(|digit| BASE85[(word / 85u32.pow(digit) % 85) as usize]));
        }
        line.push(b'\n');
        out.write_all(&line)?;
    }
    writeln!(out)
}

struct Sha1Writer(sha1_smol::Sha1);

impl Write for Sha1Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
