//! jev
