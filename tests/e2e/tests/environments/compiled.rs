//! Rust, Go and C.

use pidesk_e2e::{Home, assert_contains};
use pidesk_scripted::ScriptedRegistry;
use serde_json::json;

use pidesk_e2e::project::Project;

use crate::registries::{ON_LOOPBACK, publish_go_module};

#[test]
fn a_crate_without_a_lockfile_is_tested_and_gets_another_crate() {
    let manifest = "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\nrust-version = '1.70'\n[dependencies]\nitoa = '1'\n";
    let source = "#[test] fn one() { assert_eq!(itoa::Buffer::new().format(1), \"1\") }\n";
    let project = Project::prepared(&[("Cargo.toml", manifest), ("src/lib.rs", source)]);
    assert_contains(&project.run("cargo test"), "1 passed");
    project.assert_changes(&[]);

    assert_contains(&project.install("cargo", &["hex@0.4"]), "hex 0.4.");

    assert_contains(
        &project.run("echo 'pub use hex;' >>src/lib.rs; cargo test --locked"),
        "1 passed",
    );
    project.assert_changes(&["Cargo.lock", "Cargo.toml", "src/lib.rs"]);
}

#[test]
fn go_modules_come_through_the_proxy_alone() {
    let proxy = ScriptedRegistry::start();
    for name in ["first", "second"] {
        publish_go_module(&proxy, name);
    }
    let home = Home::new()
        .with_env(ON_LOOPBACK)
        .with_env([("GOPROXY", proxy.url() + ",direct"), ("GOSUMDB", "off".into())]);
    let test = "package shop\nimport (\"testing\"; \"example.test/first\")\nfunc TestName(t *testing.T) { t.Log(first.Name) }\n";
    let module = "module shop\n\ngo 1.21\n\nrequire example.test/first v1.0.0\n";
    let project = Project::open(home, &[("go.mod", module), ("shop_test.go", test)]);
    project.prepare();
    assert_contains(&project.run("go test -v ./..."), "PASS: TestName");

    project.install("go", &["example.test/second@v1.0.0"]);

    assert_contains(
        &project.run("sed -i s/first/second/g shop_test.go; go test -v ./..."),
        ": second",
    );
    project.assert_changes(&["go.mod", "go.sum", "shop_test.go"]);
    let absent =
        project.request(json!({"manager": "go", "packages": ["example.test/absent"]}), "error");
    assert_contains(&absent, "404");
}

#[test]
fn several_ecosystems_share_a_repository() {
    let project = Project::prepared(&[
        ("Makefile", "test: check\n\t./check\n\tcd api && pytest -q\n\tcd web && npm test\n"),
        ("check.c", "#include <stdio.h>\nint main(void) { puts(\"from C\"); }\n"),
        ("api/requirements.txt", "six\n"),
        ("api/test_api.py", "def test_six():\n    import six\n"),
        (
            "web/package.json",
            r#"{"scripts": {"test": "semver 1.2.3"}, "dependencies": {"semver": "7"}}"#,
        ),
    ]);

    let printed = project.run("cmake --version && make test");

    for part in ["from C", "1 passed", "\n1.2.3"] {
        assert_contains(&printed, part);
    }
}

#[test]
fn the_default_image_has_what_scripts_take_for_granted() {
    let missing = "for tool in make less patch diff ps sqlite3 zip xz; do command -v $tool >/dev/null || echo $tool; done";
    assert_eq!(Project::open(Home::new(), &[]).run(missing), "");
}
