//! A session's changes and the person's marks, which the side panel and the review share.

use std::{collections::HashMap, sync::Arc};

use leptos::prelude::*;
use pidesk_protocol::{
    api::{ListChanges, ReadDiffs, ReadMarks, SaveMarks},
    review::{Detail, FileDiff, Outline},
};
use pidesk_record::review::{Comment, Marks};

use crate::app::bridge::{Reply, call};
use crate::app::load::{Loaded, load, one_at_a_time};
use crate::app::panel::Tab;
use crate::app::state::{State, use_state};
use crate::review::choice::{self, Chosen};
use crate::review::{File, Files};

/// Few enough that reading the reply holds up no frame for long.
const COUNTED_AT_ONCE: usize = 100;

/// By the file's key.
pub type Diffs = HashMap<u64, Arc<FileDiff>>;

#[derive(Clone, Copy)]
pub struct Changes {
    pub state: State,
    pub outline: Loaded<Outline>,
    pub files: Memo<Arc<Files>>,
    pub include_ignored: RwSignal<bool>,
    /// Diffs without their lines.
    pub counts: RwSignal<Diffs>,
    pub marks: RwSignal<Marks>,
    has_marks: RwSignal<bool>,
    pub chosen: Memo<Chosen>,
    /// Whether what is listed can be taken or left.
    pub can_apply: Memo<bool>,
    /// The comment that is being written.
    pub writing: RwSignal<Option<Comment>>,
}

/// They are made when first used, and then live as long as the open session's own view.
#[derive(Clone)]
struct Place(Owner, StoredValue<Option<Changes>>);

pub fn provide() {
    Owner::current()
        .into_iter()
        .for_each(|owner| provide_context(Place(owner.child(), StoredValue::new(None))));
}

pub fn use_changes() -> Changes {
    let Place(owner, made) = expect_context();
    *made.write_value().get_or_insert_with(|| owner.with(Changes::new))
}

impl Changes {
    /// It reads the changes only while they are on show.
    fn new() -> Self {
        let state = use_state();
        let (include_ignored, has_marks) = (RwSignal::new(false), RwSignal::new(false));
        let (counts, marks) = (RwSignal::new(Diffs::new()), RwSignal::new(Marks::default()));
        let writing = RwSignal::new(None);
        let (session, is_ephemeral) =
            (state.session().ok(), state.fact(|view| view.info.ephemeral));
        let is_wanted = Memo::new(move |_| {
            !is_ephemeral.get() && (state.tab.get() == Tab::Changes || state.is_reviewing())
        });
        let scope = Memo::new(move |_| state.scope.get());
        let outline = load(move || {
            state.files_changed.track();
            let session = session.clone().filter(|_| is_wanted.get())?;
            Some(ListChanges {
                session,
                scope: scope.get(),
                include_ignored: include_ignored.get(),
            })
        });
        let files = Memo::new(move |_| Arc::new(Files::new(outline.value().unwrap_or_default())));
        let chosen = Memo::new(move |_| {
            let counts = counts.read();
            let chosen = Chosen::new(&files.read(), &marks.read(), |file| {
                counts.get(&file.key).map(|it| &**it)
            });
            Chosen { is_settled: chosen.is_settled && has_marks.get(), ..chosen }
        });
        let has_project = state.fact(|view| view.info.project.is_some());
        let can_apply = Memo::new(move |_| has_project.get() && files.read().are_pending());
        let changes = Self {
            state,
            outline,
            files,
            include_ignored,
            counts,
            marks,
            has_marks,
            chosen,
            can_apply,
            writing,
        };
        changes.keep_marks();
        changes.keep_counts();
        changes
    }

    fn keep_marks(self) {
        let state = self.state;
        let Ok(session) = state.session() else { return };
        let (stored, owner) = (StoredValue::new(None), session.clone());
        state.attempt(async move {
            let marks = call(ReadMarks { session: owner }).await?;
            self.marks.try_set(marks);
            self.has_marks.try_set(true);
            Ok(())
        });
        let changed = move || {
            // Should the window close now, the comment that is being written is there next time.
            let mut marks = self.marks.get();
            self.writing.get().into_iter().for_each(|comment| keep_comment(&mut marks, comment));
            let before =
                self.has_marks.get().then(|| stored.write_value().replace(marks.clone()))??;
            (before != marks).then(|| SaveMarks { session: session.clone(), marks })
        };
        one_at_a_time(changed, move |request| async move {
            if let Err(error) = call(request).await {
                state.complain(format!("Your marks were not saved: {error}"));
            }
        });
    }

    fn keep_counts(self) {
        one_at_a_time(
            move || Some(self.files.get()),
            move |files| async move {
                let keep = |counts: &mut Diffs| {
                    *counts =
                        files.shown.iter().filter_map(|it| counts.remove_entry(&it.key)).collect()
                };
                self.counts.try_update_untracked(keep);
                // The failure of a listing is shown, and that of a diff where its lines would be.
                while self.files.try_get_untracked().is_some_and(|now| Arc::ptr_eq(&now, &files)) {
                    let missing = files
                        .shown
                        .iter()
                        .filter(|it| !self.counts.read_untracked().contains_key(&it.key));
                    let missing: Vec<_> = missing.take(COUNTED_AT_ONCE).cloned().collect();
                    match self.read(&files, &missing, Detail::Counts).await {
                        Ok(counts) if !counts.is_empty() => {
                            self.counts.try_update(|all| all.extend(counts))
                        }
                        _ => break,
                    };
                }
            },
        );
    }

    pub async fn read(self, files: &Files, wanted: &[Arc<File>], detail: Detail) -> Reply<Diffs> {
        if wanted.is_empty() {
            return Ok(Diffs::new());
        }
        let (session, comparison) = (self.state.session()?, files.comparison);
        let files = wanted.iter().map(|file| (&file.change).into()).collect();
        let diffs = call(ReadDiffs { session, comparison, files, detail }).await?;
        Ok(wanted.iter().map(|file| file.key).zip(diffs.into_iter().map(Arc::new)).collect())
    }

    pub fn counted(self, file: &File) -> Option<Arc<FileDiff>> {
        self.counts.read().get(&file.key).cloned()
    }

    pub fn take(self, wanted: &[Arc<File>], is_taken: bool) {
        let files = self.files.get_untracked();
        self.marks.update(|marks| {
            for file in wanted {
                choice::take_file(
                    marks,
                    &files,
                    file,
                    untrack(|| self.counted(file)).as_deref(),
                    is_taken,
                );
            }
        });
    }

    pub fn flip_hunk(self, file: &File, diff: &FileDiff, at: usize) {
        let (files, tick) = (self.files.get_untracked(), self.chosen.read_untracked().tick(file));
        self.marks.update(|marks| choice::flip_hunk(marks, &files, file, diff, tick, at));
    }

    pub fn set_viewed(self, file: &File, is_viewed: bool) {
        let diff = untrack(|| self.counted(file));
        let version = is_viewed.then(|| file.version.clone());
        self.marks.update(|marks| choice::marks_of(marks, file, diff.as_deref()).viewed = version);
    }

    /// Keeps the comment that is being written, and goes on to `next`.
    pub fn write(self, next: Option<Comment>) {
        let written = std::mem::replace(&mut *self.writing.write(), next);
        if let Some(comment) = written {
            self.marks.update(|marks| keep_comment(marks, comment));
        }
    }
}

fn keep_comment(marks: &mut Marks, comment: Comment) {
    marks.comments.retain(|it| it.place != comment.place);
    marks.comments.extend(Some(comment).filter(|it| !it.text.trim().is_empty()));
}
