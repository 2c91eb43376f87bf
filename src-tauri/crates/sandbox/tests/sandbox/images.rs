use std::process::Command;

use pidesk_record::sandbox::Environment;
use pidesk_sandbox::{CancellationToken, SandboxError};

use crate::fixture::{
    BUSYBOX, Desk, ScratchImage, docker, engine, ensure, eventually, ok, output_of, recorder,
    refusal, when_printed,
};

fn dockerfile(desk: &Desk, steps: &str) -> Environment {
    desk.write("env.Dockerfile", &format!("FROM {}\n{steps}\n", *BUSYBOX));
    Environment::Dockerfile { path: desk.file("env.Dockerfile") }
}

async fn failure(environment: &Environment) -> String {
    let built = engine().ensure_image(environment).await;
    built.unwrap_err().to_string()
}

#[tokio::test]
async fn the_default_image_has_its_tools_and_the_name_that_setup_gives_it() {
    let recipe = concat!(env!("CARGO_MANIFEST_DIR"), "/recipe/Dockerfile");
    let hash = output_of(Command::new("sha256sum").arg(recipe));
    assert_eq!(ensure(&Environment::Default).await.name, format!("pidesk-sandbox:{}", &hash[..12]));
    let desk = Desk::new();
    ok(&desk.sandbox(), "type bash python3 jq git rg file unzip && git init -q && git status")
        .await;
}

#[tokio::test]
async fn a_dockerfile_is_built_once_for_each_content() {
    let mut desk = Desk::new();
    let environment = dockerfile(&desk, "COPY . /context\nUSER 77\nENTRYPOINT [\"false\"]");
    let unique = desk.folder.path().display().to_string();
    desk.write(".dockerignore", "# private\r\n*.key\r\n./cache/\r\n");
    for name in ["a.key", "cache/big", "sub/b.key"] {
        desk.write(name, &unique);
    }
    let (log, logged) = recorder();
    let engine = engine().attended(log, CancellationToken::new());
    let image = ScratchImage(engine.ensure_image(&environment).await.unwrap());
    assert!(std::mem::take(&mut *logged.lock()).contains("COPY . /context"));
    assert_eq!(engine.ensure_image(&environment).await.unwrap(), image.0);
    assert_eq!(*logged.lock(), "");

    desk.spec.image = Some(image.0.clone());
    let sandbox = desk.sandbox();
    let copied = ok(&sandbox, "cd /context; find . -type f | sort").await;
    assert_eq!(copied, "./.dockerignore\n./env.Dockerfile\n./sub/b.key\n");
    sandbox.stop().await.unwrap();

    desk.write("sub/b.key", "changed");
    assert_eq!(engine.find_image(&environment).await.unwrap(), None);
    drop(image);
    assert!(refusal(&sandbox, "true").await.contains("no longer in Docker"));
}

#[tokio::test]
async fn a_failed_build_says_why_and_a_cancelled_one_ends() {
    let desk = Desk::new();
    assert!(
        failure(&dockerfile(&desk, "RUN echo $((6 * 7))nd line; false"))
            .await
            .contains("42nd line")
    );

    let step = format!("sleep 600 {}", std::process::id());
    let environment = dockerfile(&desk, &format!("RUN echo $((6 * 7))nd; {step}"));
    let cancel = CancellationToken::new();
    let trigger = cancel.clone();
    let log = when_printed("42nd", move || trigger.cancel());
    let built = engine().attended(log, cancel).ensure_image(&environment).await;
    assert!(matches!(built, Err(SandboxError::Cancelled)));
    eventually("the build's end", || !docker(&["ps", "-a", "--no-trunc"]).contains(&step)).await;
}

#[tokio::test]
async fn an_image_without_a_shell_is_refused() {
    let mut desk = Desk::new();
    let image = ScratchImage(ensure(&dockerfile(&desk, "RUN rm /bin/sh")).await);
    desk.spec.image = Some(image.0.clone());
    assert!(refusal(&desk.sandbox(), "true").await.contains("needs sh"));
    assert!(desk.containers().is_empty());
}

#[tokio::test]
async fn names_stay_names() {
    for name in ["", "../containers/json", "two words", "image?force=1"] {
        let refusal = failure(&Environment::Image { name: name.to_owned() }).await;
        assert!(refusal.contains("not an image name"), "{refusal}");
    }
    for name in ["--pre", "six\nRUN true"] {
        let packages =
            Environment::Packages { apt: vec![], pip: vec![name.to_owned()], npm: vec![] };
        assert!(failure(&packages).await.contains("not a package name"));
    }
}

#[tokio::test]
async fn listed_packages_are_installed_and_described() {
    let (apt, pip) = (vec!["bc".to_owned()], vec![" six>=1.16,<2 ".to_owned(), String::new()]);
    let image = ensure(&Environment::Packages { apt, pip, npm: vec![] }).await;
    assert!(image.installed.ends_with("Debian packages: bc. Python packages: six>=1.16,<2."));
    let mut desk = Desk::new();
    desk.spec.image = Some(image);
    assert_eq!(ok(&desk.sandbox(), "python3 -c 'import six; print(\"6*7\")' | bc").await, "42\n");
}

#[tokio::test]
async fn the_data_preset_draws_a_chart_from_a_spreadsheet() {
    let mut desk = Desk::new();
    desk.spec.image = Some(ensure(&Environment::Data).await);
    desk.write(
        "chart.py",
        "import duckdb, pandas\n\
         pandas.DataFrame({'n': [40, 2]}).to_excel('n.xlsx')\n\
         rows = pandas.read_excel('n.xlsx')\n\
         rows.plot().figure.savefig('n.png')\n\
         print(duckdb.sql('select sum(n) from rows').fetchall()[0][0])\n",
    );
    assert!(ok(&desk.sandbox(), "python3 chart.py").await.ends_with("42\n"));
    assert!(std::fs::read(desk.file("n.png")).unwrap().starts_with(b"\x89PNG"));
}
