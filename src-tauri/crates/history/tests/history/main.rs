#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod apply;
mod changes;
mod checkpoints;
mod crashes;
mod fixture;
mod letter_case;
mod refresh;
mod rewind;
