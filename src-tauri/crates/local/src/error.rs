//! Why the built-in model could not be fetched or run.

use std::{io, path::Path};

use pidesk_conversation::ModelError;
use pidesk_protocol::sizes::gigabytes;

pub type Result<T> = std::result::Result<T, LocalError>;

/// Each message names the cause and the remedy.
#[derive(Debug, thiserror::Error)]
pub enum LocalError {
    #[error("there is no built-in model {name:?}; choose one of {known}")]
    Unknown { name: String, known: String },
    #[error("there is no file {path}. Name a GGUF file, or choose one of {known}")]
    NoFile { path: String, known: String },
    #[error(
        "{name} is not downloaded yet. Get it ({}) in the window, or with `pidesk-cli models pull {name}`",
        gigabytes(*bytes)
    )]
    NotDownloaded { name: String, bytes: u64 },
    #[error("{0} is not a GGUF file, which is the only kind that the built-in runner loads")]
    NotGguf(String),
    #[error(
        "{name} needs about {} of memory and this computer has {}; use a smaller model or a hosted one",
        gigabytes(*needed), gigabytes(*total)
    )]
    TooLittleMemory { name: String, needed: u64, total: u64 },
    #[error(
        "{name} needs {} more of disk space, and {folder} has {} free; make room and try again",
        gigabytes(*needed), gigabytes(*free)
    )]
    TooLittleDisk { name: String, folder: String, needed: u64, free: u64 },
    #[error(
        "could not download {name} from {host} ({cause}). Check the network and any proxy, and try again; what has arrived is kept"
    )]
    Unreachable { name: String, host: String, cause: String },
    #[error("{host} did not give {name} ({cause}). Try again later, or use another model")]
    Refused { name: String, host: String, cause: String },
    #[error("the download of {name} was damaged ({fault}), so it was removed. Try again")]
    Damaged { name: String, fault: String },
    #[error("llama.cpp could not be installed from conda-forge: {0}")]
    Install(String),
    #[error("llama.cpp stopped while it ran {name}: {said}. {advice} Its log is {log}")]
    Stopped { name: String, said: String, advice: String, log: String },
    #[error("could not use {path}: {source}")]
    Io { path: String, source: io::Error },
    #[error("{0}")]
    Setting(#[from] pidesk_http::BadSetting),
    #[error(transparent)]
    Model(#[from] ModelError),
}

impl LocalError {
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::Io { path: path.display().to_string(), source }
    }
}
