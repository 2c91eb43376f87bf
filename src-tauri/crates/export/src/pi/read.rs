//! A Pi session as entries, such that the model is sent what Pi would have sent it.

use std::rc::Rc;

use pidesk_record::{
    entry::{Body, Call, CallResult, Outcome, Seq, TurnEnd},
    model::{ToolCall, Usage},
    workspace::WORKSPACE_ROOT,
};
use pidesk_store::{Commit, StoreError};
use serde_json::Value;

use super::{
    FORMAT, VERSION,
    messages::{self, string},
    tree::Tree,
};
use crate::{ExportError, Imported, Result, lines::Line};

const LINES_NAMED: usize = 5;
const IMAGE_LEFT_OUT: &str = "\n[An image was attached here.]";

/// Where a Pi entry ended up, and how its branch stands there.
#[derive(Clone, Default)]
struct Place {
    first: Seq,
    last: Seq,
    /// The calls of the newest reply.
    calls: Rc<[ToolCall]>,
    turn: Tally,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    steps: u32,
    usage: Usage,
    cost_usd: f64,
    unpriced_calls: u32,
}

/// The header, if `line` starts a Pi session.
pub(crate) fn header(line: &str) -> Option<Value> {
    serde_json::from_str(line).ok().filter(|header: &Value| header["type"] == "session")
}

pub(crate) fn read(
    header: Value,
    lines: impl Iterator<Item = Result<Line>>,
    commit: &mut Commit,
) -> Result<Imported> {
    let version = header["version"].as_u64().unwrap_or(1);
    if version > VERSION {
        return Err(ExportError::Invalid(format!(
            "it is a Pi session of version {version}, and this PiDesk reads up to {VERSION}"
        )));
    }
    let tree = Tree::read(lines, version < 2)?;
    let mut imported = Imported {
        source: format!("Pi session {}", string(&header["id"])),
        folder: header["cwd"].as_str().filter(|cwd| *cwd != WORKSPACE_ROOT).map(str::to_owned),
        ..Imported::default()
    };
    let root =
        Place { last: commit.append(foreign(header)).map_err(refusal(1))?.seq, ..Place::default() };
    let (mut places, mut with_images) = (Vec::<Place>::new(), Vec::new());
    for (index, node) in tree.nodes.iter().enumerate() {
        let entry = tree.entry(index);
        if entry["type"] == "session_info" {
            imported.title = entry["name"].as_str().map(str::to_owned);
        }
        let time =
            entry["timestamp"].as_str().and_then(|time| time.parse::<jiff::Timestamp>().ok());
        let mut place = node.parent.map_or(&root, |parent| &places[parent]).clone();
        place.first = commit.head()?.seq + 1;
        let first_kept = node.first_kept.and_then(|kept| places.get(kept)).unwrap_or(&place).first;
        let edit = node.edited_by.map(|edit| tree.entry(edit));
        let mut bodies = match edited(entry.clone(), edit.as_ref()) {
            Some(seen) => place.convert(&seen, first_kept),
            None => Vec::new(),
        };
        let loses_images = has_images_in_a_note(&entry);
        with_images.extend(loses_images.then_some(node.line.number));
        if bodies.is_empty() || edit.is_some() || loses_images {
            bodies.push(foreign(entry));
        }
        for body in bodies {
            let time = time.map(|time| format!("{time:.3}"));
            place.last =
                commit.append_under(place.last, time, body).map_err(refusal(node.line.number))?.seq;
        }
        places.push(place);
    }
    let remarks = [
        remark("Not an entry, and skipped as Pi skips it", &tree.skipped),
        remark(
            "The parent is missing, so as in Pi the model sees nothing before it",
            &tree.orphans,
        ),
        remark(
            "The images of an extension's message stay in the record, and the model gets only its text",
            &with_images,
        ),
    ];
    imported.remarks = remarks.into_iter().flatten().collect();
    Ok(imported)
}

impl Place {
    /// Nothing for an entry that has no counterpart.
    fn convert(&mut self, entry: &Value, first_kept: Seq) -> Vec<Body> {
        let message = &entry["message"];
        let told = |text| vec![Body::Note { text, for_model: true }];
        let step = |(call, result): (Call, CallResult)| {
            vec![Body::ToolCall(Box::new(call)), Body::ToolResult(Box::new(result))]
        };
        match (entry["type"].as_str(), message["role"].as_str()) {
            (Some("message"), Some("user")) => {
                let content = &message["content"];
                vec![Body::User {
                    text: messages::text(content),
                    images: messages::images(content),
                }]
            }
            (Some("message"), Some("assistant")) => self.convert_reply(message),
            (Some("message"), Some("toolResult")) => {
                step(messages::tool_step(message, &self.calls, self.first))
            }
            (Some("message"), Some("bashExecution")) => {
                step(messages::command_step(message, self.first))
            }
            (Some("message"), Some("custom" | "hookMessage")) => told(said(&message["content"])),
            (Some("custom_message"), _) => told(said(&entry["content"])),
            (Some("branch_summary"), _) => told(format!(
                "[Before this, the conversation tried another branch. Its summary:]\n{}",
                string(&entry["summary"])
            )),
            (Some("compaction"), _) => vec![Body::Compaction {
                summary: string(&entry["summary"]),
                first_kept,
                tokens_before: entry["tokensBefore"].as_u64().unwrap_or_default(),
            }],
            _ => Vec::new(),
        }
    }

    fn convert_reply(&mut self, message: &Value) -> Vec<Body> {
        let reply = messages::reply(message);
        if let Some(stop @ ("error" | "aborted")) = message["stopReason"].as_str() {
            let cause = message["errorMessage"].as_str().unwrap_or(stop).to_owned();
            return vec![Body::CutReply { text: reply.text, thinking: reply.thinking, cause }];
        }
        self.calls = reply.tool_calls.as_slice().into();
        self.turn.steps = self.turn.steps.saturating_add(1);
        self.turn.usage += reply.usage;
        self.turn.unpriced_calls += u32::from(reply.cost_usd.is_none());
        // JSON has no infinity, so an entry that held one could not be read again.
        self.turn.cost_usd =
            (self.turn.cost_usd + reply.cost_usd.unwrap_or_default()).clamp(0.0, f64::MAX);
        let mut bodies = vec![Body::Assistant(Box::new(reply))];
        if self.calls.is_empty() {
            let Tally { steps, usage, cost_usd, unpriced_calls } = std::mem::take(&mut self.turn);
            let outcome = Outcome::Done;
            bodies.push(Body::TurnEnd(TurnEnd {
                files: None,
                outcome,
                cause: None,
                steps,
                blocks: 0,
                usage,
                cost_usd,
                unpriced_calls,
            }));
        }
        bodies
    }
}

/// The entry as a `context_edit` leaves it for the model, or `None` if it hides it.
fn edited(mut entry: Value, edit: Option<&Value>) -> Option<Value> {
    let Some(edit) = edit else { return Some(entry) };
    let content = edit["replacement"].get("content")?.clone();
    let holder = if entry["message"].is_object() { &mut entry["message"] } else { &mut entry };
    holder["content"] = content;
    Some(entry)
}

fn said(content: &Value) -> String {
    messages::text(content) + &IMAGE_LEFT_OUT.repeat(messages::images(content).len())
}

fn has_images_in_a_note(entry: &Value) -> bool {
    let holder = entry.get("message").unwrap_or(entry);
    holder["role"] != "toolResult"
        && holder["role"] != "user"
        && !messages::images(&holder["content"]).is_empty()
}

fn foreign(data: Value) -> Body {
    Body::Foreign { format: FORMAT.to_owned(), data }
}

fn refusal(number: u64) -> impl Fn(StoreError) -> ExportError {
    move |error| match error {
        StoreError::Unstorable(cause) => Line { number, text: String::new() }.fault(cause),
        other => other.into(),
    }
}

fn remark(what: &str, lines: &[u64]) -> Option<String> {
    let named: Vec<_> = lines.iter().take(LINES_NAMED).map(u64::to_string).collect();
    let place = match lines.len() {
        0 => return None,
        1 => format!("line {}", named[0]),
        2..=LINES_NAMED => format!("lines {}", named.join(", ")),
        count => format!("lines {} and {} more", named.join(", "), count - LINES_NAMED),
    };
    Some(format!("{what}: {place}."))
}
