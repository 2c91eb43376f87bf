//! The command that Prepare proposes.

use std::path::Path;

use pidesk_protocol::sandbox::PreparePlan;

use crate::error::Result;
use crate::selection::Selection;

const MAKE_VENV: &str = r#"python3 -m venv --system-site-packages "$VIRTUAL_ENV""#;
const GET_UV: &str = "command -v uv || pip install uv";
const GET_NPM: &str = "command -v npm || { apt-get update && \
                       apt-get install --yes --no-install-recommends nodejs npm; }";
const GET_PNPM: &str = "command -v pnpm || npm install --global pnpm@10";
const GET_CARGO: &str = "command -v cargo || { apt-get update && \
                         apt-get install --yes --no-install-recommends cargo-web gcc libc6-dev; }";
const REQUIREMENTS: [&str; 3] =
    ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];

struct Manager {
    lockfile: &'static str,
    manifest: &'static str,
    set_up: &'static [&'static str],
    install: &'static str,
    install_unlocked: &'static str,
}

const UV: Manager = Manager {
    lockfile: "uv.lock",
    manifest: "pyproject.toml",
    set_up: &[MAKE_VENV, GET_UV],
    install: "uv sync --frozen --inexact",
    install_unlocked: "uv sync --inexact",
};
const PNPM: Manager = Manager {
    lockfile: "pnpm-lock.yaml",
    manifest: "package.json",
    set_up: &[GET_NPM, GET_PNPM],
    install: "pnpm install --frozen-lockfile --shamefully-hoist",
    install_unlocked: "pnpm install --shamefully-hoist",
};
const NPM: Manager = Manager {
    lockfile: "package-lock.json",
    manifest: "package.json",
    set_up: &[GET_NPM],
    install: "npm ci",
    install_unlocked: "npm install",
};
const SHRINKWRAP: Manager = Manager { lockfile: "npm-shrinkwrap.json", ..NPM };
const CARGO: Manager = Manager {
    lockfile: "Cargo.lock",
    manifest: "Cargo.toml",
    set_up: &[GET_CARGO],
    install: "cargo fetch --locked",
    install_unlocked: "cargo fetch",
};

/// Files that decide what is installed, and the lines that install it.
type Step = (Vec<&'static str>, String);

/// Proposes a command from the lockfiles at the project's root. It walks the project.
pub fn plan_prepare(project: &Path) -> Result<PreparePlan> {
    let selection = Selection::of(project)?;
    let locked = |manager: &Manager| {
        let step = || manager.step(manager.lockfile, manager.install);
        selection.has_file(manager.lockfile).then(step)
    };
    // Prepare does not get an ignored lockfile, but its name still tells the project's tool.
    let unlocked = |manager @ Manager { lockfile, manifest, install_unlocked, .. }: &Manager| {
        (project.join(lockfile).is_file() && selection.has_file(manifest)).then(|| {
            let why =
                format!("# {lockfile} is ignored, so versions are chosen anew from {manifest}");
            manager.step(manifest, &format!("{why}\n{install_unlocked}"))
        })
    };
    let pip = || {
        let files: Vec<_> = REQUIREMENTS.into_iter().filter(|it| selection.has_file(it)).collect();
        let lines = format!("{MAKE_VENV}\npip install -r {}", files.join(" -r "));
        (!files.is_empty()).then_some((files, lines))
    };
    let node = [PNPM, SHRINKWRAP, NPM];
    let steps = [
        locked(&UV).or_else(pip).or_else(|| unlocked(&UV)),
        node.iter().find_map(locked).or_else(|| node.iter().find_map(unlocked)),
        locked(&CARGO).or_else(|| unlocked(&CARGO)),
    ];
    let (files, lines): (Vec<_>, Vec<_>) = steps.into_iter().flatten().unzip();
    let lockfiles = files.into_iter().flatten().map(str::to_owned).collect();
    Ok(PreparePlan { lockfiles, command: lines.join("\n") })
}

impl Manager {
    fn step(&self, file: &'static str, install: &str) -> Step {
        (vec![file], [self.set_up, &[install]].concat().join("\n"))
    }
}
