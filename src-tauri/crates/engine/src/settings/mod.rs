//! `settings.toml`, and the environment variables that win over it.

mod file;
mod rewrite;
mod variables;

pub(crate) use file::SettingsFile;
pub(crate) use variables::Variables;
