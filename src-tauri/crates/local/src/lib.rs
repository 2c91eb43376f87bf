//! The built-in model: llama.cpp from conda-forge, weights from Hugging Face, and a server on
//! loopback for as long as any PiDesk process has use for it.

mod catalogue;
mod download;
mod error;
mod hub;
pub mod keeper;
mod lease;
mod library;
mod local;
mod lock;
mod model;
mod runtime;

use pidesk_protocol::offers::Download;

pub use error::{LocalError, Result};
pub use library::Library;
pub use local::{Local, Mirrors};
pub use model::BuiltInModel;

pub type Progress<'a> = &'a (dyn Fn(Download) + Sync);
