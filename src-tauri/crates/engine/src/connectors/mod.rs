//! The person's own MCP servers: their settings, their secrets, and what a turn needs of them.

pub(crate) mod manage;
pub(crate) mod meeting;
