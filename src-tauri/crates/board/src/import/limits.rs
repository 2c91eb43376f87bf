//! How large a table may be.

pub const MAX_BYTES: u64 = 100_000_000;
pub const MAX_CARDS: usize = 100_000;
pub const MAX_COLUMNS: usize = 500;
pub const MAX_CELLS: usize = 5_000_000;

/// The cause of a failure, as a clause.
pub(super) type Reading<T> = Result<T, String>;

pub(super) fn within(what: &str, count: usize, limit: usize) -> Reading<()> {
    if count <= limit {
        return Ok(());
    }
    Err(format!("it has more than the limit of {limit} {what}; import a part of it"))
}
