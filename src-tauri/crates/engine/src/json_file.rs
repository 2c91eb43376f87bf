//! A value that is kept as one JSON file in the data folder.

use std::{fs, io, path::Path};

use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, Result, drafts::replace_file};

/// The default until the file is first written.
pub(crate) fn read<T: Default + DeserializeOwned>(path: &Path) -> Result<T> {
    match fs::read(path).and_then(|json| Ok(serde_json::from_slice(&json)?)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        read => read.map_err(Error::io(format!("read {}", path.display()))),
    }
}

/// `purpose` is what an error says could not be done.
pub(crate) fn write(path: &Path, value: &impl Serialize, purpose: &'static str) -> Result<()> {
    replace_file(path, |file| {
        serde_json::to_writer_pretty(file, value).map_err(|error| Error::io(purpose)(error.into()))
    })
}
