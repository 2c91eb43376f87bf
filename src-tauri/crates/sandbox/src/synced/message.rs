//! What the host and `courier.py` say to each other, which is also how a manifest is stored.

use std::io::{self, Read, Write};

use pidesk_confined::RelPath;

const HEADER_BYTES: usize = 35;
const MAX_PATH_BYTES: u32 = 8 * 1024;

/// A letter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Kind(u8);

impl Kind {
    /// Followed by `size` bytes, and by one more that is 1 if they are the whole file.
    pub const FILE: Self = Self(b'F');
    pub const FOLDER: Self = Self(b'D');
    /// Followed by a target of `size` bytes.
    pub const LINK: Self = Self(b'L');
    pub const REMOVED: Self = Self(b'X');

    /// To the courier: how a path looked when the two last agreed.
    pub const KNOWN: Self = Self(b'K');
    /// Compare a volume with that. With a `mode` of 1, what differs is sent by the next `PULL`.
    pub const COMPARE: Self = Self(b'C');
    /// Send this path with the next `PULL`, changed or not.
    pub const AGAIN: Self = Self(b'Q');
    /// Commands may run from now on.
    pub const GO: Self = Self(b'G');
    /// Send changes of up to `size` bytes, or of `stamp` if the workspace has more than `modified`.
    /// With a `mode` of 1, look at every file.
    pub const PULL: Self = Self(b'P');
    pub const MEASURE: Self = Self(b'M');

    /// From the courier: its `path` tells one start of the engine's kernel from another.
    pub const HELLO: Self = Self(b'H');
    /// With a `mode` of 1, a command's change was overwritten.
    pub const RECEIPT: Self = Self(b'A');
    /// Its `path` is followed by the cause.
    pub const UNWRITTEN: Self = Self(b'!');
    /// After `COMPARE`: this path differs, and the host is to put it right.
    pub const STALE: Self = Self(b'S');
    /// A socket or a pipe.
    pub const SPECIAL: Self = Self(b'N');
    pub const TOO_LARGE: Self = Self(b'W');
    /// In place of `FILE`. Followed by a message that names where it was, and by its SHA-256.
    pub const MOVED: Self = Self(b'R');
    /// Ends an answer. The workspace has `size` bytes, and its disk `modified` free of `stamp`.
    pub const END: Self = Self(b'E');
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Message {
    pub kind: Kind,
    pub volume: u16,
    pub mode: u32,
    pub size: u64,
    /// Nanoseconds since 1970.
    pub modified: i64,
    /// Differs once the path has changed in the volume.
    pub stamp: i64,
    pub path: Vec<u8>,
}

impl Message {
    pub fn new(kind: Kind, volume: u16, path: &[u8]) -> Self {
        Self { kind, volume, path: path.to_vec(), ..Self::default() }
    }

    pub fn write_to(&self, to: &mut impl Write) -> io::Result<()> {
        let fields: [&[u8]; 8] = [
            &[self.kind.0],
            &self.volume.to_le_bytes(),
            &self.mode.to_le_bytes(),
            &self.size.to_le_bytes(),
            &self.modified.to_le_bytes(),
            &self.stamp.to_le_bytes(),
            &(self.path.len() as u32).to_le_bytes(),
            &self.path,
        ];
        fields.iter().try_for_each(|field| to.write_all(field))
    }

    pub fn read_from(from: &mut impl Read) -> io::Result<Self> {
        fn field<const N: usize>(from: &mut &[u8]) -> io::Result<[u8; N]> {
            let mut bytes = [0; N];
            from.read_exact(&mut bytes).map(|()| bytes)
        }
        let mut header = [0; HEADER_BYTES];
        from.read_exact(&mut header)?;
        let header = &mut &header[..];
        let mut message = Self {
            kind: Kind(u8::from_le_bytes(field(header)?)),
            volume: u16::from_le_bytes(field(header)?),
            mode: u32::from_le_bytes(field(header)?),
            size: u64::from_le_bytes(field(header)?),
            modified: i64::from_le_bytes(field(header)?),
            stamp: i64::from_le_bytes(field(header)?),
            path: Vec::new(),
        };
        message.path = read_path(from, u32::from_le_bytes(field(header)?).into())?;
        Ok(message)
    }

    /// Fails for a path that is not plainly beneath the root.
    pub fn checked_path(&self) -> io::Result<RelPath> {
        let is_name = |name: &[u8]| !matches!(name, b"" | b"." | b"..") && !name.contains(&0);
        match self.path.split(|&byte| byte == b'/').all(is_name) {
            true => Ok(RelPath::from_bytes(self.path.clone())),
            false => Err(nonsense("a path that leads outside the workspace")),
        }
    }
}

pub(super) fn read_path(from: &mut impl Read, length: u64) -> io::Result<Vec<u8>> {
    if length > MAX_PATH_BYTES.into() {
        return Err(nonsense("a path that is too long"));
    }
    let mut path = vec![0; length as usize];
    from.read_exact(&mut path).map(|()| path)
}

pub(super) fn nonsense(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("the engine sent {what}"))
}
