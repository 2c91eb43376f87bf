//! What kind of disk a folder is on.

use rustix::fs::StatFs;

/// ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs.
const LOCAL: [u32; 7] =
    [0xEF53, 0x5846_5342, 0x9123_683E, 0xF2F5_2010, 0x2FC1_2FC1, 0x0102_1994, 0x794C_7630];

/// On any other, this kernel does not know of everything that is written or open.
pub fn is_local_disk(disk: &StatFs) -> bool {
    LOCAL.contains(&(disk.f_type as u32))
}
