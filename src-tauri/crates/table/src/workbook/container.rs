//! The two containers that office files come in.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek},
};

use crate::error::{Error, Result};

/// Sheets are streamed and pictures are not opened, but the other parts are held in memory.
const MAX_LOADED_MEGABYTES: u64 = 256;
const MAX_UNPACKED_MEGABYTES: u64 = 2048;
pub(super) const HAS_PASSWORD: &str = "it has a password; save a copy without one";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Container {
    Zip,
    /// Of the formats from before 2007, and of any later one that has a password.
    Compound,
}

impl Container {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [b'P', b'K', 3, 4, ..] => Some(Self::Zip),
            [0xD0, 0xCF, 0x11, 0xE0, ..] => Some(Self::Compound),
            _ => None,
        }
    }

    /// Refuses a file that is encrypted or unpacks to too much, and leaves it at its start.
    pub fn check(mut file: &File) -> Result<Self> {
        let mut head = Vec::new();
        file.rewind()?;
        file.take(4).read_to_end(&mut head)?;
        let container = Self::of(&head).ok_or_else(|| Error::damaged("it is no office file"))?;
        match container {
            Self::Zip => check_unpacked_size(file)?,
            Self::Compound
                if cfb::CompoundFile::open(file).is_ok_and(|it| it.exists("EncryptedPackage")) =>
            {
                return Err(Error::new(HAS_PASSWORD));
            }
            Self::Compound => {}
        }
        file.rewind()?;
        Ok(container)
    }
}

/// What will be loaded is measured by unpacking, since the sizes that an archive declares can be false.
fn check_unpacked_size(file: &File) -> Result<()> {
    let too_large =
        |megabytes| Error::new(format!("it unpacks to over the limit of {megabytes} MB"));
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(Error::damaged)?;
    let (mut left, mut declared) = (MAX_LOADED_MEGABYTES << 20, 0_u64);
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(Error::damaged)?;
        declared = declared.saturating_add(part.size());
        if declared > MAX_UNPACKED_MEGABYTES << 20 {
            return Err(too_large(MAX_UNPACKED_MEGABYTES));
        }
        let name = String::from_utf8_lossy(part.name_raw()).to_ascii_lowercase();
        if name.starts_with("xl/worksheets/") || name.contains("/media/") {
            continue;
        }
        if part.size() < left {
            left -= io::copy(&mut part.take(left), &mut io::sink())?;
        } else {
            left = 0;
        }
        if left == 0 {
            return Err(too_large(MAX_LOADED_MEGABYTES));
        }
    }
    Ok(())
}
