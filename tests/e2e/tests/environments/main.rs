//! Projects of each ecosystem, set up on defaults and then tested offline. They use the real
//! registries, except for Go's and where a test needs a package of its own.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod compiled;
mod confinement;
mod layers;
mod node;
mod python;
mod registries;
mod requests;
