//! Rules for how the code is laid out, checked against its source.

mod modules;
mod source;
