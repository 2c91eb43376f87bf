//! Adding a branch that does not exist yet, to references in files or in reftables.

use std::{fs, io::Write, path::Path, time::Duration};

use bstr::ByteSlice;
use flate2::Crc;
use gix::{
    ObjectId,
    actor::Signature,
    lock::{self, acquire::Fail},
    refs::{
        FullName,
        transaction::{Change, LogChange, PreviousValue, RefEdit},
    },
};

use super::{
    reading::Writing,
    refs::{BRANCHES, Refs, uses_reftables},
};
use crate::error::{At, Error, Result};

const PATIENCE: Fail = Fail::AfterDurationWithBackoff(Duration::from_secs(1));
/// What a file's name may have, with `.lock` after it.
const MAX_NAME_BYTES: usize = 250;
const BLOCK_BYTES: u32 = 4096;

pub(super) struct NewRef {
    short: String,
    name: FullName,
}

impl NewRef {
    pub fn check(short: &str, refs: &Refs) -> Result<Self> {
        let is_plain = !short.starts_with('-')
            && !["HEAD", "@"].contains(&short)
            && short.len() <= MAX_NAME_BYTES;
        let name = FullName::try_from(format!("{BRANCHES}{short}")).ok().filter(|_| is_plain);
        let name = name
            .ok_or_else(|| Error::Invalid(format!("{short:?} is not a valid name for a branch")))?;
        let holds = |folder: &[u8], inner: &[u8]| {
            inner.strip_prefix(folder).is_some_and(|it| it.starts_with(b"/"))
        };
        // The branch of a new repository's HEAD does not exist yet, and making it would move HEAD.
        for taken in refs.names().chain(refs.branch()) {
            let Some(taken) = taken.as_bstr().strip_prefix(BRANCHES.as_bytes()) else { continue };
            if taken == short.as_bytes() {
                return Err(Error::Invalid(format!(
                    "the branch {short} already exists, or is the one that you are on; choose another name"
                )));
            }
            if holds(taken, short.as_bytes()) || holds(short.as_bytes(), taken) {
                return Err(Error::Invalid(format!(
                    "git cannot have a branch {short} beside the branch {}; choose another name",
                    taken.as_bstr()
                )));
            }
        }
        Ok(Self { short: short.to_owned(), name })
    }

    pub fn create(&self, store: &gix::Repository, commit: ObjectId, by: &Signature) -> Result<()> {
        let what = format!("the branch {}", self.short);
        if uses_reftables(store) {
            return self.add_table(store, commit, &what);
        }
        let log = LogChange { message: "branch: Created by PiDesk".into(), ..LogChange::default() };
        let change =
            Change::Update { log, expected: PreviousValue::MustNotExist, new: commit.into() };
        let edit = RefEdit { change, name: self.name.clone(), deref: false };
        let prepared =
            store.refs.transaction().prepare([edit], PATIENCE, PATIENCE).writing(&what)?;
        prepared.commit(by.to_ref(&mut Default::default())).writing(&what).map(drop)
    }

    /// `gix` cannot yet write a reftable. The steps are in git's `Documentation/technical/reftable`.
    fn add_table(&self, store: &gix::Repository, commit: ObjectId, what: &str) -> Result<()> {
        let folder = store.common_dir().join("reftable");
        let list = folder.join("tables.list");
        let mut lock = lock::File::acquire_to_update_resource(
            &list,
            PATIENCE,
            None,
            store.refs.shared_repository_permissions,
        )
        .writing(what)?;
        Self::check(&self.short, &Refs::read_all(store)?)?;
        let tables = fs::read_to_string(&list).at(list.display())?;
        let newest = tables.lines().last().map_or(Ok(0), |name| last_update(&folder.join(name)))?;
        let update = newest + 1;
        let name =
            format!("{update:#014x}-{update:#014x}-{:08x}.ref", uuid::Uuid::new_v4().as_fields().0);
        let write = || {
            let mut file = fs::File::create_new(folder.join(&name))?;
            file.write_all(&table(self.name.as_bstr(), commit, update))?;
            file.sync_all()?;
            lock.with_mut(|list| writeln!(list, "{tables}{name}").and_then(|()| list.sync_all()))?;
            lock.commit().map(drop).map_err(|failure| failure.error)
        };
        write().at(folder.display())
    }
}

fn last_update(table: &Path) -> Result<u64> {
    let bytes = fs::read(table).at(table.display())?;
    let field = bytes.get(16..).and_then(|rest| rest.first_chunk());
    let damaged =
        || Error::Git { what: table.display().to_string(), cause: "it is damaged".into() };
    field.copied().map(u64::from_be_bytes).ok_or_else(damaged)
}

/// One block with one reference.
fn table(name: &[u8], commit: ObjectId, update: u64) -> Vec<u8> {
    let three_bytes = |number: u32| number.to_be_bytes()[1..].to_vec();
    let (version, hash): (&[u8], &[u8]) = match commit.kind() {
        gix::hash::Kind::Sha1 => (&[1], b""),
        _ => (&[2], b"s256"),
    };
    let update = update.to_be_bytes();
    let header = [b"REFT", version, &three_bytes(BLOCK_BYTES), &update, &update, hash].concat();
    // The name's length with the kind of value, as a varint of one byte or two.
    let key = name.len() << 3 | 1;
    let key = match key >> 7 {
        0 => vec![key as u8],
        high => vec![0x80 | (high - 1) as u8, (key & 0x7f) as u8],
    };
    let start = header.len() as u32 + 4;
    let block =
        [&[0], &key[..], name, &[0], commit.as_bytes(), &three_bytes(start), &[0, 1]].concat();
    let (footer, mut crc) = ([&header[..], &[0; 5 * 8]].concat(), Crc::new());
    crc.update(&footer);
    let length = three_bytes(start + block.len() as u32);
    [&header[..], b"r", &length, &block, &footer, &crc.sum().to_be_bytes()].concat()
}
