//! Putting what has arrived into the workspace. A change that cannot be made holds up no other.

use std::collections::HashSet;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bstr::ByteSlice;
use pidesk_confined::{OWNER_ALL, Place, RelPath, folded, if_present, is_possible_name, mode_of};
use sha2::{Digest, Sha256};

use super::incoming::{Arrival, Arrivals, Content, MAX_PATHS, WaitingRoom, dress};
use super::manifest::{Agreed, Look};
use super::message::Kind;
use super::outgoing::Mirror;
use super::remarks::{Remarks, Stayed};

/// What the courier takes for delivered, and has to send again.
#[derive(Default)]
pub(super) struct Undelivered {
    pub now: Vec<RelPath>,
    /// Nothing would be different now.
    pub later: Vec<RelPath>,
}

/// The workspace may grow to `limit` bytes.
pub(super) fn put_in_place(
    arrivals: Arrivals,
    mirror: &mut Mirror,
    limit: u64,
    remarks: &mut Remarks,
) -> Undelivered {
    let Arrivals { mut changes, mut waiting_room, .. } = arrivals;
    let (mut undelivered, mut freed) = (Undelivered::default(), HashSet::new());
    // Before their old paths are removed.
    changes.retain_mut(|arrival| {
        let is_at_hand = take_if_moved(arrival, mirror, &mut waiting_room).unwrap_or(false);
        undelivered.now.extend((!is_at_hand).then(|| arrival.path.clone()));
        is_at_hand
    });
    for arrival in &changes {
        let Arrival { path, message, .. } = arrival;
        let (known, is_removal) =
            (mirror.manifest.get(path).unwrap_or_default(), message.kind == Kind::REMOVED);
        let inside = Agreed { inside: message.stamp, mode: message.mode, ..known }
            .with_type(message.kind == Kind::FOLDER);
        let grown = (mirror.manifest.bytes() - known.size).saturating_add(message.size);
        let is_over = message.size > known.size && grown > limit
            || known.host == Look::ABSENT && mirror.manifest.len() >= MAX_PATHS;
        let placed = match is_over && !is_removal {
            true => Err(Stayed::TooLarge),
            false => place(arrival, mirror, &mut waiting_room).unwrap_or(Err(Stayed::Unwritten)),
        };
        match placed {
            Ok(_) if is_removal => {
                mirror.manifest.set(path.clone(), None);
                freed.insert(folded(&path.to_string()));
            }
            Ok(host) => mirror
                .manifest
                .set(path.clone(), Some(Agreed { host, size: message.size, ..inside })),
            Err(Stayed::Overruled) => {
                mirror.manifest.set(path.clone(), (!is_removal).then_some(inside));
                mirror.distrust(path.clone());
            }
            Err(Stayed::Impossible) => mirror
                .manifest
                .set(path.clone(), Some(Agreed { host: Look::ABSENT, size: 0, ..inside })),
            Err(_) => undelivered.later.push(path.clone()),
        }
        if let Some(why) = placed.err().filter(|_| !(is_removal && known.is_folder())) {
            remarks.stayed(path, why);
        }
    }
    // On a disk that ignores case, one name can have kept another out.
    let was_kept_out = |path: &&RelPath| {
        path.ancestors().chain([(*path).clone()]).any(|it| freed.contains(&folded(&it.to_string())))
    };
    undelivered.now.extend(
        mirror.manifest.only_inside().filter(|_| !freed.is_empty()).filter(was_kept_out).cloned(),
    );
    undelivered
}

/// False for a move whose content the host turns out not to have.
fn take_if_moved(
    arrival: &mut Arrival,
    mirror: &mut Mirror,
    waiting_room: &mut WaitingRoom,
) -> io::Result<bool> {
    let Content::Moved { from, sha256 } = &arrival.content else { return Ok(true) };
    let source = mirror.tree.place(from)?;
    let found = source.metadata()?;
    if mirror.look(found.as_ref()) != mirror.manifest.look_of(from)
        || found.is_none_or(|it| it.len() != arrival.message.size)
    {
        return Ok(false);
    }
    let mut hashing = digest_io::IoWrapper(Sha256::new());
    io::copy(&mut source.open_file()?, &mut hashing)?;
    if hashing.0.finalize()[..] != sha256[..] {
        return Ok(false);
    }
    let name = waiting_room.free_name();
    let seat = waiting_room.place(&name)?;
    source.rename_to(&seat)?;
    mirror.manifest.set(from.clone(), None);
    dress(&seat.open_to_change().or_else(|_| seat.open_file())?, &arrival.message).ok();
    drop((seat, source));
    arrival.content = Content::File(name);
    Ok(true)
}

/// Gives the path's new look.
fn place(
    arrival: &Arrival,
    mirror: &Mirror,
    waiting_room: &mut WaitingRoom,
) -> io::Result<Result<Look, Stayed>> {
    let Arrival { path, message, .. } = arrival;
    let (tree, known) = (&mirror.tree, mirror.manifest.look_of(path));
    let is_ended = matches!(message.kind, Kind::REMOVED | Kind::SPECIAL);
    if is_ended && known == Look::ABSENT {
        return Ok(Ok(known));
    }
    let parent = path.parent();
    if !is_ended && !parent.is_root() && mirror.manifest.look_of(&parent) == Look::ABSENT {
        let is_kept_out = mirror.manifest.get(&parent).is_some_and(|it| it.is_folder());
        return Ok(Err(if is_kept_out { Stayed::Impossible } else { Stayed::Unwritten }));
    }
    if !(cfg!(target_os = "linux") || path.bytes().is_utf8()) || !is_possible_name(&path.name()) {
        return Ok(Err(Stayed::Impossible));
    }
    let Some(place) = if_present(tree.place(path))? else {
        return Ok(if is_ended { Ok(Look::ABSENT) } else { Err(Stayed::Overruled) });
    };
    let found = place.metadata()?;
    let was_folder = found.as_ref().is_some_and(|found| found.is_dir());
    let stays_folder = was_folder && message.kind == Kind::FOLDER;
    if found.is_some() && known == Look::ABSENT && tree.is_alias(path) {
        return Ok(Err(Stayed::Impossible));
    }
    if mirror.look(found.as_ref()) != known && !stays_folder && !(is_ended && found.is_none()) {
        return Ok(Err(Stayed::Overruled));
    }
    let mut write = || {
        if was_folder && !stays_folder {
            if_present(place.remove_empty_folder())?;
        }
        write(&place, arrival, waiting_room, stays_folder)
    };
    match write() {
        // A folder of the person's can be read-only, which a command may have changed.
        Err(error)
            if error.kind() == io::ErrorKind::PermissionDenied
                && !parent.is_root()
                && is_locked(mirror, &parent) =>
        {
            tree.place(&parent)?.set_folder_mode(0o755).and_then(|()| write())?
        }
        // What the host has put in a folder keeps it.
        Err(error)
            if error.kind() == io::ErrorKind::DirectoryNotEmpty && has_own_files(mirror, path) =>
        {
            return Ok(Err(Stayed::Overruled));
        }
        written => written?,
    }
    let look = mirror.look(place.metadata()?.as_ref());
    Ok(if look == Look::ABSENT && !is_ended { Err(Stayed::Impossible) } else { Ok(look) })
}

fn is_locked(mirror: &Mirror, folder: &RelPath) -> bool {
    mirror.tree.metadata(folder).is_some_and(|it| mode_of(&it) & OWNER_ALL != OWNER_ALL)
}

/// Whether a folder holds something that the volume has never had as it is.
fn has_own_files(mirror: &Mirror, folder: &RelPath) -> bool {
    let found = AtomicBool::new(false);
    let visited = mirror.tree.each_in(folder, |path, _, _| {
        let is_own =
            mirror.look(mirror.tree.metadata(path).as_ref()) != mirror.manifest.look_of(path);
        !found.fetch_or(is_own, Relaxed)
    });
    visited.is_ok() && found.into_inner()
}

fn write(
    place: &Place,
    arrival: &Arrival,
    waiting_room: &mut WaitingRoom,
    stays_folder: bool,
) -> io::Result<()> {
    if let Content::File(name) = &arrival.content {
        return waiting_room.place(name)?.rename_to(place);
    }
    if !stays_folder {
        place.remove_file()?;
    }
    if let Content::Target(target) = &arrival.content {
        // Windows lets few people make links. The caller sees that none is there.
        place.create_link(target).ok();
    } else if arrival.message.kind == Kind::FOLDER {
        place.create_folder()?;
        place.set_folder_mode(arrival.message.mode & 0o777 | OWNER_ALL)?;
    }
    Ok(())
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use pidesk_confined::Tree;

    use super::super::{manifest::Manifest, message::Message};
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
        let mut mirror = Mirror::new(Tree::open(&workspace).unwrap(), Manifest::default(), false);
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
        let moved = Message { size: 2, ..Message::new(Kind::MOVED, 0, b"stolen") };
        let mut source = Vec::new();
        Message::new(Kind::REMOVED, 0, b"link/secret").write_to(&mut source).unwrap();
        arrivals.receive(moved, &mut io::Read::chain(&source[..], io::repeat(0))).unwrap();
        put_in_place(arrivals, &mut mirror, target.len() as u64 + 10, &mut Remarks::default());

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
