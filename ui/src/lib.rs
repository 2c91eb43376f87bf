//! The contents of the window. `app` holds the components and builds only for WebAssembly; the
//! other modules are plain logic, tested on the host.

#[cfg(target_arch = "wasm32")]
mod app;
pub mod review;
pub mod routine;
pub mod text;
pub mod timeline;
