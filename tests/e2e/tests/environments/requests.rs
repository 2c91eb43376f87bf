//! What the tool `install` does to a project that has more than one plain list.

use pidesk_e2e::{Home, assert_contains, text_of};
use serde_json::json;

use pidesk_e2e::project::Project;

#[test]
fn pip_keeps_to_what_the_project_and_its_packages_need() {
    let project = Project::prepared(&[
        ("requirements.txt", "-r base.txt\n"),
        ("base.txt", "requests<2.30\n"),
        ("requirements-dev.txt", ""),
        ("requirements-test.txt", ""),
    ]);

    project.request(json!({"manager": "pip", "packages": ["types-requests"], "dev": true}), "ok");

    project.run("uv pip check && python -c 'import urllib3; assert urllib3.__version__ < \"2\"'");
    project.assert_changes(&["requirements-dev.txt"]);

    project.run("echo six==1.16.0 >>base.txt");
    let held = project.home.cli(&[
        "ask",
        "--session",
        &project.id,
        "--json",
        r#"[["install", {"manager": "pip", "packages": []}]]"#,
    ]);
    assert_contains(&held.stdout, r#""from_manifests":["six==1.16.0"]"#);
    project.home.cli(&["apply", &project.id]).succeeded();
    assert_contains(&project.install("pip", &[]), "six 1.16.0");
}

#[test]
fn a_project_that_names_itself_does_not_get_the_registrys_package() {
    let manifest = "[build-system]\nrequires = ['setuptools']\n[project]\nname = 'tomli'\nversion = '1'\n\
        [project.optional-dependencies]\nmore = ['six']\n";
    let project = Project::prepared(&[("pyproject.toml", manifest), ("src/tomli/__init__.py", "")]);
    project.run("echo \"all = ['tomli[more]']\" >>pyproject.toml");

    project.install("pip", &[]);

    assert_contains(&project.run("python -c 'import six, tomli; print(tomli)'"), "/workspace/src/");
}

#[test]
fn a_linked_list_with_hashes_stays_one_that_pip_accepts() {
    let list = "six==1.16.0 \\\n    --hash=sha256:8abb2f1d86890a2dfb989f9a77cfcfd3e47c2a354b01111771326f8aa26e0254\n";
    let files = [("requirements/base.txt", list), ("requirements/base.in", "six\n")];
    let mut project = Project::open(Home::new(), &files);
    let link = project.home.path("project/requirements.txt");
    std::os::unix::fs::symlink("requirements/base.txt", link).unwrap();
    project.open_next_session();
    project.prepare();

    project.install("pip", &["six@1.17.0", "requests"]);

    project.assert_changes(&["requirements/base.in", "requirements/base.txt"]);
    assert_eq!(project.read("requirements/base.in"), "six==1.17.0\nrequests\n");
    project.home.cli(&["apply", &project.id]).succeeded();
    project.open_next_session();
    let strictly = "pip install --require-hashes -r requirements.txt";
    let prepared = project.home.cli(&["prepare", &project.id, "--command", strictly]).succeeded();
    assert_contains(&prepared.stderr, "six-1.17.0");
}

#[test]
fn a_setup_script_is_not_edited_and_the_model_is_told_so() {
    let script = "from setuptools import setup\nsetup(name='shop', install_requires=[])\n";
    let project = Project::prepared(&[("setup.py", script)]);

    let edited =
        project.turn(json!([["bash", {"command": "sed -i 's/\\[]/[\"six\"]/' setup.py"}]]));

    assert_contains(text_of(&edited[0], "text"), "call the tool install with their names");
    assert_contains(&project.install("pip", &["idna"]), "No manifest lists this");
}

#[test]
fn uv_gets_a_new_extra_and_can_build_a_new_member() {
    let manifest =
        "[project]\nname = 'shop'\nversion = '1'\n[tool.uv.workspace]\nmembers = ['parts/*']\n";
    let member = "[project]\nname = 'part'\nversion = '1'\ndescription = 'A part'\n\
        [build-system]\nrequires = ['flit_core<4']\nbuild-backend = 'flit_core.buildapi'\n";
    let project = Project::prepared(&[("pyproject.toml", manifest)]);
    let extended = format!("{manifest}[project.optional-dependencies]\nmore = ['six']\n");
    for (path, content) in [
        ("pyproject.toml", extended.as_str()),
        ("parts/a/pyproject.toml", member),
        ("parts/a/part.py", ""),
    ] {
        project.run(&format!("mkdir -p parts/a; cat >{path} <<'END'\n{content}\nEND"));
    }

    project.install("pip", &[]);

    project.run("python -c 'import six' && uv sync --all-packages && python -c 'import part'");
}

#[test]
fn npm_serves_a_new_member_and_keeps_what_the_persons_script_made() {
    let make = "mkdir -p node_modules/client && echo >node_modules/client/index.js";
    let manifest = json!({"workspaces": ["packages/*"], "scripts": {"postinstall": make}, "devDependencies": {"ms": "2"}});
    let project = Project::prepared(&[("package.json", &manifest.to_string())]);
    project.run(r#"mkdir -p packages/c/src; echo '{"name": "c", "publishConfig": {"access": "public"}}' >packages/c/package.json"#);

    let request =
        json!({"manager": "npm", "packages": ["is-odd@3.0.1"], "folder": "packages/c/src"});
    assert_contains(&project.request(request, "ok"), "is-odd 3.0.1");

    assert_contains(&project.read("packages/c/package.json"), "is-odd");
    project.run("cd packages/c && node -e 'require(`is-odd`), require(`client`)'");
}

#[test]
fn pnpm_takes_a_new_entry_of_its_catalog() {
    let project =
        Project::prepared(&[("package.json", "{}"), ("pnpm-workspace.yaml", "packages: []\n")]);
    project.run(r#"echo 'catalog: {ms: 2.1.3}' >>pnpm-workspace.yaml; echo '{"dependencies": {"ms": "catalog:"}}' >package.json"#);

    assert_contains(&project.install("npm", &[]), "ms 2.1.3");
}

#[test]
fn an_ephemeral_session_can_use_a_crate() {
    let mut project = Project::open(Home::new(), &[]);
    project.id = project.home.new_session(&["--ephemeral"]);

    assert_contains(&project.install("cargo", &["hex@0.4.3"]), "Installed: hex 0.4.3.");

    project.run("cargo new -q --lib x && cd x && echo 'hex = \"0.4\"' >>Cargo.toml && cargo test");
}
