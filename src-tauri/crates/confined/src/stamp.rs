//! Telling from its metadata that a file has not changed.

use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::{Metadata, MetadataExt};

const SECOND: i64 = 1_000_000_000;
/// A file written within one tick of the file system's clock can change again and keep its times.
const FINE_TICK: i64 = SECOND / 25;
/// FAT counts in two seconds, HFS+ in one.
const COARSE_TICK: i64 = 3 * SECOND;

/// Times are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub size: u64,
    pub modified: i64,
    pub changed: i64,
    identity: u64,
}

impl Stamp {
    #[cfg(unix)]
    pub fn of(metadata: &Metadata) -> Self {
        let nanoseconds =
            |seconds: i64, rest: i64| seconds.saturating_mul(SECOND).saturating_add(rest);
        Self {
            size: metadata.len(),
            modified: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            changed: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
            identity: metadata.ino(),
        }
    }

    #[cfg(windows)]
    pub fn of(metadata: &Metadata) -> Self {
        const TICKS_FROM_1601_TO_1970: i64 = 116_444_736_000_000_000;
        let modified = (metadata.last_write_time() as i64)
            .saturating_sub(TICKS_FROM_1601_TO_1970)
            .saturating_mul(100);
        Self {
            size: metadata.len(),
            modified,
            changed: modified,
            identity: metadata.creation_time(),
        }
    }

    /// The stamp, if any write after `read_at` is sure to change it.
    pub fn if_settled(self, read_at: SystemTime) -> Option<Self> {
        let read_at = i64::try_from(read_at.duration_since(UNIX_EPOCH).ok()?.as_nanos()).ok()?;
        let tick = if self.changed % SECOND == 0 { COARSE_TICK } else { FINE_TICK };
        (self.changed.saturating_add(tick) < read_at).then_some(self)
    }

    /// Callers store these.
    pub fn to_bytes(self) -> Vec<u8> {
        let fields = [self.size as i64, self.modified, self.changed, self.identity as i64];
        fields.map(i64::to_le_bytes).concat()
    }

    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        let field = |index: usize| i64::from_le_bytes(bytes.as_chunks().0[index]);
        Self {
            size: field(0) as u64,
            modified: field(1),
            changed: field(2),
            identity: field(3) as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_stamp_is_trusted_only_after_the_clock_has_ticked() {
        let settled = |changed: i64, read_ms: u64| {
            let stamp = Stamp { size: 1, modified: 0, changed, identity: 1 };
            stamp.if_settled(UNIX_EPOCH + Duration::from_millis(read_ms)).is_some()
        };
        assert!(!settled(10 * SECOND + 1, 10_005));
        assert!(settled(10 * SECOND + 1, 10_100));
        assert!(!settled(10 * SECOND, 11_900));
        assert!(settled(10 * SECOND, 14_000));
        assert!(!settled(20 * SECOND + 1, 10_000));
    }
}
