//! The models that can be asked: connecting to one, getting one, and finding them.

mod connections;
mod pull;
mod secrets;
mod sign_in;
mod sources;

pub(crate) use connections::Models;
pub(crate) use pull::{Pull, throttled};
pub(crate) use sign_in::{SignIns, signed_in};
pub(crate) use sources::{find_servers, usable_sources};
