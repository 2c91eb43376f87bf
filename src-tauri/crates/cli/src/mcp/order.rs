//! Keeps tool calls in the order in which they were sent. `rmcp` gives each a task of its own, so a
//! read could otherwise overtake the write before it.

use std::sync::Arc;

use rmcp::{
    RoleServer,
    model::{ClientRequest, GetExtensions, JsonRpcMessage},
    service::{RxJsonRpcMessage, TxJsonRpcMessage},
    transport::Transport,
};
use tokio_util::sync::{CancellationToken, DropGuard};

/// A call's place in the queue, which the next call waits to see dropped.
#[derive(Clone)]
pub struct Place {
    previous_done: CancellationToken,
    _done: Arc<DropGuard>,
}

impl Place {
    pub async fn reach_front(&self) {
        self.previous_done.cancelled().await;
    }
}

/// Gives each tool call that arrives a [`Place`].
pub struct InOrder<T> {
    transport: T,
    last_done: CancellationToken,
}

impl<T> InOrder<T> {
    pub fn new(transport: T) -> Self {
        let last_done = CancellationToken::new();
        last_done.cancel();
        Self { transport, last_done }
    }
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for InOrder<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let mut message = self.transport.receive().await?;
        if let JsonRpcMessage::Request(sent) = &mut message
            && matches!(sent.request, ClientRequest::CallToolRequest(_))
        {
            let previous_done = std::mem::take(&mut self.last_done);
            let _done = Arc::new(self.last_done.clone().drop_guard());
            sent.request.extensions_mut().insert(Place { previous_done, _done });
        }
        Some(message)
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
