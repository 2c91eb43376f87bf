//! What sessions share on disk, and removing what is unused.

use std::{fs, path::Path, process::Command};

use pidesk_e2e::{Home, assert_contains, output_of, project::Project, text_of};

use crate::{DOCKER, in_bash, ungated, volumes_of};

fn bytes_in(folder: &Path) -> u64 {
    let files = walkdir::WalkDir::new(folder).into_iter().map(|it| it.unwrap().metadata().unwrap());
    files.filter(fs::Metadata::is_file).map(|file| file.len()).sum()
}

#[test]
fn sessions_and_forks_store_content_once_and_outlive_each_other() {
    let home = ungated(Home::new(), "");
    let fill = "mkdir project; head -c 8000000 /dev/urandom >project/noise; seq 1500000 >project/rows; seq 9 >project/small";
    output_of(Command::new("sh").current_dir(home.path("")).args(["-c", fill]));
    let mut ids: Vec<_> = (0..3).map(|_| home.new_session(&["--project", "project"])).collect();
    let start = home.entries(&ids[0]).last().unwrap()["seq"].to_string();
    ids.push(home.cli(&["fork", &ids[0], &start]).succeeded().stdout.trim().into());
    for id in &ids {
        // A session saves its baseline before its first command.
        home.cli(&["shell", id, "true"]).succeeded();
    }
    let content = || bytes_in(&home.data().join("content"));
    assert!(content() < 12_000_000, "{} of {}", content(), bytes_in(&home.path("project")));

    for id in ids {
        let start = home.entries(&id).last().unwrap()["seq"].to_string();
        home.cli(&["shell", &id, &in_bash("rm noise rows small")]).succeeded();
        home.cli(&["rewind", &id, &start]).succeeded();
        output_of(Command::new("diff").arg("-r").args([home.path("project"), home.workspace(&id)]));
        home.cli(&["delete", &id]).succeeded();
    }
    assert!(content() < 100_000, "{}", content());
}

#[test]
fn only_what_nothing_refers_to_is_offered_and_removed() {
    let project = Project::open(Home::new().with_env([("DOCKER_HOST", DOCKER.address())]), &[]);
    let (home, kept) = (&project.home, project.id.as_str());
    let gone = home.new_session(&[]);
    for (id, file) in [(kept, "kept"), (&gone, "gone")] {
        home.write(
            &format!("{file}/Dockerfile"),
            format!("FROM {}\nLABEL name={file}\n", default_image()),
        );
        home.cli(&["environment", id, "--dockerfile", &format!("{file}/Dockerfile")]).succeeded();
        home.cli(&["shell", id, "head -c 2000000 /dev/urandom >file"]).succeeded();
    }
    let image =
        home.cli(&["environment", &gone]).succeeded().stdout.split(' ').next().unwrap().to_owned();
    fs::remove_dir_all(home.session_folder(&gone)).unwrap();

    let listed = home.cli(&["storage", "--json"]).succeeded().json();
    let unused =
        listed["items"].as_array().unwrap().iter().filter(|item| item["is_unused"] == true);
    let mut names: Vec<_> = unused.clone().map(|item| text_of(item, "name")).collect();
    let mut expected = [volumes_of(&gone, |it| DOCKER.ask(it)), vec![image.clone()]].concat();
    names.sort_unstable();
    expected.sort_unstable();
    assert_eq!(names, expected);
    assert!(unused.clone().any(|item| item["kind"] == "volume" && item["bytes"] == 2_000_000));

    assert_contains(
        &home.cli(&["storage", "--remove-unused"]).succeeded().stderr,
        &format!("Removed {image}"),
    );
    assert_eq!(volumes_of(&gone, |it| DOCKER.ask(it)), [""; 0]);
    assert!(bytes_in(&home.data().join("content")) < 3_000_000);
    assert_eq!(project.run("wc -c <file"), "2000000\n");
}

fn default_image() -> String {
    let images = DOCKER.ask(&["images", "--format", "{{.Repository}}:{{.Tag}}", "pidesk-sandbox"]);
    images.lines().next().unwrap().to_owned()
}
