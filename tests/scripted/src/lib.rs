//! Scripted model and Jev servers on loopback, for tests, benchmarks and the demo.
//! Nothing here is linked into the product.
//!
//! ```
//! let model = ScriptedModel::start(|request| match request.last_tool_result() {
//!     None => Turn::bash("wc -l sales.csv").thinking("Count the rows."),
//!     Some(output) => Turn::text(format!("It printed {output}")),
//! });
//! let jev = ScriptedJev::start(|_| JevTurn::gate(0.03, 0.02, 0.01));
//! command.envs(model.env()).envs(jev.env());
//! ```

mod demo;
pub mod documents;
mod exchanges;
mod hub;
mod jev;
mod model;
mod registry;
mod request;
mod s3;
mod server;
mod sign_in;
mod turn;
mod wire;

pub use demo::demo;
pub use exchanges::{own_jev_exchange, recorded_jev_exchanges};
pub use hub::{HubFault, ScriptedHub};
pub use jev::{JevRequest, JevTurn, ScriptedJev};
pub use model::ScriptedModel;
pub use registry::ScriptedRegistry;
pub use request::{Call, Message, Request};
pub use s3::S3Server;
pub use server::{ClosedPort, HttpRequest};
pub use turn::Turn;
