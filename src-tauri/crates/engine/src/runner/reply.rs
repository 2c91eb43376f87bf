//! Getting one reply from the model, and into the record.

use std::time::Instant;

use pidesk_model::{ChatClient, ErrorKind, Event, History, Request};
use pidesk_protocol::{
    entry::{Body, Setup},
    ledger::CallRecord,
    model::{Reply, StopReason},
    session::{Retry, Spend},
    settings::Settings,
};
use pidesk_store::{Channel, Commit};

use super::{Batch, Runner};
use crate::{
    Error, Result, prompt,
    session::Turn,
    tools::{self, Tool},
};

const CONSUMER: &str = "pidesk-agent";
/// The second compaction keeps less than the first. After that the window is simply too small.
const OVERFLOW_RETRIES: u32 = 2;

/// The model of a turn, and everything that stays the same from one request to the next.
pub(super) struct Model {
    pub client: ChatClient,
    settings: Settings,
    system: String,
    tools: Vec<pidesk_model::Tool>,
    /// The branch's messages as this model is sent them, each encoded once.
    history: History,
    epoch: u32,
}

impl Model {
    pub fn is_for(&self, settings: &Settings) -> bool {
        self.settings == *settings
    }
}

impl Runner {
    pub(super) async fn connect_model(&mut self, settings: Settings, turn: &Turn) -> Result<Model> {
        let client = self.session.services.chat(&settings.model).await?;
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
            provider: client.provider().to_string(),
            model: client.model().to_owned(),
            system_prompt: system.clone(),
            tools: tools.iter().map(|tool| tool.name.clone()).collect(),
            settings: serde_json::to_value(&settings)
                .map_err(|error| Error::refused(error.to_string()))?,
        };
        if self.state.branch.setup.as_ref() != Some(&setup) {
            self.append(Body::Setup(Box::new(setup)))?;
        }
        if client.facts().prices.is_none()
            && turn.limits.max_cost_usd.or(settings.limits.session_cost_usd).is_some()
        {
            self.note(format!(
                "The price of {} is not known, so the budget counts only what its provider reports. Set model.prices in the settings.",
                client.model()
            ))?;
        }
        Ok(Model {
            history: client.history(),
            epoch: self.state.branch.epoch,
            client,
            settings,
            system,
            tools,
        })
    }

    pub(super) async fn ask_model(&mut self, model: &mut Model) -> Result<StopReason> {
        self.compact_if_full(&model.client).await?;
        let mut overflows = 0;
        loop {
            let branch = &self.state.branch;
            if model.epoch != branch.epoch {
                (model.history, model.epoch) = (model.client.history(), branch.epoch);
            }
            for (_, message) in &branch.messages[model.history.len()..] {
                model.history.push(message.as_sent());
            }
            let session_id = self.session.id.as_str();
            let request = Request {
                system: &model.system,
                tools: &model.tools,
                history: &model.history,
                session_id,
                consumer: CONSUMER,
            };
            match self.stream(&model.client, request, true).await {
                Ok((reply, calls)) => return self.record_reply(reply, &calls).await,
                Err(Error::Model(error))
                    if error.kind == ErrorKind::Overflow && overflows < OVERFLOW_RETRIES =>
                {
                    overflows += 1;
                    if !self.compact_after_overflow(&model.client).await? {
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
        match read {
            Some(read) => self.run_read_with(save, read).await?,
            None => _ = self.record(|commit| Ok([save(commit)?]))?,
        }
        Ok(stop)
    }

    /// Returns the reply with the calls that are still to be put in the ledger. After a failure,
    /// its calls and whatever was `shown` of the reply are already in the record.
    pub(super) async fn stream(
        &self,
        client: &ChatClient,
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
        let on_event = |event| {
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
            .commit_during(session, self.unless_stopped(client.stream(request, on_event)))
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
                    model: client.model().to_owned(),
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
