#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod browse;
mod confinement;
mod database;
mod edit;
mod fixture;
mod import;
mod import_conversions;
mod import_git;
mod import_repacking;
mod mounts;
mod preview;
mod prompt;
mod read_write;
mod s3;
mod search;
mod stale;
mod stale_large;
