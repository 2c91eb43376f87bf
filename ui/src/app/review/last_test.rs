//! The last test command, and whether its result still speaks of these files.

use leptos::prelude::*;
use pidesk_protocol::{api::ReadLastTest, review::TestRun};

use crate::app::load::load_here;
use crate::app::state::use_state;
use crate::app::sync;
use crate::app::widgets::{code, group, maybe, span};
use crate::text::{ansi, format};

pub fn last_test() -> AnyView {
    let state = use_state();
    let run = load_here(move |session| {
        state.files_changed.track();
        ReadLastTest { session }
    });
    let run = run.show_once_loaded(|run| {
        run.map_or_else(|| span("hint", "No test command has been run."), describe)
    });
    group("last-test", [run])
}

fn describe(run: TestRun) -> AnyView {
    let state = use_state();
    let result = match (run.exit_code, run.is_own_status) {
        (Some(0), true) => span("status good", "Tests passed"),
        (Some(code), true) => span("status bad", format!("Tests failed, exit {code}")),
        (Some(0), false) => span("status", "Tests ran, and a later command gave exit 0"),
        (Some(code), false) => span("status bad", format!("Test command failed, exit {code}")),
        (None, _) => span("status bad", "Tests did not finish"),
    };
    let since = match run.files_changed_since as usize {
        0 => span("badge", "no file changed since"),
        count => span("badge warn", format!("{} changed since", format::count(count, "file"))),
    };
    let printed = (!run.last_line.is_empty())
        .then(|| view! { <samp inner_html=ansi::html(&run.last_line)></samp> }.into_any());
    view! {
        {result}
        <button type="button" class="quiet" title="Go to this step" on:click=move |_| sync::reveal(state, run.step)>{code(&run.command)}</button>
        {maybe(printed)}
        {since}
    }
    .into_any()
}
