//! The state of the conversation, worked out from the entries of the current branch alone.
//! That is why a restart, a rewind and a fork need no logic of their own to arrive at it.

use pidesk_conversation::{Conversation, Message};
use pidesk_record::{
    entry::{Body, Call, CallResult, CallStatus, Effect, Entry, Origin, Outcome, Seq, Setup},
    loss::{Losses, in_words},
    model::{Reply, ToolCall, Usage},
};

use crate::{Repeats, words};

#[derive(Clone, Default)]
pub struct Branch {
    /// What the model is sent.
    pub conversation: Conversation,
    /// The entry that each of its messages came from.
    pub(crate) sources: Vec<Seq>,
    /// Text for the model that must not come between a call and its result.
    deferred: Vec<String>,
    /// The calls of the last reply that have no result yet.
    pub open_calls: Vec<ToolCall>,
    /// The intents that have no result yet. Only reads come several at a time.
    pub unsettled: Vec<(Seq, Call)>,
    /// A verdict or request that no intent has followed yet, with the origin and id of its call.
    open_gate: Option<(Seq, Origin, String)>,
    /// The model has something to answer.
    pub awaits_reply: bool,
    pub(crate) last_prompt: Option<(Seq, String)>,
    pub last_outcome: Option<Outcome>,
    pub setup: Option<Setup>,
    /// The provider's last count, plus an estimate for what came after.
    pub(crate) context_tokens: u64,
    /// Until there is such a count, the estimate lacks the system prompt and the tools.
    pub(crate) is_counted: bool,
    pub(crate) tally: Tally,
    pub repeats: Repeats,
    /// Some step has lost files, or set them aside.
    pub has_loss: bool,
    /// The requests of outside calls that were cut off since the last prompt, and may have happened.
    pub uncertain: Vec<Seq>,
    /// What the present turn lost first, in words.
    pub(crate) lost_in_turn: Option<String>,
}

/// The present turn so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub steps: u32,
    pub blocks: u32,
    pub usage: Usage,
}

impl Branch {
    /// The entry of the newest message: where the turn stands.
    pub fn position(&self) -> Seq {
        self.sources.last().copied().unwrap_or(0)
    }

    pub(crate) fn last_reply(&self) -> Option<&Reply> {
        self.conversation.messages().iter().rev().find_map(|message| match message {
            Message::Assistant(reply) => Some(&**reply),
            _ => None,
        })
    }

    pub fn open_gate(&self) -> Option<Seq> {
        self.open_gate.as_ref().map(|(gate, ..)| *gate)
    }

    /// The verdict or request that this call has been waiting on, perhaps since before a restart.
    pub fn open_gate_of(&self, call: &Call) -> Option<Seq> {
        let (gate, origin, call_id) = self.open_gate.as_ref()?;
        (*origin == call.origin && *call_id == call.call_id).then_some(*gate)
    }

    pub fn follow(&mut self, Entry { seq, body, .. }: Entry) {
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
            Body::User { text, images } => {
                self.close_open_calls(seq);
                self.last_prompt = Some((seq, text.clone()));
                self.uncertain.clear();
                self.awaits_reply = true;
                self.push(seq, Message::User { text, images });
            }
            Body::Assistant(reply) => self.follow_reply(seq, reply),
            Body::Gate { call_id, origin, .. } => self.open_gate = Some((seq, origin, call_id)),
            Body::Request(it) => self.open_gate = Some((seq, it.origin, it.call_id)),
            Body::ToolCall(call) => {
                if self.open_gate_of(&call).is_some() {
                    self.open_gate = None;
                }
                let is_read =
                    |it: &Call| it.origin == Origin::Model && it.effect == Some(Effect::Reads);
                // Any other was over by now, even if its result can no longer be read.
                self.unsettled.retain(|(_, earlier)| is_read(earlier) && is_read(&call));
                self.unsettled.push((seq, *call));
            }
            Body::ToolResult(result) => self.follow_result(seq, *result),
            Body::TurnEnd(end) => {
                self.close_open_calls(seq);
                (self.last_outcome, self.lost_in_turn) = (Some(end.outcome), None);
                self.tally = Tally::default();
            }
            Body::Rewind { .. } | Body::Session { .. } => {
                self.close_open_calls(seq);
                (self.unsettled, self.open_gate, self.last_outcome, self.lost_in_turn) =
                    Default::default();
                self.tally = Tally::default();
            }
            Body::Checkpoint { summary: Some(summary), .. } => self.follow_losses(&summary.losses),
            Body::Compaction { summary, first_kept, .. } => {
                let kept = self.sources.iter().take_while(|from| **from < first_kept).count();
                self.sources.splice(..kept, [0]);
                self.conversation.summarise(kept, words::summary_message(&summary));
                (self.context_tokens, self.is_counted) = (self.conversation.tokens(), false);
            }
            other => {
                if let Some(news) = words::news(other) {
                    self.tell(seq, news);
                }
            }
        }
    }

    fn follow_reply(&mut self, seq: Seq, reply: Box<Reply>) {
        self.close_open_calls(seq);
        self.open_calls = reply.tool_calls.clone();
        self.unsettled.clear();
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

    fn follow_losses(&mut self, Losses { lost, set_aside, .. }: &Losses) {
        self.has_loss |= !lost.is_empty() || !set_aside.is_empty();
        if !lost.is_empty() && self.tally.steps > 0 {
            self.lost_in_turn.get_or_insert_with(|| in_words(lost, ToString::to_string));
        }
    }

    fn follow_result(&mut self, seq: Seq, result: CallResult) {
        let Some(at) = self.unsettled.iter().position(|(intent, _)| *intent == result.call) else {
            return;
        };
        let (_, call) = self.unsettled.remove(at);
        if (call.effect, result.status) == (Some(Effect::External), CallStatus::Interrupted) {
            self.uncertain.extend(call.gate);
        }
        match call.origin {
            Origin::Model => {
                let Some(open) = self.open_calls.iter().position(|open| open.id == result.call_id)
                else {
                    return;
                };
                self.open_calls.remove(open);
                self.repeats.follow(&call, &result);
                let CallResult { call_id, status, text, images, .. } = result;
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
            Origin::Person => self.tell(seq, words::persons_call(call.command(), &result.text)),
            Origin::PersonPrivate | Origin::Mcp => {}
        }
    }

    /// A rewind can leave some of a reply's calls behind, and providers reject a call with no result.
    fn close_open_calls(&mut self, seq: Seq) {
        for call in std::mem::take(&mut self.open_calls) {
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
                .for_each(|text| self.push(seq, Message::user(text)));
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
