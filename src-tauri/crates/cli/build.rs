//! Hands `occasional.ld` to the linker where it is known to take it: LLD, Rust's own on this target.

use std::env::var;

fn main() {
    println!("cargo:rerun-if-changed=occasional.ld");
    if var("TARGET").as_deref() == Ok("x86_64-unknown-linux-gnu")
        && var("PROFILE").as_deref() == Ok("release")
        && let Ok(folder) = var("CARGO_MANIFEST_DIR")
    {
        println!("cargo:rustc-link-arg-bins=-T{folder}/occasional.ld");
    }
}
