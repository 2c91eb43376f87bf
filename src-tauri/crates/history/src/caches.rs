//! Telling the caches, dependencies and build output of well-known tools from work.

use pidesk_confined::RelPath;
use pidesk_protocol::documents::{extension, is_for_analysts};

use crate::baseline::Baseline;

/// Names that nobody gives to a folder of their own.
const FOLDERS: &[&str] = &[
    PYCACHE,
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".ipynb_checkpoints",
    ".eggs",
    ".tox",
    ".nox",
    ".venv",
    ".nyc_output",
    ".parcel-cache",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".gradle",
    "CMakeFiles",
    "autom4te.cache",
];

const FILES: &[&str] = &[".coverage", ".eslintcache", "CMakeCache.txt", "cmake_install.cmake"];

/// People make an environment in the folder that they work in, so only these belong to it.
const PARTS_OF_A_VENV: &[&str] = &["pyvenv.cfg", "bin", "include", "lib", "lib64", "share"];

/// How setuptools begins the names of its folders in `build`.
const SETUPTOOLS_FOLDERS: &[&str] = &["bdist.linux-", "lib.linux-", "temp.linux-"];

/// What is in these is output, unless it is a document or data.
const OUTPUT_FOLDERS: [&str; 4] = ["_build", "dist", "_site", "htmlcov"];
/// People keep their own scripts and texts in these too, but not compiled or bundled code.
const MIXED_FOLDERS: [&str; 4] = ["build", "out", "target", "obj"];
const OUTPUT_EXTENSIONS: [&str; 16] = [
    "js", "mjs", "cjs", "css", "html", "map", "d", "a", "so", "dll", "exe", "jar", "wasm", "whl",
    "gz", "rlib",
];
const ALWAYS_MADE_EXTENSIONS: [&str; 8] =
    ["tmp", "o", "pyc", "pyo", "class", "swp", "lock", "tsbuildinfo"];
const ALWAYS_MADE_ENDINGS: [&str; 7] =
    ["-lock.json", "-lock.yaml", "go.sum", ".min.js", ".min.css", ".DS_Store", "Thumbs.db"];

const NODE_MODULES: &str = "node_modules";
const PYCACHE: &str = "__pycache__";

/// Whether all that is in `folder` is a tool's. `exists` answers for any path of the same tree.
pub(crate) fn is_cache_folder(
    folder: &RelPath,
    baseline: &Baseline,
    exists: impl Fn(&RelPath) -> bool,
) -> bool {
    let has = |name: &str| exists(&folder.join(name.as_ref()));
    let is_recognised = match &*folder.name().to_string_lossy() {
        // Where a project keeps one, as vendored code or as a fixture, a new one may be work too.
        NODE_MODULES => !baseline.keeps_node_modules(),
        "target" if exists(&folder.parent().join("Cargo.toml".as_ref())) => true,
        "venv" if has("pyvenv.cfg") => true,
        name => {
            FOLDERS.contains(&name)
                || name.ends_with(".egg-info")
                || SETUPTOOLS_FOLDERS.iter().any(|start| name.starts_with(start))
                || has("CACHEDIR.TAG")
                || (has("CMakeCache.txt") && !has("CMakeLists.txt"))
                || (has("meson-private") && !has("meson.build"))
                || is_part_of_a_venv(folder, baseline, &exists)
        }
    };
    is_recognised && !baseline.holds_a_file_in(folder)
}

/// The same for a file that the baseline does not hold, whatever folder it is in.
pub(crate) fn is_cache_file(
    path: &RelPath,
    baseline: &Baseline,
    exists: impl Fn(&RelPath) -> bool,
) -> bool {
    let name = path.name();
    let name = name.to_string_lossy();
    FILES.contains(&&*name)
        || name.ends_with(".tsbuildinfo")
        // Each process of a parallel run writes `.coverage.HOST.PID.RANDOM`.
        || name.strip_prefix(".coverage.").is_some_and(|rest| rest.split('.').count() >= 3)
        || is_part_of_a_venv(path, baseline, exists)
}

/// Whether a tool makes this file of the person's again, so that nobody would miss it.
pub(crate) fn is_made_again(path: &RelPath, baseline: &Baseline) -> bool {
    let name = path.name();
    let (name, ending) = (name.to_string_lossy(), extension(&name.to_string_lossy()));
    let holds_output = |folder: RelPath| {
        let has =
            |folder: &RelPath, name: &str| baseline.get(&folder.join(name.as_ref())).is_some();
        let folder_name = folder.name().to_string_lossy().into_owned();
        match &*folder_name {
            NODE_MODULES => true,
            "target" if ["Cargo.toml", "pom.xml"].iter().any(|it| has(&folder.parent(), it)) => {
                true
            }
            "lib" => *folder.parent().name() == *"build" && ending == "py",
            it if OUTPUT_FOLDERS.contains(&it) => !is_for_analysts(&name),
            it if MIXED_FOLDERS.contains(&it) => OUTPUT_EXTENSIONS.contains(&&*ending),
            it => {
                FOLDERS.contains(&it)
                    || it.ends_with(".egg-info")
                    || it.contains("env") && has(&folder, "pyvenv.cfg")
            }
        }
    };
    !baseline.is_attached(path)
        && (FILES.contains(&&*name)
            || ALWAYS_MADE_EXTENSIONS.contains(&&*ending)
            || ALWAYS_MADE_ENDINGS.iter().any(|it| name.ends_with(it))
            || path.ancestors().any(holds_output))
}

/// Whether a file that is new in the project only shows that the person ran Python there.
pub(crate) fn is_bytecode(path: &RelPath, baseline: &Baseline) -> bool {
    let folder = path.parent();
    *folder.name() == *PYCACHE && !baseline.holds_a_file_in(&folder)
}

/// The sandbox mounts dependencies on folders of these names, which are empty on the host.
pub(crate) fn may_be_a_mount_point(folder: &RelPath) -> bool {
    [NODE_MODULES, ".venv"].iter().any(|name| *folder.name() == **name)
}

fn is_part_of_a_venv(
    path: &RelPath,
    baseline: &Baseline,
    exists: impl Fn(&RelPath) -> bool,
) -> bool {
    PARTS_OF_A_VENV.iter().any(|name| *path.name() == **name) && {
        let folder = path.parent();
        !folder.is_root()
            && exists(&folder.join("pyvenv.cfg".as_ref()))
            && !baseline.holds_a_file_in(&folder)
    }
}
