//! The clients of chat models: one wire for each protocol, beneath [`pidesk_conversation::Model`].
//! A request gives one whole reply or an error, never part of a tool call.

pub mod catalogue;
mod client;
mod connection;
mod discover;
mod draft;
mod encode;
mod endpoint;
mod error;
mod frames;
mod json;
mod listing;
mod replay;
mod sign_in;
mod target;
mod thinking;
mod trial;
mod wire;

pub use client::{Client, Policy};
pub use connection::Connection;
pub use discover::{USUAL_LOCAL_SERVERS, find_local_servers};
pub use endpoint::{Secrets, origin_of};
pub use sign_in::SignIn;
pub use trial::try_tool_round_trip;
