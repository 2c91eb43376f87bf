use std::{
    ffi::OsStr,
    fs, io,
    os::unix::{ffi::OsStrExt, fs::symlink},
    path::{Path, PathBuf},
};

use fastrand::Rng;
use pidesk_history::HistoryError;
use pidesk_record::changes::{NotCovered, NotCoveredReason};
use pidesk_settings::HistorySettings;

use crate::fixture::{Session, chmod, listed, shell, snapshot, unprivileged};

/// Few names, so that files, folders and links keep taking each other's place.
const NAMES: &[&[u8]] = &[b"a", b"b", b"a.b", b".git", b"sp ace\n", b"\xff\xfe"];

fn random_path(root: &Path, rng: &mut Rng) -> Option<PathBuf> {
    let mut path = root.to_owned();
    for _ in 0..rng.usize(1..4) {
        if path.is_symlink() {
            return None;
        }
        path.push(OsStr::from_bytes(rng.choice(NAMES).unwrap()));
    }
    Some(path)
}

fn random_operation(root: &Path, rng: &mut Rng) -> io::Result<()> {
    let (Some(path), Some(other)) = (random_path(root, rng), random_path(root, rng)) else {
        return Ok(());
    };
    match rng.u8(0..14) {
        _ if path.is_symlink() => fs::remove_file(path),
        0..4 => {
            let length = if rng.u8(..40) == 0 { 1_200_000 } else { rng.usize(0..3) };
            fs::create_dir_all(path.parent().unwrap())?;
            fs::write(path, vec![rng.u8(..); length])
        }
        4 => fs::create_dir_all(path),
        5 | 6 => fs::remove_file(path),
        7 => fs::remove_dir_all(path),
        8 | 9 => fs::rename(path, other),
        10 => symlink(rng.choice(["a", "../b", "nowhere", "/workspace/a"]).unwrap(), path),
        11 => fs::hard_link(path, other),
        _ if path.is_dir() => chmod(&path, rng.choice([0o755, 0o700, 0o555, 0o1777]).unwrap()),
        _ => chmod(&path, rng.choice([0o644, 0o755, 0o400, 0o666]).unwrap()),
    }
}

#[test]
fn rewind_restores_every_step_of_random_file_operations_exactly() {
    unprivileged(|| {
        for seed in 0..12 {
            let mut rng = Rng::with_seed(seed);
            let mut session = Session::bare(HistorySettings::default());
            // Many operations fail, as when a file is in the way; what they leave is part of the test.
            let mut stir = Rng::with_seed(seed + 1000);
            let mut stir =
                |root: &Path| (0..12).for_each(|_| drop(random_operation(root, &mut stir)));
            stir(&session.workspace);
            session.history.baseline().unwrap();
            let mut steps = vec![(0, snapshot(&session.workspace))];
            for _ in 0..25 {
                if rng.u8(..5) == 0 {
                    session.rewind(steps[rng.usize(..steps.len())].0);
                } else {
                    stir(&session.workspace);
                    session.checkpoint();
                }
                if rng.u8(..8) == 0 {
                    session.history = session.reopened();
                }
                steps.push((session.seq, snapshot(&session.workspace)));
            }
            assert!(
                steps.windows(2).filter(|pair| pair[0].1 != pair[1].1).count() > 12,
                "seed {seed} changes too little"
            );
            rng.shuffle(&mut steps);
            for (seq, expected) in steps {
                let preview = session.rewind(seq + rng.u64(..10));
                assert!(snapshot(&session.workspace) == expected, "seed {seed}, step {seq}");
                assert!(preview.not_covered.is_empty() && preview.irreversible.is_empty());
            }
        }
    });
}

#[test]
fn a_rewind_is_previewed_restores_git_and_can_be_undone() {
    let mut session = Session::new("git init -q .; echo one > a; echo two > b; mkdir empty");
    let before = snapshot(&session.workspace);
    session.agent("rm -rf .git b empty; echo changed > a; echo new > c");
    let (step, after) = (session.seq, snapshot(&session.workspace));

    assert_eq!(
        listed(&session.history.preview_restore(0).unwrap().changed.items),
        ["M a", "A b", "D c"]
    );
    assert_eq!(snapshot(&session.workspace), after);
    session.rewind(0);
    assert_eq!(snapshot(&session.workspace), before);
    session.rewind(step);
    assert_eq!(snapshot(&session.workspace), after);
}

#[test]
fn work_that_no_checkpoint_holds_is_never_overwritten() {
    let mut session = Session::new("echo one > a");
    session.agent("echo two > a");
    shell(&session.workspace, "echo unsaved > a");
    assert!(matches!(session.history.restore(0), Err(HistoryError::Unsaved(path)) if path == "a"));
    assert_eq!(session.copy("a"), "unsaved\n");
}

#[test]
fn a_link_in_a_folders_place_does_not_lead_a_rewind_outside() {
    let mut session = Session::new("mkdir src; echo one > src/a");
    let before = snapshot(&session.workspace);
    session.agent("mkdir ../outside; echo mine > ../outside/a; rm -r src; ln -s ../outside src");
    session.rewind(0);
    assert_eq!(snapshot(&session.workspace), before);
    assert_eq!(fs::read_to_string(session.folder.path().join("outside/a")).unwrap(), "mine\n");
}

#[test]
fn unreadable_files_and_pipes_are_reported_and_rewound_over() {
    unprivileged(|| {
        let mut session = Session::new("mkdir src; echo one > src/a; echo two > b");
        let before = snapshot(&session.workspace);
        let step = session.agent("chmod 0 src b; mkfifo .gitignore; chmod 0 .");
        let entry = |path: &str, reason| NotCovered { path: path.into(), reason };
        let uncovered = [
            entry(".gitignore", NotCoveredReason::Special),
            entry("b", NotCoveredReason::Unreadable),
            entry("src", NotCoveredReason::Unreadable),
        ];
        assert_eq!(step.not_covered.items, uncovered);

        // What lies in a folder that cannot be read has not been deleted.
        let report = session.apply();
        assert_eq!((report.applied.len(), report.refused.len()), (0, 3));
        assert_eq!(session.original("src/a"), "one\n");

        assert_eq!(session.rewind(0).irreversible.items, uncovered);
        assert_eq!(snapshot(&session.workspace), before);
    });
}

#[test]
fn nesting_of_any_depth_is_reported_and_can_make_way() {
    let mut session = Session::new("echo one > d");
    let before = snapshot(&session.workspace);
    let hundred = "d/".repeat(100);
    let step = session.agent(&format!(
        "rm d; mkdir d; for i in $(seq 60); do mkdir -p t/{hundred}; mv d t/{hundred}; mv t d; done"
    ));
    assert_eq!(
        step.not_covered.items.iter().map(|item| item.reason).collect::<Vec<_>>(),
        [NotCoveredReason::TooDeep]
    );
    session.rewind(0);
    assert_eq!(snapshot(&session.workspace), before);
}

#[test]
fn a_fork_has_the_files_and_changes_of_its_step() {
    let mut session = Session::new("echo one > a; head -c 2000000 /dev/zero > big; mkdir empty");
    session.agent("echo two > a; rm big; echo new > c");
    let (step, files) = (session.seq, snapshot(&session.workspace));
    session.agent("echo three > a");

    let fork = session.sibling();
    session.history.fork_into(step, &fork.history).unwrap();
    assert_eq!(snapshot(&fork.workspace), files);
    assert_eq!(fork.changes(), ["M a", "D big", "A c"]);
    let originals = snapshot(&session.project);
    let applied = fork.apply();
    assert_eq!(session.original("a"), "two\n");
    fork.undo(&applied).unwrap();
    assert_eq!(snapshot(&session.project), originals);
}

#[test]
fn damaged_content_is_named_and_the_rest_is_rewound() {
    let mut session = Session::new("echo one > a; seq 300000 > cut; seq 300001 > lost");
    session.agent("echo two | tee a cut > lost");
    shell(&session.folder.path().join("content"), "set -- *.zst; rm $1; echo x > $2");

    let left = session.history.restore(0).unwrap().not_covered.items;

    let left: Vec<_> = left.iter().map(|it| (it.path.as_str(), it.reason)).collect();
    assert_eq!(left, ["cut", "lost"].map(|path| (path, NotCoveredReason::Damaged)));
    assert_eq!(["a", "cut", "lost"].map(|path| session.copy(path)), ["one\n", "two\n", "two\n"]);
}
