#![cfg(unix)]

use std::{
    fs,
    io::{self, ErrorKind},
    path::Path,
    process::Command,
};

use parking_lot::Mutex;
use pidesk_confined::{IfMissing, Kind, RelPath, Step, Tree, descend, step};
use tempfile::TempDir;

/// The tree is `root`, which `script` fills. Beside it lies `outside/secret`.
fn tree(script: &str) -> io::Result<(TempDir, Tree)> {
    let folder = TempDir::new()?;
    let script = format!("mkdir root outside; echo x > outside/secret; cd root; {script}");
    assert!(Command::new("sh").args(["-ec", &script]).current_dir(&folder).status()?.success());
    let tree = Tree::open(&folder.path().join("root"))?;
    Ok((folder, tree))
}

fn path(text: &str) -> RelPath {
    RelPath::from_relative(Path::new(text))
}

fn walked(tree: &Tree, folder: &str) -> io::Result<Vec<String>> {
    let found = Mutex::new(Vec::new());
    tree.each_in(&path(folder), |path, _, _| {
        found.lock().push(path.to_string());
        true
    })?;
    let mut found = found.into_inner();
    found.sort();
    Ok(found)
}

#[test]
fn a_typed_path_cannot_lead_up_or_start_at_the_top() {
    assert_eq!(RelPath::parse("./a//b/"), Some(path("a/b")));
    assert_eq!(["/a", "..", "a/../b"].map(RelPath::parse), [None, None, None]);
}

#[test]
fn a_step_gives_a_links_target_and_opens_no_pipe() {
    let (_folder, tree) = tree("ln -s ../outside out; mkfifo pipe").unwrap();
    let step = |name: &str| step(tree.root(), name.as_ref()).unwrap();
    assert!(matches!(step("out"), Some(Step::Link(target)) if target == Path::new("../outside")));
    assert!(matches!(step("pipe"), Some(Step::End(Kind::Special))));
    assert!(step("absent").is_none());
    assert!(tree.place(&path("pipe")).unwrap().open_file().is_err());
}

#[test]
fn no_link_is_passed_through_even_if_it_stays_inside() {
    let (folder, tree) =
        tree("mkdir real; ln -s real in; ln -s ../outside out; mkfifo pipe").unwrap();
    for name in ["in", "out", "pipe"] {
        let error = descend(tree.root(), [name, "new"], IfMissing::Create).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotADirectory, "{name}");
    }
    assert!(descend(tree.root(), [".."], IfMissing::Fail).is_err());
    assert!(!folder.path().join("outside/new").exists());
}

#[test]
fn a_folder_that_was_swapped_for_a_link_is_not_entered() {
    let (folder, tree) = tree("mkdir a").unwrap();
    let (a, found) = (folder.path().join("root/a"), Mutex::new(Vec::new()));
    let swap = |path: &RelPath, _: &_, _: &_| {
        found.lock().push(path.to_string());
        fs::remove_dir(&a).and_then(|()| std::os::unix::fs::symlink("../outside", &a)).is_ok()
    };
    tree.each_in(&RelPath::default(), swap).unwrap();
    assert!(a.is_symlink());
    assert_eq!(found.into_inner(), ["a"]);
}

#[test]
fn a_walk_sees_each_entry_once_and_stays_out_of_links() {
    let (_folder, tree) = tree(
        "mkdir -p a/b many; touch a/b/c; ln -s ../../outside a/out; cd many; touch $(seq 200)",
    )
    .unwrap();
    assert_eq!(walked(&tree, "a").unwrap(), ["a/b", "a/b/c", "a/out"]);
    assert_eq!(walked(&tree, "many").unwrap().len(), 200);
    assert!(walked(&tree, "a/out").is_err());
}

#[test]
fn a_walk_has_a_depth_limit_and_a_removal_has_none() {
    let (_folder, tree) = tree(&format!("mkdir -p {}", "d/".repeat(300))).unwrap();
    assert_eq!(walked(&tree, "").unwrap().len(), 129);
    tree.place(&path("d")).unwrap().remove_all().unwrap();
    assert!(walked(&tree, "").unwrap().is_empty());
}
