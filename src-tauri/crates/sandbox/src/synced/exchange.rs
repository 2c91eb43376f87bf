//! One question to the courier and its answer: the host's changes go, and those of commands come.

use std::io::{self, Write};
use std::path::PathBuf;

use pidesk_confined::{RelPath, Tree, reopen_to_owner};
use pidesk_protocol::sizes::format_size;

use super::cargo::Cargo;
use super::incoming::Arrivals;
use super::manifest::Agreed;
use super::message::{Kind, Message, nonsense};
use super::outgoing::{Changes, Mirror, Unconfirmed};
use super::placing::{Undelivered, put_in_place};
use super::remarks::{Remarks, Stayed};
use super::traces::Traces;
use super::wire::Wire;
use crate::control::Log;
use crate::disk::{Usage, room_on_disk_of};
use crate::settings::MB;
use crate::spec::SandboxSpec;

/// What still comes back from a workspace that is past its limit, so that it can be cleaned up.
const ALLOWANCE: u64 = 16 * MB;
pub(crate) const DROPPED: &str = "What an interrupted command wrote never came back from the engine, and \
    is no longer there to fetch. The files are as they were before that command.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ask {
    /// Only if the host has changes to send.
    SendIfNeeded,
    SendAndFetch,
    Fetch,
    /// Trusts no event. For when no command is left.
    FetchAll,
    Measure,
}

pub(super) struct Exchange {
    wire: Wire,
    /// In the order of the courier's volumes, each with its place if it is the person's.
    folders: Vec<(Mirror, Option<String>)>,
    workspace: PathBuf,
    waiting_room: PathBuf,
    limit: u64,
    /// What the workspace may grow to on the host.
    most: Option<u64>,
    copy_limit: u64,
    /// Where files go, in words.
    destination: String,
    log: Option<Log>,
    pub remarks: Remarks,
    /// What could not be put in place, to be asked for again.
    put_off: Vec<RelPath>,
    /// Whether the courier has kept something back in its last answer.
    is_owed: bool,
}

impl Exchange {
    /// Learns how the volumes differ from their manifests, and makes them like the host.
    pub fn open(
        wire: Wire,
        cargo: Vec<Cargo>,
        spec: &SandboxSpec,
        destination: String,
    ) -> io::Result<Self> {
        let mut place =
            cargo.first().map(|workspace| workspace.copy.clone().into_bytes()).unwrap_or_default();
        reopen_to_owner(&spec.workspace)?;
        let mirror = |it: Cargo| {
            Ok((
                Mirror::new(Tree::open(&it.host)?, it.manifest, it.host != spec.workspace),
                it.persons,
            ))
        };
        let mut this = Self {
            wire,
            folders: cargo.into_iter().map(mirror).collect::<io::Result<_>>()?,
            workspace: spec.workspace.clone(),
            waiting_room: spec.waiting_room.clone(),
            limit: spec.settings.workspace_limit_mb.saturating_mul(MB),
            most: None,
            copy_limit: spec.copy_limit_bytes,
            destination,
            log: spec.build_log.clone(),
            remarks: Remarks::default(),
            put_off: Vec::new(),
            is_owed: false,
        };
        // After a power cut, a volume can hold empty files that no command made.
        place.extend(Message::read_from(&mut this.wire)?.path);
        let traces = Traces::in_runtime(&spec.runtime_dir);
        let unfetched = traces.unfetched_at();
        let fetches = !spec.is_ephemeral && unfetched.as_ref() == Some(&place);
        if unfetched.is_some() && !fetches {
            this.remarks.say(DROPPED);
        }
        for (volume, (mirror, _)) in (0..).zip(&this.folders) {
            mirror.manifest.messages(volume).try_for_each(|it| it.write_to(&mut this.wire))?;
            let mode = (fetches && volume == 0).into();
            Message { mode, ..Message::new(Kind::COMPARE, volume, b"") }
                .write_to(&mut this.wire)?;
        }
        this.conclude(Ask::Measure, Vec::new())?;
        this.most = None;
        let unconfirmed = this.send()?.unwrap_or_default();
        Message::new(Kind::GO, 0, b"").write_to(&mut this.wire)?;
        this.conclude(Ask::Fetch, unconfirmed)?;
        traces.expect_changes_at(&place);
        Ok(this)
    }

    /// After an error the two sides may be out of step, and it must not be used again.
    pub fn ask(&mut self, ask: Ask) -> io::Result<Usage> {
        let sent =
            if matches!(ask, Ask::SendIfNeeded | Ask::SendAndFetch) { self.send()? } else { None };
        if matches!(ask, Ask::SendAndFetch | Ask::FetchAll) {
            let put_off = std::mem::take(&mut self.put_off);
            self.ask_again_for(put_off)?;
        }
        match sent {
            None if ask == Ask::SendIfNeeded => Ok(Usage::default()),
            sent => self.conclude(ask, sent.unwrap_or_default()),
        }
    }

    /// Whether the volume has changes that the host could have, but has not.
    pub fn is_behind(&self) -> bool {
        self.is_owed || !self.put_off.is_empty()
    }

    fn ask_again_for(&mut self, paths: Vec<RelPath>) -> io::Result<()> {
        paths.iter().try_for_each(|path| {
            Message::new(Kind::AGAIN, 0, path.bytes()).write_to(&mut self.wire)
        })
    }

    /// `None` if nothing has changed.
    fn send(&mut self) -> io::Result<Option<Vec<Unconfirmed>>> {
        let (mut unconfirmed, mut has_sent) = (Vec::new(), false);
        for (volume, (mirror, persons)) in (0..).zip(&mut self.folders) {
            let changes = mirror.take_changes()?;
            if let Some(target) = persons.as_ref().filter(|_| !changes.is_empty()) {
                let (sent, held) = sizes(mirror, &changes);
                if held > self.copy_limit {
                    return Err(io::Error::other(format!(
                        "{target} holds {}, and would have to be copied to {}. The most is {} (import_limit_mb)",
                        format_size(held),
                        self.destination,
                        format_size(self.copy_limit)
                    )));
                }
                if let Some(log) = &self.log {
                    log(&format!(
                        "Copying {} of {target} to {}.\n",
                        format_size(sent),
                        self.destination
                    ));
                }
            }
            has_sent |= !changes.is_empty();
            unconfirmed.push(mirror.send(changes, volume, &mut self.wire)?);
            mirror.unsent.iter().for_each(|path| self.remarks.stayed(path, Stayed::Unsent));
        }
        Ok(has_sent.then_some(unconfirmed))
    }

    fn conclude(&mut self, ask: Ask, unconfirmed: Vec<Unconfirmed>) -> io::Result<Usage> {
        let (usage, missing) = self.round_trip(ask, unconfirmed)?;
        if !missing.is_empty() {
            self.ask_again_for(missing)?;
            let (_, missing) = self.round_trip(Ask::Fetch, Vec::new())?;
            self.put_off.extend(missing);
        }
        Ok(usage)
    }

    /// Also gives what has to be asked for again at once.
    fn round_trip(
        &mut self,
        ask: Ask,
        mut unconfirmed: Vec<Unconfirmed>,
    ) -> io::Result<(Usage, Vec<RelPath>)> {
        self.is_owed &= ask == Ask::Measure;
        let room = self.limit.min(room_on_disk_of(&self.workspace));
        let question = Message {
            mode: (ask == Ask::FetchAll).into(),
            size: room,
            modified: i64::try_from(self.limit).unwrap_or(i64::MAX),
            stamp: ALLOWANCE as i64,
            ..Message::new(if ask == Ask::Measure { Kind::MEASURE } else { Kind::PULL }, 0, b"")
        };
        question.write_to(&mut self.wire)?;
        self.wire.flush()?;
        let mut arrivals = Arrivals::new(&self.waiting_room, room);
        let usage = loop {
            let message = Message::read_from(&mut self.wire)?;
            let volume = usize::from(message.volume);
            let (mirror, _) =
                self.folders.get_mut(volume).ok_or_else(|| nonsense("an unknown volume"))?;
            match message.kind {
                Kind::END => {
                    break Usage {
                        used: message.size,
                        free: message.modified as u64,
                        total: message.stamp as u64,
                    };
                }
                Kind::RECEIPT => {
                    let path = RelPath::from_bytes(message.path);
                    let sent = unconfirmed.get_mut(volume).and_then(|it| it.remove(&path));
                    let sent = sent.ok_or_else(|| nonsense("a receipt for nothing"))?;
                    if message.mode == 1 {
                        self.remarks.stayed(&path, Stayed::Overruled);
                    }
                    mirror.manifest.set(path, Some(Agreed { inside: message.stamp, ..sent }));
                }
                Kind::UNWRITTEN => {
                    return Err(io::Error::other(String::from_utf8_lossy(&message.path)));
                }
                Kind::STALE => mirror.distrust(message.checked_path()?),
                Kind::TOO_LARGE => {
                    self.is_owed = true;
                    self.remarks.stayed(&message.checked_path()?, Stayed::TooLarge)
                }
                _ => arrivals.receive(message, &mut self.wire)?,
            }
        };
        let undelivered = self.folders.first_mut().map(|(workspace, _)| {
            // What the person brought in may be past the limit already.
            let most = self.most.get_or_insert(self.limit.max(workspace.manifest.bytes()));
            put_in_place(arrivals, workspace, most.saturating_add(ALLOWANCE), &mut self.remarks)
        });
        self.folders.iter_mut().for_each(|(mirror, _)| mirror.manifest.save());
        let Undelivered { now, later } = undelivered.unwrap_or_default();
        self.put_off.extend(later);
        Ok((usage, now))
    }
}

/// What would be sent, and what the volume would then hold.
fn sizes(mirror: &Mirror, changes: &Changes) -> (u64, u64) {
    let files = changes.iter().filter_map(|(_, found)| found.as_ref().filter(|it| it.is_file()));
    let sent: u64 = files.map(|found| found.len()).sum();
    let replaced = changes.iter().filter_map(|(path, _)| mirror.manifest.get(path));
    (sent, mirror.manifest.bytes() - replaced.map(|old| old.size).sum::<u64>() + sent)
}
