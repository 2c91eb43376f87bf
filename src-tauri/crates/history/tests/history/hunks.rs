//! Taking a part of a file, and knowing which step wrote it.

use std::fs;

use pidesk_history::HistoryError;
use pidesk_protocol::{
    changes::{ApplyChoice, Since},
    review::{Comparison, Detail, LineEnd},
};
use pidesk_record::changes::Apart;

use crate::fixture::{Session, diff};

const TWO_EDITS: &str = "sed -i 's/^5$/five/; s/^35$/thirty-five/' a";

fn numbers_with(edits: &[(&str, &str)]) -> String {
    let line = |number: u32| {
        let number = number.to_string();
        let edit = edits.iter().find(|(old, _)| *old == number);
        edit.map_or(number.clone(), |(_, new)| (*new).to_owned()) + "\n"
    };
    (1..=40).map(line).collect()
}

/// Stretches that stay, between stretches that have an old and a new form.
struct Case {
    kept: Vec<Vec<u8>>,
    edits: Vec<[Vec<u8>; 2]>,
}

impl Case {
    fn new(random: &mut fastrand::Rng) -> Self {
        let form = random.usize(..5);
        let encode = |text: &str| -> Vec<u8> {
            match form {
                0 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                1 => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                2 => text.chars().map(|it| u8::try_from(it).unwrap_or(b'?')).collect(),
                _ => text.into(),
            }
        };
        let ends = [&["\n"][..], &["\r\n"], &["\n", "\r\n"]][random.usize(..3)];
        let mut number = 0;
        // In UTF-16, U+0A05 beside U+0100 has the bytes of a line feed at an odd place.
        let mut lines = |random: &mut fastrand::Rng, count: usize| -> String {
            let line = |_| {
                number += 1;
                format!("é\u{a05}\u{100}\u{a05} {number}{}", ends[random.usize(..ends.len())])
            };
            (0..count).map(line).collect()
        };
        let count = random.usize(2..6);
        let mut kept =
            vec![if [0, 1, 3].contains(&form) { encode("\u{feff}") } else { Vec::new() }];
        let mut edits = Vec::new();
        for at in 0..count {
            let sizes = [[0, 2], [2, 0], [1, 1], [3, 1]][random.usize(..4)];
            let mut edit = sizes.map(|size| lines(random, size));
            let is_end = at + 1 == count && random.bool();
            if is_end && random.bool() {
                edit[random.usize(..2)] += "no line end";
            }
            edits.push(edit.map(|text| encode(&text)));
            kept.push(encode(&lines(random, if is_end { 0 } else { 7 })));
        }
        Self { kept, edits }
    }

    fn with(&self, taken: impl Fn(usize) -> bool) -> Vec<u8> {
        let parts = self.edits.iter().zip(&self.kept[1..]).enumerate();
        let parts = parts.flat_map(|(at, (edit, kept))| [&edit[usize::from(taken(at))], kept]);
        [&self.kept[0]].into_iter().chain(parts).flatten().copied().collect()
    }
}

#[test]
fn any_subset_of_hunks_applies_exactly_and_the_rest_gives_the_whole() {
    let mut random = fastrand::Rng::with_seed(16);
    let cases: Vec<_> = (0..120).map(|_| Case::new(&mut random)).collect();
    let mut session = Session::new(":");
    let name = |at: usize| format!("case-{at}");
    for (at, case) in cases.iter().enumerate() {
        fs::write(session.project.join(name(at)), case.with(|_| false)).unwrap();
    }
    session.refresh();
    for (at, case) in cases.iter().enumerate() {
        fs::write(session.workspace.join(name(at)), case.with(|_| true)).unwrap();
    }
    session.checkpoint();

    let subsets: Vec<_> = cases.iter().map(|case| random.usize(..1 << case.edits.len())).collect();
    let (mut first, mut rest) = (Vec::new(), Vec::new());
    for (at, case) in cases.iter().enumerate() {
        let ids = session.hunks(&name(at));
        assert_eq!(ids.len(), case.edits.len(), "case {at}");
        for (hunk, id) in ids.into_iter().enumerate() {
            if subsets[at] >> hunk & 1 == 1 { &mut first } else { &mut rest }.push(id);
        }
    }
    assert_eq!(session.apply_hunks(&first).unwrap().refused, []);
    for (at, case) in cases.iter().enumerate() {
        let expected = case.with(|hunk| subsets[at] >> hunk & 1 == 1);
        assert_eq!(fs::read(session.project.join(name(at))).unwrap(), expected, "case {at}");
    }

    assert_eq!(session.apply_hunks(&rest).unwrap().refused, []);
    for (at, case) in cases.iter().enumerate() {
        assert_eq!(
            fs::read(session.project.join(name(at))).unwrap(),
            case.with(|_| true),
            "case {at}"
        );
    }
    assert!(session.changes().is_empty());
}

#[test]
fn an_id_holds_while_its_hunk_does_and_no_longer() {
    let mut session = Session::new("seq 40 > a");
    session.agent(TWO_EDITS);
    let before = session.hunks("a");
    session.agent("sed -i 's/^five$/five\\nand a half/' a");

    let after = session.hunks("a");
    assert!(after[0] != before[0] && after[1] == before[1]);
    let outdated = session.apply_hunks(&before);
    assert!(matches!(outdated, Err(HistoryError::OutdatedHunk(id)) if id == before[0]));
    assert_eq!(session.original("a"), numbers_with(&[]));
    session.apply_hunks(&before[1..]).unwrap();
    assert!(matches!(session.apply_hunks(&before[1..]), Err(HistoryError::OutdatedHunk(_))));
}

#[test]
fn of_two_equal_hunks_the_id_of_one_never_names_the_other() {
    let mut session = Session::new("(seq 9; seq 9) > a");
    session.agent("sed -i 's/^5$/five/' a");
    let ids = session.hunks("a");
    session.apply_hunks(&ids[..1]).unwrap();
    assert!(matches!(session.apply_hunks(&ids[..1]), Err(HistoryError::OutdatedHunk(_))));
    assert_eq!(session.original("a").matches("five").count(), 1);
}

#[test]
fn the_rest_of_a_partly_applied_file_is_an_ordinary_change_until_a_rewind() {
    let mut session = Session::new("seq 40 > a");
    session.agent(&format!("{TWO_EDITS}; chmod +x a"));
    let applied = session.apply_hunks(&session.hunks("a")[..1]).unwrap();
    assert_eq!(session.original("a"), numbers_with(&[("5", "five")]));
    assert!(!diff(&session.history, "a").before.unwrap().executable);
    assert_eq!((session.changes(), session.apart()), (vec!["M a".to_owned()], vec![]));

    session.rewind(0);
    assert_eq!(session.apart(), [("a".to_owned(), Apart::TakesBack)]);
    session.undo(&applied).unwrap();
    assert_eq!(session.original("a"), numbers_with(&[]));
}

#[test]
fn a_hunk_of_a_moved_file_takes_the_move_with_it() {
    let mut session = Session::new("seq 40 > a");
    session.agent(&format!("{TWO_EDITS}; mv a b"));
    session.apply_hunks(&session.hunks("b")[1..]).unwrap();
    assert_eq!(session.original("b"), numbers_with(&[("35", "thirty-five")]));
    assert!(!session.project.join("a").exists());
    assert_eq!(session.changes(), ["M b"]);
}

#[test]
fn each_hunk_names_the_steps_that_wrote_it() {
    let mut session = Session::new("seq 40 > a");
    session.agent("sed -i 's/^35$/thirty-five/' a");
    session.agent("sed -i '/^20$/d' a");
    session.agent("sed -i 's/^1$/rewound/' a");
    session.rewind(20);
    session.agent("sed -i 's/^5$/five\\nsix/' a");
    session.agent("sed -i 's/^36$/more/' a; mv a b");

    let steps: Vec<_> = diff(&session.history, "b").hunks.into_iter().map(|it| it.steps).collect();
    assert_eq!(steps, [vec![50], vec![20], vec![60, 10]]);
}

#[test]
fn a_step_is_shown_as_it_left_the_file_whatever_came_after() {
    let mut session = Session::new("echo one > a");
    session.agent("printf 'one\\r\\n' > a");
    session.agent("rm a; touch later");

    let comparison = Comparison { since: Since::Seq(9), until: 10 };
    let files = session.history.changes(comparison, false).unwrap().files;
    let subjects: Vec<_> = files.iter().map(|file| (&file.change).into()).collect();
    let diffs = session.history.diffs(comparison, &subjects, Detail::Lines).unwrap();
    let ends: Vec<_> =
        diffs.iter().flat_map(|it| &it.hunks[0].lines).map(|line| line.end).collect();
    assert_eq!(ends, [Some(LineEnd::Lf), Some(LineEnd::Crlf)]);
}

#[test]
fn after_a_rewind_a_partly_applied_file_is_apart_only_if_it_lacks_the_applied_hunk() {
    for (applied, apart) in [(0, None), (2, Some(Apart::TakesBackAndMore))] {
        let mut session = Session::new("seq 60 > a");
        session.agent(TWO_EDITS);
        session.agent("sed -i 's/^55$/last/' a");
        session.apply_hunks(&session.hunks("a")[applied..=applied]).unwrap();
        session.rewind(10);
        assert_eq!(session.apart().pop().map(|(_, reason)| reason), apart);
    }
}

#[test]
fn no_hunk_is_taken_from_a_file_with_a_conflict() {
    let mut session = Session::new("seq 40 > a");
    session.agent("sed -i '10,20s/$/ agent/' a");
    session.person("sed -i '10,20s/$/ person/' a");
    session.refresh();
    let ids = session.hunks("a");
    for refused in
        [session.apply_hunks(&ids[..1]).map(drop), session.discard(&[], &ids[1..]).map(drop)]
    {
        assert!(refused.unwrap_err().to_string().contains("conflict markers"));
    }
}

#[test]
fn a_file_that_became_a_folder_is_named_without_what_is_in_that() {
    let mut session = Session::new("echo 1 > config");
    session.agent("rm config; mkdir config; echo 2 > config/a; echo 3 > config/unwanted");
    let choice =
        ApplyChoice { files: vec!["config".into(), "config/a".into()], ..Default::default() };
    session.history.apply(&session.record, &choice).unwrap();
    assert_eq!(session.changes(), ["A config/unwanted"]);
}
