//! The sessions that this process has open. Each holds a connection, its conversation and its files' state.

use std::sync::Arc;

use parking_lot::Mutex;
use pidesk_record::session::SessionId;

use crate::Session;

/// How many of the most recently used stay open though nothing needs them.
const KEPT: usize = 8;

/// One value for each session, so that all of this process goes through one lock. Most recently
/// used first.
#[derive(Default)]
pub(crate) struct OpenSessions(Mutex<Vec<Arc<Session>>>);

impl OpenSessions {
    pub fn get(&self, id: &SessionId) -> Option<Arc<Session>> {
        self.0.lock().iter().find(|open| open.id() == id).cloned()
    }

    /// Returns the value that was there first, if there was one.
    pub fn keep(&self, session: Arc<Session>) -> Arc<Session> {
        let mut all = self.0.lock();
        let known = all.iter().position(|open| open.id() == session.id());
        let session = known.map_or(session, |at| all.remove(at));
        all.insert(0, session.clone());
        session
    }

    /// A session stays while anyone holds it, and while it works, saves or has a container.
    pub fn close_unused(&self) {
        let mut all = self.0.lock();
        let is_unused =
            |open: &mut Arc<Session>| Arc::strong_count(open) == 1 && !open.journal.is_claimed();
        let first = KEPT.min(all.len());
        let unused: Vec<_> = all.extract_if(first.., is_unused).collect();
        // Closing a store can write, which nobody else should wait for.
        drop(all);
        drop(unused);
    }

    pub fn forget(&self, id: &SessionId) {
        self.0.lock().retain(|open| open.id() != id);
    }

    pub fn take_all(&self) -> Vec<Arc<Session>> {
        std::mem::take(&mut self.0.lock())
    }
}
