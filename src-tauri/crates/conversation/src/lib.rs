//! A conversation in no provider's form, and the trait of a model that continues it. No I/O.

mod conversation;
mod error;
mod model;

pub use conversation::{Conversation, Message, Revision, Standing, bytes_in, tokens_in};
pub use error::{ErrorKind, ModelError};
pub use model::{Emit, Event, Facts, Model, Request, Tool};
