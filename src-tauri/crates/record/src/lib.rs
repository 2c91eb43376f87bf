//! What a session stores: the hashed entries, and the values kept beside them. A name or a shape
//! that was released stays readable for ever. No I/O; builds for wasm32.

pub mod answer;
pub mod board;
pub mod changes;
pub mod checkpoint;
pub mod connectors;
pub mod entry;
pub mod gate;
pub mod jev;
pub mod ledger;
pub mod loss;
pub mod model;
pub mod named;
pub mod pending;
pub mod provider;
pub mod requests;
pub mod review;
pub mod sandbox;
pub mod session;
pub mod stack;
pub mod steps;
pub mod workspace;
