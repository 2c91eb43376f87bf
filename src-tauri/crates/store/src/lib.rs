//! One SQLite file per session.

mod db;
mod error;

pub use db::{Db, FORMAT_VERSION};
pub use error::StoreError;
