//! Short questions before something that deserves a second look.

use leptos::prelude::*;
use pidesk_protocol::{
    api::{Decide, PreviewRewind, RememberCommand, Rewind},
    changes::{ApplyChoice, RewindPreview},
    window::is_web_link,
};
use pidesk_record::{
    changes::{Capped, NotCovered},
    entry::{Choice, Seq},
    gate::GateCheck,
    loss::Lost,
};

use super::{Size, close_button, modal};
use crate::app::load::load_here;
use crate::app::review::{self, change_list};
use crate::app::state::use_state;
use crate::app::widgets::{
    all, bullets, button, danger, group, hint, maybe, primary, prose, span, terminal, toggle,
    warning, when,
};
use crate::app::{actions, bridge, losses, readings, sync};
use crate::text::{format, visible};

pub fn rewind(seq: Seq) -> AnyView {
    let state = use_state();
    let preview = load_here(move |session| PreviewRewind { session, seq });
    let rewind = move || {
        state.send(|session| Rewind { session, seq });
        state.close_dialog();
    };
    modal(
        Size::Small,
        "Rewind to this step?",
        [
            prose(
                "The sandbox's files and the conversation go back to how they were after this step. You can undo this.",
            ),
            preview.show(effects),
        ],
        [
            close_button("Cancel"),
            when(move || preview.value().is_some(), move || primary("Rewind", rewind)),
        ],
    )
}

pub fn effects(preview: RewindPreview) -> AnyView {
    let exceptions = |class, title: &str, files: &Capped<NotCovered>| {
        let lines = files.items.iter().map(|file| format!("{}: {}", file.path, file.reason));
        maybe((!files.is_empty()).then(|| group(class, [span("", title), bullets(lines)])))
    };
    let more = Some(preview.outside.omitted())
        .filter(|count| *count > 0)
        .map(|count| format!("and {count} more"));
    let outside = (!preview.outside.is_empty()).then(|| {
        let calls = bullets(preview.outside.items.iter().cloned().chain(more));
        group(
            "callout warn",
            [span("", "A rewind cannot take back these calls to connectors:"), calls],
        )
    });
    all([
        maybe(outside),
        maybe(preview.failed_checkpoint.map(|cause| {
            warning(format!(
                "This step's checkpoint failed, so an earlier one stands in for it: {cause}"
            ))
        })),
        hint(match preview.changed.total as usize {
            0 => "No file changes.".to_owned(),
            total => format!(
                "{} will change: A comes back, M is restored, D is removed.",
                format::count(total, "file")
            ),
        }),
        change_list(&preview.changed),
        exceptions("callout warn", "These stay as they are now:", &preview.not_covered),
        exceptions(
            "callout bad",
            "Undo cannot bring back the present content of these:",
            &preview.irreversible,
        ),
    ])
}

pub fn apply_losses(choice: ApplyChoice, lost: &Capped<Lost>) -> AnyView {
    let (state, restore) = (use_state(), losses::restoring(None));
    let restore = move || {
        restore();
        state.close_dialog();
    };
    let apply = move || {
        review::apply(state, RwSignal::new(false), choice.clone());
        state.close_dialog();
    };
    modal(
        Size::Small,
        "Apply what was lost?",
        [
            prose(
                "A step lost this content of yours in the sandbox. Your project still has it, and would lose it too:",
            ),
            losses::list(lost),
        ],
        [close_button("Cancel"), danger("Apply anyway", apply), primary("Restore first", restore)],
    )
}

pub fn run_anyway(gate: Seq, check: &GateCheck) -> AnyView {
    let (state, remembers) = (use_state(), RwSignal::new(false));
    let run = move || {
        let remembers = remembers.get_untracked();
        state.attempt(async move {
            let session = state.session()?;
            if remembers {
                bridge::call(RememberCommand { session: session.clone(), gate }).await?;
            }
            bridge::call(Decide { session, gate, choice: Choice::Run }).await
        });
        sync::jump_to_newest(state);
        state.close_dialog();
    };
    let has_project =
        state.view.read_untracked().as_ref().is_some_and(|view| view.info.project.is_some());
    let remember = (has_project && check.can_be_remembered()).then(|| {
        toggle(
            "Remember for this project: this exact command, until a script that it runs changes",
            remembers,
        )
    });
    modal(
        Size::Small,
        "Run this command anyway?",
        [
            readings::command(check),
            group("verdict", [readings::reason(check)]),
            readings::why(check),
            hint("It runs in the sandbox, and your override is written to the gate log."),
            maybe(remember),
        ],
        [close_button("Cancel"), danger("Run anyway", run)],
    )
}

pub fn link(link: String) -> AnyView {
    let state = use_state();
    let is_web = is_web_link(&link);
    let target = terminal(visible::html(&link));
    let copied = link.clone();
    let open = move || {
        let link = link.clone();
        state.attempt(async move { bridge::open_link(&link).await });
        state.close_dialog();
    };
    let advice = match is_web {
        true => "The model or a file wrote this address. The site will receive all of it.",
        false => "PiDesk opens only http and https links.",
    };
    modal(
        Size::Small,
        "Open this link?",
        [target, hint(advice)],
        [
            button("Copy", move || actions::copy(state, copied.clone())),
            close_button("Cancel"),
            maybe(is_web.then(|| primary("Open in browser", open))),
        ],
    )
}
