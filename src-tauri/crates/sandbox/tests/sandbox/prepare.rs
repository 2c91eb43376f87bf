use pidesk_protocol::sandbox::PreparePlan;
use pidesk_record::sandbox::{Environment, SandboxImage};
use pidesk_sandbox::{CancellationToken, Prepare, SandboxError, plan_prepare};

use crate::fixture::{Desk, ScratchImage, engine, ensure, ok, recorder, when_printed};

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
        let plan = plan_prepare(&desk.spec.workspace).unwrap();
        assert_eq!(plan.lockfiles, lockfiles);
        assert!(plan.command.contains(command), "{}", plan.command);
    }
}

#[tokio::test]
async fn python_dependencies_then_work_offline_and_are_cached() {
    let mut desk = Desk::new();
    let requirements = format!("# {}\nsix==1.16.0\n", desk.folder.path().display());
    desk.write("requirements.txt", &requirements);
    let (plan, base) =
        (plan_prepare(&desk.spec.workspace).unwrap(), ensure(&Environment::Default).await);
    let (log, logged) = recorder();
    let engine = engine().attended(log, CancellationToken::new());
    let prepare = request(&desk, &plan, &base);
    let image = ScratchImage(engine.prepare(&prepare).await.unwrap());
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

const IS_NUMBER_HASH: &str = "sha512-41Cifkg6e8TylSpdtTpeLVMqvSBEVzTttHvERD741+pnZ8ANv0004MRL43QKPDlK9cGvNp6NZWZUBlbGXYxxng==";
const PACKAGE_JSON: &str = r#"{"dependencies": {"is-number": "7.0.0"},
    "scripts": {"test": "node -p \"require('is-number')(1)\""}}"#;

async fn prepared(desk: &mut Desk, plan: &PreparePlan, base: &SandboxImage) -> ScratchImage {
    let image = engine().prepare(&request(desk, plan, base)).await.unwrap();
    desk.spec.image = Some(image.clone());
    ScratchImage(image)
}

/// One test, so that Node.js and Rust are installed once.
#[tokio::test]
async fn projects_of_uv_npm_cargo_and_pnpm_then_work_offline() {
    let mut desk = Desk::new();
    desk.write(
        "pyproject.toml",
        "[project]\nname = 'sample'\nversion = '1'\ndependencies = ['six==1.16.0']\n",
    );
    desk.write("uv.lock", "");
    desk.write("package.json", PACKAGE_JSON);
    let packages = serde_json::json!({
        "": {"dependencies": {"is-number": "7.0.0"}},
        "node_modules/is-number": {"version": "7.0.0", "integrity": IS_NUMBER_HASH},
    });
    desk.write("package-lock.json", &format!(r#"{{"lockfileVersion":3,"packages":{packages}}}"#));
    desk.write("Cargo.toml", "[package]\nname = 'sample'\n[dependencies]\nitoa = '=1.0.11'\n");
    desk.write("Cargo.lock", "");
    desk.write(
        "src/main.rs",
        "extern crate itoa; fn main() { dbg!(itoa::Buffer::new().format(42)); }",
    );
    let mut plan = plan_prepare(&desk.spec.workspace).unwrap();
    // These two lockfiles name the registry, so they are written where they are used.
    plan.command = plan.command.replace("uv sync", "rm uv.lock; uv lock; uv sync");
    plan.command = plan.command.replace("cargo fetch", "cargo generate-lockfile; cargo fetch");
    let first = prepared(&mut desk, &plan, &ensure(&Environment::Default).await).await;
    let sandbox = desk.sandbox();
    let six = ok(&sandbox, "uv run python -c 'import six; print(six.__version__)'").await;
    assert!(six.ends_with("1.16.0\n"), "{six}");
    assert_eq!(ok(&sandbox, "npm test --silent").await, "true\n");
    assert!(ok(&sandbox, "cargo run").await.ends_with("= \"42\"\n"));
    sandbox.stop().await.unwrap();

    let mut desk = Desk::new();
    desk.write("package.json", PACKAGE_JSON);
    let lock = format!(
        "lockfileVersion: '9.0'\n\
         importers: {{.: {{dependencies: {{is-number: {{specifier: 7.0.0, version: 7.0.0}}}}}}}}\n\
         packages: {{is-number@7.0.0: {{resolution: {{integrity: {IS_NUMBER_HASH}}}}}}}\n\
         snapshots: {{is-number@7.0.0: {{}}}}\n"
    );
    desk.write("pnpm-lock.yaml", &lock);
    let plan = plan_prepare(&desk.spec.workspace).unwrap();
    let _second = prepared(&mut desk, &plan, &first.0).await;
    let sandbox = desk.sandbox();
    assert_eq!(ok(&sandbox, "ls -d /node_modules/.pnpm").await, "/node_modules/.pnpm\n");
    assert_eq!(ok(&sandbox, "pnpm --silent test").await, "true\n");
    sandbox.stop().await.unwrap();
}

#[tokio::test]
async fn node_modules_move_to_the_root_and_the_project_is_untouched() {
    let mut desk = Desk::on_busybox().await;
    desk.write("packages/own/index.js", "before\n");
    let plan = edited(
        "mkdir -p node_modules/.bin; ln -s ../packages/own node_modules/own
         printf '#!/bin/sh\\necho tool' >node_modules/.bin/tool; chmod +x node_modules/.bin/tool
         mkdir -p node_modules/.pnpm packages/own/node_modules; echo older >node_modules/.pnpm/dep
         ln -s ../../../node_modules/.pnpm/dep packages/own/node_modules/dep
         rm packages/own/index.js",
    );
    let base = desk.spec.image.clone().unwrap();
    let _image = prepared(&mut desk, &plan, &base).await;
    let sandbox = desk.sandbox();
    assert_eq!(
        ok(&sandbox, "ls; tool; cat /node_modules/own/index.js").await,
        "packages\ntool\nbefore\n"
    );
    ok(&sandbox, "mkdir -p /node_modules/.cache/babel && touch /node_modules/.vite-temp/config")
        .await;
    let nested = "link-node-modules && link-node-modules && cat packages/own/node_modules/*";
    assert_eq!(ok(&sandbox, nested).await, "older\n");
    sandbox.stop().await.unwrap();
}

#[tokio::test]
async fn a_failed_or_cancelled_prepare_leaves_nothing() {
    let desk = Desk::on_busybox().await;
    let base = desk.spec.image.clone().unwrap();
    let cancel = CancellationToken::new();
    let trigger = cancel.clone();
    let log = when_printed("slow", move || trigger.cancel());
    let (attended, engine) = (engine().attended(log, cancel), engine());

    let (failing, slow) =
        (edited("echo no such package; false\ntrue"), edited("echo slow; sleep 600"));
    let failure = attended.prepare(&request(&desk, &failing, &base)).await.unwrap_err();
    assert!(failure.to_string().contains("no such package"), "{failure}");
    let cancelled = attended.prepare(&request(&desk, &slow, &base)).await;
    assert!(matches!(cancelled, Err(SandboxError::Cancelled)));
    for plan in [failing, slow] {
        assert_eq!(engine.find_prepared(&request(&desk, &plan, &base)).await.unwrap(), None);
    }
    assert!(desk.containers().is_empty());
}
