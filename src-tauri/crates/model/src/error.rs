//! What a provider's complaint means, and what to do about it.

use pidesk_conversation::{ErrorKind, ModelError};
use pidesk_http::{BadSetting, Complaint, cloudflare};

const RATE_LIMIT_TEXTS: &[&str] = &["rate limit", "rate_limit", "too many requests", "per minute"];
const OVERFLOW_TEXTS: &[&str] = &[
    "exceeded this model context window limit",
    "maximum context length",
    "exceeds the context window",
    "exceeded model token limit",
    "exceeds the available context size",
    "greater than the context length",
    "prompt too long",
    "prompt is too long",
    "exceed context limit",
    "request_too_large",
    "context_length_exceeded",
    "longer than the context length",
    "exceeds the context length",
    "context size has been exceeded",
    "cannot truncate prompt",
    "loaded with context length of only",
    "maximum prompt length is",
    "reduce the length of the messages",
    "longer than the model",
    "input is too long",
    "context window exceeded",
];
/// Gemini puts a number between these.
const OVERFLOW_PARTS: [&str; 2] = ["input token count", "exceeds the maximum"];
const STALE_REASONING_TEXTS: &[&str] = &[
    "bound to a different conversation",
    "invalid `signature`",
    "`redacted_thinking`",
    "invalid_encrypted_content",
    "thought signature",
    "thought_signature",
];
const THINKING_TEXTS: &[&str] = &["reasoning", "think", "effort", "encrypted content"];
const NO_TOOLS_TEXTS: &[&str] = &["does not support tools", "support tool use", "--jinja"];
const NO_CREDIT_TEXTS: &[&str] = &[
    "insufficient_quota",
    "exceeded_current_quota",
    "credit balance is too low",
    "insufficient balance",
    "insufficient credits",
];

/// `status` is absent for an error that arrived inside a stream.
pub(crate) fn kind_of(status: Option<u16>, complaint: &Complaint) -> ErrorKind {
    let said = format!("{} {}", complaint.message, complaint.codes.join(" ")).to_lowercase();
    let says = |texts: &[&str]| texts.iter().any(|text| said.contains(text));
    let code = |codes: &[&str]| complaint.has_code(codes);
    let as_status = |code: &String| code.parse().ok().filter(|code| (400..600).contains(code));
    match status.or_else(|| complaint.codes.iter().find_map(as_status)) {
        Some(402) => ErrorKind::NoCredit,
        _ if code(&[cloudflare::ALLOWANCE_SPENT]) || says(NO_CREDIT_TEXTS) => ErrorKind::NoCredit,
        Some(429) => ErrorKind::RateLimited,
        Some(413) => ErrorKind::Overflow,
        _ if says(RATE_LIMIT_TEXTS) => ErrorKind::RateLimited,
        _ if says(OVERFLOW_TEXTS) => ErrorKind::Overflow,
        _ if OVERFLOW_PARTS.iter().all(|part| said.contains(part)) => ErrorKind::Overflow,
        _ if says(STALE_REASONING_TEXTS) => ErrorKind::StaleReasoning,
        _ if says(NO_TOOLS_TEXTS) => ErrorKind::NoTools,
        _ if says(&["anthropic-workspace-id"]) => ErrorKind::NoWorkspace,
        _ if code(&["5035"]) => ErrorKind::PaidPlan,
        Some(410) => ErrorKind::RetiredModel,
        _ if code(&["5028"]) => ErrorKind::RetiredModel,
        Some(404) => ErrorKind::NotFound,
        _ if code(&["5007", "3042", "model_not_found"]) || says(&["not a valid model"]) => {
            ErrorKind::NotFound
        }
        Some(401) => ErrorKind::BadKey,
        _ if says(&["api key not valid", "api key expired"]) => ErrorKind::BadKey,
        // A firewall's page or a moderation flag says nothing about the key.
        Some(403) if !complaint.is_html && !says(&["moderation", "flagged"]) => ErrorKind::BadKey,
        _ if code(&["10000", "authentication_error", "invalid_api_key"]) => ErrorKind::BadKey,
        Some(400 | 422) if says(THINKING_TEXTS) => ErrorKind::ThinkingRefused,
        None if code(&["invalid_request_error"]) => ErrorKind::Rejected,
        None | Some(408 | 409 | 500..) => ErrorKind::Unavailable,
        Some(_) => ErrorKind::Rejected,
    }
}

/// `service` names who failed, and `detail` is its own account, already free of the key.
pub(crate) fn explain(kind: ErrorKind, service: &str, model: &str, detail: &str) -> ModelError {
    let (what, advice) = match kind {
        ErrorKind::Setting => ("is not set up".into(), "Open Settings."),
        ErrorKind::Overflow => (
            format!("found the conversation too long for {model}"),
            "Start a new session, choose a model with a larger context window, or correct model.context_window.",
        ),
        ErrorKind::BadKey => {
            ("refused the key".into(), "Enter a valid key in Settings, or set PI_API_KEY.")
        }
        ErrorKind::NoCredit => (
            "says that the account's credit or allowance is spent".into(),
            "Add credit, or choose another provider in Settings.",
        ),
        ErrorKind::PaidPlan => (
            format!("serves {model} only on a paid plan"),
            "Choose another model, or upgrade the account.",
        ),
        ErrorKind::NoWorkspace => (
            "needs to be told the key's workspace".into(),
            "Add anthropic-workspace-id as an extra header in Settings.",
        ),
        ErrorKind::Empty => ("sent an empty reply".into(), "Retry, or choose another model."),
        ErrorKind::NoTools => (
            format!("found that {model} does not call tools"),
            "PiDesk works through tools, so choose a model that is trained for them.",
        ),
        ErrorKind::RetiredModel => {
            (format!("has retired {model}"), "Choose another model in Settings.")
        }
        ErrorKind::NotFound => (
            format!("could not find {model}"),
            "Check the model's name, which `pidesk-cli models` lists, and the base URL. A proxy that has only chat completions needs the provider openai-compatible.",
        ),
        ErrorKind::RateLimited => ("is limiting the rate of requests".into(), "Wait, then retry."),
        ErrorKind::Unavailable => ("is unavailable".into(), "Retry in a moment."),
        ErrorKind::Unreachable => (
            "could not be reached".into(),
            "Check the network, the base URL, and that a local server is running.",
        ),
        ErrorKind::Stalled => ("stalled".into(), "No part of this reply was run. Retry."),
        ErrorKind::Cut => ("cut its reply short".into(), "No part of this reply was run. Retry."),
        ErrorKind::Rejected | ErrorKind::StaleReasoning | ErrorKind::ThinkingRefused => {
            ("rejected the request".into(), "Check the model's settings.")
        }
        ErrorKind::Malformed => {
            ("sent something that is not a reply".into(), "Check the base URL in Settings.")
        }
    };
    let message = format!("{service} {what} ({detail}). {advice}");
    ModelError { kind, message, retry_after: None }
}

pub(crate) fn bad_setting(BadSetting(fault): BadSetting) -> ModelError {
    ModelError { kind: ErrorKind::Setting, message: fault, retry_after: None }
}
