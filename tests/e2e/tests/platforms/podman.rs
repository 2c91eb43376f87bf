//! Podman, through its Docker API.

use pidesk_e2e::{Home, assert_contains};

use crate::{PODMAN, main_job, volumes_of};

#[test]
fn the_main_job_runs_with_shared_and_with_synced_files() {
    for (files, volumes) in [("auto", 0), ("synced", 3)] {
        let project = main_job(
            Home::new()
                .with_env([("DOCKER_HOST", PODMAN.address()), ("PIDESK_FILES", files.into())]),
        );
        let (home, id) = (&project.home, project.id.as_str());

        assert_contains(&home.cli(&["engine", id]).succeeded().stdout, "Podman ");
        assert_contains(
            &home.cli(&["storage"]).succeeded().stdout,
            "Default image: pidesk-sandbox:",
        );
        assert_eq!(volumes_of(id, |it| PODMAN.ask(it)).len(), volumes);
        home.cli(&["delete", id]).succeeded();
        assert_eq!(volumes_of(id, |it| PODMAN.ask(it)), [""; 0]);
    }
}
