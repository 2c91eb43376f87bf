#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod apply;
mod changes;
mod checkpoints;
mod crashes;
mod fixture;
mod refresh;
mod rewind;
