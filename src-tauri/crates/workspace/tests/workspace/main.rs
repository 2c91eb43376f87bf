#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod browse;
mod confinement;
mod database;
mod documents;
mod edit;
mod encodings;
mod fixture;
mod import;
mod import_conversions;
mod import_git;
mod import_repacking;
mod mounts;
mod pdf;
mod preview;
mod prompt;
mod read_write;
mod s3;
mod search;
mod stale;
mod stale_large;
mod workbooks;
