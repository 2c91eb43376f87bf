//! Getting one reply from the model, and into the record.

use std::time::Instant;

use pidesk_model::{ErrorKind, Event, Model, Request, tokens_in};
use pidesk_protocol::{
    entry::{Body, Setup},
    ledger::CallRecord,
    model::{Prices, Reply, StopReason},
    provider::Provider,
    session::{Retry, Spend},
    settings::Settings,
};
use pidesk_store::{Channel, Commit, StoreError};

use super::{Batch, Runner, activity::Showing};
use crate::{
    Error, Result,
    models::throttled,
    prompt,
    tools::{self, Tool},
};

const CONSUMER: &str = "pidesk-agent";
/// The second compaction keeps less than the first. After that the window is simply too small.
const OVERFLOW_RETRIES: u32 = 2;

/// The model of a turn, and everything that stays the same from one request to the next.
pub(super) struct Briefed {
    pub model: Box<dyn Model>,
    pub settings: Settings,
    system: String,
    tools: Vec<pidesk_model::Tool>,
    /// About what `system` and `tools` take of the window.
    fixed_tokens: u64,
}

impl Runner {
    pub(super) async fn brief_model(&mut self, settings: Settings) -> Result<Briefed> {
        let model = self.open_model(&settings).await?;
        self.state.context_window = Some(model.facts().context_window);
        let board = self.state.branch.board.as_ref();
        let mut system =
            prompt::system(&self.session.workspace()?, &self.session.info()?, &settings);
        system.extend(board.map(prompt::board));
        let describe = |tool: Tool| pidesk_model::Tool {
            name: tool.name().into(),
            description: tool.description().into(),
            parameters: tool.schema(),
        };
        let tools: Vec<_> = self.offered_tools(&settings).map(describe).collect();
        let setup = Setup {
            provider: settings.model.provider.unwrap_or_default().to_string(),
            model: model.name().to_owned(),
            system_prompt: system.clone(),
            tools: tools.iter().map(|tool| tool.name.clone()).collect(),
            settings: serde_json::to_value(&settings)
                .map_err(|error| Error::refused(error.to_string()))?,
        };
        if self.state.branch.setup.as_ref() != Some(&setup) {
            self.append(Body::Setup(Box::new(setup)))?;
        }
        let size =
            |tool: &pidesk_model::Tool| tool.description.len() + tool.parameters.to_string().len();
        let fixed_tokens = tokens_in(system.len() + tools.iter().map(size).sum::<usize>());
        Ok(Briefed { model, settings, system, tools, fixed_tokens })
    }

    async fn open_model(&self, settings: &Settings) -> Result<Box<dyn Model>> {
        let is_slow = settings.model.provider == Some(Provider::Local);
        let showing = is_slow.then(|| Showing::new(&self.session, "Starting the built-in model"));
        let reporter = showing.as_ref().map(Showing::reporter);
        let progress = throttled(|now| reporter.iter().for_each(|it| it.download(now.clone())));
        // Boxed, as installing llama.cpp makes this future very large.
        let opening = Box::pin(self.session.services.models.open(&settings.model, &progress));
        self.unless_stopped(opening).await?
    }

    pub(super) async fn ask_model(&mut self, briefed: &Briefed) -> Result<StopReason> {
        let model = &*briefed.model;
        self.compact_if_full(model, briefed.fixed_tokens).await?;
        let mut overflows = 0;
        loop {
            let request = Request {
                system: &briefed.system,
                tools: &briefed.tools,
                conversation: &self.state.branch.conversation,
                session_id: self.session.id.as_str(),
                consumer: CONSUMER,
            };
            match self.stream(model, request, true).await {
                Ok((reply, calls)) => return self.record_reply(reply, &calls).await,
                Err(Error::Model(error))
                    if error.kind == ErrorKind::Overflow && overflows < OVERFLOW_RETRIES =>
                {
                    overflows += 1;
                    if !self.compact_after_overflow(model).await? {
                        return Err(error.into());
                    }
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn record_reply(&mut self, reply: Reply, calls: &[CallRecord]) -> Result<StopReason> {
        let stop = reply.stop;
        let read = (reply.tool_calls.first())
            .filter(|call| Tool::named(&call.name).is_some_and(Tool::only_reads_files))
            .map(|call| tools::Request::from_model(call, None));
        let save = |commit: &mut Commit| {
            commit.clear_stream()?;
            commit.record_calls(calls)?;
            commit.update(|spend: &mut Spend| spend.usage += reply.usage)?;
            commit.append(Body::Assistant(Box::new(reply)))
        };
        let saved = match read {
            Some(read) => self.run_read_with(save, read).await,
            None => self.record(|commit| Ok([save(commit)?])).map(drop),
        };
        if let Err(Error::Store(refusal @ StoreError::Unstorable(_))) = &saved {
            // It was paid for and shown all the same.
            self.session.commit(|commit| commit.record_calls(calls))?;
            self.session.keep_cut_reply(&refusal.to_string())?;
        }
        saved.map(|()| stop)
    }

    /// Returns the reply with the calls that are still to be put in the ledger. After a failure,
    /// its calls and whatever was `shown` of the reply are already in the record.
    pub(super) async fn stream(
        &self,
        model: &dyn Model,
        request: Request<'_>,
        shown: bool,
    ) -> Result<(Reply, Vec<CallRecord>)> {
        let (session, batch, started) = (&self.session, Batch::default(), Instant::now());
        let give_up_attempt = |calls: &mut Vec<CallRecord>, cause: &str| {
            session.commit(|commit| commit.record_calls(&std::mem::take(calls)))?;
            batch.commit(session)?;
            session.keep_cut_reply(cause)
        };
        let (mut calls, mut recorded, mut retrying) = (Vec::new(), Ok(()), false);
        let mut is_answering = false;
        let mut on_event = |event| {
            is_answering = matches!(event, Event::Text(_) | Event::Thinking(_));
            if std::mem::take(&mut retrying) {
                session.change_live(|live| live.retry = None);
            }
            match event {
                Event::Text(text) if shown => batch.push(Channel::Text, &text),
                Event::Thinking(text) if shown => batch.push(Channel::Thinking, &text),
                Event::Text(_) | Event::Thinking(_) => {}
                Event::Attempt(call) => calls.push(call),
                Event::Retrying { attempt, wait, cause } => {
                    if recorded.is_ok() {
                        recorded = give_up_attempt(&mut calls, &cause);
                    }
                    retrying = true;
                    session.change_live(|live| {
                        live.retry =
                            Some(Retry { attempt, at_ms: crate::unix_ms_after(wait), cause })
                    });
                }
            }
        };
        let streamed = batch
            .commit_during(session, self.unless_stopped(model.reply(request, &mut on_event)))
            .await;
        if retrying {
            session.change_live(|live| live.retry = None);
        }
        recorded?;
        let error = match streamed? {
            Ok(Ok(reply)) => return Ok((reply, calls)),
            Ok(Err(error)) => error.into(),
            Err(stopped) => {
                calls.push(CallRecord {
                    consumer: request.consumer.to_owned(),
                    model: model.name().to_owned(),
                    // What had begun to arrive is billed, at a price that was never told.
                    status: is_answering.then_some(200),
                    cost_usd: model.facts().prices.filter(Prices::is_free).map(|_| 0.0),
                    error: Some(stopped.to_string()),
                    latency_ms: started.elapsed().as_millis() as u64,
                    ..CallRecord::default()
                });
                stopped
            }
        };
        give_up_attempt(&mut calls, &error.to_string())?;
        Err(error)
    }
}
