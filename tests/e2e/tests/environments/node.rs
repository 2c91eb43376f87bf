//! npm, pnpm and Yarn.

use pidesk_e2e::assert_contains;
use serde_json::{Value, json};

use pidesk_e2e::project::Project;

const CHECK: &str = "console.log('two days:', require('ms')('2d'), require('lib'))";

/// A workspace whose `app` needs its `lib`, a package, and a package's program.
fn workspace(top: Value, own: &str, more: &[(&str, &str)]) -> Project {
    let app = json!({
        "name": "app", "version": "1.0.0", "scripts": {"test": "semver 1.2.3 && node check.js"},
        "dependencies": {"lib": own, "ms": "2.1.3", "semver": "^7"},
    });
    let (top, app) = (format!("{top:#}\n"), format!("{app:#}\n"));
    let lib = format!("{:#}\n", json!({"name": "lib", "version": "1.0.0"}));
    let files = [
        ("package.json", top.as_str()),
        ("packages/app/package.json", &app),
        ("packages/app/check.js", CHECK),
        ("packages/lib/package.json", &lib),
        ("packages/lib/index.js", "module.exports = 'old'"),
    ];
    Project::prepared(&[&files, more].concat())
}

#[track_caller]
fn assert_works(mut project: Project, test: &str, lockfile: &str) {
    project.assert_changes(&[]);
    project.adopt(lockfile);
    assert_contains(&project.run(test), "two days: 172800000 old");

    project.request(
        json!({"manager": "npm", "packages": ["is-odd@3.0.1"], "folder": "packages/app"}),
        "ok",
    );

    project.run("sed -i s/old/new/ packages/lib/index.js; echo \";require('is-odd')\" >>packages/app/check.js");
    assert_contains(&project.run(test), "two days: 172800000 new");
    assert_contains(&project.read(lockfile), "is-odd");
    assert_contains(&project.read("packages/app/package.json"), "semver 1.2.3");
    let mut changes =
        [lockfile, "packages/app/check.js", "packages/app/package.json", "packages/lib/index.js"];
    changes.sort_unstable();
    project.assert_changes(&changes);
}

#[test]
fn npm() {
    let project = workspace(
        json!({"private": true, "workspaces": ["packages/*"]}),
        "*",
        &[(".nvmrc", "v22\n")],
    );
    assert_contains(&project.run("node --version"), "v22.");
    assert_works(project, "npm test --workspace app", "package-lock.json");
}

#[test]
fn pnpm_is_the_pinned_one_and_does_not_fetch_itself() {
    let top = json!({"private": true, "packageManager": "pnpm@9.15.0"});
    let project =
        workspace(top, "workspace:*", &[("pnpm-workspace.yaml", "packages: ['packages/*']\n")]);
    assert_eq!(project.run("pnpm --version"), "9.15.0\n");
    assert_works(project, "pnpm -r test", "pnpm-lock.yaml");
}

#[test]
fn a_script_can_call_a_pnpm_that_is_not_quite_the_pinned_one() {
    let scripts = json!({"test": "pnpm --silent inner", "inner": "pnpm --version"});
    let manifest = json!({"packageManager": "pnpm@10.14.0-0", "scripts": scripts});
    let project = Project::prepared(&[("package.json", &manifest.to_string())]);

    assert_eq!(project.run("pnpm --silent test && npm ls >/dev/null"), "10.14.0\n");
}

#[test]
fn yarn_classic() {
    let top =
        json!({"private": true, "workspaces": ["packages/*"], "packageManager": "yarn@1.22.22"});
    assert_works(workspace(top, "1.0.0", &[]), "cd packages/app && yarn test", "yarn.lock");
}

#[test]
fn yarn_with_plug_and_play() {
    let top =
        json!({"private": true, "workspaces": ["packages/*"], "packageManager": "yarn@4.5.0"});
    assert_works(workspace(top, "workspace:*", &[]), "yarn workspace app test", "yarn.lock");
}

#[test]
fn a_floor_gets_a_node_on_which_vitest_runs_and_writes_its_cache() {
    let manifest = json!({
        "type": "module", "engines": {"node": ">=20"}, "scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "^4"},
    });
    let test = "import {test, expect} from 'vitest'\ntest('sum', () => expect(1 + 1).toBe(2))\n";
    let project =
        Project::prepared(&[("package.json", &manifest.to_string()), ("sum.test.js", test)]);

    assert_contains(
        &project.run("NO_COLOR=1 npm test && touch node_modules/vitest/mine"),
        "1 passed",
    );
    project.assert_changes(&[]);
}
