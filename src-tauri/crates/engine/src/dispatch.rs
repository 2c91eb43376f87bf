//! Answers the requests of clients.

use std::{path::Path, sync::Arc};

use pidesk_protocol::{
    api::{ApiError, Event, Query, Request},
    offers::BuiltIn,
    provider::Provider,
    session::SessionId,
    settings::{KeyName, Settings, SettingsView},
};
use pidesk_workspace::{Cancel, Workspace};
use serde_json::Value;

use crate::{
    Desk, Error, Result, TurnLimits, blocking,
    models::{find_servers, signed_in, usable_sources},
};

const MAX_ROWS: u32 = 1_000;

/// One arm for each request. The compiler checks each answer against the request's reply type.
macro_rules! answer {
    ($request:expr, $($name:ident { $($field:ident),* } => $answer:expr,)*) => {
        match $request {
            $(Request::$name(request) => {
                let pidesk_protocol::api::$name { $($field),* } = *request;
                let reply: <pidesk_protocol::api::$name as Query>::Reply = $answer;
                serde_json::to_value(reply).map_err(|error| Error::refused(error.to_string()))
            })*
        }
    };
}

impl Desk {
    pub async fn call(&self, request: Request) -> std::result::Result<Value, ApiError> {
        // A task of its own: a caller that goes away must not leave a change half made.
        let desk = self.clone();
        let answered = tokio::spawn(async move { desk.answer(request).await }).await;
        Ok(answered.map_err(Error::from)??)
    }

    /// [`Self::call`], for a client in this process.
    pub async fn query<Q: Query>(&self, query: Q) -> std::result::Result<Q::Reply, ApiError> {
        let reply = self.call(query.into()).await?;
        Ok(serde_json::from_value(reply).map_err(|error| Error::refused(error.to_string()))?)
    }

    async fn answer(&self, request: Request) -> Result<Value> {
        let (config, services) = (self.config(), &self.0.services);
        let open = |id: SessionId| self.session(&id);
        answer! { request,
            ListSessions { search } => self.in_background(move |desk| Ok(desk.list(search.as_deref()))).await?,
            NewSession { ephemeral } => self.new_session(ephemeral)?.id.clone(),
            ForkSession { session, seq } => self.fork(&open(session)?, seq).await?.id.clone(),
            RenameSession { session, title } => open(session)?.rename(&title)?,
            DeleteSession { session } => self.delete(&session).await?,
            DiskUse { session } => self.in_background(move |desk| Ok(desk.session(&session)?.disk_use())).await?,
            CleanUp { session } => open(session)?.clean_up().await?,

            ReadPage { session, until, limit } => open(session)?.page(until, limit)?,
            Watch { session, after } => {
                let session = open(session)?;
                *self.0.watched.lock() = Arc::downgrade(&session);
                session.watch(after)?
            },
            Ask { session, input, request_id, delivery } => open(session)?.ask(&input, Some(&request_id), delivery, TurnLimits::default()).await?,
            Continue { session } => open(session)?.go_on(TurnLimits::default())?,
            Stop { session } => open(session)?.stop()?,
            KeepRunning { session } => open(session)?.keep_running(),
            Decide { session, gate, choice } => open(session)?.decide(gate, choice)?,
            UseJevAgain { session } => open(session)?.use_jev_again()?,
            PickModel { session, choice } => open(session)?.pick_model(choice).await?,
            ReadDraft { session } => open(session)?.draft()?,
            SaveDraft { session, text } => open(session)?.save_draft(text)?,
            ListSlashCommands { session } => self.with_files(session, |files| Ok(files.slash_commands())).await?,

            ReadGateLog { session, filter, limit } => open(session)?.store.gate_log(&filter, limit.min(MAX_ROWS))?,
            PreviewThresholds { thresholds } => self.in_background(move |desk| Ok(desk.preview_thresholds(&thresholds))).await?,
            ReadLedger { session, before, limit } => open(session)?.store.ledger_before(before, limit.min(MAX_ROWS))?,
            Export { session, format, destination } => open(session)?.export_to(format, destination.into()).await?,
            ImportSession { file } => self.import_session(file.into()).await?.id.clone(),

            PlanImport { project, include } => {
                blocking(move || Ok(pidesk_workspace::import::plan(Path::new(&project), &include, &Cancel::new())?.summary().clone())).await?
            },
            ImportProject { session, project, include } => {
                open(session)?.import_project(project.into(), include).await?;
                services.announce(Event::Sessions);
            },
            IncludePaths { session, paths } => open(session)?.include(paths).await?,
            AttachFiles { session, files } => open(session)?.attach(files.into_iter().map(Into::into).collect()).await?,
            AddMount { session, mount } => open(session)?.add_mount(mount.parse().map_err(|error| Error::refused(format!("{error}")))?).await?,
            AttachText { session, text } => open(session)?.attach_text(text).await?,

            ListFolder { session, path, offset } => self.with_files(session, move |files| files.list_folder(&path, offset)).await?,
            PreviewFile { session, path, cursor } => self.with_files(session, move |files| files.preview(&path, cursor)).await?,
            CompletePath { session, typed } => self.with_files(session, move |files| Ok(files.complete_path(&typed))).await?,
            SaveAs { session, path, destination } => {
                self.in_background(move |desk| desk.session(&session)?.save_as(&path, Path::new(&destination))).await?
            },

            ListChanges { session, scope, include_ignored } => open(session)?.changes(scope, include_ignored).await?,
            ReadDiff { session, scope, path } => open(session)?.diff(scope, path).await?,
            CompareProject { session } => open(session)?.compare_project().await?,
            Apply { session, choice } => open(session)?.apply(choice).await?,
            Relocate { session, folder } => open(session)?.relocate(folder.into()).await?,
            UndoApply { session, apply } => open(session)?.undo_apply(Some(apply)).await?,
            Refresh { session } => open(session)?.refresh().await?.0,
            PreviewRewind { session, seq } => open(session)?.preview_rewind(seq).await?,
            Rewind { session, seq } => open(session)?.rewind(seq).await.map(drop)?,

            ReadBoard { session } => self.in_background(move |desk| desk.session(&session)?.board()).await?,
            ReadBoardAt { session, seq } => pidesk_board::stored::at(&open(session)?.store, seq)?,
            ImportBoard { session, file, options } => open(session)?.import_board(file.map(Into::into), options).await?,
            SaveQuestions { session, questions } => open(session)?.set_board_questions(&questions)?,
            EstimateRun { session } => open(session)?.estimate_run().await?,
            RunBoard { session } => open(session)?.run_board().await?,
            ReadCards { session, board, query } => open(session)?.cards(board, query).await?,
            ExportBoard { session, query, destination } => open(session)?.export_board(query, destination.into()).await?,

            StopSandbox { session } => open(session)?.stop_sandbox().await?,
            RestartSandbox { session } => open(session)?.restart_sandbox().await?,
            SetEnvironment { session, environment } => {
                let session = open(session)?;
                session.tell_of_end("The environment", session.set_environment(environment).await)?
            },
            PlanPrepare { session } => open(session)?.plan_prepare().await?,
            Prepare { session, command } => {
                let session = open(session)?;
                session.tell_of_end("Prepare", session.prepare(command).await)?
            },

            ReadSettings {} => self.settings_view().await?,
            SaveSettings { settings } => self.save_settings(&settings).await?,
            ReadKeyStatus { name } => services.keys.status(config, &name).await?,
            SaveKey { name, key, this_run_only } => {
                match key.as_ref().map(|key| key.0.trim()).filter(|key| !key.is_empty()) {
                    Some(key) => services.keys.save(config, &name, key.into(), this_run_only).await?,
                    None => services.keys.forget(config, &name).await?,
                }
                services.drop_clients();
                services.keys.status(config, &name).await?
            },
            Diagnose {} => self.diagnose().await?,
            ReadDockerStatus {} => pidesk_sandbox::status(&config.settings()?.sandbox).await,
            StartDocker {} => pidesk_sandbox::start_engine(&config.settings()?.sandbox).await?,
            TestModel { settings, typed } => services.models.test(&settings, typed, &drop).await?,
            TestJev { settings, key } => self.test_jev(&settings, key).await?,
            ListModels { settings, typed } => services.models.list(&settings, typed).await?,
            FindLocalServers {} => find_servers(config).await,
            ListModelSources {} => usable_sources(&services.models).await?,
            UseModel { choice } => {
                config.model_for(&config.settings()?.model, &choice)?;
                config.check_not_redirected(&choice)?;
                let mut settings = config.saved_settings()?;
                settings.model = settings.model.for_choice(&choice);
                self.save_settings(&settings).await?
            },

            BeginSignIn {} => services.sign_ins.begin(config).await?,
            FinishSignIn {} => {
                let (name, key) = (KeyName::Model(Provider::Openrouter), services.sign_ins.finish().await?);
                services.save_settings(&signed_in(config.saved_settings()?)).await?;
                // Without a keyring, the key is held until this process ends.
                if services.keys.save(config, &name, key.clone(), false).await.is_err() {
                    services.keys.save(config, &name, key, true).await?;
                }
                services.drop_clients();
                self.announce_watched();
                services.keys.status(config, &name).await?
            },
            CancelSignIn {} => services.sign_ins.cancel(),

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
    }

    async fn save_settings(&self, settings: &Settings) -> Result<SettingsView> {
        self.0.services.save_settings(settings).await?;
        self.announce_watched();
        self.settings_view().await
    }

    /// A session's view shows the model and the judge that the settings give it.
    fn announce_watched(&self) {
        self.0.watched.lock().upgrade().inspect(|session| session.announce());
    }

    async fn in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let desk = self.clone();
        blocking(move || work(&desk)).await
    }

    async fn with_files<T: Send + 'static>(
        &self,
        session: SessionId,
        work: impl FnOnce(&Workspace) -> pidesk_workspace::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.in_background(move |desk| Ok(work(&desk.session(&session)?.workspace()?)?)).await
    }
}
