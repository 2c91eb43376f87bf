//! What a refresh could not merge, side by side, with the choices that settle it.

use leptos::prelude::*;
use pidesk_protocol::{changes::Revision, review::Clash};
use pidesk_record::review::Kept;

use super::parts::revise_button;
use crate::app::widgets::{group, span, terminal};
use crate::review::File;
use crate::text::{highlight, visible};

pub fn clash(file: &File, clash: &Clash) -> AnyView {
    let path = &file.change.path;
    let keep = |text, kept| {
        let revision = Revision::Settle { path: path.clone(), clash: Some(clash.id.clone()), kept };
        revise_button("", text, format!("{text} at line {}", clash.line), revision)
    };
    let side = |title, lines: &[String], choice| {
        let text = highlight::html(&lines.join("\n"), highlight::language_of(path));
        let text = if lines.is_empty() {
            span("hint", "These lines were removed.")
        } else {
            terminal(text)
        };
        group("side", [group("spread", [span("", title), choice]), text])
    };
    let title = span("status bad", format!("Conflict at line {}", clash.line));
    let yours = side("Yours", &clash.person, keep("Keep yours", Kept::Person));
    let agents = side("Pi's", &clash.agent, keep("Keep Pi's", Kept::Agent));
    group(
        "clash",
        [group("spread", [title, keep("Keep both", Kept::Both)]), group("pair", [yours, agents])],
    )
}

/// `rival` is the person's file, which has taken the place of this one.
pub fn kept_version(file: &File, rival: &str) -> AnyView {
    let keep = |text, kept| {
        let revision = Revision::Settle { path: file.change.path.clone(), clash: None, kept };
        revise_button("", text, format!("{text} of {rival}"), revision)
    };
    let text = format!(
        "You and Pi both changed {}, and the two cannot be merged. Yours is on the left.",
        visible::line(rival)
    );
    let choices =
        group("actions", [keep("Keep yours", Kept::Person), keep("Keep Pi's", Kept::Agent)]);
    group("callout bad", [span("", text), choices])
}
