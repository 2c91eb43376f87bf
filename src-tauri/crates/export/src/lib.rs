//! Transcripts, logs and audit bundles that others can read and verify.
