//! Each part can be read in one place: no modules of a crate import each other, directly or by way
//! of others, and a type's own methods are in one file.
//!
//! A module written inside a file counts as that file, and a re-export is no import.

use std::{
    collections::{BTreeSet, VecDeque},
    fs,
    path::Path,
};

use crate::source::{Crate, Read};

/// These break the rule today. One that stops doing so must leave the list.
const NOT_HELD: &[&str] = &[
    // Its judge is an interpreter, whose shell, programs and scripts call each other recursively.
    "gate",
];

#[test]
fn no_modules_import_each_other_and_no_type_is_spread_over_files() {
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../src-tauri/crates");
    let (mut unmet, mut complaints) = (BTreeSet::from_iter(NOT_HELD.iter().copied()), Vec::new());
    for folder in fs::read_dir(crates).unwrap().map(Result::unwrap) {
        let name = folder.file_name().into_string().unwrap();
        let read = |file: &Path| fs::read_to_string(folder.path().join("src").join(file)).ok();
        let faults = faults(&read);
        if !faults.is_empty() && !unmet.remove(name.as_str()) {
            complaints.extend(faults.iter().map(|fault| format!("{name}: {fault}")));
        }
    }
    complaints.extend(unmet.iter().map(|name| format!("{name}: take it out of NOT_HELD")));
    assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
}

fn faults(read: Read) -> Vec<String> {
    let mut faults = BTreeSet::new();
    for root in ["lib.rs", "main.rs"].into_iter().filter(|root| read(root.as_ref()).is_some()) {
        let parsed = Crate::parse(root, read);
        let imports = parsed.imports();
        let circles = imports.iter().filter_map(|(from, to)| shortest_way(&imports, to, from));
        let circles: Vec<_> = circles.collect();
        // Most of the longer ones go when the shortest do.
        let shortest = circles.iter().map(Vec::len).min();
        for mut circle in circles.into_iter().filter(|circle| Some(circle.len()) == shortest) {
            let first = (0..circle.len()).min_by_key(|&at| circle[at]).unwrap_or(0);
            circle.rotate_left(first);
            faults.insert(format!("{} import each other", listed(circle)));
        }
        for (name, files) in parsed.impls().into_iter().filter(|(_, files)| files.len() > 1) {
            faults.insert(format!("{name} has impls in {}", listed(files)));
        }
    }
    faults.into_iter().collect()
}

fn shortest_way<'a>(
    imports: &BTreeSet<(&'a Path, &'a Path)>,
    start: &'a Path,
    goal: &Path,
) -> Option<Vec<&'a Path>> {
    let (mut ways, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::from([start]));
    while let Some(way) = ways.pop_front() {
        let end = *way.last()?;
        if end == goal {
            return Some(way);
        }
        let next = imports.iter().filter(|(from, to)| *from == end && seen.insert(to));
        ways.extend(next.map(|(_, to)| [&way[..], &[to]].concat()));
    }
    None
}

fn listed<'a>(files: impl IntoIterator<Item = &'a Path>) -> String {
    let shown = files.into_iter().map(|file| file.display().to_string().replace('\\', "/"));
    shown.collect::<Vec<_>>().join(", ")
}

/// A crate of `lib.rs`, `a.rs` and `b.rs`. The root declares both, and `a.rs` defines `A`.
#[track_caller]
fn check(lib: &str, a: &str, b: &str, expected: &[&str]) {
    let read = |file: &Path| match file.to_str()? {
        "lib.rs" => Some(format!("mod a; mod b; {lib}")),
        "a.rs" => Some(format!("pub struct A; {a}")),
        "b.rs" => Some(format!("pub struct B; {b}")),
        _ => None,
    };
    assert_eq!(faults(&read), expected);
}

#[test]
fn an_import_is_found_however_it_is_written() {
    let both = &["a.rs, b.rs import each other"];
    let a = "use crate::b::B;";
    check("", a, "", &[]);
    check("", a, "use crate::a::A;", both);
    check("", a, "fn f(_: super::a::A) {}", both);
    check("", a, "use crate::a::{self}; fn f() { a::A::new(); }", both);
    check("", a, "use crate::a::*; fn f(_: A) {}", both);
    check("", a, "fn f() { vec![(crate::a::A, 1)]; }", both);
    check("", a, "mod inner { use super::super::a::A; }", both);
    check("pub use self::a::A as Renamed;", a, "use crate::Renamed;", both);
    check("pub use a::*;", a, "use crate::A;", both);
}

#[test]
fn a_parent_imports_only_what_its_own_code_uses() {
    let child = "use crate::Shared;";
    check("pub use a::A; pub struct Shared;", child, "", &[]);
    check("pub use a::A; pub struct Shared(A);", child, "", &["a.rs, lib.rs import each other"]);
    check("pub use other::Shared; fn f(_: a::A) {}", child, "", &[]);
}

#[test]
fn a_longer_circle_is_found() {
    let circle = &["a.rs, b.rs, lib.rs import each other"];
    check("pub struct Top(a::A);", "use crate::b::B;", "use crate::Top;", circle);
}

#[test]
fn test_code_is_left_out() {
    let a = "use crate::b::B; impl A {}";
    check("", a, "#[cfg(test)] mod tests { use crate::a::A; }", &[]);
    check("", a, "#[cfg(all(test, unix))] impl crate::a::A {}", &[]);
    check("", a, "#[cfg(not(test))] use crate::a::A;", &["a.rs, b.rs import each other"]);
}

#[test]
fn a_type_has_its_own_methods_in_one_file() {
    let spread = &["a::A has impls in a.rs, b.rs"];
    check("pub use a::A;", "impl A {}", "use crate::A; impl A {}", spread);
    check("", "impl A {} impl A {}", "impl Clone for crate::a::A {}", &[]);
    check("", "impl A {}", "struct A; impl A {}", &[]);
}
