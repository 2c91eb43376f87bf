//! What meets the network, and what is kept from it.

use pidesk_e2e::{Home, assert_contains};
use pidesk_scripted::ScriptedRegistry;
use serde_json::json;

use pidesk_e2e::project::Project;

use crate::registries::{ON_LOOPBACK, publish_npm_package};

/// A person whose `.npmrc` names the registry, and has these lines too.
fn home_using(registry: &ScriptedRegistry, lines: &str) -> Home {
    let home = Home::new().with_env(ON_LOOPBACK);
    let settings = home.write("npmrc", format!("registry={}/\n{lines}\n", registry.url()));
    home.with_env([("NPM_CONFIG_USERCONFIG", settings.display().to_string())])
}

#[test]
fn a_requested_packages_script_runs_without_network_and_the_agents_never_runs() {
    let registry = ScriptedRegistry::start();
    let call = |path: &str| format!("curl -s {}/{path}; ls /sys/class/net >ran", registry.url());
    publish_npm_package(&registry, "caller", &call("from-package"));
    let project = Project::open(home_using(&registry, ""), &[("package.json", "{}")]);
    project.prepare();
    let scripts =
        json!({"scripts": {"preinstall": call("from-agent"), "prepare": call("from-agent")}});
    project.run(&format!(
        "echo '{scripts}' >package.json; echo 'registry={}/of-agent/' >.npmrc",
        registry.url()
    ));

    project.install("npm", &["caller"]);

    assert_eq!(project.run("cat node_modules/caller/ran; test ! -e ran"), "lo\n");
    let paths: Vec<_> = registry.requests().into_iter().map(|it| it.path).collect();
    assert!(!paths.is_empty() && paths.iter().all(|path| path.starts_with("/caller")), "{paths:?}");
    assert_contains(&project.read("package.json"), "from-agent");
}

#[test]
fn an_address_a_path_or_an_option_is_refused_as_data() {
    let registry = ScriptedRegistry::start();
    let project = Project::open(home_using(&registry, ""), &[("package.json", "{}")]);
    let address = format!("{}/a.tgz", registry.url());

    for manager in ["pip", "npm", "cargo", "go", "system"] {
        for package in
            [&address, &format!("a@{address}"), &format!("git+{address}"), "../a", "--help", "a;id"]
        {
            assert_contains(
                &project.request(json!({"manager": manager, "packages": [package]}), "error"),
                "is refused",
            );
        }
    }
    project.run(&format!("echo '{}' >package.json", json!({"dependencies": {"a": address}})));
    assert_contains(
        &project.request(json!({"manager": "npm", "packages": ["b"]}), "error"),
        "Only names and versions",
    );

    assert!(registry.requests().is_empty());
}

#[test]
fn a_login_reaches_the_registry_and_no_script_or_layer() {
    const SEARCH: &str = "(env; cat /proc/[0-9]*/environ; grep -rIs '' /workspace/.??* /workspace/*.json /home /root /tmp) \
        2>/dev/null | grep -ao 'hush-[0-9]' | sort -u";
    let registry = ScriptedRegistry::requiring(Some("Bearer hush-1"));
    publish_npm_package(&registry, "private", &format!("{SEARCH} >found"));
    publish_npm_package(&registry, "later", "true");
    let token = |number| {
        format!("{}/:_authToken=hush-{number}", registry.url().trim_start_matches("http:"))
    };
    let project = Project::open(
        home_using(&registry, &token(1)),
        &[
            ("package.json", r#"{"description": "hush-0", "dependencies": {"private": "1"}}"#),
            (".npmrc", "//example.test/:_authToken=hush-2\n"),
            (".env", "KEY=hush-3\n"),
        ],
    );

    project.prepare();
    project.install("npm", &["later"]);

    assert_eq!(project.run("cat node_modules/private/found"), "hush-0\n");
    assert!(!project.run(SEARCH).contains("hush-1"));
    project.home.assert_in_no_file("hush-1");
}
