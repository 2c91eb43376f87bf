//! How each path of a volume looked on both sides when they last agreed.
//!
//! It is kept as a log of [`Message`]s, without waiting for the disk: a path whose last line is
//! lost looks changed on both sides, and the host's version is sent again.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::Metadata;
use pidesk_confined::{RelPath, Stamp, mode_of};

use super::message::{Kind, Message};

const FOLDER: u32 = 0o040_000;
const TYPE: u32 = 0o170_000;

/// Differs once a path has changed on the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Look(i64);

impl Look {
    /// Of what only the volume has.
    pub const ABSENT: Self = Self(0);
    /// Like no other, so that the path is sent or removed.
    pub const UNKNOWN: Self = Self(2);

    /// Scanners and backups move a file's change time, which must not count against what a command
    /// wrote. So it counts only in a folder that commands cannot write to.
    pub fn of(found: Option<&Metadata>, is_read_only: bool) -> Self {
        let Some(found) = found else { return Self::ABSENT };
        let mut stamp = Stamp::of(found);
        stamp.changed *= i64::from(is_read_only);
        let mut hasher = DefaultHasher::new();
        (mode_of(found), (!found.is_dir()).then_some(stamp)).hash(&mut hasher);
        Self(hasher.finish() as i64 | 1)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Agreed {
    pub host: Look,
    /// The courier's stamp.
    pub inside: i64,
    /// As it is inside. Windows has no place for it.
    pub mode: u32,
    /// On the host.
    pub size: u64,
}

impl Agreed {
    pub fn is_folder(&self) -> bool {
        self.mode & TYPE == FOLDER
    }

    pub fn with_type(self, is_folder: bool) -> Self {
        Self { mode: self.mode & !TYPE | if is_folder { FOLDER } else { 0 }, ..self }
    }
}

#[derive(Default)]
pub(super) struct Manifest {
    paths: HashMap<RelPath, Agreed>,
    only_inside: HashSet<RelPath>,
    bytes: u64,
    file: Option<PathBuf>,
    unsaved: Vec<u8>,
}

impl Manifest {
    /// Empty unless `file` was kept for the volume that is labelled `copy`.
    pub fn open(file: &Path, copy: &str) -> Self {
        let (mut manifest, mut lines) = (Self::default(), 0);
        let heading = Message::new(Kind::HELLO, 0, copy.as_bytes());
        let log = File::open(file).map(BufReader::new).ok();
        let mut log = log
            .into_iter()
            .flat_map(|mut log| std::iter::from_fn(move || Message::read_from(&mut log).ok()));
        let mut length = 0;
        if log.next().as_ref() == Some(&heading) {
            for Message { kind, mode, size, modified, stamp, path, .. } in log {
                let agreed = Agreed { host: Look(modified), inside: stamp, mode, size };
                manifest.set(RelPath::from_bytes(path), (kind == Kind::KNOWN).then_some(agreed));
                lines += 1;
            }
            length = manifest.unsaved.len() + encoded(&heading).len();
        }
        manifest.unsaved.clear();
        let is_sound = fs::metadata(file).is_ok_and(|it| length > 0 && it.len() == length as u64);
        if !is_sound || lines > 2 * manifest.paths.len() {
            fs::remove_file(file).ok();
            let messages = [heading].into_iter().chain(manifest.messages(0));
            manifest.unsaved = messages.flat_map(|message| encoded(&message)).collect();
        }
        Self { file: Some(file.to_owned()), ..manifest }
    }

    pub fn get(&self, path: &RelPath) -> Option<Agreed> {
        self.paths.get(path).copied()
    }

    pub fn look_of(&self, path: &RelPath) -> Look {
        self.get(path).map_or(Look::ABSENT, |agreed| agreed.host)
    }

    pub fn on_host(&self) -> impl Iterator<Item = &RelPath> {
        self.paths.iter().filter(|(_, agreed)| agreed.host != Look::ABSENT).map(|(path, _)| path)
    }

    pub fn only_inside(&self) -> impl Iterator<Item = &RelPath> {
        self.only_inside.iter()
    }

    pub fn len(&self) -> usize {
        self.paths.len()
    }

    /// Of the files on the host.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn set(&mut self, path: RelPath, agreed: Option<Agreed>) {
        self.unsaved.extend(encoded(&message(0, &path, agreed)));
        match agreed {
            Some(Agreed { host: Look::ABSENT, .. }) => self.only_inside.insert(path.clone()),
            _ => self.only_inside.remove(&path),
        };
        let old = match agreed {
            Some(agreed) => self.paths.insert(path, agreed),
            None => self.paths.remove(&path),
        };
        let size = |agreed: Option<Agreed>| agreed.map_or(0, |agreed| agreed.size);
        self.bytes = self.bytes.saturating_sub(size(old)).saturating_add(size(agreed));
    }

    /// All of it, for the courier.
    pub fn messages(&self, volume: u16) -> impl Iterator<Item = Message> {
        self.paths.iter().map(move |(path, agreed)| message(volume, path, Some(*agreed)))
    }

    /// On a full disk it is given up, so that a command can still make room.
    pub fn save(&mut self) {
        let unsaved = std::mem::take(&mut self.unsaved);
        let append = |file: &Path| -> io::Result<()> {
            File::options().append(true).create(true).open(file)?.write_all(&unsaved)
        };
        if let Some(file) = self.file.take_if(|file| !unsaved.is_empty() && append(file).is_err()) {
            fs::remove_file(file).ok();
        }
    }
}

fn message(volume: u16, path: &RelPath, agreed: Option<Agreed>) -> Message {
    let kind = if agreed.is_some() { Kind::KNOWN } else { Kind::REMOVED };
    let Agreed { host, inside, mode, size } = agreed.unwrap_or_default();
    Message {
        mode,
        size,
        modified: host.0,
        stamp: inside,
        ..Message::new(kind, volume, path.bytes())
    }
}

fn encoded(message: &Message) -> Vec<u8> {
    let mut bytes = Vec::new();
    // A vector takes all that is written to it.
    message.write_to(&mut bytes).ok();
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_that_was_cut_short_keeps_its_whole_lines_and_can_go_on() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("log");
        let add = |name: &str| {
            let mut manifest = Manifest::open(&file, "one");
            manifest
                .set(RelPath::parse(name).unwrap(), Some(Agreed { size: 5, ..Agreed::default() }));
            manifest.save();
        };
        add("a");
        add("b");
        let log = fs::read(&file).unwrap();
        fs::write(&file, &log[..log.len() - 1]).unwrap();
        add("c");

        let manifest = Manifest::open(&file, "one");
        let has = |name| manifest.get(&RelPath::parse(name).unwrap()).is_some();
        assert_eq!((["a", "b", "c"].map(has), manifest.bytes()), ([true, false, true], 10));
        assert_eq!(Manifest::open(&file, "another").len(), 0);
    }
}
