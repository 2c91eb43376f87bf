//! Pi's messages as the bodies of entries. Fields that are absent or odd count as empty.

use pidesk_record::{
    entry::{Call, CallResult, CallStatus, Details, Origin, Seq},
    model::{Image, Reply, StopReason, ToolCall, Usage},
    sandbox::CommandEnd,
    workspace::{FileToolDetails, TextDiff},
};
use serde_json::{Value, json};

pub(super) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// `content` is a string or a list of blocks.
pub(super) fn text(content: &Value) -> String {
    content.as_str().map_or_else(|| joined(content, "text"), str::to_owned)
}

pub(super) fn images(content: &Value) -> Vec<Image> {
    let image =
        |block: &Value| Image { mime: string(&block["mimeType"]), data: string(&block["data"]) };
    blocks(content, "image").map(image).collect()
}

pub(super) fn reply(message: &Value) -> Reply {
    let (content, usage) = (&message["content"], &message["usage"]);
    let call = |block: &Value| ToolCall {
        id: string(&block["id"]),
        name: string(&block["name"]),
        arguments: block["arguments"].to_string(),
    };
    let tool_calls: Vec<_> = blocks(content, "toolCall").map(call).collect();
    let tokens = |name: &str| usage[name].as_u64().unwrap_or_default();
    Reply {
        provider: string(&message["provider"]).parse().unwrap_or_default(),
        model: string(&message["model"]),
        text: text(content),
        thinking: joined(content, "thinking"),
        usage: Usage {
            input: tokens("input"),
            output: tokens("output"),
            cache_read: tokens("cacheRead"),
            cache_write: tokens("cacheWrite"),
        },
        cost_usd: usage["cost"]["total"].as_f64(),
        stop: match message["stopReason"].as_str() {
            _ if !tool_calls.is_empty() => StopReason::ToolCalls,
            Some("length") => StopReason::Length,
            _ => StopReason::End,
        },
        tool_calls,
        ..Reply::default()
    }
}

/// A `toolResult` as an intent and its result. `calls` are those of the reply before it.
pub(super) fn tool_step(message: &Value, calls: &[ToolCall], seq: Seq) -> (Call, CallResult) {
    let call_id = string(&message["toolCallId"]);
    let asked = calls.iter().find(|call| call.id == call_id);
    let arguments = asked.and_then(|call| serde_json::from_str(&call.arguments).ok());
    let call = Call {
        effect: None,
        call_id,
        name: string(&message["toolName"]),
        arguments: arguments.unwrap_or_else(|| json!({})),
        origin: Origin::Model,
        gate: None,
    };
    let result = CallResult {
        images: images(&message["content"]),
        details: message["details"]["patch"].as_str().map(|patch| edit(&call.arguments, patch)),
        duration_ms: message["durationMs"].as_u64().unwrap_or_default(),
        ..result_of(&call, seq, message["isError"] != true, text(&message["content"]))
    };
    (call, result)
}

/// A `bashExecution`, which the person ran with `!` or `!!`.
pub(super) fn command_step(message: &Value, seq: Seq) -> (Call, CallResult) {
    let is_private = message["excludeFromContext"] == true;
    let call = Call {
        effect: None,
        call_id: format!("pi-{seq}"),
        name: "bash".to_owned(),
        arguments: json!({ "command": string(&message["command"]) }),
        origin: if is_private { Origin::PersonPrivate } else { Origin::Person },
        gate: None,
    };
    let code = message["exitCode"].as_i64().and_then(|code| i32::try_from(code).ok());
    let end = code.map_or(CommandEnd::Stopped, |code| CommandEnd::Exited { code });
    let mut text = string(&message["output"]);
    let details =
        Details::Command { end, output_start: 0, output_end: text.len(), full_output: None };
    if !end.is_success() {
        text += &format!("\n{end}");
    }
    let result =
        CallResult { details: Some(details), ..result_of(&call, seq, end.is_success(), text) };
    (call, result)
}

fn result_of(call: &Call, seq: Seq, is_ok: bool, text: String) -> CallResult {
    CallResult {
        call: seq,
        call_id: call.call_id.clone(),
        name: call.name.clone(),
        status: if is_ok { CallStatus::Ok } else { CallStatus::Error },
        text,
        duration_ms: 0,
        images: Vec::new(),
        details: None,
        fingerprints: Vec::new(),
    }
}

fn edit(arguments: &Value, patch: &str) -> Details {
    let hunks = || patch.lines().skip_while(|line| !line.starts_with("@@"));
    let count = |sign| hunks().filter(|line| line.starts_with(sign)).count() as u64;
    let diff = TextDiff {
        unified: patch.to_owned(),
        added: count('+'),
        removed: count('-'),
        truncated: false,
    };
    Details::File(FileToolDetails::Edit {
        path: string(&arguments["path"]),
        blocks: arguments["edits"].as_array().map_or(1, Vec::len) as u64,
        diff: Some(diff),
    })
}

fn blocks<'a>(content: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    content.as_array().into_iter().flatten().filter(move |block| block["type"] == kind)
}

/// Blocks of text and of thinking hold it in a field named after their type.
fn joined(content: &Value, kind: &str) -> String {
    blocks(content, kind).filter_map(|block| block[kind].as_str()).collect::<Vec<_>>().join("\n")
}
