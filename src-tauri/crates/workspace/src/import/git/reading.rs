//! Reading git's own files as git does.

use std::{
    fmt::Display,
    fs, io,
    path::{Path, PathBuf},
};

use gix::config::path::interpolate;

use crate::{
    error::{At, Error, Result},
    rules::patterns_in,
};

pub(super) fn read_patterns(files: impl IntoIterator<Item = PathBuf>) -> Result<Vec<String>> {
    let mut patterns = Vec::new();
    for file in files {
        patterns.extend(patterns_in(&read_if_present(&file)?));
    }
    Ok(patterns)
}

/// Follows links, as git does for its own files. What is not a file, such as `/dev/null`, is empty.
pub(super) fn read_if_present(file: &Path) -> Result<Vec<u8>> {
    match fs::metadata(file) {
        Ok(found) if found.is_file() => fs::read(file).at(file.display()),
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            Err(error).at(file.display())
        }
        _ => Ok(Vec::new()),
    }
}

pub(super) fn expanding(home: Option<&Path>) -> interpolate::Context<'_> {
    interpolate::Context { home_dir: home, ..Default::default() }
}

pub(super) trait Reading<T> {
    /// Names what `gix` could not read.
    fn reading(self, what: impl Display) -> Result<T>;
}

impl<T> Reading<T> for gix::Result<T> {
    fn reading(self, what: impl Display) -> Result<T> {
        self.map_err(|error| Error::Git { what: what.to_string(), cause: causes(&error) })
    }
}

pub(super) trait Writing<T> {
    /// Names what `gix` could not write.
    fn writing(self, what: impl Display) -> Result<T>;
}

impl<T> Writing<T> for gix::Result<T> {
    fn writing(self, what: impl Display) -> Result<T> {
        self.map_err(|error| {
            Error::Invalid(format!("{what} cannot be written to git: {}", causes(&error)))
        })
    }
}

fn causes(error: &gix::Error) -> String {
    error.iter_errors().map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
