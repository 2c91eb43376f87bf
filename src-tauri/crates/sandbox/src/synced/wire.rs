//! The courier's stdin and stdout, for a thread that may block.

use std::io::{self, Read, Write};

use bollard::container::{AttachContainerResults, LogOutput};
use bytes::{Buf, Bytes};
use futures_util::StreamExt;
use tokio::io::AsyncWriteExt;
use tokio::runtime::Handle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::patience::PATIENCE;

const BATCH_BYTES: usize = 256 * 1024;
const MAX_COMPLAINT_BYTES: usize = 4 * 1024;

pub(super) struct Wire {
    attached: AttachContainerResults,
    runtime: Handle,
    given_up: CancellationToken,
    unread: Bytes,
    unsent: Vec<u8>,
    /// The courier's stderr.
    complaint: String,
}

impl Wire {
    pub fn new(attached: AttachContainerResults, given_up: CancellationToken) -> Self {
        let (unread, unsent, complaint) = Default::default();
        Self { attached, runtime: Handle::current(), given_up, unread, unsent, complaint }
    }
}

fn wait<T>(
    runtime: &Handle,
    given_up: &CancellationToken,
    work: impl Future<Output = T>,
) -> io::Result<T> {
    match runtime.block_on(async { timeout(PATIENCE, given_up.run_until_cancelled(work)).await }) {
        Ok(Some(done)) => Ok(done),
        Ok(None) => Err(io::Error::other("it was stopped")),
        Err(_) => Err(io::Error::other("the engine is not answering")),
    }
}

fn lost() -> io::Error {
    io::Error::other("the connection to the engine was lost")
}

impl Read for Wire {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            match wait(&self.runtime, &self.given_up, self.attached.output.next())? {
                Some(Ok(LogOutput::StdErr { message })) => {
                    if self.complaint.len() < MAX_COMPLAINT_BYTES {
                        self.complaint += &String::from_utf8_lossy(&message);
                    }
                }
                Some(Ok(chunk)) => self.unread = chunk.into_bytes(),
                Some(Err(_)) | None => {
                    let last_words = self.complaint.lines().next_back();
                    return Err(last_words.map_or_else(lost, io::Error::other));
                }
            }
        }
        (&mut self.unread).reader().read(buffer)
    }
}

impl Write for Wire {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsent.len() >= BATCH_BYTES {
            self.flush()?;
        }
        self.unsent.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let Self { attached: AttachContainerResults { input, .. }, unsent, .. } = self;
        let sending = async { input.write_all(unsent).await.and(input.flush().await) };
        wait(&self.runtime, &self.given_up, sending)?.map_err(|_| lost())?;
        self.unsent.clear();
        Ok(())
    }
}
