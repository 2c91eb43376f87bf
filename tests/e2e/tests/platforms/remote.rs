//! An engine on another computer, which sees none of this one's folders.

use std::process::Command;

use pidesk_e2e::{Home, assert_contains, docker, engines::SshServer, output_of, project::Project};

use crate::{DOCKER, main_job, volumes_of};

const BIG: &str = "ssh://big";

fn volumes_there(id: &str) -> usize {
    volumes_of(id, |it| DOCKER.ask(it)).len()
}

/// Has the `docker` command make a context, and makes it the current one.
fn with_context(home: Home, endpoint: &str) -> Home {
    let folder = home.path("docker").display().to_string();
    for arguments in [&["create", "work", "--docker", endpoint][..], &["use", "work"]] {
        output_of(
            Command::new("docker").env("DOCKER_CONFIG", &folder).arg("context").args(arguments),
        );
    }
    home.with_env([("DOCKER_CONFIG", folder)])
}

#[test]
fn the_main_job_runs_over_ssh() {
    let server = SshServer::before(&DOCKER);
    let home = Home::new().with_env(server.env());
    home.set_settings(&format!("[sandbox]\ndocker_host = '{BIG}'"));

    let Project { home, id, .. } = main_job(home);

    assert_eq!((volumes_there(&id), volumes_of(&id, docker).len()), (3, 0));
    home.set_settings("");
    home.cli(&["delete", &id]).succeeded();
    assert_eq!(volumes_there(&id), 0);
}

#[test]
fn an_inherited_engine_gets_no_file_until_the_person_names_it() {
    let server = SshServer::before(&DOCKER);
    let inherited = [
        Home::new().with_env([("DOCKER_HOST", BIG)]),
        with_context(Home::new(), &format!("host={BIG}")),
    ];
    for (home, name) in inherited.into_iter().zip([BIG, "work"]) {
        let Project { home, id, .. } =
            Project::open(home.with_env(server.env()), &[("a", "one\n")]);

        home.cli(&["shell", &id, "cat a"])
            .failed_with("another computer, big, and you have not agreed");
        home.cli(&["environment", &id, "--pip", "six"]).failed_with("you have not agreed");
        home.cli(&["doctor"]).failed_with("you have not agreed");
        assert_eq!(volumes_there(&id), 0);

        assert_eq!(
            home.cli(&["shell", &id, "--engine", name, "cat a"]).succeeded().stdout,
            "one\n"
        );
        assert_eq!(volumes_there(&id), 3);
    }
}

#[test]
fn a_host_key_that_is_unknown_or_has_changed_is_refused() {
    let server = SshServer::before(&DOCKER);
    let home = Home::new().with_env(server.env());
    for (known, said) in [(None, "check its host key"), (Some("impostor"), "host key has changed")]
    {
        server.know_key(known);
        home.cli(&["new", "--engine", BIG]).failed_with(said);
    }
    assert_eq!(home.cli(&["sessions"]).succeeded().stdout, "");
}

#[test]
fn a_session_moves_there_and_back_with_its_files() {
    let server = SshServer::before(&DOCKER);
    let project = Project::open(Home::new().with_env(server.env()), &[("log", "")]);
    let (home, id) = (&project.home, project.id.as_str());
    project.run("echo here >>log");

    assert_contains(&home.cli(&["engine", id, BIG]).succeeded().stdout, "at ssh://big");
    project.run("echo there >>log");
    assert_eq!(volumes_there(id), 3);
    home.cli(&["engine", id, "tcp://127.0.0.1:1"]).failed_with("not running");
    home.cli(&["engine", id, "--reset"]).succeeded();

    assert_eq!((project.run("cat log"), volumes_there(id)), ("here\nthere\n".into(), 0));
}

#[test]
fn a_mounted_folder_is_copied_under_the_import_limit_with_its_size_said() {
    let server = SshServer::before(&DOCKER);
    let home = Home::new().with_env(server.env());
    home.write("shelf/data", vec![b'x'; 3 << 20]);
    home.set_settings("[workspace]\nimport_limit_mb = 2");
    let new = || home.cli(&["new", "--engine", BIG, "--mount", "shelf=shelf"]);
    new().failed_with("/mnt/shelf (3.0MB) would have to be copied to big, and the most is 2.0MB");
    home.set_settings("");
    let made = new().succeeded();
    assert_contains(&made.stderr, "/mnt/shelf (3.0MB) will be copied to big");
    let count = || home.cli(&["shell", made.stdout.trim(), "wc -c </mnt/shelf/data"]);

    home.set_settings("[workspace]\nimport_limit_mb = 2");
    count().failed_with("/mnt/shelf holds 3.0MB, and would have to be copied to big");
    home.set_settings("");
    let ran = count().succeeded();

    assert_eq!(ran.stdout, "3145728\n");
    assert_contains(&ran.stderr, "Copying 3.0MB of /mnt/shelf to big");
    assert!(!count().succeeded().stderr.contains("Copying"));
}

#[test]
fn tls_is_checked_and_works_from_variables_and_from_a_context() {
    let (address, folder) = (DOCKER.tls_address(), DOCKER.folder.display().to_string());
    let variables = [
        ("DOCKER_HOST", address.as_str()),
        ("DOCKER_TLS_VERIFY", "1"),
        ("DOCKER_CERT_PATH", &folder),
    ];
    main_job(Home::new().with_env(variables));

    let run = |more: String| {
        let home = with_context(
            Home::new(),
            &format!("host={address},cert={folder}/cert.pem,key={folder}/key.pem,{more}"),
        );
        home.cli(&["shell", &home.new_session(&[]), "echo over TLS"])
    };
    assert_eq!(run(format!("ca={folder}/ca.pem")).succeeded().stdout, "over TLS\n");
    run(format!("ca={folder}/stranger.pem")).failed_with("TLS failed: invalid peer certificate");
    run("skip-tls-verify=true".into()).failed_with("skip-tls-verify");
}

#[test]
fn another_computer_with_the_same_data_path_keeps_what_is_its_own() {
    let server = SshServer::before(&DOCKER);
    let home = Home::new().with_env(server.env());
    let id = home.new_session(&["--engine", BIG]);
    home.cli(&["shell", &id, "true"]).succeeded();
    let listed = || home.cli(&["storage", "--engine", BIG]).succeeded().stdout;
    assert_contains(&listed(), &id);

    std::fs::rename(home.data(), home.path("first-computer")).unwrap();

    assert!(!listed().contains(&id));
}
