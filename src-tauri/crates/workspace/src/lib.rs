//! Mounts, confined file operations and fingerprints.
