//! Getting a model, choosing one, and where its secrets go.

#![cfg(target_os = "linux")]

mod built_in;
mod choosing;
mod keys;
