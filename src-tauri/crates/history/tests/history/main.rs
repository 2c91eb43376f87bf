#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod apart;
mod apply;
mod caches;
mod changes;
mod checkpoints;
mod crashes;
mod fixture;
mod foresight;
mod generated;
mod hunks;
mod letter_case;
mod moves;
mod races;
mod refresh;
mod revisions;
mod rewind;
