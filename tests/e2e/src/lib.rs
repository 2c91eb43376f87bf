//! End-to-end tests of the real CLI and the real window.
