//! Everything that gives a container a network: toolchains, Prepare, and the agent's requests.
//!
//! Each runs in containers of its own, never the agent's, and leaves its result in volumes.

mod addition;
mod debian;
mod job;
mod ledger;
mod prepare;
mod repository;
mod sealing;
mod toolchains;
mod workshop;

pub use self::{
    addition::Added,
    ledger::Ledger,
    prepare::{Plan, Prepared},
    workshop::Site,
};
pub(crate) use self::{
    addition::add, debian::rebase, prepare::prepare, sealing::copy_of_folder, workshop::Workshop,
};
pub(crate) use toolchains::TOOLCHAIN_VOLUME_LABEL;
