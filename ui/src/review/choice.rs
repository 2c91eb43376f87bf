//! What the person's marks come to.

use std::collections::{HashMap, HashSet};

use pidesk_protocol::{
    changes::ApplyChoice,
    review::{DiffHunk, FileDiff},
};
use pidesk_record::{
    changes::ChangeStatus,
    review::{FileMarks, Marks},
};

use super::{File, Files};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Tick {
    #[default]
    Left,
    Partly,
    Taken,
}

impl Tick {
    pub fn of_all(mut ticks: impl Iterator<Item = Self>) -> Self {
        let first = ticks.next().unwrap_or_default();
        if ticks.all(|tick| tick == first) { first } else { Self::Partly }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Chosen {
    /// By the file's id.
    pub ticks: HashMap<u64, Tick>,
    /// Always by name: with no names, Apply would also take changes that were never listed.
    pub choice: ApplyChoice,
    pub files: usize,
    /// False while the hunks of a file that is partly left out are not known.
    pub is_settled: bool,
}

impl Chosen {
    pub fn new<'a>(
        files: &Files,
        marks: &Marks,
        diff_of: impl Fn(&File) -> Option<&'a FileDiff>,
    ) -> Self {
        let choice = ApplyChoice { checkpoint: Some(files.comparison.until), ..Default::default() };
        let mut chosen = Self { choice, is_settled: true, ..Self::default() };
        let unmarked = FileMarks::default();
        let own = files.all().map(|file| {
            let marks = marks_for(marks, file).unwrap_or(&unmarked);
            let is_taken = match must_be_named(file) {
                true => marks.named.as_ref() == Some(&file.version),
                false => !marks.left,
            };
            if !is_taken
                || marks.left_hunks.is_empty()
                || file.change.status == ChangeStatus::Deleted
            {
                return (file, if is_taken { Tick::Taken } else { Tick::Left }, Vec::new());
            }
            let diff = diff_of(file);
            chosen.is_settled &= diff.is_some();
            let all = diff.filter(|it| it.is_divisible).map_or(&[][..], |it| &it.hunks);
            let taken = all.iter().filter(|hunk| !is_left_in(marks, hunk));
            match taken.map(|hunk| hunk.id.clone()).collect::<Vec<_>>() {
                taken if taken.len() == all.len() => (file, Tick::Taken, Vec::new()),
                taken if taken.is_empty() => (file, Tick::Left, taken),
                taken => (file, Tick::Partly, taken),
            }
        });
        let own: Vec<_> = own.collect();
        let left = own.iter().filter(|(_, tick, _)| *tick == Tick::Left);
        let left: HashSet<_> = left.filter_map(|(file, ..)| file.change.group.as_ref()).collect();
        for (file, tick, hunks) in own {
            let goes_with_one_left = file.change.group.as_ref().is_some_and(|it| left.contains(it));
            let tick = if goes_with_one_left { Tick::Left } else { tick };
            match tick {
                Tick::Taken => chosen.choice.files.push(file.change.path.clone()),
                Tick::Partly => chosen.choice.hunks.extend(hunks),
                Tick::Left => {}
            }
            chosen.files += usize::from(tick != Tick::Left);
            chosen.ticks.insert(file.id, tick);
        }
        chosen
    }

    pub fn tick(&self, file: &File) -> Tick {
        self.ticks.get(&file.id).copied().unwrap_or_default()
    }
}

pub fn must_be_named(file: &File) -> bool {
    file.change.apart.is_some() || file.change.ignored
}

/// A file that was moved has those of its old place, until it gets its own.
fn marks_for<'a>(marks: &'a Marks, file: &File) -> Option<&'a FileMarks> {
    marks.files.get(&file.change.path).or_else(|| marks.files.get(file.change.moved_from.as_ref()?))
}

/// A hunk that has a new id only because of what is around it is still left out.
fn is_left_in(marks: &FileMarks, hunk: &DiffHunk) -> bool {
    marks.left_hunks.contains(if marks.known_hunks.contains(&hunk.id) {
        &hunk.id
    } else {
        &hunk.gist
    })
}

pub fn is_left(marks: &Marks, file: &File, hunk: &DiffHunk) -> bool {
    marks_for(marks, file).is_some_and(|marks| is_left_in(marks, hunk))
}

/// The marks of `file`, which from now on knows the hunks of `diff`.
pub fn marks_of<'a>(
    marks: &'a mut Marks,
    file: &File,
    diff: Option<&FileDiff>,
) -> &'a mut FileMarks {
    if !marks.files.contains_key(&file.change.path) {
        let inherited = marks_for(marks, file).cloned().unwrap_or_default();
        marks.files.insert(file.change.path.clone(), inherited);
    }
    let marks = marks.files.entry(file.change.path.clone()).or_default();
    for hunk in diff.iter().flat_map(|it| &it.hunks) {
        if is_left_in(marks, hunk) {
            marks.left_hunks.insert(hunk.id.clone());
        }
        marks.known_hunks.extend([hunk.id.clone(), hunk.gist.clone()]);
    }
    marks
}

/// Takes or leaves a whole file, and what goes together with it.
pub fn take_file(
    marks: &mut Marks,
    files: &Files,
    file: &File,
    diff: Option<&FileDiff>,
    is_taken: bool,
) {
    marks_of(marks, file, diff);
    let mut members = vec![file];
    if file.change.group.is_some() {
        members =
            files.all().filter(|it| it.change.group == file.change.group).map(|it| &**it).collect();
    }
    for member in members {
        let marks = marks_of(marks, member, None);
        marks.left = !is_taken;
        marks.named = (is_taken && must_be_named(member)).then(|| member.version.clone());
        marks.left_hunks.clear();
    }
}

/// `tick` is the file's. Taking a hunk of a file that was left out takes that hunk alone.
pub fn flip_hunk(
    marks: &mut Marks,
    files: &Files,
    file: &File,
    diff: &FileDiff,
    tick: Tick,
    at: usize,
) {
    if tick == Tick::Left {
        take_file(marks, files, file, Some(diff), true);
        marks_of(marks, file, None).left_hunks.extend(diff.hunks.iter().map(|it| it.id.clone()));
    }
    let (left, hunk) = (&mut marks_of(marks, file, Some(diff)).left_hunks, &diff.hunks[at]);
    if !left.remove(&hunk.id) {
        left.insert(hunk.id.clone());
    }
    left.remove(&hunk.gist);
    let gists = diff.hunks.iter().filter(|it| left.contains(&it.id)).map(|it| it.gist.clone());
    left.extend(gists.collect::<Vec<_>>());
}

/// Whether the hunk came or changed after the person last marked its file.
pub fn is_new(marks: &Marks, file: &File, hunk: &DiffHunk) -> bool {
    let known = marks_for(marks, file).map(|it| &it.known_hunks);
    known.is_some_and(|known| !known.is_empty() && !known.contains(&hunk.gist))
}

pub fn is_viewed(marks: &Marks, file: &File) -> bool {
    marks.files.get(&file.change.path).is_some_and(|it| it.viewed.as_ref() == Some(&file.version))
}
