use std::path::PathBuf;

/// Where a session's saved content is.
pub struct Shelf {
    /// The folder that all sessions share.
    pub pool: PathBuf,
    pub session: String,
    /// Where formats up to 4 kept it. What is there moves into the pool.
    pub own: PathBuf,
}
