use pidesk_history::Source;
use pidesk_protocol::changes::{RewindPreview, Since};
use pidesk_record::{
    changes::{Apart, NotCoveredReason},
    checkpoint::CheckpointSummary,
};
use pidesk_settings::HistorySettings;

use crate::fixture::{Session, changed, listed, shell};

/// A script that makes each file, with its folders and a content of its own.
fn put(files: &str) -> String {
    format!(r#"for file in {files}; do mkdir -p "$(dirname $file)"; echo $file > $file; done"#)
}

const CACHES: &str = "__pycache__/a.pyc .pytest_cache/v/cache/nodeids src/shop.egg-info/PKG-INFO \
    .coverage .coverage.host.7.Xab web/node_modules/a/index.js .venv/bin/python .tox/log \
    venv/pyvenv.cfg venv/bin/python env/pyvenv.cfg env/lib/site.py target/debug/app \
    deep/target/CACHEDIR.TAG deep/target/app any/CACHEDIR.TAG any/blob build/CMakeCache.txt \
    build/app out/meson-private/coredata.dat out/app";

fn names_nothing(preview: &RewindPreview) -> bool {
    preview.changed.is_empty() && preview.not_covered.is_empty() && preview.irreversible.is_empty()
}

#[test]
fn caches_are_no_changes_and_no_warnings_whatever_is_ignored_or_left_out() {
    let cover_all = HistorySettings { left_out_folders: vec![], ..HistorySettings::default() };
    let no_room = HistorySettings { max_file_bytes: 1, ..HistorySettings::default() };
    let no_project = Session::bare(HistorySettings::default());
    shell(&no_project.workspace, "touch Cargo.toml");
    no_project.history.baseline().unwrap();
    for mut session in [
        Session::new("touch Cargo.toml"),
        Session::new(r"touch Cargo.toml; printf 'target\nvenv\n__pycache__\n' > .gitignore"),
        Session::with_settings("touch Cargo.toml", cover_all),
        Session::with_settings("touch Cargo.toml", no_room),
        no_project,
    ] {
        assert_eq!(session.agent(&put(CACHES)), CheckpointSummary::default());
        let made = session.seq;
        assert_eq!(session.changes(), [""; 0]);
        assert_eq!(changed(&session.history, Since::Seq(0), false), []);
        let mut patch = Vec::new();
        assert_eq!(session.history.write_patch(&mut patch).unwrap(), []);
        assert_eq!(patch, b"");

        let removal = session.agent("rm -r build any venv deep .coverage");
        assert_eq!(removal, CheckpointSummary::default());
        assert_eq!(changed(&session.history, Since::Seq(made), false), []);
        for seq in [made, 0] {
            let preview = session.rewind(seq);
            assert!(names_nothing(&preview), "{preview:?}");
        }
    }
}

#[test]
fn a_name_without_its_marker_hides_no_work() {
    let mut session = Session::new("touch README");
    let work = ".coverage.toml app/CMakeLists.txt app/main.c build/report.pdf \
        study/notes.md target/list.csv venv/plan.md";
    session.agent(&put(&format!("{work} app/CMakeCache.txt study/pyvenv.cfg study/bin/python")));
    let expected: Vec<_> = work.split(' ').map(|path| format!("A {path}")).collect();
    assert_eq!(session.changes(), expected);

    session.agent("rm -r app study; touch CACHEDIR.TAG");
    assert_eq!(session.apply().refused, []);
    assert_eq!(session.original("target/list.csv"), "target/list.csv\n");
}

#[test]
fn the_persons_files_and_new_ones_beside_them_are_changes_in_any_folder() {
    let mut session = Session::new(&put(".coverage a.egg-info/kept node_modules/a/index.js"));
    session.agent("echo edit >> .coverage; echo edit >> node_modules/a/index.js");
    session.agent(&put(
        "a.egg-info/new node_modules/b/index.js node_modules/a/__pycache__/a.pyc case/node_modules/c",
    ));
    assert_eq!(
        session.changes(),
        [
            "M .coverage",
            "A a.egg-info/new",
            "A case/node_modules/c",
            "M node_modules/a/index.js",
            "A node_modules/b/index.js"
        ]
    );
}

#[test]
fn an_included_cache_is_the_persons() {
    let mut session = Session::new("echo .tox > .gitignore; mkdir .tox; echo one > .tox/a");
    shell(&session.workspace, "cp -r ../project/.tox .");
    session.history.add_to_baseline(&[".tox".into()], Source::Project).unwrap();
    session.agent("echo two > .tox/a; echo new > .tox/b");
    assert_eq!(session.changes(), ["M .tox/a", "A .tox/b"]);
}

#[test]
fn a_covered_cache_can_be_rewound_listed_and_named() {
    let mut session = Session::new("touch README");
    session.agent(&put("build/CMakeCache.txt build/app"));
    let built = session.seq;
    session.agent("rm -r build");
    session.rewind(built);

    let all = changed(&session.history, Since::Baseline, true);
    assert_eq!(listed(&all), ["A build/CMakeCache.txt", "A build/app"]);
    assert_eq!(session.apply().applied, []);
    session.apply_only(&["build/app"]).unwrap();
    assert_eq!(session.original("build/app"), "build/app\n");
}

#[test]
fn a_file_moved_into_a_cache_is_not_just_deleted() {
    let mut session = Session::new("seq 50 > a; seq 100 150 > b");
    session.agent("mkdir .hypothesis node_modules; mv a .hypothesis; mv b node_modules");
    assert_eq!(session.changes(), ["A .hypothesis/a", "D a", "D b"]);
    assert_eq!(session.apart(), [("b".to_owned(), Apart::IgnoredCopy)]);
}

#[test]
fn a_left_out_folder_of_the_persons_choice_is_still_named() {
    let settings =
        HistorySettings { left_out_folders: vec!["data".into()], ..HistorySettings::default() };
    let mut session = Session::with_settings("echo /data > .gitignore", settings);
    let step = session.agent(&put("data/a other/data/b"));
    let named: Vec<_> = step.not_covered.items.iter().map(|it| (&*it.path, it.reason)).collect();
    assert_eq!(named, [("data", NotCoveredReason::LeftOutFolder)]);
    assert_eq!(session.changes(), ["A other/data/b"]);
}

#[test]
fn mount_points_outlast_rewind_and_refresh_unnamed() {
    let cover_all = HistorySettings { left_out_folders: vec![], ..HistorySettings::default() };
    for settings in [HistorySettings::default(), cover_all] {
        let mut session = Session::with_settings(&put("web/index.js"), settings);
        let points = ".venv web/node_modules new/deep/node_modules";
        assert_eq!(session.agent(&format!("mkdir -p {points}")), CheckpointSummary::default());
        assert!(names_nothing(&session.rewind(0)));

        session.person("rm -r web");
        let report = session.refresh();
        assert_eq!(listed(&report.updated.items), ["D web/index.js"]);
        assert!(report.skipped.is_empty() && report.conflicts.is_empty());
        assert!(points.split(' ').all(|point| session.workspace.join(point).is_dir()));
        assert_eq!(session.changes(), [""; 0]);
    }
}

#[test]
fn tests_that_ran_on_both_sides_do_not_trouble_a_refresh() {
    let mut session = Session::new("touch README");
    session.agent(&put("__pycache__/a.pyc .coverage"));
    session.person("mkdir __pycache__; echo theirs | tee .coverage > __pycache__/a.pyc");
    let report = session.refresh();
    assert!(report.skipped.is_empty() && report.conflicts.is_empty(), "{report:?}");
    assert_eq!(session.copy(".coverage"), "theirs\n");
    assert!(session.history.project_moved_on().unwrap().is_empty());
}
