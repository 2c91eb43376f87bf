//! Which of the project's files another program has open for writing.
//! What it wrote next would go to a file that Apply has taken out.

use std::{thread, time::Duration};

use pidesk_confined::RelPath;

use crate::project::ProjectFolder;

/// A save that is under way gets about a second to end.
const PAUSES_MS: [u64; 5] = [5, 20, 75, 200, 700];

/// Those that stay open.
pub(super) fn lasting<'a>(
    project: &ProjectFolder,
    paths: impl IntoIterator<Item = &'a RelPath>,
) -> Vec<&'a RelPath> {
    PAUSES_MS.into_iter().fold(among(project, paths), |in_use, pause| {
        if !in_use.is_empty() {
            thread::sleep(Duration::from_millis(pause));
        }
        among(project, in_use)
    })
}

#[cfg(unix)]
pub(super) fn among<'a>(
    project: &ProjectFolder,
    paths: impl IntoIterator<Item = &'a RelPath>,
) -> Vec<&'a RelPath> {
    use std::os::unix::fs::MetadataExt;

    let (mut in_use, mut unknown) = (Vec::new(), Vec::new());
    for path in paths {
        let Ok(file) = project.tree.place(path).and_then(|place| place.open_file()) else {
            continue;
        };
        match crate::lease::has_writer(&file) {
            Some(has_writer) => in_use.extend(has_writer.then_some(path)),
            None => unknown.extend(file.metadata().map(|found| (path, found.ino()))),
        }
    }
    for files in unknown.chunks(FILES_PER_LSOF) {
        let written = written_inodes(files.iter().map(|(path, _)| project.full_path(path)));
        in_use.extend(files.iter().filter(|(_, inode)| written.contains(inode)).map(|file| file.0));
    }
    in_use
}

#[cfg(windows)]
pub(super) fn among<'a>(
    project: &ProjectFolder,
    paths: impl IntoIterator<Item = &'a RelPath>,
) -> Vec<&'a RelPath> {
    use std::{fs::File, os::windows::fs::OpenOptionsExt};

    use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ};

    let has_writer = |path: &&RelPath| {
        let mut options = File::options();
        options.read(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE);
        options.open(project.full_path(path)).is_err_and(|error| is_sharing_violation(&error))
    };
    paths.into_iter().filter(has_writer).collect()
}

/// Windows: another program has the file open, or has locked part of it.
pub(super) fn is_sharing_violation(error: &std::io::Error) -> bool {
    cfg!(windows) && matches!(error.raw_os_error(), Some(32 | 33))
}

#[cfg(unix)]
const FILES_PER_LSOF: usize = 200;

/// Asks `lsof`, which every Mac has.
#[cfg(unix)]
fn written_inodes(files: impl Iterator<Item = std::path::PathBuf>) -> Vec<u64> {
    let mut lsof = std::process::Command::new("lsof");
    let Ok(listed) = lsof.args(["-w", "-F", "ai", "--"]).args(files).output() else {
        return Vec::new();
    };
    let listed = String::from_utf8_lossy(&listed.stdout);
    let fields: Vec<_> = listed.lines().collect();
    let written = fields.array_windows().filter(|[access, _]| matches!(*access, "aw" | "au"));
    written.filter_map(|[_, inode]| inode.strip_prefix('i')?.parse().ok()).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use std::{fs::File, os::unix::fs::MetadataExt};

    #[test]
    fn lsof_names_a_writer_and_no_reader() -> std::io::Result<()> {
        let folder = tempfile::tempdir()?;
        let [written, read] = ["written", "read"].map(|name| folder.path().join(name));
        std::fs::write(&read, "")?;
        let (writer, _reader) = (File::create(&written)?, File::open(&read)?);
        assert_eq!(super::written_inodes([written, read].into_iter()), [writer.metadata()?.ino()]);
        Ok(())
    }
}
