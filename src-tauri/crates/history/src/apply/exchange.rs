//! Renames that never destroy what has the name.

use std::io::{self, ErrorKind};

use pidesk_confined::Place;

/// Fails with `AlreadyExists` rather than replace anything.
pub(super) fn rename(from: &Place, to: &Place) -> io::Result<()> {
    #[cfg(unix)]
    if let Some(renamed) = rename_with(from, to, rustix::fs::RenameFlags::NOREPLACE) {
        return renamed;
    }
    // A hard link would take the name in one step, but the old name would then have to be removed,
    // and with it a save that had just come in under that name.
    match to.metadata()? {
        Some(_) => Err(ErrorKind::AlreadyExists.into()),
        None => from.rename_to(to),
    }
}

/// Makes `file` and `spare` change places. Where the disk cannot do that in one step, `file` waits
/// at `aside` meanwhile, and after a crash [`settle`] must come first.
pub(super) fn exchange(file: &Place, spare: &Place, aside: &Place) -> io::Result<()> {
    #[cfg(unix)]
    if let Some(exchanged) = rename_with(spare, file, rustix::fs::RenameFlags::EXCHANGE) {
        return exchanged;
    }
    let moved = rename(file, aside).and_then(|()| claim(spare, file));
    moved.and(settle(file, spare, aside))
}

/// Ends an exchange in steps, on whichever side it has reached. If a new file took the name in
/// between, all three stay.
pub(super) fn settle(file: &Place, spare: &Place, aside: &Place) -> io::Result<()> {
    if aside.metadata()?.is_none() {
        Ok(())
    } else if spare.metadata()?.is_none() {
        rename(aside, spare)
    } else if file.metadata()?.is_none() {
        claim(aside, file)
    } else {
        Ok(())
    }
}

/// Gives a file of ours a name that someone else may take at any moment.
pub(super) fn claim(ours: &Place, name: &Place) -> io::Result<()> {
    #[cfg(unix)]
    if let Some(renamed) = rename_with(ours, name, rustix::fs::RenameFlags::NOREPLACE) {
        return renamed;
    }
    match ours.link_to(name) {
        Ok(()) => ours.remove_file(),
        // FAT and some network shares have no hard links.
        Err(_) => rename(ours, name),
    }
}

/// `None` if the disk cannot.
#[cfg(unix)]
fn rename_with(from: &Place, to: &Place, flags: rustix::fs::RenameFlags) -> Option<io::Result<()>> {
    use rustix::io::Errno;

    let ((from_folder, from), (to_folder, to)) = (from.parts(), to.parts());
    match rustix::fs::renameat_with(from_folder, from, to_folder, to, flags) {
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => None,
        renamed => Some(renamed.map_err(Into::into)),
    }
}

/// The first two steps of an exchange, in which Windows also hands on the file's access control
/// list, streams and creation time.
#[cfg(windows)]
#[allow(unsafe_code, reason = "the standard library has no ReplaceFileW")]
pub(super) fn replace_keeping_attributes(paths: [std::path::PathBuf; 3]) -> io::Result<()> {
    use std::{os::windows::ffi::OsStrExt, ptr::null};

    use windows_sys::Win32::Storage::FileSystem::ReplaceFileW;

    let [file, spare, aside] =
        paths.map(|path| path.as_os_str().encode_wide().chain([0]).collect::<Vec<_>>());
    // SAFETY: the three names end in NUL and outlive the call, and the reserved arguments are null.
    let replaced =
        unsafe { ReplaceFileW(file.as_ptr(), spare.as_ptr(), aside.as_ptr(), 0, null(), null()) };
    if replaced == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use pidesk_confined::{RelPath, Tree};

    use super::*;

    #[test]
    fn an_exchange_in_steps_that_was_cut_loses_no_file() -> anyhow::Result<()> {
        const NAMES: [&str; 3] = ["file", "spare", "aside"];
        for (cut, settled) in [
            (["", "new", "old"], ["old", "new", ""]),
            (["new", "", "old"], ["new", "old", ""]),
            (["saved", "new", "old"], ["saved", "new", "old"]),
        ] {
            let folder = tempfile::tempdir()?;
            for (name, content) in NAMES.iter().zip(cut).filter(|(_, content)| !content.is_empty())
            {
                fs::write(folder.path().join(name), content)?;
            }
            let tree = Tree::open(folder.path())?;
            let [file, spare, aside] = NAMES.map(|name| RelPath::default().join(name.as_ref()));
            settle(&tree.place(&file)?, &tree.place(&spare)?, &tree.place(&aside)?)?;
            let read = |name| fs::read_to_string(folder.path().join(name)).unwrap_or_default();
            assert_eq!(NAMES.map(read), settled);
        }
        Ok(())
    }
}
