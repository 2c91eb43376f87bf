//! What crosses between the engine and its clients, the window and the CLI. None of it is stored,
//! so it can change freely. No I/O; builds for wasm32.

pub mod api;
pub mod board;
pub mod changes;
pub mod citations;
pub mod connectors;
pub mod documents;
pub mod hidden;
pub mod input;
pub mod losses;
pub mod offers;
pub mod preview;
pub mod review;
pub mod sandbox;
pub mod session;
pub mod settings;
pub mod sizes;
pub mod storage;
pub mod window;
pub mod workspace;
