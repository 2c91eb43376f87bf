use std::os::unix::net::UnixListener;

use pidesk_record::workspace::{Mount, MountSource};
use pidesk_workspace::{Cancel, check_folder_mount};
use serde_json::json;

use crate::fixture::{Scene, assert_holds, files_in};

#[test]
fn a_mount_is_read_only() {
    let mut scene = Scene::new("echo one > ../data/a");
    assert_eq!(scene.read("/mnt/data/a"), "one\n");
    assert_holds(scene.edit("/mnt/data/a", "one", "1").unwrap_err(), "read-only mount");
    for path in ["/mnt/data/a", "/mnt/data/new/b"] {
        assert_holds(scene.write(path, "").unwrap_err(), "read-only mount");
    }
    assert_eq!(scene.shell("ls -A ../data; cat ../data/a"), "a\none\n");
}

#[test]
fn a_mount_that_is_gone_leaves_the_workspace_usable() {
    let mut scene = Scene::new("rmdir ../data");
    assert_eq!(scene.error("ls", json!({"path": "/mnt/data"})), "/mnt/data is not available");
    scene.write("a", "").unwrap();
    assert_eq!(files_in(&scene.path("")), "a");
}

#[test]
fn the_data_folder_and_a_folder_with_a_socket_cannot_be_mounted() {
    let scene =
        Scene::new("mkdir -p top/desk/sessions plain run/deep; touch file; ln -s top alias");
    let _socket = UnixListener::bind(scene.path("run/deep/s")).unwrap();
    let check =
        |path| check_folder_mount(&scene.path(path), &scene.path("top/desk"), &Cancel::new());
    assert!(check("plain").unwrap().ends_with("workspace/plain"));
    for path in ["top", "alias", "top/desk", "top/desk/sessions"] {
        assert_holds(check(path).unwrap_err(), "overlaps PiDesk's data folder");
    }
    assert_holds(check("run").unwrap_err(), "it holds the socket deep/s");
    assert_holds(check("file").unwrap_err(), "is not a folder");
    assert_holds(check("gone").unwrap_err(), "does not exist");
}

#[test]
fn a_mount_is_parsed_or_refused_with_the_cause() {
    let source = |text: &str| text.parse::<Mount>().map(|mount| mount.source);
    let in_bucket = MountSource::S3 { bucket: "b".into(), prefix: "x/y".into() };
    assert_eq!(source("q3=S3://b/x/y/"), Ok(in_bucket));
    assert_eq!(source("q3=a=b"), Ok(MountSource::Folder { path: "a=b".into() }));
    for (text, cause) in [
        ("data", "is not NAME=FOLDER"),
        ("data=", "has no folder or address"),
        ("../x=a", "cannot be its name"),
        ("PiDesk=a", "is reserved"),
        ("data=gs://b", "gs:// cannot be used"),
        ("data=s3:///x", "is not a bucket name"),
    ] {
        assert_holds(source(text).unwrap_err(), cause);
    }
}
