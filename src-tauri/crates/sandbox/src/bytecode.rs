//! Mounting `bytecode.py` where Python finds it however it is started.
//!
//! It is the package `sitecustomize` in each standard library of the image, which virtual
//! environments share and no variable or `-I` hides. A Python elsewhere finds it on `PYTHONPATH`.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use pidesk_environment::{TOOLS, Tool};
use pidesk_record::sandbox::SandboxImage;

use crate::binds::write_if_different;
use crate::error::Result;
use crate::spec::SandboxSpec;

/// As `bytecode.sh` sets it.
const PYTHONPATH: &str = "/opt/pidesk/site";
/// Known ahead, which saves PiDesk's own images a second start.
const DEFAULT_LIBRARY: &str = "/usr/lib/python3.11";
/// A mount under one of these would make a folder outside the image.
const NOT_THE_IMAGES: [&str; 5] = ["/workspace/", "/mnt/", "/tmp/", "/home/pidesk/", "/dev/"];

/// The package, on the host.
pub(crate) fn hook_folder(spec: &SandboxSpec) -> Result<PathBuf> {
    let package = spec.runtime_dir.join("sitecustomize");
    write_if_different(&package, "__init__.py", include_str!("bytecode.py")).map(|_| package)
}

/// Where a container is to have it.
pub(crate) fn hook_targets(spec: &SandboxSpec, image: &SandboxImage) -> Vec<String> {
    let known = fs::read_to_string(libraries_file(spec, image)).unwrap_or_default();
    let mut folders = BTreeSet::from_iter(known.lines().chain([PYTHONPATH]));
    folders.extend(image.name.starts_with("pidesk-").then_some(DEFAULT_LIBRARY));
    let python = spec.stack.toolchains.iter().find(|it| it.name == Tool::Python.name());
    let series = python.and_then(|python| python.version.rsplit_once('.'));
    let library = series.map(|(series, _)| format!("{TOOLS}/python/lib/python{series}"));
    folders.extend(library.as_deref());
    folders.into_iter().map(|folder| format!("{folder}/sitecustomize")).collect()
}

/// Takes the standard libraries in which a container found no hook. Says whether the next
/// container will have more.
pub(crate) fn learn_libraries(spec: &SandboxSpec, image: &SandboxImage, found: &[String]) -> bool {
    let in_image = |library: &&str| {
        library.starts_with('/') && !NOT_THE_IMAGES.iter().any(|it| library.starts_with(it))
    };
    let libraries = Vec::from_iter(found.iter().map(String::as_str).filter(in_image));
    let file = libraries_file(spec, image);
    // Renamed into place, as half a path would be mounted too.
    let draft = file.with_extension("draft");
    !libraries.is_empty()
        && !file.exists()
        && fs::write(&draft, libraries.join("\n")).and_then(|()| fs::rename(&draft, &file)).is_ok()
}

fn libraries_file(spec: &SandboxSpec, image: &SandboxImage) -> PathBuf {
    spec.runtime_dir.join(format!("pythons-{}", image.digest.replace(':', "-")))
}
