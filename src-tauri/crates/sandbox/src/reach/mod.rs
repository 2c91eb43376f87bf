//! Reaching an engine: over a socket, a named pipe, TCP, TLS or the person's own `ssh`.

mod address;
mod ssh;
mod tls;
mod transport;

pub(crate) use address::{Address, Endpoint};
pub(crate) use tls::Certificates;
pub(crate) use transport::{Transport, Unreachable};
