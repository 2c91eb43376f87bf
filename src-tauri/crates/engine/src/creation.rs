//! Making and deleting sessions. One is hidden until it is whole, and gone if its maker dies.

use std::{ops::Deref, sync::Arc};

use pidesk_protocol::{
    api::Event,
    entry::{Body, Seq},
    session::{SessionId, SessionInfo},
};
use pidesk_store::Store;

use crate::{
    Desk, Error, Result, Session, blocking,
    config::create_private_folder,
    files::remove_folder,
    runner::Runner,
    session::Layout,
    unfinished::{Leftover, Mark},
};

const ID_LENGTH: usize = 8;

/// A session that is being filled, and that no other process sees.
#[must_use]
pub struct UnfinishedSession {
    desk: Desk,
    session: Arc<Session>,
    mark: Mark,
}

impl Deref for UnfinishedSession {
    type Target = Arc<Session>;

    fn deref(&self) -> &Arc<Session> {
        &self.session
    }
}

impl UnfinishedSession {
    pub fn finish(self) -> Result<Arc<Session>> {
        self.mark.lift()?;
        self.desk.0.services.announce(Event::Sessions);
        Ok(self.session)
    }

    /// Finishes the session if it could be `filled`, and otherwise deletes it.
    pub async fn finish_if<E: From<Error>>(
        self,
        filled: std::result::Result<(), E>,
    ) -> std::result::Result<Arc<Session>, E> {
        let Err(error) = filled else { return Ok(self.finish()?) };
        let Self { desk, session, mark } = self;
        let id = session.id.clone();
        desk.close_for_good(session).await?;
        desk.erase(&id).await?;
        mark.lift()?;
        Err(error)
    }
}

impl Desk {
    pub fn new_session(&self, ephemeral: bool) -> Result<Arc<Session>> {
        self.begin_session(ephemeral)?.finish()
    }

    pub fn begin_session(&self, ephemeral: bool) -> Result<UnfinishedSession> {
        self.create_session(ephemeral, |id, store| {
            Ok(store.commit(|commit| {
                commit.set(&SessionInfo { ephemeral, ..SessionInfo::default() })?;
                commit.append(opening_entry(id, ephemeral)).map(drop)
            })?)
        })
    }

    /// `fill` writes the first entries. If it fails, no session is left behind.
    pub(crate) fn create_session(
        &self,
        ephemeral: bool,
        fill: impl FnOnce(&SessionId, &Store) -> Result<()>,
    ) -> Result<UnfinishedSession> {
        let (id, layout) = loop {
            let id: SessionId = uuid::Uuid::new_v4().simple().to_string()[..ID_LENGTH]
                .parse()
                .map_err(Error::Refused)?;
            let layout = Layout::new(self.config(), &id, ephemeral);
            if !layout.folder.exists() {
                break (id, layout);
            }
        };
        let mark = self.config().mark(&Leftover::Session(id.clone()))?;
        let filled = create_private_folder(&layout.folder)
            .map_err(Error::io(format!("create {}", layout.folder.display())))
            .and_then(|()| {
                layout.create()?;
                let store = Store::create(&layout.folder)?;
                fill(&id, &store)?;
                Session::new(self.0.services.clone(), id, store)
            });
        match filled {
            Ok(session) => {
                let session = self.keep_open(Arc::new(session));
                Ok(UnfinishedSession { desk: self.clone(), session, mark })
            }
            Err(error) => remove_folder(&layout.folder).and_then(|()| mark.lift()).and(Err(error)),
        }
    }

    /// A new session with the files and conversation as they were after the step that holds `seq`.
    pub async fn fork(&self, original: &Arc<Session>, seq: Seq) -> Result<Arc<Session>> {
        let history = original.history()?;
        let end = original.step_end(seq)?;
        original.catch_up_on_checkpoints().await?;
        let info = original.info()?;
        let title =
            Some(format!("Fork of {}", info.title.as_deref().unwrap_or(original.id.as_str())));
        let fork = self.create_session(false, |id, store| {
            Ok(store.commit(|commit| {
                original
                    .store
                    .for_each_line(0, end.seq, |line| commit.copy_line(line).map(drop))?;
                commit.append(opening_entry(id, false))?;
                pidesk_board::stored::copy(&original.store, commit)?;
                commit.set(&SessionInfo { title, forked_at: end.seq, ..info })
            })?)
        })?;
        let copied = async {
            let fork_history = fork.history()?;
            blocking(move || Ok(history.fork_into(end.checkpoint, &fork_history)?)).await?;
            Runner::take(&fork).await?.revalidate_s3_if_stale().await
        };
        let copied = copied.await;
        fork.finish_if(copied).await
    }

    /// Also works for a session that cannot be opened.
    pub async fn delete(&self, id: &SessionId) -> Result<()> {
        match self.session(id) {
            Ok(session) => self.close_for_good(session).await?,
            Err(missing @ Error::NoSession(_)) => return Err(missing),
            Err(_unreadable) => {}
        }
        // Deleting is how a full disk is freed, so it goes ahead without a mark.
        let mark = self.config().mark(&Leftover::Session(id.clone())).ok();
        let erased = self.erase(id).await;
        // What could not be removed is listed again, so that it is not forgotten.
        let lifted = mark.map_or(Ok(()), Mark::lift);
        self.0.services.announce(Event::Sessions);
        erased.and(lifted)
    }

    /// Takes the session by value, since Windows removes no file that is still open.
    async fn close_for_good(&self, session: Arc<Session>) -> Result<()> {
        let _claim = session.claim()?;
        // It is going anyway, so a checkpoint that cannot be saved is no obstacle.
        let _ = session.close().await;
        self.0.sessions.forget(&session.id);
        Ok(())
    }

    pub(crate) async fn erase(&self, id: &SessionId) -> Result<()> {
        let layout = Layout::new(self.config(), id, true);
        layout.wipe()?;
        // What cannot be removed now is met again when the window starts.
        let _ = self.config().remove_containers(id).await;
        blocking(move || remove_folder(&layout.folder)).await
    }
}

pub(crate) fn opening_entry(id: &SessionId, ephemeral: bool) -> Body {
    Body::Session {
        id: id.to_string(),
        user: whoami::username(),
        app_version: env!("CARGO_PKG_VERSION").to_owned(),
        ephemeral,
    }
}
