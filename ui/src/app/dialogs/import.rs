//! Bringing folders in: a project that is copied, or data that is mounted.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{AddMount, ImportProject, IncludePaths, PlanImport},
    window::Picker,
};
use pidesk_record::workspace::{ImportPlan, LeftOut, LeftOutReason, Mount, MountSource};

use super::{Dialog, Size, close_button, modal};
use crate::app::actions;
use crate::app::bridge::{self, call};
use crate::app::load::load;
use crate::app::state::use_state;
use crate::app::widgets::{
    all, button, checkbox, code, facts, group, heading, hint, live, maybe, primary, problem, quiet,
    span, text_field, warning, when,
};
use crate::text::{format, visible};

pub fn import(folder: String) -> AnyView {
    let state = use_state();
    let folder = StoredValue::new(folder);
    let included = RwSignal::new(Vec::<String>::new());
    let plan =
        load(move || Some(PlanImport { project: folder.get_value().into(), include: Vec::new() }));
    let copy = move || {
        let (project, paths) = (folder.get_value(), included.get());
        let is_unused = state.timeline.read().rows().is_empty()
            && state
                .view
                .read()
                .as_ref()
                .is_some_and(|view| !view.info.ephemeral && view.activity.is_none());
        state.close_dialog();
        state.attempt(async move {
            if !is_unused {
                actions::new_session(state, false).await?;
            }
            let session = state.session()?;
            call(ImportProject {
                session: session.clone(),
                project: project.into(),
                include: Vec::new(),
            })
            .await?;
            if paths.is_empty() { Ok(()) } else { call(IncludePaths { session, paths }).await }
        });
    };
    let details = plan.show(move |plan| {
        let size = format!(
            "{}, {}",
            format::count(plan.files as usize, "file"),
            format::bytes(plan.bytes)
        );
        let secrets = (!plan.copied_secrets.is_empty()).then(|| {
            warning(format!(
                "These may hold secrets and will be copied: {}",
                visible::line(&plan.copied_secrets.join(", "))
            ))
        });
        let commit = plan.source_commit.clone().unwrap_or_default();
        all([
            facts([("Folder", plan.source.clone()), ("To copy", size), ("Commit", commit)]),
            maybe(secrets),
            left_out(&plan, included),
        ])
    });
    let mount_instead = quiet("Link it, read-only, instead…", move || {
        state.show(Dialog::Mount { source: folder.get_value() })
    });
    modal(
        Size::Medium,
        &format!("Open {}", format::file_name(&folder.get_value())),
        [
            details,
            hint("Pi works on a copy. Whatever it reads there is sent to your model's provider."),
        ],
        [
            group("start", [mount_instead]),
            close_button("Cancel"),
            when(move || plan.value().is_some(), move || primary("Copy and open", copy)),
        ],
    )
}

pub fn include(report: &ImportPlan) -> AnyView {
    let state = use_state();
    let included = RwSignal::new(Vec::new());
    let copy = move || {
        state.send(|session| IncludePaths { session, paths: included.get() });
        state.close_dialog();
    };
    modal(
        Size::Medium,
        "Include more of the project",
        [left_out(report, included), hint("Whatever Pi reads is sent to your model's provider.")],
        [
            close_button("Cancel"),
            when(move || !included.read().is_empty(), move || primary("Copy in", copy)),
        ],
    )
}

fn left_out(plan: &ImportPlan, included: RwSignal<Vec<String>>) -> AnyView {
    if plan.left_out.is_empty() {
        return ().into_any();
    }
    let row = |file: &LeftOut| {
        let name = code(&format!("{}{}", file.path, if file.is_folder { "/" } else { "" }));
        let note = if file.likely_secret {
            span("badge warn", "may hold secrets")
        } else {
            span("figures", file.reason.to_string())
        };
        if file.reason != LeftOutReason::Ignored {
            return group("check", [name, note]);
        }
        let path = file.path.clone();
        checkbox(all([name, note]), false.into(), move |checked| {
            included.write().retain(|other| *other != path);
            included.write().extend(checked.then(|| path.clone()));
        })
    };
    let unlisted = (plan.left_out_total as usize).saturating_sub(plan.left_out.len());
    let more = (unlisted > 0).then(|| hint(format!("and {}", format::count(unlisted, "other"))));
    all([
        heading("Left out, unless you tick it"),
        group("boxed", plan.left_out.iter().map(row).chain(more)),
    ])
}

pub fn mount(source: String) -> AnyView {
    let state = use_state();
    let (source, name) = (RwSignal::new(source), RwSignal::new(String::new()));
    let mount = Memo::new(move |_| {
        let source = source.read().trim().to_owned();
        let name = match name.read().trim() {
            "" => format::file_name(&source)
                .replace(|c: char| !c.is_ascii_alphanumeric(), "-")
                .trim_matches('-')
                .to_owned(),
            name => name.to_owned(),
        };
        source.parse::<MountSource>().and_then(|source| Mount::new(&name, source))
    });
    let browse = move || {
        state.attempt(async move {
            if let Some(folder) = bridge::pick("Link a folder", Picker::Folder).await?.pop() {
                source.try_set(folder);
            }
            Ok(())
        });
    };
    let add = move || match mount.get() {
        Ok(mount) => {
            let source = mount.source.to_string();
            let mount = format!("{}={source}", mount.name);
            state.send_from_dialog(|session| AddMount { session, mount }, Dialog::Mount { source });
        }
        Err(error) => state.complain(error.to_string()),
    };
    let place = live(move || match mount.get() {
        Ok(mount) => {
            hint(format!("It appears at {}. Adding it restarts the sandbox.", mount.path()))
        }
        Err(_) if source.read().is_empty() => hint(
            "A folder is not copied, so it can be any size. S3 uses your AWS_* variables, which never enter the sandbox.",
        ),
        Err(error) => problem(error.to_string()),
    });
    modal(
        Size::Small,
        "Link data, read-only",
        [
            group(
                "with-button",
                [
                    text_field("Folder or S3 address", "s3://bucket/prefix", source),
                    button("Choose…", browse),
                ],
            ),
            text_field("Name", "Taken from the source", name),
            place,
        ],
        [close_button("Cancel"), primary("Link", add)],
    )
}
