//! The state of the conversation, worked out from the entries of the current branch alone.
//! That is why a restart, a rewind and a fork need no logic of their own to arrive at it.

use std::collections::VecDeque;

use pidesk_model::{Conversation, Message};
use pidesk_protocol::{
    board::{Board, BoardEvent},
    entry::{Body, Call, CallResult, CallStatus, Entry, Origin, Outcome, Seq, Setup},
    gate::GateCheck,
    model::{Reply, ToolCall, Usage},
};
use pidesk_workspace::Fingerprints;

use super::repeats::{Repeats, Step};
use crate::prompt;

#[derive(Default)]
pub(crate) struct Branch {
    /// What the model is sent.
    pub conversation: Conversation,
    /// The entry that each of its messages came from.
    pub sources: Vec<Seq>,
    /// Text for the model that must not come between a call and its result.
    deferred: Vec<String>,
    /// The calls of the last reply that have no result yet.
    pub open_calls: VecDeque<ToolCall>,
    /// An intent that has no result yet.
    pub unsettled: Option<(Seq, Call)>,
    /// A verdict that no intent has followed yet.
    pub open_gate: Option<OpenGate>,
    /// The model has something to answer.
    pub awaits_reply: bool,
    pub last_prompt: Option<(Seq, String)>,
    pub last_outcome: Option<Outcome>,
    pub setup: Option<Setup>,
    /// The board and run that the present turn reads.
    pub board: Option<Board>,
    fingerprints: Fingerprints,
    /// Kept apart: what an agent read over MCP, the model has not seen.
    guest_fingerprints: Fingerprints,
    /// The provider's last count, plus an estimate for what came after.
    pub context_tokens: u64,
    /// Until there is such a count, the estimate lacks the system prompt and the tools.
    pub is_counted: bool,
    pub tally: Tally,
    pub repeats: Repeats,
}

#[derive(Clone)]
pub(crate) struct OpenGate {
    pub seq: Seq,
    pub call_id: String,
    pub check: GateCheck,
}

/// The present turn so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub steps: u32,
    pub blocks: u32,
    pub usage: Usage,
}

impl Extend<Entry> for Branch {
    fn extend<I: IntoIterator<Item = Entry>>(&mut self, entries: I) {
        entries.into_iter().for_each(|entry| self.follow(entry));
    }
}

impl Branch {
    /// The entry of the newest message: where the turn stands.
    pub fn position(&self) -> Seq {
        self.sources.last().copied().unwrap_or(0)
    }

    pub fn last_reply(&self) -> Option<&Reply> {
        self.conversation.messages().iter().rev().find_map(|message| match message {
            Message::Assistant(reply) => Some(&**reply),
            _ => None,
        })
    }

    pub fn seen_by(&mut self, origin: Origin) -> &mut Fingerprints {
        if origin == Origin::Mcp { &mut self.guest_fingerprints } else { &mut self.fingerprints }
    }

    fn follow(&mut self, Entry { seq, body, .. }: Entry) {
        if matches!(
            body,
            Body::User { .. } | Body::TurnEnd(_) | Body::Rewind { .. } | Body::Session { .. }
        ) {
            self.repeats = Repeats::default();
        }
        match body {
            Body::Setup(setup) => {
                if self.setup.as_ref().is_none_or(|before| start_of(before) != start_of(&setup)) {
                    self.conversation.start_changed();
                }
                self.setup = Some(*setup);
            }
            Body::Board { event: BoardEvent::Asked, board } => self.board = Some(*board),
            Body::User { text } => {
                self.close_open_calls(seq);
                self.last_prompt = Some((seq, text.clone()));
                self.awaits_reply = true;
                self.push(seq, Message::User(text));
            }
            Body::Assistant(reply) => self.follow_reply(seq, reply),
            Body::Gate { call_id, check, .. } => {
                self.open_gate = Some(OpenGate { seq, call_id, check: *check })
            }
            Body::ToolCall(call) => {
                self.open_gate.take_if(|open| open.call_id == call.call_id);
                self.unsettled = Some((seq, *call));
            }
            Body::ToolResult(result) => self.follow_result(seq, *result),
            Body::TurnEnd(end) => {
                self.close_open_calls(seq);
                self.last_outcome = Some(end.outcome);
                self.board = None;
                self.tally = Tally::default();
            }
            Body::Rewind { .. } | Body::Session { .. } => {
                self.close_open_calls(seq);
                (self.unsettled, self.open_gate, self.last_outcome) = (None, None, None);
                self.board = None;
                self.tally = Tally::default();
            }
            Body::Compaction { summary, first_kept, .. } => {
                let kept = self.sources.iter().take_while(|from| **from < first_kept).count();
                self.sources.splice(..kept, [0]);
                self.conversation.summarise(kept, prompt::summary_message(&summary));
                (self.context_tokens, self.is_counted) = (self.conversation.tokens(), false);
            }
            other => {
                if let Some(news) = prompt::news(other) {
                    self.tell(seq, news);
                }
            }
        }
    }

    fn follow_reply(&mut self, seq: Seq, reply: Box<Reply>) {
        self.close_open_calls(seq);
        self.open_calls = reply.tool_calls.iter().cloned().collect();
        self.open_gate = None;
        self.awaits_reply = false;
        self.tally.steps += 1;
        self.tally.usage += reply.usage;
        let counted = reply.usage.total();
        self.push(seq, Message::Assistant(reply));
        if counted > 0 {
            (self.context_tokens, self.is_counted) = (counted, true);
        }
    }

    fn follow_result(&mut self, seq: Seq, result: CallResult) {
        let Some((_, call)) = self.unsettled.take() else { return };
        let CallResult { call_id, status, text, images, details, fingerprints, .. } = result;
        self.seen_by(call.origin).extend(fingerprints);
        match call.origin {
            Origin::Model => {
                let Some(open) = self.open_calls.iter().position(|open| open.id == call_id) else {
                    return;
                };
                self.open_calls.remove(open);
                self.repeats.follow(Step::of(&call, status, &text, &images, details.as_ref()));
                self.tally.blocks +=
                    u32::from(matches!(status, CallStatus::Blocked | CallStatus::Held));
                self.awaits_reply = true;
                self.push(
                    seq,
                    Message::ToolResult {
                        call_id,
                        text,
                        is_error: status != CallStatus::Ok,
                        images,
                    },
                );
                self.deliver_deferred(seq);
            }
            Origin::Person => {
                self.tell(seq, prompt::command_message(call.command().unwrap_or_default(), &text))
            }
            Origin::PersonPrivate | Origin::Mcp => {}
        }
    }

    /// A rewind can leave some of a reply's calls behind, and providers reject a call with no result.
    fn close_open_calls(&mut self, seq: Seq) {
        while let Some(call) = self.open_calls.pop_front() {
            let text = "This call was not run.".to_owned();
            self.push(
                seq,
                Message::ToolResult { call_id: call.id, text, is_error: true, images: Vec::new() },
            );
        }
        self.deliver_deferred(seq);
    }

    fn tell(&mut self, seq: Seq, text: String) {
        self.deferred.push(text);
        self.deliver_deferred(seq);
    }

    fn deliver_deferred(&mut self, seq: Seq) {
        if self.open_calls.is_empty() {
            std::mem::take(&mut self.deferred)
                .into_iter()
                .for_each(|text| self.push(seq, Message::User(text)));
        }
    }

    fn push(&mut self, seq: Seq, message: Message) {
        self.context_tokens = self.context_tokens.saturating_add(message.tokens());
        self.sources.push(seq);
        self.conversation.push(message);
    }
}

/// What comes before the messages, and who reads them. Other settings change neither.
fn start_of(setup: &Setup) -> (&str, &str, &str, &[String]) {
    (&setup.provider, &setup.model, &setup.system_prompt, &setup.tools)
}
