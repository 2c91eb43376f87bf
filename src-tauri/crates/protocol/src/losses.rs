//! Where each loss stands now.

use std::fmt;

use pidesk_record::{
    changes::Capped,
    entry::Seq,
    loss::{Harm, Lost},
};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    /// The intent of the call that caused it.
    pub step: Seq,
    pub files: Capped<Lost>,
    /// Those whose content has not come back, by any way, and whose loss was not applied.
    pub unrestored: Capped<Lost>,
}

/// Then git in the sandbox can give all of them back, and they are not called lost.
pub fn are_set_aside(files: &Capped<Lost>) -> bool {
    files.items.iter().all(|file| file.harm == Harm::SetAside)
}

/// Those of all of `losses`, each file once.
pub fn unrestored<'a>(losses: impl IntoIterator<Item = &'a Loss>) -> Capped<Lost> {
    let mut all = Capped::<Lost>::default();
    for Loss { unrestored, .. } in losses {
        for file in &unrestored.items {
            if all.items.iter().all(|earlier| earlier.path != file.path) {
                all.push(file.clone());
            }
        }
        all.total += unrestored.omitted();
    }
    all
}

/// A file that was brought back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restored {
    pub path: String,
    /// What became of the changes that it had got since its loss, if it had any.
    pub later: Option<LaterWork>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LaterWork {
    Merged,
    /// They did not fit together, so the other version has this path.
    KeptAs(String),
    /// Something else has its place, so it is back at this path.
    InTheWay(String),
}

impl fmt::Display for Restored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.later {
            None => f.write_str(&self.path),
            Some(LaterWork::InTheWay(place)) => {
                write!(f, "{} (as {place}, since its place is taken)", self.path)
            }
            Some(LaterWork::Merged) => write!(f, "{} (with the later edits merged in)", self.path),
            Some(LaterWork::KeptAs(kept)) => {
                write!(f, "{} (the version that it replaces is kept as {kept})", self.path)
            }
        }
    }
}
