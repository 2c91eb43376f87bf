//! Waiting for a session's work: signals stop it, and its progress is shown.

use std::{io, pin::pin, time::Duration};

use anyhow::Result;
use pidesk_engine::{Answered, Desk};
use pidesk_protocol::{
    api::{Event, ReadProgress, Stop},
    session::{Activity, Progress},
};
use pidesk_record::session::SessionId;
use tokio::{
    sync::broadcast::Receiver,
    time::{Instant, sleep_until},
};

use crate::output;

/// A signal can come before the work has begun, so the stop is repeated until it has ended.
const STOP_AGAIN_AFTER: Duration = Duration::from_millis(200);
/// How often a long copy says how far it is. A shorter one says nothing.
const SHOW_SHARE_EVERY: Duration = Duration::from_secs(1);
/// A step makes several events, and waking for each takes a core from it.
const PAUSE_AFTER_EVENT: Duration = Duration::from_millis(20);

/// Waits for the answer to `request`, with the logs of builds and copies on stderr.
pub async fn attend<Q: Answered>(desk: &Desk, session: &SessionId, request: Q) -> Result<Q::Reply> {
    attend_all(desk, session, desk.query(request)).await
}

/// For several requests in a row, so that a signal during one stops the rest too.
pub async fn attend_all<T>(
    desk: &Desk,
    session: &SessionId,
    work: impl Future<Output = pidesk_engine::Result<T>>,
) -> Result<T> {
    follow(desk, session, work, async || Ok(())).await
}

/// Like [`attend`], and calls `show` whenever more has been committed. If that fails, as when the
/// reader of stdout has left, the work is stopped and still ends with a whole record.
pub async fn follow<T>(
    desk: &Desk,
    session: &SessionId,
    work: impl Future<Output = pidesk_engine::Result<T>>,
    mut show: impl AsyncFnMut() -> Result<()>,
) -> Result<T> {
    let (mut work, mut events, mut signals) = (pin!(work), desk.subscribe(), Signals::listen()?);
    let (mut said, mut shown, mut stopping) = (Said::default(), Ok(()), false);
    let mut stops = tokio::time::interval(STOP_AGAIN_AFTER);
    stops.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let first_share = Instant::now() + SHOW_SHARE_EVERY;
    let mut shares = tokio::time::interval_at(first_share, SHOW_SHARE_EVERY);
    let mut next_look = Instant::now();
    let progress = || desk.query(ReadProgress { session: session.clone() });
    loop {
        tokio::select! {
            biased;
            done = &mut work => {
                said.show(progress().await?);
                shown?;
                return show().await.and(done.map_err(Into::into));
            }
            () = signals.next() => stopping = true,
            _ = stops.tick(), if stopping => {
                desk.query(Stop { session: session.clone() }).await?;
            }
            _ = shares.tick() => {
                let now = progress().await?;
                said.show_share(now.activity.as_ref());
                said.show(now);
            }
            () = event_after(&mut events, next_look), if shown.is_ok() => {
                next_look = Instant::now() + PAUSE_AFTER_EVENT;
                said.show(progress().await?);
                shown = show().await;
                stopping |= shown.is_err();
            }
        }
    }
}

/// One look answers all the events so far, so they are dropped.
async fn event_after(events: &mut Receiver<Event>, moment: Instant) {
    sleep_until(moment).await;
    // Having lagged is an event too.
    let _ = events.recv().await;
    *events = events.resubscribe();
}

/// What has been said of the session's activity and retries.
#[derive(Default)]
struct Said {
    label: Option<String>,
    logged: u64,
    retry_at_ms: u64,
    share: String,
}

impl Said {
    fn show_share(&mut self, activity: Option<&Activity>) {
        let Some(activity) = activity else { return };
        let Some(done) = activity.fraction else { return };
        let share = format!("{}… {:.0}%", activity.label, done * 100.0);
        if share != self.share {
            output::remark(&share);
            self.share = share;
        }
    }

    fn show(&mut self, Progress { ended, activity, retry }: Progress) {
        if let Some(ended) = ended {
            self.show_log(ended);
            self.label = None;
        }
        if let Some(retry) = retry.filter(|retry| retry.at_ms != self.retry_at_ms) {
            output::remark(format!("Trying again (attempt {}): {}", retry.attempt, retry.cause));
            self.retry_at_ms = retry.at_ms;
        }
        if let Some(activity) = activity.filter(|activity| activity.logged > 0) {
            self.show_log(activity);
        }
    }

    fn show_log(&mut self, activity: Activity) {
        if self.label.as_ref() != Some(&activity.label) || activity.logged < self.logged {
            output::remark(format!("{}…", activity.label));
            (self.label, self.logged) = (Some(activity.label), 0);
        }
        let unseen = usize::try_from(activity.logged - self.logged).unwrap_or(usize::MAX);
        let start = activity.log.ceil_char_boundary(activity.log.len().saturating_sub(unseen));
        output::log(&activity.log[start..]);
        self.logged = activity.logged;
    }
}

/// SIGINT and SIGTERM, or their nearest kin on Windows.
pub struct Signals {
    #[cfg(unix)]
    pair: (tokio::signal::unix::Signal, tokio::signal::unix::Signal),
    #[cfg(windows)]
    pair: (tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlBreak),
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        #[cfg(unix)]
        let pair = {
            use tokio::signal::unix::{SignalKind, signal};
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
        };
        #[cfg(windows)]
        let pair = (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
        Ok(Self { pair })
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.pair.0.recv() => {}
            _ = self.pair.1.recv() => {}
        }
    }
}
