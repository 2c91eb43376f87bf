use std::fs;

use pidesk_workspace::{Cancel, FileTool};
use serde_json::json;

use crate::fixture::{Scene, assert_holds, utf16};

const TREE: &str = r"
    mkdir -p src/deep build .git
    printf 'build/\n*.log\n' > .gitignore; echo '!kept.log' > src/.gitignore
    for file in .hidden top.rs src/a.rs src/deep/B.rs src/kept.log x.log build/out.rs .git/config
    do echo needle > $file; done
    printf 'needle\0' > binary; echo needle > ../data/sales.csv";

fn paths(output: &str) -> Vec<&str> {
    output.lines().map(|line| line.split(':').next().unwrap()).collect()
}

#[test]
fn grep_obeys_ignore_files_and_skips_git_and_binaries() {
    let mut scene = Scene::new(TREE);
    let mut check = |mut arguments: serde_json::Value, expected: &[&str]| {
        arguments["pattern"] = "needle".into();
        assert_eq!(paths(&scene.ok("grep", arguments)), expected);
    };
    check(json!({}), &[".hidden", "src/a.rs", "src/deep/B.rs", "src/kept.log", "top.rs"]);
    check(json!({"path": "src"}), &["a.rs", "deep/B.rs", "kept.log"]);
    check(json!({"path": "src/a.rs"}), &["a.rs"]);
    check(json!({"path": "build"}), &["out.rs"]);
    check(json!({"glob": "*.rs"}), &["src/a.rs", "src/deep/B.rs", "top.rs"]);
    check(json!({"glob": "src/*.rs"}), &["src/a.rs"]);
    check(json!({"glob": "*.log"}), &["src/kept.log", "x.log"]);
    check(json!({"glob": "!src"}), &[".hidden", "top.rs"]);
    check(json!({"path": "/mnt"}), &["data/sales.csv"]);
}

#[test]
fn grep_takes_pis_options() {
    let mut scene = Scene::new(r"printf 'one\r\nTwo.\r\nthree\r\nfour\r\n' > a");
    let mut grep = |arguments| scene.ok("grep", arguments);
    assert_eq!(grep(json!({"pattern": "^t.*e$"})), "a:3: three");
    assert_eq!(grep(json!({"pattern": "two"})), "No matches found");
    assert_eq!(grep(json!({"pattern": "two", "ignoreCase": true})), "a:2: Two.");
    assert_eq!(grep(json!({"pattern": ".", "literal": true})), "a:2: Two.");
    assert_eq!(grep(json!({"pattern": "Two", "context": 1})), "a-1- one\na:2: Two.\na-3- three");
    assert_holds(scene.error("grep", json!({"pattern": "("})), "the pattern is not valid");
    assert_holds(scene.error("grep", json!({"pattern": "a", "path": "b"})), "does not exist");
    fs::write(scene.path("wide"), utf16("café\n", u16::to_le_bytes)).unwrap();
    assert_eq!(scene.ok("grep", json!({"pattern": "café"})), "wide:1: café");
}

#[test]
fn grep_says_which_limit_it_met() {
    let mut scene = Scene::new("seq 101 > a");
    let mut grep = |arguments| scene.ok("grep", arguments);
    let notice = "a:100: 100\n\n[100 matches limit reached. Use limit=200 for more]";
    assert!(grep(json!({"pattern": "."})).ends_with(notice));
    assert!(grep(json!({"pattern": ".", "limit": 101})).ends_with("a:101: 101"));
    assert!(grep(json!({"pattern": ".", "limit": 0})).starts_with("a:1: 1\n\n[1 matches limit"));

    fs::write(scene.path("a"), format!("{}\n", "é".repeat(600)).repeat(100)).unwrap();
    let output = scene.ok("grep", json!({"pattern": "é"}));
    let (lines, notices) = output.split_once("\n\n").unwrap();
    assert!(lines.starts_with(&format!("a:1: {}... [cut]\n", "é".repeat(500))));
    assert!((50_000..=51_200).contains(&lines.len()));
    assert_holds(notices, "50.0KB limit reached");
    assert_holds(notices, "cut at 500 characters");
}

#[test]
fn find_matches_names_at_any_depth_or_paths_from_the_folder() {
    let mut scene = Scene::new(TREE);
    let mut find = |arguments| scene.ok("find", arguments);
    assert_eq!(find(json!({"pattern": "*.rs"})), "src/a.rs\nsrc/deep/B.rs\ntop.rs");
    assert_eq!(
        find(json!({"pattern": "src/*"})),
        "src/.gitignore\nsrc/a.rs\nsrc/deep/\nsrc/kept.log"
    );
    assert_eq!(find(json!({"pattern": "/workspace/**/b.rs"})), "src/deep/B.rs");
    let nothing = "No files found\n\n[Skipped because .gitignore ignores them: build/]";
    assert_eq!(find(json!({"pattern": "A.rs"})), nothing);
    assert_eq!(find(json!({"pattern": "config"})), nothing);
    assert_eq!(find(json!({"pattern": "*.csv", "path": "/mnt/data"})), "sales.csv");
    assert_eq!(
        find(json!({"pattern": "*.rs", "limit": 1})),
        "src/a.rs\n\n[1 results limit reached. Use limit=2 for more]"
    );
    assert_holds(scene.error("find", json!({"pattern": "["})), "is not a glob");
}

#[test]
fn ls_lists_one_level_without_regard_to_case() {
    let mut scene = Scene::new("mkdir B empty; touch a C .d B/inner; ln -s B e; ln -s gone f");
    assert_eq!(scene.ok("ls", json!({})), ".d\na\nB/\nC\ne/\nempty/\nf");
    assert_eq!(scene.ok("ls", json!({"path": "empty"})), "(empty directory)");
    assert_eq!(scene.ok("ls", json!({"path": "/mnt"})), "data/");
    assert_holds(scene.error("ls", json!({"path": "a"})), "is not a folder");
    scene.shell("cd empty; seq 1001 | xargs touch");
    assert_holds(scene.ok("ls", json!({"path": "empty"})), "[500 entries limit reached");
    assert_holds(scene.ok("find", json!({"pattern": "empty/*"})), "[1000 results limit reached");
}

#[test]
fn a_stopped_search_gives_no_partial_answer() {
    let mut scene = Scene::new(TREE);
    let (call, cancel) =
        (FileTool::parse("grep", &json!({"pattern": "x"})).unwrap(), Cancel::new());
    cancel.cancel();
    assert_holds(scene.workspace.run(&call, &mut scene.seen, &cancel).unwrap_err(), "cancelled");
}
