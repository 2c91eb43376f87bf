//! Types that cross Tauri IPC and the CLI's JSON. No I/O; builds for wasm32.

pub mod api;
pub mod board;
pub mod changes;
pub mod entry;
pub mod gate;
pub mod hidden;
pub mod input;
pub mod jev;
pub mod ledger;
pub mod model;
mod named;
pub mod offers;
pub mod provider;
pub mod sandbox;
pub mod session;
pub mod settings;
pub mod spreadsheet;
pub mod window;
pub mod workspace;
