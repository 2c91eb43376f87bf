//! Hearing that a server's tools have changed. A handler of notifications runs in a task of its own,
//! perhaps after the reply that followed, and by then the next call could be on its way.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, JsonRpcMessage, ServerJsonRpcMessage, ServerNotification},
    transport::Transport,
};

#[derive(Clone, Default)]
pub(crate) struct News(Arc<AtomicBool>);

impl News {
    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    pub fn clear(&self) {
        self.0.store(false, Ordering::SeqCst);
    }

    pub fn heard_on<T: Transport<RoleClient>>(&self, transport: T) -> Heard<T> {
        Heard { transport, news: self.clone() }
    }
}

pub(crate) struct Heard<T> {
    transport: T,
    news: News,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Heard<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.transport.receive().await;
        if let Some(JsonRpcMessage::Notification(said)) = &message
            && matches!(said.notification, ServerNotification::ToolListChangedNotification(_))
        {
            self.news.0.store(true, Ordering::SeqCst);
        }
        message
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
