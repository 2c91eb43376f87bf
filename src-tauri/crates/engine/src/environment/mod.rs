//! What a session's commands run in: its image, and the toolchains and dependencies on top.

mod choice;
mod engine;
mod generated;
mod ground;
pub(crate) mod hints;
mod memory;
pub(crate) mod packages;
mod prepare;
mod record;
mod site;

pub(crate) use self::{
    choice::choose,
    engine::move_to,
    memory::{adopt, adopt_data},
    prepare::{offer, prepare},
    record::{as_of, record_prepare, reset_layers},
    site::Setting,
};
