//! Compiles `ui/` to WebAssembly and leaves it in `OUT_DIR`, from where `assets.rs` embeds it.
//! Plain `cargo build` and `cargo install` are therefore all it takes to get a working app.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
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
    let module = compile_ui(&out_dir)?;
    Bindgen::new()
        .input_path(module)
        .out_name("ui")
        .web(true)?
        .omit_default_module_path(false)
        .demangle(false)
        .remove_name_section(true)
        .generate(&out_dir)?;
    tauri_build::try_build(tauri_build::Attributes::new())
}

fn compile_ui(out_dir: &Path) -> Result<PathBuf> {
    // `OUT_DIR` is `<target>/<profile>/build/<package>/out`. The outer cargo holds the lock on
    // `<target>/<profile>`, so the inner one gets a folder beside it.
    let target_dir = out_dir.ancestors().nth(4).context("OUT_DIR is too shallow")?.join("ui");
    let profile = env::var("PROFILE")?;

    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["build", "--package", "pidesk-ui", "--target", WASM_TARGET, "--target-dir"]);
    cargo.arg(&target_dir).env("CARGO_BUILD_BUILD_DIR", &target_dir);
    for name in HOST_ONLY_VARIABLES {
        cargo.env_remove(name);
    }
    if profile == "release" {
        cargo.arg("--release").envs(SMALL_RELEASE);
    }
    let status = cargo.status().context("could not start cargo")?;
    ensure!(
        status.success(),
        "the window's contents did not compile. If the errors above say that `core` or `std` is \
         missing, run `rustup target add {WASM_TARGET}` or ./scripts/setup"
    );
    Ok(target_dir.join(WASM_TARGET).join(profile).join("pidesk_ui.wasm"))
}
