//! The programs as people get them, run where there is no checkout.

use std::{fs, path::Path, process::Command};

use parking_lot::Mutex;
use pidesk_e2e::{
    Home, in_repo,
    window::{Desktop, Window},
};
use tempfile::TempDir;

use crate::{main_job, synced};

/// A release build takes longer than the tests' patience.
fn run(command: &mut Command) {
    // `cargo install` takes the programs out of the folder in which the deb's are built.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    assert!(command.status().unwrap().success(), "{command:?}");
}

fn assert_work(programs: &Path) {
    for home in [Home::new(), synced()] {
        let project = main_job(home.with_cli(programs.join("pidesk-cli")));
        let window = Window::launch(Desktop::start(), &project.home, &programs.join("pidesk"));
        window.wait_for_text(".transcript-frame", "Applied 2 files");
        window.ask("!echo from the $(cat result.txt) window");
        window.wait_for_text(".transcript-frame", "from the OK window");
        window.quit();
    }
}

#[test]
fn field_check_the_deb_runs_the_main_job() {
    run(Command::new(in_repo("scripts/package")).arg("deb"));
    let built = fs::read_dir(in_repo("dist")).unwrap().map(|it| it.unwrap().path());
    let deb = built.into_iter().find(|it| it.extension().is_some_and(|it| it == "deb")).unwrap();
    let root = TempDir::new().unwrap();
    run(Command::new("dpkg-deb").arg("--extract").arg(deb).arg(root.path()));

    assert_work(&root.path().join("usr/bin"));
}

#[test]
fn field_check_cargo_install_from_a_git_url_runs_the_main_job() {
    let (root, url) = (
        TempDir::new().unwrap(),
        format!("file://{}", in_repo("").canonicalize().unwrap().display()),
    );
    let mut install = Command::new("cargo");
    run(install.current_dir(&root).args([
        "install",
        "--locked",
        "--root",
        ".",
        "--git",
        &url,
        "pidesk",
        "pidesk-cli",
    ]));

    assert_work(&root.path().join("bin"));
}
