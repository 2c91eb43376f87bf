//! Moving files between the person's folders and a session: in, and back out with Apply.

pub(crate) mod apply;
pub(crate) mod arrival;
pub(crate) mod import;
pub(crate) mod mounts;
pub(crate) mod refresh;
pub(crate) mod revise;
mod staging;
