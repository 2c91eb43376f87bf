//! Streaming chat providers.
