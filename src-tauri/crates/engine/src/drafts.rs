//! Writing a file whole or not at all, with no draft left behind by a process that is killed.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use pidesk_record::workspace::ImportReport;
use pidesk_workspace::Workspace;

use crate::{
    Error, Result,
    marks::{Leftover, Mark, Marks},
};

/// [`replace_file`] in one of the person's folders, where a draft must not stay.
pub(crate) fn export_file(
    marks: &Marks,
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    let mut mark = None;
    let written = replace(path, |draft| mark = mark_draft(marks, draft), write);
    written.and(mark.map_or(Ok(()), Mark::lift))
}

pub(crate) fn save_as(
    marks: &Marks,
    workspace: &Workspace,
    path: &str,
    destination: &Path,
) -> Result<ImportReport> {
    let destination =
        std::path::absolute(destination).map_err(Error::io("find the place to save to"))?;
    let draft = draft_beside(&destination);
    let mark = mark_draft(marks, &draft);
    let saved = workspace.save_as(path, &destination, &draft);
    mark.map_or(Ok(()), Mark::lift).and(Ok(saved?))
}

/// A full data folder must not keep the person from getting their work out.
fn mark_draft(marks: &Marks, draft: &Path) -> Option<Mark> {
    marks.set(&Leftover::Draft(draft.into())).ok()
}

pub(crate) fn replace_file(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    replace(path, |_| {}, write)
}

/// `before_draft` hears of the draft's path before anything is there.
fn replace(
    path: &Path,
    before_draft: impl FnOnce(&Path),
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    let failed = || Error::io(format!("write {}", path.display()));
    let fill = |file: &File| {
        let mut writer = BufWriter::new(file);
        write(&mut writer).and_then(|()| writer.flush().map_err(failed()))
    };
    if fs::metadata(path).is_ok_and(|there| !there.is_file()) {
        // A pipe or a device is to be written to, and must not be replaced.
        return fill(&File::options().write(true).open(path).map_err(failed())?);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(failed())?;
    let draft = draft_beside(&path);
    let drafted = match unnamed::create(path.parent().unwrap_or(&path)) {
        Some(file) => {
            fill(&file)?;
            file.sync_all().map_err(failed())?;
            match unnamed::link(&file, &path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => before_draft(&draft),
                linked => return linked.map_err(failed()),
            }
            unnamed::link(&file, &draft).map_err(failed())
        }
        None => {
            before_draft(&draft);
            let file = create_private(&draft).map_err(failed())?;
            fill(&file).and_then(|()| file.sync_all().map_err(failed()))
        }
    };
    drafted
        .and_then(|()| fs::rename(&draft, &path).map_err(failed()))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}

fn draft_beside(path: &Path) -> PathBuf {
    path.with_file_name(format!(".pidesk-{}.draft", uuid::Uuid::new_v4().simple()))
}

fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

/// Files that have no name until they are whole, on the file systems that have them.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::{
        fs::File,
        io,
        os::fd::AsRawFd,
        path::{Path, PathBuf},
    };

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = open(folder, flags, Mode::RUSR | Mode::WUSR).ok()?.into();
        in_proc(&file).exists().then_some(file)
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(linkat(CWD, in_proc(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn in_proc(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::{fs::File, io, path::Path};

    pub fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
