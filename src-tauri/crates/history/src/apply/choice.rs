//! Which of the changes an Apply takes.

use std::collections::{HashMap, HashSet};

use pidesk_protocol::changes::ApplyChoice;
use pidesk_record::changes::{Refusal, RefusalCause};

use crate::{HistoryError, changes::Change, error::Result, workspace::parse_path};

#[derive(Default)]
pub(super) struct Chosen {
    pub changes: Vec<Change>,
    pub refused: Vec<Refusal>,
    pub passed_over: Vec<Refusal>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Pick {
    No,
    /// With everything, or with its folder.
    Swept,
    Named,
}

/// `done` are files that may be named although they are no changes.
pub(super) fn choose(
    changes: Vec<Change>,
    choice: &ApplyChoice,
    done: &[String],
) -> Result<Chosen> {
    let everything = [".".to_owned()];
    let is_everything = choice.paths.is_empty() && choice.files.is_empty();
    let mut picks = match is_everything && changes.iter().any(|change| !change.shown.ignored) {
        true => pick(&changes, &everything, done)?,
        false => pick(&changes, &choice.paths, done)?,
    };
    for (pick, exact) in picks.iter_mut().zip(pick(&changes, &choice.files, done)?) {
        if exact == Pick::Named {
            *pick = exact;
        }
    }
    for (pick, excepted) in picks.iter_mut().zip(pick(&changes, &choice.except, done)?) {
        if excepted != Pick::No {
            *pick = Pick::No;
        }
    }

    // A journal goes where its database goes. Anything else in a group has to be chosen too.
    let of_path: HashMap<_, _> =
        changes.iter().map(|change| &change.path).zip(picks.clone()).collect();
    let (mut strongest, mut missing) = (HashMap::new(), HashMap::new());
    for (change, pick) in changes.iter().zip(&mut picks) {
        let of_database = change.database.as_ref().and_then(|database| of_path.get(database));
        *pick = of_database.filter(|_| *pick != Pick::Named).copied().unwrap_or(*pick);
    }
    for (change, &pick) in changes.iter().zip(&picks) {
        let Some(group) = change.shown.group.clone() else { continue };
        if pick == Pick::No {
            missing.entry(group.clone()).or_insert_with(|| change.shown.path.clone());
        }
        let best = strongest.entry(group).or_insert(pick);
        *best = pick.max(*best);
    }

    let mut chosen = Chosen::default();
    for (change, pick) in changes.into_iter().zip(picks) {
        let group = change.shown.group.as_ref();
        let was_named = group.map_or(pick, |group| strongest[group]) == Pick::Named;
        let refusal = |cause| Refusal { path: change.shown.path.clone(), cause };
        match (change.shown.apart.filter(|_| !was_named), group.and_then(|it| missing.get(it))) {
            _ if pick == Pick::No => {}
            (Some(reason), _) if reason.holds_up_the_rest() => {
                chosen.refused.push(refusal(RefusalCause::Apart(reason)))
            }
            (Some(reason), _) => chosen.passed_over.push(refusal(RefusalCause::Apart(reason))),
            (None, Some(other)) => {
                chosen.refused.push(refusal(RefusalCause::GoesWith(other.clone())))
            }
            (None, None) => chosen.changes.push(change),
        }
    }
    Ok(chosen)
}

/// For each change, whether `paths` name it or a folder that holds it.
pub(crate) fn named(changes: &[Change], paths: &[String]) -> Result<Vec<bool>> {
    Ok(pick(changes, paths, &[])?.into_iter().map(|pick| pick != Pick::No).collect())
}

/// An ignored file is picked only by its own name.
fn pick(changes: &[Change], paths: &[String], done: &[String]) -> Result<Vec<Pick>> {
    let names = paths.iter().map(|path| Ok(parse_path(path)?.to_string()));
    let names: Vec<_> = names.collect::<Result<_>>()?;
    let named: HashSet<_> = names.iter().map(String::as_str).collect();
    let mut found: HashSet<_> =
        done.iter().flat_map(|path| folders_of(path).chain([&**path])).collect();
    let mut picks = Vec::new();
    for Change { shown, .. } in changes {
        let mut pick = Pick::No;
        for folder in
            folders_of(&shown.path).filter(|folder| !shown.ignored && named.contains(folder))
        {
            found.insert(folder);
            pick = Pick::Swept;
        }
        if named.contains(shown.path.as_str()) {
            found.insert(&shown.path);
            pick = Pick::Named;
        }
        picks.push(pick);
    }
    match names.iter().zip(paths).find(|(name, _)| !found.contains(name.as_str())) {
        Some((_, path)) => Err(HistoryError::NotChanged(path.clone())),
        None => Ok(picks),
    }
}

fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end]).chain([""])
}
