//! Receiving what commands have changed. None of it is trusted.
//!
//! Content waits in a folder of its own until the whole answer has come. So a lost connection leaves
//! the workspace as it was, and each file changes in one step.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use pidesk_confined::{Place, RelPath, Tree, if_present, set_mode};

use super::message::{Kind, Message, nonsense, read_path};

/// Far above any project, and within memory.
pub(super) const MAX_PATHS: usize = 2_000_000;

pub(super) struct Arrivals<'a> {
    pub changes: Vec<Arrival>,
    pub waiting_room: WaitingRoom<'a>,
    /// How many more bytes may come.
    room: u64,
}

pub(super) struct Arrival {
    pub path: RelPath,
    pub message: Message,
    pub content: Content,
}

pub(super) enum Content {
    None,
    Target(Vec<u8>),
    /// Its name in the waiting room.
    File(RelPath),
    /// The host has it already, if this file is still as the courier thinks.
    Moved {
        from: RelPath,
        sha256: [u8; 32],
    },
}

impl<'a> Arrivals<'a> {
    /// `folder` is a free path on the workspace's disk.
    pub fn new(folder: &'a Path, room: u64) -> Self {
        Self {
            changes: Vec::new(),
            waiting_room: WaitingRoom { folder, open: None, seats: 0 },
            room,
        }
    }

    pub fn receive(&mut self, message: Message, from: &mut impl Read) -> io::Result<()> {
        let path = message.checked_path()?;
        if self.changes.len() >= MAX_PATHS {
            return Err(nonsense(&format!("more than {MAX_PATHS} changes")));
        }
        let content = match message.kind {
            Kind::REMOVED | Kind::FOLDER | Kind::SPECIAL => Content::None,
            Kind::LINK => Content::Target(read_path(from, message.size)?),
            Kind::MOVED => {
                let (source, mut sha256) = (Message::read_from(from)?.checked_path()?, [0; 32]);
                from.read_exact(&mut sha256).map(|()| Content::Moved { from: source, sha256 })?
            }
            Kind::FILE => match self.receive_file(&message, from)? {
                Some(name) => Content::File(name),
                None => return Ok(()),
            },
            _ => return Err(nonsense("what PiDesk did not ask for")),
        };
        self.changes.push(Arrival { path, message, content });
        Ok(())
    }

    /// `None` for one that shrank while it was sent. It comes again.
    fn receive_file(
        &mut self,
        message: &Message,
        from: &mut impl Read,
    ) -> io::Result<Option<RelPath>> {
        self.room = self
            .room
            .checked_sub(message.size)
            .ok_or_else(|| nonsense("more than there is room for"))?;
        let name = self.waiting_room.free_name();
        let file = self.waiting_room.place(&name)?.create_file()?;
        let mut file = io::BufWriter::with_capacity(message.size.min(1 << 18) as usize, file);
        io::copy(&mut from.take(message.size), &mut file)?;
        file.flush()?;
        let mut is_whole = [0];
        from.read_exact(&mut is_whole)?;
        dress(file.get_ref(), message).map(|()| (is_whole == [1]).then_some(name))
    }
}

/// Gives a file the mode and time that it has inside.
pub(super) fn dress(file: &File, message: &Message) -> io::Result<()> {
    file.set_modified(UNIX_EPOCH + Duration::from_nanos(message.modified.max(0) as u64))?;
    // On Windows the only mode is a mark that keeps programs from replacing the file.
    if cfg!(windows) { Ok(()) } else { set_mode(file, message.mode & 0o777 | 0o400) }
}

/// It is made when it is first needed, and removed with what is left in it.
pub(super) struct WaitingRoom<'a> {
    folder: &'a Path,
    open: Option<Tree>,
    seats: u64,
}

impl WaitingRoom<'_> {
    pub fn free_name(&mut self) -> RelPath {
        self.seats += 1;
        RelPath::from_bytes(self.seats.to_string().into_bytes())
    }

    pub fn place<'n>(&mut self, name: &'n RelPath) -> io::Result<Place<'n>> {
        match &mut self.open {
            Some(open) => open.place(name),
            closed => {
                if_present(std::fs::remove_dir_all(self.folder))?;
                std::fs::create_dir_all(self.folder)?;
                closed.insert(Tree::open(self.folder)?).place(name)
            }
        }
    }
}

impl Drop for WaitingRoom<'_> {
    fn drop(&mut self) {
        if self.open.take().is_some() {
            // What stays is removed before more comes.
            std::fs::remove_dir_all(self.folder).ok();
        }
    }
}
