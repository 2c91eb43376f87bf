//! Keeping a turn's knowledge of connectors' tools up to date, without starting one that is known.

use std::{pin::pin, time::Duration};

use futures_util::future::join_all;
use pidesk_connector::{FIRST_WAIT, Server};
use pidesk_record::entry::{Body, Entry};
use tokio::time::timeout;

use crate::{Result, parts::Parts};

const WORTH_A_WORD: Duration = Duration::from_secs(2);

/// A connector that cannot be listed is left out, and a session says so once.
pub(crate) async fn list_new(Parts { services, journal, files, live, .. }: &Parts) -> Result<()> {
    let mut servers = services.connectors.all(&files.settings()?.mcp);
    servers.retain(|server| server.is_on() && !server.was_listed());
    if servers.is_empty() {
        return Ok(());
    }
    let awaited: Vec<_> =
        servers.iter().filter(|it| it.is_waited_for()).map(Server::name).collect();
    let label =
        format!("Waiting up to {} s for the tools of {}", FIRST_WAIT.as_secs(), awaited.join(", "));
    let showing = (!awaited.is_empty()).then(|| live.show(label));
    let mut meeting = pin!(live.unless_stopped(join_all(servers.iter().map(Server::meet))));
    let met = match timeout(WORTH_A_WORD, &mut meeting).await {
        Ok(met) => met?,
        Err(_slow) => {
            // The CLI names only an activity that has a log.
            live.log()("Later turns do not wait.\n");
            meeting.await?
        }
    };
    drop(showing);
    for (server, fault) in
        servers.iter().zip(met).filter_map(|(server, met)| Some((server.name(), met.err()?)))
    {
        let is_its = |entry: Entry| {
            matches!(entry.body, Body::ConnectorFault { server: it, .. } if it == server)
                .then_some(())
        };
        if journal.store().entries().find_among(&["connector_fault"], is_its)?.is_none() {
            journal.append(Body::ConnectorFault {
                server: server.to_owned(),
                cause: fault.to_string(),
            })?;
        }
    }
    Ok(())
}

/// After a call, which may have given its server new tools.
pub(crate) async fn catch_up(Parts { services, files, live, .. }: &Parts) -> Result<()> {
    if services.connectors.has_news() {
        let servers = services.connectors.all(&files.settings()?.mcp);
        // The loop notices a stop by itself.
        let _ = live.unless_stopped(join_all(servers.iter().map(Server::catch_up))).await;
    }
    Ok(())
}
