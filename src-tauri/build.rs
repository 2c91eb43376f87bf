//! Compiles `ui/` to WebAssembly and leaves it in `OUT_DIR`, from where `assets.rs` embeds it.
//! Plain `cargo build` and `cargo install` are therefore all it takes to get a working app.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use wasm_bindgen_cli_support::Bindgen;

const WASM_TARGET: &str = "wasm32-unknown-unknown";

/// Settings of the outer build that are meant for the host and would break or rebuild the inner one.
const HOST_ONLY_VARIABLES: [&str; 4] =
    ["CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS"];

/// The webview compiles the module at every start, so a small one opens sooner.
const SMALL_RELEASE: [(&str, &str); 5] = [
    ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "s"),
    ("CARGO_PROFILE_RELEASE_LTO", "true"),
    ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1"),
    ("CARGO_PROFILE_RELEASE_PANIC", "abort"),
    // wasm-bindgen reads sections that a full strip would remove.
    ("CARGO_PROFILE_RELEASE_STRIP", "debuginfo"),
];

fn main() -> Result<()> {
    let shared =
        ["protocol", "record", "settings"].map(|name| format!("src-tauri/crates/{name}/src"));
    for input in shared.iter().map(String::as_str).chain(["ui/src", "ui/Cargo.toml", "Cargo.lock"])
    {
        println!("cargo:rerun-if-changed={input}");
    }
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    let (main, served) = (out_dir.join("main.wasm"), out_dir.join("served"));
    if served.exists() {
        fs::remove_dir_all(&served)?;
    }
    split(&fs::read(compile_ui(&out_dir)?)?, &main, &served)?;
    Bindgen::new()
        .input_path(main)
        .out_name("ui")
        .web(true)?
        .omit_default_module_path(false)
        .demangle(false)
        .keep_lld_exports(true)
        .remove_name_section(true)
        .generate(&served)?;
    fs::write(out_dir.join("served.rs"), list_of(&served)?)?;
    tauri_build::try_build(tauri_build::Attributes::new())
}

/// Takes what `ui/` marks with `wasm_split` out into modules that are loaded when first needed.
fn split(module: &[u8], main: &Path, served: &Path) -> Result<()> {
    let mut options = wasm_split_cli_support::Options::new(module);
    (options.output_dir, options.main_out_path, options.main_module) = (served, main, "./ui.js");
    let made = wasm_split_cli_support::transform(options).map_err(|error| anyhow!("{error:?}"))?;
    made.split_modules.iter().try_for_each(|part| drop_names(part))
}

/// Nearly half of a part is the names of its functions, in a custom section.
fn drop_names(part: &Path) -> Result<()> {
    let (bytes, mut bare) = (fs::read(part)?, wasm_encoder::Module::new());
    for payload in wasmparser::Parser::new(0).parse_all(&bytes) {
        if let Some((id @ 1.., range)) = payload?.as_section() {
            bare.section(&wasm_encoder::RawSection {
                id,
                data: &bytes[range.start as usize..range.end as usize],
            });
        }
    }
    Ok(fs::write(part, bare.finish())?)
}

/// An array of each file's address and bytes, as Rust source.
fn list_of(folder: &Path) -> Result<String> {
    let mut rows = Vec::new();
    for entry in fs::read_dir(folder)? {
        let (name, path) = entry.map(|it| (it.file_name(), it.path()))?;
        rows.push(format!("(\"/{}\", include_bytes!({path:?})),", name.display()));
    }
    rows.sort();
    Ok(format!("&[{}]", rows.concat()))
}

fn compile_ui(out_dir: &Path) -> Result<PathBuf> {
    // `OUT_DIR` is `<target>/<profile>/build/<package>/out`. The outer cargo holds the lock on
    // `<target>/<profile>`, so the inner one gets a folder beside it.
    let target_dir = out_dir.ancestors().nth(4).context("OUT_DIR is too shallow")?.join("ui");
    let profile = env::var("PROFILE")?;

    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["rustc", "--package", "pidesk-ui", "--target", WASM_TARGET, "--target-dir"]);
    cargo.arg(&target_dir).env("CARGO_BUILD_BUILD_DIR", &target_dir);
    for name in HOST_ONLY_VARIABLES {
        cargo.env_remove(name);
    }
    if profile == "release" {
        cargo.arg("--release").envs(SMALL_RELEASE);
    }
    // The module is split along its relocations.
    cargo.args(["--", "-Clink-arg=--emit-relocs"]);
    let status = cargo.status().context("could not start cargo")?;
    ensure!(
        status.success(),
        "the window's contents did not compile. If the errors above say that `core` or `std` is \
         missing, run `rustup target add {WASM_TARGET}` or ./scripts/setup"
    );
    Ok(target_dir.join(WASM_TARGET).join(profile).join("pidesk_ui.wasm"))
}
