//! Checkpoints, changes, Apply, refresh and rewind.
