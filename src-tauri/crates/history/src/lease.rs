//! Whether any process has a file open, or mapped, for writing.

/// Linux grants a read lease only on a file that nobody has open for writing.
/// It has no answer for another user's file, nor for one on another kind of disk.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "no crate wraps leases")]
pub(crate) fn has_writer(file: &std::fs::File) -> Option<bool> {
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;

    // A network share turns a lease down for reasons of its own, with the same error.
    rustix::fs::fstatfs(file).ok().filter(pidesk_confined::is_local_disk)?;
    // SAFETY: the descriptor is open, and these commands take an integer and touch no memory.
    let control =
        |command, value: libc::c_int| unsafe { libc::fcntl(file.as_raw_fd(), command, value) == 0 };
    // A writer who comes during the lease raises a signal: by default SIGIO, which would end us.
    if control(F_SETSIG, libc::SIGURG) && control(libc::F_SETLEASE, libc::F_RDLCK) {
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return Some(false);
    }
    (std::io::Error::last_os_error().kind() == std::io::ErrorKind::WouldBlock).then_some(true)
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn has_writer(_: &std::fs::File) -> Option<bool> {
    None
}
