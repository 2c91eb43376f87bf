use std::process::{Command, Stdio};
use std::sync::Arc;

use pidesk_protocol::sandbox::SandboxState;
use pidesk_record::sandbox::CommandEnd;
use pidesk_sandbox::{RunControl, Sandbox, Sandboxes};
use tokio::sync::Notify;

use crate::fixture::{
    BUSYBOX, Desk, PATIENCE, docker, eventually, ok, refusal, run, run_with, spec_in, when_printed,
};

async fn reaches(sandbox: &Sandbox, state: SandboxState) {
    eventually("a change of state", || *sandbox.state().borrow() == state).await;
}

/// Runs a long command, and `interrupt` once it has begun.
pub async fn interrupted(sandbox: &Sandbox, interrupt: impl AsyncFnOnce()) -> CommandEnd {
    let begun = Arc::new(Notify::new());
    let notify = begun.clone();
    let live = Some(when_printed("begun", move || notify.notify_one()));
    let control = RunControl { live, ..RunControl::new(PATIENCE) };
    let command = run_with(sandbox, "echo once >>runs; echo begun; sleep 600", control);
    let (output, ()) = tokio::join!(command, async {
        begun.notified().await;
        interrupt().await;
    });
    assert_eq!(output.text, "begun\n");
    output.end
}

#[tokio::test]
async fn it_starts_on_need_and_stops_when_idle_but_not_under_a_command() {
    let mut desk = Desk::new();
    desk.spec.settings.idle_seconds = 1;
    let sandbox = desk.sandbox();
    assert!(desk.containers().is_empty() && sandbox.image().is_none());
    ok(&sandbox, "sleep 2.5; echo kept >file").await;
    assert!(sandbox.image().unwrap().digest.starts_with("sha256:"));
    reaches(&sandbox, SandboxState::Stopped).await;
    assert!(desk.containers().is_empty());
    assert_eq!(ok(&sandbox, "cat file").await, "kept\n");
}

#[tokio::test]
async fn stop_ends_a_command_and_dropping_ends_the_container() {
    let desk = Desk::new();
    let sandbox = desk.sandbox();
    sandbox.start().await.unwrap();
    assert_eq!(
        interrupted(&sandbox, async || sandbox.stop().await.unwrap()).await,
        CommandEnd::Stopped
    );
    assert_eq!((desk.containers(), *sandbox.state().borrow()), (vec![], SandboxState::Stopped));

    ok(&sandbox, "sleep 600 &").await;
    drop(sandbox);
    eventually("the container's end", || desk.containers().is_empty()).await;
}

#[tokio::test]
async fn a_lost_container_is_reported_and_replaced() {
    let desk = Desk::new();
    let sandbox = desk.sandbox();
    let remove = async || drop(docker(&["rm", "--force", &desk.containers()[0]]));
    assert_eq!(interrupted(&sandbox, remove).await, CommandEnd::ContainerLost);
    assert_eq!(ok(&sandbox, "cat runs").await, "once\n");

    remove().await;
    assert!(run(&sandbox, "true").await.restarted);
    remove().await;
    reaches(&sandbox, SandboxState::Stopped).await;
}

#[tokio::test]
async fn a_missing_workspace_is_named() {
    let desk = Desk::new();
    std::fs::remove_dir(&desk.spec.workspace).unwrap();
    assert!(refusal(&desk.sandbox(), "true").await.contains("workspace is missing"));
    assert!(!desk.spec.workspace.exists());
}

/// The owner is this test itself, run again in a process of its own.
#[tokio::test]
async fn the_container_dies_with_its_owner() {
    if let Some(folder) = std::env::var_os("PIDESK_TEST_OWNER_OF") {
        let sandbox = Sandbox::new(spec_in(folder.as_ref()));
        run(&sandbox, "setsid sleep 600 & touch begun; while :; do echo busy; sleep 0.01; done")
            .await;
        return;
    }
    let desk = Desk::new();
    let mut owner = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "lifecycle::the_container_dies_with_its_owner"])
        .env("PIDESK_TEST_OWNER_OF", desk.folder.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the command's start", || desk.file("begun").exists()).await;
    assert_eq!(desk.containers().len(), 1);
    owner.kill().unwrap();
    owner.wait().unwrap();
    eventually("the container's end", || desk.containers().is_empty()).await;
}

#[tokio::test]
async fn reconcile_removes_only_this_folders_unowned_containers() {
    let (desk, other_folder) = (Desk::new(), Desk::new());
    let (owned, elsewhere) = (desk.sandbox(), other_folder.sandbox());
    ok(&owned, "true").await;
    ok(&elsewhere, "true").await;
    let label =
        format!("pidesk.data-folder={}", desk.folder.path().canonicalize().unwrap().display());
    docker(&["create", "--label", &label, "--label", "pidesk.session=left", &BUSYBOX, "true"]);

    let engine = Sandboxes::new(desk.spec.settings.clone(), desk.folder.path());
    assert_eq!(engine.reconcile(|session| session == "one").await.unwrap(), 1);
    assert!(!run(&owned, "true").await.restarted);
    assert_eq!(engine.remove_containers("one").await.unwrap(), 1);
    assert_eq!((desk.containers().len(), other_folder.containers().len()), (0, 1));
}
