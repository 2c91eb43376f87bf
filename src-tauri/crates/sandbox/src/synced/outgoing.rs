//! Finding what has changed in a folder of the host, and sending it.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cap_std::fs::{Dir, Metadata};
use parking_lot::Mutex;
use pidesk_confined::{Entry, RelPath, Stamp, Tree, Visitor, Watch, mode_of, read_up_to, walk};

use super::manifest::{Agreed, Look, Manifest};
use super::message::{Kind, Message};

/// A file can change twice within one tick of the disk's clock, and look the same.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// A folder of the host, and what its volume is known to hold.
pub(super) struct Mirror {
    pub tree: Tree,
    pub manifest: Manifest,
    watch: Watch,
    is_read_only: bool,
    /// What could not be read when it was to be sent.
    pub unsent: HashSet<RelPath>,
}

/// Sorted by path. `None` is for what has gone.
pub(super) type Changes = Vec<(RelPath, Option<Metadata>)>;
/// What will be agreed once the courier's receipt has come.
pub(super) type Unconfirmed = HashMap<RelPath, Agreed>;

impl Mirror {
    pub fn new(tree: Tree, manifest: Manifest, is_read_only: bool) -> Self {
        Self { tree, manifest, watch: Watch::default(), is_read_only, unsent: HashSet::new() }
    }

    pub fn look(&self, found: Option<&Metadata>) -> Look {
        Look::of(found, self.is_read_only)
    }

    /// Has the path sent, or removed from the volume, whatever it looks like here.
    pub fn distrust(&mut self, path: RelPath) {
        let agreed = self.manifest.get(&path).unwrap_or_default();
        self.manifest.set(path, Some(Agreed { host: Look::UNKNOWN, ..agreed }));
        self.watch.distrust();
    }

    /// Each change is given once.
    pub fn take_changes(&mut self) -> io::Result<Changes> {
        let mut found = match self.watch.touched_files() {
            Some(files) => {
                files.union(&self.unsent).map(|it| (it.clone(), self.tree.metadata(it))).collect()
            }
            None => self.scan()?,
        };
        self.watch.scan_is_saved();
        self.unsent.clear();
        for (_, found) in &mut found {
            found.take_if(|it| !(it.is_file() || it.is_dir() || it.is_symlink()));
        }
        found.retain(|(path, found)| self.look(found.as_ref()) != self.manifest.look_of(path));
        found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        Ok(found)
    }

    fn scan(&mut self) -> io::Result<Changes> {
        self.watch.before_scan(self.tree.root());
        let scanner = Scanner { watch: &self.watch, found: Mutex::default() };
        walk(self.tree.root(), Path::new(""), RelPath::default(), &scanner, &|| false)?;
        let mut found = scanner.found.into_inner();
        let seen: HashSet<_> = found.iter().map(|(path, _)| path).collect();
        let gone = self.manifest.on_host().filter(|path| !seen.contains(path));
        let gone: Vec<_> = gone.map(|path| (path.clone(), None)).collect();
        found.extend(gone);
        Ok(found)
    }

    pub fn send(
        &mut self,
        changes: Changes,
        volume: u16,
        to: &mut impl Write,
    ) -> io::Result<Unconfirmed> {
        let files =
            changes.iter().filter_map(|(_, found)| found.as_ref().filter(|it| !it.is_dir()));
        let newest = files.map(|found| Stamp::of(found).changed).max().unwrap_or_default();
        let settled = UNIX_EPOCH + Duration::from_nanos(newest.max(0) as u64) + CLOCK_TICK;
        std::thread::sleep(
            settled.duration_since(SystemTime::now()).unwrap_or_default().min(CLOCK_TICK),
        );

        for (path, _) in changes.iter().rev().filter(|(_, found)| found.is_none()) {
            Message::new(Kind::REMOVED, volume, path.bytes()).write_to(to)?;
            self.manifest.set(path.clone(), None);
        }
        let mut unconfirmed = Unconfirmed::new();
        for (path, found) in changes {
            let Some(found) = found else { continue };
            let head = Message::new(Kind::FILE, volume, path.bytes());
            if let Some(Message { mode, size, .. }) = self.send_one(&path, &found, head, to)? {
                let agreed = Agreed { host: self.look(Some(&found)), inside: 0, mode, size };
                unconfirmed.insert(path, agreed.with_type(found.is_dir()));
            } else {
                // No command may take an older version for it.
                if self.manifest.get(&path).is_some() {
                    Message::new(Kind::REMOVED, volume, path.bytes()).write_to(to)?;
                    self.manifest.set(path.clone(), None);
                }
                self.unsent.insert(path);
            }
        }
        Ok(unconfirmed)
    }

    /// `None` for what cannot be read.
    fn send_one(
        &self,
        path: &RelPath,
        found: &Metadata,
        head: Message,
        to: &mut impl Write,
    ) -> io::Result<Option<Message>> {
        let mode = mode_of(found) & 0o777;
        if found.is_dir() {
            let message = Message { kind: Kind::FOLDER, mode: mode | 0o700, ..head };
            return message.write_to(to).map(|()| Some(message));
        }
        let Ok(place) = self.tree.place(path) else { return Ok(None) };
        if found.is_symlink() {
            let Ok(target) = place.link_target() else { return Ok(None) };
            let message = Message { kind: Kind::LINK, size: target.len() as u64, ..head };
            return message
                .write_to(to)
                .and_then(|()| to.write_all(&target))
                .map(|()| Some(message));
        }
        let opened = place.open_file().and_then(|file| Ok((file.metadata()?, file)));
        let Ok((now, file)) = opened else { return Ok(None) };
        let start =
            if cfg!(windows) { read_up_to(&file, &now, now.len().min(4))? } else { Vec::new() };
        let known = self.manifest.get(path).filter(|it| !it.is_folder()).map_or(0, |it| it.mode);
        let mode = if cfg!(windows) { mode_for_windows(known, &start) } else { mode | 0o400 };
        let message =
            Message { mode, size: now.len(), modified: Stamp::of(found).modified, ..head };
        message.write_to(to)?;
        let sent = io::copy(&mut start.chain(file).take(message.size), to)?;
        io::copy(&mut io::repeat(0).take(message.size - sent), to)?;
        to.write_all(&[(sent == message.size).into()]).map(|()| Some(message))
    }
}

/// Windows does not say what may be run. A file keeps what a command gave it, and a program can run.
fn mode_for_windows(known: u32, start: &[u8]) -> u32 {
    let is_program = start.starts_with(b"#!") || start.starts_with(b"\x7fELF");
    if is_program || known & 0o100 != 0 { 0o755 } else { 0o644 }
}

struct Scanner<'a> {
    watch: &'a Watch,
    found: Mutex<Changes>,
}

impl Visitor<Metadata> for Scanner<'_> {
    type Scope = RelPath;

    fn before_listing(&self, folder: &RelPath, dir: &Dir) {
        self.watch.cover(folder, dir);
    }

    fn visit(
        &self,
        folder: &RelPath,
        _: &Dir,
        _: &Path,
        entry: &Entry<Metadata>,
    ) -> Option<RelPath> {
        let path = folder.join(&entry.name);
        let inner = entry.detail.is_dir().then(|| path.clone());
        self.found.lock().push((path, Some(entry.detail.clone())));
        inner
    }

    fn unreadable(&self, _: RelPath, _: &Path) {
        self.watch.miss_a_folder();
    }
}
