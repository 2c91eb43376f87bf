//! The sections that are plain lists of fields.

use leptos::prelude::*;
use pidesk_settings::FilesMode;

use super::form::Form;
use crate::app::widgets::{all, group, heading, hint};

pub fn limits(form: Form) -> AnyView {
    let budgets = [
        form.optional("Spend per session, in US dollars", "No limit", |settings| {
            &mut settings.limits.session_cost_usd
        }),
        form.optional("Asks per session", "No limit", |settings| &mut settings.limits.session_asks),
        form.required("Steps per turn", "", |settings| &mut settings.limits.max_steps),
    ];
    let timeouts = [
        form.required("Usual", "", |settings| &mut settings.limits.command_seconds),
        form.required("The most Pi may ask for", "", |settings| {
            &mut settings.limits.command_max_seconds
        }),
        form.required("Usual, in a project", "", |settings| {
            &mut settings.limits.project_command_seconds
        }),
        form.required("The most, in a project", "", |settings| {
            &mut settings.limits.project_command_max_seconds
        }),
    ];
    let lengths = [
        form.required("Prompt", "", |settings| &mut settings.limits.prompt_chars),
        form.required("Command output given to the model", "", |settings| {
            &mut settings.limits.output_chars
        }),
    ];
    all([
        heading("Budgets"),
        group("pair", budgets),
        hint("With 0 steps, a turn has no step limit. A loop is stopped either way."),
        heading("Command timeouts, in seconds"),
        group("pair", timeouts),
        heading("Lengths, in characters"),
        group("pair", lengths),
    ])
}

pub fn sandbox(form: Form) -> AnyView {
    let engine = [
        form.optional(
            "Docker address or context",
            "Found as the docker command finds it",
            |settings| &mut settings.sandbox.docker_host,
        ),
        form.select(
            "Files",
            vec![
                (FilesMode::Auto, "Shared if the engine can, else synced"),
                (FilesMode::Shared, "Always shared"),
                (FilesMode::Synced, "Always synced"),
            ],
            |settings| &mut settings.sandbox.files,
            || {},
        ),
        form.optional("Default image", "PiDesk's own", |settings| &mut settings.sandbox.image),
        form.optional("Network for builds and Prepare", "Docker's default", |settings| {
            &mut settings.sandbox.build_network
        }),
    ];
    let resources = [
        form.required("Memory, in MB", "", |settings| &mut settings.sandbox.memory_mb),
        form.required("CPUs", "", |settings| &mut settings.sandbox.cpus),
        form.required("Processes", "", |settings| &mut settings.sandbox.pids),
        form.required("Workspace size, in MB", "", |settings| {
            &mut settings.sandbox.workspace_limit_mb
        }),
        form.required("Stop when idle for, in seconds", "", |settings| {
            &mut settings.sandbox.idle_seconds
        }),
    ];
    all([
        heading("Engine"),
        group("pair", engine),
        hint("Naming an engine on another computer here is your agreement that files go there."),
        heading("Each sandbox"),
        group("pair", resources),
    ])
}

pub fn workspace(form: Form) -> AnyView {
    let sizes = [
        form.required("Working directory", "", |settings| {
            &mut settings.workspace.working_directory
        }),
        form.required("Largest import, in MB", "", |settings| {
            &mut settings.workspace.import_limit_mb
        }),
        form.optional("AWS profile for S3", "default", |settings| {
            &mut settings.workspace.aws_profile
        }),
        form.megabytes("Checkpoint budget, in MB", |settings| &mut settings.history.budget_bytes),
        form.megabytes("Largest checkpointed file, in MB", |settings| {
            &mut settings.history.max_file_bytes
        }),
    ];
    all([
        form.switch("Give Pi the project's AGENTS.md or CLAUDE.md", |settings| {
            &mut settings.workspace.context_files
        }),
        form.switch("Refuse to write a file that changed since Pi read it", |settings| {
            &mut settings.workspace.stale_write_protection
        }),
        group("pair", sizes),
        form.optional("Add to the prompt about files", "Nothing", |settings| {
            &mut settings.workspace.mount_prompt_append
        }),
        form.optional("Replace the prompt about files", "Keep PiDesk's", |settings| {
            &mut settings.workspace.mount_prompt_replace
        }),
        hint("Rarer settings, such as model prices, are in settings.toml."),
    ])
}
