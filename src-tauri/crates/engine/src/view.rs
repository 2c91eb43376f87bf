//! Reading a session. None of this needs to own it.

use std::cmp::Reverse;

use pidesk_protocol::{
    api::Update,
    session::{
        Ending, Lines, Queued, SessionSummary, SessionView, Status, Surroundings, Unsaved, WorkDone,
    },
};
use pidesk_record::{
    entry::{Body, Origin, Outcome, Seq},
    model::ModelChoice,
    pending::Job,
    session::{Checked, GateFilter, Page},
};
use pidesk_store::StoreError;

use pidesk_sandbox::Sandboxes;

use crate::{
    Result,
    parts::{Files, Journal, Live},
    search,
};

/// A watcher that is further behind than this reads the newest page instead.
const MAX_UPDATE: u32 = 500;
const MAX_PAGE: u32 = 1_000;
/// An entry can hold megabytes of images.
const ENTRIES_AT_ONCE: u32 = 64;

pub(crate) fn page(journal: &Journal, until: Option<Seq>, limit: u32) -> Result<Page> {
    let head = journal.store().head()?.seq;
    Ok(journal
        .store()
        .entries()
        .page(until.map_or(head, |until| until.min(head)), limit.clamp(1, MAX_PAGE))?)
}

pub(crate) fn around(journal: &Journal, seq: Seq, limit: u32) -> Result<Option<Surroundings>> {
    let branch = journal.store().entries().branch(journal.store().head()?.seq)?;
    let Ok(at) = branch.binary_search(&seq) else { return Ok(None) };
    let size = limit.clamp(1, MAX_PAGE) as usize;
    let (so_far, rest) = branch.split_at(branch.len().min(at + 1 + size / 2));
    let later = rest.chunks(size).filter_map(|page| page.last().copied()).rev().collect();
    Ok(Some(Surroundings { page: page(journal, so_far.last().copied(), limit)?, later }))
}

/// Commands and requests together, newest first.
pub(crate) fn gate_log(journal: &Journal, filter: &GateFilter, limit: u32) -> Result<Vec<Checked>> {
    let store = journal.store();
    let commands =
        store.gates().log(filter, limit)?.into_iter().map(|row| Checked::Command(row.into()));
    let requests =
        store.requests().log(filter, limit)?.into_iter().map(|row| Checked::Request(row.into()));
    let mut rows: Vec<_> = commands.chain(requests).collect();
    rows.sort_by_key(|row| Reverse(row.seq()));
    rows.truncate(limit as usize);
    Ok(rows)
}

pub(crate) fn watch(
    journal: &Journal,
    files: &Files,
    live: &Live,
    after: Option<Seq>,
) -> Result<Update> {
    // The view is read first: text that leaves its stream is then sure to be among the entries.
    let mut view = view(journal, files, live)?;
    let mut entries = after
        .map(|after| journal.store().entries().after(after, MAX_UPDATE))
        .transpose()?
        .unwrap_or_default();
    if entries.last().is_some_and(|newest| newest.seq > view.head.seq) {
        view.stream = Default::default();
    }
    let reload = entries.len() == MAX_UPDATE as usize
        || entries.iter().any(|entry| entry.parent.unwrap_or(0) + 1 != entry.seq);
    if reload {
        entries.clear();
    }
    Ok(Update { view, entries, reload })
}

pub(crate) fn view(journal: &Journal, files: &Files, live: &Live) -> Result<SessionView> {
    let (head, info) = (journal.store().head()?, journal.info()?);
    let settings = files.settings().unwrap_or_default();
    let (status, owner) = (status(journal, live)?, journal.other_owner()?);
    let (spend, stream) = (journal.store().get()?, journal.store().stream()?);
    let model = settings.model.provider.map(|provider| ModelChoice {
        provider,
        model: settings.model.model_id().into(),
        base_url: settings.model.address().map(Into::into),
    });
    let jobs: Vec<Job> = journal.store().inbox().jobs()?.into_iter().map(|(_, job)| job).collect();
    let attaching = attaching(&jobs);
    let remote = Sandboxes::new(settings.sandbox.clone(), &files.config.home).remote();
    let queued = queued(journal, live, jobs)?;
    let live = live.now();
    Ok(SessionView {
        id: journal.id().clone(),
        info,
        status,
        owner,
        sandbox: live.sandbox,
        remote,
        jev_active: settings.jev.route.is_some() && !settings.gate.builtin_only,
        model,
        connectors: settings.mcp.into_iter().map(|(name, it)| (name, it.enabled)).collect(),
        spend,
        head,
        stream,
        queued,
        attaching,
        held: live.held,
        command_deadline_ms: live.deadline_ms,
        retry: live.retry.clone(),
        activity: live.activity.clone(),
        problem: live.problem.clone(),
    })
}

/// The person's held command is still in the inbox, but has a row of its own by now.
fn queued(journal: &Journal, live: &Live, mut jobs: Vec<Job>) -> Result<Vec<Queued>> {
    let held = live.now().held;
    if let Some(gate) = held
        && let Some(Body::Gate { origin: Origin::Person | Origin::PersonPrivate, .. }) =
            journal.store().entry(gate)?.map(|entry| entry.body)
        && let Some(first) = jobs.iter().position(|job| matches!(job, Job::Command { .. }))
    {
        jobs.remove(first);
    }
    Ok(jobs.into_iter().filter_map(Queued::of).collect())
}

fn attaching(jobs: &[Job]) -> Vec<String> {
    let files = jobs.iter().flat_map(|job| match job {
        Job::Attach { files } => files.as_slice(),
        _ => &[],
    });
    files.filter_map(|file| Some(file.file_name()?.to_string_lossy().into_owned())).collect()
}

fn summary(journal: &Journal, live: &Live) -> Result<SessionSummary> {
    let (head, info) = (journal.store().head()?, journal.info()?);
    let has_activity = live.now().activity.is_some();
    Ok(SessionSummary {
        id: journal.id().clone(),
        title: info.title,
        project: info.project,
        status: if has_activity { Status::Working } else { status(journal, live)? },
        updated: journal.store().entry(head.seq)?.map(|entry| entry.time).unwrap_or_default(),
        entries: head.seq,
        error: None,
        excerpt: None,
    })
}

/// `None` if neither the title nor the transcript holds `search`.
pub(crate) fn summary_matching(
    journal: &Journal,
    live: &Live,
    search: Option<&str>,
) -> Result<Option<SessionSummary>> {
    let summary = summary(journal, live)?;
    let Some(search) = search else { return Ok(Some(summary)) };
    let excerpt = search::excerpt(journal, search)?;
    let in_title =
        summary.title.iter().any(|title| title.to_lowercase().contains(&search.to_lowercase()));
    Ok((in_title || excerpt.is_some()).then_some(SessionSummary { excerpt, ..summary }))
}

fn status(journal: &Journal, live: &Live) -> Result<Status> {
    let (waiting, working) = {
        let live = live.now();
        (live.held.is_some(), live.working)
    };
    Ok(if waiting {
        Status::Waiting
    } else if working {
        Status::Working
    } else if has_work_left(journal)? {
        if journal.other_owner()?.is_some() { Status::Working } else { Status::Interrupted }
    } else {
        match journal.store().entries().last_turn_entry()?.map(|entry| entry.body) {
            Some(Body::TurnEnd(end))
                if !matches!(end.outcome, Outcome::Done | Outcome::Aborted) =>
            {
                Status::Failed
            }
            _ => Status::Idle,
        }
    })
}

pub(crate) fn has_work_left(journal: &Journal) -> Result<bool> {
    Ok(journal.pending()?.turn.is_some() || !journal.store().inbox().jobs()?.is_empty())
}

pub(crate) fn lines(journal: &Journal, after: Seq) -> Result<Lines> {
    let until = journal.store().head()?.seq.min(after.saturating_add(ENTRIES_AT_ONCE.into()));
    let mut lines = Vec::new();
    journal.store().entries().for_each_line(after, until, |line| {
        lines.push(line.to_owned());
        Ok::<_, StoreError>(())
    })?;
    Ok(Lines { lines, until })
}

pub(crate) fn work_done(
    journal: &Journal,
    mut after: Seq,
    first_turn_only: bool,
) -> Result<WorkDone> {
    let head = journal.store().head()?;
    let mut done = WorkDone {
        ending: None,
        unsaved: Vec::new(),
        requests: Vec::new(),
        unavailable: Vec::new(),
        head,
    };
    let (mut answer, mut asked, mut by_person) = (String::new(), false, false);
    loop {
        let entries = journal.store().entries().after(after, ENTRIES_AT_ONCE)?;
        let Some(last) = entries.last() else { return Ok(done) };
        after = last.seq;
        for entry in entries {
            match entry.body {
                Body::User { .. } => (answer, asked) = (String::new(), true),
                Body::Assistant(reply) if reply.tool_calls.is_empty() => answer = reply.text,
                Body::Request(_) => {
                    done.requests.extend(journal.store().requests().after(entry.seq - 1, 1)?)
                }
                Body::ConnectorFault { server, cause } => done.unavailable.push((server, cause)),
                Body::ToolCall(call) => by_person = call.origin != Origin::Model,
                Body::ToolResult(result) if by_person => {
                    done.ending = Some(Ending::Command(result))
                }
                Body::TurnEnd(end) => {
                    done.ending = Some(Ending::Turn { end, answer: std::mem::take(&mut answer) });
                    if asked && first_turn_only {
                        return Ok(done);
                    }
                }
                other => {
                    if let Body::Checkpoint { summary: Some(summary), .. } = &other
                        && !summary.losses.unchecked.is_empty()
                    {
                        done.unsaved.push(Unsaved::Unchecked(summary.losses.unchecked.clone()));
                    }
                    done.unsaved.extend(unsaved(other));
                }
            }
        }
    }
}

pub(crate) fn unsaved(checkpoint: Body) -> Option<Unsaved> {
    match checkpoint {
        Body::Checkpoint { error: Some(cause), .. } => Some(Unsaved::Step { cause }),
        Body::Checkpoint { summary: Some(summary), .. } if !summary.not_covered.is_empty() => {
            Some(Unsaved::Files(summary.not_covered))
        }
        _ => None,
    }
}
