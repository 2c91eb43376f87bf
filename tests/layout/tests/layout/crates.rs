//! What each crate must not know, as the table in `docs/architecture.md` has it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use toml::{Table, Value};
use walkdir::WalkDir;

const TYPES: &str = "record settings protocol";

/// Each crate, with the crates of ours that it may name. Beneath them it gets only what they may.
const MAY_USE: &[(&str, &[&str])] = &[
    ("record", &[]),
    ("http", &[]),
    ("confined", &[]),
    ("table", &[]),
    ("registries", &[]),
    ("settings", &["record"]),
    ("protocol", &["record settings"]),
    ("tool", &["record"]),
    ("store", &["record"]),
    ("conversation", &["record settings"]),
    ("agent", &["record settings conversation"]),
    ("jev", &["record settings http"]),
    ("gate", &["record settings jev store"]),
    ("model", &[TYPES, "conversation http"]),
    ("local", &[TYPES, "conversation http model"]),
    ("connector", &[TYPES, "gate http"]),
    ("document", &[TYPES, "table"]),
    ("workspace", &[TYPES, "confined document table tool"]),
    ("environment", &[TYPES, "confined"]),
    ("sandbox", &[TYPES, "confined environment gate registries workspace"]),
    ("history", &[TYPES, "confined document store workspace"]),
    ("board", &[TYPES, "document http jev store table"]),
    ("export", &[TYPES, "store table"]),
    (
        "engine",
        &[
            TYPES,
            "agent board confined connector conversation document environment export gate history jev local model registries sandbox store tool workspace",
        ],
    ),
    ("cli", &[TYPES, "engine"]),
    ("pidesk", &[TYPES, "engine"]),
    ("ui", &[TYPES]),
];

/// Libraries that stand for a kind of knowledge, with the only crates that may name them.
const ONLY_IN: &[(&str, &str)] = &[
    ("bollard", "sandbox"),
    ("rusqlite", "store history board"),
    ("reqwest", "http model jev local connector"),
    ("rmcp", "cli connector"),
    ("csv", "table"),
    ("calamine", "table"),
    ("hayro", "document"),
    ("office_oxide", "document"),
    ("keyring", "engine"),
    ("tauri", "pidesk"),
];

/// These do no I/O, so they may name no library but the ones that follow.
const PURE: &str = "record settings protocol conversation tool agent";
const PURE_LIBRARIES: &str =
    "futures-util percent-encoding regex schemars serde serde_json thiserror tokio-util";

type Dependencies = BTreeMap<String, BTreeSet<String>>;

fn has(list: &str, name: &str) -> bool {
    list.split(' ').any(|it| it == name)
}

fn breaches(crates: &Dependencies) -> Vec<String> {
    let mut found = Vec::new();
    for (name, dependencies) in crates {
        let Some((_, allowed)) = MAY_USE.iter().find(|(known, _)| known == name) else {
            found.push(format!("{name} has no place in the layout"));
            continue;
        };
        let is_allowed = |dependency: &str| match dependency.strip_prefix("pidesk-") {
            Some(ours) => allowed.iter().any(|list| has(list, ours)),
            None if has(PURE, name) => has(PURE_LIBRARIES, dependency),
            None => {
                ONLY_IN.iter().all(|(library, users)| *library != dependency || has(users, name))
            }
        };
        found.extend(
            dependencies.iter().filter(|it| !is_allowed(it)).map(|it| format!("{name} uses {it}")),
        );
    }
    found
}

/// For any system. What only tests and examples use is left out.
fn dependencies_in(folder: &Path) -> (String, BTreeSet<String>) {
    let text = fs::read_to_string(folder.join("Cargo.toml")).expect("a manifest");
    let manifest = Value::Table(text.parse().expect("TOML"));
    let targets =
        manifest.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
    let lists = targets.chain([&manifest]).filter_map(|it| it.get("dependencies")?.as_table());
    let name = manifest["package"]["name"].as_str().expect("a name");
    (name.trim_start_matches("pidesk-").into(), lists.flat_map(Table::keys).cloned().collect())
}

fn root() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

#[test]
fn every_crate_keeps_to_its_place() {
    let crates =
        fs::read_dir(root().join("src-tauri/crates")).unwrap().map(|it| it.unwrap().path());
    let all: Dependencies =
        crates.chain([root().into(), root().join("ui")]).map(|it| dependencies_in(&it)).collect();
    assert_eq!(all.len(), MAY_USE.len());
    assert_eq!(breaches(&all), [""; 0]);
}

#[test]
fn the_crates_without_io_take_none_from_the_standard_library() {
    for name in PURE.split(' ') {
        let files =
            WalkDir::new(root().join("src-tauri/crates").join(name).join("src")).into_iter();
        for path in files.map(|it| it.unwrap().into_path()).filter(|it| it.is_file()) {
            let source = fs::read_to_string(&path).unwrap();
            let mut words = source.split(|c: char| !(c.is_alphanumeric() || c == '_' || c == ':'));
            let is_io = |path: &str| {
                path.contains("::")
                    && path.split("::").any(|part| has("fs io net process env", part))
            };
            assert_eq!(words.find(|word| is_io(word)), None, "{}", path.display());
        }
    }
}

#[test]
fn a_breach_is_named() {
    for (name, dependency, breach) in [
        ("agent", "pidesk-model", "agent uses pidesk-model"),
        ("agent", "tokio", "agent uses tokio"),
        ("cli", "pidesk-store", "cli uses pidesk-store"),
        ("engine", "bollard", "engine uses bollard"),
        ("engine", "pidesk-scripted", "engine uses pidesk-scripted"),
        ("misc", "serde", "misc has no place in the layout"),
    ] {
        assert_eq!(breaches(&[(name.into(), [dependency.into()].into())].into()), [breach]);
    }
}
