//! Taking in what commands have changed. None of it is trusted.
//!
//! Content waits in a folder of its own until the whole answer has come. So a lost connection leaves
//! the workspace as it was, and each file changes in one step.

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use bstr::ByteSlice;
use pidesk_confined::{OWNER_ALL, Place, RelPath, Tree, if_present, is_possible_name, set_mode};

use super::manifest::{Agreed, Look};
use super::message::{Kind, Message, nonsense, read_path};
use super::outgoing::Mirror;
use super::remarks::{Remarks, Stayed};

/// Far above any project, and within memory.
const MAX_PATHS: usize = 2_000_000;

pub(super) struct Arrivals<'a> {
    folder: &'a Path,
    waiting_room: Option<Tree>,
    changes: Vec<Arrival>,
    /// How many more bytes may come.
    room: u64,
}

struct Arrival {
    path: RelPath,
    message: Message,
    content: Content,
}

enum Content {
    None,
    Target(Vec<u8>),
    /// Its name in the waiting room.
    File(RelPath),
}

impl<'a> Arrivals<'a> {
    /// `folder` is on the workspace's disk.
    pub fn new(folder: &'a Path, room: u64) -> Self {
        Self { folder, waiting_room: None, changes: Vec::new(), room }
    }

    pub fn receive(&mut self, message: Message, from: &mut impl Read) -> io::Result<()> {
        let path = message.checked_path()?;
        if self.changes.len() >= MAX_PATHS {
            return Err(nonsense(&format!("more than {MAX_PATHS} changes")));
        }
        let content = match message.kind {
            Kind::REMOVED | Kind::FOLDER | Kind::SPECIAL => Content::None,
            Kind::LINK => Content::Target(read_path(from, message.size)?),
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
        let waiting_room = match &mut self.waiting_room {
            Some(open) => open,
            closed => closed.insert(empty_folder(self.folder)?),
        };
        let name = RelPath::from_bytes(self.changes.len().to_string().into_bytes());
        let place = waiting_room.place(&name)?;
        let mut file =
            io::BufWriter::with_capacity(message.size.min(1 << 18) as usize, place.create_file()?);
        io::copy(&mut from.take(message.size), &mut file)?;
        file.flush()?;
        let mut is_whole = [0];
        from.read_exact(&mut is_whole)?;
        if is_whole != [1] {
            drop(file);
            return place.remove_file().map(|()| None);
        }
        // Windows would not replace a file that is marked read-only.
        let owner = if cfg!(windows) { 0o600 } else { 0o400 };
        set_mode(file.get_ref(), message.mode & 0o777 | owner)?;
        file.get_ref()
            .set_modified(UNIX_EPOCH + Duration::from_nanos(message.modified.max(0) as u64))?;
        Ok(Some(name))
    }

    /// The workspace may grow to `limit` bytes.
    pub fn put_in_place(
        mut self,
        mirror: &mut Mirror,
        limit: u64,
        remarks: &mut Remarks,
    ) -> io::Result<()> {
        for arrival in std::mem::take(&mut self.changes) {
            let Arrival { path, message, .. } = &arrival;
            let known = mirror.manifest.get(path).unwrap_or_default();
            let inside = Agreed { inside: message.stamp, mode: message.mode, ..known };
            let inside = inside.with_type(message.kind == Kind::FOLDER);
            let grown = (mirror.manifest.bytes() - known.size).saturating_add(message.size);
            let is_over = message.size > known.size && grown > limit
                || known.host == Look::ABSENT && mirror.manifest.len() >= MAX_PATHS;
            let placed = match is_over && message.kind != Kind::REMOVED {
                true => Err(Stayed::TooLarge),
                false => self.place(&arrival, mirror)?,
            };
            let agreed = match placed {
                _ if message.kind == Kind::REMOVED => None,
                Ok(host) => Some(Agreed { host, size: message.size, ..inside }),
                // With no stamp, the next container has the host's version.
                Err(Stayed::TooLarge) => {
                    Some(Agreed { inside: 0, ..inside }).filter(|it| it.host != Look::ABSENT)
                }
                Err(_) => Some(inside),
            };
            mirror.manifest.set(path.clone(), agreed);
            match placed {
                Err(Stayed::Overruled) => {
                    mirror.distrust(path.clone());
                    if known.is_folder() && message.kind == Kind::REMOVED {
                        continue;
                    }
                    remarks.stayed(path, Stayed::Overruled)
                }
                Err(why) => remarks.stayed(path, why),
                Ok(_) => {}
            }
        }
        Ok(())
    }

    /// Gives the path's new look.
    fn place(&self, arrival: &Arrival, mirror: &Mirror) -> io::Result<Result<Look, Stayed>> {
        let Arrival { path, message, content } = arrival;
        let (tree, known) = (&mirror.tree, mirror.manifest.look_of(path));
        let is_ended = matches!(message.kind, Kind::REMOVED | Kind::SPECIAL);
        if is_ended && known == Look::ABSENT {
            return Ok(Ok(known));
        }
        let parent = path.parent();
        let is_possible = (parent.is_root() || mirror.manifest.look_of(&parent) != Look::ABSENT)
            && (cfg!(target_os = "linux") || path.bytes().is_utf8())
            && is_possible_name(&path.name());
        if !is_possible && !is_ended {
            return Ok(Err(Stayed::Impossible));
        }
        let Some(place) = if_present(tree.place(path))? else {
            return Ok(if is_ended { Ok(Look::ABSENT) } else { Err(Stayed::Overruled) });
        };
        let Ok(found) = place.metadata() else { return Ok(Err(Stayed::Impossible)) };
        let was_folder = found.as_ref().is_some_and(|found| found.is_dir());
        let stays_folder = was_folder && message.kind == Kind::FOLDER;
        if found.is_some() && known == Look::ABSENT && tree.is_alias(path) {
            return Ok(Err(Stayed::Impossible));
        }
        if Look::of(found.as_ref()) != known && !stays_folder && !(is_ended && found.is_none()) {
            return Ok(Err(Stayed::Overruled));
        }
        // What the host has put in a folder keeps it.
        if was_folder && !stays_folder && place.remove_empty_folder().is_err() {
            return Ok(Err(Stayed::Overruled));
        }
        match self.write(&place, message, content, stays_folder) {
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !parent.is_root() => {
                tree.place(&parent)?.set_folder_mode(0o755)?;
                self.write(&place, message, content, stays_folder)
            }
            written => written,
        }
        .map_err(|error| io::Error::new(error.kind(), format!("{path}: {error}")))?;
        let look = Look::of(place.metadata()?.as_ref());
        Ok(if look == Look::ABSENT && !is_ended { Err(Stayed::Impossible) } else { Ok(look) })
    }

    fn write(
        &self,
        place: &Place,
        message: &Message,
        content: &Content,
        stays_folder: bool,
    ) -> io::Result<()> {
        if let (Content::File(name), Some(waiting_room)) = (content, &self.waiting_room) {
            return waiting_room.place(name)?.rename_to(place);
        }
        if !stays_folder {
            place.remove_file()?;
        }
        if let Content::Target(target) = content {
            // Windows lets few people make links. The caller sees that none is there.
            place.create_link(target).ok();
        } else if message.kind == Kind::FOLDER {
            place.create_folder()?;
            place.set_folder_mode(message.mode & 0o777 | OWNER_ALL)?;
        }
        Ok(())
    }
}

impl Drop for Arrivals<'_> {
    fn drop(&mut self) {
        if self.waiting_room.take().is_some() {
            // What stays is removed before more comes.
            std::fs::remove_dir_all(self.folder).ok();
        }
    }
}

fn empty_folder(folder: &Path) -> io::Result<Tree> {
    if_present(std::fs::remove_dir_all(folder))?;
    std::fs::create_dir_all(folder)?;
    Tree::open(folder)
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::super::manifest::Manifest;
    use super::*;

    fn file(path: &str, size: u64) -> Message {
        Message { mode: 0o106_777, size, ..Message::new(Kind::FILE, 0, path.as_bytes()) }
    }

    #[test]
    fn nothing_that_an_engine_sends_lands_outside_or_past_the_limit() {
        let scratch = tempfile::tempdir().unwrap();
        let [workspace, outside, waiting] =
            ["workspace", "outside", "waiting"].map(|it| scratch.path().join(it));
        fs::create_dir(&workspace).and(fs::create_dir(&outside)).unwrap();
        let mut mirror = Mirror::new(Tree::open(&workspace).unwrap(), Manifest::default());
        let mut arrivals = Arrivals::new(&waiting, 20);

        for path in ["../outside/a", "/a", "a/../../b", "a//b", "", "a\0"] {
            assert!(arrivals.receive(file(path, 1), &mut &b"x\x01"[..]).is_err(), "{path}");
        }
        assert!(arrivals.receive(file("huge", 21), &mut io::repeat(1)).is_err());
        let target = outside.to_str().unwrap().as_bytes();
        let link = Message { size: target.len() as u64, ..Message::new(Kind::LINK, 0, b"link") };
        arrivals.receive(link, &mut &target[..]).unwrap();
        arrivals.receive(file("link/a", 1), &mut &b"x\x01"[..]).unwrap();
        arrivals.receive(file("torn", 1), &mut &b"x\x00"[..]).unwrap();
        arrivals.receive(file("fits", 2), &mut &b"ok\x01"[..]).unwrap();
        arrivals.receive(file("over", 9), &mut io::repeat(1)).unwrap();
        arrivals
            .put_in_place(&mut mirror, target.len() as u64 + 10, &mut Remarks::default())
            .unwrap();

        let mut names: Vec<_> =
            fs::read_dir(&workspace).unwrap().map(|it| it.unwrap().file_name()).collect();
        names.sort();
        assert_eq!(names, ["fits", "link"]);
        assert_eq!(
            fs::metadata(workspace.join("fits")).unwrap().permissions().mode() & 0o7777,
            0o777
        );
        assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);
        assert!(!waiting.exists());
    }
}
