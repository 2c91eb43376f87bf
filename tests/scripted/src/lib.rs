//! Scripted model and Jev servers on loopback, for tests only.
