//! The client of the person's own MCP servers. It knows no session: whether a call may be made is
//! for its caller to decide.

mod catalogue;
mod connection;
mod connectors;
mod fault;
mod launch;
mod link;
mod log;
mod memory;
mod names;
mod news;
mod oauth;
mod pasted;
mod process;
mod reply;
mod schema;
mod secret_parts;
mod secrets;
mod server;
mod tool;
mod vault;

pub use crate::{
    catalogue::{Catalogue, Offered},
    connectors::Connectors,
    fault::{CallError, Fault},
    names::is_connector_tool,
    pasted::{Pasted, read_pasted},
    reply::{Attachment, Reply},
    server::{FIRST_WAIT, Server},
    tool::Tool,
    vault::Vault,
};
