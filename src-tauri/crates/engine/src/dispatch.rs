//! Answers the requests of clients.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use pidesk_protocol::{
    api::{self, Event, ProjectState, Query, Request},
    changes::RewindPreview,
    offers::BuiltIn,
    review::{Outline, Scope},
    session::Progress,
    settings::{KeyName, SettingsView},
};
use pidesk_record::{
    entry::Origin,
    pending::{Draft, Job},
    provider::Provider,
    session::SessionId,
};
use pidesk_sandbox::Search;
use pidesk_settings::Settings;
use pidesk_workspace::{Cancel, Workspace};
use serde_json::{Value, json};

use crate::{
    Error, Result, Session, answers, asking, board, calls,
    connectors::manage,
    control, creation, diagnose, environment,
    environment::Setting,
    export, losses,
    models::{find_servers, signed_in, usable_sources},
    project::{apply, import, mounts, refresh, revise},
    review::{self, last_test::last_test},
    rewind, search,
    session::Locked,
    sessions::Sessions,
    step_end::step_end,
    storage,
    tasks::blocking,
    tools::{self, Context},
    view,
};

const MAX_ROWS: u32 = 1_000;
/// Above what is saved of any command.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

/// A request that the engine answers, as every one of `pidesk_protocol::api` is.
pub trait Answered: Query {
    #[doc(hidden)]
    fn answer(self, desk: Backend) -> BoxFuture<'static, Result<Self::Reply>>;
}

pub struct Backend(pub(crate) Arc<Sessions>);

/// One arm for each request. The compiler checks each answer against the request's reply type.
macro_rules! answers {
    (|$desk:ident, $services:ident, $config:ident| $($name:ident { $($field:ident),* } => $answer:expr,)*) => {
        $(impl Answered for api::$name {
            fn answer(self, $desk: Backend) -> BoxFuture<'static, Result<Self::Reply>> {
                let Self { $($field),* } = self;
                logged(stringify!($name), Box::pin(async move {
                    #[allow(unused_variables)]
                    let ($services, $config) = (&*$desk.0.services, &*$desk.0.services.config);
                    let reply: Self::Reply = $answer;
                    Ok(reply)
                }))
            }
        })*

        pub(crate) async fn answer_as_json(desk: Backend, request: Request) -> Result<Value> {
            let json = match request {
                $(Request::$name(request) => serde_json::to_value(request.answer(desk).await?),)*
            };
            json.map_err(|error| Error::refused(error.to_string()))
        }
    };
}

answers! { |desk, services, config|
    ListSessions { search } => desk.in_background(move |sessions| Ok(sessions.list(search.as_deref()))).await?,
    ReadFirstSession { last } => desk.in_background(move |sessions| sessions.first(last)).await?,
    NewSession { ephemeral } => creation::finish(&desk.0, creation::begin(&desk.0, ephemeral)?.id())?.id().clone(),
    BeginSession { ephemeral } => creation::begin(&desk.0, ephemeral)?.id().clone(),
    BeginImport { file } => desk.in_background(move |sessions| creation::begin_import(sessions, &file)).await?,
    FinishSession { session } => {
        let session = creation::finish(&desk.0, &session)?;
        environment::adopt_data(&session.journal, &session.files).await?
    },
    ImportSession { file } => {
        let imported = desk.in_background(move |sessions| creation::begin_import(sessions, &file)).await?;
        creation::finish(&desk.0, &imported.session)?.id().clone()
    },
    ForkSession { session, seq } => creation::fork(&desk.0, &desk.open(session)?, seq).await?,
    RenameSession { session, title } => control::rename(services, &desk.open(session)?.journal, &title)?,
    SetOptions { session, options } => {
        let session = desk.open(session)?;
        control::set_options(&session.journal, &session.files, options)?
    },
    DeleteSession { session } => creation::delete(&desk.0, &session).await?,
    DiskUse { session } => desk.with_session(session, |it| it.files.disk_use()).await?,
    CleanUp { session } => {
        let session = desk.open(session)?;
        let _claim = session.journal.claim()?;
        // Files go first, so that this works on a full disk.
        tools::drop_old_spills(&session.files.layout.own_mount()?, 0);
        session.lock_idle().await?.lease.stop().await?
    },

    ReadSession { session } => desk.open(session)?.view()?,
    ReadPage { session, until, limit } => view::page(&desk.open(session)?.journal, until, limit)?,
    ReadAround { session, seq, limit } => view::around(&desk.open(session)?.journal, seq, limit)?,
    FindInTranscript { session, text } => desk.with_session(session, move |it| search::in_transcript(&it.journal, &text)).await?,
    Watch { session, after } => {
        let session = desk.open(session)?;
        *desk.0.watched.lock() = Arc::downgrade(&session);
        view::watch(&session.journal, &session.files, &session.live, after)?
    },
    ReadProgress { session } => {
        let live = &desk.open(session)?.live;
        let (ended, now) = (live.take_ended_activity(), live.now());
        Progress { ended, activity: now.activity.clone(), retry: now.retry.clone() }
    },
    ReadLines { session, after } => view::lines(&desk.open(session)?.journal, after)?,
    ReadWorkDone { session, after, first_turn_only } => view::work_done(&desk.open(session)?.journal, after, first_turn_only)?,
    ReadUnsaved { session, step } => {
        let session = desk.open(session)?;
        session.catch_up_on_checkpoints().await?;
        session.journal.store().entries().checkpoint_of(step)?.and_then(|entry| view::unsaved(entry.body))
    },
    FindRequest { session, request_id } => desk.open(session)?.journal.store().inbox().request_start(&request_id)?,
    CheckPrompt { prompt } => services.check_prompt(prompt.trim(), &[], &config.settings()?).await?,
    Ask { session, input, images, request_id, delivery, limits } => {
        desk.open(session)?.ask(&input, images, request_id.as_deref(), delivery, limits.unwrap_or_default()).await?
    },
    ReadPrompt { session, seq } => asking::prompt_at(&desk.open(session)?.journal, seq)?,
    Resend { session, prompt, text } => asking::resend(&desk.open(session)?, prompt, &text).await?,
    Resume { session } => desk.open(session)?.resume()?,
    Continue { session, limits } => desk.open(session)?.go_on(limits.unwrap_or_default())?,
    Settle { session } => desk.open(session)?.settled().await?,
    RunCommand { session, command, private, seconds } => {
        let origin = if private { Origin::PersonPrivate } else { Origin::Person };
        let mut arguments = json!({ "command": command });
        if let Some(seconds) = seconds {
            arguments["timeout"] = seconds.into();
        }
        let parts = desk.open(session)?.lock().await?;
        calls::run_directly(&Context::plain(&parts, Default::default()), "bash", arguments, origin).await?
    },
    Stop { session } => desk.open(session)?.stop()?,
    KeepRunning { session } => desk.open(session)?.live.keep_running(),
    Decide { session, gate, choice } => {
        let session = desk.open(session)?;
        control::decide(&session.journal, &session.live, gate, choice)?.map_or(Ok(()), |job| session.enqueue(&job))?
    },
    RememberCommand { session, gate } => desk.with_session(session, move |it| control::remember(&it.journal, &it.files, gate)).await?,
    ListRemembered {} => config.remembered.all()?,
    ForgetCommand { command } => config.remembered.forget(&command)?,
    UseJevAgain { session } => desk.open(session)?.journal.change_info(|info| info.builtin_only = false)?,
    AskBeforeInstalls { session } => desk.open(session)?.journal.change_info(|info| info.allows_installs = false)?,
    PickModel { session, choice } => control::pick_model(services, &desk.open(session)?.journal, choice).await?,
    ReadDraft { session } => desk.open(session)?.journal.store().get::<Draft>()?.0,
    SaveDraft { session, text } => control::save_quietly(&desk.open(session)?.journal, &Draft(text))?,
    ReadClips { session } => desk.open(session)?.journal.store().get()?,
    SaveClips { session, clips } => control::save_quietly(&desk.open(session)?.journal, &clips)?,
    FitImage { source } => blocking(move || asking::fit_image(source)).await?,
    SeesImages { session } => services.models.sees_images(&desk.open(session)?.files.settings()?.model).await?,
    ListSlashCommands { session } => desk.with_files(session, |files| Ok(files.slash_commands())).await?,

    ReadGateLog { session, filter, limit } => view::gate_log(&desk.open(session)?.journal, &filter, limit.min(MAX_ROWS))?,
    PreviewThresholds { thresholds } => desk.in_background(move |sessions| Ok(sessions.preview_thresholds(&thresholds))).await?,
    ReadLedger { session, before, limit } => desk.open(session)?.journal.store().ledger().before(before, limit.min(MAX_ROWS))?,
    Export { session, format, destination } => export::to_file(desk.open(session)?, format, destination).await?,
    Verify { file, head } => blocking(move || Ok(pidesk_export::verify(&file, head.as_deref())?)).await?,

    PlanImport { project, include } => {
        blocking(move || Ok(pidesk_workspace::import::plan(&project, &include, &Cancel::new())?.summary().clone())).await?
    },
    ImportProject { session, project, include } => {
        let parts = &*desk.lock(session).await?;
        let copied = import::project(parts.into(), &parts.lease, project, include).await?;
        services.announce(Event::Sessions);
        copied
    },
    IncludePaths { session, paths } => {
        let globs = paths.iter().map(|path| pidesk_workspace::import::exact_glob(path)).collect();
        import::include((&*desk.lock(session).await?).into(), globs).await.map(drop)?
    },
    IncludeMatching { session, globs } => import::include((&*desk.lock(session).await?).into(), globs).await?,
    AttachFiles { session, files } => import::attach((&*desk.lock(session).await?).into(), files).await?,
    AttachWhenFree { session, files } => asking::attach_when_free(&desk.open(session)?, files).await?,
    AttachText { session, text } => import::attach_text((&*desk.lock(session).await?).into(), text).await?,
    AttachSample { session, sample } => import::attach_sample((&*desk.lock(session).await?).into(), sample).await?,
    AddMount { session, mount } => {
        let mount = mount.parse().map_err(|error| Error::refused(format!("{error}")))?;
        mounts::add(&*desk.lock(session).await?, mount).await?
    },

    ListFolder { session, path, offset } => desk.with_files(session, move |files| files.list_folder(&path, offset)).await?,
    PreviewFile { session, file, cursor } => desk.with_session(session, move |it| answers::preview(&it.journal, &it.files, &file, cursor)).await?,
    ChooseEncoding { session, path, encoding } => {
        desk.with_session(session, move |it| control::choose_encoding(&it.journal, &it.files, &path, encoding)).await?
    },
    CompletePath { session, typed } => desk.with_files(session, move |files| Ok(files.complete_path(&typed))).await?,
    ReadOutput { session, path } => {
        desk.with_files(session, move |files| Ok(String::from_utf8_lossy(&files.read_bytes(&path, MAX_OUTPUT_BYTES)?).into())).await?
    },
    SaveAs { session, file, destination } => {
        desk.with_session(session, move |it| answers::save_as(&it.journal, &it.files, &file, &destination)).await?
    },
    ListAnswerFiles { session, seq } => {
        desk.with_session(session, move |it| answers::of_turn(&it.journal, &it.files, seq)).await?.unwrap_or_default()
    },
    SaveAnswerFiles { session, seq, parent } => {
        desk.with_session(session, move |it| {
            let last = || Ok::<_, Error>(it.journal.store().entries().newest("turn_end")?.map_or(0, |end| end.seq));
            answers::save_all(&it.journal, &it.files, seq.map_or_else(last, Ok)?, &parent)
        }).await?
    },

    ListChanges { session, scope, include_ignored } => changes(&desk.open(session)?, scope, include_ignored).await?,
    ReadDiffs { session, comparison, files, detail } => {
        desk.open(session)?.read_history(move |history| Ok(history.diffs(comparison, &files, detail)?)).await?
    },
    ReadContext { session, comparison, file, lines } => {
        desk.open(session)?.read_history(move |history| Ok(history.context(comparison, file, lines)?)).await?
    },
    DescribeStep { session, seq } => review::describe_step(&desk.open(session)?.journal, seq)?,
    ReadLastTest { session } => {
        let session = desk.open(session)?;
        let journal = session.journal.clone();
        session.read_history(move |history| last_test(&journal, history)).await?
    },
    ReadMarks { session } => desk.open(session)?.journal.store().get()?,
    SaveMarks { session, marks } => control::save_quietly(&desk.open(session)?.journal, &marks)?,
    SendComments { session, comments } => asking::send_comments(&desk.open(session)?, &comments).await?,
    Revise { session, revision } => revise::revise(&*desk.lock(session).await?, revision).await?,
    ListLosses { session, after } => desk.with_session(session, move |it| losses::list(&it.journal, &it.files, after)).await?,
    Restore { session, step, paths } => desk.open(session)?.enqueue(&Job::Restore { step, paths })?,
    CompareProject { session } => compare_project(&desk.open(session)?).await?,
    Apply { session, choice } => {
        let parts = desk.lock(session).await?;
        apply::apply(&parts.journal, &parts.files, &parts.checkpointer, choice).await?
    },
    ApplyToBranch { session, choice, branch } => {
        let parts = desk.lock(session).await?;
        apply::to_branch(&parts.journal, &parts.files, &parts.checkpointer, choice, branch).await?
    },
    ListStandingApplies { session } => apply::standing(&desk.open(session)?.journal)?,
    UndoApply { session, apply } => {
        let parts = desk.lock(session).await?;
        apply::undo(&parts.journal, &parts.files, &parts.checkpointer, apply).await?
    },
    TakeRecoveredApply { session } => {
        let parts = desk.open(session)?.lock_if_free().await?;
        parts.map_or(Ok(None), |parts| apply::take_recovered(&parts.journal))?
    },
    Relocate { session, folder } => {
        let parts = desk.lock(session).await?;
        apply::relocate(&parts.journal, &parts.files, &folder).await?
    },
    Refresh { session } => refresh::refresh(&*desk.lock(session).await?).await?,
    PreviewRewind { session, seq } => {
        let session = desk.open(session)?;
        let end = step_end(&session.journal, seq)?;
        let files = session.read_history(move |history| Ok(history.preview_restore(end.checkpoint)?)).await?;
        RewindPreview { outside: rewind::outside_effects(&session.journal, end.seq)?, ..files }
    },
    Rewind { session, seq } => {
        let parts = desk.lock(session).await?;
        rewind::rewind(&parts.journal, &parts.files, &parts.checkpointer, &parts.lease, seq).await?
    },

    ReadBoard { session } => desk.with_session(session, |it| board::latest(&it.journal)).await?,
    ReadBoardAt { session, seq } => pidesk_board::stored::at(desk.open(session)?.journal.store(), seq)?,
    ImportBoard { session, file, options } => {
        let parts = desk.lock(session).await?;
        board::import(&parts.journal, &parts.files, &parts.live, file, options).await?
    },
    SaveQuestions { session, questions } => board::set_questions(&desk.open(session)?.journal, &questions)?,
    EstimateRun { session } => board::plan_run(services, &desk.open(session)?.journal).await?.estimate,
    RunBoard { session } => {
        let session = desk.open(session)?;
        board::plan_affordable_run(services, &session.journal, None).await?;
        let is_queued = session.journal.store().inbox().jobs()?.iter().any(|(_, job)| *job == Job::RunBoard);
        if is_queued { session.resume()? } else { session.enqueue(&Job::RunBoard)? }
    },
    ReadCards { session, board, query } => board::cards(&desk.open(session)?.journal, board, query).await?,
    SelectCards { session, board, query } => {
        desk.with_session(session, move |it| Ok(pidesk_board::survey(it.journal.store(), &board, &query)?)).await?
    },
    ReadNumberedCards { session, board, numbers } => {
        desk.with_session(session, move |it| Ok(pidesk_board::numbered(it.journal.store(), &board, &numbers)?)).await?
    },
    WithholdColumns { session, columns } => {
        let parts = desk.lock(session).await?;
        board::withhold(&parts.journal, &parts.files, columns).await?
    },
    ExportBoard { session, query, format, destination } => {
        let session = desk.open(session)?;
        board::export(&session.journal, &session.files, query, format, destination).await?
    },

    StopSandbox { session } => desk.lock(session).await?.lease.stop().await?,
    RestartSandbox { session } => {
        let parts = desk.lock(session).await?;
        parts.lease.stop().await?;
        parts.lease.ready(&parts.files.settings()?, &parts.files.workspace()?).await.map(drop)?
    },
    SetEnvironment { session, environment } => {
        let parts = desk.lock(session).await?;
        let ended = environment::choose(Setting::of(&parts), environment).await;
        control::tell_of_end(&parts.journal, &parts.live, "The environment", ended)?
    },
    SetEngine { session, engine } => {
        let parts = desk.lock(session).await?;
        Box::pin(environment::move_to(Setting::of(&parts), engine)).await?
    },
    ReadEngine { session } => desk.open(session)?.files.sandboxes()?.status().await,
    ListMountCopies { session } => desk.with_session(session, |it| mounts::copies(&it.journal, &it.files)).await?,
    ListEngines {} => Search::on_this_machine(&config.settings()?.sandbox).contexts(),
    AgreeToEngine { endpoint } => {
        let mut settings = config.settings_file.read()?;
        settings.sandbox.agreed_engines.retain(|it| *it != endpoint);
        settings.sandbox.agreed_engines.push(endpoint);
        desk.save_settings(&settings).await.map(drop)?
    },
    ReadStorage { engine } => storage::list(&desk.0, engine).await?,
    RemoveUnused { engine, items } => storage::remove_unused(&desk.0, engine, items).await?,
    PlanPrepare { session } => {
        let session = desk.open(session)?;
        let project = session.files.project()?;
        let changed = changes(&session, Scope::Session, false).await?.files.into_iter().map(|file| file.change);
        environment::offer(&session.journal, config, &project, changed.collect()).await?
    },
    Prepare { session, command } => {
        let parts = desk.lock(session).await?;
        let ended = environment::prepare(Setting::of(&parts), command).await;
        control::tell_of_end(&parts.journal, &parts.live, "Prepare", ended)?
    },

    ReadSettings {} => diagnose::settings_view(services).await?,
    ReadReadiness {} => diagnose::settings_view(services).await?.into(),
    SaveSettings { settings } => desk.save_settings(&Settings { mcp: config.settings_file.read()?.mcp, ..settings }).await?,
    ReadKeyStatus { name } => services.keys.status(config, &name).await?,
    SaveKey { name, key, this_run_only } => {
        match key.as_ref().map(|key| key.0.trim()).filter(|key| !key.is_empty()) {
            Some(key) => services.keys.save(config, &name, key.into(), this_run_only).await?,
            None => services.keys.forget(config, &name).await?,
        }
        services.drop_clients();
        services.keys.status(config, &name).await?
    },
    Diagnose {} => diagnose::diagnose(services).await?,
    ReadDockerStatus {} => config.sandboxes()?.status().await,
    StartDocker {} => config.sandboxes()?.start_engine().await?,
    TestModel { settings, typed } => services.models.test(&settings, typed, &drop).await?,
    TestJev { settings, key } => diagnose::test_jev(services, &settings, key).await?,
    ListModels { settings, typed } => services.models.list(&settings, typed).await?,
    FindLocalServers {} => find_servers(config).await,
    ListModelSources {} => usable_sources(&services.models).await?,
    UseModel { choice } => {
        config.model_for(&config.settings()?.model, &choice)?;
        config.check_not_redirected(&choice)?;
        let mut settings = config.settings_file.read()?;
        settings.model = settings.model.for_choice(&choice);
        desk.save_settings(&settings).await?
    },

    BeginSignIn {} => services.sign_ins.begin(config).await?,
    FinishSignIn {} => {
        let (name, key) = (KeyName::Model(Provider::Openrouter), services.sign_ins.finish().await?);
        services.save_settings(&signed_in(config.settings_file.read()?)).await?;
        // Without a keyring, the key is held until this process ends.
        if services.keys.save(config, &name, key.clone(), false).await.is_err() {
            services.keys.save(config, &name, key, true).await?;
        }
        services.drop_clients();
        desk.announce_watched();
        services.keys.status(config, &name).await?
    },
    CancelSignIn {} => services.sign_ins.cancel(),

    ListConnectors { session } => {
        let settings = session.map_or_else(|| config.settings(), |session| desk.open(session)?.files.settings())?;
        manage::statuses(services, &settings)
    },
    AddConnectors { json, replace } => manage::add(services, &json.0, replace).await.inspect(|_| desk.announce_watched())?,
    RemoveConnector { name } => manage::remove(services, &name).await.inspect(|()| desk.announce_watched())?,
    CheckConnector { name } => manage::check(services, &name).await?,
    SwitchConnector { session, name, on } => match session {
        Some(session) => manage::switch_in_session(services, &desk.open(session)?.journal, name, on)?,
        None => manage::switch_by_default(services, &name, on).await.inspect(|()| desk.announce_watched())?,
    },
    AllowTool { name, tool, digest } => manage::set_permission(services, &name, &tool, digest.as_deref())?,
    AskBeforeCalls { session, name, tool } => {
        desk.open(session)?.journal.change_info(|info| info.allowed_tools.retain(|it| (&it.server, &it.tool) != (&name, &tool)))?
    },
    BeginConnectorSignIn { name } => {
        services.connectors.begin_sign_in(&manage::as_saved(services, &name)?).await.map_err(Error::connector(&name))?
    },
    FinishConnectorSignIn { name } => {
        let finished = services.connectors.finish_sign_in(&manage::as_saved(services, &name)?).await;
        finished.ok_or(Error::Cancelled)?.map_err(Error::connector(&name))?
    },
    CancelConnectorSignIn { name } => services.connectors.give_up_sign_in(&name),
    SignOutConnector { name } => services.connectors.sign_out(&manage::as_saved(services, &name)?).await.map_err(Error::connector(&name))?,

    ReadBuiltIn {} => BuiltIn { download: services.pull.progress(), ..services.models.built_in() },
    PullModel { name } => {
        config.create_home().map_err(Error::io("create the data folder"))?;
        services.pull.run(&services.models.local, &name, || services.announce(Event::BuiltIn)).await?
    },
    CancelPull {} => services.pull.cancel(),
    RemoveModel { name } => {
        services.models.local.library.remove(&name)?;
        services.announce(Event::BuiltIn);
    },
}

impl Backend {
    fn open(&self, id: SessionId) -> Result<Arc<Session>> {
        self.0.get(&id)
    }

    async fn lock(&self, id: SessionId) -> Result<Locked> {
        self.open(id)?.lock_idle().await
    }

    async fn save_settings(&self, settings: &Settings) -> Result<SettingsView> {
        self.0.services.save_settings(settings).await?;
        self.announce_watched();
        diagnose::settings_view(&self.0.services).await
    }

    /// A session's view shows the model and the judge that the settings give it.
    fn announce_watched(&self) {
        if let Some(session) = self.0.watched.lock().upgrade() {
            self.0.services.announce(Event::Session(session.id().clone()));
        }
    }

    async fn in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Sessions) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let sessions = self.0.clone();
        blocking(move || work(&sessions)).await
    }

    async fn with_session<T: Send + 'static>(
        &self,
        session: SessionId,
        work: impl FnOnce(&Session) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.in_background(move |sessions| work(&*sessions.get(&session)?)).await
    }

    async fn with_files<T: Send + 'static>(
        &self,
        session: SessionId,
        work: impl FnOnce(&Workspace) -> pidesk_workspace::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.with_session(session, move |session| Ok(work(&session.files.workspace()?)?)).await
    }
}

fn logged<T: 'static>(
    request: &'static str,
    answer: BoxFuture<'static, Result<T>>,
) -> BoxFuture<'static, Result<T>> {
    Box::pin(async move {
        answer.await.inspect_err(|error| {
            if let Some(cause) = error.for_log() {
                tracing::warn!(request, cause, "a request failed");
            }
        })
    })
}

async fn changes(session: &Arc<Session>, scope: Scope, include_ignored: bool) -> Result<Outline> {
    let comparison = review::comparison(&session.journal, scope)?;
    session.read_history(move |history| Ok(history.changes(comparison, include_ignored)?)).await
}

async fn compare_project(session: &Arc<Session>) -> Result<ProjectState> {
    if session.journal.info()?.project.is_none() {
        return Ok(ProjectState::Unchanged);
    }
    let history = session.files.required_history()?;
    session.catch_up_on_checkpoints().await?;
    blocking(move || review::compare_project(&history)).await
}
