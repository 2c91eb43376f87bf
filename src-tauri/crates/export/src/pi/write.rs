//! A record as a Pi session. Each entry's last line has its `seq` for an id, so the tree keeps its
//! shape with nothing to remember along the way.

use std::{io::Write, sync::Arc};

use pidesk_record::{
    entry::{Body, Call, CallResult, CallStatus, Details, Entry, Origin, Seq},
    model::{Image, Reply, StopReason},
    sandbox::CommandEnd,
    steps::Fold,
    workspace::{FileToolDetails, WORKSPACE_ROOT},
};
use pidesk_settings::provider::{Specified, Wire};
use pidesk_store::nesting;
use serde_json::{Map, Value, json};

use super::{FORMAT, VERSION};
use crate::{Record, Result, json::write_json_line};

const CUSTOM_TYPE: &str = "pidesk";
/// Entries from Pi that cannot go back as they are: they name other entries, or the model sees them.
const NOT_PASSED_BACK: [&str; 7] = [
    "session",
    "message",
    "custom_message",
    "context_edit",
    "label",
    "compaction",
    "branch_summary",
];

pub(crate) fn write(record: &Record, out: &mut dyn Write) -> Result<()> {
    let (now, folder) = (format!("{:.3}", jiff::Timestamp::now()), record.files.folder());
    let cwd = folder.to_string_lossy();
    let id = uuid::Uuid::new_v4().to_string();
    let header =
        json!({"type": "session", "version": VERSION, "id": id, "timestamp": now, "cwd": cwd});
    write_json_line(out, &header)?;
    let mut conversation = Conversation::default();
    for entry in record.entries() {
        let entry = Arc::new(entry?);
        let time = entry.time.parse::<jiff::Timestamp>().unwrap_or_default();
        write_run(out, entry.parent, entry.seq, time, conversation.follow(&entry))?;
    }
    let mut closing = conversation.waiting;
    closing.push(for_model(&format!(
        "[This conversation was exported from PiDesk, where the files were in a sandbox at \
         {WORKSPACE_ROOT}. The working directory is now {cwd}. Read a file again before you change it.]"
    )));
    closing
        .extend(record.info.title.iter().map(|name| json!({"type": "session_info", "name": name})));
    write_run(out, Some(record.head.seq), record.head.seq + 1, jiff::Timestamp::now(), closing)
}

/// Writes the lines that stand for the entry `seq`, each the child of the one before.
fn write_run(
    out: &mut dyn Write,
    parent: Option<Seq>,
    seq: Seq,
    time: jiff::Timestamp,
    lines: Vec<Value>,
) -> Result<()> {
    let mut parent = parent.map(id_of);
    for (later, mut line) in (0..lines.len()).rev().zip(lines) {
        let id = if later == 0 { id_of(seq) } else { format!("{}-{later}", id_of(seq)) };
        line["id"] = json!(id);
        line["parentId"] = json!(parent.replace(id));
        line["timestamp"] = json!(format!("{time:.3}"));
        if line["type"] == "message" {
            line["message"]["timestamp"] = json!(time.as_millisecond());
        }
        write_json_line(out, &line)?;
    }
    Ok(())
}

fn id_of(seq: Seq) -> String {
    format!("{seq:08x}")
}

#[derive(Default)]
struct Conversation {
    steps: Fold,
    /// Lines for the model that must not come between a call and its result.
    waiting: Vec<Value>,
}

impl Conversation {
    /// At least one line.
    fn follow(&mut self, entry: &Arc<Entry>) -> Vec<Value> {
        if entry.parent != Some(entry.seq - 1) {
            *self = Self::default();
        }
        self.steps.drop_finished();
        let (step, mut lines) = (self.steps.push(entry.clone()), Vec::new());
        match &entry.body {
            Body::User { text, images } => {
                lines.append(&mut self.waiting);
                lines.push(message(json!({"role": "user", "content": content(text, images)})));
            }
            Body::Assistant(reply) => {
                lines.append(&mut self.waiting);
                lines.push(assistant(reply));
            }
            Body::CutReply { text, thinking, cause } => {
                let shown =
                    Reply { text: text.clone(), thinking: thinking.clone(), ..Reply::default() };
                let mut line = assistant(&shown);
                line["message"]["stopReason"] = json!("aborted");
                line["message"]["errorMessage"] = json!(cause);
                lines.push(line);
            }
            Body::ToolResult(result) => match step.call() {
                Some(Call { origin: Origin::Model, .. }) => lines.push(tool_result(result)),
                Some(call @ Call { origin: Origin::Person | Origin::PersonPrivate, .. }) => {
                    self.waiting.push(bash_execution(call, result));
                }
                _ => {}
            },
            Body::Note { text, for_model: true } => self.waiting.push(for_model(text)),
            Body::Compaction { summary, first_kept, tokens_before } => lines.push(json!({
                "type": "compaction",
                "summary": summary,
                "firstKeptEntryId": id_of(*first_kept),
                "tokensBefore": tokens_before,
            })),
            Body::Foreign { format, data } if format == FORMAT && can_pass_back(data) => {
                lines.push(data.clone());
            }
            _ => {}
        }
        if self.steps.calls_due() == 0 {
            lines.append(&mut self.waiting);
        }
        if lines.is_empty() {
            lines.push(json!({"type": "custom", "customType": CUSTOM_TYPE, "data": **entry}));
        }
        lines
    }
}

fn can_pass_back(data: &Value) -> bool {
    data["type"].as_str().is_some_and(|kind| !NOT_PASSED_BACK.contains(&kind))
}

fn message(message: Value) -> Value {
    json!({"type": "message", "message": message})
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn content(text: &str, images: &[Image]) -> Value {
    let image = |it: &Image| json!({"type": "image", "data": it.data, "mimeType": it.mime});
    [text_block(text)].into_iter().chain(images.iter().map(image)).collect()
}

fn for_model(text: &str) -> Value {
    json!({"type": "custom_message", "customType": CUSTOM_TYPE, "content": text, "display": true})
}

fn assistant(reply: &Reply) -> Value {
    let thinking = (!reply.thinking.is_empty())
        .then(|| json!({"type": "thinking", "thinking": reply.thinking}));
    let text = (!reply.text.is_empty()).then(|| text_block(&reply.text));
    let calls = reply.tool_calls.iter().map(|call| {
        let sent = Some(&call.arguments).filter(|sent| nesting(sent) <= Call::MAX_NESTING);
        let arguments: Map<_, _> =
            sent.and_then(|sent| serde_json::from_str(sent).ok()).unwrap_or_default();
        json!({"type": "toolCall", "id": call.id, "name": call.name, "arguments": arguments})
    });
    let usage = reply.usage;
    message(json!({
        "role": "assistant",
        "content": thinking.into_iter().chain(text).chain(calls).collect::<Vec<_>>(),
        "api": match reply.provider.spec().wire {
            Wire::Anthropic => "anthropic-messages",
            Wire::Responses => "openai-responses",
            Wire::Gemini => "google-generative-ai",
            Wire::ChatCompletions | Wire::Ollama => "openai-completions",
        },
        "provider": reply.provider,
        "model": reply.model,
        "usage": {
            "input": usage.input,
            "output": usage.output,
            "cacheRead": usage.cache_read,
            "cacheWrite": usage.cache_write,
            "totalTokens": usage.total(),
            "cost": {
                "input": 0, "output": 0, "cacheRead": 0, "cacheWrite": 0,
                "total": reply.cost_usd.unwrap_or_default(),
            },
        },
        "stopReason": match reply.stop {
            StopReason::End | StopReason::Refusal => "stop",
            StopReason::ToolCalls => "toolUse",
            StopReason::Length => "length",
        },
    }))
}

fn tool_result(result: &CallResult) -> Value {
    let mut line = message(json!({
        "role": "toolResult",
        "toolCallId": result.call_id,
        "toolName": result.name,
        "content": content(&result.text, &result.images),
    "isError": result.status != CallStatus::Ok,
        "durationMs": result.duration_ms,
    }));
    if let Some(Details::File(FileToolDetails::Edit { diff: Some(diff), .. })) = &result.details {
        line["message"]["details"] = json!({"patch": diff.unified});
    }
    line
}

fn bash_execution(call: &Call, result: &CallResult) -> Value {
    let was_stopped =
        matches!(result.details, Some(Details::Command { end: CommandEnd::Stopped, .. }));
    let exit_code = result.exit_code();
    let mut line = message(json!({
        "role": "bashExecution",
        "command": call.command().unwrap_or_default(),
        // Without an exit code, only the whole text says what became of the command.
        "output": exit_code.and(result.command_output()).unwrap_or(&result.text),
        "cancelled": was_stopped,
        "truncated": false,
        "excludeFromContext": call.origin == Origin::PersonPrivate,
    }));
    if let Some(code) = exit_code {
        line["message"]["exitCode"] = json!(code);
    }
    line
}
