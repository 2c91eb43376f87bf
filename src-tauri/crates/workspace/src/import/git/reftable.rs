//! Reads references and the stash's log from reftables, which `gix` cannot yet do.
//! The format is in git's `Documentation/technical/reftable`.

use std::{collections::BTreeMap, fs, io::Read, path::Path};

use bstr::ByteSlice;
use flate2::{Crc, bufread::ZlibDecoder};
use gix::{
    ObjectId,
    hash::Kind,
    refs::{FullName, Target},
};

use crate::error::{At, Error, Result};

pub(super) const STASH: &str = "refs/stash";
/// After the footer's copy of the header: five positions and a checksum.
const FOOTER_TAIL_BYTES: usize = 5 * 8 + 4;
/// A block's type and length.
const BLOCK_HEADER_BYTES: usize = 4;
const DELETION: u8 = 0;

#[derive(Default)]
pub(super) struct Stack {
    pub refs: BTreeMap<FullName, Target>,
    /// The lines of a reflog file, oldest first.
    pub stash: BTreeMap<u64, Vec<u8>>,
}

impl Stack {
    pub fn read(folder: &Path, hash: Kind) -> Result<Self> {
        let list = folder.join("tables.list");
        let mut stack = Self::default();
        for name in fs::read_to_string(&list).at(list.display())?.lines() {
            let path = folder.join(name);
            let table = fs::read(&path).at(path.display())?;
            stack.add_table(&table, hash).ok_or_else(|| Error::Git {
                what: path.display().to_string(),
                cause: "it is damaged, or is a newer kind of reftable".into(),
            })?;
        }
        Ok(stack)
    }

    /// A later table overrides the earlier ones.
    fn add_table(&mut self, table: &[u8], hash: Kind) -> Option<()> {
        let header_bytes = match table.strip_prefix(b"REFT")?.first()? {
            1 => 24,
            2 => 28,
            _ => return None,
        };
        let (body, footer) =
            table.split_at(table.len().checked_sub(header_bytes + FOOTER_TAIL_BYTES)?);
        let mut fields = Bytes(checked(footer)?);
        fields.take(header_bytes + 3 * 8)?;
        let log_position = fields.number(8)? as usize;

        // The first block counts the file's header as its own.
        let (mut start, mut at) = (0, header_bytes);
        while body.get(at) == Some(&b'r') {
            let end = start + Bytes(body.get(at + 1..)?).number(3)? as usize;
            let block = body.get(at + BLOCK_HEADER_BYTES..end)?;
            each_record(block, |name, kind, value| self.add_ref(name, kind, value, hash))?;
            start = end + body[end..].iter().take_while(|padding| **padding == 0).count();
            at = start;
        }

        let mut logs = body.get(log_position.max(header_bytes)..)?;
        while logs.first() == Some(&b'g') {
            let limit = Bytes(&logs[1..]).number(3)?;
            let mut inflater = ZlibDecoder::new(logs.get(BLOCK_HEADER_BYTES..)?);
            let mut block = Vec::new();
            inflater.by_ref().take(limit).read_to_end(&mut block).ok()?;
            each_record(&block, |key, kind, value| self.add_log(key, kind, value, hash))?;
            logs = inflater.into_inner();
        }
        Some(())
    }

    fn add_ref(&mut self, name: &[u8], kind: u8, value: &mut Bytes, hash: Kind) -> Option<()> {
        let name = FullName::try_from(name.as_bstr()).ok()?;
        let _update_index = value.varint()?;
        match kind {
            DELETION => self.refs.remove(&name),
            1 => self.refs.insert(name, value.id(hash)?.into()),
            2 => {
                let (tag, _peeled) = (value.id(hash)?, value.id(hash)?);
                self.refs.insert(name, tag.into())
            }
            3 => self.refs.insert(name, FullName::try_from(value.text()?.as_bstr()).ok()?.into()),
            _ => return None,
        };
        Some(())
    }

    fn add_log(&mut self, key: &[u8], kind: u8, value: &mut Bytes, hash: Kind) -> Option<()> {
        let (name, reversed) = key.split_once_str("\0")?;
        let (is_stash, update) = (name == STASH.as_bytes(), !Bytes(reversed).number(8)?);
        if is_stash {
            self.stash.remove(&update);
        }
        if kind == DELETION {
            return Some(());
        }
        let (old, new) = (value.id(hash)?, value.id(hash)?);
        let (who, email) = (value.text()?.as_bstr(), value.text()?.as_bstr());
        let (seconds, _zone, message) = (value.varint()?, value.take(2)?, value.text()?);
        // A record with no object only marks that the log exists.
        if is_stash && !new.is_null() {
            let start = format!("{old} {new} {who} <{email}> {seconds} +0000\t");
            self.stash.insert(update, [start.as_bytes(), message.trim_end(), b"\n"].concat());
        }
        Some(())
    }
}

/// What comes before a checksum, if that is right.
fn checked(footer: &[u8]) -> Option<&[u8]> {
    let (fields, sum) = footer.split_last_chunk()?;
    let mut crc = Crc::new();
    crc.update(fields);
    (crc.sum() == u32::from_be_bytes(*sum)).then_some(fields)
}

/// `read` gets a record's key and type, and must take its value.
fn each_record(
    block: &[u8],
    mut read: impl FnMut(&[u8], u8, &mut Bytes) -> Option<()>,
) -> Option<()> {
    let (block, restarts) = block.split_last_chunk()?;
    let restart_bytes = 3 * usize::from(u16::from_be_bytes(*restarts));
    let mut records = Bytes(&block[..block.len().checked_sub(restart_bytes)?]);
    let mut key = Vec::new();
    while !records.0.is_empty() {
        key.truncate(records.varint()? as usize);
        let length_and_kind = records.varint()?;
        key.extend(records.take((length_and_kind >> 3) as usize)?);
        read(&key, (length_and_kind & 7) as u8, &mut records)?;
    }
    Some(())
}

/// What is left to read.
struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn number(&mut self, bytes: usize) -> Option<u64> {
        Some(self.take(bytes)?.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    fn varint(&mut self) -> Option<u64> {
        let mut value = 0u64;
        loop {
            let byte = self.number(1)?;
            value |= byte & 0x7f;
            if byte & 0x80 == 0 {
                return Some(value);
            }
            value = value.checked_add(1)?.checked_mul(0x80)?;
        }
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let length = self.varint()?;
        self.take(length as usize)
    }

    fn id(&mut self, hash: Kind) -> Option<ObjectId> {
        ObjectId::try_from(self.take(hash.len_in_bytes())?).ok()
    }
}
