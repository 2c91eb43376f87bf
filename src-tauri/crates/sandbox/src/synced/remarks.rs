//! What the model and the person are told of files that did not come back.

use std::collections::{BTreeMap, HashSet};

use pidesk_confined::RelPath;

const MOST_NAMED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Stayed {
    TooLarge,
    Unwritten,
    Unsent,
    Impossible,
    Overruled,
}

#[derive(Default)]
pub(super) struct Remarks {
    sentences: Vec<String>,
    untold: BTreeMap<Stayed, Vec<RelPath>>,
    told: HashSet<(RelPath, Stayed)>,
}

impl Remarks {
    pub fn say(&mut self, sentence: &str) {
        self.sentences.push(sentence.to_owned());
    }

    /// The courier names a file that it keeps in every answer. It is told of once.
    pub fn stayed(&mut self, path: &RelPath, why: Stayed) {
        if why == Stayed::Overruled || self.told.insert((path.clone(), why)) {
            self.untold.entry(why).or_default().push(path.clone());
        }
    }

    pub fn take(&mut self) -> Vec<String> {
        let sentence = |(why, paths): (Stayed, Vec<RelPath>)| {
            let mut names: Vec<_> =
                paths.iter().take(MOST_NAMED).map(|it| format!("{:?}", it.to_string())).collect();
            names.extend(
                (paths.len() > MOST_NAMED).then(|| format!("{} more", paths.len() - MOST_NAMED)),
            );
            let (names, only) = (names.join(", "), "Only commands see");
            let unsaved = "No checkpoint, review or Apply has them";
            match why {
                Stayed::TooLarge => format!(
                    "{only} these until there is room, as the workspace's limit or this computer's disk has none for them: {names}. {unsaved}."
                ),
                Stayed::Unwritten => format!(
                    "{only} these changes for now, as this computer would not write the files, which another program may have open: {names}. They are tried again before each step."
                ),
                Stayed::Unsent => format!(
                    "These could not be read on this computer, so commands do not see them: {names}."
                ),
                Stayed::Impossible => format!(
                    "{only} these, as this computer cannot have such a name or link, or two names that differ only in case: {names}. {unsaved}."
                ),
                Stayed::Overruled => format!(
                    "These were changed both in the sandbox and outside it, and the version from outside was kept: {names}."
                ),
            }
        };
        let named = std::mem::take(&mut self.untold).into_iter().map(sentence);
        self.sentences.drain(..).chain(named).collect()
    }
}
