//! What an export is made from.

use std::{
    fs::File,
    io::{self, Seek, Write},
    iter,
    path::PathBuf,
    sync::Arc,
};

use pidesk_protocol::losses::Loss;
use pidesk_record::{
    answer::{AnswerFile, AnswerFiles},
    changes::NotCovered,
    entry::{Entry, Seq},
    model::Image,
    session::{Head, SessionId, SessionInfo},
    steps::{Fold, Step},
};
use pidesk_store::Store;

use crate::Result;

/// A session's files, which its entries only speak of.
pub trait Files {
    /// Writes the changes not yet applied as a git patch, and returns those that it cannot hold.
    fn write_patch(&self, out: &mut dyn Write) -> io::Result<Vec<NotCovered>>;
    fn losses(&self) -> io::Result<Vec<Loss>>;
    /// Of the turn that ends at `end`.
    fn of_answer(&self, end: Seq) -> io::Result<AnswerFiles>;
    /// The image at this path of the sandbox, as the answer at that entry has it.
    fn picture(&self, answer: Seq, path: &str) -> Option<Image>;
    /// The kept version, if there is one.
    fn open(&self, file: &AnswerFile) -> Option<File>;
    /// A folder of this computer in which another agent can go on with the work.
    fn folder(&self) -> PathBuf;
}

/// A session at one moment, so that all parts of an export agree even while a turn runs.
pub struct Record<'a> {
    pub(crate) id: SessionId,
    pub(crate) store: Store,
    pub(crate) head: Head,
    pub(crate) info: SessionInfo,
    pub(crate) files: &'a dyn Files,
}

/// The patch, set aside so that a slow reader of the export never holds up a checkpoint.
pub(crate) struct Patch {
    file: File,
    pub left_out: Vec<NotCovered>,
}

impl<'a> Record<'a> {
    pub fn take(id: &SessionId, store: &Store, files: &'a dyn Files) -> Result<Self> {
        let store = store.snapshot()?;
        Ok(Self { id: id.clone(), head: store.head()?, info: store.get()?, store, files })
    }

    /// Every entry in the order of commit, rewound or not.
    pub(crate) fn entries(&self) -> impl Iterator<Item = Result<Entry>> {
        (1..=self.head.seq).filter_map(|seq| self.store.entry(seq).map_err(Into::into).transpose())
    }

    /// Every step in the order in which they began, each as soon as it is finished.
    pub(crate) fn for_each_step(&self, mut visit: impl FnMut(Step) -> Result<()>) -> Result<()> {
        let mut fold = Fold::default();
        for entry in self.entries() {
            fold.push(Arc::new(entry?));
            iter::from_fn(|| fold.take_finished()).try_for_each(&mut visit)?;
        }
        fold.into_steps().try_for_each(visit)
    }

    pub(crate) fn of_kind(&self, kind: &'static str) -> impl Iterator<Item = Result<Entry>> {
        let next = move |after| {
            self.store.entries().next_of_kind(kind, after).map_err(Into::into).transpose()
        };
        iter::successors(next(0), move |last: &Result<Entry>| next(last.as_ref().ok()?.seq))
    }

    pub(crate) fn patch(&self) -> Result<Patch> {
        let mut file = tempfile::tempfile()?;
        let left_out = self.files.write_patch(&mut file)?;
        Ok(Patch { file, left_out })
    }
}

impl Patch {
    pub fn read_from_start(&self) -> io::Result<&File> {
        (&self.file).rewind().map(|()| &self.file)
    }
}
