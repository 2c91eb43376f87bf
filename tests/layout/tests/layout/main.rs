//! Rules for how the code is laid out, checked against its source.

mod crates;
mod modules;
mod source;
