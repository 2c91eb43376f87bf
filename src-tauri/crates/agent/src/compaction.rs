//! Replacing the older part of a long conversation with a summary. No entry is deleted.

use pidesk_conversation::{Conversation, ErrorKind, Message, Request, bytes_in, tokens_in};
use pidesk_record::entry::{Body, Seq};

use crate::{Answer, Briefing, Error, Journal, Models, Result, reply::Asker, words};

const CONSUMER: &str = "pidesk-compaction";
/// Room for the next reply and its tool results, and how much of the recent past stays word for
/// word. In a small window each is a quarter of it at most.
const RESERVE_TOKENS: u64 = 16_384;
const KEEP_TOKENS: u64 = 20_000;
/// What the summariser sees of one call or result.
const EXCERPT_CHARS: usize = 2_000;
/// A part that overflows is halved, but not below this.
const MIN_PART_CHARS: usize = 2_000;

pub(crate) async fn compact_if_full(asker: &Asker<'_, impl Journal, impl Models>) -> Result<()> {
    let facts = asker.briefing.model.facts();
    let window = facts.context_window;
    let reserve = RESERVE_TOKENS.min(window / 4).max(facts.max_output_tokens.min(window / 2));
    let used = {
        let branch = asker.journal.branch()?;
        let uncounted = if branch.is_counted { 0 } else { fixed_tokens(asker.briefing) };
        branch.context_tokens.saturating_add(uncounted)
    };
    if used > window - reserve {
        compact(asker, KEEP_TOKENS.min(window / 4)).await?;
    }
    Ok(())
}

/// The provider's window is smaller than was thought. Says whether there was anything to compact.
pub(crate) async fn compact_after_overflow(
    asker: &Asker<'_, impl Journal, impl Models>,
) -> Result<bool> {
    let estimate = asker.journal.branch()?.conversation.tokens();
    compact(asker, KEEP_TOKENS.min(estimate / 4)).await
}

/// About what the system prompt and the tools take of the window.
fn fixed_tokens(Briefing { system, tools, .. }: &Briefing) -> u64 {
    let tools = tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len());
    tokens_in(system.len() + tools.sum::<usize>())
}

async fn compact(asker: &Asker<'_, impl Journal, impl Models>, keep_tokens: u64) -> Result<bool> {
    let branch = asker.journal.branch()?;
    let messages = branch.conversation.messages();
    let cut = cut_point(messages, &branch.sources, keep_tokens);
    if cut == 0 {
        return Ok(false);
    }
    let first_kept = branch.sources.get(cut).copied().unwrap_or(branch.position() + 1);
    let older: String = messages[..cut].iter().map(flat_text).collect();
    let mut summary = summarise(asker, &older).await?;
    if let Some((_, request)) = branch.last_prompt.as_ref().filter(|(seq, _)| *seq < first_kept) {
        summary += &format!("\n\nThe request being worked on, word for word:\n{request}");
    }
    let tokens_before = branch.context_tokens;
    asker.journal.save(Body::Compaction { summary, first_kept, tokens_before })?;
    Ok(true)
}

/// Goes through `text` in parts that fit the window, carrying the summary along.
async fn summarise(asker: &Asker<'_, impl Journal, impl Models>, mut text: &str) -> Result<String> {
    let _showing = asker.models.show_summarising();
    let window = asker.briefing.model.facts().context_window;
    let mut part_chars = bytes_in(window / 2).max(MIN_PART_CHARS);
    let mut summary = String::new();
    while !text.is_empty() {
        let (part, rest) = text.split_at(text.floor_char_boundary(part_chars));
        let conversation = &Conversation::from_iter([Message::user(format!(
            "Earlier summary:\n{summary}\n\nConversation to summarise:\n{part}"
        ))]);
        let session_id = asker.journal.session_id();
        let request = Request {
            system: words::COMPACTION,
            tools: &[],
            conversation,
            session_id,
            consumer: CONSUMER,
        };
        let Answer { reply, attempts } = match asker.ask(request, false).await {
            Err(Error::Model(error))
                if error.kind == ErrorKind::Overflow && part.len() > MIN_PART_CHARS =>
            {
                part_chars = part.len() / 2;
                continue;
            }
            answer => answer?,
        };
        asker.journal.save_attempts(&attempts, reply.usage)?;
        if reply.text.trim().is_empty() {
            return Err(Error::Failed(
                "the conversation has outgrown the model's window, and the model gave no summary of it".into(),
            ));
        }
        (summary, text) = (reply.text, rest);
    }
    Ok(summary)
}

/// How many messages to summarise so that about `keep_tokens` stay. The first one kept is never a
/// tool result, and a prompt that has just been asked is always kept.
fn cut_point(messages: &[Message], sources: &[Seq], keep_tokens: u64) -> usize {
    let can_start = |at: usize| {
        !matches!(messages[at], Message::ToolResult { .. }) && sources[at] > sources[at - 1]
    };
    let just_asked = matches!(messages.last(), Some(Message::User { .. }));
    if just_asked && messages.len() == 1 {
        return 0;
    }
    let (mut cut, mut kept) = (messages.len(), 0);
    for at in (1..messages.len()).rev() {
        kept += messages[at].tokens();
        if kept > keep_tokens && !(just_asked && cut == messages.len()) {
            break;
        }
        if can_start(at) {
            cut = at;
        }
    }
    cut
}

fn flat_text(message: &Message) -> String {
    let excerpt = |text: &str| text[..text.floor_char_boundary(EXCERPT_CHARS)].to_owned();
    match message {
        Message::User { text, images } => {
            format!("[person] {text}{}\n", " [an image]".repeat(images.len()))
        }
        Message::Assistant(reply) => {
            let calls = reply
                .tool_calls
                .iter()
                .map(|call| format!("[call] {} {}\n", call.name, excerpt(&call.arguments)));
            format!("[agent] {}\n{}", reply.text, calls.collect::<String>())
        }
        Message::ToolResult { text, .. } => format!("[result] {}\n", excerpt(text)),
    }
}

#[cfg(test)]
mod tests {
    use pidesk_record::model::Reply;

    use super::*;

    /// One letter for each message of 100 tokens: user, assistant or tool result.
    fn cut(kinds: &str, keep_tokens: u64) -> usize {
        let text = || "x".repeat(bytes_in(100));
        let message = |kind| match kind {
            'u' => Message::user(text()),
            'a' => Message::Assistant(Box::new(Reply { text: text(), ..Reply::default() })),
            _ => Message::tool_result("", &text()),
        };
        let messages: Vec<_> = kinds.chars().map(message).collect();
        cut_point(&messages, &Vec::from_iter(1..=messages.len() as u64), keep_tokens)
    }

    #[test]
    fn a_call_stays_with_its_results() {
        assert_eq!(cut("uattatt", 300), 4);
        assert_eq!(cut("uattatt", 500), 4);
        assert_eq!(cut("uattatt", 200), 7);
    }

    #[test]
    fn a_new_prompt_is_kept_however_long() {
        assert_eq!(cut("uau", 0), 2);
        assert_eq!(cut("u", 0), 0);
    }
}
