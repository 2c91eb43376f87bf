use std::{path::Path, sync::Mutex};

use pidesk_record::workspace::{ImportReport, LeftOutReason};
use pidesk_settings::WorkspaceSettings;
use pidesk_workspace::{
    Cancel, Error,
    import::{self, IgnoreMatcher, Plan},
};

use crate::fixture::{Scene, assert_holds, files_in};

/// `setup` fills the folder `outside`, and the project is at `project` from there.
pub fn planned(setup: &str, project: &str, include: &[&str]) -> (Scene, Plan) {
    let scene = Scene::new(&format!("cd ../outside\n{setup}"));
    let include: Vec<_> = include.iter().map(ToString::to_string).collect();
    let plan = import::plan(&scene.path("../outside").join(project), &include, &Cancel::new());
    (scene, plan.unwrap())
}

pub fn imported(setup: &str, project: &str, include: &[&str]) -> (Scene, ImportReport) {
    let (scene, plan) = planned(setup, project, include);
    let report = import::copy(&plan, &scene.path(""), &|_| {}, &Cancel::new()).unwrap();
    (scene, report)
}

const WITH_IGNORED: &str = r"
    printf '.env\r\nbuild/\r\n*.csv\r\n' > .gitignore; mkdir -p build/docs src
    touch .env build/out build/docs/page src/a src/b.csv key.pem";

#[test]
fn ignored_files_are_left_out_and_listed_with_likely_secrets_first() {
    let (scene, report) = imported(WITH_IGNORED, "", &[]);
    assert_eq!(files_in(&scene.path("")), ".gitignore key.pem src/a");
    let left_out = report.left_out.iter().map(|it| (it.path.as_str(), it.likely_secret));
    assert_eq!(Vec::from_iter(left_out), [(".env", true), ("build", false), ("src/b.csv", false)]);
    assert_eq!((report.files, report.copied_secrets), (3, vec!["key.pem".to_owned()]));
}

#[test]
fn ignored_files_that_are_asked_for_are_copied_and_count_as_not_ignored() {
    let (scene, plan) = planned(WITH_IGNORED, "", &["*.csv", "build/docs"]);
    import::copy(&plan, &scene.path(""), &|_| {}, &Cancel::new()).unwrap();
    assert_eq!(files_in(&scene.path("")), ".gitignore build/docs/page key.pem src/a src/b.csv");
    let matcher = IgnoreMatcher::new(plan.ignore_rules());
    let paths = [".env", "src/new.csv", "build/out", "src/b.csv", "build/docs/new", "src/new"];
    let ignored = paths.map(|path| matcher.is_ignored(Path::new(path), false));
    assert_eq!(ignored, [true, true, true, false, false, false]);
}

#[test]
fn what_was_left_out_can_be_included_later_and_replaces_nothing() {
    let (scene, _) = imported(WITH_IGNORED, "", &[]);
    scene.shell("mkdir build; echo agent > build/out");
    let project = scene.path("../outside");
    let include = |path| scene.workspace.include(&project, path, &|_| {}, &Cancel::new());
    assert_eq!(include(".env").unwrap().1.files, 1);
    assert_eq!(include("./build/").unwrap().1.files, 1);
    assert_holds(include(".env").unwrap_err(), "the workspace already has .env");
    for path in ["gone", "../data", "", "*.xlsx"] {
        assert_holds(include(path).unwrap_err(), "has no file or folder");
    }
    assert_eq!(
        files_in(&scene.path("")),
        ".env .gitignore build/docs/page build/out key.pem src/a"
    );
    assert_eq!(scene.text("build/out"), "agent\n");
}

#[test]
fn modes_times_links_and_empty_folders_are_kept_and_no_link_is_followed() {
    let (scene, report) = imported(
        "echo x > run; chmod 4750 run; touch -t 200101010000 run; mkdir empty; mkfifo pipe .gitignore
         echo secret > ../data/a; ln -s ../data folder; ln -s ../data/a file",
        "",
        &[],
    );
    assert_eq!(files_in(&scene.path("")), "file folder run");
    assert_eq!(scene.shell("readlink file; readlink folder; ls empty"), "../data/a\n../data\n");
    let listed = scene.shell("ls -l run");
    assert!(listed.starts_with("-rwxr-x---") && listed.contains("2001"), "{listed}");
    let reasons: Vec<_> = report.left_out.iter().map(|it| it.reason).collect();
    assert_eq!(reasons, [LeftOutReason::Special; 2]);
}

#[test]
fn a_copy_is_measured_first_reports_progress_and_can_be_cancelled() {
    let (scene, plan) = planned("printf 12345 | tee a b", "", &[]);
    plan.check_room(&scene.path(""), 10).unwrap();
    assert_holds(plan.check_room(&scene.path(""), 9).unwrap_err(), "10B, over the limit of 9B");

    let cancel = Cancel::new();
    let cancelled = import::copy(&plan, &scene.path(""), &|_| cancel.cancel(), &cancel);
    assert!(matches!(cancelled, Err(Error::Cancelled)));
    assert_eq!(files_in(&scene.path("")), "");

    let seen = Mutex::new(Vec::new());
    let note = |at: pidesk_protocol::workspace::Progress| {
        seen.lock().unwrap().push((at.files_done, at.bytes_done, at.bytes_total));
    };
    import::copy(&plan, &scene.path(""), &note, &Cancel::new()).unwrap();
    let seen = seen.into_inner().unwrap();
    assert_eq!((seen[0], seen[seen.len() - 1]), ((0, 0, 10), (2, 10, 10)));
}

#[test]
fn a_copy_that_the_disk_cannot_hold_is_refused() {
    let (scene, _) = planned("", "", &[]);
    let free = fs4::available_space(scene.path("")).unwrap();
    // The copy alone would fit, but not its baseline too.
    std::fs::File::create(scene.path("../outside/sparse")).unwrap().set_len(free / 4 * 3).unwrap();
    let plan = import::plan(&scene.path("../outside"), &[], &Cancel::new()).unwrap();
    assert!(matches!(plan.check_room(&scene.path(""), u64::MAX), Err(Error::NoRoom { .. })));
}

#[test]
fn an_attachment_takes_a_free_name_and_keeps_to_the_limit() {
    let settings = WorkspaceSettings { import_limit_mb: 1, ..Default::default() };
    let scene = Scene::with_settings(
        "ln -s ../data/planted q3.csv; cd ../outside; echo rows > q3.csv; mkfifo pipe
         head -c 1048577 /dev/zero > large",
        &settings,
    );
    let attach = |name: &str| {
        scene.workspace.attach(&scene.path("../outside").join(name), &|_| {}, &Cancel::new())
    };
    assert_eq!(attach("q3.csv").unwrap(), "/workspace/q3-2.csv");
    assert_eq!(attach("q3.csv").unwrap(), "/workspace/q3-3.csv");
    assert_eq!(
        (scene.text("q3-3.csv"), files_in(&scene.path("../data"))),
        ("rows\n".into(), "".into())
    );
    assert_holds(attach("large").unwrap_err(), "over the limit of 1.0MB");
    assert_holds(attach("pipe").unwrap_err(), "not a regular file");
    assert_holds(attach("").unwrap_err(), "is a folder");
    assert_holds(attach("gone").unwrap_err(), "does not exist");
}
