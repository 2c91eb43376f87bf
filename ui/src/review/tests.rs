use std::collections::{HashMap, HashSet};

use pidesk_protocol::review::{
    DiffHunk, DiffLine, DiffLineKind, FileDiff, Outline, Outlined, Stretch,
};
use pidesk_record::review::{LinePlace, Marks};
use serde_json::{Value, json};

use super::{
    Files,
    blocks::{self, Block, Opened, number_of},
    choice::{Chosen, Tick, flip_hunk, is_new, take_file},
    tree::{self, TreeRow},
};

fn files(version: &str, changes: impl IntoIterator<Item = Value>) -> Files {
    let outlined = |mut change: Value| {
        change["status"] = change.get("status").cloned().unwrap_or(json!("modified"));
        Outlined {
            change: serde_json::from_value(change).unwrap(),
            base: String::new(),
            version: version.into(),
        }
    };
    Files::new(Outline { files: changes.into_iter().map(outlined).collect(), ..Outline::default() })
}

/// Each hunk replaces one line, of 100, with two.
fn diff(hunks: &[(&str, u64)]) -> FileDiff {
    let hunk = |(before, &(id, skip)): (u64, &(&str, u64))| {
        let line = |kind, old_line, new_line, text: &str| DiffLine {
            kind,
            old_line,
            new_line,
            text: format!("{id} {text}"),
            words: Vec::new(),
            end: None,
        };
        DiffHunk {
            id: id.into(),
            gist: format!("gist {}", &id[..1]),
            header: String::new(),
            old: Stretch { skip, count: 1 },
            new: Stretch { skip: skip + before, count: 2 },
            steps: Vec::new(),
            lines: vec![
                line(DiffLineKind::Removed, Some(skip + 1), None, "old"),
                line(DiffLineKind::Added, None, Some(skip + before + 1), "new"),
                line(DiffLineKind::Added, None, Some(skip + before + 2), "more"),
            ],
        }
    };
    let (lines_after, hunks) = (100 + hunks.len() as u64, (0..).zip(hunks).map(hunk).collect());
    FileDiff { hunks, is_divisible: true, lines_after, ..FileDiff::default() }
}

#[test]
fn a_hunk_stays_left_out_while_it_is_the_same_and_a_changed_one_is_new() {
    let (listed, mut marks) = (files("1", [json!({"path": "a"})]), Marks::default());
    let file = &listed.shown[0];
    flip_hunk(&mut marks, &listed, file, &diff(&[("x", 5), ("y", 50)]), Tick::Taken, 0);

    // The first has new neighbours, and so a new id.
    let later = diff(&[("x2", 5), ("z", 50)]);
    let chosen = Chosen::new(&listed, &marks, |_| Some(&later));
    assert_eq!((chosen.tick(file), chosen.choice.hunks), (Tick::Partly, vec!["z".to_owned()]));
    assert_eq!([0, 1].map(|at| is_new(&marks, file, &later.hunks[at])), [false, true]);
    assert!(!Chosen::new(&listed, &marks, |_| None).is_settled);
    let rest = diff(&[("x", 5)]);
    assert_eq!(Chosen::new(&listed, &marks, |_| Some(&rest)).files, 0);

    let moved = json!({"path": "b", "status": "added", "group": "a", "moved_from": "a"});
    let moved = files("2", [json!({"path": "a", "status": "deleted", "group": "a"}), moved]);
    let chosen =
        Chosen::new(&moved, &marks, |file| Some(&later).filter(|_| file.change.path == "b"));
    assert_eq!((chosen.is_settled, chosen.choice.hunks), (true, vec!["z".to_owned()]));
}

#[test]
fn a_file_stays_left_out_when_it_changes_or_moves_but_one_that_is_apart_needs_a_new_tick() {
    let apart = json!({"path": "log", "apart": "no_step"});
    let (first, mut marks) = (files("1", [json!({"path": "a"}), apart.clone()]), Marks::default());
    take_file(&mut marks, &first, &first.shown[0], None, false);
    take_file(&mut marks, &first, &first.shown[1], None, true);
    assert_eq!(Chosen::new(&first, &marks, |_| None).choice.files, ["log"]);

    let moved = json!({"path": "b", "status": "added", "group": "a", "moved_from": "a"});
    let later = files("2", [json!({"path": "a", "status": "deleted", "group": "a"}), moved, apart]);
    assert_eq!((later.shown.len(), Chosen::new(&later, &marks, |_| None).files), (2, 0));
    take_file(&mut marks, &later, &later.shown[0], None, true);
    assert_eq!(Chosen::new(&later, &marks, |_| None).choice.files, ["b", "a"]);
}

#[test]
fn folders_come_first_and_a_chain_of_them_is_one_row() {
    let paths = ["a.md", "src-old/x", "src/app/ui/b", "src/app/ui/c", "src/z", "z/y/x"];
    let listed = files("1", paths.map(|path| json!({"path": path})));
    let drawn = |closed: &[&str]| {
        let closed: HashSet<_> = closed.iter().map(ToString::to_string).collect();
        let row = |row| match row {
            TreeRow::Folder { name, depth, files, .. } => {
                format!("{depth} {name} ({})", files.len())
            }
            TreeRow::File { index, depth } => {
                format!("{depth} {}", listed.shown[index].change.path)
            }
            TreeRow::Apart => "apart".to_owned(),
        };
        tree::rows(&listed.shown, &closed).into_iter().map(row).collect::<Vec<_>>()
    };
    assert_eq!(
        drawn(&[])[..5],
        ["0 src (3)", "1 app/ui (2)", "2 src/app/ui/b", "2 src/app/ui/c", "1 src/z"]
    );
    assert_eq!(
        drawn(&["src/", "src-old/"]),
        ["0 src (3)", "0 src-old (1)", "0 z/y (1)", "1 z/y/x", "0 a.md"]
    );
}

#[test]
fn opened_context_is_numbered_on_both_sides_and_a_comment_follows_its_line() {
    let opened =
        HashMap::from([(1, Opened { above: vec!["top".into()], below: vec!["end".into()] })]);
    let place = |line, quote: &str| LinePlace {
        path: "a".into(),
        line,
        is_removed: false,
        quote: quote.into(),
    };
    let places = [&place(40, "y new"), &place(6, "gone")];
    let describe = |block| match block {
        Block::Gap { hidden, .. } => format!("gap {}+{}", hidden.skip, hidden.count),
        Block::Hunk(at) => format!("hunk {at}"),
        Block::Comment(at) => format!("comment {at}"),
        Block::Lines { hunk: None, lines, .. } => {
            format!("{:?} {}", lines[0].old_line, number_of(&lines[0]).0)
        }
        Block::Lines { rows, .. } => format!("{} rows", rows.len()),
    };
    let blocks = blocks::of(&diff(&[("x", 5), ("y", 50)]), &opened, &places, true);
    assert_eq!(
        blocks.into_iter().map(describe).collect::<Vec<_>>().join(", "),
        "comment 1, gap 0+5, hunk 0, 2 rows, Some(7) 8, gap 8+42, Some(50) 51, hunk 1, 1 rows, \
         comment 0, 1 rows, gap 53+49"
    );
}
