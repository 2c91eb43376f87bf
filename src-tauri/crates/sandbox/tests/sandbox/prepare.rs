use pidesk_protocol::sandbox::{Environment, PreparePlan, SandboxImage};
use pidesk_sandbox::{CancellationToken, Prepare, SandboxError, plan_prepare};

use crate::fixture::{Desk, ScratchImage, connect, ensure, ok, recorder, when_printed};

fn request<'a>(desk: &'a Desk, plan: &'a PreparePlan, base: &'a SandboxImage) -> Prepare<'a> {
    Prepare {
        session: "one",
        data_folder: desk.folder.path(),
        project: &desk.spec.workspace,
        plan,
        base,
    }
}

fn edited(command: &str) -> PreparePlan {
    PreparePlan { lockfiles: Vec::new(), command: command.to_owned() }
}

#[test]
fn the_plan_follows_the_lockfiles() {
    let cases: [(&[&str], &[&str], &str); 5] = [
        (&["README.md"], &[], ""),
        (
            &["requirements.txt", "requirements-dev.txt"],
            &["requirements.txt", "requirements-dev.txt"],
            "pip install -r requirements.txt -r requirements-dev.txt",
        ),
        (&["uv.lock", "requirements.txt"], &["uv.lock"], "uv sync --frozen"),
        (
            &["pnpm-lock.yaml", "package-lock.json"],
            &["pnpm-lock.yaml"],
            "pnpm install --frozen-lockfile",
        ),
        (&["Cargo.lock", "package-lock.json"], &["package-lock.json", "Cargo.lock"], "npm ci\n"),
    ];
    for (files, lockfiles, command) in cases {
        let desk = Desk::new();
        files.iter().for_each(|name| desk.write(name, ""));
        let plan = plan_prepare(&desk.spec.workspace);
        assert_eq!(plan.lockfiles, lockfiles);
        assert!(plan.command.contains(command), "{}", plan.command);
    }
}

#[tokio::test]
async fn python_dependencies_then_work_offline_and_are_cached() {
    let mut desk = Desk::new();
    let requirements = format!("# {}\nsix==1.16.0\n", desk.folder.path().display());
    desk.write("requirements.txt", &requirements);
    let (plan, base) = (plan_prepare(&desk.spec.workspace), ensure(&Environment::Default).await);
    let (engine, (log, logged)) = (connect().await, recorder());
    let prepare = request(&desk, &plan, &base);
    let image =
        ScratchImage(engine.prepare(&prepare, &*log, &CancellationToken::new()).await.unwrap());
    assert!(logged.lock().contains("Successfully installed six-1.16.0"));
    assert!(image.0.installed.contains("from requirements.txt") && desk.containers().is_empty());

    desk.write("code.py", "");
    assert_eq!(engine.find_prepared(&prepare).await.unwrap().as_ref(), Some(&image.0));
    assert_eq!(engine.find_prepared(&request(&desk, &edited("true"), &base)).await.unwrap(), None);
    desk.write("requirements.txt", "six==1.17.0\n");
    assert_eq!(engine.find_prepared(&prepare).await.unwrap(), None);

    desk.spec.image = Some(image.0.clone());
    let sandbox = desk.sandbox();
    assert_eq!(ok(&sandbox, "python -c 'import six; print(six.__version__)'").await, "1.16.0\n");
    sandbox.stop().await.unwrap();
}

#[tokio::test]
async fn node_modules_move_to_the_root_and_the_project_is_untouched() {
    let mut desk = Desk::on_busybox().await;
    desk.write("packages/own/index.js", "before\n");
    let plan = edited(
        "mkdir -p node_modules/.bin; ln -s ../packages/own node_modules/own
         printf '#!/bin/sh\\necho tool' >node_modules/.bin/tool; chmod +x node_modules/.bin/tool
         rm packages/own/index.js; if touch /mnt/project/x; then exit 1; fi",
    );
    let base = desk.spec.image.clone().unwrap();
    let prepared = connect()
        .await
        .prepare(&request(&desk, &plan, &base), &|_| {}, &CancellationToken::new())
        .await;
    let image = ScratchImage(prepared.unwrap());
    desk.spec.image = Some(image.0.clone());
    let sandbox = desk.sandbox();
    assert_eq!(
        ok(&sandbox, "ls; tool; cat /node_modules/own/index.js").await,
        "packages\ntool\nbefore\n"
    );
    sandbox.stop().await.unwrap();
}

#[tokio::test]
async fn a_failed_or_cancelled_prepare_leaves_nothing() {
    let desk = Desk::on_busybox().await;
    let (engine, base) = (connect().await, desk.spec.image.clone().unwrap());
    let cancel = CancellationToken::new();
    let trigger = cancel.clone();
    let log = when_printed("slow", move || trigger.cancel());

    let (failing, slow) =
        (edited("echo no such package; false\ntrue"), edited("echo slow; sleep 600"));
    let failure =
        engine.prepare(&request(&desk, &failing, &base), &*log, &cancel).await.unwrap_err();
    assert!(failure.to_string().contains("no such package"), "{failure}");
    let cancelled = engine.prepare(&request(&desk, &slow, &base), &*log, &cancel).await;
    assert!(matches!(cancelled, Err(SandboxError::Cancelled)));
    for plan in [failing, slow] {
        assert_eq!(engine.find_prepared(&request(&desk, &plan, &base)).await.unwrap(), None);
    }
    assert!(desk.containers().is_empty());
}
