//! A session's parts, as the loop is handed them.

mod record;

use std::sync::Arc;

use parking_lot::Mutex;
use pidesk_agent::{self as agent, Answer, Briefing, Retry};
use pidesk_connector::{Catalogue, Offered};
use pidesk_record::{
    answer::AnswerFiles,
    entry::{Body, CallResult, Effect, Origin, Outcome, Setup, TurnEnd},
    model::ToolCall,
    pending::{Job, Turn},
    provider::Provider,
    session::Delivery,
};
use pidesk_settings::{Limits, Settings};
use pidesk_store::JobId;
use record::Record;

use crate::{
    Error, Result, answers, board,
    calls::{self, Request},
    connectors::meeting,
    environment,
    models::throttled,
    parts::{Journal, Parts},
    project::import::attach_queued,
    prompt,
    tasks::blocking,
    tools::{self, Context, Offer},
};

pub(crate) async fn run(parts: &Parts, turn: &Turn) -> Result<()> {
    let Parts { journal, live, .. } = parts;
    let (session, host) = (journal.id(), Host::new(parts, turn));
    tracing::info!(%session, "a turn began");
    let TurnEnd { outcome, cause, steps, .. } =
        agent::run_turn(turn, &Record(journal), &host, &host, &live.cancel()).await?;
    tracing::info!(%session, ?outcome, steps, "the turn ended");
    if outcome == Outcome::Aborted {
        return Ok(());
    }
    live.call_attention(journal, cause.unwrap_or_else(|| "The answer is ready.".to_owned()))
}

/// Closes an interrupted turn, if there is one, because the person has moved on to something else.
pub(crate) fn abandon(journal: &Journal) -> Result<()> {
    let Some(turn) = journal.pending()?.turn else { return Ok(()) };
    let skip = |call: &ToolCall, text| Ok(calls::skip(journal, Request::from_model(call), text)?);
    Ok(agent::abandon_turn(&turn, &Record(journal), skip).map(drop)?)
}

/// Returns the pending turn as it is afterwards, if there is one.
pub(crate) fn change(journal: &Journal, change: impl FnOnce(&mut Turn)) -> Result<Option<Turn>> {
    let Some(mut turn) = journal.pending()?.turn else { return Ok(None) };
    change(&mut turn);
    journal.change_pending(|pending| pending.turn = Some(turn.clone()))?;
    Ok(Some(turn))
}

/// Runs a job that is a call of the person's, and leaves any other in the inbox.
pub(crate) async fn run_command(parts: &Parts, id: JobId, job: Job) -> Result<()> {
    let request = match job {
        Job::Command { command, origin } => Request::queued_command(id, &command, origin, None),
        Job::RunAnyway { gate, command, .. } => {
            let asked_by = parts.journal.store().gates().get(gate)?.map(|row| row.origin);
            let origin =
                asked_by.filter(|it| *it == Origin::PersonPrivate).unwrap_or(Origin::Person);
            Request::queued_command(id, &command, origin, Some(gate))
        }
        Job::Restore { step, paths } => Request::queued_restore(id, step, &paths),
        Job::Ask { .. } | Job::Continue { .. } | Job::RunBoard | Job::Attach { .. } => {
            return Ok(());
        }
    };
    calls::run(&Context::plain(parts, Default::default()), vec![request], None).await.map(drop)
}

struct Host<'a> {
    parts: &'a Parts,
    turn: &'a Turn,
    briefed: Mutex<Briefed>,
}

/// What held at the last step, and the briefing for that once it has been made.
#[derive(Default)]
struct Briefed {
    settings: Settings,
    offer: Offer,
    connectors: Arc<Catalogue>,
    briefing: Option<Arc<Briefing>>,
}

impl<'a> Host<'a> {
    fn new(parts: &'a Parts, turn: &'a Turn) -> Self {
        Self { parts, turn, briefed: Mutex::default() }
    }

    async fn brief(&self, settings: Settings, connectors: &Catalogue) -> Result<Briefing> {
        let Parts { services, journal, files, live, .. } = self.parts;
        let provider = settings.model.provider.unwrap_or_default();
        let showing =
            (provider == Provider::Local).then(|| live.show("Starting the built-in model"));
        let progress = throttled(|now| live.show_download(now));
        // Boxed, as installing llama.cpp makes this future very large.
        let model = live
            .unless_stopped(Box::pin(services.models.open(&settings.model, &progress)))
            .await??;
        drop(showing);
        let mut system = prompt::system(&files.workspace()?, &journal.info()?, &settings);
        system.extend(journal.pinned_board()?.as_deref().map(prompt::board));
        let room = tools::index::room(Some(model.facts().context_window));
        let (in_full, indexed) = connectors.split(room);
        system += &prompt::connectors(!in_full.is_empty(), &indexed, &connectors.unlisted, room);
        system += &prompt::today(&jiff::ZonedDateTime::now());
        let describe = |entry: &tools::Entry| pidesk_conversation::Tool {
            name: entry.tool.name.into(),
            description: entry.tool.about.description.into(),
            parameters: entry.tool.schema.clone(),
        };
        let relay = |Offered { name, tool, .. }: &Offered| pidesk_conversation::Tool {
            name: name.clone(),
            description: if tool.description.is_empty() { &tool.name } else { &tool.description }
                .clone(),
            parameters: tool.parameters(),
        };
        let offer = Offer { has_index: !indexed.is_empty(), ..tools::offer(journal, &settings)? };
        let tools: Vec<_> =
            tools::offered(offer).map(describe).chain(in_full.into_iter().map(relay)).collect();
        let setup = Setup {
            provider: provider.to_string(),
            model: model.name().to_owned(),
            system_prompt: system.clone(),
            tools: tools.iter().map(|tool| tool.name.clone()).collect(),
            settings: serde_json::to_value(settings.for_record())
                .map_err(|error| Error::refused(error.to_string()))?,
        };
        if journal.branch()?.setup.as_ref() != Some(&setup) {
            journal.append(Body::Setup(Box::new(setup)))?;
        }
        Ok(Briefing { model, provider, system, tools })
    }

    async fn take_steering(&self) -> Result<()> {
        let (parts, journal) = (self.parts, &self.parts.journal);
        for (id, job) in journal.store().inbox().jobs()? {
            match job {
                Job::Attach { files } => attach_queued(parts.into(), id, files).await?,
                Job::Ask { text, images, delivery: Delivery::Steer, .. } => {
                    journal.commit(|commit| {
                        commit
                            .dequeue(id)?
                            .then(|| commit.append(Body::User { text, images }))
                            .transpose()
                    })?;
                }
                other => run_command(parts, id, other).await?,
            }
        }
        Ok(())
    }
}

impl agent::Models for Host<'_> {
    fn limits(&self) -> agent::Result<Limits> {
        let (settings, mut briefed) = (self.parts.files.settings()?, self.briefed.lock());
        let offer = tools::offer(&self.parts.journal, &settings)?;
        let connectors = Catalogue::of(&self.parts.services.connectors.all(&settings.mcp));
        if (&briefed.settings, briefed.offer, &*briefed.connectors)
            != (&settings, offer, &connectors)
        {
            *briefed = Briefed { settings, offer, connectors: connectors.into(), briefing: None };
        }
        Ok(briefed.settings.limits.clone())
    }

    async fn briefing(&self) -> agent::Result<Arc<Briefing>> {
        self.parts.checkpointer.mark_heard();
        let (settings, connectors) = match &*self.briefed.lock() {
            Briefed { briefing: Some(briefing), .. } => return Ok(briefing.clone()),
            Briefed { settings, connectors, .. } => (settings.clone(), connectors.clone()),
        };
        let briefing = Arc::new(Box::pin(self.brief(settings, &connectors)).await?);
        Ok(self.briefed.lock().briefing.insert(briefing).clone())
    }

    fn show_retry(&self, retry: Option<Retry>) {
        self.parts.live.show_retry(retry);
    }

    fn show_summarising(&self) -> impl Send {
        self.parts.live.show("Summarising the conversation so far")
    }
}

impl agent::Toolbox for Host<'_> {
    async fn prepare(&self) -> agent::Result<()> {
        self.parts.s3.revalidate().await?;
        Box::pin(meeting::list_new(self.parts)).await?;
        Box::pin(environment::adopt_data(&self.parts.journal, &self.parts.files)).await?;
        Ok(Box::pin(board::pin(self.parts, self.turn)).await?)
    }

    async fn run(
        &self,
        open: &[ToolCall],
        unsaved: Option<Answer>,
    ) -> agent::Result<Vec<CallResult>> {
        let requests = calls::side_by_side(open);
        let window =
            self.briefed.lock().briefing.as_ref().map(|it| it.model.facts().context_window);
        let context = Context {
            parts: self.parts,
            seen: self.parts.journal.seen_by(Origin::Model)?,
            window,
            command_seconds: self.turn.limits.command_seconds,
            has_next: open.len() > requests.len(),
            allow_install: self.turn.limits.allow_install,
        };
        let goes_outside = requests.iter().any(|it| it.call.effect == Some(Effect::External));
        let results = calls::run(&context, requests, unsaved).await?;
        if goes_outside {
            Box::pin(meeting::catch_up(self.parts)).await?;
        }
        Ok(results)
    }

    fn skip(&self, call: &ToolCall, text: String) -> agent::Result<()> {
        Ok(calls::skip(&self.parts.journal, Request::from_model(call), text)?)
    }

    async fn let_person_in(&self) -> agent::Result<()> {
        Ok(self.take_steering().await?)
    }

    async fn finish(&self) -> agent::Result<Option<AnswerFiles>> {
        self.parts.checkpointer.wait().await?;
        let (journal, files) = (self.parts.journal.clone(), self.parts.files.clone());
        // A turn has to end even if its folder is gone. Its files then come from its checkpoint.
        Ok(blocking(move || answers::keep(&journal, &files)).await.ok())
    }
}
