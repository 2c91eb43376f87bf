//! With NVIDIA's driver, WebKitGTK's DMA-BUF renderer leaves the window blank or ends the program.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

const SWITCH: &str = "WEBKIT_DISABLE_DMABUF_RENDERER";
const NVIDIA_DRIVER: &str = "/proc/driver/nvidia/version";

/// The other renderer is slower, so only affected systems get it, and the person's setting stands.
/// Restarting is the way to set a variable without `unsafe`.
pub fn restart_with_safe_renderer() -> Result<()> {
    if env::var_os(SWITCH).is_some() || !Path::new(NVIDIA_DRIVER).exists() {
        return Ok(());
    }
    let error =
        Command::new(env::current_exe()?).args(env::args_os().skip(1)).env(SWITCH, "1").exec();
    Err(error).with_context(|| format!("could not restart; set {SWITCH}=1 and try again"))
}
