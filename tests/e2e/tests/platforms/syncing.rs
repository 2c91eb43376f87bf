//! What is particular to synced files.

use std::{fs, process::Command};

use pidesk_e2e::{
    Home, assert_contains, docker, engine_proxy::EngineProxy, engines::as_root, output_of,
    project::Project, text_of, wait_for,
};
use serde_json::{Value, json};

use crate::{DOCKER, in_bash, synced, ungated, volumes_of};

#[test]
fn both_containers_are_hardened_and_nothing_of_the_hosts_is_bound() {
    let home = synced();
    let id = home.new_session(&[]);
    let running = home.start_cli(&["shell", &id, "sleep 600"]);
    let label = format!("label=pidesk.session={id}");
    let containers = wait_for("both containers", || {
        Some(docker(&["ps", "--quiet", "--filter", &label])).filter(|ids| ids.lines().count() == 2)
    });

    for container in containers.lines() {
        let found: Value = serde_json::from_str(&docker(&["inspect", container])).unwrap();
        let limits = &found[0]["HostConfig"];
        assert_eq!([&limits["NetworkMode"], &limits["CapDrop"][0]], ["none", "ALL"]);
        assert_eq!((&limits["ReadonlyRootfs"], &limits["CapAdd"]), (&json!(true), &Value::Null));
        assert!(found[0]["Mounts"].as_array().unwrap().iter().all(|it| it["Type"] == "volume"));
    }
    running.kill();
    assert_eq!(volumes_of(&id, docker).len(), 3);
    home.cli(&["delete", &id]).succeeded();
    assert_eq!((volumes_of(&id, docker), home.containers(&id)), (vec![], vec![]));
}

#[test]
fn only_what_has_changed_crosses_also_for_a_new_container() {
    let (home, proxy) = EngineProxy::before(synced());
    let project = Project::open(home, &[("large", &"x".repeat(20_000_000)), ("small", "one\n")]);
    project.run("true");
    assert!(proxy.take_bytes() > 20_000_000);

    fs::write(project.home.workspace(&project.id).join("small"), "two\n").unwrap();
    assert_eq!(project.run("wc -c <large | tee size; cat small"), "20000000\ntwo\n");

    assert_eq!(project.read("size"), "20000000\n");
    assert!(proxy.take_bytes() < 500_000);
}

#[test]
fn a_move_sends_no_content_and_needs_no_room() {
    let (home, proxy) =
        EngineProxy::before(ungated(synced(), "[sandbox]\nworkspace_limit_mb = 30"));
    let large = "x".repeat(20_000_000);
    let project =
        Project::open(home, &[("data/one", &large), ("data/two", &large), ("same", "abc")]);
    project.run("true");
    proxy.take_bytes();

    project.run(&in_bash("mv data moved; mv same size; printf xyz 1<>size"));

    assert!(proxy.take_bytes() < 500_000);
    assert!(project.read("moved/one") == large && project.read("moved/two") == large);
    assert_eq!((project.read("size"), project.run("ls")), ("xyz".into(), "moved\nsize\n".into()));
}

#[test]
fn what_its_owner_may_not_read_comes_back_all_the_same() {
    let project = Project::open(ungated(synced(), ""), &[("src/a", "one\n")]);

    project.run(&in_bash(
        "echo new >n; chmod 200 n; mkdir vault; mv src vault; chmod 0 vault/src vault",
    ));

    assert_eq!([project.read("n"), project.read("vault/src/a")], ["new\n", "one\n"]);
}

#[test]
fn where_both_sides_changed_a_file_the_hosts_is_kept_and_a_touch_of_its_metadata_is_no_change() {
    let project = Project::open(synced(), &[("both", "old\n"), ("scanned", "old\n")]);
    let (home, id) = (&project.home, project.id.as_str());
    let running = home.start_cli(&[
        "shell",
        id,
        "echo inside | tee -a both scanned; until test -e /tmp/go; do sleep 0.05; done",
    ]);
    let go = |container: &String| {
        let script = "grep -q inside /workspace/scanned";
        Command::new("docker")
            .args(["exec", container, "sh", "-c", script])
            .output()
            .unwrap()
            .status
            .success()
    };
    let container = wait_for("the command's write", || home.containers(id).into_iter().find(go));

    fs::write(home.workspace(id).join("both"), "outside\n").unwrap();
    let scanned = home.workspace(id).join("scanned");
    fs::set_permissions(&scanned, scanned.metadata().unwrap().permissions()).unwrap();
    docker(&["exec", &container, "touch", "/tmp/go"]);

    assert_contains(
        &running.finish().succeeded().stderr,
        r#"the version from outside was kept: "both"."#,
    );
    assert_eq!(project.run("cat both scanned"), "outside\nold\ninside\n");
}

#[test]
fn a_file_that_cannot_be_replaced_holds_up_nothing_and_comes_later() {
    let project = Project::open(synced(), &[("locked", "old\n")]);
    let chattr = |flag| {
        output_of(
            as_root("chattr").arg(flag).arg(project.home.workspace(&project.id).join("locked")),
        )
    };
    chattr("+i");

    let ran = project.home.cli(&["shell", &project.id, "echo new | tee -a first locked more"]);
    let next = project.home.cli(&["shell", &project.id, "cat locked"]);
    chattr("-i");

    assert_contains(&ran.succeeded().stderr, r#"may have open: "locked"."#);
    assert_eq!([next.succeeded().stdout, project.read("more")], ["old\nnew\n", "new\n"]);
    project.run("true");
    assert_eq!(project.read("locked"), "old\nnew\n");
}

#[test]
fn a_volume_that_was_emptied_or_removed_costs_no_file() {
    let project = Project::open(synced(), &[("a", "one\n"), ("b", "two\n")]);
    project.run("true");
    let volumes = volumes_of(&project.id, docker);
    let volume = volumes.iter().find(|name| name.ends_with("workspace")).unwrap();
    let image = docker(&["images", "--quiet", "pidesk-sandbox"]);
    let (mount, image) = (format!("{volume}:/v"), image.lines().next().unwrap());

    docker(&[
        "run",
        "--rm",
        "--network",
        "none",
        "-v",
        &mount,
        image,
        "sh",
        "-c",
        "rm /v/a; : >/v/b; : >/v/stray",
    ]);
    assert_eq!(project.run("ls; cat a b"), "a\nb\none\ntwo\n");
    docker(&["volume", "rm", volume]);
    assert_eq!(project.run("cat a b"), "one\ntwo\n");
    project.assert_changes(&[]);
}

#[test]
fn what_cannot_come_back_is_named_and_no_link_leads_out() {
    let project = Project::open(ungated(synced(), "[sandbox]\nworkspace_limit_mb = 30"), &[]);
    let outside = project.home.write("outside/file", "mine\n");
    let script = format!(
        "ln -s {} out; mkfifo pipe; echo s >suid; chmod 6755 suid; echo u >unread; chmod 0 unread; truncate -s 25M big1 big2",
        outside.parent().unwrap().display()
    );

    let results = project.turn(json!([
        ["bash", {"command": in_bash(&script)}],
        ["bash", {"command": in_bash("rm out big2; mkdir out; echo theirs >out/file; chmod 644 unread")}],
    ]));

    assert_contains(text_of(&results[0], "text"), r#"has none for them: "big1", "big2""#);
    assert_eq!(fs::read_to_string(outside).unwrap(), "mine\n");
    project.assert_changes(&["big1", "out/file", "suid", "unread"]);
    let mode = std::os::unix::fs::MetadataExt::mode(
        &project.home.workspace(&project.id).join("suid").metadata().unwrap(),
    );
    assert_eq!(mode & 0o7777, 0o755);
}

#[test]
fn an_engine_that_cannot_see_the_folders_is_synced_unless_that_is_ruled_out() {
    let home = Home::new().with_env([("DOCKER_HOST", DOCKER.address())]);
    home.write("shelf/one", "one\n");
    let id = home.new_session(&["--mount", "shelf=shelf"]);

    assert_eq!(
        home.cli(&["shell", &id, "cp /mnt/shelf/one copy; cat copy"]).succeeded().stdout,
        "one\n"
    );
    assert!(home.workspace(&id).join("copy").is_file());

    home.set_settings("[sandbox]\nfiles = 'shared'");
    home.cli(&["shell", &id, "true"]).failed_with("cannot see");
}

#[test]
fn a_limit_that_the_engine_lacks_is_named_and_left_out() {
    let (home, proxy) = EngineProxy::before(Home::new());
    proxy.replace(
        r#""CpuCfsQuota":true,"CPUShares":true"#,
        r#""CpuCfsQuota":false,"CPUShares_":11"#,
    );
    home.set_settings("[sandbox]\nmemory_mb = 100000000");
    let id = home.new_session(&[]);

    let ran = home.cli(&["shell", &id, "true"]).succeeded();

    for said in [ran.stderr, home.cli(&["doctor"]).stdout] {
        assert_contains(&said, "enforces no limit on: CPUs");
        assert_contains(&said, "not 100000000, as the engine has no more");
    }
}

#[test]
fn a_state_that_only_podman_has_does_not_stop_recovery() {
    let (home, proxy) = EngineProxy::before(Home::new());
    let id = home.new_session(&[]);
    let image = docker(&["images", "--quiet", "pidesk-sandbox"]);
    let labels =
        [format!("pidesk.session={id}"), format!("pidesk.data-folder={}", home.data().display())];
    docker(&[
        "create",
        "--label",
        &labels[0],
        "--label",
        &labels[1],
        image.lines().next().unwrap(),
        "true",
    ]);
    proxy.replace(r#""State":"created""#, r#""State":"stopped""#);

    home.cli(&["delete", &id]).succeeded();

    assert_eq!(home.containers(&id), [""; 0]);
}
